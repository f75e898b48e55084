//! Whatever shares an identifier with a host, and lives or is held, holds its fix.

use super::audits::{audit, audit_edited, objections};
use crate::model::Action::*;
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::stage::{Stage, plain_fixes};
use crate::simulation::survivors::SECOND;
use crate::simulation::truth::{Kubelet, UNREAD};
use crate::simulation::world::World;

type Change = fn(&mut World);

/// Every fix is on. Gives the rules that hold this one, and checks that nothing was written.
#[track_caller]
fn rules_against(action: Action, setup: impl FnOnce(&mut World)) -> Vec<String> {
    let stage = Stage {
        policy: plain_fixes(),
        ..Stage::with(setup)
    };
    stage.world().run_kubelets();
    let report = if action == DeleteOrphan {
        stage.settle()
    } else {
        stage.passes(5)
    };
    assert_eq!(stage.writes(), [""; 0]);
    let fixes = report.findings.iter().flat_map(|it| &it.fix);
    let objections = fixes
        .filter(|fix| fix.action == action)
        .flat_map(Fix::objections);
    objections.map(|(_, it)| it.rule().to_owned()).collect()
}

fn delete_with_pod(world: &mut World) {
    world.add_pod("w");
    world.delete_machine("w", hours(1));
}

fn add_copy<'w>(world: &'w mut World, name: &str) -> &'w mut Instance {
    let now = world.now;
    let copy = world.add_vm(name, "", Some(now));
    copy.shown.owned = Some(false);
    &mut copy.shown
}

#[test]
fn a_vm_out_of_sight_lives_if_its_kubelet_complains_or_its_port_is_up() {
    let hidden = |kubelet: Kubelet, port_account: &'static str| {
        rules_against(SkipDrain, |world| {
            delete_with_pod(world);
            (world.vm("w").account, world.vm("w").kubelet) = (UNREAD, kubelet);
            world
                .port_of("w")
                .for_each(|port| port.account = port_account);
        })
    };
    assert_eq!(hidden(Kubelet::NotReady, UNREAD), ["node-ready"]);
    assert_eq!(hidden(Kubelet::CutOff, "main"), ["port-up"]);
}

#[test]
fn no_vm_is_called_gone_while_the_ports_cannot_be_listed() {
    for action in [MarkUnknown, DeleteNode] {
        let rules = rules_against(action, |world| {
            world.ripe_for(action);
            world.faults.resources = Some(CloudErrorKind::Unreachable);
        });
        assert_eq!(rules, ["ports-unlisted"]);
    }
}

#[test]
fn another_projects_vms_prove_nothing_about_a_machine() {
    let rules = rules_against(SkipDrain, |world| {
        delete_with_pod(world);
        world.move_to_second_project("w");
    });
    assert!(rules.contains(&"location-unproven".to_owned()), "{rules:?}");
}

#[test]
fn a_node_that_was_never_linked_must_be_drained_and_free_of_holds() {
    let rules = rules_against(DeleteInstance, |world| {
        world.ripe_for(DeleteInstance);
        world.machine("w").node_ref = None;
        let node = world.node("w");
        (node.vm_id, node.machine, node.hostname) = (None, None, None);
        (node.cordoned, node.hold) = (false, Some(String::new()));
        node.meta.name = "W.corp.example".to_owned();
    });
    assert_eq!(rules, ["node-held", "node-uncordoned"]);
}

#[test]
fn a_node_that_registers_again_may_still_have_the_volume_that_its_old_label_pinned() {
    let rules = rules_against(DeleteInstance, |world| {
        world.ripe_for(DeleteInstance);
        world.add_local_volume("w", false, true);
        world.advance(minutes(1));
        let now = world.now;
        let node = world.node("w");
        (node.labels, node.meta.created) = (Labels::new().into(), Some(now));
    });
    assert_eq!(rules, ["stranded-volume"]);
}

