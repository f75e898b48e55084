//! Whether what a plan promised can be seen to hold.

use std::collections::BTreeMap;

use crate::decide::facts::Facts;
use crate::decide::join::{Cluster, Replacement, join};
use crate::decide::memory::effects::is_done;
use crate::model::time::whole_seconds;
use crate::model::{Goal, Member, StepId, text};

pub enum Sight {
    Reached(String),
    /// It was reached but for a step that was refused.
    FellShort(String),
    /// The Machine is gone. With the id and the name of its successor, once there is one.
    AwaitsSuccessor(Option<(String, String)>),
    NotYet,
}

/// For the members of this cluster, by id. `is_gone` speaks for every cluster's lists.
pub fn sights(
    facts: Facts<'_>,
    members: &[Member],
    is_gone: impl Fn(&str) -> bool,
) -> BTreeMap<String, Sight> {
    let goals = members.iter().filter_map(|member| {
        let promise = member.promise.as_ref().ok()?;
        (promise.cluster == facts.snapshot.cluster).then_some((member, &promise.goal))
    });
    let goals: Vec<(&Member, &Goal)> = goals.collect();
    if goals.is_empty() {
        return BTreeMap::new();
    }
    let cluster = &join(facts);
    let replacements = replacements(cluster, &goals);
    let sight = |id: &str, goal: &Goal| match goal {
        Goal::Gone | Goal::Replaced(_) if !is_gone(id) => Sight::NotYet,
        Goal::Gone => left_behind(cluster, id).unwrap_or(Sight::Reached("it is gone".to_owned())),
        Goal::Replaced(_) => match replacements
            .iter()
            .find(|it| it.id == id)
            .and_then(|it| it.successor)
        {
            Some(host) if host.node_is_ready() && !host.is_failing() => left_behind(cluster, id)
                .unwrap_or(Sight::Reached(format!(
                    "it was replaced by {}, which is Ready",
                    host.machine.meta.name
                ))),
            successor => Sight::AwaitsSuccessor(
                successor.map(|host| (host.object().id, host.machine.meta.name.clone())),
            ),
        },
        Goal::Ready if cluster.host(id).is_some_and(|host| host.node_is_ready()) => {
            Sight::Reached("it is Ready".to_owned())
        }
        Goal::Steps(steps)
            if steps
                .iter()
                .all(|step| is_done(cluster, id, step) == Some(true)) =>
        {
            Sight::Reached(text::list(steps))
        }
        Goal::Ready | Goal::Steps(_) => Sight::NotYet,
    };
    goals
        .iter()
        .map(|(member, goal)| (member.id.clone(), sight(&member.id, goal)))
        .collect()
}

/// A health check may have deleted a member before the auditor did.
fn replacements<'a>(
    cluster: &'a Cluster<'a>,
    goals: &[(&'a Member, &'a Goal)],
) -> Vec<Replacement<'a, 'a>> {
    let mut replacements = cluster.replacements();
    let began = cluster
        .policy
        .by_hand
        .as_ref()
        .map_or(cluster.now, |by_hand| by_hand.began);
    for (member, goal) in goals {
        let is_going = cluster
            .host(&member.id)
            .is_none_or(|host| host.machine.is_deleting());
        if let Goal::Replaced(set) = goal
            && is_going
            && replacements.iter().all(|it| it.id != member.id)
        {
            replacements.push(Replacement {
                id: &member.id,
                name: &member.name,
                set,
                at: whole_seconds(began),
                successor: None,
            });
        }
    }
    cluster.with_successors(replacements)
}

fn left_behind(cluster: &Cluster<'_>, id: &str) -> Option<Sight> {
    let is_tidying = |step: &StepId| {
        matches!(
            step,
            StepId::DeleteResource { .. }
                | StepId::DeleteNode { .. }
                | StepId::ReleaseIpClaim { .. }
        )
    };
    let attempts = cluster.memory.record(id)?.attempts.iter();
    let mut undone = attempts.filter(|(step, _)| {
        is_tidying(step)
            && cluster.memory.has_given_up(id, step)
            && is_done(cluster, id, step) != Some(true)
    });
    let (step, attempt) = undone.next()?;
    let why = attempt.error.as_deref().unwrap_or("it had no effect");
    Some(Sight::FellShort(format!(
        "it is gone, but the auditor could not {step}: {why}"
    )))
}
