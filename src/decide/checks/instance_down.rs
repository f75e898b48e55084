use super::advice::{evidence_of_illness, replace};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_vms};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::{Advice, Age, Cause, Check, Evaluation, Phase, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::InstanceDown,
    when: "A Machine is Running, which only means that its VM exists, and that VM is down.",
    ages: &[Age::InstanceDown],
    causes: &[
        (
            Cause::Stopped,
            "Its VM is stopped, suspended or deallocated.",
        ),
        (Cause::Error, "Its VM is in an error state."),
    ],
    fixes: &[],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: |cluster| match cluster
        .scopes
        .iter()
        .any(|view| view.inventory.notes.power_error.is_some())
    {
        true => Evaluation::LacksData,
        false => needs_machines_and_vms(cluster),
    },
    run: |cluster| {
        cluster
            .living()
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let seen = host
        .seen()
        .filter(|_| host.machine.phase == Phase::Running)?;
    let (cause, advice) = match seen.state() {
        State::Stopped => (
            Cause::Stopped,
            Advice::new("Find out who stopped the VM, then start it in the cloud."),
        ),
        State::Error => (
            Cause::Error,
            Advice::new("Try to recover the VM in the cloud. Otherwise: ")
                .followed_by(replace(host)),
        ),
        _ => return None,
    };
    let summary = format!(
        "It says Running, but its VM is {}.",
        seen.instance.state_text()
    );
    Some(Draft {
        began_by: host.quiet_since(),
        age: Some(Age::InstanceDown),
        evidence: evidence_of_illness(cluster, host),
        advice,
        ..Draft::about(host, Check::InstanceDown, cause, summary)
    })
}
