use super::advice::{evidence_of_illness, replace};
use super::causes::{HostTest, NOT_READ, Row, first_cause, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines};
use super::draft::Draft;
use super::metal::{provisioning, trouble};
use super::{reason, unlinked};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::model::Action;
use crate::model::Reason;
use crate::model::VmDeed;
use crate::model::{Advice, Age, Cause, Check, Node, Phase, State};

const INSTANCE_ERROR: Cause = Cause("instance-error");
const INSTANCE_NOT_CREATED: Cause = Cause("instance-not-created");
const STATUS_NOT_UPDATED: Cause = Cause("status-not-updated");

const CAUSES: &[Row<HostTest>] = &[
    provisioning::NO_HOST,
    trouble::PAUSED,
    trouble::DETACHED,
    trouble::ERROR,
    trouble::DELAYED,
    Row(
        INSTANCE_ERROR,
        "Its VM is in an error state, as the cloud says or else as its provider records.",
        |_, host| {
            let recorded = host.recorded_as_down().map(|state| state.meaning);
            host.vm_state().or(recorded) == Some(State::Error)
        },
    ),
    Row(
        INSTANCE_NOT_CREATED,
        "The cloud has no VM for it.",
        |_, host| host.vm_is_absent(),
    ),
    Row(
        Cause::INSTANCE_BUILDING,
        "Its VM is still being built, or its host provisioned.",
        |_, host| host.vm_state() == Some(State::Creating) || provisioning::is_under_way(host),
    ),
    Row(
        STATUS_NOT_UPDATED,
        "Its VM exists, or its Node has joined, but the controller has not recorded that.",
        |cluster, host| {
            let has_error = reason::of_creation(cluster, host).is_some_and(|said| !said.is_wait);
            is_vm_state_known(host) || (!has_error && joined_node(cluster, host).is_some())
        },
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::STUCK_PROVISIONING,
    when: "A Machine has no phase, or is Provisioning. With its VM in error it is reported at once. On bare metal, with no error in sight, the longer age applies.",
    ages: &[Age::STUCK_PROVISIONING, Age::HOST_PROVISIONING],
    causes: || meanings(CAUSES),
    fixes: &[Action::Replace, Action::Nudge],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        let unready = cluster
            .living()
            .filter(|host| matches!(host.machine.phase, Phase::None | Phase::Provisioning));
        unready
            .filter_map(|host| {
                let cause = first_cause(CAUSES, |test| test(cluster, host))?;
                let on_metal = provisioning::diagnose(cluster, host, cause);
                Some(on_metal.unwrap_or_else(|| diagnose(cluster, host, cause)))
            })
            .collect()
    },
};

fn is_vm_state_known(host: &Host<'_>) -> bool {
    host.vm_state().is_some_and(|state| state != State::Unknown)
}

fn do_credentials_work(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    host.credentials_error.is_none()
        && cluster
            .scope_of(host)
            .is_some_and(|view| view.is_trusted() && !view.is_file())
}

fn joined_node<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Option<&'a Node> {
    unlinked::likely_node(cluster, host).filter(|node| node.ready)
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>, cause: Cause) -> Draft {
    let machine = host.machine;
    let said = reason::of_creation(cluster, host);
    let has_error = said.as_ref().is_some_and(|said| !said.is_wait);
    let joined = joined_node(cluster, host);
    let summary = match (cause, host.recorded_as_down(), joined) {
        (INSTANCE_ERROR, Some(state), _) => {
            let id = machine.recorded_vm_id();
            let vm = id.map_or("its VM".to_owned(), |id| format!("its VM, {id},"));
            format!("Its provider records {vm} as {}.", state.text)
        }
        (INSTANCE_ERROR, None, _) => "Its VM is in error.".to_owned(),
        (INSTANCE_NOT_CREATED, ..) => "No VM has been created for it.".to_owned(),
        (Cause::INSTANCE_BUILDING, ..) => "Its VM is still being built.".to_owned(),
        (STATUS_NOT_UPDATED, _, Some(node)) if !is_vm_state_known(host) => {
            unlinked::obstacle(machine, node).0
        }
        (STATUS_NOT_UPDATED, ..) => "Its VM exists, but the Machine does not say so.".to_owned(),
        _ => "It has not been provisioned.".to_owned(),
    };
    let mut evidence = evidence_of_illness(cluster, host);
    evidence.extend(
        machine
            .paused
            .as_deref()
            .into_iter()
            .chain(machine.invalid())
            .map(|why| format!("The controller leaves it alone: {why}.")),
    );
    let advice = match cause {
        INSTANCE_ERROR => host.in_cloud().advice(
            VmDeed::Show,
            "Read the VM's fault in the cloud, and clear its cause first",
        ),
        Cause::INSTANCE_BUILDING => host.in_cloud().advice(
            VmDeed::ShowActivity,
            "Look at the VM's tasks in the cloud; an image or a volume is often the slow part",
        ),
        _ => machine.controller_log(),
    };
    let caution = joined.map(|node| {
        format!(
            "Do not delete it: Node {} looks like its own, and is Ready.",
            node.meta.name
        )
    });
    let age = if host.metal.is_some() && !has_error {
        Age::HOST_PROVISIONING
    } else {
        Age::STUCK_PROVISIONING
    };
    let draft = Draft {
        own_since: machine.meta.created,
        age: (cause != INSTANCE_ERROR).then_some(age),
        evidence,
        advice: caution.map(Advice::new).unwrap_or_default().and(advice),
        manual: if cause == INSTANCE_ERROR && joined.is_none() {
            replace(host, "")
        } else {
            None
        },
        ..Draft::about(host, Check::STUCK_PROVISIONING, cause, summary)
    };
    let draft = match joined {
        Some(node) if !has_error => match unlinked::obstacle(machine, node).1 {
            Some(reason) => draft.because(reason, cluster, Some(machine)),
            None => draft,
        },
        _ => draft.citing(said, cluster, Some(machine)),
    };
    let proposal =
        if draft.reason == Some(Reason::Credentials) && do_credentials_work(cluster, host) {
            fixes::nudge(cluster, host)
        } else if has_error || cause == INSTANCE_ERROR {
            fixes::replace(cluster, host, draft.reason)
        } else {
            None
        };
    Draft { proposal, ..draft }
}
