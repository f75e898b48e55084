use super::advice::{evidence_of_illness, replace};
use super::definition::{CheckDefinition, needs_machines_and_nodes};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::Read;
use crate::model::{Advice, Age, Cause, Check, Command, Kind, Machine, Node, PendingCsr, Phase};

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::NodeMissing,
    when: "A Machine stays Provisioned, or its `nodeRef` names no Node.",
    ages: &[Age::NeverJoined, Age::NodeMissing],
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
        (Cause::InstanceDown, "Its VM is stopped or in error."),
        (
            Cause::NeverJoined,
            "No Node has registered, and nothing shows why.",
        ),
    ],
    fixes: &[],
    reads: &[
        Read::MissingVm,
        Read::Events,
        Read::HealthChecks,
        Read::Csrs,
    ],
    exclusive: true,
    evaluation: needs_machines_and_nodes,
    run: |cluster| {
        let missing = cluster
            .living()
            .filter(|host| host.lost_its_node() || host.machine.phase == Phase::Provisioned);
        missing.map(|host| diagnose(cluster, host)).collect()
    },
};

fn likely_node<'a>(cluster: &Cluster<'a>, host: &Host<'a>) -> Option<&'a Node> {
    let machine = host.machine;
    let shares_address = |node: &&Node| {
        is_known_as(machine, &node.meta.name)
            || node
                .addresses
                .iter()
                .any(|address| machine.addresses.contains(address))
    };
    host.node
        .or_else(|| cluster.strays.iter().copied().find(shares_address))
}

/// The kubelet may use the Machine's name or one of its addresses, with or without a domain.
fn is_known_as(machine: &Machine, node_name: &str) -> bool {
    let short = node_name.split('.').next().unwrap_or(node_name);
    std::iter::once(&machine.meta.name)
        .chain(&machine.addresses)
        .any(|name| name == node_name || name == short)
}

fn pending_csr<'a>(cluster: &Cluster<'a>, machine: &Machine) -> Option<&'a PendingCsr> {
    cluster
        .snapshot
        .pending_csrs
        .iter()
        .rfind(|csr| is_known_as(machine, &csr.node))
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let machine = host.machine;
    let mut evidence = evidence_of_illness(cluster, host);
    let (cause, summary, advice) = if let Some(node) =
        machine.node_ref.as_ref().filter(|_| host.lost_its_node())
    {
        let advice =
            Advice::new("Restart the kubelet on the VM and it registers again. Otherwise: ")
                .followed_by(replace(host));
        (
            Cause::NodeDeleted,
            format!("Its Node {} was deleted.", node.name),
            advice,
        )
    } else if let Some(node) = likely_node(cluster, host) {
        let advice = "Nodes are linked by providerID, or else by first internal IP: compare both on the Machine and the Node.";
        (
            Cause::NodeUnlinked,
            format!(
                "Node {} looks like its own, but is not linked to it.",
                node.meta.name
            ),
            Advice::new(advice),
        )
    } else if let Some(csr) = pending_csr(cluster, machine) {
        let advice = Advice::to_run(
            "The machine-approver's log says why it did not approve. If the request is genuine",
            Command::oc("adm certificate approve").value(&csr.name),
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
        (
            Cause::InstanceDown,
            "Its VM is down, so no Node has joined.".to_owned(),
            Advice::new("Start the VM in the cloud."),
        )
    } else {
        if !cluster.snapshot.is_workload() && !cluster.snapshot.has_all(Kind::Csrs) {
            evidence.push("Certificate requests were not collected.".to_owned());
        }
        let advice =
            "Read the VM's console: it must fetch its boot configuration and reach the API server.";
        (
            Cause::NeverJoined,
            "No Node has joined from its VM.".to_owned(),
            Advice::new(advice),
        )
    };
    let had_one = cause == Cause::NodeDeleted;
    Draft {
        own_since: machine.meta.created.filter(|_| !had_one),
        age: Some(if had_one {
            Age::NodeMissing
        } else {
            Age::NeverJoined
        }),
        evidence,
        advice,
        ..Draft::about(host, Check::NodeMissing, cause, summary)
    }
}
