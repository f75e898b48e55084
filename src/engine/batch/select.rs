//! From the names on the command line to the objects that they stand for.

use std::collections::{BTreeMap, BTreeSet};

use crate::decide::{self, Group, Replaced};
use crate::engine::outcome::Pass;
use crate::model::text::list;
use crate::model::{Action, Failure, HealthCheck, Object, ObjectKind, Owner, Policy, kind_meant};
use crate::report::explain;

/// Each costs several reads in every look, and no cap applies to them.
const MOST_MEMBERS: usize = 500;

#[derive(Default)]
pub struct Selection {
    /// By id, the name of each object that was named itself.
    pub named: BTreeMap<String, String>,
    /// The same for those that belong only if something is wrong with them.
    pub candidates: BTreeMap<String, String>,
    /// The names of objects that the auditor has seen, and that no longer exist.
    pub gone: Vec<String>,
    pub groups: Vec<Object>,
    /// The replacements that an earlier run began.
    pub replaced: Vec<Replaced>,
}

impl Selection {
    pub fn of(pass: &Pass, policy: &Policy, names: &[String]) -> Result<Self, Failure> {
        let mut selection = Self::default();
        let mut replaced: Vec<Replaced> = pass
            .reading
            .facts(policy)
            .flat_map(decide::lately_replaced)
            .collect();
        for wanted in names {
            let mut is_resumed = |test: &dyn Fn(&Replaced) -> bool| {
                let before = selection.replaced.len();
                selection
                    .replaced
                    .extend(replaced.extract_if(.., |it| test(it)));
                selection.replaced.len() > before
            };
            if is_resumed(&|it| it.object.goes_by(wanted)) {
                continue;
            }
            match identify(pass, policy, wanted)? {
                Meant::Object(id, name) => drop(selection.named.insert(id, name)),
                Meant::Gone => selection.gone.push(wanted.clone()),
                Meant::Group(group) => {
                    let is_unsettled = |it: &Replaced| {
                        it.successor
                            .as_ref()
                            .is_none_or(|(id, is_well)| !is_well && !has_lasting_finding(pass, id))
                    };
                    is_resumed(&|it| {
                        it.object.namespace == group.object.namespace
                            && group.sets.contains(&it.set)
                            && is_unsettled(it)
                    });
                    selection.add_group(pass, group);
                }
            }
        }
        // Whoever fixes anything lifts a pause that was left behind.
        let findings = pass.report.findings.iter();
        let pauses = findings.filter(|finding| {
            finding
                .fix
                .as_ref()
                .is_some_and(|fix| fix.action == Action::PauseHealthCheck)
        });
        selection
            .candidates
            .extend(pauses.map(|finding| (finding.object.id.clone(), finding.object.name.clone())));
        selection.check(names)
    }

    fn add_group(&mut self, pass: &Pass, group: Group) {
        let recent = pass.report.recent.iter().map(|recent| &recent.object.id);
        let at_fault: BTreeSet<&String> = pass
            .report
            .findings
            .iter()
            .map(|finding| &finding.object.id)
            .chain(recent)
            .collect();
        let is_teardown = group.object.kind == ObjectKind::Cluster;
        let machines = group
            .machines
            .into_iter()
            .filter(|machine| is_teardown || at_fault.contains(&machine.id));
        self.candidates
            .extend(machines.map(|machine| (machine.id, machine.name)));
        self.groups.push(group.object);
    }

    fn check(self, names: &[String]) -> Result<Self, Failure> {
        if self.is_teardown() && names.len() > 1 {
            return Err(Failure::Input(
                "a Cluster is fixed by itself, with no other name".to_owned(),
            ));
        }
        let count = self.ids().len();
        if count > MOST_MEMBERS {
            return Err(Failure::Input(format!(
                "that comes to {count} objects, and one fix takes at most {MOST_MEMBERS}; name fewer at a time"
            )));
        }
        Ok(self)
    }

    pub fn is_teardown(&self) -> bool {
        self.groups
            .iter()
            .any(|group| group.kind == ObjectKind::Cluster)
    }

    pub fn ids(&self) -> BTreeSet<String> {
        let replaced = self.replaced.iter().map(|it| &it.object.id);
        self.named
            .keys()
            .chain(self.candidates.keys())
            .chain(replaced)
            .cloned()
            .collect()
    }
}

