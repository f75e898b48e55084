//! What hangs from an owner: other owners, MachineSets and hosts.

use std::collections::BTreeSet;
use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::Host;
use super::kin::{DEPLOYMENT_LABEL, POOL_LABEL, key};
use crate::model::{Kind, Labelled, MachineSet, Owner, ReadResult, Timestamp};

/// No real tree is deeper than HostedCluster, NodePool, MachineDeployment and a provider's object.
const DEEPEST: usize = 4;

pub struct Family<'a> {
    pub owner: &'a Owner,
    /// Each once, and the nearest first, with the titles on the way down to it.
    pub beneath: Vec<(&'a Owner, Vec<String>)>,
    pub sets: &'a [&'a MachineSet],
    pub hosts: Vec<&'a Host<'a>>,
}

impl<'a> Cluster<'a> {
    /// The owners that the policy reports on.
    pub fn owners(&self) -> impl Iterator<Item = &'a Owner> {
        self.snapshot
            .owners
            .iter()
            .filter(|owner| self.policy.covers(&owner.meta.namespace))
    }

    /// The Cluster or the HostedCluster that it belongs to.
    pub fn cluster_above(&self, owner: &'a Owner) -> Option<&'a Owner> {
        let parents = owner
            .parents
            .iter()
            .map(|(kind, name)| (kind.as_str(), name.as_str()));
        let labelled = owner.cluster.as_deref().map(|name| ("Cluster", name));
        let known = |(kind, name)| self.kin.by_key.get(&(owner.home(), kind, name)).copied();
        parents
            .chain(labelled)
            .filter_map(known)
            .find(|above| above.is_cluster())
    }

    /// Those that its spec refers to, and those that name it as their owner.
    pub fn children(&self, owner: &'a Owner) -> impl Iterator<Item = &'a Owner> {
        let kin = &self.kin;
        let parts = owner.parts.iter().filter_map(|part| {
            kin.by_key
                .get(&(owner.home(), part.kind.as_str(), part.name.as_str()))
        });
        parts
            .chain(kin.by_parent.get(&key(owner)).into_iter().flatten())
            .copied()
    }

    pub fn hosts_under(&self, owner: &'a Owner) -> Vec<&Host<'a>> {
        let (kin, home, name) = (&self.kin, owner.home(), owner.meta.name.as_str());
        let at = |indexes: Option<&Vec<usize>>| -> Vec<&Host<'a>> {
            indexes
                .into_iter()
                .flatten()
                .filter_map(|index| self.hosts.get(*index))
                .collect()
        };
        let mut hosts = match owner.role {
            Kind::Clusters | Kind::HostedClusters | Kind::ControlPlaneMachineSets => {
                at(kin.hosts_by_namespace.get(home))
            }
            Kind::ControlPlanes | Kind::MachinePools => self.members_of(home, name),
            // HyperShift names a NodePool's MachineDeployment, or its one MachineSet, after it.
            Kind::MachineDeployments | Kind::NodePools => {
                match at(kin.hosts_by_deployment.get(&(home, name))) {
                    none if none.is_empty() => self.members_of(home, name),
                    hosts => hosts,
                }
            }
            _ => Vec::new(),
        };
        hosts.retain(|host| match owner.role {
            Kind::HostedClusters => true,
            Kind::Clusters => host.machine.cluster.as_deref() == Some(name),
            _ => host.machine.control_plane == owner.is_control_plane(),
        });
        hosts
    }

    pub fn family(&'a self, owner: &'a Owner) -> Family<'a> {
        let mut met = HashSet::from([key(owner)]);
        let (mut beneath, mut level) = (Vec::new(), vec![(owner, Vec::new())]);
        for _ in 0..DEEPEST {
            let mut next = Vec::new();
            for (parent, way) in &level {
                for child in self.children(parent).filter(|child| met.insert(key(child))) {
                    next.push((child, [way.clone(), vec![child.title()]].concat()));
                }
            }
            beneath.extend(next.iter().cloned());
            level = next;
        }
        let sets = self
            .kin
            .sets_by_deployment
            .get(&(owner.home(), owner.meta.name.as_str()));
        Family {
            owner,
            beneath,
            sets: sets.filter(|_| owner.is_pool()).map_or(&[], Vec::as_slice),
            hosts: self.hosts_under(owner),
        }
    }
}

impl<'a> Family<'a> {
    pub fn unwell_hosts(&self) -> impl Iterator<Item = &'a Host<'a>> {
        let hosts = self.hosts.iter().copied();
        hosts.filter(|host| !host.is_well() || host.is_failing() || host.machine.is_deleting())
    }

    /// When a Machine or a MachineSet of it was last made, or asked to go.
    pub fn last_change(&self) -> Option<Timestamp> {
        let machines = self.hosts.iter().map(|host| &host.machine.meta);
        let all = machines.chain(self.sets.iter().map(|set| &set.meta));
        all.flat_map(|meta| [meta.created, meta.deleted])
            .flatten()
            .max()
    }
}

impl Cluster<'_> {
    /// The kinds that some Machine or owner refers to, and that were not read whole.
    pub fn unread_owners(&self) -> BTreeSet<Kind> {
        let mut named = BTreeSet::new();
        for machine in self.reported_hosts().map(|host| host.machine) {
            let (api, is_owned) = (machine.api(), machine.has_controller_owner);
            let kinds = [
                (
                    api.row().machine_sets,
                    is_owned && !machine.control_plane && machine.machine_set.is_some(),
                ),
                (
                    Kind::ControlPlaneMachineSets,
                    is_owned
                        && machine.control_plane
                        && api.is_openshift()
                        && machine.machine_set.is_none(),
                ),
                (Kind::Clusters, !api.is_openshift()),
                (Kind::InfraMachines, !api.is_openshift()),
                (
                    Kind::MachineDeployments,
                    machine.labels.label(DEPLOYMENT_LABEL).is_some(),
                ),
                (
                    Kind::MachinePools,
                    machine.labels.label(POOL_LABEL).is_some(),
                ),
                (
                    Kind::NodePools,
                    machine.cluster_api().is_some_and(|facts| facts.is_hosted),
                ),
                (Kind::BareMetalHosts, machine.metal.is_some()),
            ];
            named.extend(
                kinds
                    .into_iter()
                    .filter(|(_, is_named)| *is_named)
                    .map(|(kind, _)| kind),
            );
        }
        if self
            .snapshot
            .machine_sets
            .iter()
            .any(|set| set.deployment.is_some())
        {
            named.insert(Kind::MachineDeployments);
        }
        for owner in self.owners() {
            named.extend(
                owner
                    .parts
                    .iter()
                    .filter(|part| !part.name.is_empty())
                    .map(|part| part.role),
            );
            named.extend((owner.role == Kind::NodePools).then_some(Kind::HostedClusters));
        }
        let is_read = |list: &ReadResult| list.is_whole() || list.is_not_served();
        named.retain(|kind| !self.snapshot.coverage.of_kind(*kind).is_some_and(is_read));
        named
    }
}