#[test]
fn the_vm_that_a_machines_node_names_is_followed_though_it_was_renamed() {
    let rules = rules_against(SkipDrain, |world| {
        delete_with_pod(world);
        (world.machine("w").vm.id, world.machine("w").provider_id) = (None, None);
        world.vm("w").kubelet = Kubelet::CutOff;
        world.vm("w").shown.name = "do-not-delete".to_owned();
    });
    assert_eq!(rules, ["vm-may-be-it"]);
}

#[test]
fn the_port_of_a_vip_is_kept_though_the_last_read_of_it_cannot_show_that() {
    let stage = Stage::with(|world| {
        world.ripe_for(ReleaseFinalizer);
        world.port_of("w").for_each(|port| port.shown.is_vip = true);
    });
    stage.passes(5);
    assert_eq!(stage.writes(), ["delete Node w", "release w"]);
}

#[test]
fn a_skipped_drain_is_taken_back_when_the_vm_returns_under_a_new_id() {
    let stage = Stage::with(|world| world.ripe_for(SkipDrain));
    stage.passes(2);
    add_copy(&mut stage.world(), "w");
    stage.passes(3);
    assert_eq!(stage.writes(), ["skip drain w", "restore drain w"]);
}

#[test]
fn a_host_that_is_off_here_may_run_elsewhere_or_wake_with_its_memory() {
    let cases: [(&str, Change); 7] = [
        ("other-location-unread", |world| {
            world.add_host("far");
            world.move_to("far", "silent");
        }),
        ("vm-may-be-it", |world| _ = add_copy(world, "w")),
        ("vm-may-be-it", |world| {
            world.add_host("far");
            world.move_to("far", SECOND);
            let mut replica = world.vm("w").clone();
            (replica.account, replica.serial) = (SECOND, "replica".to_owned());
            replica.shown.state = State::Running;
            world.truth.vms.push(replica);
        }),
        ("vm-not-off", |world| {
            world.vm("w").shown.native_state = crate::clouds::native_state_of_any("hibernated")
        }),
        ("vm-not-off", |world| {
            world.vm("w").shown.native_state =
                crate::clouds::native_state_of_any("SHUTOFF, powering-on")
        }),
        ("node-not-on-vm", |world| world.node("w").vm_id = None),
        ("not-unreachable-long-enough", |world| {
            world.node("w").ready_changed = world.ago(-minutes(19))
        }),
    ];
    for (rule, change) in cases {
        let rules = rules_against(MarkOutOfService, |world| {
            world.ripe_for(MarkOutOfService);
            change(world);
        });
        assert_eq!(rules, [rule]);
    }
}

#[test]
fn an_orphan_is_kept_if_it_may_be_a_hosts_only_copy() {
    let cases: [(&str, Change); 3] = [
        ("may-be-only-copy", |world| {
            world.add_host("other");
            world.machine("other").hold = Some(String::new());
            world.lose_vm("other");
            world.drop_node("other");
            world.vm("w").shown.name = "OTHER".to_owned();
        }),
        ("node-may-be-on-it", |world| {
            let node = world.add_node("w.corp.example", "unknown");
            (node.vm_id, node.machine) = (None, None);
        }),
        ("vm-not-stopped", |world| {
            world.vm("w").shown.native_state = crate::clouds::native_state_of_any("RESCUE")
        }),
    ];
    for (rule, change) in cases {
        let rules = rules_against(DeleteOrphan, |world| {
            world.ripe_for(DeleteOrphan);
            change(world);
        });
        assert!(rules.contains(&rule.to_owned()), "{rules:?}");
    }
    assert_eq!(
        objections(&audit(|world| world.ripe_for(DeleteOrphan))),
        ["not-stopped-long-enough"]
    );
}

