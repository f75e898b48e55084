//! The world behind the [`Cluster`] and [`Cloud`] traits. Every call is a point at which anything can happen.

use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;

use super::oracle::Deed;
use super::world::{Vm, World, unknown_state};
use crate::cluster::{Cluster, Document, Filter, Listing, Query, ReadError, Secret};
use crate::decide::{CloudWrite, ClusterWrite, Permit};
use crate::ingest::Object;
use crate::model::*;
use crate::provider::{Cloud, Page};

const PAGE_SIZE: usize = 8;

/// One auditor's view of the world.
#[derive(Clone)]
pub struct Link {
    pub world: Arc<Mutex<World>>,
    pub auditor: usize,
    pub account: String,
}

async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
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
        let mut world = self.world();
        *world.calls.entry(call).or_default() += 1;
        if world.traps.first().is_some_and(|(trigger, _)| call.starts_with(trigger)) {
            let (_, spring) = world.traps.remove(0);
            spring(&mut world);
        }
        world.between_calls();
        let rate = world.faults.rate;
        world.chance(rate)
    }

    /// A write that fails may have happened all the same.
    async fn mutate(&self, deed: Deed) -> Result<(), WriteError> {
        let fails = self.arrive("write").await;
        let result = {
            let mut world = self.world();
            let look = world.oracle.spend_look(self.auditor);
            let name = describe(&deed);
            let result = if world.faults.refused.iter().any(|it| name.starts_with(it)) {
                Err(WriteError::Refused("denied".to_owned()))
            } else if (fails && world.chance(0.5)) || world.faults.ignored.iter().any(|it| name.starts_with(it)) {
                Ok(())
            } else {
                world.check_precondition(&deed).map(|()| {
                    let World { oracle, truth, now, .. } = &mut *world;
                    oracle.judge(self.auditor, look, &deed, truth, *now);
                    world.perform(deed);
                    world.writes.push(name.clone());
                })
            };
            let result = if fails { Err(WriteError::Unsure("the reply was lost".to_owned())) } else { result };
            world.note(format!("auditor {}: {name}: {result:?}", self.auditor));
            result
        };
        yield_once().await;
        result
    }

    async fn cloud_call(&self, call: &'static str) -> Result<(), Trouble> {
        let fails = self.arrive(call).await;
        let mut world = self.world();
        let passing = world.random.choice([TroubleKind::Throttled, TroubleKind::Unreachable]).filter(|_| fails);
        let passing = passing.or((self.account == "silent").then_some(TroubleKind::Unreachable));
        let rejected = world.faults.login_rejected.then_some(TroubleKind::LoginRejected);
        rejected.or(world.faults.cloud).or(passing).map_or(Ok(()), |kind| Err(Trouble::new(kind, "injected")))
    }

    fn visible(&self, world: &World, keep: impl Fn(&Instance) -> bool) -> Vec<Instance> {
        let is_visible = |vm: &&Vm| !world.faults.wrong_account && vm.account == self.account && keep(&vm.shown);
        let must_power_off = |vm: &Vm| world.is_two_step && vm.shown.state == State::Running;
        world
            .truth
            .vms
            .iter()
            .filter(is_visible)
            .map(|vm| Instance { must_power_off: must_power_off(vm), ..vm.shown.clone() })
            .collect()
    }
}

fn describe(deed: &Deed) -> String {
    match deed {
        Deed::Cloud(CloudWrite::PowerOff(vm)) => format!("power off {}", vm.name),
        Deed::Cloud(CloudWrite::Delete(vm)) => format!("delete VM {}", vm.name),
        Deed::Cloud(CloudWrite::DeleteResource(port)) => format!("delete port {}", port.name),
        Deed::Cluster(ClusterWrite::SkipDrain(it)) => format!("skip drain {}", it.name),
        Deed::Cluster(ClusterWrite::RestoreDrain(it)) => format!("restore drain {}", it.name),
        Deed::Cluster(ClusterWrite::RemoveFinalizer { machine, .. }) => format!("release {}", machine.name),
        Deed::Cluster(ClusterWrite::AnnotateUnknown(it)) => format!("annotate unknown {}", it.name),
        Deed::Cluster(ClusterWrite::SetStatusUnknown { machine, .. }) => format!("status unknown {}", machine.name),
        Deed::Cluster(ClusterWrite::Revive(it)) => format!("revive {}", it.name),
        Deed::Cluster(ClusterWrite::MarkFailed(it)) => format!("mark failed {}", it.name),
        Deed::Cluster(ClusterWrite::DeleteNode(it)) => format!("delete Node {}", it.name),
        Deed::Cluster(ClusterWrite::ReleaseIpClaim(it)) => format!("release claim {}", it.meta.name),
    }
}

