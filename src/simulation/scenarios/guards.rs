//! Each fix goes ahead when it is ripe, and each single doubt holds it, naming its guard.

use strum::VariantArray;

use super::audits::objections;
use crate::model::Action::*;
use crate::model::time::{hours, minutes};
use crate::model::*;
use crate::simulation::stage::Stage;
use crate::simulation::world::{World, hook, scope};

type Doubt = fn(&mut World);

const ON_MACHINES: [Action; 8] = [
    Replace,
    Nudge,
    DeleteInstance,
    SkipDrain,
    ReleaseFinalizer,
    MarkUnknown,
    Revive,
    MarkFailed,
];

fn stage(action: Action, change: Doubt) -> Stage {
    let mut stage = Stage::with(|world| {
        world.ripe_for(action);
        change(world);
    });
    stage.policy.fixes.insert(action);
    stage
}

fn add_twin(world: &mut World) {
    let mut twin = world.vm("w").clone();
    twin.shown.incarnation = "2".to_owned();
    world.truth.vms.push(twin);
}

/// Each doubt comes with the id of its objection, or with the rule alone.
#[track_caller]
fn holds(action: Action, guard: Guard, doubts: &[(&str, Doubt)]) {
    for (id, doubt) in doubts {
        let stage = stage(action, *doubt);
        let report = if action == DeleteOrphan {
            stage.settle()
        } else {
            stage.passes(5)
        };
        let fixes: Vec<&Fix> = report
            .findings
            .iter()
            .filter_map(|it| it.fix.as_ref())
            .filter(|it| it.action == action)
            .collect();
        let objects = |it: &Verdict| {
            it.guard == guard
                && it
                    .objections
                    .iter()
                    .any(|objection| objection.id == *id || objection.rule() == *id)
        };
        assert!(
            fixes.iter().any(|fix| fix.verdicts.iter().any(objects)),
            "{action}: no {guard} with {id} in {:#?}",
            report.findings
        );
        assert_eq!(stage.writes(), [""; 0], "{action}: {id}");
    }
}

fn id_of(world: &mut World, name: &str) -> String {
    world.vm(name).shown.id.clone()
}

fn namesake(world: &mut World) -> &mut Instance {
    let now = world.now;
    let vm = world.add_vm("w", "", Some(now));
    vm.shown.owned = Some(false);
    &mut vm.shown
}

/// The Machine's own scope is another one, which is proven and does not have its VM.
fn move_to_second_account(world: &mut World) {
    world.add_host("second");
    world.vm("second").account = "second";
    world.machine("second").vm.scope = Some(scope("second"));
    world.machine("w").vm.scope = Some(scope("second"));
}

#[test]
fn each_fix_goes_ahead_when_nothing_is_in_doubt() {
    let expected: [&[&str]; 8] = [
        &[
            "delete VM w",
            "delete port w-0",
            "delete Node w",
            "release w",
        ],
        &[
            "skip drain w",
            "delete port w-0",
            "delete Node w",
            "release w",
        ],
        &["delete port w-0", "delete Node w", "release w"],
        &["annotate unknown w"],
        &["revive w"],
        &["mark failed w"],
        &["delete Node w"],
        &["delete VM w"],
    ];
    for (action, expected) in Action::VARIANTS.iter().zip(expected) {
        let stage = stage(*action, |_| {});
        stage.settle();
        assert_eq!(stage.writes(), expected, "{action}");
    }
}

