//! Why a drain does not finish: which pod, which budget, and whether waiting can help.

use super::diagnosis::Diagnosis;
use crate::decide::advice::way_past::fix_command;
use crate::decide::join::{Cluster, Host};
use crate::model::Action;
use crate::model::{
    Advice, Command, DeletionStage, Kind, Machine, Node, Pdb, Pod, SignedDuration, text,
};

const PODS_EXPLAINED: usize = 5;
const BACKED_OFF: &str = "The controller waits longer after each refusal, for up to 17 minutes, and then goes on by itself.";
const TERMINATION_OVERDUE: SignedDuration = SignedDuration::from_mins(5);

pub fn is_blocked(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let machine = host.machine;
    match (machine.reported_stage(), host.node) {
        (Some((DeletionStage::Faulted, _)), node) => {
            node.is_some_and(|node| !cluster.pods_to_evict(node).is_empty())
        }
        (Some((step, _)), _) => *step == DeletionStage::Draining,
        (None, Some(node)) => {
            !cluster.pods_to_evict(node).is_empty()
                || (!cluster.knows_pods_of(node) && !machine.drained)
        }
        (None, None) => !host.nodes_known && machine.node_ref.is_some() && !machine.drained,
    }
}

/// What keeps one pod on the Node, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// The eviction API refuses a pod that two budgets cover.
    TwoPdbs,
    ImpossiblePdb,
    ExhaustedPdb,
    Terminating,
    NothingKnown,
}

fn obstacle<'a>(cluster: &Cluster<'a>, pod: &Pod) -> (Obstacle, Vec<&'a Pdb>) {
    let pdbs = cluster.pdbs_of(pod);
    let obstacle = match pdbs.as_slice() {
        _ if pod.meta.deleted.is_some() => Obstacle::Terminating,
        [_, _, ..] => Obstacle::TwoPdbs,
        [pdb] if pdb.disruptions_allowed.is_some_and(|allowed| allowed > 0) => {
            Obstacle::NothingKnown
        }
        [pdb] if pdb.can_never_allow() => Obstacle::ImpossiblePdb,
        [_] => Obstacle::ExhaustedPdb,
        [] => Obstacle::NothingKnown,
    };
    (obstacle, pdbs)
}

fn rule(pdb: &Pdb) -> String {
    let limit = match (pdb.min_available, pdb.max_unavailable) {
        (Some(minimum), _) => format!("minAvailable {minimum}"),
        (None, Some(maximum)) => format!("maxUnavailable {maximum}"),
        (None, None) => "no limit set".to_owned(),
    };
    match pdb.expected_pods {
        Some(expected) => format!("{limit}, {}", text::count(expected as usize, "pod")),
        None => limit,
    }
}

/// The pods whose being unready is why a budget allows no disruption.
fn advice_on_short_budget<'a>(cluster: &Cluster<'a>, pod: &Pod, pdbs: &[&'a Pdb]) -> Advice {
    let unready: Vec<&str> = pdbs
        .iter()
        .flat_map(|pdb| cluster.unready_pods_under(pdb))
        .map(|other| other.meta.name.as_str())
        .filter(|name| *name != pod.meta.name)
        .collect();
    let in_its_namespace = |words| Command::beside_nodes_in(&pod.meta.namespace, words);
    match unready.first() {
        Some(first) => Advice::to_run(
            format!(
                "The budget is short because pod {} is not Ready. See why",
                text::list(&unready)
            ),
            in_its_namespace("describe pod").value(first),
        ),
        None => Advice::to_run(
            "It clears once the workload's other pods are healthy",
            in_its_namespace("get pods -o wide"),
        ),
    }
}

