//! A fix for one target: what each guard says, and the steps that are left.

use super::definition::FixDefinition;
use crate::decide::guards::{Case, guard_definition};
use crate::decide::join::{Cluster, Target};
use crate::decide::permit::{ClusterWrite, Step};
use crate::model::{Action, Cleanup, Nature, Verdict};

pub struct Proposal {
    pub action: Action,
    pub verdicts: Vec<Verdict>,
    /// Which VM it is about, down to its incarnation.
    pub vm: String,
    /// The steps that are left, the next one first.
    pub ladder: Vec<Rung>,
    /// The write with which another fix will end this one's work.
    pub sequel: Option<ClusterWrite>,
    /// What to note in the ledger before the VM goes.
    pub cleanup: Option<Cleanup>,
}

pub enum Rung {
    /// The ladder stops here until the step succeeds.
    Required(Step),
    /// If it is refused, that is reported and the ladder goes on.
    Optional(Step),
}

impl Rung {
    pub(in crate::decide) fn step(&self) -> &Step {
        match self {
            Self::Required(step) | Self::Optional(step) => step,
        }
    }
}

impl Proposal {
    pub(super) fn judge<'a>(
        cluster: &'a Cluster<'a>,
        fix: &FixDefinition,
        target: Target<'a>,
        ladder: Vec<Rung>,
    ) -> Self {
        let case = Case {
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
        let verdicts = fix
            .guards()
            .map(|guard| guard_definition(guard).judge(&case))
            .collect();
        Self {
            action: fix.action,
            verdicts,
            vm,
            ladder,
            sequel: None,
            cleanup: None,
        }
    }

    /// Nothing that has been seen holds it, though something that has not may.
    pub fn is_promising(&self) -> bool {
        self.verdicts
            .iter()
            .flat_map(|verdict| &verdict.objections)
            .all(|objection| objection.nature == Nature::Unknown)
    }

    pub fn next_step(&self) -> Option<&Step> {
        self.ladder.first().map(Rung::step)
    }

    pub fn is_held(&self) -> bool {
        self.verdicts.iter().any(Verdict::holds)
    }
}
