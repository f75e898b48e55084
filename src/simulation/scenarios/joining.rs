//! The fine points of which Machine, Node and VM belong together, and of when a scope is believed.

use std::sync::Arc;

use super::audits::{audit, audit_edited, objections, says};
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::stage::{Stage, fix_of, lines};
use crate::simulation::world::{World, scope};

type Change = fn(&mut World);

fn empty_inventory(scope: Scope) -> Inventory {
    Inventory {
        scope: Some(scope),
        ..Inventory::default()
    }
}

#[test]
fn a_release_deletes_only_the_machines_own_node() {
    let cases: [(bool, Change); 5] = [
        (true, |world| world.machine("w").node_ref = None),
        (true, |world| world.node("w").vm_id = None),
        (false, |world| {
            world.node("w").meta.deleted = Some(world.now)
        }),
        (false, |world| {
            (world.machine("w").node_ref, world.node("w").vm_id) = (None, Some("other".to_owned()))
        }),
        (false, |world| {
            (
                world.machine("w").node_ref,
                world.machine("w").vm.id,
                world.node("w").vm_id,
            ) = (None, None, None)
        }),
    ];
    for (index, (is_deleted, change)) in cases.into_iter().enumerate() {
        let report = audit(|world| {
            world.ripe_for(Action::ReleaseFinalizer);
            change(world);
        });
        let step = StepId::DeleteNode {
            name: "w".to_owned(),
        };
        assert_eq!(
            fix_of(&report, "w").1.steps.contains(&step),
            is_deleted,
            "case {index}"
        );
    }
}

#[test]
fn an_id_is_learned_only_from_a_vm_that_is_surely_the_machines() {
    let cases: [(bool, Change); 7] = [
        (true, |_| {}),
        (true, |world| {
            let uid = world.machine("w").meta.uid.clone();
            (world.vm("w").shown.owned, world.vm("w").shown.machine_uid) = (Some(false), Some(uid));
        }),
        (false, |world| world.vm("w").shown.owned = Some(false)),
        (false, |world| {
            world.vm("w").shown.other_cluster = Some("other".to_owned())
        }),
        (false, |world| {
            world.vm("w").shown.created = world.ago(hours(99))
        }),
        (false, |world| world.add_vm("w", "", None).is_ours = false),
        (false, |world| {
            world.machine("w").vm.id = Some(world.vm("w").shown.id.clone())
        }),
    ];
    for (index, (is_learned, change)) in cases.into_iter().enumerate() {
        let stage = Stage::with(|world| {
            world.forget_id("w");
            change(world);
        });
        stage.pass();
        let ledger = stage
            .try_pass()
            .unwrap()
            .reading
            .ledger_state
            .ledgers
            .unwrap()
            .audited;
        assert_eq!(
            ledger
                .records
                .values()
                .any(|record| record.learned_id.is_some()),
            is_learned,
            "case {index}"
        );
    }
}

#[test]
fn of_two_namesakes_the_marked_one_is_taken_and_the_machines_uid_stands_for_mark_and_age() {
    let report = audit(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.forget_id("w");
        world.vm("w").shown.owned = Some(false);
        world.add_vm("w", "", world.ago(hours(1)));
    });
    assert_eq!(objections(&report), ["vm-name-shared"]);
    let report = audit(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.forget_id("w");
        let uid = world.machine("w").meta.uid.clone();
        let vm = &mut world.vm("w").shown;
        (vm.owned, vm.created, vm.machine_uid) = (Some(false), None, Some(uid));
    });
    assert_eq!(objections(&report), [""; 0]);
}

#[test]
fn the_machines_uid_outranks_a_date_that_a_clone_kept_from_its_template() {
    for (has_uid, expected) in [(true, &[][..]), (false, &["vm-older-than-machine"])] {
        let report = audit(|world| {
            world.ripe_for(Action::DeleteInstance);
            world.forget_id("w");
            let (uid, long_ago) = (world.machine("w").meta.uid.clone(), world.ago(hours(9999)));
            let vm = &mut world.vm("w").shown;
            (vm.created, vm.machine_uid) = (long_ago, has_uid.then_some(uid));
        });
        assert_eq!(objections(&report), expected);
    }
}

