//! The groups of hosts that have gone down together.

use std::collections::BTreeMap;
use std::collections::HashSet;

use super::cluster::Cluster;
use super::host::Host;
use crate::model::{Machine, Meta, Object, ObjectKind, Timestamp};

const FEWEST_HOSTS: usize = 3;

pub struct Outage<'a> {
    pub object: Object,
    pub down: Vec<&'a Host<'a>>,
    pub size: usize,
}

impl Outage<'_> {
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

/// An update and a repair take hosts down on purpose.
fn is_down(host: &Host<'_>) -> bool {
    let is_updating = host.node.is_some_and(|node| node.update.is_some());
    host.is_out() && !is_updating && !host.is_under_repair()
}

impl<'a> Cluster<'a> {
    /// Zones first. A MachineSet is left out if the outages of zones have all its hosts that are down.
    pub fn outages(&'a self) -> Vec<Outage<'a>> {
        if self.living().filter(|host| is_down(host)).count() < FEWEST_HOSTS {
            return Vec::new();
        }
        let mut groups: BTreeMap<(bool, Object), Vec<&Host<'a>>> = BTreeMap::new();
        for host in self.living().filter(|host| host.machine.node_ref.is_some()) {
            for object in [self.zone_object(host), set_object(host.machine)]
                .into_iter()
                .flatten()
            {
                groups
                    .entry((object.kind != ObjectKind::Zone, object))
                    .or_default()
                    .push(host);
            }
        }
        let (mut outages, mut told) = (Vec::new(), HashSet::new());
        for ((_, object), hosts) in groups {
            let size = hosts.len();
            let down: Vec<&Host<'a>> = hosts.into_iter().filter(|host| is_down(host)).collect();
            if down.len() >= enough(size)
                && down
                    .iter()
                    .any(|host| !told.contains(&host.machine.meta.key()))
            {
                told.extend(down.iter().map(|host| host.machine.meta.key()));
                outages.push(Outage { object, down, size });
            }
        }
        outages
    }

    fn zone_object(&self, host: &Host<'a>) -> Option<Object> {
        let zone = host.zone()?;
        let cluster = self
            .snapshot
            .workload_name()
            .map(|name| format!("{name}/"))
            .unwrap_or_default();
        Some(self.placed(Object::new(
            ObjectKind::Zone,
            zone,
            format!("Zone/{cluster}{zone}"),
        )))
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
