//! What a fix is about, and the things around it that guards look at.

use super::cluster::Cluster;
use super::host::Host;
use super::matches::Matches;
use super::ownerless::former_vm_name;
use super::scope_view::{ScopeView, Seen};
use crate::model::CloudVm;
use crate::model::HealthCheck;
use crate::model::{Cleanup, Key, Node, Object, ObjectKind};

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Machine(&'a Host<'a>),
    /// A Node that has no Machine.
    Node(&'a Node),
    /// One that the auditor has paused.
    HealthCheck(&'a HealthCheck),
    /// A VM that nothing claims.
    Vm(&'a ScopeView<'a>, Seen<'a>),
    /// What the auditor noted beside a VM that it deleted. The Machine may have gone since.
    Leftovers {
        machine_name: &'a str,
        cleanup: &'a Cleanup,
        host: Option<&'a Host<'a>>,
        /// The cloud was seen to act on the auditor's delete.
        is_vm_known_deleted: bool,
    },
}

impl<'a> Target<'a> {
    pub fn of(cluster: &'a Cluster<'a>, object: &Object) -> Option<Self> {
        match object.kind {
            // Of resources, only the stand-ins are hosts.
            ObjectKind::Machine | ObjectKind::Resource => {
                cluster.host(&object.id).map(Self::Machine)
            }
            ObjectKind::Node => cluster.node_named(&object.name).map(Self::Node),
            ObjectKind::MachineHealthCheck => {
                let mut checks = cluster.snapshot.health_checks.iter();
                checks
                    .find(|check| check.own_pause.is_some() && check.object().id == object.id)
                    .map(Self::HealthCheck)
            }
            ObjectKind::Instance => {
                let mut shown = cluster
                    .scopes
                    .iter()
                    .filter_map(|view| Some((view, *view.with_id(&object.id).first()?)));
                let first = shown.clone().next();
                shown
                    .find(|(view, _)| view.is_trusted())
                    .or(first)
                    .map(|(view, seen)| Self::Vm(view, seen))
            }
            _ => None,
        }
    }

    /// The leftovers that the ledger has under this Machine's id.
    pub fn leftovers_of(cluster: &'a Cluster<'a>, id: &str) -> Option<Self> {
        let record = cluster.memory.record(id)?;
        let cleanup = record.cleanup.as_ref()?;
        let is_vm_known_deleted = record.deletion.as_ref().is_some_and(|deletion| {
            deletion.vm == cleanup.instance && deletion.took_effect.is_some()
        });
        Some(Self::Leftovers {
            machine_name: &record.name,
            cleanup,
            host: cluster.host(id),
            is_vm_known_deleted,
        })
    }

    pub fn host(self) -> Option<&'a Host<'a>> {
        match self {
            Self::Machine(host) => Some(host),
            Self::Leftovers { host, .. } => host,
            Self::Node(_) | Self::Vm(..) | Self::HealthCheck(_) => None,
        }
    }

    /// The name that its finding goes by.
    pub fn name(self) -> &'a str {
        match self {
            Self::Machine(host) => &host.machine.meta.name,
            Self::Node(node) => &node.meta.name,
            _ => self.vm_name(),
        }
    }

    /// The name that its VM has, or would have.
    pub fn vm_name(self) -> &'a str {
        match self {
            Self::Machine(host) => host.machine.vm_name(),
            Self::Node(node) => former_vm_name(node),
            Self::HealthCheck(check) => &check.meta.name,
            Self::Vm(_, seen) => &seen.instance.name,
            Self::Leftovers { machine_name, .. } => machine_name,
        }
    }

    pub fn doubt_about(self, view: &ScopeView<'_>, key: &Key) -> Option<String> {
        match self {
            Self::Machine(host) => host.doubt_about(view, key),
            _ => view.doubt_about(key),
        }
    }

    pub fn seen(self) -> Option<Seen<'a>> {
        match self {
            Self::Machine(host) => host.seen(),
            Self::Vm(_, seen) => Some(seen),
            Self::Node(_) | Self::Leftovers { .. } | Self::HealthCheck(_) => None,
        }
    }

    pub fn vm_id(self) -> Option<&'a str> {
        match self {
            Self::Machine(host) => host
                .seen()
                .map(|seen| seen.instance.id.as_str())
                .or(host.vm_id),
            Self::Node(node) => node.vm_id.as_deref(),
            Self::HealthCheck(_) => None,
            Self::Vm(_, seen) => Some(&seen.instance.id),
            Self::Leftovers { cleanup, .. } => Some(&cleanup.instance),
        }
    }

    /// The namespace whose hold applies.
    pub fn namespace(self, cluster: &'a Cluster<'a>) -> &'a str {
        match self {
            Self::Machine(host) => &host.machine.meta.namespace,
            Self::Leftovers { cleanup, .. } => &cleanup.namespace,
            Self::HealthCheck(check) => &check.meta.namespace,
            Self::Node(_) | Self::Vm(..) => cluster.policy.machine_namespace(),
        }
    }

    /// That one, and that of its copy in the other API.
    pub fn namespaces(self, cluster: &'a Cluster<'a>) -> impl Iterator<Item = &'a str> {
        let of_mirror = self.host().and_then(|host| host.machine.mirror_namespace());
        std::iter::once(self.namespace(cluster)).chain(of_mirror)
    }

    pub fn matches(self, cluster: &'a Cluster<'a>) -> Matches<'a> {
        match self {
            Self::Machine(host)
            | Self::Leftovers {
                host: Some(host), ..
            } => cluster.matches_of_host(host),
            Self::Node(node) => cluster.matches_of_node(node),
            Self::HealthCheck(_) => Matches::default(),
            Self::Vm(_, seen) => cluster.matches_of_vm(seen),
            Self::Leftovers { cleanup, .. } => cluster.matches_of_id(&cleanup.instance),
        }
    }

    /// Every Node that may be on its VM, each once.
    pub fn nodes(self, cluster: &'a Cluster<'a>) -> Vec<&'a Node> {
        self.matches(cluster).into_nodes()
    }

    /// Its own host or, for what has no Machine, each host that it shares an identifier with.
    pub fn hosts_like_it(self, cluster: &'a Cluster<'a>) -> Vec<&'a Host<'a>> {
        match self {
            Self::Node(node) => cluster.hosts_like_node(node),
            Self::Vm(_, seen) => cluster.hosts_like_vm(seen.instance),
            Self::Machine(_) | Self::Leftovers { .. } | Self::HealthCheck(_) => {
                Vec::from_iter(self.host())
            }
        }
    }

    /// Where its VM is, or would be.
    pub fn scopes(self, cluster: &'a Cluster<'a>) -> Vec<&'a ScopeView<'a>> {
        match self {
            Self::Machine(host) => cluster.scope_of(host).into_iter().collect(),
            Self::Node(node) => cluster.scopes_for_stray(node),
            Self::Vm(view, _) => vec![view],
            Self::HealthCheck(_) => Vec::new(),
            Self::Leftovers { cleanup, .. } => cluster
                .scopes
                .iter()
                .filter(|view| view.inventory.scope.as_ref() == Some(&cleanup.scope))
                .collect(),
        }
    }
}

impl<'a> Cluster<'a> {
    /// The VM that an objection's subject names, or else the target's own.
    pub fn vm_at_issue(&self, target: Target<'a>, subject: &str) -> CloudVm<'a> {
        let named = self
            .scopes
            .iter()
            .find_map(|view| view.with_id(subject).first().copied());
        match (named, target) {
            (Some(seen), _) | (None, Target::Vm(_, seen)) => seen.in_cloud(),
            (None, _) => target.host().map(Host::in_cloud).unwrap_or_default(),
        }
    }
}
