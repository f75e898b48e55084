//! Why a drain does not finish: which pod, which budget, and whether waiting can help.

use super::stuck_deleting::Story;
use crate::decide::join::{Fleet, Member};
use crate::model::text::{self, shell_word};
use crate::model::{Budget, DeletionStep, Pod, Source};

const PODS_EXPLAINED: usize = 5;

pub fn is_blocked(fleet: &Fleet<'_>, member: &Member<'_>) -> bool {
    let machine = member.machine;
    match (&machine.reported_step, member.node) {
        (Some((DeletionStep::Faulted, _)), node) => node.is_some_and(|node| !fleet.pods_to_evict(node).is_empty()),
        (Some((step, _)), _) => *step == DeletionStep::Draining,
        (None, Some(node)) => {
            !fleet.pods_to_evict(node).is_empty() || (!fleet.snapshot.knows_pods_of(node) && !machine.drained)
        }
        (None, None) => !member.nodes_known && machine.node_ref.is_some() && !machine.drained,
    }
}

/// What keeps one pod on the Node, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    /// The eviction API refuses a pod that two budgets cover.
    TwoBudgets,
    ImpossibleBudget,
    ExhaustedBudget,
    Terminating,
    NothingKnown,
}

/// It asks for as many pods as there are, so even a healthy workload allows no eviction.
fn can_never_allow(budget: &Budget) -> bool {
    let expected = budget.expected_pods.filter(|expected| *expected > 0);
    let needs_all = budget.min_available.is_some_and(|minimum| match expected {
        Some(expected) => minimum.of(expected) >= u64::from(expected),
        None => minimum == crate::model::Amount::Percent(100),
    });
    needs_all || budget.max_unavailable.is_some_and(|maximum| maximum.of(expected.unwrap_or(1)) == 0)
}

fn obstacle<'a>(fleet: &Fleet<'a>, pod: &Pod) -> (Obstacle, Vec<&'a Budget>) {
    let covers = |budget: &&Budget| {
        budget.home == pod.home
            && budget.meta.namespace == pod.meta.namespace
            && budget.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    };
    let budgets: Vec<&Budget> = fleet.snapshot.budgets.iter().filter(covers).collect();
    let obstacle = match budgets.as_slice() {
        _ if pod.meta.deleted.is_some() => Obstacle::Terminating,
        [_, _, ..] => Obstacle::TwoBudgets,
        [budget] if budget.disruptions_allowed.is_some_and(|allowed| allowed > 0) => Obstacle::NothingKnown,
        [budget] if can_never_allow(budget) => Obstacle::ImpossibleBudget,
        [_] => Obstacle::ExhaustedBudget,
        [] => Obstacle::NothingKnown,
    };
    (obstacle, budgets)
}

fn rule(budget: &Budget) -> String {
    let limit = match (budget.min_available, budget.max_unavailable) {
        (Some(minimum), _) => format!("minAvailable {minimum}"),
        (None, Some(maximum)) => format!("maxUnavailable {maximum}"),
        (None, None) => "no limit set".to_owned(),
    };
    match budget.expected_pods {
        Some(expected) => format!("{limit}, {}", text::count(expected as usize, "pod")),
        None => limit,
    }
}

fn pod_story(pod: &Pod, obstacle: Obstacle, budgets: &[&Budget]) -> Story {
    let name = pod.meta.path();
    let names = text::list(budgets.iter().map(|budget| budget.meta.path()));
    let rules = text::list(budgets.iter().map(|budget| rule(budget)));
    let protected = format!("pod {name}, budget {names}");
    let namespace = shell_word(&pod.meta.namespace);
    let story = match obstacle {
        Obstacle::TwoBudgets => Story::new(
            format!("Pod {name} can never be evicted: PodDisruptionBudgets {names} both cover it."),
            protected,
            format!("Change the selectors so that one budget covers the pod: oc -n {namespace} get pdb"),
        ),
        Obstacle::ImpossibleBudget => Story::new(
            format!("Pod {name} can never be evicted under PodDisruptionBudget {names} ({rules})."),
            protected,
            format!("Ask the workload's owner to add a replica or relax the budget: oc -n {namespace} get pdb"),
        ),
        Obstacle::ExhaustedBudget => Story::new(
            format!("Pod {name} cannot be evicted while PodDisruptionBudget {names} ({rules}) allows no disruption."),
            protected,
            format!("It clears once the workload's other pods are healthy: oc -n {namespace} get pods -o wide"),
        ),
        Obstacle::Terminating => {
            let held = if pod.finalizers.is_empty() {
                String::new()
            } else {
                format!(", held by finalizer {}", text::list(&pod.finalizers))
            };
            Story::new(
                format!("Pod {name} was evicted but has not terminated{held}."),
                format!("pod {name}"),
                format!("Check the kubelet and the pod: oc -n {namespace} describe pod {}", shell_word(&pod.meta.name)),
            )
        }
        Obstacle::NothingKnown => Story::new(
            format!("Pod {name} has not been evicted."),
            format!("pod {name}"),
            "No budget is known to protect it. See the controller's DrainRequeued Events for the eviction's error.",
        ),
    };
    Story { is_hopeless: obstacle <= Obstacle::ImpossibleBudget, ..story }
}

pub fn story(fleet: &Fleet<'_>, member: &Member<'_>) -> Story {
    let pods = member.node.map(|node| fleet.pods_to_evict(node)).unwrap_or_default();
    let mut blocked: Vec<_> = pods.iter().map(|pod| (obstacle(fleet, pod), *pod)).collect();
    blocked.sort_by_cached_key(|((obstacle, _), pod)| (*obstacle, pod.meta.path()));
    let mut stories = blocked.iter().map(|((obstacle, budgets), pod)| pod_story(pod, *obstacle, budgets));
    let Some(mut worst) = stories.next() else { return unseen_story(fleet, member) };

    worst.evidence.extend(stories.take(PODS_EXPLAINED - 1).map(|story| story.summary));
    worst.evidence.push(format!("{} left to evict.", text::count(pods.len(), "pod")));
    if member.machine.home.is_empty() && !fleet.snapshot.is_whole(Source::Budgets) {
        worst.evidence.push("PodDisruptionBudgets were not all collected.".to_owned());
    }
    worst
}

fn unseen_story(fleet: &Fleet<'_>, member: &Member<'_>) -> Story {
    let node = member.node.map(|node| &node.meta.name).or(member.machine.node_ref.as_ref().map(|node| &node.name));
    let listing =
        node.map(|node| format!("oc get pods -A --field-selector {}", shell_word(&format!("spec.nodeName={node}"))));
    let was_read = member.node.is_some_and(|node| fleet.snapshot.knows_pods_of(node));
    Story::new(
        if was_read {
            "The drain has not finished."
        } else {
            "The drain has not finished; the Node's pods were not collected."
        },
        "",
        format!("See what is left on the Node, and which budget covers it: {}", listing.unwrap_or_default()),
    )
}
