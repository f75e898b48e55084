//! A tired person, who waives objections at random, whether or not they may be, and pastes old waivers about.

use std::collections::BTreeSet;

use super::world::World;
use crate::model::time::{hours, minutes};
use crate::model::*;

impl World {
    /// Takes these risks of a finding's fix, as `fix --waive` does.
    pub fn approve(&mut self, finding: &Finding, ids: &BTreeSet<String>, lasts: SignedDuration) {
        let signature = Signature {
            by: "on-call".to_owned(),
            reason: "checked".to_owned(),
            at: self.now,
            lasts,
        };
        let approval = Approval::new(
            &finding.object.id,
            finding.fix.as_ref().unwrap(),
            ids,
            signature,
        );
        self.approvals.push(approval.clone());
        self.paste(&finding.object.name, approval);
    }

    fn paste(&mut self, name: &str, approval: Approval) {
        if self.has_machine(name) {
            self.note(format!("{name} gets {approval:?}"));
            self.machine(name).approval = Some(approval);
            self.oracle.observe(&self.truth);
        }
    }

    /// The one remedy that the person always follows.
    pub fn pause_health_check_if_told(&mut self, report: &Report) {
        let fixes = report.findings.iter().flat_map(|finding| &finding.fix);
        let mut objections = fixes.flat_map(Fix::objections);
        if objections.any(|(_, objection)| objection.rule() == "wakes-health-check") {
            self.note("the person pauses the health check");
            self.pause_health_check(true);
        }
    }

    pub fn waive_at_random(&mut self, report: &Report) {
        let of_machines = report
            .findings
            .iter()
            .filter(|finding| finding.object.kind == ObjectKind::Machine);
        for finding in of_machines.filter(|finding| finding.fix_status() == Some(FixStatus::Held)) {
            let ids = finding
                .fix
                .iter()
                .flat_map(Fix::objections)
                .map(|(_, objection)| objection.id.clone());
            let ids: BTreeSet<String> = ids.filter(|_| self.chance(0.8)).collect();
            let lasts = self
                .random
                .choice([minutes(4), hours(4), hours(4), hours(30)])
                .unwrap();
            self.approve(finding, &ids, lasts);
        }
        let names: Vec<String> = self
            .truth
            .machines
            .iter()
            .map(|machine| machine.meta.name.clone())
            .collect();
        let replay = self
            .random
            .choice(names)
            .zip(self.random.choice(self.approvals.clone()));
        if let Some((name, approval)) = replay.filter(|_| self.chance(0.4)) {
            self.paste(&name, approval);
        }
    }
}
