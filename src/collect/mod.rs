//! Reads a live cluster and its clouds into a snapshot: lists first, then follow-ups.

mod clouds;
mod credentials;
mod follow_up;
mod scopes;
mod workloads;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use clouds::{Clouds, Opener};

use crate::cluster::{Cluster, Filter, Listing, Query, ReadError};
use crate::ingest::{Assembly, CONTROLLER_NAME};
use crate::model::{Coverage, Failure, Inventory, Phase, Policy, Snapshot, Source, SourceStatus, text};
use crate::offline::InventoryFile;
use workloads::Workloads;

pub struct Collector {
    pub cluster: Arc<dyn Cluster>,
    pub policy: Policy,
    pub clouds: Clouds,
    /// Stands in for the clouds.
    inventory: Option<InventoryFile>,
    workloads: Workloads,
}

type Read = Result<Listing, ReadError>;

/// Adds a list's objects, and says how whole it was.
fn absorb(assembly: &mut Assembly, home: &str, read: Read) -> Coverage {
    match read {
        Ok(Listing { objects, malformed }) => {
            assembly.add(home, objects);
            match malformed.as_slice() {
                [] => Coverage::complete(),
                _ => Coverage::new(SourceStatus::Incomplete, format!("malformed: {}", text::list(malformed))),
            }
        }
        Err(ReadError::NotFound) => Coverage::new(SourceStatus::Skipped, "not on this cluster"),
        Err(error) => Coverage::new(SourceStatus::Failed, error.to_string()),
    }
}

fn absorb_source(assembly: &mut Assembly, source: Source, read: Read) {
    let coverage = absorb(assembly, "", read);
    assembly.snapshot.cover(source, coverage);
}

impl Collector {
    pub fn new(cluster: Arc<dyn Cluster>, policy: Policy, opener: Opener, inventory: Option<InventoryFile>) -> Self {
        let clouds = Clouds::new(cluster.clone(), &policy, opener);
        Self { cluster, policy, clouds, inventory, workloads: Workloads::default() }
    }

    /// What every pass reads, healthy or not.
    pub async fn lists(&self) -> Result<Snapshot, Failure> {
        let namespace = self.policy.machine_namespace();
        let all = |source: Source, namespace| self.cluster.list(Query::all(source, namespace));
        let named = |source: Source, namespace, name| {
            self.cluster.list(Query::filtered(source, namespace, Filter::Named(name)))
        };
        let (machines, cluster_api_machines, nodes, controller, holds, (mut assembly, early)) = futures::join!(
            all(Source::Machines, namespace),
            all(Source::ClusterApiMachines, ""),
            all(Source::Nodes, ""),
            named(Source::Controller, namespace, CONTROLLER_NAME),
            named(Source::Namespace, "", namespace),
            self.head_start(),
        );
        check_essentials(&machines, &cluster_api_machines, &nodes)?;
        if self.policy.namespace.is_some() && matches!(holds, Err(ReadError::NotFound)) {
            return Err(Failure::Input(format!("namespace {namespace} does not exist")));
        }
        let reads = [
            (Source::Machines, machines),
            (Source::ClusterApiMachines, cluster_api_machines),
            (Source::Nodes, nodes),
            (Source::Controller, controller),
            (Source::Namespace, holds),
        ];
        for (source, read) in reads {
            absorb_source(&mut assembly, source, read);
        }
        self.read_cluster_api_objects(&mut assembly).await;
        let mut snapshot = self.workloads.read_nodes(&*self.cluster, &self.policy, assembly.settle()).await;
        if self.policy.fixes.contains(&crate::model::Action::DeleteOrphan) {
            let mut everywhere = Assembly::default();
            let read = self.cluster.list(Query::all(Source::Machines, "")).await;
            let is_whole = absorb(&mut everywhere, "", read).status == SourceStatus::Complete;
            snapshot.other_machines = is_whole.then(|| everywhere.settle().machines);
        }
        snapshot.inventories = self.inventories(&mut snapshot, early).await?;
        Ok(snapshot)
    }

