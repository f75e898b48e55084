//! Looks again and again, until each member of a batch is done, cannot go on, or has run out of time.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Batch;
use super::standing::{Look, Seen};
use crate::decide::{self, Decision, Sight};
use crate::engine::auditor::Auditor;
use crate::engine::outcome::{Pass, Subject};
use crate::model::time::{after, clock, whole_seconds};
use crate::model::{
    Action, ByHand, FixStatus, Goal, Member, NoPromise, Policy, Promise, SignedDuration, Standing,
    StepId, Timestamp,
};
use crate::progress;

const SHORTEST_WAIT: SignedDuration = SignedDuration::from_secs(1);
/// Every look lists the cloud.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_secs(15);
/// One failed read must not end a fix.
const BAD_LOOKS_OUTLASTED: u32 = 2;
/// A controller that shows no progress for this many times `confirmAfter` is not waited for.
const PATIENCE_WITH_CONTROLLERS: i32 = 10;

pub struct Outcome {
    pub standings: Vec<(Member, Standing)>,
    /// The last look that completed.
    pub pass: Pass,
}

#[derive(Default)]
struct Track {
    standing: Option<Standing>,
    stuck_looks: u32,
    /// What it was last stuck on.
    obstacle: Option<Standing>,
}

struct Follower {
    members: Vec<Member>,
    /// By member id.
    tracks: BTreeMap<String, Track>,
    /// The ids of the pauses that were not in the plan.
    pauses: BTreeSet<String>,
    /// The ids of the Machines that the plan saw, without the stand-ins.
    machines: BTreeSet<String>,
    deadline: Timestamp,
    last_change: Timestamp,
}

impl Batch {
    /// Only the steps that the plan shows are taken, and each only for its own object.
    pub async fn see_through(self, auditor: &mut Auditor) -> Outcome {
        let began = auditor.collector.api.now();
        let machines = self.pass.reading.survey.machines();
        let mut follower = Follower {
            machines: machines
                .filter(|machine| !machine.is_stand_in())
                .map(|machine| machine.meta.key())
                .collect(),
            members: self.members,
            tracks: BTreeMap::new(),
            pauses: BTreeSet::new(),
            deadline: after(began, self.timeout),
            last_change: began,
        };
        auditor.collector.policy.by_hand = Some(ByHand {
            began,
            ..ByHand::default()
        });
        let (mut last, mut failed_looks) = (self.pass, 0);
        let why_it_ended = loop {
            follower.agree(&mut auditor.collector.policy);
            match auditor
                .pass()
                .await
                .map_err(|failure| failure.to_string())
                .and_then(|pass| follower.unless_failed(pass))
            {
                Ok(pass) => {
                    let now = auditor.collector.api.now();
                    note_sightings(&mut auditor.collector.policy, &pass, now);
                    follower.take(&pass, &auditor.collector.policy, now);
                    (last, failed_looks) = (pass, 0);
                }
                Err(why) if failed_looks >= BAD_LOOKS_OUTLASTED => break why,
                Err(_) => failed_looks += 1,
            }
            let now = auditor.collector.api.now();
            let Some(until) = follower.next_look(now).filter(|_| now < follower.deadline) else {
                break "the time that --timeout allows has run out".to_owned();
            };
            let longest = auditor
                .collector
                .policy
                .confirm_after
                .clamp(SHORTEST_WAIT, LONGEST_WAIT);
            let wait = until.duration_since(now).clamp(SHORTEST_WAIT, longest);
            if auditor
                .stop
                .interrupts(auditor.collector.api.pause(wait.unsigned_abs()))
                .await
                .is_err()
            {
                break "it was stopped by a signal".to_owned();
            }
        };
        Outcome {
            standings: follower.into_standings(&why_it_ended),
            pass: last,
        }
    }
}

