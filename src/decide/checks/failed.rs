use super::advice::{evidence_of_illness, out_of_service_if_wanted, replace, severity_of_loss};
use super::definition::{CheckDefinition, NOT_READ, READS_OF_ILLNESS, needs_machines};
use super::draft::Draft;
use super::metal::loss;
use super::reason;
use crate::decide::join::{Cluster, Host};
use crate::model::{Action, Advice, Cause, Check, Phase, Reason, State, Statement};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::Failed,
    when: "Any other Failed Machine. The controller never looks at it again, and its MachineSet never replaces it. \
           On the control plane it is `critical`.",
    ages: &[],
    causes: &[
        loss::REPLACED,
        loss::REASSIGNED,
        loss::GONE,
        (Cause::NeverCreated, "It never had a VM."),
        (Cause::InstanceGone, "Its VM no longer exists."),
        (Cause::InstanceDown, "Its VM is stopped or in error."),
        (
            Cause::InstanceRunning,
            "Its VM is running, with no Ready Node.",
        ),
        NOT_READ,
    ],
    fixes: &[Action::MarkOutOfService],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        cluster
            .living()
            .filter(|host| host.machine.phase == Phase::Failed)
            .map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let state = host
        .seen()
        .filter(|seen| seen.instance.other_cluster.is_none())
        .map(|seen| seen.state());
    let said = reason::of_creation(cluster, host).filter(|said| !said.is_wait);
    let error = said
        .as_ref()
        .map_or("no error was recorded".to_owned(), Statement::quote);
    let on_metal = host
        .metal
        .and_then(loss::of)
        .map(|(cause, what)| (cause, format!("It failed. {what}.")));
    let (cause, summary) = on_metal.unwrap_or_else(|| match state {
        None if !machine.once_had_vm() && !machine.failed_on_lost_vm() => (
            Cause::NeverCreated,
            format!("It failed before it had a VM: {error}"),
        ),
        None if host.vm_is_absent() => (
            Cause::InstanceGone,
            "It failed, and its VM is gone.".to_owned(),
        ),
        Some(State::Stopped | State::Error | State::Deleting) => (
            Cause::InstanceDown,
            "It failed, and its VM is down.".to_owned(),
        ),
        Some(State::Running) if !host.nodes_known => (
            Cause::InstanceRunning,
            "It failed, though its VM runs; its Node was not collected.".to_owned(),
        ),
        Some(State::Running) => (
            Cause::InstanceRunning,
            "It failed; its VM runs, but no Node is Ready on it.".to_owned(),
        ),
        _ => (Cause::Unverified, format!("It failed: {error}")),
    });
    let never_created = cause == Cause::NeverCreated;
    let first = never_created
        .then_some("Correct the cause in its MachineSet, or the next Machine fails too.");
    let draft = Draft {
        severity: severity_of_loss(machine),
        own_since: machine.failed_since,
        proposal: out_of_service_if_wanted(cluster, host),
        evidence: evidence_of_illness(cluster, host),
        advice: first.map(Advice::new).unwrap_or_default(),
        manual: replace(host, ""),
        ..Draft::about(host, Check::Failed, cause, summary)
    };
    match cause {
        Cause::NeverCreated => draft.citing(said, cluster, Some(machine)),
        Cause::InstanceRunning => draft,
        _ => {
            let mut draft = draft.noting_a_reclaim(cluster, host);
            if cause != Cause::InstanceGone
                && draft.reason.is_none()
                && !machine.failed_on_lost_vm()
            {
                draft = draft.citing(said, cluster, Some(machine));
            }
            Draft {
                reason: draft
                    .reason
                    .or((cause == Cause::InstanceDown).then_some(Reason::HostDown)),
                ..draft
            }
        }
    }
}