    /// Reads Infrastructure, and lists the scopes of a few Machines while the long lists are still coming.
    async fn head_start(&self) -> (Assembly, (String, Vec<Inventory>)) {
        let mut assembly = Assembly::default();
        let infrastructure =
            self.cluster.list(Query::filtered(Source::Infrastructure, "", Filter::Named("cluster"))).await;
        absorb_source(&mut assembly, Source::Infrastructure, infrastructure);
        if !self.reads_clouds() {
            return (assembly, Default::default());
        }
        let mut sample = Assembly::from(assembly.snapshot.clone());
        let query = Query::filtered(Source::Machines, self.policy.machine_namespace(), Filter::Sample);
        absorb(&mut sample, "", self.cluster.list(query).await);
        let mut sample = sample.settle();
        let scopes = scopes::of_machines(&mut sample, &self.policy);
        let early = self.clouds.list(&sample, scopes).await;
        (assembly, (sample.cluster_name(), early))
    }

    fn reads_clouds(&self) -> bool {
        self.policy.read_cloud && self.inventory.is_none()
    }

    async fn inventories(
        &self,
        snapshot: &mut Snapshot,
        (listed_as, mut early): (String, Vec<Inventory>),
    ) -> Result<Vec<Inventory>, Failure> {
        if !self.reads_clouds() {
            return self.inventory.iter().map(|file| file.read_for(snapshot)).collect();
        }
        let of_machines = scopes::of_machines(snapshot, &self.policy);
        // Marks were read against the sample's cluster name.
        early.retain(|it| {
            listed_as == snapshot.cluster_name() && it.scope.as_ref().is_some_and(|scope| of_machines.contains(scope))
        });
        let mut wanted = of_machines.clone();
        for scope in scopes::of_infrastructure(snapshot, &self.policy, &of_machines) {
            if self.clouds.has_credentials(&scope).await {
                wanted.insert(scope);
            }
        }
        self.clouds.keep_only(&wanted).await;
        wanted.retain(|scope| !early.iter().any(|it| it.scope.as_ref() == Some(scope)));
        early.extend(self.clouds.list(snapshot, wanted).await);
        early.sort_by(|a, b| a.scope.cmp(&b.scope));
        Ok(early)
    }

    /// Clusters, for their pause; and the infrastructure machines of any kind that has a Machine in trouble.
    async fn read_cluster_api_objects(&self, assembly: &mut Assembly) {
        let machines = &assembly.snapshot.machines;
        if machines.iter().all(|machine| machine.cluster_api.is_none()) {
            return;
        }
        let unwell = machines.iter().filter(|machine| machine.is_deleting() || machine.phase != Phase::Running);
        let kinds: BTreeSet<String> =
            unwell.filter_map(|machine| Some(machine.cluster_api.as_ref()?.infra_kind.clone())).collect();
        absorb_source(assembly, Source::Clusters, self.cluster.list(Query::all(Source::Clusters, "")).await);
        for kind in kinds {
            let read = self.cluster.list(Query::filtered(Source::InfraMachines, "", Filter::OfKind(&kind))).await;
            absorb_source(assembly, Source::InfraMachines, read);
        }
    }
}

/// Without whole lists every VM would look ownerless, so the pass ends here.
fn check_essentials(machines: &Read, cluster_api_machines: &Read, nodes: &Read) -> Result<(), Failure> {
    let cannot = |what: &str, error: &ReadError| Err(Failure::Runtime(format!("cannot list {what}: {error}")));
    match (machines, cluster_api_machines, nodes) {
        (Err(ReadError::NotFound), Err(ReadError::NotFound), _) => Err(Failure::Runtime(
            "this cluster has no CRD machines.machine.openshift.io and no CRD machines.cluster.x-k8s.io, so it has no Machines to audit; check the context".to_owned(),
        )),
        (Err(ReadError::NotFound), Err(error), _) => cannot("Cluster API Machines", error),
        (Err(error), ..) if *error != ReadError::NotFound => cannot("Machines", error),
        (.., Err(error)) => cannot("Nodes", error),
        _ => Ok(()),
    }
}
