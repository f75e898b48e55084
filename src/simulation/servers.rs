//! The world behind the traits of the API server and the clouds. Every call is a point at which anything can happen.

use crate::reach::Reach;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;

use super::harms::Deed;
use super::requests::describe;
use super::truth::{Port, Vm};
use super::world::World;
use crate::clouds::{Page, Resources, VmActor, VmLister};
use crate::decide::{CloudWrite, ClusterWrite, Expiry, MachineChange, Permit};
use crate::engine::{ApiServer, Listing};
use crate::kube::{Change, Document, Documents, Objects, ReadError, Secret, Wanted};
use crate::model::*;

const PAGE_SIZE: usize = 8;
const HISTORY: &str = "machine-auditor-history";

/// One auditor's view of the world.
#[derive(Clone)]
pub struct Link {
    pub world: Arc<Mutex<World>>,
    pub auditor: usize,
    /// Its name in the Lease.
    pub holder: String,
    pub account: String,
}

pub async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_yielded, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

impl Link {
    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// Lets the other auditor run, or this one crash, and the world move on. True if the call is to fail.
    async fn arrive(&self, call: &'static str) -> bool {
        yield_once().await;
        if self
            .world()
            .faults
            .fatal_call
            .take_if(|fatal| *fatal == call)
            .is_some()
        {
            std::future::pending::<()>().await;
        }
        let mut world = self.world();
        *world.calls.entry(call).or_default() += 1;
        if world
            .traps
            .first()
            .is_some_and(|(trigger, _)| call.starts_with(trigger))
        {
            let (_, spring) = world.traps.remove(0);
            spring(&mut world);
            let World { oracle, truth, .. } = &mut *world;
            oracle.observe(truth);
        }
        world.between_calls();
        let rate = world.faults.rate;
        world.chance(rate)
    }

    /// A write that fails may have happened all the same.
    async fn mutate(&self, deed: Deed, expiry: Expiry) -> Result<(), WriteError> {
        let fails = self.arrive("write").await;
        expiry.check().map_err(WriteError::NotSent)?;
        let result = {
            let mut world = self.world();
            self.judge_standing(&mut world, &deed);
            let name = describe(&deed);
            let result = if world.faults.refused.iter().any(|it| name.starts_with(it)) {
                Err(WriteError::Refused("denied".to_owned()))
            } else if world
                .faults
                .conflicting
                .iter()
                .any(|it| name.starts_with(it))
            {
                Err(WriteError::Conflict("changed".to_owned()))
            } else if (fails && world.chance(0.5))
                || world.faults.ignored.iter().any(|it| name.starts_with(it))
            {
                Ok(())
            } else {
                world.check_precondition(&deed).map(|()| {
                    let World {
                        oracle, truth, now, ..
                    } = &mut *world;
                    oracle.judge(self.auditor, &deed, truth, *now);
                    world.perform(deed);
                    let World { oracle, truth, .. } = &mut *world;
                    oracle.observe(truth);
                    world.writes.push(name.clone());
                    world.run_health_check();
                    world.after_write();
                })
            };
            let is_lost = world
                .faults
                .unacknowledged
                .iter()
                .any(|it| name.starts_with(it));
            let result = if fails || is_lost {
                Err(WriteError::Unsure("the reply was lost".to_owned()))
            } else {
                result
            };
            world.note(format!("auditor {}: {name}: {result:?}", self.auditor));
            result
        };
        yield_once().await;
        result
    }

    /// What must hold for any write, whatever it does.
    fn judge_standing(&self, world: &mut World, deed: &Deed) {
        let lease = world
            .documents
            .get(&Document::Lease)
            .map(|lease| &lease["spec"]);
        let renewed = lease.and_then(|spec| spec["renewTime"].as_str()?.parse().ok());
        let is_fresh =
            renewed.is_some_and(|renewed| world.now.duration_since(renewed).as_secs() < 45);
        let holds_lease =
            is_fresh && lease.is_some_and(|spec| spec["holderIdentity"] == self.holder);
        world
            .oracle
            .require(holds_lease, "a write was made without the Lease");
        let was_signalled = *world.signals[self.auditor].borrow();
        world
            .oracle
            .require(!was_signalled, "a write began after a signal");
        if let Deed::Cluster(ClusterWrite::Machine(machine, MachineChange::RemoveFinalizer)) = deed
        {
            let ledger = world.documents[&Document::ConfigMap]["data"]["ledger.json"]
                .as_str()
                .unwrap();
            let is_leaked = |claim: &IpClaim| {
                claim.owner_uids.contains(&machine.meta.uid) && !ledger.contains(&claim.meta.name)
            };
            let leaks = world.truth.ip_claims.iter().any(is_leaked);
            world
                .oracle
                .require(!leaks, "a Machine was released with no try at its IP claim");
        }
    }

