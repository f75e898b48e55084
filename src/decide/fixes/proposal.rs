//! A fix for one target: what each guard says, and the steps that are left.

use super::definition::{FixDefinition, fix_definition_for};
use crate::decide::guards::WAKES_HEALTH_CHECK;
use crate::decide::guards::woken_by;
use crate::decide::guards::{Case, guard_definition};
use crate::decide::join::Change;
use crate::decide::join::Host;
use crate::decide::join::{Cluster, Target, Waiver};
use crate::decide::permit::{ClusterWrite, Step};
use crate::model::Guard;
use crate::model::Reason;
use crate::model::Timestamp;
use crate::model::{Action, Cleanup, Nature, StepId, UsedWaiver, Verdict, VmIdentity};

pub struct Proposal {
    pub action: Action,
    pub verdicts: Vec<Verdict>,
    /// Which VM it is about, down to its incarnation.
    pub vm: String,
    pub vm_identity: VmIdentity,
    /// The steps that are left, the next one first.
    pub ladder: Vec<Rung>,
    /// The write with which another fix will end this one's work.
    pub sequel: Option<Box<ClusterWrite>>,
    /// What the fixes after this one would do, for a person to see.
    pub outlook: Vec<StepId>,
    /// The pauses that it will need once the rest of a person's batch has been fixed.
    pub pauses_ahead: Vec<ClusterWrite>,
    /// When the auditor last paused a health check that selects its Machine.
    pub paused_at: Option<Timestamp>,
    /// The approval that its waived objections rest on.
    pub waiver: Option<UsedWaiver>,
    /// What to note in the ledger before the VM goes.
    pub cleanup: Option<Box<Cleanup>>,
}

pub enum Rung {
    /// The ladder stops here until the step succeeds.
    Required(Step),
    /// If it is refused, that is reported and the ladder goes on.
    Optional(Step),
}

impl Rung {
    /// The ladder of a fix that is one write.
    pub(super) fn only(step: Step) -> Vec<Self> {
        vec![Self::Required(step)]
    }

    pub(in crate::decide) fn step(&self) -> &Step {
        match self {
            Self::Required(step) | Self::Optional(step) => step,
        }
    }
}

impl Proposal {
    /// Under the guards of the form of the fix that applies to this target.
    pub(super) fn of<'a>(
        cluster: &'a Cluster<'a>,
        action: Action,
        target: Target<'a>,
        ladder: Vec<Rung>,
    ) -> Self {
        Self::judge(cluster, fix_definition_for(action, target), target, ladder)
    }

    pub(super) fn judge<'a>(
        cluster: &'a Cluster<'a>,
        fix: &FixDefinition,
        target: Target<'a>,
        ladder: Vec<Rung>,
    ) -> Self {
        Self::judge_for(cluster, fix, target, ladder, None)
    }

    pub(super) fn judge_for<'a>(
        cluster: &'a Cluster<'a>,
        fix: &FixDefinition,
        target: Target<'a>,
        ladder: Vec<Rung>,
        reason: Option<Reason>,
    ) -> Self {
        let case = Case {
            reason,
            cluster,
            target,
            action: fix.action,
            step_reads: fix.step_reads,
        };
        let vm = match (target, target.seen()) {
            (Target::Vm(_, seen), _) => seen.instance.incarnation.clone(),
            (_, Some(seen)) => format!("{} {}", seen.instance.id, seen.instance.incarnation),
            (_, None) => target.vm_id().unwrap_or_default().to_owned(),
        };
        let verdicts: Vec<Verdict> = fix
            .guards()
            .map(|guard| guard_definition(guard).judge(&case))
            .collect();
        let vm_identity = VmIdentity {
            id: target.vm_id().unwrap_or_default().to_owned(),
            incarnation: target
                .seen()
                .map(|seen| seen.instance.incarnation.clone())
                .unwrap_or_default(),
        };
        let mut proposal = Self {
            action: fix.action,
            pauses_ahead: Vec::new(),
            paused_at: None,
            vm_identity,
            outlook: Vec::new(),
            waiver: used_waiver(target, &verdicts),
            verdicts,
            vm,
            ladder,
            sequel: None,
            cleanup: None,
        };
        if let Target::Machine(host) = target
            && fix.action != Action::MarkFailed
            && !proposal.ladder.is_empty()
        {
            proposal.pause_what_it_wakes(cluster, host);
        }
        proposal
    }

    /// Where pausing is wanted, a step takes the place of each objection. The fix's own step is decided again after it,
    /// on a new read of the health check.
    fn pause_what_it_wakes<'a>(&mut self, cluster: &'a Cluster<'a>, host: &'a Host<'a>) {
        let Some(verdict) = self
            .verdicts
            .iter_mut()
            .find(|verdict| verdict.guard == Guard::WakesNothing)
        else {
            return;
        };
        let checks = cluster
            .snapshot
            .health_checks
            .iter()
            .filter(|check| check.selects(host.machine));
        self.paused_at = checks.filter_map(|check| check.own_pause).max();
        if !cluster.wants(Action::PauseHealthCheck, host) {
            return;
        }
        let pauses = |change| {
            let forecasts = woken_by(cluster, host, change).into_iter();
            forecasts.map(|forecast| {
                ClusterWrite::PauseHealthCheck(Box::new(forecast.check.clone()), cluster.now)
            })
        };
        verdict
            .objections
            .retain(|objection| objection.rule() != WAKES_HEALTH_CHECK);
        self.ladder.splice(
            ..0,
            pauses(Change::StopsCounting)
                .map(Step::Cluster)
                .map(Rung::Required),
        );
        if cluster.is_in_a_persons_hands(&host.object()) {
            self.pauses_ahead = pauses(Change::StopsCountingWithBatch).collect();
        }
    }

    /// Nothing that has been seen holds it, though something that has not may.
    pub fn is_promising(&self) -> bool {
        self.verdicts
            .iter()
            .flat_map(Verdict::standing)
            .all(|objection| objection.nature == Nature::Unknown)
    }

    pub fn next_step(&self) -> Option<&Step> {
        self.ladder.first().map(Rung::step)
    }

    pub fn steps(&self) -> Vec<StepId> {
        let own: Vec<StepId> = self.ladder.iter().map(|rung| rung.step().id()).collect();
        let pauses = self
            .pauses_ahead
            .iter()
            .map(|write| Step::Cluster(write.clone()).id());
        let pauses: Vec<StepId> = pauses.filter(|pause| !own.contains(pause)).collect();
        [pauses, own, self.outlook.clone()].concat()
    }

    pub fn is_held(&self) -> bool {
        self.verdicts.iter().any(Verdict::holds)
    }
}

fn used_waiver(target: Target<'_>, verdicts: &[Verdict]) -> Option<UsedWaiver> {
    let Waiver::Approved(approval) = target.host()?.waiver? else {
        return None;
    };
    let waived = verdicts
        .iter()
        .flat_map(|verdict| &verdict.objections)
        .filter(|objection| objection.is_waived);
    let objections: Vec<String> = waived.map(|objection| objection.id.clone()).collect();
    (!objections.is_empty()).then(|| UsedWaiver {
        objections,
        by: approval.by.clone(),
        reason: approval.reason.clone(),
    })
}
