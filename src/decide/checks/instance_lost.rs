use super::advice::{evidence_of_illness, replace, severity_of_loss};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_vms};
use super::draft::Draft;
use crate::decide::fixes;
use crate::decide::fixes::Proposal;
use crate::decide::join::{Cluster, Host};
use crate::model::VmDeed;
use crate::model::{Action, Advice, Age, Cause, Check, Evaluation, Fate};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::INSTANCE_LOST,
    when: "A Machine had a VM, which is now absent, and its controller has not noticed. Where the cloud was not read, the word of its Cluster API provider counts, for the finding and for no fix. On the control plane it is `critical`.",
    ages: &[Age::INSTANCE_LOST],
    causes: || {
        vec![(
            Cause::INSTANCE_GONE,
            "Its VM was deleted from outside the cluster.",
        )]
    },
    fixes: &[
        Action::Replace,
        Action::MarkOutOfService,
        Action::MarkFailed,
    ],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: |cluster| match cluster.unconfirmed().next() {
        Some(_) => Evaluation::LacksData,
        None => needs_machines_and_vms(cluster),
    },
    run: |cluster| {
        let lost = cluster.living().filter(|host| {
            (host.vm_is_absent() && host.machine.once_had_vm())
                || host.said_to_be(Fate::Gone).is_some()
        });
        lost.map(|host| diagnose(cluster, host)).collect()
    },
};

fn propose<'a>(cluster: &'a Cluster<'a>, host: &'a Host<'a>) -> Option<Proposal> {
    let is_openshift = host.machine.api().is_openshift();
    let taint = cluster
        .policy
        .fixes
        .contains(&Action::MarkOutOfService)
        .then(|| fixes::mark_out_of_service(cluster, host));
    let taint = taint.flatten().filter(|taint| !taint.is_held());
    let replace = fixes::replace(cluster, host, None);
    let may_mark = is_openshift && (replace.is_none() || cluster.wants(Action::MarkFailed, host));
    fixes::best_of([
        replace,
        taint,
        may_mark.then(|| fixes::mark_failed(cluster, host)),
    ])
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let summary = format!(
        "Its VM is gone, but its phase still says {}.",
        host.machine.phase
    );
    let who = match host.machine.interruptible {
        true => Advice::default(),
        false => host.in_cloud().advice(
            VmDeed::ShowActivity,
            "The cloud's activity log shows who deleted the VM",
        ),
    };
    let said = host.said_to_be(Fate::Gone);
    let mut draft = Draft {
        own_since: said.and_then(|said| said.since),
        severity: severity_of_loss(host.machine),
        began_by: host.quiet_since(),
        age: Some(Age::INSTANCE_LOST),
        evidence: evidence_of_illness(cluster, host),
        advice: who,
        manual: replace(host, ""),
        proposal: propose(cluster, host),
        ..Draft::about(host, Check::INSTANCE_LOST, Cause::INSTANCE_GONE, summary)
    };
    draft.proposal.take_if(|_| said.is_some());
    draft
        .noting_a_reclaim(cluster, host)
        .citing(said.cloned(), cluster, Some(host.machine))
        .citing_last_words(cluster, host)
}