    async fn cloud_call(&self, call: &'static str) -> Result<(), CloudError> {
        let fails = self.arrive(call).await;
        let mut world = self.world();
        let transient = world
            .random
            .choice([CloudErrorKind::Throttled, CloudErrorKind::Unreachable])
            .filter(|_| fails);
        let transient =
            transient.or((self.account == "silent").then_some(CloudErrorKind::Unreachable));
        let transient =
            transient.or((self.account == "mistyped").then_some(CloudErrorKind::NoSuchLocation));
        let rejected = world
            .faults
            .login_rejected
            .then_some(CloudErrorKind::LoginRejected);
        rejected
            .or(world.faults.cloud)
            .or(transient)
            .map_or(Ok(()), |kind| Err(CloudError::new(kind, "injected")))
    }

    fn visible(&self, world: &World, keep: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        let is_visible = |vm: &&Vm| {
            keep(&vm.shown)
                && vm.account == self.account
                && !world.faults.wrong_account
                && !world.faults.hidden.contains(&vm.shown.id)
        };
        let must_power_off = |vm: &Vm| world.is_two_step && vm.shown.state == State::Running;
        world
            .truth
            .vms
            .iter()
            .filter(is_visible)
            .map(|vm| Instance {
                must_power_off: must_power_off(vm),
                ..vm.shown.clone()
            })
            .collect()
    }
}

pub fn injected() -> ReadError {
    ReadError::Failed("injected".to_owned())
}

#[async_trait]
impl Documents for Link {
    fn now(&self) -> Timestamp {
        self.world().now
    }

    async fn pause(&self, duration: Duration) {
        yield_once().await;
        let mut world = self.world();
        world.advance(duration.try_into().unwrap());
        world.reconcile();
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        match (self.arrive("get").await, kind) {
            (true, _) => Err(injected()),
            _ if name == HISTORY => self.world().history.clone().ok_or(ReadError::NotFound),
            (_, Document::Namespace) => Ok(Value::Null),
            _ => self
                .world()
                .documents
                .get(&kind)
                .filter(|_| namespace == AUDITOR)
                .cloned()
                .ok_or(ReadError::NotFound),
        }
    }

    async fn names(&self, _: Document, _: &str) -> Result<Vec<String>, ReadError> {
        panic!("this world has one ledger")
    }

    async fn delete(&self, _: Document, _: &str, _: &Value) -> Result<(), WriteError> {
        panic!("this world has one ledger")
    }

    async fn put(&self, kind: Document, _: &str, object: &Value) -> Result<Value, WriteError> {
        if object["metadata"]["name"] == HISTORY {
            let fails = self.arrive("keep history").await || self.world().faults.refuses_history;
            return match fails {
                true => Err(WriteError::Refused("over quota".to_owned())),
                false => Ok(self.world().history.insert(object.clone()).clone()),
            };
        }
        let fails = self
            .arrive(if kind == Document::ConfigMap {
                "put ledger"
            } else {
                "put"
            })
            .await;
        let world = &mut *self.world();
        let version = |object: &Value| object.pointer("/metadata/resourceVersion").cloned();
        if kind != Document::Event
            && world.documents.get(&kind).and_then(version) != version(object)
        {
            return Err(WriteError::Conflict("changed".to_owned()));
        }
        let mut stored = object.clone();
        stored["metadata"]["resourceVersion"] = world.unique("").into();
        if !fails || world.chance(0.5) {
            world.documents.insert(kind, stored.clone());
        }
        if kind == Document::ConfigMap && !fails {
            world.oracle.ledger_stored(self.auditor, &world.truth);
        }
        if fails {
            Err(WriteError::Unsure("the reply was lost".to_owned()))
        } else {
            Ok(stored)
        }
    }
}

#[async_trait]
impl ApiServer for Link {
    fn uptime(&self) -> Duration {
        self.world().uptime.unsigned_abs()
    }

    async fn list(&self, query: &Query) -> Result<Listing, ReadError> {
        let call = match (query.kind, &query.selection) {
            (Kind::Machines, Selection::All) => "list Machines",
            (Kind::Machines, Selection::Named(_)) => "get Machine",
            (Kind::Nodes, Selection::All) => "list Nodes",
            (Kind::Pods, _) => "list pods",
            _ => "list",
        };
        if call == "list Machines" && query.namespace.is_none() {
            let world = &mut *self.world();
            world
                .oracle
                .machines_listed(self.auditor, &world.truth, world.now);
        }
        if call == "list Nodes" {
            let world = &mut *self.world();
            world.oracle.nodes_listed(self.auditor, &world.truth);
        }
        let fails = self.arrive(call).await;
        let world = &mut *self.world();
        if world.faults.hanging.contains(&query.kind) {
            world.advance(SignedDuration::from_secs(20));
            return Err(injected());
        }
        if query.selection != Selection::All
            && let Some(error) = world.faults.failing_by_name.get(&query.kind)
        {
            return Err(error.clone());
        }
        if world.faults.failing.contains(&query.kind) || (fails && world.chance(0.5)) {
            return Err(injected());
        }
        let mut listing = Listing {
            objects: world.objects(query)?,
            ..Listing::default()
        };
        let fails = fails
            || (query.selection != Selection::All
                && world.faults.malformed_by_name.contains(&query.kind));
        if fails && !listing.objects.is_empty() {
            listing
                .objects
                .remove(world.random.usize(..listing.objects.len()));
        }
        if fails || world.faults.malformed.contains(&query.kind) {
            listing.malformed.push("injected".to_owned());
        }
        Ok(listing)
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        self.mutate(Deed::Cluster(write), expiry).await
    }