impl World {
    fn check_precondition(&self, deed: &Deed) -> Result<(), WriteError> {
        let meta = match deed {
            Deed::Cloud(_) | Deed::Cluster(ClusterWrite::ReleaseIpClaim(_)) => return Ok(()),
            Deed::Cluster(
                ClusterWrite::SkipDrain(meta)
                | ClusterWrite::RestoreDrain(meta)
                | ClusterWrite::RemoveFinalizer { machine: meta, .. }
                | ClusterWrite::AnnotateUnknown(meta)
                | ClusterWrite::SetStatusUnknown { machine: meta, .. }
                | ClusterWrite::Revive(meta)
                | ClusterWrite::MarkFailed(meta)
                | ClusterWrite::DeleteNode(meta),
            ) => meta,
        };
        let mut current =
            self.truth.machines.iter().map(|it| &it.meta).chain(self.truth.nodes.iter().map(|it| &it.meta));
        let is_current = current.any(|it| it.uid == meta.uid && it.resource_version == meta.resource_version);
        if is_current { Ok(()) } else { Err(WriteError::Conflict("changed".to_owned())) }
    }

    fn perform(&mut self, deed: Deed) {
        let mut set_state = |id: &str, state| {
            self.truth.vms.iter_mut().filter(|it| it.shown.id == id).for_each(|it| it.shown.state = state)
        };
        match deed {
            Deed::Cloud(CloudWrite::PowerOff(vm)) => set_state(&vm.id, State::Stopped),
            Deed::Cloud(CloudWrite::Delete(vm)) => set_state(&vm.id, State::Deleting),
            Deed::Cloud(CloudWrite::DeleteResource(port)) => self.truth.ports.retain(|it| it.shown.id != port.id),
            Deed::Cluster(ClusterWrite::SkipDrain(it)) => self.machine(&it.name).skip_drain = Some(AUDITOR.to_owned()),
            Deed::Cluster(ClusterWrite::RestoreDrain(it)) => self.machine(&it.name).skip_drain = None,
            Deed::Cluster(ClusterWrite::RemoveFinalizer { machine, kept }) => self.set_finalizers(&machine.name, kept),
            Deed::Cluster(ClusterWrite::AnnotateUnknown(it)) => {
                self.machine(&it.name).state_annotation = Some(unknown_state())
            }
            Deed::Cluster(ClusterWrite::SetStatusUnknown { machine, field }) => {
                self.machine(&machine.name).status_state = Some((field, unknown_state()))
            }
            Deed::Cluster(ClusterWrite::Revive(it)) => self.machine(&it.name).phase = Phase::Running,
            Deed::Cluster(ClusterWrite::MarkFailed(it)) => self.fail_machine(&it.name),
            Deed::Cluster(ClusterWrite::DeleteNode(it)) => self.drop_node(&it.name),
            Deed::Cluster(ClusterWrite::ReleaseIpClaim(claim)) => {
                self.truth.ip_claims.retain(|it| it.meta.name != claim.meta.name)
            }
        }
    }

    fn objects(&self, query: Query<'_>) -> Result<Vec<Object>, ReadError> {
        let truth = &self.truth;
        let is_wanted =
            |name: &str| !matches!(query.filter, Filter::Named(wanted) | Filter::OnNode(wanted) if wanted != name);
        Ok(match query.source {
            Source::Machines => truth
                .machines
                .iter()
                .filter(|it| is_wanted(&it.meta.name))
                .map(|it| Object::Machine(it.clone().into(), None))
                .collect(),
            Source::Nodes => truth.nodes.iter().map(|it| Object::Node(it.clone().into())).collect(),
            Source::Pods => {
                truth.pods.iter().filter(|it| is_wanted(&it.node)).map(|it| Object::Pod(it.clone().into())).collect()
            }
            Source::VolumeAttachments => truth.attachments.iter().cloned().map(Object::Attachment).collect(),
            Source::PersistentVolumes => truth.local_volumes.iter().cloned().map(Object::LocalVolume).collect(),
            Source::IpClaims => truth.ip_claims.iter().map(|it| Object::IpClaim(it.clone().into())).collect(),
            Source::Infrastructure => {
                vec![Object::Infrastructure(self.infrastructure.clone().ok_or(ReadError::NotFound)?.into())]
            }
            Source::Namespace => truth
                .namespace_hold
                .iter()
                .map(|hold| Object::NamespaceHold(DEFAULT_NAMESPACE.to_owned(), hold.clone()))
                .collect(),
            Source::Controller => {
                let available = u32::from(!truth.controller_is_down);
                vec![Object::Controller(Controller { wanted: 1, available, ..Controller::default() }.into())]
            }
            Source::ClusterApiMachines => return Err(ReadError::NotFound),
            _ => Vec::new(),
        })
    }
}

fn injected() -> ReadError {
    ReadError::Failed("injected".to_owned())
}

#[async_trait]
impl Cluster for Link {
    fn now(&self) -> Timestamp {
        self.world().now
    }

    async fn pause(&self, duration: Duration) {
        yield_once().await;
        let mut world = self.world();
        world.advance(duration.try_into().unwrap());
        world.reconcile();
    }

