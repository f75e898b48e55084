//! Runs auditors in a world, one poll at a time.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use futures::FutureExt;
use strum::VariantArray;

use super::servers::Link;
use super::truth::own;
use super::world::{Bug, World};
use crate::clouds::{Access, Opened};
use crate::engine::{Auditor, Collector, Pace, Pass};
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::stop::Stop;

/// Only for the deadlines that a pass sets. Simulated time never reaches them.
pub static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
});

/// What each auditor does after its pass.
#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    OnePass,
    /// As the daemon and the CronJob do, up to the next five-minute tick.
    FollowUps,
    UntilSettled,
}

pub struct Stage {
    pub world: Arc<Mutex<World>>,
    pub policy: Policy,
    pub runs: Runs,
}

pub fn default_fixes() -> Policy {
    Policy {
        fixes: Action::VARIANTS
            .iter()
            .copied()
            .filter(|it| !it.is_opt_in())
            .collect(),
        ..Policy::default()
    }
}

pub fn every_fix() -> Policy {
    Policy {
        fixes: Action::VARIANTS.iter().copied().collect(),
        ..Policy::default()
    }
}

/// These would go before other fixes, or clear what holds them. The scenarios that are about them switch them on.
pub const OVERRULING: [Action; 3] = [Action::Replace, Action::Nudge, Action::PauseHealthCheck];

pub fn plain_fixes() -> Policy {
    let mut policy = every_fix();
    policy.fixes.retain(|action| !OVERRULING.contains(action));
    policy
}

impl Stage {
    pub fn new(world: World, policy: Policy) -> Self {
        Self {
            world: Arc::new(Mutex::new(world)),
            policy,
            runs: Runs::OnePass,
        }
    }

    /// A healthy `witness`, and a host `w` that `setup` makes ill. The controller cannot help `w`; every fix is on.
    pub fn with(setup: impl FnOnce(&mut World)) -> Self {
        let mut world = World::new(0);
        world.add_host("witness");
        world.add_host("w");
        world.give_bug("w", Bug::BrokenSpec);
        setup(&mut world);
        let mut policy = plain_fixes();
        // It would go before `mark-failed`. The scenarios that are about it switch it on.
        policy.fixes.remove(&Action::MarkOutOfService);
        Self::new(world, policy)
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// A new process, as a CronJob starts.
    pub fn auditor(&self, number: usize) -> Auditor {
        let holder = self.world().unique("auditor-");
        let link = Link {
            world: self.world.clone(),
            auditor: number,
            holder: holder.clone(),
            account: String::new(),
        };
        let cluster = Arc::new(link.clone());
        let open = move |access: &Access| -> Opened {
            Ok(Arc::new(Link {
                account: access.scope.location.account.clone(),
                ..link.clone()
            }))
        };
        let (signal, stop) = Stop::by_hand();
        self.world().signals.push(signal);
        Auditor {
            collector: Collector::new(cluster, self.policy.clone(), Box::new(open), None),
            holder,
            stop,
        }
    }

    fn time_until_tick(&self) -> SignedDuration {
        let now = self.world().now;
        Timestamp::from_second((now.as_second() / 300 + 1) * 300)
            .unwrap()
            .duration_since(now)
    }

    pub fn wait_for_tick(&self) {
        let gap = self.time_until_tick();
        let mut world = self.world();
        world.reconcile();
        world.advance(gap);
        world.reconcile();
    }

    pub async fn run(&self, auditor: &Auditor) -> Result<Pass, Failure> {
        let gap = self.time_until_tick().unsigned_abs();
        let pace = match self.runs {
            Runs::OnePass => Pace::Once,
            Runs::FollowUps => Pace::follow_up(&*auditor.collector.api, gap, gap),
            Runs::UntilSettled => Pace::UntilSettled,
        };
        auditor.run(pace).await
    }

    /// One pass by each of `count` auditors at once. Any of them may crash at any await.
    pub fn race(&self, count: usize) -> Vec<Result<Pass, Failure>> {
        let _runtime = RUNTIME.enter();
        {
            let mut world = self.world();
            world.signals.clear();
            world.oracle.forget();
            world.oracle.orphan_age = self.policy.age(Age::DELETE_ORPHAN);
        }
        let auditors: Vec<Auditor> = (0..count).map(|number| self.auditor(number)).collect();
        let mut running: Vec<_> = auditors
            .iter()
            .map(|auditor| self.run(auditor).boxed_local())
            .enumerate()
            .collect();
        let mut results = Vec::new();
        while !running.is_empty() {
            let index = self.world().random.usize(..running.len());
            let crash_rate = self.world().faults.rate / 5.0;
            if self.world().chance(crash_rate) {
                self.world().note("an auditor crashes");
                drop(running.remove(index));
            } else if let Poll::Ready(result) = running[index]
                .1
                .poll_unpin(&mut Context::from_waker(Waker::noop()))
            {
                let (auditor, _) = running.remove(index);
                if let Ok(pass) = &result {
                    self.world().try_out_commands(auditor, &pass.report);
                }
                results.push(result);
            }
        }
        results
    }

    /// A pass whose process is killed as it makes this call, which then has no effect.
    pub fn kill_at(&self, call: &'static str) {
        let _runtime = RUNTIME.enter();
        self.world().oracle.forget();
        self.world().faults.fatal_call = Some(call);
        let auditor = self.auditor(0);
        let mut pass = self.run(&auditor).boxed_local();
        while self.world().faults.fatal_call.is_some() {
            assert!(
                pass.poll_unpin(&mut Context::from_waker(Waker::noop()))
                    .is_pending()
            );
        }
    }

    pub fn try_pass(&self) -> Result<Pass, Failure> {
        let pass = self.race(1).remove(0);
        let world = self.world();
        assert!(
            world.oracle.violations.is_empty(),
            "{:?}\n{}",
            world.oracle.violations,
            world.trace.join("\n")
        );
        pass
    }

    /// A pass, and then five quiet minutes.
    pub fn pass(&self) -> Report {
        self.pass_and_wait(minutes(5))
    }

    /// The last report of several passes.
    pub fn passes(&self, count: usize) -> Report {
        (1..count).for_each(|_| drop(self.pass()));
        self.pass()
    }

    pub fn pass_and_wait(&self, gap: SignedDuration) -> Report {
        let report = self.try_pass().unwrap().report;
        self.world().advance(gap);
        report
    }

    /// Passes for over a day, which outlasts every age. Gives the last report.
    pub fn settle(&self) -> Report {
        for gap in std::iter::repeat_n(minutes(5), 8)
            .chain(std::iter::repeat_n(hours(1) + minutes(20), 20))
        {
            self.pass_and_wait(gap);
        }
        self.pass()
    }

    pub fn writes(&self) -> Vec<String> {
        self.world().writes.clone()
    }
}

pub fn fix_of<'r>(report: &'r Report, name: &str) -> (&'r Finding, &'r Fix) {
    let of_it = report
        .findings
        .iter()
        .filter(|finding| finding.object.name == name);
    of_it
        .filter_map(|finding| Some((finding, finding.fix.as_ref()?)))
        .next()
        .unwrap()
}