#[test]
fn the_common_guards_hold_every_fix() {
    // Lifting a pause does not wait for the controller.
    for action in Action::VARIANTS
        .iter()
        .copied()
        .filter(|it| *it != PauseHealthCheck)
    {
        holds(
            action,
            Guard::ControllerUp,
            &[
                ("controller-down", |world| {
                    world.truth.controller_is_down = true
                }),
                ("controller-unread", |world| {
                    _ = world.faults.failing.insert(Kind::Controller)
                }),
            ],
        );
        holds(
            action,
            Guard::NoHold,
            &[
                ("namespace-held", |world| {
                    world.truth.namespace_hold = Some(String::new())
                }),
                ("namespace-unread", |world| {
                    _ = world.faults.failing.insert(Kind::Namespace)
                }),
            ],
        );
    }
    for action in ON_MACHINES {
        holds(
            action,
            Guard::WholeLists,
            &[
                ("list-incomplete/machines", |world| {
                    _ = world.faults.malformed.insert(Kind::Machines)
                }),
                ("list-incomplete/nodes", |world| {
                    _ = world.faults.malformed.insert(Kind::Nodes)
                }),
            ],
        );
        holds(
            action,
            Guard::NotPaused,
            &[("mirrored", |world| world.machine("w").mirrored = true)],
        );
        holds(
            action,
            Guard::NoHold,
            &[
                ("machine-held", |world| {
                    world.machine("w").hold = Some("ask the storage team".to_owned())
                }),
                ("node-held", |world| {
                    world.node("w").hold = Some(String::new())
                }),
                ("machine-held", |world| {
                    world.machine("w").hold = Some("2027-01-01T00:00:00Z".to_owned())
                }),
            ],
        );
    }
    holds(
        MarkUnknown,
        Guard::NotPaused,
        &[("paused", |world| {
            world.machine("w").paused = Some("yes".to_owned())
        })],
    );
    holds(
        DeleteInstance,
        Guard::WholeLists,
        &[("machine-malformed", |world| {
            world.machine("w").unreadable = Some("x".to_owned())
        })],
    );
    holds(
        DeleteNode,
        Guard::NoHold,
        &[("node-held", |world| {
            world.node("w").hold = Some(String::new())
        })],
    );
}

#[test]
fn a_hold_ends_at_its_time() {
    let stage = stage(Revive, |world| {
        world.machine("w").hold = Some("2026-01-05T10:12:00Z".to_owned())
    });
    stage.passes(4);
    assert_eq!(stage.writes(), [""; 0]);
    stage.pass();
    assert_eq!(stage.writes(), ["revive w"]);
}

#[test]
fn any_sign_of_the_control_plane_holds_all_but_mark_unknown() {
    for action in [
        DeleteInstance,
        SkipDrain,
        ReleaseFinalizer,
        Revive,
        MarkFailed,
    ] {
        holds(
            action,
            Guard::NotControlPlane,
            &[
                ("control-plane-machine", |world| {
                    world.machine("w").control_plane = true
                }),
                ("control-plane-node", |world| {
                    world.node("w").control_plane = true
                }),
            ],
        );
    }
    holds(
        DeleteNode,
        Guard::NotControlPlane,
        &[("control-plane-node", |world| {
            world.node("w").control_plane = true
        })],
    );
    for action in [DeleteInstance, DeleteOrphan] {
        holds(
            action,
            Guard::NotControlPlane,
            &[
                ("control-plane-tag", |world| {
                    world.vm("w").shown.control_plane = true
                }),
                ("control-plane-name", |world| {
                    world.vm("w").shown.name = "sim-master-0".to_owned()
                }),
            ],
        );
    }
    let stage = stage(MarkUnknown, |world| world.machine("w").control_plane = true);
    stage.settle();
    assert_eq!(stage.writes(), ["annotate unknown w"]);
}

#[test]
fn cluster_api_objects_are_never_fixed() {
    for action in ON_MACHINES {
        let stage = stage(action, |world| {
            world.machine("w").own = ApiFacts::ClusterApi(ClusterApiFacts::default());
            world.node("w").cluster = Some(NamespacedName::new(DEFAULT_NAMESPACE, "sim"));
        });
        let report = stage.settle();
        assert!(
            !report.findings.is_empty() && report.findings.iter().all(|it| it.fix.is_none()),
            "{action}"
        );
        assert_eq!(stage.writes(), [""; 0]);
    }
    holds(
        DeleteNode,
        Guard::FixableApi,
        &[("api-has-no-fixes", |world| {
            world.node("w").cluster = Some(NamespacedName::new(DEFAULT_NAMESPACE, "sim"));
            world.machine("witness").own = ApiFacts::ClusterApi(ClusterApiFacts::default());
        })],
    );
}

