//! On bare metal, each doubt about a server's record has its objection.

use super::audits::objections;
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