#[test]
fn where_the_provider_can_fail_to_mark_a_vm_only_the_recorded_id_and_name_stand_for_the_mark() {
    let cases: [(&[&str], Change); 6] = [
        (&[], |_| {}),
        (&["vm-unmarked"], |world| {
            world.machine("w").vm.may_be_unmarked = false
        }),
        (&["vm-unmarked"], |world| world.forget_id("w")),
        (&["vm-unmarked"], |world| world.vm("w").shown.owned = None),
        (&["vm-of-other-cluster/other"], |world| {
            world.vm("w").shown.other_cluster = Some("other".to_owned())
        }),
        (&["vm-has-other-name"], |world| {
            world.vm("w").shown.name = "renamed".to_owned()
        }),
    ];
    for (index, (expected, change)) in cases.into_iter().enumerate() {
        let report = audit(|world| {
            world.ripe_for(Action::DeleteInstance);
            world.machine("w").vm.may_be_unmarked = true;
            world.vm("w").shown.owned = Some(false);
            change(world);
        });
        assert_eq!(objections(&report), expected, "case {index}");
    }
}

#[test]
fn orphans_are_not_looked_for_where_no_ready_nodes_vm_is_marked() {
    let is_evaluated = |unmarked: &[&str]| {
        audit(|world| {
            unmarked
                .iter()
                .for_each(|name| world.vm(name).shown.owned = Some(false))
        })
        .is_evaluated(Check::ORPHAN_INSTANCE)
    };
    assert!(is_evaluated(&["w"]));
    assert!(!is_evaluated(&["w", "witness"]));
}

#[test]
fn a_node_on_a_vm_that_took_the_place_of_the_learned_one_is_asked_about_too() {
    let stage = Stage::with(|world| world.forget_id("w"));
    stage.pass();
    {
        let world = &mut *stage.world();
        let old = world.vm("w").shown.id.clone();
        world.add_node("w", &old).cordoned = true;
        world.lose_vm("w");
        let new = world.add_vm("w", "", Some(world.now)).shown.id.clone();
        world.add_node("newcomer", &new).machine = None;
        world.delete_machine("w", hours(1));
    }
    assert!(objections(&stage.pass()).contains(&"node-uncordoned/newcomer".to_owned()));
}

#[test]
fn a_vm_is_not_called_gone_while_anything_says_that_it_may_be_there() {
    let cases: [Change; 2] = [
        |world| world.node_lag = minutes(1),
        |world| {
            world.forget_id("w");
            world.machine("w").vm.alias = Some("other-name".to_owned());
        },
    ];
    for change in cases {
        let report = audit(|world| {
            change(world);
            world.delete_machine("w", hours(1));
            world.lose_vm("w");
        });
        assert!(
            says(&report, "w stuck-deleting") && !says(&report, "instance-gone"),
            "{:?}",
            lines(&report)
        );
    }
}

#[test]
fn a_node_belongs_to_a_machine_by_its_vm_or_its_annotation_alone() {
    let cases: [fn(&mut Node); 2] = [
        |node| node.machine.as_mut().unwrap().path.name = "long-gone".to_owned(),
        |node| node.vm_id = Some("other".to_owned()),
    ];
    for change in cases {
        let report = audit(|world| {
            let id = world.vm("w").shown.id.clone();
            let twin = world.add_node("twin", &id);
            twin.machine.as_mut().unwrap().path.name = "w".to_owned();
            twin.ready = false;
            change(twin);
        });
        assert_eq!(lines(&report), [""; 0]);
    }
}

#[test]
fn a_node_is_an_orphan_only_where_its_machines_namespace_is_known_to_be_this_clusters() {
    let is_orphan = |its_namespace: &str, has_a_machine: bool, only: Option<&str>| {
        let stage = Stage::with(|world| {
            world.drop_machine("w");
            its_namespace.clone_into(&mut world.node("w").machine.as_mut().unwrap().path.namespace);
        });
        let mut reading = stage.try_pass().unwrap().reading;
        if has_a_machine {
            its_namespace.clone_into(&mut reading.survey.audited.machines[0].meta.namespace);
        }
        reading.ledger_state = LedgerState::default();
        let policy = Policy {
            namespace: only.map(str::to_owned),
            ..Policy::default()
        };
        says(&reading.decide(&policy).0, "w orphan-node")
    };
    assert!(is_orphan(DEFAULT_NAMESPACE, false, None) && is_orphan("other", true, None));
    assert!(!is_orphan("other", false, None) && !is_orphan("other", true, Some(DEFAULT_NAMESPACE)));
}

