//! What hosts hang from, of any provider: Clusters, their infrastructure objects, control planes and pools.

use jiff::Timestamp;

use super::api::Api;
use super::command::Command;
use super::meta::{Meta, NamespacedName};
use super::report::Object;
use super::statement::Statement;
use super::text;
use super::vocabulary::{Kind, ObjectKind};

#[derive(Debug, Clone)]
pub struct Owner {
    pub meta: Meta,
    /// What it is to its cluster.
    pub role: Kind,
    pub kind: String,
    pub group: String,
    /// The Cluster API Cluster that it is, or belongs to.
    pub cluster: Option<String>,
    /// For one of HyperShift's own kinds, the namespace that has its Cluster and its Machines.
    pub hosted_in: Option<String>,
    /// The kind and name of each object that it belongs to.
    pub parents: Vec<(String, String)>,
    /// What its spec refers to.
    pub parts: Vec<OwnersPart>,
    pub replicas: Replicas,
    /// Its failure message, its bad conditions, and what it says that it is busy with.
    pub statements: Vec<Statement>,
    /// None where its status does not say.
    pub has_come_up: Option<bool>,
    /// It is to replace Machines that are out of date, and has some.
    pub is_rolling_out: bool,
    pub is_paused: bool,
    /// Its controller has not yet seen the latest change to it.
    pub is_unseen: bool,
    /// When one of its conditions was last met.
    pub last_progress: Option<Timestamp>,
    /// The finalizers that hold it, once it is deleting.
    pub held_by: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OwnersPart {
    pub role: Kind,
    pub kind: String,
    pub group: String,
    /// Empty for the infrastructure machines that it will make.
    pub name: String,
}

/// Each is None where the object does not say.
#[derive(Debug, Clone, Copy, Default)]
pub struct Replicas {
    pub wanted: Option<u32>,
    pub present: Option<u32>,
    pub ready: Option<u32>,
}

impl Owner {
    /// The namespace of its Machines.
    pub fn home(&self) -> &str {
        self.hosted_in.as_ref().unwrap_or(&self.meta.namespace)
    }

    pub fn belongs_to(&self, cluster: &NamespacedName) -> bool {
        let is_named = self.hosted_in.is_some() || self.cluster.as_ref() == Some(&cluster.name);
        is_named && self.home() == cluster.namespace
    }

    /// Its kind and name.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.meta.name)
    }

    pub fn is_deleting(&self) -> bool {
        self.meta.deleted.is_some()
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.role, Kind::Clusters | Kind::HostedClusters)
    }

    pub fn is_pool(&self) -> bool {
        matches!(
            self.role,
            Kind::MachineDeployments | Kind::MachinePools | Kind::NodePools
        )
    }

    pub fn is_control_plane(&self) -> bool {
        matches!(
            self.role,
            Kind::ControlPlanes | Kind::ControlPlaneMachineSets
        )
    }

    pub fn api(&self) -> Api {
        match self.role {
            Kind::ControlPlaneMachineSets => Api::MachineApi,
            _ => Api::ClusterApi,
        }
    }

    /// Such as `4 of 3 replicas, 3 ready`. None for what has no replicas.
    pub fn count(&self) -> Option<String> {
        let Replicas {
            wanted,
            present,
            ready,
        } = self.replicas;
        let ready = ready
            .map(|ready| format!(", {ready} ready"))
            .unwrap_or_default();
        Some(format!(
            "{} of {}{ready}",
            present.unwrap_or_default(),
            text::count(wanted? as usize, "replica")
        ))
    }

    pub fn failure(&self) -> Option<&Statement> {
        self.statements.iter().find(|said| said.topic.is_empty())
    }

    /// The statements that show a fault by themselves.
    pub fn complaints(&self) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(|said| said.is_complaint())
    }

    /// By its own account, whatever lies beneath it.
    pub fn looks_well(&self) -> bool {
        let Replicas {
            wanted,
            present,
            ready,
        } = self.replicas;
        let has_its_replicas = wanted.is_none()
            || (present == wanted && ready.is_none_or(|ready| Some(ready) >= wanted));
        has_its_replicas
            && !self.is_deleting()
            && !self.is_rolling_out
            && self.has_come_up != Some(false)
            && self.complaints().next().is_none()
    }

    pub fn object(&self) -> Object {
        let kind = match self.role {
            Kind::Clusters => ObjectKind::Cluster,
            Kind::HostedClusters => ObjectKind::HostedCluster,
            Kind::ControlPlanes => ObjectKind::ControlPlane,
            Kind::ControlPlaneMachineSets => ObjectKind::ControlPlaneMachineSet,
            Kind::MachineDeployments => ObjectKind::MachineDeployment,
            Kind::MachinePools => ObjectKind::MachinePool,
            Kind::NodePools => ObjectKind::NodePool,
            _ => ObjectKind::Resource,
        };
        Object {
            api: Some(self.api()),
            cluster: self.cluster.clone(),
            ..Object::of(kind, &self.meta)
        }
    }

    /// `oc VERB` on this object.
    pub fn command(&self, verb: &'static str) -> Command {
        let resource = format!("{}.{}", self.kind.to_ascii_lowercase(), self.group);
        Command::beside_machines_in(&self.meta.namespace, verb)
            .value(&resource)
            .value(&self.meta.name)
    }
}

/// One line of the tree beneath an owner, as `explain` shows it.
#[derive(Debug, Clone)]
pub struct Branch {
    pub depth: usize,
    /// The id under which its object's findings are filed.
    pub id: String,
    pub title: String,
    pub state: String,
    pub is_well: bool,
}
