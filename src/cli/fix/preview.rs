//! What `fix` would do to one object, from a pass that writes nothing.

use std::collections::BTreeSet;

use crate::engine::{Auditor, Pass};
use crate::model::text::{list, printable};
use crate::model::{
    Action, ByHand, Check, Failure, Finding, Fix, Machine, Object, Objection, Policy, StepId,
};
use crate::progress;
use crate::report::{Terminal, explain, plan};

pub struct Preview {
    pub id: String,
    pub name: String,
    pass: Pass,
}

impl Preview {
    /// Leaves the auditor's policy pointed at that very object.
    pub async fn take(
        auditor: &mut Auditor,
        wanted: &str,
        waivers: &BTreeSet<String>,
    ) -> Result<Self, Failure> {
        let _following = progress::follow();
        let policy = &mut auditor.collector.policy;
        policy.fixes.clear();
        policy.by_hand = None;
        let mut pass = auditor.pass().await?;
        let (id, name) = identify(&pass, &auditor.collector.policy, wanted)?;
        let policy = &mut auditor.collector.policy;
        policy.explained = Some(id.clone());
        if !waivers.is_empty() {
            // A waiver can change the diagnosis, and so what must be read.
            policy.by_hand = Some(ByHand {
                proposed_waivers: waivers.clone(),
                ..ByHand::default()
            });
            pass = auditor.pass().await?;
        }
        Ok(Self { id, name, pass })
    }

    pub fn is_about(&self, object: &Object) -> bool {
        object.id == self.id
    }

    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.pass
            .report
            .findings
            .iter()
            .filter(|finding| self.is_about(&finding.object))
    }

    fn cleanups(&self) -> impl Iterator<Item = &Fix> {
        self.pass
            .report
            .cleanups
            .iter()
            .filter(|(object, _)| self.is_about(object))
            .map(|(_, fix)| fix)
    }

    fn fixes(&self) -> impl Iterator<Item = &Fix> {
        self.findings()
            .filter_map(|finding| finding.fix.as_ref())
            .chain(self.cleanups())
    }

    fn objections(&self) -> impl Iterator<Item = &Objection> {
        self.fixes()
            .flat_map(Fix::objections)
            .map(|(_, objection)| objection)
    }

    pub fn machine(&self) -> Option<&Machine> {
        self.pass
            .reading
            .survey
            .machines()
            .find(|machine| machine.meta.key() == self.id)
    }

    /// The pods on the Machine's Node, as a waiver names them.
    pub fn pod_risks(&self) -> impl Iterator<Item = String> {
        let node = self.machine().and_then(|machine| machine.node_ref.as_ref());
        let pods = self.pass.reading.survey.audited.pods.iter();
        pods.filter(move |pod| node.is_some_and(|node| node.name == pod.node))
            .map(|pod| pod.risk())
    }

    pub fn is_well(&self) -> bool {
        self.has_only_cleanups() && self.cleanups().next().is_none()
    }

    pub fn has_only_cleanups(&self) -> bool {
        self.findings().next().is_none()
    }

    /// It is a deleting Machine, and this account cannot read its cloud, as a daemon still may.
    pub fn is_blind_to_the_cloud(&self) -> bool {
        let Some(machine) = self.machine().filter(|machine| {
            machine.is_deleting() && machine.api().is_openshift() && machine.metal.is_none()
        }) else {
            return false;
        };
        let mut inventories = self.pass.reading.survey.audited.inventories.iter();
        !inventories.any(|inventory| {
            inventory.error.is_none()
                && inventory.scope.as_ref().map(|scope| &scope.location)
                    == machine.vm.scope.as_ref().map(|scope| &scope.location)
        })
    }

    /// Every step that the plan shows.
    pub fn steps(&self) -> BTreeSet<StepId> {
        self.fixes().flat_map(|fix| fix.steps.clone()).collect()
    }

    pub fn waived_fix(&self) -> Option<&Fix> {
        self.fixes()
            .find(|fix| fix.objections().any(|(_, objection)| objection.is_waived))
    }

    /// A finding of this check had a fix in the plan.
    pub fn was_to_end(&self, check: Check) -> bool {
        self.findings().any(|finding| {
            finding.check == check
                && finding
                    .fix
                    .as_ref()
                    .is_some_and(|fix| fix.held_by().is_empty())
        })
    }

    pub fn render(&self) -> String {
        let (report, terminal) = (&self.pass.report, Terminal::of_stdout());
        let findings = self
            .findings()
            .map(|finding| plan::of_finding(finding, report, terminal));
        let sections: Vec<String> = findings
            .chain(self.cleanups().map(|fix| plan::of_fix(fix, terminal)))
            .collect();
        if sections.is_empty() {
            return format!(
                "{} has no finding, so there is nothing to fix.\n",
                printable(&self.name)
            );
        }
        sections.join("\n")
    }

    /// The fixes that nothing holds, or else why there is none.
    pub fn clear_actions(&self, waivers: &BTreeSet<String>) -> Result<BTreeSet<Action>, Failure> {
        for id in waivers {
            match self.objections().find(|objection| objection.id == *id) {
                Some(objection) if objection.waivable => {}
                Some(objection) => {
                    return Err(Failure::Runtime(format!(
                        "{id} cannot be waived here: {}",
                        objection.detail
                    )));
                }
                // A run that was stopped may have got past it.
                None if self
                    .machine()
                    .and_then(|machine| machine.approval.as_ref())
                    .is_some_and(|given| given.risks.contains(id)) => {}
                None => {
                    let known = list(self.objections().map(|objection| &objection.id));
                    let known = if known.is_empty() {
                        "none".to_owned()
                    } else {
                        known
                    };
                    return Err(Failure::Input(format!(
                        "{} has no objection {id}; it has {known}",
                        self.name
                    )));
                }
            }
        }
        let clear: BTreeSet<Action> = self
            .fixes()
            .filter(|fix| fix.held_by().is_empty())
            .map(|fix| fix.action)
            .collect();
        match self.fixes().next() {
            _ if !clear.is_empty() => Ok(clear),
            Some(fix) => Err(Failure::Runtime(format!(
                "{} is held: {}",
                fix.action, fix.detail
            ))),
            None => Err(Failure::Runtime(
                "the auditor has no fix for this; the next step is above".to_owned(),
            )),
        }
    }
}

