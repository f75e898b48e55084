//! Which bare-metal host is a Machine's.

use super::cluster::Cluster;
use super::host::Metal;
use crate::model::{HostClaim, Kind, Machine, MetalHost, Query};

impl<'a> Cluster<'a> {
    /// A workload cluster's hosts are reported by the cluster that stores them.
    pub fn audited_metal_hosts(&self) -> impl Iterator<Item = &'a MetalHost> + use<'a> {
        let (snapshot, policy) = (self.snapshot, self.policy);
        let hosts = snapshot.metal_hosts.iter();
        hosts.filter(move |host| !snapshot.is_workload() && policy.covers(&host.meta.namespace))
    }

    pub fn metal_hosts_in(&self, namespace: &str) -> impl Iterator<Item = &'a MetalHost> {
        self.snapshot
            .metal_hosts
            .iter()
            .filter(move |host| host.meta.namespace == namespace)
    }

    pub fn knows_metal_hosts_in(&self, namespace: &str) -> bool {
        self.snapshot
            .coverage
            .is_whole(&Query::all(Kind::BareMetalHosts).within(namespace))
    }

    pub(super) fn metal_of(&self, machine: &'a Machine, claim: &'a HostClaim) -> Metal<'a> {
        let namespace = machine.meta.namespace.as_str();
        let points_back = |host: &&MetalHost| {
            host.consumer
                .as_ref()
                .is_some_and(|consumer| machine.is_consumer(consumer))
        };
        let found = match (&claim.name, &claim.uid) {
            (Some(name), _) => self.index.metal_hosts.get(&(namespace, name)).copied(),
            (None, Some(uid)) => self
                .metal_hosts_in(namespace)
                .find(|host| host.meta.uid == *uid),
            // A controller takes the host first, and notes it on the Machine after.
            (None, None) if machine.provider_id.is_none() => {
                self.metal_hosts_in(namespace).find(points_back)
            }
            (None, None) => return Metal::Unread,
        };
        let has_other_uid = |host: &MetalHost| {
            !host.meta.uid.is_empty() && claim.uid.as_ref().is_some_and(|uid| *uid != host.meta.uid)
        };
        match found {
            Some(host) if has_other_uid(host) => Metal::Replaced(host),
            Some(host) if points_back(&host) => Metal::Its(host),
            Some(host) => Metal::Reassigned(host),
            None if !self.knows_metal_hosts_in(namespace) => Metal::Unread,
            None if claim.name.is_none() && claim.uid.is_none() => Metal::Unassigned,
            None => Metal::Gone,
        }
    }
}
