use super::advice::vm_line;
use super::definition::{CheckDefinition, NOT_READ};
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host, Vm};
use crate::decide::reads::Read;
use crate::model::{Action, Advice, Age, Cause, Check, Evaluation, Kind, Part, Query, ReadResult};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::OrphanInfraMachine,
    when: "No Machine names an infrastructure machine, or a leaf has outlived both. That is what removing a Machine's finalizer by hand \
           leaves: a provider deletes nothing without the Machine. Pools and paused Clusters are left out.",
    ages: &[Age::OrphanInfraMachine],
    causes: &[
        (Cause::InstanceGone, "Its VM no longer exists."),
        (
            Cause::InstanceRemains,
            "Its VM is still there, and nothing will delete it.",
        ),
        NOT_READ,
    ],
    fixes: &[Action::ReleaseFinalizer],
    reads: &[Read::MissingVm, Read::Namesakes],
    exclusive: false,
    evaluation,
    run: |cluster| {
        let is_certain = |host: &&Host<'_>| {
            let machines =
                Query::all(host.machine.api().machine_kind()).within(&host.machine.meta.namespace);
            cluster.snapshot.coverage.is_whole(&machines) && host.machine.paused.is_none()
        };
        cluster
            .stand_ins()
            .filter(is_certain)
            .map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    let mut machines = cluster.hosts.iter().map(|host| host.machine);
    if machines
        .clone()
        .all(|machine| machine.api().has_every_fix())
    {
        return Evaluation::Complete;
    }
    Evaluation::complete_if(
        machines.any(|machine| machine.chain().is_some())
            && cluster
                .snapshot
                .coverage
                .of_kind(Kind::InfraMachines)
                .is_some_and(ReadResult::is_whole),
    )
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Draft {
    let machine = host.machine;
    let parts = machine.chain().map_or(&[][..], |chain| &chain.parts);
    let title = parts.last().map(Part::title).unwrap_or_default();
    let (cause, fate, advice) = match &host.vm {
        Vm::Absent if machine.is_deleting() => (
            Cause::InstanceGone,
            "its VM is gone",
            "Its provider will never let go of it.",
        ),
        Vm::Absent => (
            Cause::InstanceGone,
            "its VM is gone",
            "Delete it, and the auditor can then release it.",
        ),
        Vm::Present(_) => (
            Cause::InstanceRemains,
            "its VM is still there",
            "No fix is safe: the Machine may have been moved or restored elsewhere. If the host is not wanted, drain it, check its disks, and delete the VM in the cloud.",
        ),
        Vm::Unknown(_) => (
            Cause::Unverified,
            "its VM could not be checked",
            "Look for its VM in the cloud before you remove its finalizer, or the VM is left behind.",
        ),
    };
    let is_releasable = cause == Cause::InstanceGone && machine.is_deleting();
    let is_to_be_deleted = cause == Cause::InstanceGone && !machine.is_deleting();
    let mut evidence = vec![vm_line(&host.vm)];
    evidence.extend(machine.controller_error.clone());
    Draft {
        own_since: machine.meta.deleted,
        not_before: machine.meta.created,
        age: Some(Age::OrphanInfraMachine),
        evidence,
        advice: if is_to_be_deleted {
            Advice::default()
        } else {
            advice.into()
        },
        manual: ManualStep::Release.by(advice).filter(|_| is_to_be_deleted),
        proposal: is_releasable.then(|| fixes::finish_without_vm(cluster, host)),
        ..Draft::about(
            host,
            Check::OrphanInfraMachine,
            cause,
            format!("{title} has no Machine, and {fate}."),
        )
    }
}
