//! What `fix` would do to each object, from passes that write nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::preflight::hindrances;
use super::select::{Selection, has_lasting_finding};
use crate::decide::{self, Decision};
use crate::engine::auditor::Auditor;
use crate::engine::outcome::Pass;
use crate::model::time::after;
use crate::model::{
    Action, ByHand, ClusterId, Failure, Fix, Goal, Hindrance, Member, NoPromise, Object, Promise,
    SignedDuration, StepId, Timestamp, text,
};

const DELETION: [Action; 3] = [
    Action::DeleteInstance,
    Action::SkipDrain,
    Action::ReleaseFinalizer,
];

/// What a person has typed.
pub struct Order<'a> {
    pub names: &'a [String],
    pub waivers: &'a BTreeSet<String>,
    pub timeout: SignedDuration,
}

pub struct Batch {
    pub pass: Pass,
    pub members: Vec<Member>,
    /// By object id.
    pub hindrances: BTreeMap<String, Vec<Hindrance>>,
    /// What each health check around the members would do.
    pub health_checks: Vec<String>,
    /// It finishes a Cluster that is being deleted.
    pub is_teardown: bool,
    pub(super) timeout: SignedDuration,
}

impl Batch {
    /// Leaves the auditor's policy pointed at those very objects.
    pub async fn plan(auditor: &mut Auditor, order: &Order<'_>) -> Result<Self, Failure> {
        let policy = &mut auditor.collector.policy;
        (policy.fixes, policy.only, policy.by_hand) = Default::default();
        policy.explained = order.names.to_vec();
        let mut pass = auditor.pass().await?;
        let selection = Selection::of(&pass, &auditor.collector.policy, order.names)?;

        let policy = &mut auditor.collector.policy;
        policy.explained = Vec::from_iter(selection.ids());
        policy.cluster_api.fix_teardown |= selection.is_teardown();
        policy.by_hand = Some(ByHand {
            proposed_waivers: order.waivers.clone(),
            ..ByHand::default()
        });
        // A group's Machines have not been read as closely, and a waiver can change what must be read.
        if !selection.candidates.is_empty() || !order.waivers.is_empty() {
            pass = auditor.pass().await?;
        }

        let collector = &auditor.collector;
        let facts = || pass.reading.facts(&collector.policy);
        let (_, decisions) = pass.reading.decide(&collector.policy);
        let hindrances = auditor
            .stop
            .interrupts(hindrances(collector, &pass))
            .await?;
        let planner = Planner {
            pass: &pass,
            clusters: decisions
                .iter()
                .flat_map(Decision::needs)
                .map(|(task, _)| (task.object.id.clone(), task.cluster.clone()))
                .collect(),
            deletions: facts().flat_map(decide::deletions_ahead).collect(),
            hindrances: &hindrances,
            deadline: after(collector.api.now(), order.timeout),
        };
        Ok(Self {
            members: planner.members(&selection),
            health_checks: facts().flat_map(decide::health_checks_around).collect(),
            is_teardown: selection.is_teardown(),
            timeout: order.timeout,
            hindrances,
            pass,
        })
    }
}

struct Planner<'a> {
    pass: &'a Pass,
    /// By the id of each object that has a fix which no guard holds.
    clusters: BTreeMap<String, ClusterId>,
    deletions: BTreeMap<String, (ClusterId, Vec<StepId>)>,
    hindrances: &'a BTreeMap<String, Vec<Hindrance>>,
    deadline: Timestamp,
}

