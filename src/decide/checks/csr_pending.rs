use std::collections::BTreeMap;

use super::definition::{CheckDefinition, needs_nodes};
use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::time::minutes;
use crate::model::{
    Advice, Age, Cause, Check, Command, Evaluation, Kind, Node, PendingCsr, Severity,
    SignedDuration, text,
};

const CHECK: Check = Check("csr-pending");
const SERVING: Cause = Cause("serving");
const AGE: Age = Age::new("csr-pending", minutes(15));

/// A kubelet that waits asks again every 15 minutes, and an approved request is deleted after an hour.
const MAY_HAVE_BEEN_SERVED: SignedDuration = minutes(75);

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A Ready Node's serving certificate is not approved, so logs, `exec` and metrics fail on it. The finding is about its Machine, \
        or about the Node if it has none. It is `info` once the kubelet has stopped asking. The auditor never approves a request.",
    ages: &[AGE],
    causes: || vec![(SERVING, "The request is for the kubelet's own server.")],
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| match needs_nodes(cluster) {
        Evaluation::Complete => Evaluation::complete_if(cluster.snapshot.has_all(Kind::Csrs)),
        other => other,
    },
    run,
};

fn run(cluster: &Cluster<'_>) -> Vec<Draft> {
    let mut by_node: BTreeMap<&str, Vec<&PendingCsr>> = BTreeMap::new();
    for csr in cluster
        .snapshot
        .pending_csrs
        .iter()
        .filter(|csr| csr.is_serving)
    {
        by_node.entry(&csr.node).or_default().push(csr);
    }
    let with_machine = cluster
        .living()
        .filter_map(|host| Some((Some(host), host.node?)));
    let nodes = with_machine.chain(cluster.strays.iter().map(|node| (None, *node)));
    nodes
        // One that is not Ready has a finding of its own.
        .filter(|(_, node)| node.ready)
        .filter_map(|(host, node)| {
            diagnose(cluster, host, node, by_node.get(node.meta.name.as_str())?)
        })
        .collect()
}

fn diagnose(
    cluster: &Cluster<'_>,
    host: Option<&Host<'_>>,
    node: &Node,
    requests: &[&PendingCsr],
) -> Option<Draft> {
    let newest = requests.iter().max_by_key(|csr| csr.created)?;
    let has_stopped_asking = newest
        .created
        .is_some_and(|asked| cluster.age_of(asked) > MAY_HAVE_BEEN_SERVED);
    let mut summary = format!(
        "The serving certificate of Node {} is not approved ({} pending).",
        node.meta.name,
        text::count(requests.len(), "request")
    );
    // An approver accepts only the addresses that the Machine has.
    let unknown = node
        .addresses
        .iter()
        .filter(|address| host.is_some_and(|host| !host.machine.addresses.contains(address)));
    match text::list(unknown) {
        none if none.is_empty() => {}
        _ if host.is_some_and(|host| host.machine.addresses.is_empty()) => {
            summary += " The Machine has no addresses, so no approver can vouch for the Node's."
        }
        addresses => summary += &format!(" The Machine lacks the Node's address {addresses}."),
    }
    let mut evidence = vec![format!(
        "Pending: {}.",
        text::list(requests.iter().map(|csr| &csr.name))
    )];
    evidence.extend(has_stopped_asking.then(|| {
        "The kubelet has stopped asking, so a later request may have been approved.".to_owned()
    }));
    let draft = match host {
        Some(host) => Draft::about(host, CHECK, SERVING, summary),
        None => Draft::new(CHECK, SERVING, cluster.node_object(node), summary),
    };
    Some(Draft {
        severity: if has_stopped_asking {
            Severity::Info
        } else {
            Severity::Warning
        },
        own_since: requests.iter().filter_map(|csr| csr.created).min(),
        age: Some(AGE),
        evidence,
        advice: Advice::to_run(
            "The approver's log says why it did not approve. Before you do so by hand, check that the request names only this host's addresses",
            Command::beside_nodes("describe csr").value(&newest.name),
        ),
        ..draft
    })
}
