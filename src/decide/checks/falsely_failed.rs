use super::advice::{evidence_of_illness, severity_of_loss};
use super::definition::{CheckDefinition, NOT_READ, READS_OF_ILLNESS, needs_machines_and_nodes};
use super::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::model::{Action, Cause, Check, Phase, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::FalselyFailed,
    when: "A Machine is Failed, but its Node is Ready and its VM is not known to be down or gone. \
           One missed look-up fails a Machine for good, and a MachineHealthCheck then destroys a healthy host.",
    ages: &[],
    causes: &[
        (Cause::InstanceRunning, "The cloud shows its VM running."),
        NOT_READ,
    ],
    fixes: &[Action::Revive],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines_and_nodes,
    run: |cluster| {
        cluster
            .living()
            .filter(|host| applies(host))
            .map(|host| diagnose(cluster, host))
            .collect()
    },
};

pub fn applies(host: &Host<'_>) -> bool {
    let is_down = host
        .seen()
        .is_some_and(|seen| seen.state().is_down() || seen.state() == State::Deleting);
    host.machine.phase == Phase::Failed && host.node_is_ready() && !host.vm_is_absent() && !is_down
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let (cause, summary) = if host
        .seen()
        .is_some_and(|seen| seen.state() == State::Running)
    {
        (
            Cause::InstanceRunning,
            "It is marked Failed, but its VM is running and its Node is Ready.",
        )
    } else {
        (
            Cause::Unverified,
            "It is marked Failed, but its Node is Ready.",
        )
    };
    Draft {
        severity: severity_of_loss(host.machine),
        own_since: host.machine.failed_since,
        evidence: evidence_of_illness(cluster, host),
        advice: "Do not delete it: the host is alive. Pause any MachineHealthCheck that selects it, \
                 then clear the failure from its status, or drain the Node and replace it at leisure."
            .into(),
        proposal: Some(fixes::revive(cluster, host)),
        ..Draft::about(host, Check::FalselyFailed, cause, summary)
    }
}
