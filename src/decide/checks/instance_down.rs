use super::advice::{evidence_of_illness, out_of_service_if_wanted, replace};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_vms};
use super::draft::{Draft, ManualStep};
use super::metal::loss;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::{Action, Advice, Age, Cause, Check, Evaluation, Phase, Reason, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::InstanceDown,
    when: "A Machine is Running, which only means that its VM exists, and that VM is down. Where `mark-out-of-service` is on and could free its pods, it counts sooner.",
    ages: &[Age::InstanceDown, Age::OutOfService],
    causes: &[
        (
            Cause::Stopped,
            "Its VM is stopped, suspended or deallocated. Or its BareMetalHost is off, and its Node is not Ready.",
        ),
        (Cause::Error, "Its VM is in an error state."),
    ],
    fixes: &[Action::MarkOutOfService],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: |cluster| match cluster
        .scopes
        .iter()
        .any(|view| view.inventory.notes.power_error.is_some())
    {
        true => Evaluation::LacksData,
        false if is_all_metal(cluster) => Evaluation::Complete,
        false => needs_machines_and_vms(cluster),
    },
    run: |cluster| {
        cluster
            .living()
            .filter_map(|host| {
                diagnose(cluster, host).or_else(|| loss::switched_off(cluster, host))
            })
            .collect()
    },
};

fn is_all_metal(cluster: &Cluster<'_>) -> bool {
    let is_read = |host: &Host<'_>| {
        host.metal
            .is_some_and(|metal| !matches!(metal, Metal::Unread))
    };
    cluster.audited().next().is_some() && cluster.audited().all(is_read)
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Draft> {
    let seen = host
        .seen()
        .filter(|_| host.machine.phase == Phase::Running)?;
    let (cause, advice, manual) = match seen.state() {
        State::Stopped if host.machine.interruptible => {
            (Cause::Stopped, Advice::default(), replace(host, ""))
        }
        State::Stopped => (
            Cause::Stopped,
            Advice::default(),
            ManualStep::StartVm.by("Find out who stopped the VM, then start it in the cloud."),
        ),
        State::Error => (
            Cause::Error,
            Advice::new("Try to recover the VM in the cloud."),
            replace(host, "Otherwise: "),
        ),
        _ => return None,
    };
    let summary = format!(
        "It says Running, but its VM is {}.",
        seen.instance.state_text()
    );
    let proposal = out_of_service_if_wanted(cluster, host);
    let is_to_be_tainted =
        proposal.is_some() && cluster.policy.fixes.contains(&Action::MarkOutOfService);
    let draft = Draft {
        reason: Some(Reason::HostDown),
        proposal,
        began_by: host.quiet_since(),
        age: Some(if is_to_be_tainted {
            Age::OutOfService
        } else {
            Age::InstanceDown
        }),
        evidence: evidence_of_illness(cluster, host),
        advice,
        manual,
        ..Draft::about(host, Check::InstanceDown, cause, summary)
    };
    Some(draft.noting_a_reclaim(cluster, host))
}
