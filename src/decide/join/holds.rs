//! Every hold that covers a host: on any record of it, on what owns it, and on its namespace.

use super::cluster::Cluster;
use super::host::{Host, Metal};
use super::target::Target;
use crate::model::{Hold, MachineSet, Meta, MetalHost, Node, Query};

impl<'a> Target<'a> {
    /// Those that are in force.
    pub fn holds(self, cluster: &'a Cluster<'a>) -> Vec<Hold> {
        let on_namespace = |name: &str| {
            let value = cluster.snapshot.namespace_holds.get(name)?;
            Some(Hold::on("namespace", "", name, value))
        };
        let mut holds: Vec<Hold> = self.namespaces(cluster).filter_map(on_namespace).collect();
        for host in self.hosts_like_it(cluster) {
            holds.extend(host.machine.own_hold());
            holds.extend(host.machine.holds_around.iter().cloned());
            holds.extend(cluster.machine_set_of(host).and_then(hold_on_set));
            holds.extend(host.metal.and_then(record_of).and_then(hold_on_metal_host));
        }
        holds.extend(self.nodes(cluster).into_iter().filter_map(hold_on_node));
        holds.retain(|hold| hold.is_in_force(cluster.now));
        holds
    }
}

impl<'a> Cluster<'a> {
    fn machine_set_of(&self, host: &Host<'a>) -> Option<&'a MachineSet> {
        let machine = host.machine;
        let key = (
            machine.api(),
            machine.meta.namespace.as_str(),
            set_name(host)?,
        );
        self.index.held_sets.get(&key).copied()
    }
}

fn set_name<'a>(host: &Host<'a>) -> Option<&'a str> {
    let machine = host.machine;
    let labelled = machine.machine_set.as_deref()?;
    Some(machine.owner.as_deref().unwrap_or(labelled))
}

/// The read of a host's MachineSet, if it has one.
pub fn machine_set_query(host: &Host<'_>) -> Option<Query> {
    let machine = host.machine;
    Some(
        Query::named(machine.api().row().machine_sets, set_name(host)?)
            .within(&machine.meta.namespace),
    )
}

/// The BareMetalHost that it names, unless another has taken that.
fn record_of(metal: Metal<'_>) -> Option<&MetalHost> {
    match metal {
        Metal::Its(record) | Metal::Replaced(record) => Some(record),
        Metal::Reassigned(record) => record.consumer.is_none().then_some(record),
        Metal::Unread | Metal::Unassigned | Metal::Gone => None,
    }
}

fn hold_on(kind: &str, meta: &Meta, value: Option<&str>) -> Option<Hold> {
    Some(Hold::on(kind, &meta.namespace, &meta.name, value?))
}

fn hold_on_set(set: &MachineSet) -> Option<Hold> {
    let hold = hold_on("MachineSet", &set.meta, set.hold_annotation.as_deref())?;
    Some(hold.of_resource(set.api.row().machine_set_resource))
}

pub fn hold_on_metal_host(record: &MetalHost) -> Option<Hold> {
    hold_on("BareMetalHost", &record.meta, record.hold.as_deref())
}

pub fn hold_on_node(node: &Node) -> Option<Hold> {
    hold_on("Node", &node.meta, node.hold.as_deref())
}
