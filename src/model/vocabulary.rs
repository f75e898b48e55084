//! The public names of fixes, guards and the like. Reports and stored files use them, so none may change.

use serde::{Deserialize, Serialize};

/// An enum that reads and writes as kebab-case words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }
    };
}

words!(
    /// The kind of trouble behind a finding, where the cluster or the cloud states it.
    Reason {
        Credentials,
        Quota,
        Capacity,
        Spec,
        NoHost,
        Bootstrap,
        ControlPlane,
        CloudController,
        Spot,
        HostDown,
        CloudBusy,
        InUse,
        AlreadyExists,
        NoAddress,
    }
);

words!(Severity {
    Info,
    Warning,
    Critical
});

words!(Health { Well, Unknown, Ill });

words!(Action {
    DeleteInstance,
    SkipDrain,
    ReleaseFinalizer,
    MarkUnknown,
    Revive,
    MarkFailed,
    DeleteNode,
    DeleteOrphan,
    MarkOutOfService,
    Replace,
    Nudge,
    PauseHealthCheck,
});

words!(Guard {
    WholeLists,
    ControllerUp,
    #[serde(rename = "machine-api")]
    #[strum(serialize = "machine-api")]
    FixableApi,
    NotControlPlane,
    NotPaused,
    NoHold,
    NodeIdentity,
    Proven,
    #[serde(rename = "released")]
    #[strum(serialize = "released")]
    Releasable,
    Idle,
    Ours,
    NoData,
    Gone,
    Down,
    Revivable,
    Replaceable,
    Disposable,
    NoMassChange,
    WakesNothing,
    BareMetalOn,
    HostReleased,
    HostRevivable,
    Chained,
    WithinNamespace,
    Ledger,
});

words!(
    /// What kind of doubt an objection is.
    Nature {
        /// Something was seen, and it is dangerous.
        Hazard,
        /// Something could not be seen.
        Unknown,
    }
);

words!(FixStatus {
    Held,
    Ready,
    Pending,
    Applied,
    Failed
});

words!(
    /// What came of one write.
    StepResult {
        Applied,
        /// It was accepted, and its effect had not yet been seen.
        Requested,
        Failed,
    }
);

words!(
    /// What ended a finding.
    Ender {
        Auditor,
        HealthCheck,
        /// Its object was deleted, by nobody that is known.
        Deletion,
        /// Its object has another finding now.
        AnotherFinding,
        /// It is no longer found, and nothing says why.
        Unknown,
    }
);

words!(SourceStatus {
    Complete,
    Incomplete,
    Failed,
    Skipped
});

words!(
    /// A kind of Kubernetes object that a pass reads, by its name among the report's sources.
    Kind {
        Machines,
        ClusterApiMachines,
        Nodes,
        Infrastructure,
        Controller,
        Namespace,
        Pods,
        #[serde(rename = "budgets")]
        #[strum(serialize = "budgets")]
        Pdbs,
        Events,
        VolumeAttachments,
        PersistentVolumes,
        Csrs,
        HealthChecks,
        ClusterVersion,
        IpClaims,
        Clusters,
        InfraMachines,
        MachineSets,
        ClusterApiMachineSets,
        ClusterApiHealthChecks,
        BootstrapConfigs,
        BareMetalHosts,
        Agents,
        MachineDeployments,
        MachinePools,
        ControlPlaneMachineSets,
        HostedClusters,
        NodePools,
        ControlPlanes,
        /// What a provider keeps for a Cluster or a MachinePool.
        InfraOwners,
        /// The Deployments of Cluster API's core and providers.
        Providers,
    }
);

words!(
    /// A VM's state, whatever its cloud calls it.
    #[derive(Default)]
    State {
        Creating,
        Running,
        Stopped,
        Error,
        Deleting,
        #[default]
        Unknown,
    }
);

