//! The world behind the traits of the API servers and the cloud. Every call is a point at which anything can happen.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::controllers::{SKIP_DRAIN, SKIP_VOLUMES};
use super::harms::target;
use super::world::{CLUSTER, World};
use crate::apis;
use crate::clouds::{Page, VmActor, VmLister};
use crate::decide::{CloudWrite, ClusterWrite, Expiry, MachineChange, Permit};
use crate::engine::{ApiServer, LEDGER_NAME, Listing};
use crate::kube::{Change, Document, Documents, Objects, ReadError, Secret, Wanted, kinds};
use crate::model::{
    AUDITOR, Approval, CloudError, CloudErrorKind, Instance, Kind, Machine, Query, Selection,
    SignedDuration, State, Timestamp, WriteError,
};
use crate::reach::Reach;
use crate::simulation::harms::Deed;
use crate::simulation::servers::{injected, yield_once};

/// One auditor's view of the management cluster, of one namespace's workload cluster, or of a project for a namespace.
#[derive(Clone)]
pub struct Link {
    pub world: Arc<Mutex<World>>,
    pub auditor: usize,
    pub holder: String,
    pub namespace: Option<String>,
    pub project: String,
    pub requests: Arc<AtomicUsize>,
}

impl Link {
    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    async fn arrive(&self) -> Result<(), ReadError> {
        yield_once().await;
        while self.namespace.is_some() && self.namespace == self.world().stalled {
            yield_once().await;
        }
        self.requests.fetch_add(1, Ordering::Relaxed);
        let mut world = self.world();
        let rate = world.rate;
        world.advance(SignedDuration::from_millis(10));
        if world.chance(rate / 4.0) {
            world.add_hazard();
        }
        if world.chance(rate) {
            world.reconcile();
        }
        if world.chance(rate) {
            Err(injected())
        } else {
            Ok(())
        }
    }

    fn stored(&self, kind: &str, namespace: Option<&str>, name: Option<&str>) -> Vec<Arc<Value>> {
        let world = self.world();
        let is_wanted = |(its_kind, its_namespace, its_name): &(String, String, String)| {
            its_kind == kind
                && namespace.is_none_or(|it| it == its_namespace)
                && name.is_none_or(|it| it == its_name)
        };
        world
            .truth
            .objects
            .iter()
            .filter(|(path, _)| is_wanted(path))
            .map(|(_, object)| object.clone())
            .collect()
    }

    fn admit(&self, write: &ClusterWrite) -> Result<(), WriteError> {
        if self.world().provider_is_down && matches!(write, ClusterWrite::ReleasePart(_)) {
            return Err(WriteError::Unsure("failed calling webhook".to_owned()));
        }
        Ok(())
    }

    async fn mutate(
        &self,
        namespace: &str,
        deed: Deed,
        read_version: Option<&str>,
        expiry: Expiry,
    ) -> Result<(), WriteError> {
        let is_reply_lost = self.arrive().await.is_err();
        expiry.check().map_err(WriteError::NotSent)?;
        let world = &mut *self.world();
        let (kind, name) = target(&deed);
        let version = world
            .truth
            .get(kind, namespace, name)
            .and_then(|object| object["metadata"]["resourceVersion"].as_str());
        if version != read_version {
            return Err(WriteError::Conflict("changed".to_owned()));
        }
        let lease = world.truth.get(
            "Lease",
            AUDITOR,
            &format!("{AUDITOR}.{namespace}.{CLUSTER}"),
        );
        let holds_lease = lease.is_some_and(|lease| lease["spec"]["holderIdentity"] == self.holder);
        let oracle = world.oracles.get_mut(namespace).unwrap();
        oracle.require(holds_lease, "a write was made without its Cluster's Lease");
        oracle.require(
            !(world.provider_is_down && matches!(deed, Deed::Cloud(_))),
            "a VM was deleted, though its Machine could not then be released",
        );
        let is_undoing = matches!(
            deed,
            Deed::Cluster(ClusterWrite::Machine(
                _,
                MachineChange::RestoreDrain | MachineChange::Nudge(_)
            ))
        );
        oracle.judge_harms(
            self.auditor,
            &world.truth,
            world.now,
            |truth| truth.harms(namespace, &deed),
            (!is_undoing).then(|| name.to_owned()),
        );
        let verb = perform(world, namespace, &deed);
        world.writes.push(format!("{verb} {kind}"));
        world.note(format!(
            "auditor {}: {verb} {kind} {namespace}/{name}",
            self.auditor
        ));
        if is_reply_lost {
            Err(WriteError::Unsure("the reply was lost".to_owned()))
        } else {
            Ok(())
        }
    }

    async fn vms(&self, keep: impl Fn(&Instance) -> bool) -> Result<Vec<Instance>, CloudError> {
        self.arrive()
            .await
            .map_err(|_| CloudError::new(CloudErrorKind::Unreachable, "injected"))?;
        let world = self.world();
        let visible = world
            .truth
            .vms
            .iter()
            .filter(|vm| vm.project == self.project && keep(&vm.shown));
        Ok(visible.map(|vm| vm.shown.clone()).collect())
    }
}

