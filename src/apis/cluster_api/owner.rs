//! One reader for everything that hosts hang from. Any field may be missing, or have a shape of its provider's own.

use serde::Deserialize;
use serde_json::Value;

use super::names::CLUSTER_LABEL;
use super::polarity::statement_of;
use super::status::Status;
use crate::apis::openshift::MIRROR_NAMESPACE;
use crate::kube::kinds;
use crate::kube::meta::{Condition, Metadata, Opt, Reference, Side, items};
use crate::model::{Kind, NamespacedName, Owner, OwnersPart, PAUSED_ANNOTATION, Replicas, text};

const HOSTED_PARENTS: [(&str, &str); 2] = [
    ("HostedCluster", "hypershift.openshift.io/cluster"),
    ("NodePool", "hypershift.openshift.io/nodePool"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawOwner {
    #[serde(default)]
    api_version: Opt<String>,
    #[serde(default)]
    kind: Opt<String>,
    pub(super) metadata: Metadata,
    #[serde(default)]
    pub(super) spec: Opt<Spec>,
    #[serde(default)]
    status: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub paused: Opt<bool>,
    pub infrastructure_ref: Side<Option<Reference>>,
    pub control_plane_ref: Side<Option<Reference>>,
    managed_external_etcd_ref: Side<Option<Reference>>,
    cluster_name: Side<Option<String>>,
    replicas: Side<Option<u32>>,
    template: Side<Template>,
    /// A ControlPlaneMachineSet's.
    state: Side<String>,
    // HyperShift's.
    paused_until: Side<Option<String>>,
    auto_scaling: Value,
    // Each of these can say that Machines are replaced only once somebody deletes them.
    strategy: Value,
    rollout: Value,
    management: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    spec: Opt<MachineSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MachineSpec {
    infrastructure_ref: Option<Reference>,
}

fn count(object: &Value, pointers: &[&str]) -> Option<u32> {
    let number = pointers.iter().find_map(|at| object.pointer(at)?.as_u64());
    number?.try_into().ok()
}

fn part(role: Kind, reference: &Reference) -> OwnersPart {
    OwnersPart {
        role,
        kind: reference.kind.clone(),
        group: reference.group().to_owned(),
        name: reference.name.clone(),
    }
}

impl RawOwner {
    pub fn status(&self) -> Status {
        Status::of_any_provider(self.status.clone())
    }

    /// None for what acts on nothing: an inactive ControlPlaneMachineSet, and the Cluster that stands for OpenShift itself.
    pub fn to_model(&self, role: Kind) -> Option<Owner> {
        let (metadata, spec, status) = (&self.metadata, &self.spec, self.status());
        let is_inactive = role == Kind::ControlPlaneMachineSets && *spec.state == "Inactive";
        if is_inactive
            || (*metadata.namespace == MIRROR_NAMESPACE
                && matches!(role, Kind::Clusters | Kind::InfraOwners))
        {
            return None;
        }
        let (meta, info, parents) = (metadata.meta(), kinds::info(role), self.parents(role));
        let named = |wanted: &str| {
            let parent = parents.iter().find(|(kind, _)| kind == wanted);
            parent.map(|(_, name)| name.clone())
        };
        let hosted_in =
            |cluster: String| format!("{}-{}", meta.namespace, cluster.replace('.', "-"));
        let met = status
            .conditions()
            .filter(|it| it.is_true() && statement_of(it).is_none());
        let observed = self
            .status
            .get("observedGeneration")
            .and_then(Value::as_i64);
        Some(Owner {
            role,
            kind: text::non_empty(Some(text::clip(&self.kind))).unwrap_or(info.name.to_owned()),
            group: self
                .api_version
                .split_once('/')
                .map_or(info.group, |(group, _)| group)
                .to_owned(),
            cluster: match role {
                Kind::Clusters => Some(meta.name.clone()),
                _ => named("Cluster").or(metadata.label(CLUSTER_LABEL)),
            },
            hosted_in: match role {
                Kind::HostedClusters => Some(hosted_in(meta.name.clone())),
                Kind::NodePools => named("HostedCluster").map(hosted_in),
                _ => None,
            },
            parts: self.parts(role),
            replicas: self.replicas(role),
            statements: status.all_statements().collect(),
            has_come_up: self.has_come_up(role, &status),
            is_rolling_out: self.is_rolling_out(role, &status),
            is_paused: *spec.paused
                || metadata.annotation(PAUSED_ANNOTATION).is_some()
                || status.condition("Paused").is_some_and(Condition::is_true)
                || (spec.paused_until.is_some()
                    && status
                        .condition("ReconciliationActive")
                        .is_some_and(Condition::is_false)),
            is_unseen: self.status.is_null()
                || observed.is_some_and(|seen| Some(seen) < metadata.generation),
            last_progress: met.filter_map(|it| it.last_transition_time.0).max(),
            held_by: meta
                .deleted
                .map(|_| metadata.finalizers.clone())
                .unwrap_or_default(),
            parents,
            meta,
        })
    }

    /// An object names its Cluster from the start, and gets an owner reference only once that is reconciled.
    fn parents(&self, role: Kind) -> Vec<(String, String)> {
        let metadata = &self.metadata;
        let owners = metadata.owner_references.iter();
        let mut parents: Vec<_> = owners
            .map(|owner| (owner.kind.clone(), owner.name.clone()))
            .collect();
        let cluster = self.spec.cluster_name.clone();
        let named = match role {
            Kind::NodePools => cluster.map(|name| ("HostedCluster", name)),
            Kind::MachineDeployments | Kind::MachinePools => cluster.map(|name| ("Cluster", name)),
            _ => None,
        };
        let annotated = HOSTED_PARENTS.into_iter().filter_map(|(kind, key)| {
            Some((
                kind,
                NamespacedName::from_path(&metadata.annotation(key)?).name,
            ))
        });
        parents.extend(
            named
                .into_iter()
                .chain(annotated)
                .map(|(kind, name)| (kind.to_owned(), name)),
        );
        parents.sort();
        parents.dedup();
        parents
    }

    fn parts(&self, role: Kind) -> Vec<OwnersPart> {
        let spec = &self.spec;
        let of_machines = &spec.template.spec.infrastructure_ref;
        let machines_like = |reference: &Reference, ending: &str, new_ending: &str| {
            Some(OwnersPart {
                kind: reference.kind.strip_suffix(ending)?.to_owned() + new_ending,
                name: String::new(),
                ..part(Kind::InfraMachines, reference)
            })
        };
        let of = |role, reference: &Option<Reference>| Some(part(role, reference.as_ref()?));
        let parts = match role {
            Kind::Clusters => vec![
                of(Kind::InfraOwners, &spec.infrastructure_ref),
                of(Kind::ControlPlanes, &spec.control_plane_ref),
                of(Kind::InfraOwners, &spec.managed_external_etcd_ref),
                spec.infrastructure_ref
                    .as_ref()
                    .and_then(|it| machines_like(it, "Cluster", "Machine")),
            ],
            Kind::MachinePools => vec![of(Kind::InfraOwners, of_machines)],
            Kind::MachineDeployments => vec![
                of_machines
                    .as_ref()
                    .and_then(|it| machines_like(it, "Template", "")),
            ],
            _ => Vec::new(),
        };
        parts
            .into_iter()
            .flatten()
            .filter(|part| !part.kind.is_empty())
            .collect()
    }

    fn replicas(&self, role: Kind) -> Replicas {
        let wanted = self
            .spec
            .replicas
            .or(count(&self.spec.auto_scaling, &["/min"]));
        let present = count(&self.status, &["/replicas"]);
        let ready = count(&self.status, &["/readyReplicas", "/availableReplicas"]);
        // The kinds that are not a provider's leave a zero out.
        let zero = (!self.status.is_null()).then_some(0);
        match role {
            Kind::Clusters | Kind::HostedClusters | Kind::InfraOwners => Replicas::default(),
            Kind::ControlPlanes => Replicas {
                wanted,
                present,
                ready,
            },
            // It counts only those that are available, and its autoscaler may have added any number.
            Kind::NodePools => {
                let present = present.or(zero);
                let wanted = self.spec.replicas.or(wanted.max(present));
                Replicas {
                    wanted,
                    present,
                    ready: present,
                }
            }
            _ => Replicas {
                wanted,
                present: present.or(zero),
                ready: ready.or(zero),
            },
        }
    }

    fn has_come_up(&self, role: Kind, status: &Status) -> Option<bool> {
        let says = |kind| status.condition(kind).map(Condition::is_true);
        match role {
            Kind::Clusters => match status.phase.as_str() {
                "Pending" | "Provisioning" => Some(false),
                "" => says("ControlPlaneInitialized"),
                phase => says("ControlPlaneInitialized").or(Some(phase != "Failed")),
            },
            Kind::HostedClusters => {
                let history = self
                    .status
                    .get("version")
                    .map(|version| items(version, "history"));
                let is_complete = |update: &Value| {
                    update
                        .get("state")
                        .is_some_and(|state| state == "Completed")
                };
                says("Available")
                    .map(|is_up| is_up || history.into_iter().flatten().any(is_complete))
            }
            _ => None,
        }
    }

    fn is_rolling_out(&self, role: Kind, status: &Status) -> bool {
        let spec = &self.spec;
        let strategies = [
            spec.strategy.get("type"),
            spec.rollout.pointer("/strategy/type"),
            spec.management.pointer("/replace/strategy"),
        ];
        if strategies.into_iter().flatten().any(|it| it == "OnDelete") {
            return false;
        }
        let is = |kind, test: fn(&Condition) -> bool| status.condition(kind).is_some_and(test);
        let updated = count(&self.status, &["/upToDateReplicas", "/updatedReplicas"]);
        let present = count(&self.status, &["/replicas"]);
        match role {
            Kind::Clusters | Kind::HostedClusters | Kind::InfraOwners => false,
            Kind::ControlPlaneMachineSets => {
                updated < present && is("Progressing", Condition::is_true)
            }
            Kind::MachineDeployments if updated.is_some() && updated < present => true,
            _ => {
                let busy = [
                    "RollingOut",
                    "UpdatingVersion",
                    "UpdatingConfig",
                    "UpdatingPlatformMachineTemplate",
                ];
                let is_managed_update =
                    |it: &Condition| it.r#type.ends_with("Updating") && it.is_true();
                busy.into_iter().any(|kind| is(kind, Condition::is_true))
                    || is("MachinesSpecUpToDate", Condition::is_false)
                    || status.conditions().any(is_managed_update)
            }
        }
    }
}