#[test]
fn a_reused_node_name_holds_the_fix() {
    holds(
        ReleaseFinalizer,
        Guard::NodeIdentity,
        &[
            ("node-on-another-vm", |world| {
                world.node("w").vm_id = Some("elsewhere".to_owned())
            }),
            ("node-may-be-new", |world| {
                let node = world.node("w");
                (node.vm_id, node.meta.uid) = (None, "new".to_owned());
            }),
        ],
    );
}

#[test]
fn an_unproven_scope_holds_the_fix() {
    holds(
        DeleteInstance,
        Guard::Proven,
        &[
            ("location-unproven", |world| {
                let id = id_of(world, "witness");
                world.drop_vm_by_id(&id);
            }),
            ("location-unread", |world| {
                let id = id_of(world, "witness");
                world.faults.unlisted.insert(id);
            }),
            ("location-unread", |world| {
                world.machine("w").vm.scope = None
            }),
            ("leftovers-unlisted", |world| {
                world.faults.resources = Some(CloudErrorKind::Unreachable)
            }),
        ],
    );
    holds(
        ReleaseFinalizer,
        Guard::Proven,
        &[("leftovers-unlisted", |world| {
            world.faults.resources = Some(CloudErrorKind::Throttled)
        })],
    );
    holds(
        DeleteOrphan,
        Guard::Proven,
        &[("location-unread", |world| {
            world.add_host("second");
            let id = id_of(world, "second");
            world.faults.unlisted.insert(id);
        })],
    );
}

#[test]
fn only_a_released_machine_is_finished() {
    for action in [DeleteInstance, ReleaseFinalizer] {
        holds(
            action,
            Guard::Releasable,
            &[
                ("lifecycle-hook/Backup", |world| {
                    world.machine("w").pre_drain_hooks = hook()
                }),
                ("no-finalizer", |world| {
                    (
                        world.machine("w").holds_own_finalizer,
                        world.machine("w").finalizers,
                    ) = (false, Vec::new())
                }),
            ],
        );
    }
}

/// A Node that shares only the Machine's name is not its Node, and still counts against a delete.
fn only_a_namesake_node(world: &mut World) -> &mut Node {
    world.machine("w").node_ref = None;
    let node = world.node("w");
    (node.vm_id, node.machine) = (Some("elsewhere".to_owned()), None);
    node
}

#[test]
fn only_an_idle_vm_is_deleted() {
    holds(
        DeleteInstance,
        Guard::Idle,
        &[
            ("node-uncordoned", |world| world.node("w").cordoned = false),
            ("pods-unread", |world| {
                _ = world.faults.failing.insert(Kind::Pods)
            }),
            ("pods-remain", |world| {
                only_a_namesake_node(world);
                world.add_pod("w");
            }),
        ],
    );
}

#[test]
fn only_our_own_vm_is_deleted() {
    holds(
        DeleteInstance,
        Guard::Ours,
        &[
            ("vm-in-other-scope", |world| {
                world.drop_node("w");
                move_to_second_account(world);
            }),
            ("vm-has-other-name", |world| {
                world.vm("w").shown.name = "database".to_owned()
            }),
            ("vm-of-other-cluster/other", |world| {
                world.vm("w").shown.other_cluster = Some("other".to_owned())
            }),
            ("vm-unmarked", |world| world.vm("w").shown.owned = None),
            ("vm-has-other-manager", |world| {
                world.vm("w").shown.managed_by = Some("Karpenter".to_owned())
            }),
            ("vm-has-other-claimant", |world| {
                world.add_host("rival");
                world.machine("rival").vm.id = Some(id_of(world, "w"));
            }),
            ("vm-has-other-claimant", |world| {
                world.node("w").machine.as_mut().unwrap().path.namespace = "elsewhere".to_owned()
            }),
            ("vm-id-shared", add_twin),
            ("vm-unconfirmed", |world| {
                let id = id_of(world, "w");
                world.faults.unanswered.insert(id);
            }),
            ("vm-has-other-id", |world| {
                world.drop_node("w");
                world.vm("w").shown.machine_uid = Some(world.machine("w").meta.uid.clone());
                world.machine("w").vm.id = Some("edited".to_owned());
            }),
            ("vm-unconfirmed", |world| {
                world.forget_id("w");
                world.faults.unanswered.insert("w".to_owned());
            }),
            ("vm-name-shared", |world| {
                world.forget_id("w");
                namesake(world);
            }),
            ("vm-older-than-machine", |world| {
                world.forget_id("w");
                world.vm("w").shown.created = world.ago(hours(48) + minutes(6));
            }),
            ("vm-age-unknown", |world| {
                world.forget_id("w");
                world.vm("w").shown.created = None;
            }),
        ],
    );
}

