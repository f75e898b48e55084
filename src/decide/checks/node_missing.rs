use super::advice::{evidence_of_illness, replace};
use super::causes::{HostTest, Row, first_found, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_nodes};
use super::diagnosis::Diagnosis;
use super::draft::{Draft, ManualStep};
use super::{reason, unlinked};
use crate::decide::join::{Cluster, Host};

use crate::model::time::minutes;
use crate::model::{
    Advice, Age, Cause, Check, Command, Kind, Machine, PendingCsr, Phase, Reason, State,
};

const NODE_DELETED: Cause = Cause("node-deleted");
const NEVER_JOINED: Cause = Cause("never-joined");
const AGE: Age = Age::new("node-missing", minutes(15));

const CAUSES: &[Row<HostTest<Option<Diagnosis>>>] = &[
    Row(NODE_DELETED, "It had a Node, which was deleted.", deleted),
    Row(
        Cause("node-unlinked"),
        "A Node that looks like its own has joined, but was never linked to it.",
        unlinked,
    ),
    Row(
        Cause("csr-pending"),
        "Its kubelet's certificate request has not been approved.",
        unapproved,
    ),
    Row(
        Cause::INSTANCE_DOWN,
        "Its VM is stopped or in error, as the cloud says or else as its Machine records.",
        down,
    ),
    Row(
        NEVER_JOINED,
        "No Node has registered, and nothing shows why.",
        never_joined,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::NODE_MISSING,
    when: "A Machine stays Provisioned, or its `nodeRef` names no Node. A bare-metal host that is being remediated or serviced is left out.",
    ages: &[Age::NEVER_JOINED, AGE, Age::HOST_PROVISIONING],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines_and_nodes,
    run: |cluster| {
        let missing = cluster
            .living()
            .filter(|host| host.lost_its_node() || host.machine.phase == Phase::Provisioned);
        missing
            .filter(|host| !host.is_under_repair())
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn pending_csr<'a>(cluster: &Cluster<'a>, machine: &Machine) -> Option<&'a PendingCsr> {
    cluster
        .snapshot
        .pending_csrs
        .iter()
        .rfind(|csr| machine.is_known_as(&csr.node))
}

fn deleted(_: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let node = host.machine.node_ref.as_ref()?;
    let summary = format!("Its Node {} was deleted.", node.name);
    let advice = "Restart the kubelet on the VM and it registers again.";
    host.lost_its_node()
        .then(|| Diagnosis::new(summary, "", advice))
}

fn unlinked(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let node = unlinked::likely_node(cluster, host)?;
    let (summary, reason) = unlinked::obstacle(host.machine, node);
    let pending = pending_csr(cluster, host.machine).map(|csr| {
        format!(
            "Its certificate request {} is pending, as it will be until the two are linked.",
            csr.name
        )
    });
    let advice = "Nodes are linked by providerID, or else by first internal IP: compare both on the Machine and the Node.";
    Some(Diagnosis {
        reason,
        evidence: Vec::from_iter(pending),
        ..Diagnosis::new(summary, "", advice)
    })
}

fn unapproved(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let PendingCsr { name, node, .. } = pending_csr(cluster, host.machine)?;
    let advice = Advice::to_run(
        "The machine-approver's log says why it did not approve. If the request is genuine",
        Command::beside_nodes("adm certificate approve").value(name),
    );
    let summary = format!("CSR {name} for Node {node} has not been approved.");
    Some(Diagnosis::new(summary, "", advice))
}

fn down(_: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let diagnosis = if host.vm_state().is_some_and(State::is_down) {
        Diagnosis::new(
            "Its VM is down, so no Node has joined.",
            "",
            Advice::default(),
        )
    } else {
        let state = &host.recorded_as_down()?.text;
        let summary = format!("Its Machine records its VM as {state}, so no Node has joined.");
        Diagnosis::new(summary, "", "Look at the VM in the cloud, and start it.")
    };
    Some(Diagnosis {
        reason: Some(Reason::HostDown),
        ..diagnosis
    })
}

fn never_joined(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let summary = if host.nodes_known {
        "No Node has joined from its VM."
    } else {
        "No Node is linked to it; the Nodes were not collected."
    };
    let advice =
        "Read the VM's console: it must fetch its boot configuration and reach the API server.";
    let mut diagnosis = Diagnosis::new(summary, "", advice);
    if !cluster.snapshot.has_all(Kind::Csrs) {
        diagnosis
            .evidence
            .push("Certificate requests were not collected.".to_owned());
    }
    Some(diagnosis)
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let machine = host.machine;
    let (cause, diagnosis) = first_found(CAUSES, |test| test(cluster, host))?;
    let manual = match cause {
        NODE_DELETED => replace(host, "Otherwise: "),
        Cause::INSTANCE_DOWN if host.seen().is_some() => {
            ManualStep::StartVm.by("Start the VM in the cloud.")
        }
        _ => None,
    };
    let had_one = cause == NODE_DELETED;
    let draft = Draft {
        own_since: if had_one { None } else { machine.meta.created },
        age: Some(match host.metal {
            _ if had_one => AGE,
            Some(_) => Age::HOST_PROVISIONING,
            None => Age::NEVER_JOINED,
        }),
        evidence: [evidence_of_illness(cluster, host), diagnosis.evidence].concat(),
        advice: diagnosis.advice,
        manual,
        ..Draft::about(host, Check::NODE_MISSING, cause, diagnosis.summary)
    };
    Some(match diagnosis.reason {
        Some(reason) => draft.because(reason, cluster, Some(machine)),
        None if had_one => draft.noting_a_reclaim(cluster, host),
        None if cause == NEVER_JOINED => {
            draft.citing(reason::of_later_life(cluster, host), cluster, Some(machine))
        }
        None => draft,
    })
}
