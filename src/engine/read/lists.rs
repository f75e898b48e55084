//! What every pass reads, healthy or not.

use super::turns::namespace_of;
use crate::apis::cluster_api::providers::rows;
use crate::model::{
    Api, CONTROLLER_NAME, Claim, ClusterId, DEFAULT_NAMESPACE, Failure, Inventory, Kind, Machine,
    NamespacedName, Policy, Query, ReadResult, Selection, Snapshot, Survey, Vacancy,
};
use std::collections::BTreeSet;
use std::time::Duration;

use super::answers::{Listed, absorb};
use super::collector::Collector;
use super::scopes;
use crate::apis::Assembly;
use crate::decide::share_file;
use crate::kube::ReadError;

/// Each request has a deadline too. This one catches an endless run of slow pages.
const DEADLINE: Duration = Duration::from_secs(600);

/// The listings that were begun before the Machines were all in.
#[derive(Default)]
struct HeadStart {
    /// The name that their marks were read against.
    cluster_name: String,
    inventories: Vec<Inventory>,
}

pub struct Lists {
    pub survey: Survey,
    /// The workload clusters that are read and fixed on their own, with only what is stored beside their Machines.
    pub separate: Vec<Snapshot>,
}

impl Lists {
    /// None unless some could have a ledger of their own, and the lists show them all.
    pub fn all_clusters(&self, policy: &Policy) -> Option<BTreeSet<ClusterId>> {
        let audited = &self.survey.audited;
        let knows_all =
            audited.has_all(Kind::ClusterApiMachines) && audited.has_all(Kind::Clusters);
        let snapshots = self.survey.snapshots().chain(&self.separate);
        (knows_all && policy.may_manage_any_namespace())
            .then(|| snapshots.map(|snapshot| snapshot.cluster.clone()).collect())
    }

    /// Adds a Cluster that has gone, to be visited for the VMs that it may have left in this cloud.
    pub fn add_gone(&mut self, name: NamespacedName, cloud: &str) {
        let mut providers = rows().filter_map(|row| Some(row.cloud.as_ref()?.provider));
        let Some(provider) = providers.find(|provider| provider.0 == cloud) else {
            return;
        };
        let mut snapshot = Snapshot::of_workload(name);
        snapshot.vacancy = Some(Vacancy {
            references: Vec::new(),
            former_cloud: Some(provider),
        });
        snapshot
            .coverage
            .record(Query::all(Kind::ClusterApiMachines), ReadResult::complete());
        self.separate.push(snapshot);
    }
}

impl Collector {
    pub async fn lists(&self) -> Result<Lists, Failure> {
        let too_slow = "listing the cluster and its clouds took over 10 minutes";
        let lists = tokio::time::timeout(DEADLINE, self.read_lists()).await;
        lists.map_err(|_| Failure::Runtime(too_slow.to_owned()))?
    }

    async fn read_lists(&self) -> Result<Lists, Failure> {
        self.clouds.begin_pass();
        let namespace = self.policy.machine_namespace();
        let (
            (machines, usual_machines),
            cluster_api_machines,
            nodes,
            controller,
            holds,
            groups,
            (mut assembly, head_start),
        ) = futures::join!(
            self.list_machines(),
            self.ask(Query::all(Kind::ClusterApiMachines)),
            self.ask(Query::all(Kind::Nodes)),
            self.ask(Query::named(Kind::Controller, CONTROLLER_NAME).within(namespace)),
            self.ask(Query::named(Kind::Namespace, namespace)),
            self.list_groups_and_requests(),
            self.head_start(),
        );
        check_essentials(&machines.1, &cluster_api_machines.1, &nodes.1)?;
        if self.policy.namespace.is_some() && matches!(holds.1, Err(ReadError::NotFound)) {
            return Err(Failure::Input(format!(
                "namespace {namespace} does not exist"
            )));
        }
        for read in [machines, cluster_api_machines, nodes, controller, holds]
            .into_iter()
            .chain(usual_machines)
            .chain(groups)
        {
            absorb(&mut assembly, read);
        }
        self.read_chains(&mut assembly).await;

        let (mut audited, workloads) = assembly.settle();
        keep_only_claims_outside(&mut audited, namespace);
        let mut survey = Survey::new(audited, workloads);
        let is_separate = |snapshot: &mut Snapshot| self.manages(namespace_of(snapshot));
        let separate: Vec<Snapshot> = survey.workloads.extract_if(.., is_separate).collect();
        self.read_nodes_of_all(&mut survey.workloads).await;
        survey.note_foreign_nodes();
        if let Some(file) = &self.inventory {
            let vms = file.read_for(&survey)?;
            share_file(&mut survey, &self.policy.witnesses, vms);
        } else if self.reads_clouds() {
            let mut inventories = self.inventories(&mut survey, &separate, head_start).await;
            inventories.extend(self.read_own_clusters(&mut survey.audited).await);
            survey.set_inventories(inventories);
        }
        Ok(Lists { survey, separate })
    }

