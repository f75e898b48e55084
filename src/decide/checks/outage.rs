use super::definition::{CheckDefinition, needs_machines_and_nodes};
use super::draft::Draft;
use crate::decide::join::{Host, Outage};
use crate::model::time::minutes;
use crate::model::{Age, Cause, Check, Fate, ObjectKind, Severity, State, text};

const HOSTS_DOWN: Cause = Cause("hosts-down");
const AGE: Age = Age::new("outage", minutes(5));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::OUTAGE,
    when: "Three hosts or more of a zone, a MachineSet or a hypervisor are down, and over half of its own. It is `critical`, and the findings about those hosts are put under it. \
           A host under repair is not counted, nor one that an update has had down for less than `update-reboot`.",
    ages: &[AGE, Age::UPDATE_REBOOT],
    causes: || {
        vec![(
            HOSTS_DOWN,
            "Their Nodes are not Ready, or their VMs are down or gone.",
        )]
    },
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: needs_machines_and_nodes,
    run: |cluster| cluster.outages().into_iter().map(diagnose).collect(),
};

fn diagnose(outage: Outage<'_>) -> Draft {
    let count = |test: fn(&Host<'_>) -> bool| outage.down.iter().filter(|host| test(host)).count();
    let tallies = [
        (
            count(|host| host.machine.control_plane),
            "on the control plane",
        ),
        (
            count(|host| host.is_down() || host.said_to_be(Fate::Stopped).is_some()),
            "with the VM stopped or in error",
        ),
        (
            count(|host| host.vm_is_absent() || host.said_to_be(Fate::Gone).is_some()),
            "with the VM gone",
        ),
        (
            count(|host| host.vm_state() == Some(State::Running)),
            "with the VM running",
        ),
    ];
    let tallies = tallies.into_iter().filter(|(count, _)| *count > 0);
    let tallies = text::list(tallies.map(|(count, what)| format!("{count} {what}")));
    let detail = if tallies.is_empty() {
        String::new()
    } else {
        format!(": {tallies}")
    };
    let state = outage
        .hypervisor_fault()
        .map(|fault| format!("It is {fault}. "))
        .unwrap_or_default();
    let summary = format!(
        "{state}{} of its {} hosts are down{detail}.",
        outage.down.len(),
        outage.size
    );
    let names = text::list(outage.down.iter().map(|host| &host.machine.meta.name));
    let is_a_set = outage.object.kind == ObjectKind::MachineSet;
    Draft {
        severity: Severity::Critical,
        own_since: outage.since(),
        age: Some(AGE),
        evidence: vec![format!("These are down: {names}.")],
        machine_set: if is_a_set { outage.object.name.clone() } else { String::new() },
        advice: "Look for what they share: the cloud's status for their zone, their hypervisor, their network and their storage, or a change that reached them all. \
                 Delete none of them meanwhile, since they usually come back together."
            .into(),
        ..Draft::new(Check::OUTAGE, HOSTS_DOWN, outage.object, summary)
    }
}