/// The id and name of the one object that is meant.
fn identify(pass: &Pass, policy: &Policy, wanted: &str) -> Result<(String, String), Failure> {
    let hosts = pass.reading.host_records(policy);
    let of_hosts = hosts
        .iter()
        .filter(|host| host.goes_by(wanted))
        .flat_map(|host| host.ids.iter().map(|id| (id, &host.name)));
    let objects = pass
        .report
        .findings
        .iter()
        .map(|finding| &finding.object)
        .chain(pass.report.cleanups.iter().map(|(object, _)| object));
    let others = objects
        .filter(|object| object.goes_by(wanted))
        .map(|object| (&object.id, &object.name));
    let mut found: BTreeSet<(&String, &String)> = of_hosts.chain(others).collect();
    // A VM that only has a Machine's name is meant only if its id is given.
    let is_machine = |id: &String| {
        pass.reading
            .survey
            .machines()
            .any(|machine| machine.meta.key() == *id)
    };
    if found.iter().any(|(id, _)| is_machine(id)) {
        found.retain(|(id, _)| is_machine(id));
    }
    let found: Vec<_> = found.into_iter().collect();
    let was_fixed = pass
        .report
        .history
        .iter()
        .flat_map(|history| &history.steps)
        .any(|step| step.is_about(wanted));
    Err(Failure::Input(match found.as_slice() {
        [(id, name)] => return Ok(((*id).clone(), (*name).clone())),
        [] if was_fixed => {
            format!("{wanted} no longer exists; machine-auditor history says what was done to it")
        }
        [] => explain::not_found("no Machine, Node or VM", wanted, &hosts),
        several => format!(
            "{} objects are named {wanted}; give one of their ids: {}",
            several.len(),
            list(several.iter().map(|(id, _)| id))
        ),
    }))
}
