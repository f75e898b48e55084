//! The links between owners, MachineSets and Machines, by name.

use std::collections::HashMap;

use super::index::{Groups, group};
use crate::model::{Labelled, Machine, MachineSet, Owner, Snapshot};

pub const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";
pub const POOL_LABEL: &str = "cluster.x-k8s.io/pool-name";

/// The namespace of the Machines, a kind and a name.
type Key<'a> = (&'a str, &'a str, &'a str);

#[derive(Default)]
pub struct Kin<'a> {
    pub by_key: HashMap<Key<'a>, &'a Owner>,
    pub by_parent: Groups<Key<'a>, &'a Owner>,
    pub sets_by_deployment: Groups<(&'a str, &'a str), &'a MachineSet>,
    /// Indexes into the hosts.
    pub hosts_by_deployment: Groups<(&'a str, &'a str), usize>,
    pub hosts_by_namespace: Groups<&'a str, usize>,
}

pub fn key(owner: &Owner) -> Key<'_> {
    (owner.home(), &owner.kind, &owner.meta.name)
}

impl<'a> Kin<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        if snapshot.owners.is_empty() {
            return Self::default();
        }
        let parents = |owner: &'a Owner| {
            let named = owner.parents.iter();
            named.map(move |(kind, name)| ((owner.home(), kind.as_str(), name.as_str()), owner))
        };
        let deployed = snapshot.machine_sets.iter().filter_map(|set| {
            Some((
                (set.meta.namespace.as_str(), set.deployment.as_deref()?),
                set,
            ))
        });
        let of_sets: HashMap<(&str, &str), &str> = deployed
            .clone()
            .map(|((namespace, deployment), set)| ((namespace, set.meta.name.as_str()), deployment))
            .collect();
        let deployment_of = |machine: &'a Machine| {
            let namespace = machine.meta.namespace.as_str();
            let by_set = || {
                of_sets
                    .get(&(namespace, machine.owner.as_deref()?))
                    .copied()
            };
            Some((
                namespace,
                machine.labels.label(DEPLOYMENT_LABEL).or_else(by_set)?,
            ))
        };
        let machines = || {
            snapshot
                .machines
                .iter()
                .zip(0..)
                .filter(|(machine, _)| !machine.is_stand_in())
        };
        Self {
            by_key: snapshot
                .owners
                .iter()
                .map(|owner| (key(owner), owner))
                .collect(),
            by_parent: group(snapshot.owners.iter().flat_map(parents)),
            sets_by_deployment: group(deployed),
            hosts_by_deployment: group(
                machines().filter_map(|(machine, index)| Some((deployment_of(machine)?, index))),
            ),
            hosts_by_namespace: group(
                machines().map(|(machine, index)| (machine.meta.namespace.as_str(), index)),
            ),
        }
    }
}
