use super::advice::{evidence_of_illness, replace};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_nodes};
use super::draft::{Draft, ManualStep};
use super::{reason, unlinked};
use crate::decide::join::{Cluster, Host};

use crate::model::{Advice, Age, Cause, Check, Command, Kind, Machine, PendingCsr, Phase, Reason};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::NodeMissing,
    when: "A Machine stays Provisioned, or its `nodeRef` names no Node. A bare-metal host that is being remediated or serviced is left out.",
    ages: &[Age::NeverJoined, Age::NodeMissing, Age::HostProvisioning],
    causes: &[
        (Cause::NodeDeleted, "It had a Node, which was deleted."),
        (
            Cause::NodeUnlinked,
            "A Node that looks like its own has joined, but was never linked to it.",
        ),
        (
            Cause::CsrPending,
            "Its kubelet's certificate request has not been approved.",
        ),
        (
            Cause::InstanceDown,
            "Its VM is stopped or in error, as the cloud says or else as its Machine records.",
        ),
        (
            Cause::NeverJoined,
            "No Node has registered, and nothing shows why.",
        ),
    ],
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
            .map(|host| diagnose(cluster, host))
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

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let mut evidence = evidence_of_illness(cluster, host);
    let (mut reason, mut manual) = (None, None);
    let (cause, summary, advice) = if let Some(node) =
        machine.node_ref.as_ref().filter(|_| host.lost_its_node())
    {
        let advice = Advice::new("Restart the kubelet on the VM and it registers again.");
        manual = replace(host, "Otherwise: ");
        (
            Cause::NodeDeleted,
            format!("Its Node {} was deleted.", node.name),
            advice,
        )
    } else if let Some(node) = unlinked::likely_node(cluster, host) {
        let summary;
        (summary, reason) = unlinked::obstacle(machine, node);
        let csr = pending_csr(cluster, machine);
        evidence.extend(csr.map(|csr| {
            format!(
                "Its certificate request {} is pending, as it will be until the two are linked.",
                csr.name
            )
        }));
        let advice = "Nodes are linked by providerID, or else by first internal IP: compare both on the Machine and the Node.";
        (Cause::NodeUnlinked, summary, Advice::new(advice))
    } else if let Some(csr) = pending_csr(cluster, machine) {
        let advice = Advice::to_run(
            "The machine-approver's log says why it did not approve. If the request is genuine",
            Command::beside_nodes("adm certificate approve").value(&csr.name),
        );
        (
            Cause::CsrPending,
            format!(
                "CSR {} for Node {} has not been approved.",
                csr.name, csr.node
            ),
            advice,
        )
    } else if host.seen().is_some_and(|seen| seen.state().is_down()) {
        reason = Some(Reason::HostDown);
        manual = ManualStep::StartVm.by("Start the VM in the cloud.");
        (
            Cause::InstanceDown,
            "Its VM is down, so no Node has joined.".to_owned(),
            Advice::default(),
        )
    } else if let Some(state) = host.recorded_as_down() {
        reason = Some(Reason::HostDown);
        (
            Cause::InstanceDown,
            format!(
                "Its Machine records its VM as {}, so no Node has joined.",
                state.text
            ),
            Advice::new("Look at the VM in the cloud, and start it."),
        )
    } else {
        if !cluster.snapshot.has_all(Kind::Csrs) {
            evidence.push("Certificate requests were not collected.".to_owned());
        }
        let advice =
            "Read the VM's console: it must fetch its boot configuration and reach the API server.";
        (
            Cause::NeverJoined,
            if host.nodes_known {
                "No Node has joined from its VM."
            } else {
                "No Node is linked to it; the Nodes were not collected."
            }
            .to_owned(),
            Advice::new(advice),
        )
    };
    let had_one = cause == Cause::NodeDeleted;
    let draft = Draft {
        own_since: machine.meta.created.filter(|_| !had_one),
        age: Some(match host.metal {
            _ if had_one => Age::NodeMissing,
            Some(_) => Age::HostProvisioning,
            None => Age::NeverJoined,
        }),
        evidence,
        advice,
        manual,
        ..Draft::about(host, Check::NodeMissing, cause, summary)
    };
    match reason {
        Some(reason) => draft.because(reason, cluster, Some(machine)),
        None if had_one => draft.noting_a_reclaim(cluster, host),
        None if cause == Cause::NeverJoined => {
            draft.citing(reason::of_later_life(cluster, host), cluster, Some(machine))
        }
        None => draft,
    }
}