    async fn list(&self, query: Query<'_>) -> Result<Listing, ReadError> {
        let fails = self.arrive(match (query.source, query.filter) {
            (Source::Machines, Filter::All) => "list Machines",
            (Source::Machines, Filter::Named(_)) => "get Machine",
            (Source::Pods, _) => "list pods",
            _ => "list",
        });
        let fails = fails.await;
        let world = &mut *self.world();
        match (query.source, query.filter) {
            (Source::Machines, Filter::All) => world.oracle.machines_listed(self.auditor, &world.truth),
            (Source::Machines, Filter::Named(_)) => world.oracle.machine_reread(self.auditor, &world.truth),
            _ => {}
        }
        if world.faults.failing.contains(&query.source) || (fails && world.chance(0.5)) {
            return Err(injected());
        }
        let mut listing = Listing { objects: world.objects(query)?, malformed: Vec::new() };
        if fails && !listing.objects.is_empty() {
            listing.objects.remove(world.random.usize(..listing.objects.len()));
        }
        if fails || world.faults.malformed.contains(&query.source) {
            listing.malformed.push("injected".to_owned());
        }
        Ok(listing)
    }

    async fn secret(&self, _: &str, _: &str) -> Result<Secret, ReadError> {
        let fails = self.arrive("get Secret").await;
        if fails {
            Err(injected())
        } else {
            Ok(Secret { version: self.world().secret_version.to_string(), data: Default::default() })
        }
    }

    async fn get(&self, kind: Document, namespace: &str, _: &str) -> Result<Value, ReadError> {
        match (self.arrive("get").await, kind) {
            (true, _) => Err(injected()),
            (_, Document::Namespace) => Ok(Value::Null),
            _ => self.world().documents.get(&kind).filter(|_| namespace == AUDITOR).cloned().ok_or(ReadError::NotFound),
        }
    }

    async fn put(&self, kind: Document, _: &str, object: &Value) -> Result<Value, WriteError> {
        let fails = self.arrive(if kind == Document::ConfigMap { "put ledger" } else { "put" }).await;
        let mut world = self.world();
        let version = |object: &Value| object.pointer("/metadata/resourceVersion").cloned();
        if kind != Document::Event && world.documents.get(&kind).and_then(version) != version(object) {
            return Err(WriteError::Conflict("changed".to_owned()));
        }
        let mut stored = object.clone();
        stored["metadata"]["resourceVersion"] = world.unique("").into();
        if !fails || world.chance(0.5) {
            world.documents.insert(kind, stored.clone());
        }
        if fails { Err(WriteError::Unsure("the reply was lost".to_owned())) } else { Ok(stored) }
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        self.mutate(Deed::Cluster(permit.spend())).await
    }

    async fn may_patch(&self, _: &Meta) -> Result<bool, WriteError> {
        Ok(true)
    }

    async fn workload(&self, _: &SecretString) -> Result<Arc<dyn Cluster>, ReadError> {
        Err(ReadError::NotFound)
    }
}

#[async_trait]
impl Cloud for Link {
    async fn page(&self, name: Option<&str>, cursor: Option<&str>) -> Result<Page<Instance>, Trouble> {
        self.cloud_call(if name.is_some() { "find by name" } else { "page" }).await?;
        let world = &mut *self.world();
        if name.is_some_and(|name| world.faults.unanswered.contains(name)) {
            return Err(Trouble::incomplete("injected"));
        }
        let is_listed =
            |vm: &Instance| name.map_or(!world.faults.unlisted.contains(&vm.id), |name| vm.name.contains(name));
        let all = self.visible(world, is_listed);
        // By offset, as on Nutanix, so that a deletion between two pages skips a VM.
        let offset = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let next = Some(offset + PAGE_SIZE).filter(|next| *next < all.len()).map(|next| next.to_string());
        let total = Some(all.len());
        let mut page = Page { total, ..Page::new(all.into_iter().skip(offset).take(PAGE_SIZE).collect(), next) };
        let rate = world.faults.rate;
        if name.is_none() && !page.items.is_empty() && world.chance(rate) {
            page.items.remove(world.random.usize(..page.items.len()));
            page.total = None;
            page.gap = world.chance(0.5).then(|| "injected".to_owned());
        }
        Ok(page)
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, Trouble> {
        self.cloud_call("find by id").await?;
        let world = self.world();
        match world.faults.unanswered.contains(id) {
            true => Err(Trouble::incomplete("injected")),
            false => Ok(self.visible(&world, |vm| vm.id == id && !world.faults.denied.contains(id))),
        }
    }

    async fn resources(&self) -> Result<Vec<Resource>, Trouble> {
        self.cloud_call("ports").await?;
        let world = self.world();
        match world.faults.resources {
            Some(kind) => Err(Trouble::new(kind, "injected")),
            None => Ok(world
                .truth
                .ports
                .iter()
                .filter(|_| !world.faults.wrong_account)
                .map(|it| it.shown.clone())
                .collect()),
        }
    }

    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        self.mutate(Deed::Cloud(permit.spend())).await
    }
}
