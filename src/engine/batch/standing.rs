//! What one look shows of one member of a batch.

use crate::decide::Sight;
use crate::engine::outcome::{Pass, Subject};
use crate::model::SourceStatus;
use crate::model::{Finding, Fix, FixStatus, Promise, Standing, StepId, Timestamp};

pub enum Seen {
    /// The look settles it, or says what it waits for.
    Is(Standing),
    /// Nothing that the auditor does will move it on, though a controller or the next look may.
    Stuck(Standing),
}

pub struct Look<'a> {
    pub pass: &'a Pass,
    pub now: Timestamp,
    pub deadline: Timestamp,
}

impl Look<'_> {
    pub fn at(&self, id: &str, promise: &Promise, sight: Sight) -> Seen {
        let of_it = |finding: &&Finding| finding.object.id == id;
        let mut findings = self.pass.report.findings.iter().filter(of_it);
        if findings.any(|finding| finding.fix_status() == Some(FixStatus::Applied)) {
            return Seen::Is(Standing::Waiting(
                "looks again, to see that it holds".to_owned(),
                self.now,
            ));
        }
        let has_cleanups = self.pass.cleanups_of(id).next().is_some();
        match sight {
            Sight::Reached(words) if !has_cleanups => {
                let hold = self
                    .pass
                    .hold_on(id)
                    .filter(|_| promise.leaves_held.is_some());
                Seen::Is(match hold {
                    Some(hold) => Standing::NotDone(format!("{words}, but {hold}")),
                    None => Standing::Done(words + &self.what_remains(id)),
                })
            }
            Sight::FellShort(why) if !has_cleanups => Seen::Is(Standing::NotDone(why)),
            Sight::AwaitsSuccessor(successor) if !has_cleanups => {
                Seen::Is(self.at_successor(successor))
            }
            _ => self.at_fixes(id, promise),
        }
    }

    fn what_remains(&self, id: &str) -> String {
        let finding = self
            .pass
            .report
            .open_findings()
            .find(|finding| finding.object.id == id);
        finding
            .map(|finding| format!("; it is still {}/{}", finding.check, finding.cause))
            .unwrap_or_default()
    }

    fn at_successor(&self, successor: Option<(String, String)>) -> Standing {
        let Some((id, name)) = successor else {
            return Standing::Waiting(
                "waits for its MachineSet to make another Machine".to_owned(),
                self.deadline,
            );
        };
        match self
            .pass
            .report
            .open_findings()
            .find(|finding| finding.object.id == id)
        {
            Some(finding) => Standing::NotDone(format!(
                "it was replaced by {name}, which has failed too ({}/{}): {}",
                finding.check, finding.cause, finding.summary
            )),
            None => Standing::Waiting(
                format!("waits for the new Machine {name} to be Ready"),
                self.deadline,
            ),
        }
    }

    fn at_fixes(&self, id: &str, promise: &Promise) -> Seen {
        let fixes: Vec<&Fix> = self.pass.fixes_of(id).collect();
        let wakes = self.pass.wakes.iter();
        let wake = wakes
            .filter(|(task, wake)| task.object.id == id && wake.awaits.is_pending())
            .map(|(_, wake)| wake.at)
            .min();
        let failure = self.pass.failures.get(&Subject::Fix(id.to_owned()));
        if let Some(why) = failure.filter(|_| wake.is_none()) {
            return Seen::Is(Standing::NotDone(why.clone()));
        }
        if let Some(fix) = fixes.iter().find(|fix| fix.status == FixStatus::Pending) {
            let words = format!("{}: {}", fix.action, fix.detail);
            return Seen::Is(match wake.or(fix.until) {
                Some(until) => Standing::Waiting(words, until),
                None => Standing::NotDone(words),
            });
        }
        if let Some(until) = wake {
            return Seen::Is(Standing::Waiting(
                "waits for the effect of its last step".to_owned(),
                until,
            ));
        }
        let is_unshown = |step: &&StepId| !promise.steps.contains(step);
        let mut ready = fixes.iter().filter(|fix| fix.status == FixStatus::Ready);
        match ready.find_map(|fix| fix.steps.first().filter(is_unshown)) {
            Some(step) => Seen::Stuck(Standing::Unshown(step.clone())),
            None => Seen::Stuck(Standing::NotDone(
                self.why_it_remains(id, fixes.first().copied()),
            )),
        }
    }

    fn why_it_remains(&self, id: &str, fix: Option<&Fix>) -> String {
        let finding = self
            .pass
            .report
            .open_findings()
            .find(|finding| finding.object.id == id);
        let state = match (finding, fix) {
            (Some(finding), Some(fix)) => format!(
                "it is still {}: {} is {}: {}",
                finding.check, fix.action, fix.status, fix.detail
            ),
            (Some(finding), None) => format!(
                "it is still {}/{}: {}",
                finding.check,
                finding.cause,
                finding.summary.trim_end_matches('.')
            ),
            (None, Some(fix)) => format!(
                "what is left of {} is {}: {}",
                fix.action, fix.status, fix.detail
            ),
            (None, None) => {
                "it has no finding now, but what the plan promised was not seen".to_owned()
            }
        };
        match self
            .pass
            .report
            .broken_sources()
            .find(|source| source.status == SourceStatus::Failed)
        {
            Some(source) => format!(
                "{state}; {} could not be read: {}",
                source.name, source.detail
            ),
            None => state,
        }
    }
}