    async fn approve(&self, machine: &Machine, approval: &Approval) -> Result<(), WriteError> {
        self.world().machine(&machine.meta.name).approval = Some(approval.clone());
        Ok(())
    }

    async fn dry_run(&self, _: &ClusterWrite) -> Result<(), WriteError> {
        Ok(())
    }

    async fn missing_permission(&self, _: &ClusterWrite) -> Result<Option<String>, WriteError> {
        match self.arrive("review access").await {
            true => Err(WriteError::Unsure("the reply was lost".to_owned())),
            false => Ok((!self.world().may_patch_machines).then(|| "patch machines".to_owned())),
        }
    }

    async fn workload(
        &self,
        _: &SecretString,
        _: &str,
        _: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        Err(ReadError::NotFound)
    }
}

#[async_trait]
impl Objects for Link {
    async fn secret(&self, _: &str, name: &str) -> Result<Secret, ReadError> {
        match self.arrive("get Secret").await {
            true => Err(injected()),
            false if name == "missing" => Err(ReadError::NotFound),
            false => Ok(Secret {
                version: self.world().secret_version.to_string(),
                data: Default::default(),
            }),
        }
    }

    async fn objects(&self, _: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        Err(ReadError::NotFound)
    }

    async fn delete_vm(&self, _: &Change) -> Result<(), WriteError> {
        panic!("this world's VMs are no objects")
    }
}

#[async_trait]
impl VmLister for Link {
    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        self.cloud_call(if name.is_some() {
            "find by name"
        } else {
            "page"
        })
        .await?;
        let world = &mut *self.world();
        if name.is_some_and(|name| world.faults.unanswered.contains(name)) {
            return Err(CloudError::incomplete("injected"));
        }
        let is_listed = |vm: &Instance| {
            name.map_or(!world.faults.unlisted.contains(&vm.id), |name| {
                vm.name.contains(name)
            })
        };
        let mut all = self.visible(world, is_listed);
        if name.is_none() && world.faults.lists_no_disks {
            all.iter_mut().for_each(|vm| vm.data_disks = None);
        }
        // By offset, as on Nutanix, so that a deletion between two pages skips a VM.
        let offset = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let next = Some(offset + PAGE_SIZE)
            .filter(|next| *next < all.len())
            .map(|next| next.to_string());
        let total = Some(all.len());
        let mut page = Page {
            total,
            ..Page::new(all.into_iter().skip(offset).take(PAGE_SIZE).collect(), next)
        };
        let rate = world.faults.rate;
        if name.is_none() && !page.items.is_empty() && world.chance(rate) {
            page.items.remove(world.random.usize(..page.items.len()));
            page.total = None;
            page.gap = world.chance(0.5).then(|| "injected".to_owned());
        }
        Ok(page)
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        self.cloud_call("find by id").await?;
        let world = self.world();
        match world.faults.unanswered.contains(id) {
            true => Err(CloudError::incomplete("injected")),
            false => Ok(self.visible(&world, |vm| {
                vm.id == id && !world.faults.denied.contains(id)
            })),
        }
    }

    async fn resources(&self) -> Resources {
        if let Err(error) = self.cloud_call("ports").await {
            return Resources::failed(error);
        }
        let world = self.world();
        if let Some(kind) = world.faults.resources {
            return Resources::failed(CloudError::new(kind, "injected"));
        }
        let ports = world.truth.ports.iter();
        let ports =
            ports.filter(|port| port.account == self.account && !world.faults.wrong_account);
        let shown = |port: &Port| Resource {
            is_up: world.truth.is_up(port),
            ..port.shown.clone()
        };
        Resources {
            found: ports.map(shown).collect(),
            listed_kinds: [ResourceKind::Port].into(),
            error: None,
        }
    }

    /// Only the other ports, which a search by name leaves out, say that a port is a VIP's.
    async fn resources_named(&self, names: &BTreeSet<String>) -> Resources {
        let mut resources = self.resources().await;
        resources.found.retain(|port| names.contains(&port.name));
        for port in &mut resources.found {
            port.is_vip = false;
        }
        resources
    }
}

#[async_trait]
impl VmActor for Link {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        self.mutate(Deed::Cloud(write), expiry).await
    }
}
