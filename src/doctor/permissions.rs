//! The Kubernetes permissions that reporting and fixing need, and whether this account has each.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use strum::VariantArray;

use super::read_only::ReadOnly;
use crate::clouds;
use crate::engine::{HISTORY_NAME, LEDGER_NAME, name_for, own_namespace};
use crate::kube::{Client, Document, Permission, ReadError, kinds};
use crate::model::{
    AUDITOR, Area, CONTROLLER_NAME, ClusterId, Kind, Machine, Policy, Probe, Purpose, Scope,
};

const AT_ONCE: usize = 8;

const READ_ROLE: &str = "Apply this release's chart or manifests, whose role machine-auditor-read grants it. A Secret must also be among the chart's cloud.secrets, or in one of its clusterApi.secretNamespaces.";
const LEDGER_ROLE: &str =
    "Apply this release's chart or manifests, whose role machine-auditor-ledger grants it.";
const FIX_ROLE: &str = "The role machine-auditor-fix grants it. The chart makes that role with fix=true; without Helm, apply deploy/manifests/fix-role.yaml.";

const CHAIN_ROLE: &str = "The role machine-auditor-cluster-fix grants it. The chart makes that role with fix=true, for the namespaces of config.clusterApi.fix.";

const OUTLIVING_ROLE: &str = "A namespace's roles go first when it is deleted, so its Machines could not be released then. With clusterApi.outliveNamespaces=true the chart binds the fix role for the whole cluster, and an admission policy keeps its writes to the listed namespaces. To read that namespace's Secrets then, clusterApi.secretNamespaces must be ['*'].";
const CLUSTER_LEDGER_ROLE: &str = "The role machine-auditor-cluster-ledgers grants it. The chart makes that role with config.clusterApi.";

/// A permission, and what it means to lack it.
struct Need {
    permission: Permission,
    purpose: Purpose,
    remedy: &'static str,
    /// Only something that must be asked for needs it.
    is_optional: bool,
}

impl Need {
    fn to_report(permission: Permission) -> Self {
        Self {
            permission,
            purpose: Purpose::Reporting,
            remedy: READ_ROLE,
            is_optional: false,
        }
    }

    fn to_fix(permission: Permission, remedy: &'static str) -> Self {
        Self {
            purpose: Purpose::Fixing,
            remedy,
            ..Self::to_report(permission)
        }
    }

    fn optional(self, remedy: &'static str) -> Self {
        Self {
            remedy,
            is_optional: true,
            ..self
        }
    }
}

/// What is done to one resource of a kind. A kind with no arm of its own is listed in every namespace.
fn needs_of(kind: Kind, resource: &str, policy: &Policy, can_fix: bool) -> Vec<Need> {
    let home = policy.machine_namespace();
    let to = |verb: &'static str, namespace: &str, name: &str| Permission {
        verb,
        group: kinds::info(kind).group.to_owned(),
        resource: resource.to_owned(),
        subresource: "",
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    };
    let read = match kind {
        Kind::MachineSets | Kind::HealthChecks | Kind::IpClaims | Kind::ControlPlaneMachineSets => {
            to("list", home, "")
        }
        Kind::Controller => to("get", home, CONTROLLER_NAME),
        Kind::Namespace => to("get", "", home),
        Kind::Infrastructure => to("get", "", "cluster"),
        _ => to("list", "", ""),
    };
    let mut needs = vec![match kind {
        Kind::BootstrapConfigs => Need::to_report(read).optional(
            "Without it, a Machine that never boots is explained less well, and a Cluster API Machine's own finalizer is never released. The chart grants it with readBootstrapConfigs=true.",
        ),
        // A pass that needs these has asked for them, which is checked too.
Kind::Providers | Kind::ControlPlanes | Kind::InfraOwners => return Vec::new(),
// They are read only for the Machine API's Machines.
        Kind::IpClaims if !can_fix => return Vec::new(),
        _ => Need::to_report(read),
    }];
    let status = |permission: Permission| Permission {
        subresource: "status",
        ..permission
    };
    needs.extend(match kind {
        _ if !can_fix => Vec::new(),
        Kind::Machines => vec![
            Need::to_fix(to("get", home, ""), READ_ROLE),
            Need::to_fix(to("patch", home, ""), FIX_ROLE),
            Need::to_fix(status(to("patch", home, "")), FIX_ROLE),
            Need::to_fix(to("delete", home, ""), FIX_ROLE).optional("Only the opt-in fix replace needs it. The chart grants it where fix lists that."),
        ],
        Kind::HealthChecks => vec![Need::to_fix(to("patch", home, ""), FIX_ROLE).optional("It is needed only to set or lift the auditor's own pause. The chart grants it with fixes on and liftPauses=true.")],
        Kind::IpClaims => vec![Need::to_fix(to("patch", home, ""), FIX_ROLE)],
        Kind::Events => vec![Need::to_fix(to("create", home, ""), READ_ROLE)],
        Kind::Nodes => vec![
            Need::to_fix(to("delete", "", ""), FIX_ROLE),
            Need::to_fix(to("patch", "", ""), FIX_ROLE).optional(
                "Only the opt-in fix mark-out-of-service needs it. The chart grants it where fix lists that.",
            ),
        ],
        _ => Vec::new(),
    });
    needs
}