#[test]
fn no_vm_that_may_hold_data_is_deleted() {
    holds(
        DeleteInstance,
        Guard::NoData,
        &[
            ("local-volume/pv", |world| {
                world.truth.local_volumes.push(LocalVolume {
                    name: "pv".to_owned(),
                    hosts: vec!["w".to_owned()],
                    ..LocalVolume::default()
                })
            }),
            ("disks-unread", |world| {
                world.vm("w").shown.data_disks = None
            }),
            ("vm-protected", |world| world.vm("w").shown.protected = true),
            ("vm-template", |world| world.vm("w").shown.template = None),
            ("vm-state-unknown", |world| {
                world.vm("w").shown.state = State::Unknown
            }),
            ("volumes-unread/VolumeAttachments", |world| {
                _ = world.faults.failing.insert(Kind::VolumeAttachments)
            }),
            ("volumes-unread/PersistentVolumes", |world| {
                _ = world.faults.malformed.insert(Kind::PersistentVolumes)
            }),
        ],
    );
}

#[test]
fn a_vm_is_gone_only_beyond_doubt() {
    holds(
        ReleaseFinalizer,
        Guard::Gone,
        &[("other-location-unread", |world| {
            world.add_host("second");
            world.machine("second").vm.scope = Some(scope("silent"));
        })],
    );
    for action in [
        SkipDrain,
        ReleaseFinalizer,
        MarkUnknown,
        MarkFailed,
        DeleteNode,
    ] {
        holds(
            action,
            Guard::Gone,
            &[
                ("vm-has-its-name", |world| _ = namesake(world)),
                ("name-unchecked", |world| {
                    _ = world.faults.unanswered.insert("w".to_owned())
                }),
            ],
        );
    }
    let reporting = stage(DeleteNode, |world| world.node("w").ready = true);
    assert!(
        reporting
            .passes(5)
            .findings
            .iter()
            .all(|it| it.fix.is_none())
    );
    holds(
        ReleaseFinalizer,
        Guard::Gone,
        &[
            ("node-ready", |world| {
                only_a_namesake_node(world).ready = true
            }),
            ("create-in-flight", |world| {
                world.forget_id("w");
                world.machine("w").meta.created = world.ago(-minutes(10));
            }),
        ],
    );
    holds(
        MarkUnknown,
        Guard::Gone,
        &[("not-known-gone", |world| {
            let id = world.machine("w").vm.id.clone().unwrap();
            world.faults.unanswered.insert(id);
        })],
    );
}

#[test]
fn only_a_machine_that_will_stay_running_is_revived() {
    holds(
        Revive,
        Guard::Revivable,
        &[
            ("other-failure", |world| {
                world.machine("w").error = Some("invalid flavor".to_owned())
            }),
            ("no-provider-id", |world| {
                world.machine("w").provider_id = None
            }),
            ("not-known-running", |world| {
                world.vm("w").shown.state = State::Unknown
            }),
            ("not-the-recorded-vm", |world| {
                world.machine("w").vm.id = None
            }),
            ("vm-unconfirmed", |world| {
                let id = id_of(world, "w");
                world.faults.unanswered.insert(id);
            }),
            ("no-ready-node", |world| world.node("w").vm_id = None),
            ("controller-would-miss", move_to_second_account),
            ("controller-would-miss", |world| {
                world.machine("w").vm.controller_key = ControllerKey::Name;
                world.vm("w").shown.name = "renamed".to_owned();
            }),
            ("controller-would-miss", |world| {
                world.machine("w").vm.controller_key = ControllerKey::MachineUidThenName;
                namesake(world);
            }),
        ],
    );
}

