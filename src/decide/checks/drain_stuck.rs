use std::collections::HashMap;

use super::definition::{CheckDefinition, needs_nodes};
use super::draft::Draft;
use super::drain;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::time::hours;
use crate::model::{Age, Cause, Check, Node, Severity, Update};

const CHECK: Check = Check("drain-stuck");
const AGE: Age = Age::new("drain-stuck", hours(1));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "An update, or the deletion of the Node itself, cannot drain a Node whose Machine is not deleting. It counts at once if a budget can never allow it, \
        or if the updater has given up. While its pods are still leaving, or its age is unknown, it is `info`. \
        The updaters that it knows are the Machine Config Operator, kured, Flatcar's, and any that says in a Machine's condition that it drains.",
    ages: &[AGE],
    causes: || vec![(Cause::DRAIN_BLOCKED, "The Node has pods left to evict.")],
    fixes: &[],
    reads: &[Read::Pods, Read::Pdbs, Read::BudgetPods],
    exclusive: false,
    evaluation: needs_nodes,
    run,
};

fn run(cluster: &Cluster<'_>) -> Vec<Draft> {
    let is_held_still = |node: &&Node| node.may_be_draining();
    let hosts = cluster
        .hosts
        .iter()
        .filter_map(|host| Some((host.node.filter(is_held_still)?.meta.name.as_str(), host)));
    let hosts: HashMap<&str, &Host<'_>> = hosts.collect();
    // The pods of a Node that is not Ready stay for that reason, which has a finding of its own.
    let nodes = cluster
        .snapshot
        .nodes
        .iter()
        .filter(is_held_still)
        .filter(|node| node.ready);
    nodes
        .filter_map(|node| diagnose(cluster, node, hosts.get(node.meta.name.as_str()).copied()))
        .collect()
}

pub fn update_in_conditions(host: &Host<'_>) -> Option<Update> {
    let said = host
        .machine
        .statements
        .iter()
        .find(|said| said.words.to_ascii_lowercase().contains("drain"))?;
    Some(Update {
        by: format!("the owner of condition {}", said.topic),
        is_draining: true,
        drain_error: None,
    })
}

fn diagnose(cluster: &Cluster<'_>, node: &Node, host: Option<&Host<'_>>) -> Option<Draft> {
    if host.is_some_and(|host| {
        host.machine.is_deleting() || !cluster.policy.covers(&host.machine.meta.namespace)
    }) {
        return None;
    }
    let update = node
        .update
        .as_deref()
        .cloned()
        .filter(|update| update.is_draining)
        .or_else(|| update_in_conditions(host?));
    let waiter = match &update {
        Some(update) => format!("An update by {}", update.by),
        None => node
            .meta
            .deleted
            .map(|_| "The Node's own deletion".to_owned())?,
    };
    let update = update.unwrap_or_default();
    let (knows_pods, has_given_up) = (cluster.knows_pods_of(node), update.drain_error.is_some());
    let has_pods = !cluster.pods_to_evict(node).is_empty();
    if knows_pods && !has_pods && !has_given_up {
        return None;
    }
    let diagnosis = drain::of_node(cluster, node);
    let is_certain = diagnosis.is_hopeless || has_given_up;
    let mut draft = Draft {
        own_since: node.meta.deleted.or(node.cordoned_at),
        age: (!is_certain).then_some(AGE),
        is_read_early: true,
        evidence: diagnosis.evidence,
        advice: diagnosis.advice,
        blocker: diagnosis.blocker,
        machine_set: host
            .and_then(|host| host.machine.machine_set.clone())
            .unwrap_or_default(),
        ..Draft::new(
            CHECK,
            Cause::DRAIN_BLOCKED,
            cluster.node_object(node),
            format!("{waiter} waits for its drain. {}", diagnosis.summary),
        )
    };
    draft.evidence.extend(
        update
            .drain_error
            .map(|error| format!("The updater says: {error}")),
    );
    let is_moving = has_pods && !drain::is_at_a_standstill(cluster, node);
    if !is_certain && (is_moving || draft.since(cluster.facts).is_none()) {
        draft.severity = Severity::Info;
    }
    Some(draft)
}