words!(ResourceKind {
    Trunk,
    Port,
    Nic,
    PublicIp,
    Disk
});

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
pub enum Phase {
    #[default]
    None,
    Provisioning,
    Provisioned,
    Running,
    Deleting,
    Failed,
    Unknown,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
pub enum ObjectKind {
    Machine,
    Node,
    Instance,
    Resource,
    Scope,
    Controller,
    MachineSet,
    MachineHealthCheck,
    Host,
    Cluster,
    HostedCluster,
    ControlPlane,
    ControlPlaneMachineSet,
    MachineDeployment,
    MachinePool,
    NodePool,
    Zone,
    Hypervisor,
}

impl Kind {
    /// Every fix rests on these lists being whole.
    pub fn is_essential(self) -> bool {
        matches!(
            self,
            Self::Machines | Self::ClusterApiMachines | Self::Nodes
        )
    }

    /// Hosts hang from it. MachineSets have a model and checks of their own.
    pub fn is_owner(self) -> bool {
        matches!(
            self,
            Self::Clusters
                | Self::MachineDeployments
                | Self::MachinePools
                | Self::ControlPlaneMachineSets
                | Self::HostedClusters
                | Self::NodePools
                | Self::ControlPlanes
                | Self::InfraOwners
        )
    }

    /// For a workload cluster, these are on the audited cluster's API server and not on its own.
    pub fn is_stored_with_machines(self) -> bool {
        matches!(
            self,
            Self::ClusterApiMachines
                | Self::InfraMachines
                | Self::Events
                | Self::ClusterApiMachineSets
                | Self::ClusterApiHealthChecks
                | Self::BootstrapConfigs
                | Self::BareMetalHosts
                | Self::Agents
                | Self::Providers
        ) || self.is_owner()
    }

    /// For a workload cluster, it is asked of the audited cluster's API server.
    pub fn is_read_beside_machines(self) -> bool {
        self.is_stored_with_machines() || matches!(self, Self::Namespace | Self::Controller)
    }
}

impl Action {
    /// Acts on an object that nobody asked to delete, so a bare `--fix` leaves it off.
    pub fn is_opt_in(self) -> bool {
        matches!(
            self,
            Self::MarkFailed
                | Self::DeleteNode
                | Self::DeleteOrphan
                | Self::MarkOutOfService
                | Self::Replace
                | Self::Nudge
                | Self::PauseHealthCheck
        )
    }

    /// Lets go of a deleting Machine whose VM is gone.
    pub fn is_release(self) -> bool {
        matches!(self, Self::SkipDrain | Self::ReleaseFinalizer)
    }

    /// One of the rungs by which a deleting Machine goes.
    pub fn ends_a_deletion(self) -> bool {
        self == Self::DeleteInstance || self.is_release()
    }

    pub fn applies_to_cluster_api(self) -> bool {
        self.ends_a_deletion()
            || matches!(self, Self::Replace | Self::Nudge | Self::PauseHealthCheck)
    }

    /// Deletes or releases something, or makes a controller do so.
    pub fn is_destructive(self) -> bool {
        !matches!(
            self,
            Self::MarkUnknown | Self::Revive | Self::Nudge | Self::PauseHealthCheck
        )
    }
}

impl State {
    pub fn is_down(self) -> bool {
        matches!(self, Self::Stopped | Self::Error)
    }
}

/// Reads one of these words, or says which there are.
pub fn parse_among<T: std::fmt::Display>(
    text: &str,
    known: impl Iterator<Item = T> + Clone,
) -> Result<T, String> {
    let is_it = |word: &T| word.to_string().eq_ignore_ascii_case(text.trim());
    known.clone().find(is_it).ok_or_else(|| {
        let known: Vec<String> = known.map(|word| word.to_string()).collect();
        format!("{text:?} is not one of: {}", known.join(", "))
    })
}

pub fn parse_word<T>(text: &str) -> Result<T, String>
where
    T: Copy + strum::VariantArray + std::fmt::Display,
{
    parse_among(text, T::VARIANTS.iter().copied())
}