/// The ledger, the history, the Lease, and the Events about what has no namespace.
fn own_objects(namespace: &str) -> Vec<Need> {
    let kept = [
        (Document::ConfigMap, LEDGER_NAME),
        (Document::ConfigMap, HISTORY_NAME),
        (Document::Lease, AUDITOR),
    ];
    let made = [Document::ConfigMap, Document::Lease, Document::Event];
    let keeping = kept
        .into_iter()
        .flat_map(|(kind, name)| ["get", "update"].map(|verb| (verb, kind, name)));
    keeping
        .chain(made.map(|kind| ("create", kind, "")))
        .map(|(verb, kind, name)| Permission::on_document(verb, kind, namespace, name))
        .map(|permission| Need::to_fix(permission, LEDGER_ROLE))
        .collect()
}

/// One workload cluster's ledger and Lease stand for all, since a role cannot list their names beforehand.
fn of_a_workload_cluster(machines: &[&Machine], policy: &Policy, namespace: &str) -> Vec<Need> {
    let mut clusters = machines
        .iter()
        .filter_map(|machine| machine.workload_cluster());
    let Some(cluster) = clusters.find(|cluster| policy.manages(&cluster.namespace)) else {
        return Vec::new();
    };
    let cluster = ClusterId::Workload(cluster);
    [
        (Document::ConfigMap, LEDGER_NAME),
        (Document::Lease, AUDITOR),
    ]
    .map(|(kind, base)| {
        Permission::on_document("update", kind, namespace, &name_for(base, &cluster))
    })
    .map(|permission| Need::to_fix(permission, CLUSTER_LEDGER_ROLE))
    .into()
}