    /// A Machine in any namespace can own a VM, so all are listed. Where the role forbids that, the audited namespace
    /// is, and the usual one too if it is another and can be.
    async fn list_machines(&self) -> ((Query, Listed), Option<(Query, Listed)>) {
        let everywhere = self.ask(Query::all(Kind::Machines)).await;
        if !matches!(everywhere.1, Err(ReadError::Forbidden(_))) {
            return (everywhere, None);
        }
        let namespace = self.policy.machine_namespace();
        let audited = self.ask(Query::all(Kind::Machines).within(namespace)).await;
        if namespace == DEFAULT_NAMESPACE {
            return (audited, None);
        }
        let usual = self
            .ask(Query::all(Kind::Machines).within(DEFAULT_NAMESPACE))
            .await;
        (audited, usual.1.is_ok().then_some(usual))
    }

    /// These can show a fault while every Machine and Node looks well.
    async fn list_groups_and_requests(&self) -> Vec<(Query, Listed)> {
        let namespace = self.policy.machine_namespace();
        let queries = [
            Query::all(Kind::MachineSets).within(namespace),
            Query::all(Kind::HealthChecks).within(namespace),
            Query::all(Kind::ControlPlaneMachineSets).within(namespace),
            Query::all(Kind::ClusterApiMachineSets),
            Query::all(Kind::ClusterApiHealthChecks),
            Query::all(Kind::Csrs),
            Query::all(Kind::BareMetalHosts),
        ];
        futures::future::join_all(queries.map(|query| self.ask(query))).await
    }

    /// Reads Infrastructure, and lists the scopes of a few Machines while the long lists are still coming.
    async fn head_start(&self) -> (Assembly, HeadStart) {
        let mut assembly = Assembly::default();
        absorb(
            &mut assembly,
            self.ask(Query::named(Kind::Infrastructure, "cluster"))
                .await,
        );
        if !self.reads_clouds() {
            return (assembly, HeadStart::default());
        }
        let mut sample = Assembly::from(assembly.snapshot.clone());
        absorb(
            &mut sample,
            self.ask(
                Query::select(Kind::Machines, Selection::Sample)
                    .within(self.policy.machine_namespace()),
            )
            .await,
        );
        let (mut sample, _) = sample.settle();
        let scopes = scopes::of_machines(&mut sample, &self.policy);
        let inventories = self.clouds.list(&sample, scopes).await;
        (
            assembly,
            HeadStart {
                cluster_name: sample.cluster_name(),
                inventories,
            },
        )
    }

    fn reads_clouds(&self) -> bool {
        self.policy.read_cloud && self.inventory.is_none()
    }

    async fn inventories(
        &self,
        survey: &mut Survey,
        separate: &[Snapshot],
        head_start: HeadStart,
    ) -> Vec<Inventory> {
        let of_machines: BTreeSet<_> = survey
            .snapshots_mut()
            .flat_map(|snapshot| scopes::of_machines(snapshot, &self.policy))
            .collect();
        let audited = &survey.audited;
        let HeadStart {
            cluster_name,
            mut inventories,
        } = head_start;
        let has_right_marks = cluster_name == audited.cluster_name();
        inventories.retain(|inventory| {
            has_right_marks
                && inventory
                    .scope
                    .as_ref()
                    .is_some_and(|scope| of_machines.contains(scope))
        });

        let mut wanted = of_machines.clone();
        for scope in scopes::of_infrastructure(audited, &self.policy, &of_machines) {
            if self.clouds.has_credentials(&scope).await {
                wanted.insert(scope);
            }
        }
        let clusters: BTreeSet<_> = separate
            .iter()
            .filter_map(|snapshot| snapshot.workload_name().cloned())
            .chain(
                audited
                    .machines
                    .iter()
                    .filter_map(Machine::workload_cluster),
            )
            .collect();
        self.clouds
            .keep_only(|scope| {
                wanted.contains(scope)
                    || scope.cluster().is_some_and(|name| clusters.contains(&name))
            })
            .await;
        wanted.retain(|scope| {
            !inventories
                .iter()
                .any(|inventory| inventory.scope.as_ref() == Some(scope))
        });
        inventories.extend(self.clouds.list(audited, wanted).await);
        inventories.sort_by(|a, b| a.scope.cmp(&b.scope));
        inventories
    }
}

/// The Machine API's Machines are judged, and their Secrets read, in one namespace only.
fn keep_only_claims_outside(snapshot: &mut Snapshot, namespace: &str) {
    let outside = snapshot.machines.extract_if(.., |machine| {
        machine.api() == Api::MachineApi && machine.meta.namespace != namespace
    });
    snapshot
        .claims
        .extend(outside.map(|machine| Claim::of(&machine, &ClusterId::Audited)));
}

/// Without whole lists every VM would look ownerless, and every fault healed, so the pass ends here.
fn check_essentials(
    machines: &Listed,
    cluster_api_machines: &Listed,
    nodes: &Listed,
) -> Result<(), Failure> {
    let cannot = |what: &str, error: &ReadError| {
        Err(Failure::Runtime(format!("cannot list {what}: {error}")))
    };
    match (machines, cluster_api_machines, nodes) {
        (Err(ReadError::NotFound), Err(ReadError::NotFound), _) => Err(Failure::Runtime(
            "this cluster has no CRD machines.machine.openshift.io and no CRD machines.cluster.x-k8s.io, so it has no Machines to audit; check the context".to_owned(),
        )),
(Err(error), ..) if *error != ReadError::NotFound => cannot("Machines", error),
(_, Err(error), _) if *error != ReadError::NotFound => cannot("Cluster API Machines", error),
        (.., Err(error)) => cannot("Nodes", error),
        _ => Ok(()),
    }
}
