//! One audit of a world, and what its report says.

use crate::decide::{Facts, decide, share_file};
use crate::model::*;
use crate::report::html;
use crate::simulation::stage::{Stage, fix_of, lines};
use crate::simulation::world::World;

/// An audit that keeps no ledger, so that every fault with no date of its own counts.
pub fn audit(setup: impl FnOnce(&mut World)) -> Report {
    audit_edited(setup, |_| {})
}

/// For what the simulated servers cannot be made to say.
pub fn audit_edited(setup: impl FnOnce(&mut World), edit: impl FnOnce(&mut Snapshot)) -> Report {
    let stage = Stage {
        policy: Policy::default(),
        ..Stage::with(setup)
    };
    let mut reading = stage.try_pass().unwrap().reading;
    edit(&mut reading.survey.audited);
    decide(Facts::new(
        &reading.survey.audited,
        &reading.ledger_state,
        &stage.policy,
        reading.now,
    ))
    .0
}

pub fn says(report: &Report, words: &str) -> bool {
    lines(report).concat().contains(words)
}

pub fn objections(report: &Report) -> Vec<String> {
    fix_of(report, "w")
        .1
        .objections()
        .map(|(_, objection)| objection.id.clone())
        .collect()
}

#[test]
fn a_page_lists_only_part_of_a_large_outage() {
    let stage = Stage::with(|world| world.ripe_for(Action::Revive));
    let mut report = stage.pass();
    let finding = report.findings.remove(0);
    let numbered = |number| {
        let mut finding = finding.clone();
        finding.object.id = format!("host-{number}-id");
        finding.object.name = format!("host-{number}-name");
        finding
    };
    let page_of = |count, render: fn(&Audited) -> String| {
        let findings = (0..count).map(numbered).collect();
        let report = Report {
            findings,
            ..report.clone()
        };
        render(&Audited::new(report, Vec::new(), &Filter::default()))
    };
    let status = |audited: &Audited| html::render_status(Some(audited), None);
    for render in [status, html::render] {
        assert!(page_of(500, render).contains("host-499-name"));
        let abridged = page_of(501, render);
        assert!(abridged.contains("host-49-name") && !abridged.contains("host-50-name"));
        assert!(abridged.contains("This page leaves out 451 findings"));
    }
}

#[test]
fn a_workload_cluster_gets_a_files_vms_that_could_be_its_own_and_no_others() {
    let vm = |id: &str, name: &str| Instance {
        id: id.to_owned(),
        name: name.to_owned(),
        ..Instance::default()
    };
    let vms = vec![
        vm("id-1", "renamed"),
        vm("id-2", "renamed"),
        vm("id-3", "w"),
        vm("id-4", "stranger"),
    ];
    let file = Inventory {
        instances: vms.into(),
        ..Inventory::default()
    };
    let mut machine = Machine::default();
    (machine.meta.name, machine.vm.id) = ("w".to_owned(), Some("id-1".to_owned()));
    let mut workload = Snapshot::of_workload(NamespacedName::new("fleet", "edge"));
    workload.machines.push(machine);
    let mut survey = Survey::new(Snapshot::default(), vec![workload]);
    share_file(&mut survey, &[], file);
    let ids = |snapshot: &Snapshot| -> Vec<String> {
        let vms = snapshot.inventories[0].instances.iter();
        vms.map(|vm| vm.id.clone()).collect()
    };
    assert_eq!(ids(&survey.workloads[0]), ["id-1", "id-2", "id-3"]);
    assert_eq!(ids(&survey.audited).len(), 4);
}