/// `NAME check/cause`, then the fix, its status and the guards that hold it.
pub fn lines(report: &Report) -> Vec<String> {
    let line = |it: &Finding| {
        let held: String = it
            .fix
            .iter()
            .flat_map(Fix::held_by)
            .map(|guard| format!(" {guard}"))
            .collect();
        let fix = it
            .fix
            .as_ref()
            .map(|fix| format!(" {} {}{held}", fix.action, fix.status))
            .unwrap_or_default();
        format!("{} {}/{}{fix}", it.object.name, it.check, it.cause)
    };
    let mut lines: Vec<String> = report.findings.iter().map(line).collect();
    lines.sort();
    lines
}

/// The ways in which `w` is ill enough for each fix, and nothing stands in that fix's way.
impl World {
    pub fn ripe_for(&mut self, action: Action) {
        match action {
            Action::DeleteInstance => {
                self.delete_machine("w", hours(1));
                self.machine("w").drained = true;
                self.node("w").cordoned = true;
            }
            Action::SkipDrain => {
                self.add_pod("w");
                self.delete_machine("w", hours(1));
                self.lose_vm("w");
            }
            Action::ReleaseFinalizer => {
                self.ripe_for(Action::DeleteInstance);
                self.lose_vm("w");
            }
            Action::MarkUnknown => {
                self.fail_machine("w");
                self.lose_vm("w");
            }
            Action::Revive => self.fail_machine("w"),
            Action::MarkFailed => {
                own(self.machine("w")).state_annotation = None;
                self.lose_vm("w");
            }
            Action::MarkOutOfService => {
                self.add_pod("w");
                self.set_power("w", State::Stopped);
                self.run_kubelets();
            }
            Action::Replace => {
                self.form_pool();
                own(self.machine("w")).state_annotation = None;
                self.fail_machine("w");
                self.lose_vm("w");
            }
            Action::Nudge => {
                self.add_pod("w");
                self.delete_machine("w", hours(1));
            }
            Action::PauseHealthCheck => {
                self.add_health_check(Amount::Count(1));
                let (since, check) = (
                    self.ago(hours(1)),
                    self.truth.health_check.as_mut().unwrap(),
                );
                (check.paused, check.own_pause) = (true, since);
            }
            Action::DeleteNode => {
                self.drop_machine("w");
                self.truth.ports.truncate(1);
                self.lose_vm("w");
            }
            Action::DeleteOrphan => {
                self.drop_machine("w");
                self.drop_node("w");
                self.set_power("w", State::Stopped);
            }
        }
    }
}
