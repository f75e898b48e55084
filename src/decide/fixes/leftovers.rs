//! The steps that remove a VM, and the ports, NICs and disks that were made for it.

use super::proposal::Rung;
use crate::decide::guards::predates;
use crate::decide::join::{Cluster, Host, ScopeView, Seen};
use crate::decide::permit::{CloudWrite, Step};
use crate::model::{CloudErrorKind, Machine, Resource, ResourceKind, Scope, text};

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

/// It serves nothing but this VM, and nothing says that it is somebody else's.
fn is_leftover(
    cluster: &Cluster<'_>,
    machine: &Machine,
    vm_id: Option<&str>,
    resource: &Resource,
) -> bool {
    let is_only_claimant = cluster
        .owners_of_resource(&resource.name)
        .iter()
        .all(|owner| owner.is(machine));
    let is_free = resource.serves_only(vm_id);
    let is_too_old = resource
        .created
        .is_some_and(|created| predates(created, machine));
    is_only_claimant && is_free && resource.other_cluster.is_none() && !is_too_old
}

/// A namespace can give its objects any names, so with shared credentials a name could be another's.
fn is_shared(view: &ScopeView<'_>) -> bool {
    view.inventory.scope.as_ref().is_some_and(Scope::is_shared)
}

/// What bears the exact names that the provider would delete, and serves nothing but this VM.
pub fn leftovers_of<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    vm_id: Option<&str>,
) -> Vec<&'a Resource> {
    let machine = host.machine;
    let Some(view) = cluster.scope_of(host).filter(|view| !is_shared(view)) else {
        return Vec::new();
    };
    view.leftovers_named_by(machine)
        .filter(|resource| is_leftover(cluster, machine, vm_id, resource))
        .collect()
}

/// The leftovers of a VM that is still there, with their parts, such as a trunk's subports. Once the VM has gone,
/// the provider leaves those parts too.
pub fn leftovers_with_parts<'a>(
    cluster: &Cluster<'a>,
    host: &Host<'a>,
    seen: Seen<'a>,
) -> Vec<&'a Resource> {
    let vm_id = Some(seen.instance.id.as_str());
    let named = leftovers_of(cluster, host, vm_id);
    let is_among_named = |id: &String| named.iter().any(|resource| resource.id == *id);
    let parts = seen.inventory.resources.iter().filter(|resource| {
        resource.part_of.as_ref().is_some_and(is_among_named)
            && !is_among_named(&resource.id)
            && is_leftover(cluster, host.machine, vm_id, resource)
    });
    named.iter().copied().chain(parts).collect()
}

/// What the provider would delete and the auditor does not, as sentences.
pub fn left_behind(cluster: &Cluster<'_>, host: &Host<'_>) -> Vec<String> {
    let others = &host.machine.vm.left_behind;
    let never_deleted = (!others.is_empty()).then(|| {
        format!("The auditor never deletes {}. Unless the provider finishes first, check for that and delete it by hand.", others.join(", "))
    });
    never_deleted
        .into_iter()
        .chain(out_of_reach(cluster, host))
        .collect()
}

/// The leftovers that these credentials do not let the auditor delete.
fn out_of_reach(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<String> {
    let view = cluster.scope_of(host).filter(|view| view.is_trusted())?;
    if is_shared(view) && !host.machine.vm.leftovers.is_empty() {
        return Some(
            "Its credentials are shared, so the auditor deletes none of its ports, NICs or disks."
                .to_owned(),
        );
    }
    let is_refused = |kind: ResourceKind| {
        let error = view.inventory.error_in(kind);
        error.is_some_and(|error| error.kind == CloudErrorKind::Credentials)
    };
    let unlisted = host
        .machine
        .vm
        .leftovers
        .iter()
        .filter(|(kind, _)| is_refused(*kind));
    let names = text::list(unlisted.map(|(kind, name)| format!("{kind} {name}")));
    (!names.is_empty()).then(|| {
        format!("The credentials may not list {names}. Unless the controller deletes it, it is left behind.")
    })
}
