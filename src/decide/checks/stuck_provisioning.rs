use super::advice::{evidence_of_illness, replace};
use super::definition::{CheckDefinition, NOT_READ, READS_OF_ILLNESS, needs_machines};
use super::draft::Draft;
use super::metal::{provisioning, trouble};
use super::{reason, unlinked};
use crate::decide::join::{Cluster, Host};
use crate::model::{Advice, Age, Cause, Check, Phase, State};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::StuckProvisioning,
    when: "A Machine has no phase, or is Provisioning. With its VM in error it is reported at once. On bare metal, with no error in sight, the longer age applies.",
    ages: &[Age::StuckProvisioning, Age::HostProvisioning],
    causes: &[
        provisioning::NO_HOST,
        trouble::PAUSED,
        trouble::DETACHED,
        trouble::ERROR,
        trouble::DELAYED,
        (
            Cause::InstanceError,
            "Its VM is in an error state, as the cloud says or else as its provider records.",
        ),
        (Cause::InstanceNotCreated, "The cloud has no VM for it."),
        (
            Cause::InstanceBuilding,
            "Its VM is still being built, or its host provisioned.",
        ),
        (
            Cause::StatusNotUpdated,
            "Its VM exists, or its Node has joined, but the controller has not recorded that.",
        ),
        NOT_READ,
    ],
    fixes: &[],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        let unready = cluster
            .living()
            .filter(|host| matches!(host.machine.phase, Phase::None | Phase::Provisioning));
        unready
            .map(|host| {
                provisioning::diagnose(cluster, host).unwrap_or_else(|| diagnose(cluster, host))
            })
            .collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let said = reason::of_creation(cluster, host);
    let has_error = said.as_ref().is_some_and(|said| !said.is_wait);
    let joined = unlinked::likely_node(cluster, host).filter(|node| node.ready);
    let recorded_error = host
        .recorded_as_down()
        .filter(|state| state.meaning == State::Error);
    let (cause, summary) = match (host.seen().map(|seen| seen.state()), recorded_error, joined) {
        (Some(State::Error), ..) => (Cause::InstanceError, "Its VM is in error.".to_owned()),
        (None, ..) if host.vm_is_absent() => (
            Cause::InstanceNotCreated,
            "No VM has been created for it.".to_owned(),
        ),
        (Some(State::Creating), ..) => (
            Cause::InstanceBuilding,
            "Its VM is still being built.".to_owned(),
        ),
        (None, Some(state), _) => {
            let vm = machine
                .recorded_vm_id()
                .map_or("its VM".to_owned(), |id| format!("its VM, {id},"));
            (
                Cause::InstanceError,
                format!("Its provider records {vm} as {}.", state.text),
            )
        }
        (Some(State::Unknown) | None, _, Some(node)) if !has_error => {
            (Cause::StatusNotUpdated, unlinked::obstacle(machine, node).0)
        }
        (Some(State::Unknown) | None, ..) => {
            (Cause::Unverified, "It has not been provisioned.".to_owned())
        }
        (Some(_), ..) => (
            Cause::StatusNotUpdated,
            "Its VM exists, but the Machine does not say so.".to_owned(),
        ),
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
        Cause::InstanceError => {
            Advice::new("Read the VM's fault in the cloud, and clear its cause first.")
        }
        Cause::InstanceBuilding => Advice::new(
            "Look at the VM's tasks in the cloud; an image or a volume is often the slow part.",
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
        Age::HostProvisioning
    } else {
        Age::StuckProvisioning
    };
    let draft = Draft {
        own_since: machine.meta.created,
        age: (cause != Cause::InstanceError).then_some(age),
        evidence,
        advice: caution.map(Advice::new).unwrap_or_default().and(advice),
        manual: replace(host, "").filter(|_| cause == Cause::InstanceError && joined.is_none()),
        ..Draft::about(host, Check::StuckProvisioning, cause, summary)
    };
    match joined
        .filter(|_| !has_error)
        .map(|node| unlinked::obstacle(machine, node).1)
    {
        Some(Some(reason)) => draft.because(reason, cluster, Some(machine)),
        Some(None) => draft,
        None => draft.citing(said, cluster, Some(machine)),
    }
}