fn of_pod<'a>(cluster: &Cluster<'a>, pod: &Pod, obstacle: Obstacle, pdbs: &[&'a Pdb]) -> Diagnosis {
    let name = pod.meta.path();
    let names = text::list(pdbs.iter().map(|pdb| pdb.meta.path()));
    let rules = text::list(pdbs.iter().map(|pdb| rule(pdb)));
    let protected = format!("pod {name}, budget {names}");
    let in_its_namespace = |words| Command::beside_nodes_in(&pod.meta.namespace, words);
    let diagnosis = match obstacle {
        Obstacle::TwoPdbs => Diagnosis::new(
            format!("Pod {name} can never be evicted: PodDisruptionBudgets {names} both cover it."),
            protected,
            Advice::to_run(
                "Change the selectors so that one budget covers the pod",
                in_its_namespace("get pdb"),
            ),
        ),
        Obstacle::ImpossiblePdb => Diagnosis::new(
            format!("Pod {name} can never be evicted under PodDisruptionBudget {names} ({rules})."),
            protected,
            Advice::to_run(
                "Ask the workload's owner to add a replica or relax the budget",
                in_its_namespace("get pdb"),
            ),
        ),
        Obstacle::ExhaustedPdb => Diagnosis::new(
            format!(
                "Pod {name} cannot be evicted while PodDisruptionBudget {names} ({rules}) allows no disruption."
            ),
            protected,
            advice_on_short_budget(cluster, pod, pdbs),
        ),
        Obstacle::Terminating => {
            let held = if pod.finalizers.is_empty() {
                String::new()
            } else {
                format!(", held by finalizer {}", text::list(&pod.finalizers))
            };
            Diagnosis::new(
                format!("Pod {name} was evicted but has not terminated{held}."),
                format!("pod {name}"),
                Advice::to_run(
                    "Check the kubelet and the pod",
                    in_its_namespace("describe pod").value(&pod.meta.name),
                ),
            )
        }
        Obstacle::NothingKnown if !pdbs.is_empty() => Diagnosis::new(
            format!(
                "Pod {name} has not been evicted, though PodDisruptionBudget {names} now allows it."
            ),
            format!("pod {name}"),
            BACKED_OFF,
        ),
        Obstacle::NothingKnown => Diagnosis::new(
            format!("Pod {name} has not been evicted."),
            format!("pod {name}"),
            "No budget is known to protect it. See the controller's Events for the eviction's error.",
        ),
    };
    Diagnosis {
        is_hopeless: obstacle <= Obstacle::ImpossiblePdb,
        ..diagnosis
    }
}

pub fn diagnosis(cluster: &Cluster<'_>, host: &Host<'_>) -> Diagnosis {
    let name = host.machine.node_ref.as_ref().map_or("", |node| &node.name);
    match host.node {
        Some(_) if has_backed_off(cluster, host) => {
            let wake = Advice::to_run(
                "To wake it now",
                fix_command(&host.object(), cluster.policy),
            );
            let is_offered = cluster.policy.may_finish(host.machine)
                && !host.machine.control_plane
                && !cluster.wants(Action::Nudge, host);
            Diagnosis::new(
                "The PodDisruptionBudget that blocked its drain no longer does, and the controller has not tried again yet.",
                "",
                Advice::new(BACKED_OFF).and(if is_offered { wake } else { Advice::default() }),
            )
        }
        Some(node) if !cluster.pods_to_evict(node).is_empty() => of_node(cluster, node),
        node => by_its_controller(host.machine)
            .unwrap_or_else(|| of_unseen_pods(node.map_or(name, |node| &node.meta.name))),
    }
}

/// Cluster API lists the pods that it cannot evict in a condition, each after a bullet.
fn by_its_controller(machine: &Machine) -> Option<Diagnosis> {
    let (_, words) = machine.reported_stage()?;
    let pods = words
        .split("* ")
        .skip(1)
        .filter(|line| line.starts_with("Pod"));
    let pods: Vec<String> = pods
        .take(PODS_EXPLAINED)
        .map(|line| text::cut(line, 250))
        .collect();
    let (first, _) = pods.first()?.split_once(": ")?;
    let advice = match words.contains("disruption budget") {
        true => {
            "Ask each workload's owner to add a replica, or to relax its budget. The drain then goes on by itself."
        }
        false => {
            "Look at those pods in the workload cluster. The drain goes on by itself once they have ended."
        }
    };
    Some(Diagnosis::new(
        format!("Its controller cannot drain it. {}", pods.join("; ")),
        first,
        advice,
    ))
}

