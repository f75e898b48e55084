use super::{Definition, has_machines_and_nodes};
use crate::decide::advice::{evidence_of_illness, replace};
use crate::decide::draft::Draft;
use crate::decide::join::{Fleet, Member};
use crate::model::text::shell_word;
use crate::model::{Age, Cause, Check, Machine, Node, PendingCsr, Phase, Source};

pub const DEFINITION: Definition = Definition {
    check: Check::NodeMissing,
    when: "A Machine stays Provisioned, or its `nodeRef` names no Node.",
    ages: &[Age::NeverJoined, Age::NodeMissing],
    causes: &[
        (Cause::NodeDeleted, "It had a Node, which was deleted."),
        (Cause::NodeUnlinked, "A Node that looks like its own has joined, but was never linked to it."),
        (Cause::CsrPending, "Its kubelet's certificate request has not been approved."),
        (Cause::InstanceDown, "Its VM is stopped or in error."),
        (Cause::NeverJoined, "No Node has registered, and nothing shows why."),
    ],
    fixes: &[],
    exclusive: true,
    can_run: has_machines_and_nodes,
    run: |fleet| {
        let missing = fleet.living().filter(|it| it.lost_its_node() || it.machine.phase == Phase::Provisioned);
        missing.map(|it| diagnose(fleet, it)).collect()
    },
};

fn likely_node<'a>(fleet: &Fleet<'a>, member: &Member<'a>) -> Option<&'a Node> {
    let machine = member.machine;
    let shares_address = |node: &&Node| {
        node.home == machine.home
            && (is_known_as(machine, &node.meta.name) || node.addresses.iter().any(|it| machine.addresses.contains(it)))
    };
    member.node.or_else(|| fleet.strays.iter().copied().find(shares_address))
}

/// The kubelet may use the Machine's name or one of its addresses, with or without a domain.
fn is_known_as(machine: &Machine, node_name: &str) -> bool {
    let short = node_name.split('.').next().unwrap_or(node_name);
    std::iter::once(&machine.meta.name).chain(&machine.addresses).any(|name| name == node_name || name == short)
}

fn pending_csr<'a>(fleet: &Fleet<'a>, machine: &Machine) -> Option<&'a PendingCsr> {
    fleet.snapshot.pending_csrs.iter().rfind(|csr| machine.home.is_empty() && is_known_as(machine, &csr.node))
}

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Draft {
    let machine = member.machine;
    let mut evidence = evidence_of_illness(fleet, member);
    let (cause, summary, advice) = if let Some(node) = machine.node_ref.as_ref().filter(|_| member.lost_its_node()) {
        let advice = format!("Restart the kubelet on the VM and it registers again. Otherwise: {}", replace(member));
        (Cause::NodeDeleted, format!("Its Node {} was deleted.", node.name), advice)
    } else if let Some(node) = likely_node(fleet, member) {
        let advice =
            "Nodes are linked by providerID, or else by first internal IP: compare both on the Machine and the Node.";
        (
            Cause::NodeUnlinked,
            format!("Node {} looks like its own, but is not linked to it.", node.meta.name),
            advice.to_owned(),
        )
    } else if let Some(csr) = pending_csr(fleet, machine) {
        let advice = format!(
            "The machine-approver's log says why it did not approve. If the request is genuine: oc adm certificate approve {}",
            shell_word(&csr.name)
        );
        (Cause::CsrPending, format!("CSR {} for Node {} has not been approved.", csr.name, csr.node), advice)
    } else if member.seen().is_some_and(|seen| seen.state().is_down()) {
        (
            Cause::InstanceDown,
            "Its VM is down, so no Node has joined.".to_owned(),
            "Start the VM in the cloud.".to_owned(),
        )
    } else {
        if machine.home.is_empty() && !fleet.snapshot.is_whole(Source::Csrs) {
            evidence.push("Certificate requests were not collected.".to_owned());
        }
        let advice = "Read the VM's console: it must fetch its boot configuration and reach the API server.";
        (Cause::NeverJoined, "No Node has joined from its VM.".to_owned(), advice.to_owned())
    };
    let had_one = cause == Cause::NodeDeleted;
    Draft {
        own_since: machine.meta.created.filter(|_| !had_one),
        age: Some(if had_one { Age::NodeMissing } else { Age::NeverJoined }),
        evidence,
        advice,
        ..Draft::about(member, Check::NodeMissing, cause, summary)
    }
}
