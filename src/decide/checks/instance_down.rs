use super::advice::{evidence_of_illness, out_of_service_if_wanted, replace};
use super::causes::{HostTest, Row, first_cause, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_vms};
use super::draft::{Draft, ManualStep};
use super::metal::loss;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::VmDeed;
use crate::model::{
    Action, Advice, Age, Cause, Check, Evaluation, Fate, Phase, Reason, State, Statement,
};

const ERROR: Cause = Cause("error");

const CAUSES: &[Row<HostTest>] = &[
    Row(
        Cause::STOPPED,
        "Its VM is stopped, suspended or deallocated. Or its BareMetalHost is off, and its Node is not Ready.",
        |_, host| {
            host.vm_state() == Some(State::Stopped)
                || loss::is_switched_off(host)
                || host.said_to_be(Fate::Stopped).is_some()
        },
    ),
    Row(ERROR, "Its VM is in an error state.", |_, host| {
        host.vm_state() == Some(State::Error)
    }),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::INSTANCE_DOWN,
    when: "A Machine is Running, which only means that its VM exists, and that VM is down. Where the cloud was not read, the word of its Cluster API provider counts. Where `mark-out-of-service` is on and could free its pods, it counts sooner.",
    ages: &[Age::INSTANCE_DOWN, Age::OUT_OF_SERVICE],
    causes: || meanings(CAUSES),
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
            .filter(|host| host.machine.phase == Phase::Running)
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn is_all_metal(cluster: &Cluster<'_>) -> bool {
    let is_read = |host: &Host<'_>| {
        host.metal
            .is_some_and(|metal| !matches!(metal, Metal::Unread))
    };
    cluster.reported_hosts().next().is_some() && cluster.reported_hosts().all(is_read)
}

fn by_its_provider(cluster: &Cluster<'_>, host: &Host<'_>, said: &Statement) -> Draft {
    let state = host
        .machine
        .recorded_state()
        .map_or("stopped", |state| &state.text);
    let summary = format!("It says Running, but its provider records its VM as {state}.");
    let draft = Draft {
        reason: Some(Reason::HostDown),
        own_since: said.since.or(host.quiet_since()),
        age: Some(Age::INSTANCE_DOWN),
        evidence: evidence_of_illness(cluster, host),
        manual: ManualStep::StartVm.by(host.in_cloud().advice(
            VmDeed::Start,
            "Look at the VM in the cloud, find out who stopped it, and start it",
        )),
        ..Draft::about(host, Check::INSTANCE_DOWN, Cause::STOPPED, summary)
    };
    draft.noting_a_reclaim(cluster, host)
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Draft> {
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    if let Some(said) = host.said_to_be(Fate::Stopped) {
        return Some(by_its_provider(cluster, host, said));
    }
    let Some(seen) = host.seen() else {
        return loss::switched_off(cluster, host);
    };
    let (advice, manual) = match cause {
        ERROR => (
            host.in_cloud().advice(
                VmDeed::Show,
                "Read the VM's fault in the cloud, and try to recover it",
            ),
            replace(host, "Otherwise: "),
        ),
        _ if host.machine.interruptible => (Advice::default(), replace(host, "")),
        _ => (
            Advice::default(),
            ManualStep::StartVm.by(host.in_cloud().advice(
                VmDeed::Start,
                "Find out who stopped the VM, then start it in the cloud",
            )),
        ),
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
            Age::OUT_OF_SERVICE
        } else {
            Age::INSTANCE_DOWN
        }),
        evidence: evidence_of_illness(cluster, host),
        advice,
        manual,
        ..Draft::about(host, Check::INSTANCE_DOWN, cause, summary)
    };
    Some(draft.noting_a_reclaim(cluster, host))
}
