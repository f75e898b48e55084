//! The steps that remove a VM, and the ports, NICs and disks that were made for it.

use super::proposal::Rung;
use crate::decide::guards::predates;
use crate::decide::join::{Cluster, Host, Seen};
use crate::decide::permit::{CloudWrite, Step};
use crate::model::{Resource, Scope};

/// Empty for a VM that only a file shows.
pub fn destroy(seen: Seen<'_>) -> Vec<Rung> {
    let Some(scope) = &seen.inventory.scope else {
        return Vec::new();
    };
    let vm = seen.instance;
    let power_off = vm.must_power_off.then(|| CloudWrite::PowerOff(vm.clone()));
    let writes = power_off
        .into_iter()
        .chain([CloudWrite::Delete(vm.clone())]);
    writes
        .map(|write| Rung::Required(Step::Cloud(scope.clone(), write)))
        .collect()
}

/// In the order in which they can go: a trunk before its port, a NIC before its address.
pub fn delete_resources(scope: &Scope, mut resources: Vec<&Resource>) -> Vec<Rung> {
    resources.sort_by_key(|resource| resource.kind);
    let step = |resource: &Resource| {
        Step::Cloud(scope.clone(), CloudWrite::DeleteResource(resource.clone()))
    };
    resources
        .into_iter()
        .map(step)
        .map(Rung::Optional)
        .collect()
}

/// What bears the exact names that the provider would delete, and serves nothing but this VM.
pub fn leftovers_of<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    vm_id: Option<&str>,
) -> Vec<&'a Resource> {
    let machine = host.machine;
    let Some(view) = cluster.scope_of(host) else {
        return Vec::new();
    };
    let is_leftover = |resource: &&Resource| {
        let is_only_claimant = cluster
            .owners_of_resource(&resource.name)
            .iter()
            .all(|owner| owner.is(machine));
        let is_free = resource.attached_to.is_none() || resource.attached_to.as_deref() == vm_id;
        let is_too_old = resource
            .created
            .is_some_and(|created| predates(created, machine));
        is_only_claimant && is_free && resource.other_cluster.is_none() && !is_too_old
    };
    let mut found = Vec::new();
    for (kind, name) in &machine.vm.leftovers {
        let named = view
            .resources_by_name
            .get(name.as_str())
            .into_iter()
            .flatten()
            .copied();
        found.extend(
            named
                .filter(|resource| resource.kind == *kind)
                .filter(is_leftover),
        );
    }
    found
}