#[test]
fn a_machine_that_relapses_twice_is_left_failed() {
    let stage = stage(Revive, |_| {});
    for _ in 0..12 {
        stage.pass();
        stage.world().fail_machine("w");
    }
    assert_eq!(stage.writes(), ["revive w"; 2]);
    assert_eq!(objections(&stage.pass()), ["relapsed"]);
}

#[test]
fn only_a_long_dead_empty_orphan_is_deleted() {
    holds(
        DeleteOrphan,
        Guard::Disposable,
        &[
            ("bootstrap-vm", |world| {
                world.vm("w").shown.name = "sim-bootstrap".to_owned()
            }),
            ("infrastructure-unread", |world| world.infrastructure = None),
            ("vm-not-stopped", |world| {
                world.vm("w").shown.state = State::Running
            }),
            ("foreign-disk/pvc", |world| world.attach_disk("w")),
            ("vm-protected", |world| world.vm("w").shown.protected = true),
            ("vm-id-shared", add_twin),
            ("vm-unconfirmed", |world| {
                let id = id_of(world, "w");
                world.faults.unanswered.insert(id);
            }),
        ],
    );
    let stage = stage(DeleteOrphan, |_| {});
    (0..24).for_each(|_| drop(stage.pass_and_wait(hours(1))));
    assert_eq!(stage.writes(), [""; 0]);

    let never_orphans: [Doubt; 4] = [
        |world| world.vm("w").shown.template = Some(true),
        |world| world.machine("witness").vm.template = Some("/dc/vm/w".to_owned()),
        |world| world.vm("w").shown.managed_by = Some("Karpenter".to_owned()),
        |world| world.infrastructure.as_mut().unwrap().hosted = true,
    ];
    for change in never_orphans {
        assert_eq!(self::stage(DeleteOrphan, change).settle().findings.len(), 0);
    }
}

#[test]
fn many_abandoned_objects_at_once_stop_the_opt_in_fixes() {
    holds(
        DeleteNode,
        Guard::NoMassChange,
        &[("mass-change", |world| {
            for name in ["a", "b", "c"] {
                world.add_node(name, &format!("gone-{name}")).ready = false;
            }
        })],
    );
}

#[test]
fn an_orphan_must_have_been_stopped_for_the_whole_day() {
    let stage = stage(DeleteOrphan, |world| {
        world.vm("w").shown.state = State::Running
    });
    let wait = |count: usize| (0..count).for_each(|_| drop(stage.pass_and_wait(hours(1))));
    for (state, duration) in [
        (State::Running, 30),
        (State::Stopped, 23),
        (State::Running, 1),
        (State::Stopped, 24),
    ] {
        stage.world().set_power("w", state);
        wait(duration);
        assert_eq!(stage.writes(), [""; 0]);
    }
    wait(2);
    assert_eq!(stage.writes(), ["delete VM w"]);
}

#[test]
fn hours_in_which_an_orphan_was_hidden_or_had_a_twin_do_not_count_towards_its_day() {
    let cases: [(Doubt, Doubt); 2] = [
        (
            |world| world.faults.cloud = Some(CloudErrorKind::Unreachable),
            |world| world.faults.cloud = None,
        ),
        (add_twin, |world| drop(world.truth.vms.pop())),
    ];
    for (begin, end) in cases {
        let stage = stage(DeleteOrphan, |_| {});
        let wait = |count: usize| (0..count).for_each(|_| drop(stage.pass_and_wait(hours(1))));
        wait(2);
        begin(&mut stage.world());
        wait(24);
        end(&mut stage.world());
        wait(24);
        assert_eq!(stage.writes(), [""; 0]);
        wait(2);
        assert_eq!(stage.writes(), ["delete VM w"]);
    }
}

#[test]
fn a_volume_that_is_attached_under_the_hosts_name_with_a_domain_keeps_its_vm() {
    let stage = stage(Action::DeleteInstance, |world| {
        world.truth.attachments.push(VolumeAttachment {
            name: "csi-pv".to_owned(),
            node: "w.lan.example".to_owned(),
            volume: "pv".to_owned(),
        });
    });
    stage.settle();
    assert_eq!(stage.writes(), [""; 0]);
}