fn note_sightings(policy: &mut Policy, pass: &Pass, now: Timestamp) {
    let (_, decisions) = pass.reading.decide(policy);
    let Some(by_hand) = &mut policy.by_hand else {
        return;
    };
    let earlier = std::mem::take(&mut by_hand.sightings);
    for (key, grounds) in decisions.iter().flat_map(Decision::grounds) {
        let unchanged = earlier.get(key).filter(|(its, _)| its.serve_for(grounds));
        by_hand.sightings.insert(
            key.clone(),
            unchanged
                .cloned()
                .unwrap_or((grounds.clone(), whole_seconds(now))),
        );
    }
}

impl Follower {
    fn standing_of(&self, id: &str) -> Option<&Standing> {
        self.tracks.get(id)?.standing.as_ref()
    }

    /// Those that have not been given up. One that is done can still relapse.
    fn open(&self) -> impl Iterator<Item = (&Member, &Promise)> {
        let promised = self
            .members
            .iter()
            .filter_map(|member| Some((member, member.promise.as_ref().ok()?)));
        promised.filter(|(member, _)| {
            !matches!(
                self.standing_of(&member.id),
                Some(Standing::NotDone(_) | Standing::Unshown(_))
            )
        })
    }

    /// The ledger of a Cluster that has no member is no concern of this run.
    fn unless_failed(&mut self, pass: Pass) -> Result<Pass, String> {
        // A look that has failed may still have set one.
        self.adopt_pauses(&pass);
        let matters = |subject: &Subject| match subject {
            Subject::Run => true,
            Subject::Ledger(cluster) => self.open().any(|(_, promise)| promise.cluster == *cluster),
            Subject::Fix(_) => false,
        };
        match pass.failures.iter().find(|(subject, _)| matters(subject)) {
            Some((_, why)) => Err(why.clone()),
            None => Ok(pass),
        }
    }

    fn agree(&self, policy: &mut Policy) {
        // With that one on, a pause is lifted even when every other fix has ended.
        policy.fixes = self
            .open()
            .flat_map(|(_, promise)| promise.actions.clone())
            .chain([Action::PauseHealthCheck])
            .collect();
        policy.only = self
            .members
            .iter()
            .map(|member| member.id.clone())
            .collect();
        policy.explained.clone_from(&policy.only);
        if let Some(by_hand) = &mut policy.by_hand {
            by_hand.agreed_steps = self
                .open()
                .map(|(member, promise)| {
                    (member.id.clone(), promise.steps.iter().cloned().collect())
                })
                .collect();
        }
    }

    /// Whoever set a pause of the auditor's, this run sees to it.
    fn adopt_pauses(&mut self, pass: &Pass) {
        for snapshot in pass.reading.survey.snapshots() {
            for object in snapshot
                .health_checks
                .iter()
                .filter(|check| check.own_pause.is_some())
                .map(|check| check.object())
            {
                if self.members.iter().all(|member| member.id != object.id) {
                    let steps = vec![StepId::LiftPause {
                        name: object.name.clone(),
                    }];
                    let promise = Promise {
                        cluster: snapshot.cluster.clone(),
                        goal: Goal::Steps(steps.clone()),
                        actions: BTreeSet::new(),
                        steps,
                        follows_controller: false,
                        leaves_held: None,
                    };
                    self.pauses.insert(object.id.clone());
                    self.members.push(Member {
                        id: object.id,
                        name: object.name,
                        promise: Ok(promise),
                    });
                }
            }
        }
    }

