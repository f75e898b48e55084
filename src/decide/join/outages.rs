//! The groups of hosts that have gone down together.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::Host;
use crate::model::{Age, Machine, Meta, Object, ObjectKind, Timestamp};

const FEWEST_HOSTS: usize = 3;

pub struct Outage<'a> {
    pub object: Object,
    pub down: Vec<&'a Host<'a>>,
    pub size: usize,
}

impl Outage<'_> {
    /// The state of its hypervisor, if it is of one and the cloud says that that is not well.
    pub fn hypervisor_fault(&self) -> Option<String> {
        let hypervisor = self.down.first()?.hypervisor()?;
        hypervisor
            .fault
            .filter(|_| self.object.kind == ObjectKind::Hypervisor)
    }

    /// When enough of its hosts had gone down to make it one. None if some of them do not say.
    pub fn since(&self) -> Option<Timestamp> {
        let went_down = |host: &&Host<'_>| {
            host.quiet_since()
                .or_else(|| host.machine.reported_unready()?.since)
                .or_else(|| host.fate()?.1.since)
        };
        let mut times: Vec<Timestamp> = self.down.iter().filter_map(went_down).collect();
        times.sort();
        times.get(enough(self.size) - 1).copied()
    }
}

fn enough(size: usize) -> usize {
    FEWEST_HOSTS.max(size / 2 + 1)
}

impl<'a> Cluster<'a> {
    /// An update has taken its Node down, for no longer than a reboot takes.
    pub fn is_rebooting(&self, host: &Host<'_>) -> bool {
        host.node.is_some_and(|node| {
            node.update.is_some() && !self.is_older(node.unready_since(), Age::UPDATE_REBOOT)
        })
    }

    /// The largest first. One is left out if those before it have all its hosts that are down.
    pub fn outages(&'a self) -> Vec<Outage<'a>> {
        // An update and a repair take hosts down on purpose.
        let is_down =
            |host: &Host<'_>| host.is_out() && !self.is_rebooting(host) && !host.is_under_repair();
        if self.living().filter(|host| is_down(host)).count() < FEWEST_HOSTS {
            return Vec::new();
        }
        let mut groups: BTreeMap<Object, Vec<&Host<'a>>> = BTreeMap::new();
        for host in self.living().filter(|host| host.machine.node_ref.is_some()) {
            let zone = host.zone().map(|zone| self.place(ObjectKind::Zone, zone));
            let hypervisor = host
                .hypervisor()
                .map(|it| self.place(ObjectKind::Hypervisor, &it.name));
            for object in [zone, hypervisor, set_object(host.machine)]
                .into_iter()
                .flatten()
            {
                groups.entry(object).or_default().push(host);
            }
        }
        let outage = |(object, hosts): (Object, Vec<&'a Host<'a>>)| Outage {
            object,
            size: hosts.len(),
            down: hosts.into_iter().filter(|host| is_down(host)).collect(),
        };
        let mut outages: Vec<Outage<'a>> = groups.into_iter().map(outage).collect();
        outages.retain(|outage| outage.down.len() >= enough(outage.size));
        outages.sort_by_cached_key(|outage| {
            let is_only_a_guess = outage.hypervisor_fault().is_none();
            let kind = outage.object.kind;
            (
                Reverse(outage.down.len()),
                is_only_a_guess,
                kind != ObjectKind::Zone,
                kind,
            )
        });
        let mut told = HashSet::new();
        outages.retain(|outage| {
            let told_before = told.len();
            told.extend(outage.down.iter().map(|host| host.machine.meta.key()));
            told.len() > told_before
        });
        outages
    }

    fn place(&self, kind: ObjectKind, name: &str) -> Object {
        let cluster = self
            .snapshot
            .workload_name()
            .map(|name| format!("{name}/"))
            .unwrap_or_default();
        self.placed(Object::new(kind, name, format!("{kind}/{cluster}{name}")))
    }
}

fn set_object(machine: &Machine) -> Option<Object> {
    let meta = Meta {
        namespace: machine.meta.namespace.clone(),
        name: machine.machine_set.clone()?,
        ..Meta::default()
    };
    Some(Object {
        api: Some(machine.api()),
        cluster: machine.workload_cluster().map(|cluster| cluster.name),
        ..Object::of(ObjectKind::MachineSet, &meta)
    })
}