#[test]
fn a_bare_id_is_of_the_clusters_own_cloud_and_another_scheme_is_not() {
    for (provider_id, cause) in [
        ("vm-9", "instance-gone"),
        ("elsewhere://vm-9", "unverified"),
    ] {
        let report = audit(|world| {
            world.ripe_for(Action::DeleteNode);
            world.infrastructure.as_mut().unwrap().provider = Some(Provider("openstack"));
            (world.node("w").provider, world.node("w").provider_id) =
                (None, Some(provider_id.to_owned()));
        });
        assert!(
            says(&report, &format!("w orphan-node/{cause}")),
            "{:?}",
            lines(&report)
        );
    }
}

#[test]
fn an_orphan_node_is_named_for_itself_and_for_its_workload_cluster() {
    let setup = |world: &mut World| {
        world.ripe_for(Action::DeleteNode);
        world.node("w").machine.as_mut().unwrap().path.name = "its-machine".to_owned();
        world.node("w").hold = Some(String::new());
    };
    assert_eq!(objections(&audit(setup)), ["node-held"]);
    let report = audit_edited(setup, |snapshot| {
        snapshot.cluster = ClusterId::Workload(NamespacedName::new("fleet", "edge"))
    });
    let object = &fix_of(&report, "w").0.object;
    assert_eq!(
        (object.namespace.as_str(), object.cluster.as_deref()),
        ("fleet", Some("edge"))
    );
}

#[test]
fn an_orphan_vm_is_reported_under_a_narrow_role_and_not_once_it_is_going() {
    let orphan = |change: Change| {
        audit(|world| {
            world.ripe_for(Action::DeleteOrphan);
            change(world);
        })
    };
    assert!(says(
        &orphan(|world| world.has_narrow_role = true),
        "w orphan-instance"
    ));
    assert!(!says(
        &orphan(|world| world.vm("w").shown.state = State::Deleting),
        "w orphan-instance"
    ));
}

#[test]
fn a_scope_that_holds_nothing_of_ours_matters_only_if_it_cannot_be_read() {
    let with_spare = |error: Option<CloudErrorKind>| {
        let error = error.map(|kind| CloudError::new(kind, "injected"));
        let spare = Inventory {
            error,
            ..empty_inventory(scope("spare"))
        };
        audit_edited(
            |world| world.ripe_for(Action::DeleteNode),
            |snapshot| snapshot.inventories.push(spare),
        )
    };
    for (error, is_told, is_whole) in [
        (None, false, true),
        (Some(CloudErrorKind::NoSuchLocation), true, true),
        (Some(CloudErrorKind::Unreachable), true, false),
        (Some(CloudErrorKind::Credentials), true, false),
    ] {
        let report = with_spare(error);
        let told = (
            says(&report, "cloud-unreadable"),
            report.is_evaluated(Check::ORPHAN_INSTANCE),
            says(&report, "delete-node ready"),
        );
        assert_eq!(told, (is_told, is_whole, is_whole), "{error:?}");
    }
}

#[test]
fn an_outage_hides_vms_even_where_another_credential_answers() {
    let mut second = scope("main");
    second.credential.source = CredentialSource::Own;
    let down = Inventory {
        error: Some(CloudError::new(CloudErrorKind::Unreachable, "injected")),
        ..empty_inventory(second)
    };
    assert!(
        !audit_edited(|_| {}, |snapshot| snapshot.inventories.push(down))
            .is_evaluated(Check::ORPHAN_INSTANCE)
    );
    let only_a_spare = audit_edited(
        |world| world.truth = Default::default(),
        |snapshot| snapshot.inventories = vec![empty_inventory(scope("spare"))],
    );
    assert!(!only_a_spare.is_evaluated(Check::ORPHAN_INSTANCE));
}

#[test]
fn a_namesake_on_another_kind_of_cloud_may_be_the_host_migrated() {
    let mut elsewhere = empty_inventory(scope("spare"));
    elsewhere.scope.as_mut().unwrap().location.provider = Provider("vsphere");
    elsewhere.instances = Arc::new(vec![Instance {
        id: "x".to_owned(),
        name: "w".to_owned(),
        ..Instance::default()
    }]);
    let report = audit_edited(
        |world| world.ripe_for(Action::ReleaseFinalizer),
        |snapshot| snapshot.inventories.push(elsewhere),
    );
    assert_eq!(objections(&report), ["vm-may-be-it/x"]);
}

