use super::advice::vm_line;
use super::causes::{HostTest, NOT_READ, Row, VM_GONE, first_cause, meanings};
use super::definition::CheckDefinition;
use super::draft::{Draft, ManualStep};
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::{Action, Advice, Age, Api, Cause, Check, Evaluation, Kind, Part, Query};

const CHECK: Check = Check("orphan-infra-machine");

const CAUSES: &[Row<HostTest>] = &[
    VM_GONE,
    Row(
        Cause::INSTANCE_REMAINS,
        "Its VM is still there, and nothing will delete it.",
        |_, host| host.seen().is_some(),
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "An infrastructure machine of any provider has no Machine, or an OpenStackServer or a VSphereVM has neither. That is what removing a Machine's finalizer by hand \
           leaves: a provider deletes nothing without the Machine. Pools and paused Clusters are left out.",
    ages: &[Age::ORPHAN_INFRA_MACHINE],
    causes: || meanings(CAUSES),
    fixes: &[Action::ReleaseFinalizer],
    reads: &[Read::MissingVm, Read::Namesakes],
    exclusive: false,
    evaluation,
    run: |cluster| {
        let is_certain = |host: &&Host<'_>| {
            let machines =
                Query::all(host.machine.api().row().machines).within(&host.machine.meta.namespace);
            cluster.snapshot.coverage.is_whole(&machines) && host.machine.paused.is_none()
        };
        cluster
            .stand_ins()
            .filter(is_certain)
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    let coverage = &cluster.snapshot.coverage;
    let is_read = |kind| {
        coverage
            .of_kind(kind)
            .is_some_and(|list| list.is_whole() || list.is_not_served())
    };
    match cluster.uses(Api::ClusterApi) {
        true => Evaluation::complete_if(
            is_read(Kind::ClusterApiMachines) && is_read(Kind::InfraMachines),
        ),
        false => Evaluation::NotApplicable,
    }
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Draft> {
    let machine = host.machine;
    let parts = machine.chain().map_or(&[][..], |chain| &chain.parts);
    let title = parts
        .last()
        .map(Part::title)
        .or(machine.infra_object())
        .unwrap_or_default();
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    let (fate, advice) = match cause {
        Cause::INSTANCE_GONE if machine.is_deleting() => {
            ("its VM is gone", "Its provider will never let go of it.")
        }
        Cause::INSTANCE_GONE => (
            "its VM is gone",
            "Delete it, and the auditor can then release it.",
        ),
        Cause::INSTANCE_REMAINS => (
            "its VM is still there",
            "No fix is safe: the Machine may have been moved or restored elsewhere. If the host is not wanted, drain it, check its disks, and delete the VM in the cloud.",
        ),
        _ => (
            "its VM could not be checked",
            "Look for its VM in the cloud before you remove its finalizer, or the VM is left behind.",
        ),
    };
    let is_releasable =
        cause == Cause::INSTANCE_GONE && machine.chain().is_some() && machine.is_deleting();
    let (advice, manual) = if cause == Cause::INSTANCE_GONE && !machine.is_deleting() {
        (Advice::default(), ManualStep::Release.by(advice))
    } else {
        (advice.into(), None)
    };
    let mut evidence = vec![vm_line(&host.vm)];
    evidence.extend(machine.controller_error.clone());
    Some(Draft {
        own_since: machine.meta.deleted,
        not_before: machine.meta.created,
        age: Some(Age::ORPHAN_INFRA_MACHINE),
        evidence,
        advice,
        manual,
        proposal: is_releasable.then(|| fixes::finish_without_vm(cluster, host)),
        ..Draft::about(
            host,
            CHECK,
            cause,
            format!("{title} has no Machine, and {fate}."),
        )
    })
}