/// Its Node has pods to evict, the budgets were read, and nothing holds any of the pods.
pub fn is_free(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let Some(node) = host.node.filter(|node| node.ready) else {
        return false;
    };
    let pods = cluster.pods_to_evict(node);
    !pods.is_empty()
        && cluster.snapshot.has_all(Kind::Pdbs)
        && pods
            .iter()
            .all(|pod| obstacle(cluster, pod).0 == Obstacle::NothingKnown)
}

/// OpenShift's controller retries a refused eviction until its time is up, and then names only the time.
fn is_of_a_budget(complaint: &str) -> bool {
    complaint.contains("disruption budget")
        || (complaint.contains("error when evicting")
            && complaint.contains("global timeout reached"))
}

/// It is free, and a budget is the last thing that its controller complained of.
pub fn has_backed_off(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let complaints = cluster
        .events_about(host.machine)
        .into_iter()
        .filter(|event| event.is_complaint());
    let last = complaints
        .max_by_key(|event| event.last_seen)
        .map(|event| &event.message);
    last.or(host.machine.controller_error.as_ref())
        .is_some_and(|words| is_of_a_budget(words))
        && is_free(cluster, host)
}

pub fn is_held_by_a_budget(cluster: &Cluster<'_>, node: &Node) -> bool {
    let pods = cluster.pods_to_evict(node);
    pods.iter()
        .any(|pod| obstacle(cluster, pod).0 <= Obstacle::ExhaustedPdb)
}

/// Some pod is held by a budget, or has long outlived its eviction. Otherwise the drain may well be moving.
pub fn is_at_a_standstill(cluster: &Cluster<'_>, node: &Node) -> bool {
    // A pod's deletionTimestamp is the end of its grace period.
    let is_overdue = |pod: &Pod| {
        pod.meta
            .deleted
            .is_some_and(|deadline| cluster.age_of(deadline) > TERMINATION_OVERDUE)
    };
    is_held_by_a_budget(cluster, node)
        || cluster
            .pods_to_evict(node)
            .iter()
            .any(|pod| is_overdue(pod))
}

pub fn of_node(cluster: &Cluster<'_>, node: &Node) -> Diagnosis {
    let pods = cluster.pods_to_evict(node);
    let mut blocked: Vec<_> = pods
        .iter()
        .map(|pod| (obstacle(cluster, pod), *pod))
        .collect();
    blocked.sort_by_cached_key(|((obstacle, _), pod)| (*obstacle, pod.meta.path()));
    let mut diagnoses = blocked
        .iter()
        .map(|((obstacle, pdbs), pod)| of_pod(cluster, pod, *obstacle, pdbs));
    let Some(mut worst) = diagnoses.next() else {
        return of_unseen_pods(&node.meta.name);
    };

    worst.evidence.extend(
        diagnoses
            .take(PODS_EXPLAINED - 1)
            .map(|diagnosis| diagnosis.summary),
    );
    worst
        .evidence
        .push(format!("{} left to evict.", text::count(pods.len(), "pod")));
    if !cluster.snapshot.is_workload() && !cluster.snapshot.has_all(Kind::Pdbs) {
        worst
            .evidence
            .push("PodDisruptionBudgets were not all collected.".to_owned());
    }
    worst
}

fn of_unseen_pods(node: &str) -> Diagnosis {
    let listing = Command::beside_nodes("get pods -A --field-selector")
        .value(&format!("spec.nodeName={node}"));
    Diagnosis::new(
        "The drain has not finished.",
        "",
        Advice::to_run(
            "See what is left on the Node, and which budget covers it",
            listing,
        ),
    )
}