#[test]
fn an_address_alone_is_a_doubt_that_a_person_may_waive_unless_another_machine_has_the_vm() {
    let heir_is = |is_claimed: bool| {
        audit(|world| {
            world.ripe_for(ReleaseFinalizer);
            world.machine("w").addresses.push("10.0.0.9".to_owned());
            add_copy(world, "stranger");
            let heir = if is_claimed { "witness" } else { "stranger" };
            world.vm(heir).shown.addresses.push("10.0.0.9".to_owned());
        })
    };
    let report = heir_is(false);
    let mut fixes = report.findings.iter().flat_map(|it| &it.fix);
    let (_, objection) = fixes.next().unwrap().objections().next().unwrap();
    assert_eq!(
        (objection.rule(), objection.waivable),
        ("address-in-use", true)
    );
    assert_eq!(objections(&heir_is(true)), [""; 0]);
}

#[test]
fn a_search_that_finds_too_much_holds_the_fix() {
    let report = audit(|world| {
        world.ripe_for(DeleteInstance);
        for _ in 0..70 {
            add_copy(world, "w").state = State::Stopped;
        }
    });
    assert_eq!(objections(&report), ["too-many-matches"]);
}

#[test]
fn a_node_that_a_machine_still_names_is_not_deleted_as_an_orphan() {
    let rules = rules_against(DeleteNode, |world| {
        world.ripe_for(DeleteNode);
        world.add_host("heir");
        world.drop_node("heir");
        world.machine("heir").node_ref.as_mut().unwrap().name = "w".to_owned();
    });
    assert_eq!(rules, ["machine-names-node"]);
}

#[test]
fn a_hold_on_its_machine_set_covers_a_machine_and_one_that_cannot_be_read_may() {
    let in_set = |world: &mut World| {
        world.ripe_for(Revive);
        world.machine("w").machine_set = Some("pool".to_owned());
    };
    let held = audit_edited(in_set, |snapshot| {
        let meta = Meta {
            name: "pool".to_owned(),
            ..snapshot.machines[0].meta.clone()
        };
        snapshot.machine_sets.push(MachineSet {
            meta,
            hold_annotation: Some(String::new()),
            ..MachineSet::default()
        });
    });
    assert_eq!(objections(&held), ["machine-held/pool"]);
    let rules = rules_against(Revive, |world| {
        in_set(world);
        world.faults.failing.insert(Kind::MachineSets);
    });
    assert_eq!(rules, ["holds-unread"]);
}

#[test]
fn no_vm_is_deleted_while_a_location_that_may_run_its_copy_is_down() {
    for action in [DeleteInstance, DeleteOrphan] {
        let rules = rules_against(action, |world| {
            world.ripe_for(action);
            world.add_host("far");
            world.move_to("far", "silent");
        });
        assert!(
            rules.contains(&"other-location-unread".to_owned()),
            "{action}: {rules:?}"
        );
    }
}

#[test]
fn nobody_is_told_to_delete_a_machine_while_its_scope_misses_a_ready_nodes_vm() {
    for is_hidden in [false, true] {
        let report = audit(|world| {
            world.add_host("neighbour");
            world.lose_vm("w");
            world.fail_machine("w");
            let id = world.vm("neighbour").shown.id.clone();
            world.faults.hidden.extend(is_hidden.then_some(id));
        });
        let failed = report
            .findings
            .iter()
            .find(|it| it.check == Check::FAILED)
            .unwrap();
        let advice = failed.advice.to_string();
        assert_eq!(advice.contains(" delete machines"), !is_hidden, "{advice}");
    }
}

#[test]
fn a_noted_port_is_kept_while_it_is_attached_to_a_vm_that_is_only_out_of_sight() {
    let stage = Stage::with(|world| {
        world.ripe_for(DeleteInstance);
        world.faults.ignored = vec!["delete VM"];
    });
    stage.passes(2);
    let id = stage.world().vm("w").shown.id.clone();
    stage.world().faults.hidden.insert(id);
    let report = stage.pass();
    let objections = report.cleanups.iter().flat_map(|(_, fix)| fix.objections());
    assert_eq!(
        Vec::from_iter(objections.map(|(_, it)| it.rule())),
        ["leftover-attached"]
    );
}