#[test]
fn a_scope_is_proven_by_a_linked_node_with_no_id_or_by_a_controllers_word() {
    assert!(!says(
        &audit(|world| world
            .truth
            .nodes
            .iter_mut()
            .for_each(|node| node.vm_id = None)),
        "unproven"
    ));
    let by_hearsay = |snapshot: &mut Snapshot| {
        snapshot.nodes.clear();
        snapshot.coverage.record(
            Query::all(Kind::Nodes),
            ReadResult::new(SourceStatus::Skipped, ""),
        );
        for machine in &mut snapshot.machines {
            machine.own = ApiFacts::ClusterApi(ClusterApiFacts {
                reported_ready: true,
                ..ClusterApiFacts::default()
            });
        }
    };
    assert_eq!(
        lines(&audit_edited(|world| world.lose_vm("w"), by_hearsay)),
        [""; 0]
    );
}

#[test]
fn two_denied_witnesses_or_a_hosts_own_zone_put_a_scope_in_doubt() {
    let deny = |count: usize| {
        move |snapshot: &mut Snapshot| {
            let inventory = &mut snapshot.inventories[0];
            inventory.by_id = inventory
                .instances
                .iter()
                .take(count)
                .map(|vm| (vm.id.clone(), Answer::Absent))
                .collect();
        }
    };
    let is_doubted = |count| {
        says(
            &audit_edited(|world| world.add_host("third"), deny(count)),
            "unproven",
        )
    };
    assert_eq!([is_doubted(1), is_doubted(2)], [false, true]);
    for (zone, is_doubted) in [("a", true), ("b", false)] {
        let in_zone_a = |world: &mut World| {
            world
                .truth
                .machines
                .iter_mut()
                .for_each(|it| it.vm.zone = Some("a".to_owned()))
        };
        let report = audit_edited(in_zone_a, |snapshot| {
            snapshot.inventories[0].notes.unreachable_zones = [zone.to_owned()].into()
        });
        assert_eq!(says(&report, "cloud-unreadable/incomplete"), is_doubted);
    }
}

#[test]
fn a_stopped_host_is_dated_by_its_nodes_silence() {
    let stage = Stage::with(|world| {
        world.ripe_for(Action::MarkOutOfService);
        world.node("w").ready_changed = world.ago(hours(3));
    });
    let silent_since = stage.world().ago(hours(3));
    assert_eq!(stage.pass().findings[0].since, silent_since);
}

#[test]
fn a_node_that_only_has_the_machines_name_is_asked_about_beside_its_own() {
    let report = audit(|world| {
        world.ripe_for(Action::DeleteInstance);
        world.node("w").meta.name = "own".to_owned();
        world.machine("w").node_ref = None;
        world.add_node("w", "unknown").vm_id = None;
    });
    assert_eq!(objections(&report), ["node-uncordoned"]);
}

#[test]
fn an_orphan_is_not_deleted_until_every_api_in_use_has_been_listed_everywhere() {
    let narrow = audit(|world| {
        world.ripe_for(Action::DeleteOrphan);
        world.has_narrow_role = true;
    });
    assert!(objections(&narrow).contains(&"owners-unlisted".to_owned()));
    let with_a_node_of_the_other_api = audit(|world| {
        world.ripe_for(Action::DeleteOrphan);
        let node = world.add_node("stranger", "elsewhere");
        (node.machine, node.cluster) = (None, Some(NamespacedName::new("fleet", "edge")));
    });
    assert!(!says(&with_a_node_of_the_other_api, "orphan-instance"));
}

#[test]
fn a_ready_node_that_never_had_a_machine_is_nobodys_concern() {
    let report = audit(|world| world.add_node("upi", "elsewhere").machine = None);
    let not_ready = audit(|world| {
        let node = world.add_node("upi", "elsewhere");
        (node.machine, node.ready) = (None, false);
    });
    assert_eq!(
        [
            says(&report, "upi orphan-node"),
            says(&not_ready, "upi orphan-node")
        ],
        [false, true]
    );
}