/// Gives the verb for it.
fn perform(world: &mut World, namespace: &str, deed: &Deed) -> &'static str {
    let (kind, name) = target(deed);
    match deed {
        Deed::Cloud(write) => {
            let is_it =
                |vm: &Instance| matches!(write, CloudWrite::Delete(target) if target.id == vm.id);
            for vm in world.truth.vms.iter_mut().filter(|vm| is_it(&vm.shown)) {
                vm.shown.state = State::Deleting;
            }
            "delete"
        }
        Deed::Cluster(ClusterWrite::DeletePart(_)) => {
            world.delete(kind, namespace, name);
            "delete"
        }
        Deed::Cluster(ClusterWrite::Machine(
            _,
            change @ (MachineChange::SkipDrain | MachineChange::RestoreDrain),
        )) => {
            let value = (*change == MachineChange::SkipDrain).then_some(AUDITOR);
            world.patch(
                kind,
                namespace,
                name,
                json!({"metadata": {"annotations": {SKIP_DRAIN: value, SKIP_VOLUMES: value}}}),
            );
            "annotate"
        }
        Deed::Cluster(ClusterWrite::Machine(_, MachineChange::Delete)) => {
            world.delete(kind, namespace, name);
            "replace"
        }
        Deed::Cluster(ClusterWrite::Machine(_, MachineChange::Nudge(now))) => {
            world.annotate(
                kind,
                namespace,
                name,
                "machine-auditor.io/nudge",
                &now.to_string(),
            );
            "nudge"
        }
        Deed::Cluster(_) => {
            world.release(kind, namespace, name);
            "release"
        }
    }
}

#[async_trait]
impl Documents for Link {
    fn now(&self) -> Timestamp {
        self.world().now
    }

    /// Time passes only while this auditor asks for nothing, and slowly at first, so that its shortest pause ends first.
    async fn pause(&self, duration: Duration) {
        let end = self.now() + duration;
        let mut step = SignedDuration::from_millis(250);
        while self.now() < end {
            let before = self.requests.load(Ordering::Relaxed);
            yield_once().await;
            yield_once().await;
            if self.requests.load(Ordering::Relaxed) == before {
                let mut world = self.world();
                let left = end.duration_since(world.now).max(SignedDuration::ZERO);
                world.advance(step.min(left));
                step *= 2;
            }
        }
        self.world().reconcile();
    }

    async fn get(&self, kind: Document, namespace: &str, name: &str) -> Result<Value, ReadError> {
        self.arrive().await?;
        if kind == Document::Namespace {
            return Ok(json!({}));
        }
        self.world()
            .truth
            .get(&format!("{kind:?}"), namespace, name)
            .cloned()
            .ok_or(ReadError::NotFound)
    }

    async fn names(&self, kind: Document, namespace: &str) -> Result<Vec<String>, ReadError> {
        self.arrive().await?;
        let kind = format!("{kind:?}");
        if self.world().unlistable.contains(&*kind) {
            return Err(injected());
        }
        let stored = self.stored(&kind, Some(namespace), None);
        Ok(stored
            .iter()
            .map(|object| object["metadata"]["name"].as_str().unwrap().to_owned())
            .collect())
    }

    async fn delete(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<(), WriteError> {
        self.arrive()
            .await
            .map_err(|_| WriteError::Unsure("injected".to_owned()))?;
        let (kind, name) = (
            format!("{kind:?}"),
            object["metadata"]["name"].as_str().unwrap(),
        );
        let mut world = self.world();
        if world.truth.get(&kind, namespace, name) != Some(object) {
            return Err(WriteError::Conflict("changed".to_owned()));
        }
        world.delete(&kind, namespace, name);
        Ok(())
    }

    async fn put(
        &self,
        kind: Document,
        namespace: &str,
        object: &Value,
    ) -> Result<Value, WriteError> {
        self.arrive()
            .await
            .map_err(|_| WriteError::Unsure("injected".to_owned()))?;
        if self
            .world()
            .forbidden
            .as_ref()
            .is_some_and(|name| object["metadata"]["name"] == *name)
        {
            return Err(WriteError::Unsure("it may not be written".to_owned()));
        }
        if kind == Document::Event {
            return Ok(Value::Null);
        }
        let (world, kind, name) = (
            &mut *self.world(),
            format!("{kind:?}"),
            object["metadata"]["name"].as_str().unwrap(),
        );
        let stored = world
            .truth
            .get(&kind, namespace, name)
            .unwrap_or(&Value::Null);
        if stored["metadata"]["resourceVersion"] != object["metadata"]["resourceVersion"] {
            return Err(WriteError::Conflict("changed".to_owned()));
        }
        let stored = world.create(&kind, namespace, name, object.clone());
        let cluster = name
            .strip_prefix(LEDGER_NAME)
            .and_then(|rest| rest.split('.').nth(1));
        if let Some(oracle) = cluster.and_then(|namespace| world.oracles.get_mut(namespace)) {
            oracle.ledger_stored(self.auditor, &world.truth);
        }
        Ok(stored)
    }
}

#[async_trait]
impl Objects for Link {
    async fn secret(&self, namespace: &str, name: &str) -> Result<Secret, ReadError> {
        self.arrive().await?;
        if self.world().unanswered == Some(name) {
            std::future::pending::<()>().await;
        }
        if name.ends_with("-kubeconfig") {
            return Ok(Secret {
                version: String::new(),
                data: [("value".to_owned(), "".into())].into(),
            });
        }
        let secret = self
            .stored("Secret", Some(namespace), Some(name))
            .pop()
            .ok_or(ReadError::NotFound)?;
        Ok(Secret {
            version: secret["metadata"]["resourceVersion"].to_string(),
            data: [(
                "clouds.yaml".to_owned(),
                secret["project"].as_str().unwrap().into(),
            )]
            .into(),
        })
    }