pub fn has_lasting_finding(pass: &Pass, id: &str) -> bool {
    pass.report
        .open_findings()
        .any(|finding| finding.object.id == id && finding.counts_from.is_none())
}

enum Meant {
    /// Its id and its name.
    Object(String, String),
    Group(Group),
    Gone,
}

/// A host goes before a group of the same name, and a group before anything else.
fn identify(pass: &Pass, policy: &Policy, wanted: &str) -> Result<Meant, Failure> {
    let kind = kind_meant(wanted);
    let hosts = pass.reading.host_records(policy);
    let named_hosts = hosts
        .iter()
        .filter(|host| kind.is_none() && host.goes_by(wanted));
    let mut found: BTreeSet<(&String, &String)> = named_hosts
        .flat_map(|host| host.ids.iter().map(|id| (id, &host.name)))
        .collect();
    if found.is_empty()
        && let Some(group) = only_group(pass, policy, wanted)?
    {
        return Ok(Meant::Group(group));
    }

    let of_findings = pass.report.findings.iter().map(|finding| &finding.object);
    let objects = of_findings.chain(pass.report.cleanups.iter().map(|(object, _)| object));
    let others = objects
        .filter(|object| object.goes_by(wanted) && kind.is_none_or(|kind| kind == object.kind));
    found.extend(others.map(|object| (&object.id, &object.name)));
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

    match Vec::from_iter(found).as_slice() {
        [(id, name)] => Ok(Meant::Object((*id).clone(), (*name).clone())),
        [] if has_gone(pass, wanted)? => Ok(Meant::Gone),
        [] => Err(Failure::Input(explain::not_found(
            "no Machine, Node, VM, MachineSet, MachineDeployment or deleted Cluster",
            wanted,
            &hosts,
        ))),
        several => Err(Failure::Input(format!(
            "{} objects are named {wanted}; give one of their ids: {}",
            several.len(),
            list(several.iter().map(|(id, _)| id))
        ))),
    }
}

/// The history tells of an object of this name, and whole lists lack it.
fn has_gone(pass: &Pass, wanted: &str) -> Result<bool, Failure> {
    let histories = || pass.report.history.iter();
    let steps = || {
        histories()
            .flat_map(|history| &history.steps)
            .filter(|step| step.is_about(wanted))
    };
    let mut findings = histories().flat_map(|history| history.findings.values());
    let was_seen = steps().next().is_some() || findings.any(|past| past.is_about(wanted));
    let still_exists = pass.reading.survey.snapshots().any(|snapshot| {
        let owners = snapshot.owners.iter().map(Owner::object);
        let checks = snapshot.health_checks.iter().map(HealthCheck::object);
        owners.chain(checks).any(|object| object.goes_by(wanted))
    });
    if !was_seen || still_exists {
        return Ok(false);
    }

    let was_a_machine = steps().any(|step| step.kind == ObjectKind::Machine.into());
    let doubt = if !pass.reading.survey.has_whole_lists() {
        Some("the Machines and their parts were not wholly listed".to_owned())
    } else if was_a_machine {
        None
    } else {
        let unseen = pass
            .report
            .broken_sources()
            .chain(pass.report.unseen())
            .next();
        unseen.map(|source| format!("{} was not wholly read: {}", source.name, source.detail))
    };
    match doubt {
        Some(why) => Err(Failure::Runtime(format!(
            "cannot tell whether {wanted} still exists: {why}"
        ))),
        None => Ok(true),
    }
}

fn only_group(pass: &Pass, policy: &Policy, wanted: &str) -> Result<Option<Group>, Failure> {
    let mut groups: Vec<Group> = pass
        .reading
        .facts(policy)
        .flat_map(|facts| decide::groups_named(facts, wanted))
        .collect();
    groups.retain(|group| kind_meant(wanted).is_none_or(|kind| kind == group.object.kind));
    if groups.len() <= 1 {
        return Ok(groups.pop());
    }
    let paths = groups.iter().map(|Group { object, .. }| {
        format!(
            "{}/{}/{}",
            object.kind.to_string().to_lowercase(),
            object.namespace,
            object.name
        )
    });
    Err(Failure::Input(format!(
        "{} objects are named {wanted}; give one of {}",
        groups.len(),
        list(paths)
    )))
}