    fn take(&mut self, pass: &Pass, policy: &Policy, now: Timestamp) {
        let survey = &pass.reading.survey;
        let present: BTreeSet<String> = survey
            .machines()
            .map(|machine| machine.meta.key())
            .collect();
        let would_be_listed = |id: &str| match self.machines.contains(id) {
            true => survey.has_every_machine(),
            false => survey.has_whole_lists(),
        };
        let is_gone = |id: &str| !present.contains(id) && would_be_listed(id);
        let mut sights: BTreeMap<String, Sight> = pass
            .reading
            .facts(policy)
            .flat_map(|facts| decide::sights(facts, &self.members, is_gone))
            .collect();
        let look = Look {
            pass,
            now,
            deadline: self.deadline,
        };
        let mut seen = Vec::new();
        for (member, promise) in self.open() {
            // A Cluster that has gone is no longer looked at.
            let sight = sights
                .remove(&member.id)
                .unwrap_or_else(|| match promise.goal {
                    Goal::Gone if is_gone(&member.id) => Sight::Reached("it is gone".to_owned()),
                    _ => Sight::NotYet,
                });
            seen.push((
                member.clone(),
                promise.follows_controller,
                look.at(&member.id, promise, sight),
            ));
        }

        for (member, _, seen) in &seen {
            let obstacle = match seen {
                Seen::Stuck(obstacle) => Some(obstacle.clone()),
                Seen::Is(_) => None,
            };
            let track = self.tracks.entry(member.id.clone()).or_default();
            track.stuck_looks = if obstacle.is_some() {
                track.stuck_looks + 1
            } else {
                0
            };
            if std::mem::replace(&mut track.obstacle, obstacle) != track.obstacle {
                self.last_change = now;
            }
        }
        let patience_ends = after(
            self.last_change,
            policy
                .confirm_after
                .max(SHORTEST_WAIT)
                .saturating_mul(PATIENCE_WITH_CONTROLLERS),
        );
        for (member, follows_controller, seen) in seen {
            let is_paused = self.pauses.contains(&member.id)
                && pass
                    .fixes_of(&member.id)
                    .any(|fix| fix.status == FixStatus::Held);
            let track = self.tracks.entry(member.id).or_default();
            let standing = match seen {
                Seen::Is(Standing::Waiting(what, until)) if until > self.deadline => {
                    Standing::NotDone(format!(
                        "{what}, until {}, which is past the --timeout",
                        clock(until)
                    ))
                }
                Seen::Is(standing) => standing,
                Seen::Stuck(Standing::NotDone(why)) if is_paused => Standing::StaysPaused(why),
                Seen::Stuck(obstacle) if follows_controller && now < patience_ends => {
                    let why = match obstacle {
                        Standing::NotDone(why) => format!(" ({why})"),
                        _ => String::new(),
                    };
                    Standing::Waiting(
                        format!("waits for its controller{why}"),
                        patience_ends.min(self.deadline),
                    )
                }
                Seen::Stuck(Standing::NotDone(why)) if track.stuck_looks <= BAD_LOOKS_OUTLASTED => {
                    Standing::Waiting(format!("looks again, since {why}"), now)
                }
                Seen::Stuck(obstacle) => obstacle,
            };
            if let Standing::Waiting(what, until) = &standing
                && *until > now
            {
                progress::tell(&member.name, || format!("{what}, until {}", clock(*until)));
            }
            track.standing = Some(standing);
        }
    }

    /// None once nothing waits.
    fn next_look(&self, now: Timestamp) -> Option<Timestamp> {
        let time = |(member, _): (&Member, &Promise)| match self.standing_of(&member.id) {
            Some(Standing::Waiting(_, until)) => Some(*until),
            Some(_) => None,
            None => Some(now),
        };
        self.open().filter_map(time).min()
    }

    fn into_standings(mut self, why_it_ended: &str) -> Vec<(Member, Standing)> {
        let with_standing = |member: Member| {
            let tracked = self
                .tracks
                .remove(&member.id)
                .and_then(|track| track.standing);
            let standing = match (&member.promise, tracked) {
                (Err(NoPromise::Well(words)), _) => Standing::Done(format!("it {words}")),
                (Err(NoPromise::Held(why)), _) => Standing::NotDone(why.clone()),
                (Ok(_), Some(Standing::Waiting(what, _))) => {
                    Standing::NotDone(format!("{why_it_ended}; at the last look: {what}"))
                }
                (Ok(_), None) => Standing::NotDone(why_it_ended.to_owned()),
                (Ok(_), Some(standing)) => standing,
            };
            (member, standing)
        };
        self.members.into_iter().map(with_standing).collect()
    }
}
