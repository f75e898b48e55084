//! The conditions that a fix must meet, one to a file. Each returns every objection that it has, so doubt reads as a no.

mod bare_metal_on;
mod chained;
mod controller_up;
mod definition;
mod disposable;
mod down;
mod fixable_api;
mod gone;
mod host_released;
mod host_revivable;
mod idle;
mod ledger;
mod life;
mod no_data;
mod no_hold;
mod no_mass_change;
mod node_identity;
mod not_control_plane;
mod not_paused;
mod ours;
mod proven;
mod releasable;
mod remedies;
mod replaceable;
mod revivable;
mod wakes_nothing;
mod whole_lists;
mod within_namespace;

pub use definition::{Case, GuardDefinition};
pub use idle::{PODS_REMAIN, is_dead, pods_objection_id};
pub use life::signs_of_life;
pub use no_data::volume_remedy;
pub use ours::{predates, was_made_by};
pub use wakes_nothing::{WAKES_HEALTH_CHECK, woken_by};

use crate::model::Guard;

pub fn guard_definition(guard: Guard) -> &'static GuardDefinition {
    match guard {
        Guard::WholeLists => &whole_lists::DEFINITION,
        Guard::ControllerUp => &controller_up::DEFINITION,
        Guard::FixableApi => &fixable_api::DEFINITION,
        Guard::NotControlPlane => &not_control_plane::DEFINITION,
        Guard::NotPaused => &not_paused::DEFINITION,
        Guard::NoHold => &no_hold::DEFINITION,
        Guard::NodeIdentity => &node_identity::DEFINITION,
        Guard::Proven => &proven::DEFINITION,
        Guard::Releasable => &releasable::DEFINITION,
        Guard::Idle => &idle::DEFINITION,
        Guard::Ours => &ours::DEFINITION,
        Guard::NoData => &no_data::DEFINITION,
        Guard::Gone => &gone::DEFINITION,
        Guard::Down => &down::DEFINITION,
        Guard::Replaceable => &replaceable::DEFINITION,
        Guard::Revivable => &revivable::DEFINITION,
        Guard::Disposable => &disposable::DEFINITION,
        Guard::NoMassChange => &no_mass_change::DEFINITION,
        Guard::WakesNothing => &wakes_nothing::DEFINITION,
        Guard::BareMetalOn => &bare_metal_on::DEFINITION,
        Guard::HostReleased => &host_released::DEFINITION,
        Guard::HostRevivable => &host_revivable::DEFINITION,
        Guard::Chained => &chained::DEFINITION,
        Guard::WithinNamespace => &within_namespace::DEFINITION,
        Guard::Ledger => &ledger::DEFINITION,
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::decide::facts::Facts;
    use crate::decide::join::{Target, join};
    use crate::model::*;

    fn objections(snapshot: &Snapshot, guard: Guard, on_node: bool) -> Vec<String> {
        objections_to(Action::DeleteInstance, snapshot, guard, on_node)
    }

    fn objections_to(
        action: Action,
        snapshot: &Snapshot,
        guard: Guard,
        on_node: bool,
    ) -> Vec<String> {
        let policy = Policy::default();
        let cluster = join(Facts {
            snapshot,
            memory: Memory::default(),
            policy: &policy,
            now: Timestamp::UNIX_EPOCH,
        });
        let target = if on_node {
            Target::Node(&snapshot.nodes[0])
        } else {
            Target::Machine(&cluster.hosts[0])
        };
        let case = Case {
            cluster: &cluster,
            target,
            action,
            step_reads: &[],
            reason: None,
        };
        guard_definition(guard)
            .judge(&case)
            .objections
            .into_iter()
            .map(|objection| objection.id)
            .collect()
    }

    /// No check proposes a fix in these cases. The guards must not rely on that.
    #[test]
    fn a_guard_does_not_rely_on_its_caller() {
        let meta = Meta {
            name: "w".to_owned(),
            ..Meta::default()
        };
        let own = ApiFacts::ClusterApi(ClusterApiFacts::default());
        let snapshot = Snapshot {
            machines: vec![Machine {
                meta,
                own,
                holds_own_finalizer: true,
                ..Machine::default()
            }],
            nodes: vec![Node::default()],
            attachments: vec![VolumeAttachment {
                name: "csi-1".to_owned(),
                node: "w".to_owned(),
                volume: "pv".to_owned(),
            }],
            ..Snapshot::of_workload(NamespacedName::new("clusters", "demo"))
        };
        assert_eq!(
            objections(&snapshot, Guard::FixableApi, false),
            ["api-has-no-fixes"]
        );
        assert_eq!(
            objections(&snapshot, Guard::FixableApi, true),
            ["api-has-no-fixes"]
        );
        assert_eq!(
            objections(&snapshot, Guard::WholeLists, false),
            ["list-incomplete/machines"]
        );
        assert_eq!(
            objections(&snapshot, Guard::Releasable, false),
            ["not-deleting"]
        );
        assert_eq!(
            objections(&snapshot, Guard::NoData, false),
            [
                "volume-attached/pv",
                "disks-unread",
                "volumes-unread/VolumeAttachments",
                "volumes-unread/PersistentVolumes"
            ]
        );
        assert!(objections(&snapshot, Guard::Gone, true).contains(&"not-known-gone".to_owned()));
        assert_eq!(objections(&snapshot, Guard::Ours, false), ["vm-not-seen"]);
        assert_eq!(
            objections(&snapshot, Guard::Chained, false),
            ["chain-unread"]
        );
        assert_eq!(
            objections(&snapshot, Guard::WithinNamespace, false),
            ["credentials-not-bound"]
        );
        for guard in [
            Guard::Releasable,
            Guard::Idle,
            Guard::Ours,
            Guard::NoData,
            Guard::Revivable,
            Guard::Disposable,
        ] {
            assert_eq!(
                objections(&snapshot, guard, true),
                ["wrong-target"],
                "{guard}"
            );
        }
    }

    #[test]
    fn a_chain_must_have_its_cluster_to_lose_its_vm_and_a_next_part_to_be_released() {
        let chain = Chain {
            cluster: ClusterState::Missing,
            boot_config: BootConfig::Held,
            ..Chain::default()
        };
        let own = ApiFacts::ClusterApi(ClusterApiFacts {
            chain: Some(chain.into()),
            ..ClusterApiFacts::default()
        });
        let snapshot = Snapshot {
            machines: vec![Machine {
                own,
                ..Machine::default()
            }],
            ..Snapshot::default()
        };
        assert_eq!(
            objections(&snapshot, Guard::Chained, false),
            ["cluster-missing", "leaf-not-deleting"]
        );
        assert_eq!(
            objections_to(Action::ReleaseFinalizer, &snapshot, Guard::Chained, false),
            ["part-not-ours-to-move"]
        );
    }

    #[test]
    fn a_host_whose_node_can_be_reached_is_not_down() {
        let meta = Meta {
            name: "w".to_owned(),
            ..Meta::default()
        };
        let snapshot = Snapshot {
            machines: vec![Machine {
                meta: meta.clone(),
                ..Machine::default()
            }],
            nodes: vec![Node {
                meta,
                ..Node::default()
            }],
            ..Snapshot::default()
        };
        assert!(objections(&snapshot, Guard::Down, false).contains(&"node-reachable".to_owned()));
    }

    #[test]
    fn each_guard_has_its_own_definition() {
        assert!(
            Guard::VARIANTS
                .iter()
                .all(|guard| guard_definition(*guard).guard == *guard)
        );
    }
}
