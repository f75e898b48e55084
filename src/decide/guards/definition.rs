//! What a guard declares. The detail reads, the reads before a write, `explain` and the manual all come from it.

use crate::decide::join::{Cluster, Host, ScopeView, Seen, Target};
use crate::decide::reads::declared::Read;
use crate::model::Reason;
use crate::model::VmDeed;
use crate::model::{Action, Advice, Guard, Nature, Objection, Verdict};

pub struct GuardDefinition {
    pub guard: Guard,
    pub passes_when: &'static str,
    pub reads: &'static [Read],
    /// Every objection that it can raise.
    pub rules: &'static [Rule],
    pub(super) test: Test,
}

/// A guard's logic, by the kind of target that it can judge.
pub(super) enum Test {
    Anything(for<'a> fn(&Case<'a>, &mut Objections<'_>)),
    Machine(for<'a> fn(&'a Cluster<'a>, &'a Host<'a>, &mut Objections<'_>)),
    UnclaimedVm(for<'a> fn(&'a Cluster<'a>, &ScopeView<'a>, Seen<'a>, &mut Objections<'_>)),
}

/// One fix on one target.
pub struct Case<'a> {
    pub cluster: &'a Cluster<'a>,
    pub target: Target<'a>,
    pub action: Action,
    /// What the fix reads to work out its steps.
    pub step_reads: &'a [Read],
    /// That of the finding which it would end, where a guard goes by that.
    pub reason: Option<Reason>,
}

/// One kind of objection.
#[derive(PartialEq)]
pub struct Rule {
    pub name: &'static str,
    pub nature: Nature,
    pub remedy: &'static str,
    /// A person who has checked may take this risk, at least in some cases.
    pub waivable: bool,
    /// Its remedy lies in the cloud, and ends with the command that shows the VM.
    shows_vm: bool,
}

impl Rule {
    pub(super) const fn hazard(name: &'static str, remedy: &'static str) -> Self {
        Self {
            name,
            nature: Nature::Hazard,
            remedy,
            waivable: false,
            shows_vm: false,
        }
    }

    pub(super) const fn unknown(name: &'static str, remedy: &'static str) -> Self {
        Self {
            name,
            nature: Nature::Unknown,
            remedy,
            waivable: false,
            shows_vm: false,
        }
    }

    pub(super) const fn with_vm(self) -> Self {
        Self {
            shows_vm: true,
            ..self
        }
    }

    pub(super) const fn waivable(self) -> Self {
        Self {
            waivable: true,
            ..self
        }
    }
}

pub fn objection_id(rule: &str, subject: &str, target_name: &str) -> String {
    if subject == target_name {
        rule.to_owned()
    } else {
        format!("{rule}/{subject}")
    }
}

const WRONG_TARGET: Rule = Rule::unknown(
    "wrong-target",
    "This is a fault in the auditor. Please report it.",
);

/// The objections that one guard has raised so far.
pub(super) struct Objections<'a> {
    definition: &'a GuardDefinition,
    target_name: &'a str,
    raised: Vec<Objection>,
}

impl Objections<'_> {
    /// An objection about the target itself.
    pub fn raise(&mut self, rule: &Rule, detail: impl Into<String>) {
        self.add(self.about_target(rule, detail));
    }

    pub fn about_target(&self, rule: &Rule, detail: impl Into<String>) -> Objection {
        self.about(rule, self.target_name, detail)
    }

    /// An objection about something else, such as one of its Nodes or disks.
    pub fn raise_about(&mut self, rule: &Rule, subject: &str, detail: impl Into<String>) {
        self.add(self.about(rule, subject, detail));
    }

    /// For the caller to adjust, and then to [`Self::add`].
    pub fn about(&self, rule: &Rule, subject: &str, detail: impl Into<String>) -> Objection {
        debug_assert!(
            self.definition.rules.contains(rule) || *rule == WRONG_TARGET,
            "{} is not declared",
            rule.name
        );
        Objection {
            id: objection_id(rule.name, subject, self.target_name),
            subject: subject.to_owned(),
            nature: rule.nature,
            detail: detail.into(),
            remedy: Advice::new(rule.remedy),
            waivable: rule.waivable,
            parts: Vec::new(),
            is_waived: false,
        }
    }

    pub fn has_one_about(&self, subject: &str) -> bool {
        self.raised
            .iter()
            .any(|objection| objection.subject == subject)
    }

    pub fn add(&mut self, objection: Objection) {
        if self.raised.iter().all(|known| known.id != objection.id) {
            self.raised.push(objection);
        }
    }
}

impl GuardDefinition {
    pub(in crate::decide) fn judge(&self, case: &Case<'_>) -> Verdict {
        let mut objections = Objections {
            definition: self,
            target_name: case.target.name(),
            raised: Vec::new(),
        };
        match (&self.test, case.target) {
            (Test::Anything(test), _) => test(case, &mut objections),
            (Test::Machine(test), Target::Machine(host)) => {
                test(case.cluster, host, &mut objections)
            }
            (Test::UnclaimedVm(test), Target::Vm(view, seen)) => {
                test(case.cluster, view, seen, &mut objections)
            }
            _ => objections.raise(&WRONG_TARGET, "this guard cannot judge such an object"),
        }
        for objection in &mut objections.raised {
            if self
                .rules
                .iter()
                .any(|rule| rule.shows_vm && rule.name == objection.rule())
            {
                let vm = case.cluster.vm_at_issue(case.target, &objection.subject);
                objection.remedy = std::mem::take(&mut objection.remedy)
                    .and(vm.hint(VmDeed::Show, "To see the VM"));
            }
            objection.remedy.address(&case.cluster.audience());
            match case.target {
                Target::Machine(host) => {
                    objection.is_waived = host
                        .waiver
                        .is_some_and(|waiver| waiver.covers(case.action, objection))
                }
                // Only a Machine can carry a waiver.
                _ => objection.waivable = false,
            }
        }
        Verdict {
            guard: self.guard,
            objections: objections.raised,
        }
    }
}