impl Planner<'_> {
    fn members(&self, selection: &Selection) -> Vec<Member> {
        let mut members: BTreeMap<&str, Member> = BTreeMap::new();
        let member = |id: &str, name: &str, promise| Member {
            id: id.to_owned(),
            name: name.to_owned(),
            promise: self.unless_hindered(id, promise),
        };
        for (id, name) in &selection.candidates {
            let is_pause = self
                .pass
                .fixes_of(id)
                .any(|fix| fix.action == Action::PauseHealthCheck);
            let is_at_fault =
                self.pass.fixes_of(id).next().is_some() || has_lasting_finding(self.pass, id);
            let promise = match self.deletions.get(id) {
                Some((cluster, _)) if selection.is_teardown() => {
                    Ok(self.to_finish(id, cluster, Goal::Gone))
                }
                _ => self.promise_of_fixes(id),
            };
            // A pause that is still needed is no part of the plan, and is told at the end.
            let belongs = if is_pause {
                promise.is_ok()
            } else {
                is_at_fault || (selection.is_teardown() && promise.is_ok())
            };
            if belongs {
                members.insert(id, member(id, name, promise));
            }
        }
        for (id, name) in &selection.named {
            members.insert(id, member(id, name, self.promise_of_fixes(id)));
        }
        for replaced in &selection.replaced {
            let Object { id, name, .. } = &replaced.object;
            members.insert(
                id,
                member(
                    id,
                    name,
                    Ok(self.to_finish(id, &replaced.cluster, Goal::Replaced(replaced.set.clone()))),
                ),
            );
        }
        for name in &selection.gone {
            let words = "no longer exists; machine-auditor history says what became of it";
            members.insert(
                name,
                member(name, name, Err(NoPromise::Well(words.to_owned()))),
            );
        }
        if members.is_empty() {
            for Object { id, name, .. } in &selection.groups {
                members.insert(id, member(id, name, self.promise_of_fixes(id)));
            }
        }
        let mut members: Vec<Member> = members.into_values().collect();
        members.sort_by(|one, other| one.name.cmp(&other.name));
        members
    }

    fn unless_hindered(
        &self,
        id: &str,
        promise: Result<Promise, NoPromise>,
    ) -> Result<Promise, NoPromise> {
        let hindrances = self.hindrances.get(id).into_iter().flatten();
        let lasting =
            text::list(hindrances.filter(|it| it.until.is_none_or(|until| until > self.deadline)));
        if lasting.is_empty() {
            promise
        } else {
            Err(NoPromise::Held(lasting))
        }
    }

    /// For a Machine whose deletion is under way, or is about to be.
    fn to_finish(&self, id: &str, cluster: &ClusterId, goal: Goal) -> Promise {
        let fixes = self
            .pass
            .fixes_of(id)
            .filter(|fix| fix.action.ends_a_deletion());
        let pauses = fixes
            .flat_map(|fix| fix.steps.clone())
            .filter(StepId::is_pause);
        let ahead = self
            .deletions
            .get(id)
            .map(|(_, steps)| steps.clone())
            .unwrap_or_default();
        let cleanups = self.pass.cleanups_of(id).flat_map(|fix| fix.steps.clone());
        Promise {
            cluster: cluster.clone(),
            goal,
            actions: DELETION.into(),
            steps: pauses.chain(ahead).chain(cleanups).collect(),
            follows_controller: true,
            leaves_held: None,
        }
    }

    fn promise_of_fixes(&self, id: &str) -> Result<Promise, NoPromise> {
        let mut clear: Vec<&Fix> = self
            .pass
            .fixes_of(id)
            .filter(|fix| fix.held_by().is_empty())
            .collect();
        let Some(cluster) = self.clusters.get(id).filter(|_| !clear.is_empty()) else {
            return Err(self.why_no_promise(id));
        };
        if clear.iter().any(|fix| fix.action == Action::Replace) {
            clear.retain(|fix| fix.action == Action::Replace);
        }
        let steps: Vec<StepId> = clear.iter().flat_map(|fix| fix.steps.clone()).collect();
        let mut actions: BTreeSet<Action> = clear.iter().map(|fix| fix.action).collect();
        let follows_controller =
            actions.contains(&Action::Replace) || actions.contains(&Action::Nudge);
        let goal = Self::goal(&steps);
        if matches!(goal, Goal::Gone | Goal::Replaced(_)) {
            actions.extend(DELETION);
        }
        Ok(Promise {
            cluster: cluster.clone(),
            leaves_held: self
                .pass
                .hold_on(id)
                .filter(|_| matches!(goal, Goal::Steps(_))),
            goal,
            actions,
            steps,
            follows_controller,
        })
    }

    fn goal(steps: &[StepId]) -> Goal {
        let ends_deletion =
            |step: &StepId| matches!(step, StepId::RemoveFinalizer | StepId::ReleasePart { .. });
        let set = steps.iter().find_map(|step| match step {
            StepId::DeleteMachine { set } => Some(set),
            _ => None,
        });
        match set {
            Some(set) => Goal::Replaced(set.clone()),
            None if steps.iter().any(ends_deletion) => Goal::Gone,
            None if steps.contains(&StepId::Nudge) => Goal::Ready,
            None => {
                let lasts =
                    |step: &&StepId| !step.is_pause() && !matches!(step, StepId::PowerOff { .. });
                Goal::Steps(steps.iter().filter(lasts).cloned().collect())
            }
        }
    }

    fn why_no_promise(&self, id: &str) -> NoPromise {
        match self.pass.fixes_of(id).next() {
            Some(fix) => NoPromise::Held(format!("{} is held: {}", fix.action, fix.detail)),
            None if self
                .pass
                .report
                .findings
                .iter()
                .any(|finding| finding.object.id == id) =>
            {
                NoPromise::Held(
                    "the auditor has no fix for this; the next step is above".to_owned(),
                )
            }
            None => match self.pass.cloud_error_for(id) {
                Some(error) => NoPromise::Held(format!(
                    "it has no finding, but its cloud could not be read: {error}"
                )),
                None => NoPromise::Well("has no finding, so there is nothing to fix".to_owned()),
            },
        }
    }
}
