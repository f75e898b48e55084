use super::advice::{evidence_of_illness, replace};
use super::causes::{HostTest, Row, first_found, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_nodes};
use super::diagnosis::Diagnosis;
use super::draft::{Draft, ManualStep};
use super::{reason, unlinked};
use crate::decide::join::{Cluster, Host};
use crate::model::VmDeed;
use crate::model::{
    Advice, Age, Cause, Check, Command, Kind, Machine, Node, PendingCsr, Phase, Reason, State, text,
};

use crate::model::time::minutes;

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
        Cause("node-unlinked"),
        "It has no address to be matched by, and Nodes with no Machine and no providerID have joined since it was made.",
        without_address,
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

fn without_address(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let machine = host.machine;
    if !machine.addresses.is_empty() {
        return None;
    }
    let is_unlinked = |node: &&&Node| {
        node.provider_id.is_none()
            && node.api().is_none()
            && node.meta.created > machine.meta.created
    };
    let nodes = text::list(
        cluster
            .strays
            .iter()
            .filter(is_unlinked)
            .map(|node| &node.meta.name),
    );
    let summary = format!(
        "It has no address to be matched by. Node {nodes} has joined since, with no Machine and no providerID."
    );
    let advice = "Do not delete it. Find which Node is on its host, and give that Node the Machine's providerID.";
    (!nodes.is_empty()).then(|| Diagnosis::new(summary, "", advice))
}

fn unapproved(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Diagnosis> {
    let PendingCsr { name, node, .. } = pending_csr(cluster, host.machine)?;
    let advice = Advice::to_run(
        if host.machine.api().is_openshift() {
            "The machine-approver's log says why it did not approve. If the request is genuine"
        } else {
            "If the request is genuine"
        },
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
        let advice = (!host.machine.interruptible).then(|| {
            host.in_cloud()
                .advice(VmDeed::Show, "Look at the VM in the cloud, and start it")
        });
        Diagnosis::new(summary, "", advice.unwrap_or_default())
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
        "No Node is linked to it."
    };
    let is_serving_peer =
        |peer: &Host<'_>| peer.machine.control_plane && peer.machine.node_ref.is_some();
    let is_first = host.machine.control_plane
        && host.machine.cluster_api().is_some()
        && !cluster.hosts.iter().any(is_serving_peer);
    let advice = match is_first {
        true => {
            "It is the first control-plane host, so its API server has never come up. Read its boot log, and check that the control-plane endpoint leads to it."
        }
        false => {
            "Read the VM's console: it must fetch its boot configuration and reach the API server."
        }
    };
    let console = host
        .in_cloud()
        .hint(VmDeed::ShowConsole, "To see the console");
    let mut diagnosis = Diagnosis::new(summary, "", Advice::new(advice).and(console));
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
        Cause::INSTANCE_DOWN if machine.interruptible => replace(
            host,
            "Replace the Machine, since a spot VM may never start again. ",
        ),
        Cause::INSTANCE_DOWN if host.seen().is_some() => ManualStep::StartVm.by(host
            .in_cloud()
            .advice(VmDeed::Start, "Start the VM in the cloud")),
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
        Some(Reason::HostDown) if machine.interruptible => draft.noting_a_reclaim(cluster, host),
        Some(reason) => draft.because(reason, cluster, Some(machine)),
        None if had_one => draft.noting_a_reclaim(cluster, host),
        None if cause == NEVER_JOINED => {
            draft.citing(reason::of_later_life(cluster, host), cluster, Some(machine))
        }
        None => draft,
    })
}
