//! Evidence and advice that several checks share.

use super::draft::{Manual, ManualStep};
use super::metal::trouble;
use crate::decide::fixes::{self, Proposal};
use crate::decide::join::{Change, Cluster, Host, Vm};
use crate::model::Kind;
use crate::model::VmDeed;
use crate::model::time::human;
use crate::model::{Action, Advice, Machine, Node, Query, Severity};

pub fn vm_line(vm: &Vm<'_>) -> String {
    match vm {
        Vm::Present(seen) if seen.state() != seen.instance.state => {
            format!(
                "VM {} is listed, but a direct look-up misses it, so its state is unknown.",
                seen.instance.id
            )
        }
        Vm::Present(seen) => {
            let fault = seen
                .instance
                .fault
                .as_ref()
                .map(|fault| format!(" The cloud says: {fault}"));
            format!(
                "VM {} is {}.{}",
                seen.instance.id,
                seen.instance.state_text(),
                fault.unwrap_or_default()
            )
        }
        Vm::Absent => "The cloud has no such VM.".to_owned(),
        Vm::Unknown(why) => format!("The VM's state is unknown: {why}."),
    }
}

pub fn node_state(node: &Node) -> String {
    let readiness = if node.ready { "Ready" } else { "NotReady" };
    if node.cordoned {
        format!("{readiness}, cordoned")
    } else {
        readiness.to_owned()
    }
}

fn node_line(host: &Host<'_>) -> String {
    match (host.node, host.reused_node, &host.machine.node_ref) {
        (Some(node), ..) => format!("Node {} is {}.", node.meta.name, node_state(node)),
        (None, Some(node), _) => format!("The Node named {} is now on another VM.", node.meta.name),
        _ if !host.nodes_known => "Nodes were not collected.".to_owned(),
        (None, None, Some(node)) => format!("Node {} no longer exists.", node.name),
        (None, None, None) => "It has no Node.".to_owned(),
    }
}

fn last_complaint(cluster: &Cluster<'_>, machine: &Machine) -> Option<String> {
    let warnings = cluster
        .events_about(machine)
        .into_iter()
        .filter(|event| event.is_complaint());
    // An Event from before the deletion is about something else.
    let current = warnings
        .filter(|event| event.last_seen.is_none() || event.last_seen >= machine.meta.deleted);
    let event = current.max_by_key(|event| event.last_seen)?;
    let when = event
        .last_seen
        .map(|time| format!(", {} ago", human(cluster.age_of(time))))
        .unwrap_or_default();
    Some(format!(
        "The controller's last Event ({}{when}): {}",
        event.reason, event.message
    ))
}

fn other_vm_line<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Option<String> {
    let other = cluster
        .matches_of_host(host)
        .firm()
        .vms
        .first()?
        .found
        .instance;
    Some(format!(
        "VM {} ({}, {}) shares an identifier with it, and may be this host.",
        other.id,
        other.name,
        other.state_text()
    ))
}

/// The state of the VM and the Node, and what the controller last said.
pub fn evidence<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Vec<String> {
    let machine = host.machine;
    let mut lines = vec![
        host.metal.map_or_else(|| vm_line(&host.vm), trouble::line),
        node_line(host),
    ];
    lines.extend(
        machine
            .error
            .iter()
            .map(|error| format!("The Machine's error: {error}")),
    );
    lines.extend(
        machine
            .controller_error
            .iter()
            .map(|error| format!("The controller reports: {error}")),
    );
    lines.extend(last_complaint(cluster, machine));
    lines.extend(other_vm_line(cluster, host));
    lines
}

/// Whether a MachineHealthCheck will delete a Machine that is, or becomes, unhealthy.
pub fn health_check_line<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> String {
    let machine = host.machine;
    if machine.skips_remediation() {
        return "No MachineHealthCheck acts on it, since it is paused or marked to be skipped."
            .to_owned();
    }
    let forecasts = cluster.forecast(host, Change::Sickens);
    let Some(forecast) = forecasts
        .iter()
        .min_by_key(|forecast| (!forecast.acts, forecast.check.paused))
    else {
        let known = cluster.snapshot.coverage.is_whole(
            &Query::all(machine.api().row().health_checks).within(&machine.meta.namespace),
        );
        let line = if known {
            "No MachineHealthCheck selects it."
        } else {
            "MachineHealthChecks were not collected."
        };
        return line.to_owned();
    };
    let check = forecast.check;
    let outcome = if check.paused {
        "selects it, but is paused"
    } else if cluster.owners().any(|owner| {
        owner.role == Kind::Clusters
            && owner.is_paused
            && machine.cluster.as_ref() == Some(&owner.meta.name)
            && owner.meta.namespace == machine.meta.namespace
    }) {
        "selects it, but does nothing while its Cluster is paused"
    } else if !forecast.acts && forecast.is_stopped {
        "selects it, but has stopped acting because too many Machines are unhealthy"
    } else if !forecast.acts {
        "selects it, but stops acting if one more Machine is unhealthy"
    } else if check.external_remediation {
        "will hand it to an external remediation"
    } else if !machine.has_controller_owner {
        "selects it, but deletes only Machines that have an owner"
    } else {
        "will delete this Machine and its VM"
    };
    format!("MachineHealthCheck {} {outcome}.", check.meta.name)
}

/// [`evidence`], for a Machine that nobody has asked to delete.
pub fn evidence_of_illness(cluster: &Cluster<'_>, host: &Host<'_>) -> Vec<String> {
    let mut lines = evidence(cluster, host);
    lines.push(health_check_line(cluster, host));
    lines
}

pub fn severity_of_loss(machine: &Machine) -> Severity {
    if machine.control_plane {
        Severity::Critical
    } else {
        Severity::Warning
    }
}

/// For a Machine that nobody has deleted, this opt-in fix is shown only where it is on, or a person has asked.
pub fn out_of_service_if_wanted<'a>(
    cluster: &'a Cluster<'a>,
    host: &'a Host<'a>,
) -> Option<Proposal> {
    cluster
        .wants(Action::MarkOutOfService, host)
        .then(|| fixes::mark_out_of_service(cluster, host))
        .flatten()
}

/// Deleting a Machine destroys its VM, so the command is given only where the VM is known. `lead` is the words before it.
pub fn replace(host: &Host<'_>, lead: &str) -> Option<Manual> {
    let machine = host.machine;
    let has_no_vm = host.vm_is_absent()
        || (!machine.once_had_vm() && host.seen().is_none() && machine.error.is_some());
    let advice = if host.metal.is_some() && machine.once_had_vm() {
        Advice::new(
            "Deleting the Machine wipes its server's disks, and does not stop a server whose record is lost. First save what is on it, and see whether it runs.",
        )
    } else if !has_no_vm && !host.nodes_known {
        Advice::new("Look at its Node before you act: the host may be alive.")
    } else if !has_no_vm && host.foreign_disks().is_none() {
        Advice::new(
            "Before replacing the Machine, check in the cloud that its VM holds no persistent volume.",
        ).and(host.in_cloud().hint(VmDeed::Show, "To see its disks"))
    } else if machine.has_controller_owner {
        Advice::to_run(
            "Delete the Machine, and its owner makes a new one",
            machine.command("delete"),
        )
    } else {
        Advice::to_run(
            "Nothing will replace this Machine, so save it before you delete it",
            machine.command("delete"),
        )
    };
    ManualStep::DeleteMachine.by(Advice::new(lead).followed_by(advice))
}
