//! A finding takes several times the memory of its object, so files that fit may still have too much wrong in them.

use std::collections::HashSet;

use crate::decide;
use crate::engine::Reading;
use crate::files::MemoryBudget;
use crate::model::{Failure, Phase, Policy, Snapshot};

/// The largest that were measured: an orphan VM with a held fix, as it is diagnosed and then as it is reported.
const DIAGNOSIS_BYTES: usize = 8 << 10;
const FINDING_BYTES: usize = 18 << 10;

/// How many objects are not plainly part of a working host.
fn suspects(snapshot: &Snapshot) -> usize {
    let ready = snapshot.nodes.iter().filter(|node| node.ready);
    let mut unclaimed: HashSet<&str> = ready.map(|node| node.meta.name.as_str()).collect();
    let (mut working, mut working_vms) = (0, HashSet::new());
    for machine in &snapshot.machines {
        let is_running = machine.phase == Phase::Running && !machine.is_deleting();
        let node = if is_running {
            machine.node_ref.as_ref()
        } else {
            None
        };
        if node.is_some_and(|node| unclaimed.remove(node.name.as_str())) {
            working += 1;
            working_vms.extend(&machine.vm.id);
        }
    }
    let vms = snapshot
        .inventories
        .iter()
        .flat_map(|inventory| inventory.instances.iter());
    let other_vms = vms.filter(|vm| vm.owned == Some(true) && !working_vms.contains(&vm.id));
    let hosts = snapshot.machines.len() + snapshot.nodes.len() - 2 * working;
    hosts + other_vms.count() + snapshot.machine_sets.len() + snapshot.health_checks.len()
}

pub fn make_room_for_findings(
    reading: &Reading,
    policy: &Policy,
    kept: &mut MemoryBudget,
) -> Result<(), Failure> {
    let too_many = |what: String, remedy: &str| {
        Failure::Input(format!(
            "{what} are over the limit of {} in memory; {remedy}",
            MemoryBudget::LIMIT
        ))
    };
    // Each cluster is diagnosed by itself, and only its findings stay.
    let objects = reading
        .survey
        .snapshots()
        .map(suspects)
        .max()
        .unwrap_or_default();
    if !kept.has_room_for(objects * DIAGNOSIS_BYTES) {
        return Err(too_many(
            format!("{objects} Machines, Nodes and VMs to diagnose"),
            "save a part of them",
        ));
    }
    let faults: usize = reading.facts(policy).map(decide::count_faults).sum();
    kept.add(faults * FINDING_BYTES).map_err(|_| {
        too_many(
            format!("{faults} findings"),
            "audit a part at a time, with --namespace or fewer files",
        )
    })
}
