//! On bare metal, each doubt about a server's record has its objection.

use super::audits::{audit, objections, says};
use crate::model::time::hours;
use crate::model::*;
use crate::simulation::stage::{Stage, default_fixes};
use crate::simulation::world::{Bug, World};

type Change = fn(&mut World);

fn objections_after(ail: Change, change: Change) -> Vec<String> {
    let mut world = World::new(0);
    world.add_metal_host("w");
    world.give_bug("w", Bug::BrokenSpec);
    ail(&mut world);
    change(&mut world);
    let mut policy = default_fixes();
    (policy.fix_bare_metal, world.faults.refused) = (true, vec![""]);
    objections(&Stage::new(world, policy).passes(3))
}

#[test]
fn a_machine_is_released_only_once_its_server_is_known_to_be_wiped() {
    let wiped: Change = |world| {
        world.delete_machine("w", hours(2));
        world.machine("w").drained = true;
        world.lose_vm("w");
        world.show_as_wiped("w");
    };
    let cases: [(&[&str], Change); 5] = [
        (&[], |_| {}),
        (&["former-host-may-run"], |world| {
            world.metal_host("w").wanted_on = true
        }),
        (&["former-host-unknown"], |world| {
            world.machine("w").metal.as_mut().unwrap().uid = None
        }),
        (&["host-node-ready"], |world| world.node("w").ready = true),
        (&["holds-unread", "hosts-unlisted"], |world| {
            _ = world.faults.malformed.insert(Kind::BareMetalHosts)
        }),
    ];
    for (expected, change) in cases {
        let ids = objections_after(wiped, change);
        assert_eq!(
            Vec::from_iter(ids.iter().filter_map(|id| id.split('/').next())),
            expected
        );
    }
}

#[test]
fn a_machine_is_revived_only_on_its_own_provisioned_server() {
    let cases: [(&str, Change); 4] = [
        ("not-the-recorded-host", |world| {
            world.machine("w").metal.as_mut().unwrap().uid = None
        }),
        ("host-not-provisioned", |world| {
            world.metal_host("w").meta.deleted = Some(world.now)
        }),
        ("host-unread", |world| {
            _ = world.faults.malformed.insert(Kind::BareMetalHosts)
        }),
        ("machine-held", |world| {
            world.metal_host("w").hold = Some(String::new())
        }),
    ];
    for (id, change) in cases {
        let ids = objections_after(|world| world.fail_machine("w"), change);
        assert!(ids.contains(&id.to_owned()), "{id}: {ids:?}");
    }
}

#[test]
fn a_host_that_the_machine_knows_only_by_name_is_known_by_the_uid_that_it_had() {
    for (is_enrolled_again, writes) in [(false, &["release w"][..]), (true, &[])] {
        let mut world = World::new(0);
        world.add_metal_host("w");
        world.give_bug("w", Bug::BrokenSpec);
        world.machine("w").metal.as_mut().unwrap().uid = None;
        let mut policy = default_fixes();
        policy.fix_bare_metal = true;
        let stage = Stage::new(world, policy);
        stage.pass();
        let mut world = stage.world();
        world.delete_machine("w", hours(2));
        world.lose_vm("w");
        world.show_as_wiped("w");
        if is_enrolled_again {
            world.metal_host("w").meta.uid = "another".to_owned();
        }
        drop(world);
        stage.passes(4);
        assert_eq!(stage.writes(), writes);
    }
}

#[test]
fn a_host_that_a_remediation_has_switched_off_is_not_down() {
    for (request, is_down) in [
        ("reboot.metal3.io/mine", true),
        ("reboot.metal3.io/metal3-remediation-5b1e", false),
    ] {
        let report = audit(|world| {
            world.add_metal_host("m");
            let since = world.ago(hours(1));
            let node = world.node("m");
            (node.ready, node.unreachable, node.ready_changed) = (false, true, since);
            let record = world.metal_host("m");
            (record.seen_on, record.reboot_request) = (false, Some(request.to_owned()));
        });
        assert_eq!(says(&report, "instance-down"), is_down, "{request}");
    }
}
