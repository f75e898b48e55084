//! The plan as a person reads it, and whether their waivers fit it.

use std::collections::BTreeSet;

use crate::engine::Batch;
use crate::model::text::{list, printable};
use crate::model::{Failure, Finding, Fix, Guard, Machine, Member, NoPromise, Objection};
use crate::report::plan;
use crate::report::{Ink, Terminal};

const IN_A_TEARDOWN: &str = "The whole Cluster is being deleted, so the pods on its hosts are given up, and so are their local volumes if its Nodes cannot be read. Its control plane goes after its workers. \
    A step is taken only where the controllers have not taken it, and only if its guards then pass.";

pub fn render(batch: &Batch) -> String {
    let terminal = Terminal::of_stdout();
    let mut sections: Vec<String> = match batch.members.as_slice() {
        [only] if !batch.is_teardown => vec![in_full(batch, only, terminal)],
        members => members
            .iter()
            .map(|member| in_brief(batch, member, terminal))
            .collect(),
    };
    if batch.members.iter().any(|member| member.promise.is_ok()) {
        let notes = batch
            .health_checks
            .iter()
            .map(String::as_str)
            .chain(batch.is_teardown.then_some(IN_A_TEARDOWN));
        sections.extend(notes.map(|note| terminal.paragraph(0, Ink::Plain, note)));
    }
    sections.join("\n")
}

fn findings_of<'b>(batch: &'b Batch, member: &Member) -> Vec<&'b Finding> {
    let findings = batch.pass.report.findings.iter();
    findings
        .filter(|finding| finding.object.id == member.id)
        .collect()
}

fn in_brief(batch: &Batch, member: &Member, terminal: Terminal) -> String {
    plan::of_member(
        member,
        &findings_of(batch, member),
        batch.pass.fixes_of(&member.id),
        terminal,
    ) + &plan::of_hindrances(batch.hindrances.get(&member.id), terminal)
}

fn in_full(batch: &Batch, member: &Member, terminal: Terminal) -> String {
    let is_agreed = |fix: &Fix| {
        member
            .promise
            .as_ref()
            .is_ok_and(|promise| promise.actions.contains(&fix.action))
    };
    let is_left_out =
        |fix: &Fix| member.promise.is_ok() && fix.held_by().is_empty() && !is_agreed(fix);
    let mut findings = findings_of(batch, member);
    findings.retain(|finding| !finding.fix.as_ref().is_some_and(is_left_out));
    match &member.promise {
        Err(NoPromise::Well(words)) => {
            return printable(&format!("{} {words}.", member.name)) + "\n";
        }
        // It goes on from an earlier run, and its steps are those of no one fix.
        Ok(promise)
            if promise.follows_controller
                && promise
                    .actions
                    .iter()
                    .all(|action| action.ends_a_deletion()) =>
        {
            return in_brief(batch, member, terminal);
        }
        _ => {}
    }
    let findings = findings
        .into_iter()
        .map(|finding| plan::of_finding(finding, &batch.pass.report, terminal));
    let cleanups = batch
        .pass
        .cleanups_of(&member.id)
        .map(|fix| plan::of_fix(fix, terminal));
    let goal = member
        .promise
        .as_ref()
        .map(|promise| plan::of_goal(promise, terminal));
    findings.chain(cleanups).collect::<Vec<_>>().join("\n")
        + &goal.unwrap_or_default()
        + &plan::of_hindrances(batch.hindrances.get(&member.id), terminal)
}

/// A teardown follows every Machine, since the controllers may yet clear what holds one. A dry run must still say so.
pub fn hold_in_teardown(batch: &Batch, member: &Member) -> Option<String> {
    let mut fixes = batch
        .pass
        .fixes_of(&member.id)
        .filter(|_| batch.is_teardown);
    let held = fixes.find(|fix| {
        fix.held_by()
            .iter()
            .any(|guard| *guard != Guard::NotControlPlane)
    })?;
    Some(format!("{} is held: {}", held.action, held.detail))
}

pub fn machine_of<'b>(batch: &'b Batch, member: &Member) -> Option<&'b Machine> {
    batch
        .pass
        .reading
        .survey
        .machines()
        .find(|machine| machine.meta.key() == member.id)
}

/// The plan's one Machine, if it is deleting and this account cannot read its cloud, as a daemon still may.
pub fn beyond_its_cloud(batch: &Batch) -> Option<&Machine> {
    let [member] = batch.members.as_slice() else {
        return None;
    };
    let machine = machine_of(batch, member).filter(|machine| {
        machine.is_deleting() && machine.api().is_openshift() && machine.metal.is_none()
    })?;
    let location = machine.vm.scope.as_ref().map(|scope| &scope.location);
    let mut inventories = batch.pass.reading.survey.audited.inventories.iter();
    let is_read = inventories.any(|inventory| {
        inventory.error.is_none()
            && inventory.scope.as_ref().map(|scope| &scope.location) == location
    });
    (!is_read).then_some(machine)
}

pub fn check_waivers(batch: &Batch, waivers: &BTreeSet<String>) -> Result<(), Failure> {
    let fixes = batch
        .members
        .iter()
        .flat_map(|member| batch.pass.fixes_of(&member.id));
    let objections: Vec<&Objection> = fixes
        .flat_map(Fix::objections)
        .map(|(_, objection)| objection)
        .collect();
    // A run that was stopped may have got past an objection.
    let may_have_passed = |id: &String| {
        batch
            .members
            .iter()
            .any(|member| match machine_of(batch, member) {
                Some(machine) => machine
                    .approval
                    .as_ref()
                    .is_some_and(|given| given.risks.contains(id)),
                None => {
                    member
                        .promise
                        .as_ref()
                        .is_ok_and(|promise| promise.follows_controller)
                        || matches!(member.promise, Err(NoPromise::Well(_)))
                }
            })
    };
    for id in waivers {
        match objections
            .iter()
            .filter(|objection| objection.id == *id)
            .max_by_key(|objection| objection.waivable)
        {
            Some(objection) if objection.waivable => {}
            Some(objection) => {
                return Err(Failure::Runtime(format!(
                    "{id} cannot be waived here: {}",
                    objection.detail
                )));
            }
            None if may_have_passed(id) => {}
            None => {
                let known = list(
                    objections
                        .iter()
                        .map(|objection| &objection.id)
                        .collect::<BTreeSet<_>>(),
                );
                let known = if known.is_empty() {
                    "none".to_owned()
                } else {
                    known
                };
                return Err(Failure::Input(format!(
                    "the plan has no objection {id}; it has {known}"
                )));
            }
        }
    }
    Ok(())
}