    async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        self.arrive().await?;
        Ok(self
            .stored(wanted.kind, Some(wanted.namespace), wanted.name)
            .iter()
            .map(|it| Value::clone(it))
            .collect())
    }

    async fn delete_vm(&self, _: &Change) -> Result<(), WriteError> {
        panic!("this world's VMs are no objects")
    }
}

#[async_trait]
impl ApiServer for Link {
    fn uptime(&self) -> Duration {
        self.world().now.as_duration().unsigned_abs()
    }

    async fn list(&self, query: &Query) -> Result<Listing, ReadError> {
        if *query == Query::all(Kind::ClusterApiMachines) {
            let World {
                oracles,
                truth,
                now,
                ..
            } = &mut *self.world();
            oracles
                .values_mut()
                .for_each(|oracle| oracle.machines_listed(self.auditor, truth, *now));
        }
        let info = kinds::info(query.kind);
        if info.group.ends_with("openshift.io") {
            return Err(ReadError::NotFound);
        }
        self.arrive().await?;
        let (kind, name) = match &query.selection {
            Selection::OfKind(kind) => (kind.as_str(), None),
            Selection::OneOfKind(kind, name) => (kind.as_str(), Some(name.as_str())),
            Selection::Named(name) | Selection::OnNode(name) => (info.name, Some(name.as_str())),
            Selection::All | Selection::Sample => (info.name, None),
        };
        if name.is_none() && self.world().unlistable.contains(kind) {
            return Err(injected());
        }
        let found = match &self.namespace {
            Some(namespace) if self.world().cut_off.contains(namespace) => return Err(injected()),
            Some(namespace) => self.stored(kind, Some(namespace), name),
            None if query.kind == Kind::Nodes => Vec::new(),
            None => self.stored(kind, query.namespace.as_deref(), name),
        };
        let objects = found
            .iter()
            .filter_map(|object| apis::parse(query.kind, &**object).unwrap());
        Ok(Listing {
            objects: objects.collect(),
            ..Listing::default()
        })
    }

    async fn write(&self, permit: Permit<ClusterWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        self.admit(&write)?;
        let meta = match &write {
            ClusterWrite::Machine(machine, _) => machine.meta.clone(),
            ClusterWrite::DeletePart(part) | ClusterWrite::ReleasePart(part) => part.meta.clone(),
            other => panic!("no fix of a chain does {other:?}"),
        };
        self.mutate(
            &meta.namespace,
            Deed::Cluster(write),
            Some(&meta.resource_version),
            expiry,
        )
        .await
    }

    async fn approve(&self, _: &Machine, _: &Approval) -> Result<(), WriteError> {
        panic!("no person takes part")
    }

    async fn dry_run(&self, write: &ClusterWrite) -> Result<(), WriteError> {
        self.admit(write)
    }

    async fn missing_permission(&self, _: &ClusterWrite) -> Result<Option<String>, WriteError> {
        Ok(None)
    }

    async fn workload(
        &self,
        _: &SecretString,
        namespace: &str,
        _: Reach,
    ) -> Result<Arc<dyn ApiServer>, ReadError> {
        Ok(Arc::new(Self {
            namespace: Some(namespace.to_owned()),
            ..self.clone()
        }))
    }
}

#[async_trait]
impl VmLister for Link {
    async fn page(
        &self,
        name: Option<&str>,
        _: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        Ok(Page::new(
            self.vms(|vm| name.is_none_or(|name| vm.name == name))
                .await?,
            None,
        ))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        self.vms(|vm| vm.id == id).await
    }
}

#[async_trait]
impl VmActor for Link {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        self.mutate(
            self.namespace.as_ref().unwrap(),
            Deed::Cloud(write),
            None,
            expiry,
        )
        .await
    }
}