/// What the fixes write to, for the chains that they apply to.
fn of_chains(machines: &[&Machine], policy: &Policy) -> Vec<Need> {
    let mut needs = Vec::new();
    for machine in machines.iter().filter(|machine| policy.may_finish(machine)) {
        let Some(chain) = machine.chain() else {
            continue;
        };
        let to = |verb, kind: Kind, resource: String| Permission {
            verb,
            group: kinds::info(kind).group.to_owned(),
            resource,
            namespace: machine.meta.namespace.clone(),
            ..Permission::default()
        };
        let may_fix = machine.metal.is_none() || policy.fix_bare_metal;
        let parts = if may_fix { chain.parts.as_slice() } else { &[] };
        let of_parts = parts.iter().flat_map(|part| {
            ["patch", "delete"].map(|verb| {
                to(
                    verb,
                    Kind::InfraMachines,
                    format!("{}s", part.kind.to_ascii_lowercase()),
                )
            })
        });
        let of_machine = to("patch", Kind::ClusterApiMachines, "machines".to_owned());
        let of_claims = chain
            .ip_claims
            .first()
            .map(|_| to("patch", Kind::IpClaims, "ipaddressclaims".to_owned()));
        // The VMs of another cluster are deleted with that cluster's kubeconfig.
        let is_vm_here = machine.vm.scope.as_ref().is_some_and(Scope::is_shared);
        let vm_resource = machine.vm.provider.and_then(clouds::vm_resource);
        let of_vm = match vm_resource {
            Some((group, resource)) if is_vm_here => Some(Permission {
                group: group.to_owned(),
                ..to("delete", Kind::InfraMachines, resource.to_owned())
            }),
            _ => None,
        };
        let all = of_parts.chain([of_machine]).chain(of_claims).chain(of_vm);
        needs.extend(all.map(|permission| Need::to_fix(permission, CHAIN_ROLE)));
        let everywhere = Permission {
            namespace: String::new(),
            ..to("patch", Kind::ClusterApiMachines, "machines".to_owned())
        };
        needs.push(Need::to_fix(everywhere, CHAIN_ROLE).optional(OUTLIVING_ROLE));
    }
    needs
}

async fn all_needs(
    api: &ReadOnly<Client>,
    policy: &Policy,
    machines: &[&Machine],
) -> Result<Vec<Need>, ReadError> {
    let discover = |kind: Kind| async move { Ok((kind, api.resources_of(kind).await?)) };
    let served: BTreeMap<Kind, BTreeSet<String>> = stream::iter(Kind::VARIANTS.iter().copied())
        .map(discover)
        .buffered(AT_ONCE)
        .try_collect()
        .await?;
    let can_fix = served
        .get(&Kind::Machines)
        .is_some_and(|resources| !resources.is_empty());
    let mut needs = Vec::new();
    for (kind, resources) in &served {
        for resource in resources {
            needs.extend(needs_of(*kind, resource, policy, can_fix));
        }
    }
    let namespace = own_namespace(api, policy).await;
    let namespace = namespace.as_deref().unwrap_or(AUDITOR);
    needs.extend(own_objects(namespace));
    needs.extend(of_a_workload_cluster(machines, policy, namespace));
    needs.extend(of_chains(machines, policy));
    // The trust bundles are asked for on any cluster, and only OpenShift has them.
    let used = api.permissions_used().into_iter();
    let used = used.filter(|permission| can_fix || permission.resource != "configmaps");
    needs.extend(used.map(Need::to_report));
    let mut known = BTreeSet::new();
    needs.retain(|need| known.insert(need.permission.clone()));
    needs.sort_by_key(|need| (need.purpose, need.is_optional, need.remedy));
    Ok(needs)
}

pub async fn check(api: &ReadOnly<Client>, policy: &Policy, machines: &[&Machine]) -> Vec<Probe> {
    let probe = |subject: String, purpose: Purpose| {
        Probe::new(Area::Kubernetes, "permission", subject, purpose)
    };
    let unanswered = "Check the context and your login, and that the API server answers.";
    let needs = match all_needs(api, policy, machines).await {
        Ok(needs) => needs,
        Err(error) => {
            let detail = format!("none could be checked: {error}");
            return vec![probe(String::new(), Purpose::Reporting).failed(detail, unanswered)];
        }
    };
    let ask = |need: Need| async move {
        let probe = probe(need.permission.to_string(), need.purpose);
        match api.may(&need.permission).await {
            Ok(true) => probe.passed("allowed"),
            Ok(false) if need.is_optional => probe.warning("not allowed", need.remedy),
            Ok(false) => probe.failed("not allowed", need.remedy),
            Err(error) => probe.failed(format!("the API server did not say: {error}"), unanswered),
        }
    };
    let asked = stream::iter(needs).map(ask).buffered(AT_ONCE);
    asked.collect().await
}
