//! The one table of the kinds that a pass reads: where the API serves each, and how files name it.

use strum::VariantArray;

use crate::model::{Kind, Query};

/// The infrastructure machines that leave the VM to an object of their own, each with that object's kind.
pub const LEAVES: [(&str, &str); 2] = [
    ("OpenStackMachine", "OpenStackServer"),
    ("VSphereMachine", "VSphereVM"),
];

/// On the Deployments of Cluster API's core and providers.
pub const PROVIDER_LABEL: &str = "cluster.x-k8s.io/provider";

pub struct KindInfo {
    /// Empty for the core group.
    pub group: &'static str,
    /// Those that the auditor understands, newest first.
    pub versions: &'static [&'static str],
    pub name: &'static str,
    pub plural: &'static str,
}

pub fn info(kind: Kind) -> KindInfo {
    let of = |group, versions: &'static [&'static str]| {
        move |name, plural| KindInfo {
            group,
            versions,
            name,
            plural,
        }
    };
    let core = of("", &["v1"]);
    let openshift = of("machine.openshift.io", &["v1beta1"]);
    let config = of("config.openshift.io", &["v1"]);
    let cluster_api = of("cluster.x-k8s.io", &["v1beta2", "v1beta1"]);
    let ipam = of("ipam.cluster.x-k8s.io", &["v1beta2", "v1beta1", "v1alpha1"]);
    let hypershift = of("hypershift.openshift.io", &["v1beta1", "v1alpha1"]);
    let infrastructure = of("infrastructure.cluster.x-k8s.io", &[]);
    let policy = of("policy", &["v1", "v1beta1"]);
    let storage = of("storage.k8s.io", &["v1"]);
    let certificates = of("certificates.k8s.io", &["v1", "v1beta1"]);
    match kind {
        Kind::Machines => openshift("Machine", "machines"),
        Kind::MachineSets => openshift("MachineSet", "machinesets"),
        Kind::HealthChecks => openshift("MachineHealthCheck", "machinehealthchecks"),
        Kind::Infrastructure => config("Infrastructure", "infrastructures"),
        Kind::ClusterVersion => config("ClusterVersion", "clusterversions"),
        Kind::ClusterApiMachines => cluster_api("Machine", "machines"),
        Kind::ClusterApiMachineSets => cluster_api("MachineSet", "machinesets"),
        Kind::ClusterApiHealthChecks => cluster_api("MachineHealthCheck", "machinehealthchecks"),
        Kind::Clusters => cluster_api("Cluster", "clusters"),
        Kind::MachineDeployments => cluster_api("MachineDeployment", "machinedeployments"),
        Kind::MachinePools => cluster_api("MachinePool", "machinepools"),
        Kind::HostedClusters => hypershift("HostedCluster", "hostedclusters"),
        Kind::NodePools => hypershift("NodePool", "nodepools"),
        Kind::ControlPlaneMachineSets => {
            of("machine.openshift.io", &["v1"])("ControlPlaneMachineSet", "controlplanemachinesets")
        }
        Kind::IpClaims => ipam("IPAddressClaim", "ipaddressclaims"),
        // Each provider adds a kind whose name ends so.
        Kind::InfraMachines => infrastructure("Machine", "machines"),
        Kind::InfraOwners => infrastructure("Cluster", "clusters"),
        Kind::ControlPlanes => {
            of("controlplane.cluster.x-k8s.io", &[])("ControlPlane", "controlplanes")
        }
        Kind::BootstrapConfigs => of("bootstrap.cluster.x-k8s.io", &[])("Config", "configs"),
        Kind::BareMetalHosts => of("metal3.io", &["v1alpha1"])("BareMetalHost", "baremetalhosts"),
        Kind::Agents => of("agent-install.openshift.io", &["v1beta1"])("Agent", "agents"),
        Kind::Nodes => core("Node", "nodes"),
        Kind::Pods => core("Pod", "pods"),
        Kind::Events => core("Event", "events"),
        Kind::Namespace => core("Namespace", "namespaces"),
        Kind::PersistentVolumes => core("PersistentVolume", "persistentvolumes"),
        Kind::Controller | Kind::Providers => of("apps", &["v1"])("Deployment", "deployments"),
        Kind::Pdbs => policy("PodDisruptionBudget", "poddisruptionbudgets"),
        Kind::VolumeAttachments => storage("VolumeAttachment", "volumeattachments"),
        Kind::Csrs => certificates("CertificateSigningRequest", "certificatesigningrequests"),
    }
}

/// The read role can list these, but not get one. So one that has gone gives an empty list, and never a 404.
pub fn is_listed_by_name(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Nodes
            | Kind::Pods
            | Kind::ClusterApiMachines
            | Kind::Clusters
            | Kind::MachineSets
            | Kind::ClusterApiMachineSets
            | Kind::HealthChecks
            | Kind::ClusterApiHealthChecks
    )
}

/// The kind of an object, by its `apiVersion` and `kind`, if the auditor reads it.
pub fn of_object(api_version: &str, name: &str) -> Option<Kind> {
    find(
        api_version.rsplit_once('/').map_or("", |(group, _)| group),
        name,
        |info| info.name,
    )
}

/// The kind that a must-gather keeps under this group and plural.
pub fn of_folder(group: &str, plural: &str) -> Option<Kind> {
    find(if group == "core" { "" } else { group }, plural, |info| {
        info.plural
    })
}

fn is_leaf(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    LEAVES
        .iter()
        .any(|(_, leaf)| leaf.eq_ignore_ascii_case(singular))
}

fn find(group: &str, word: &str, spelling: fn(&KindInfo) -> &'static str) -> Option<Kind> {
    Kind::VARIANTS.iter().copied().find(|kind| {
        let info = info(*kind);
        let is_in_group = group.eq_ignore_ascii_case(info.group)
            || (*kind == Kind::Events && group == "events.k8s.io")
// Managed and hosted control planes are among their providers' other kinds.
|| (*kind == Kind::ControlPlanes && [Kind::InfraOwners, Kind::HostedClusters].iter().any(|other| group == self::info(*other).group));
        let ends_with = |ending: &str| {
            word.to_ascii_lowercase()
                .ends_with(&ending.to_ascii_lowercase())
        };
        let is_pool = || ends_with(spelling(&self::info(Kind::MachinePools)));
        is_in_group
            && match kind {
                Kind::InfraMachines if is_leaf(word) => true,
                Kind::InfraOwners if is_pool() => true,
                _ if info.versions.is_empty() => ends_with(spelling(&info)),
                _ => word.eq_ignore_ascii_case(spelling(&info)),
            }
    })
}

/// What a kind of a provider's own group may be to Cluster API, by its name. Only an object's owner can confirm that.
pub fn by_name_alone(name: &str) -> Option<Kind> {
    let endings = [
        ("Machine", Kind::InfraMachines),
        ("ControlPlane", Kind::ControlPlanes),
        ("Cluster", Kind::InfraOwners),
        ("MachinePool", Kind::InfraOwners),
    ];
    let mut fitting = endings
        .into_iter()
        .filter(|(ending, _)| name.ends_with(ending));
    fitting.next().map(|(_, kind)| kind)
}

/// The query for one provider's kind, which may be in a group of its own.
pub fn query_for(role: Kind, kind: &str, group: &str) -> Query {
    match group.is_empty() || group == info(role).group {
        true => Query::of_kind(role, kind),
        false => Query::of_kind(role, &format!("{kind}.{group}")),
    }
}
