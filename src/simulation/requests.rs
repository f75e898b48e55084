//! What each request reads from the world, or does to it.

use super::harms::Deed;
use super::truth::own;
use super::world::{FINALIZER, World, unknown_state};
use crate::apis::Parsed;
use crate::decide::{CloudWrite, ClusterWrite, MachineChange};
use crate::kube::ReadError;
use crate::model::*;

pub fn describe(deed: &Deed) -> String {
    match deed {
        Deed::Cloud(CloudWrite::PowerOff(vm)) => format!("power off {}", vm.name),
        Deed::Cloud(CloudWrite::Delete(vm)) => format!("delete VM {}", vm.name),
        Deed::Cloud(CloudWrite::DeleteResource(port)) => format!("delete port {}", port.name),
        Deed::Cluster(ClusterWrite::Machine(machine, change)) => {
            let verb = match change {
                MachineChange::SkipDrain => "skip drain",
                MachineChange::RestoreDrain => "restore drain",
                MachineChange::RemoveFinalizer => "release",
                MachineChange::MarkUnknown(StatePlace::Annotation) => "annotate unknown",
                MachineChange::MarkUnknown(StatePlace::StatusField(_)) => "status unknown",
                MachineChange::Revive => "revive",
                MachineChange::MarkFailed => "mark failed",
                MachineChange::Delete => "delete Machine",
                MachineChange::Nudge(_) => "nudge",
            };
            format!("{verb} {}", machine.meta.name)
        }
        Deed::Cluster(
            ClusterWrite::DeletePart(_)
            | ClusterWrite::ReleasePart(_)
            | ClusterWrite::ReleasePartsClaim(_),
        ) => panic!("this world has no chains"),
        Deed::Cluster(ClusterWrite::PauseHealthCheck(it, _)) => format!("pause {}", it.meta.name),
        Deed::Cluster(ClusterWrite::LiftPause(it)) => format!("lift pause {}", it.meta.name),
        Deed::Cluster(ClusterWrite::TaintNode(it)) => format!("taint {}", it.meta.name),
        Deed::Cluster(ClusterWrite::UntaintNode(it)) => format!("untaint {}", it.meta.name),
        Deed::Cluster(ClusterWrite::DeleteNode(it)) => format!("delete Node {}", it.name),
        Deed::Cluster(ClusterWrite::ReleaseIpClaim(it)) => {
            format!("release claim {}", it.meta.name)
        }
    }
}

/// The fields that a real patch tests.
fn tested_fields(machine: &Machine) -> impl PartialEq {
    let hooks: Vec<Hook> = machine.hooks().cloned().collect();
    let Machine {
        meta,
        finalizers,
        labels,
        hold,
        paused,
        phase,
        provider_id,
        node_ref,
        ..
    } = machine.clone();
    (
        meta.deleted,
        finalizers,
        labels,
        hold,
        paused,
        phase,
        provider_id,
        node_ref,
        hooks,
        machine.drain_skipped_by(),
    )
}

impl World {
    pub fn check_precondition(&self, deed: &Deed) -> Result<(), WriteError> {
        let truth = &self.truth;
        let holds = match deed {
            Deed::Cluster(
                ClusterWrite::DeletePart(_)
                | ClusterWrite::ReleasePart(_)
                | ClusterWrite::ReleasePartsClaim(_),
            ) => panic!("this world has no chains"),
            Deed::Cloud(_) => true,
            Deed::Cluster(
                ClusterWrite::PauseHealthCheck(read, _) | ClusterWrite::LiftPause(read),
            ) => truth
                .health_check
                .as_ref()
                .is_some_and(|now| (now.paused, now.own_pause) == (read.paused, read.own_pause)),
            Deed::Cluster(ClusterWrite::Machine(..)) if !self.may_patch_machines => {
                return Err(WriteError::Refused("forbidden".to_owned()));
            }
            Deed::Cluster(ClusterWrite::Machine(read, _)) => truth
                .machine(&read.meta.uid)
                .is_some_and(|now| tested_fields(now) == tested_fields(read)),
            Deed::Cluster(ClusterWrite::TaintNode(read) | ClusterWrite::UntaintNode(read)) => {
                truth.nodes.iter().any(|node| node.meta == read.meta)
            }
            Deed::Cluster(ClusterWrite::DeleteNode(read)) => {
                truth.nodes.iter().any(|node| node.meta == *read)
            }
            Deed::Cluster(ClusterWrite::ReleaseIpClaim(read)) => truth
                .ip_claims
                .iter()
                .any(|now| now.meta == read.meta && now.owner_uids == read.owner_uids),
        };
        if holds {
            Ok(())
        } else {
            Err(WriteError::Conflict("changed".to_owned()))
        }
    }

    pub fn perform(&mut self, deed: Deed) {
        match deed {
            Deed::Cluster(
                ClusterWrite::DeletePart(_)
                | ClusterWrite::ReleasePart(_)
                | ClusterWrite::ReleasePartsClaim(_),
            ) => panic!("this world has no chains"),
            Deed::Cluster(ClusterWrite::PauseHealthCheck(_, since)) => {
                let check = self.truth.health_check.as_mut().unwrap();
                (check.paused, check.own_pause) = (true, Some(since));
            }
            Deed::Cluster(ClusterWrite::LiftPause(_)) => self.pause_health_check(false),
            Deed::Cloud(CloudWrite::PowerOff(vm)) => self.stop_vm(&vm.id),
            Deed::Cloud(CloudWrite::Delete(target)) => {
                self.truth
                    .vms
                    .iter_mut()
                    .filter(|vm| vm.shown.id == target.id)
                    .for_each(|vm| vm.shown.state = State::Deleting);
            }
            Deed::Cloud(CloudWrite::DeleteResource(target)) => {
                self.truth.ports.retain(|port| port.shown.id != target.id)
            }
            Deed::Cluster(ClusterWrite::TaintNode(node)) => {
                self.set_taints(
                    &node.meta.uid,
                    vec![Taint {
                        key: OUT_OF_SERVICE_TAINT.to_owned(),
                        value: AUDITOR.to_owned(),
                    }],
                );
            }
            Deed::Cluster(ClusterWrite::UntaintNode(node)) => {
                self.set_taints(&node.meta.uid, Vec::new())
            }
            Deed::Cluster(ClusterWrite::DeleteNode(node)) => self.drop_node_named(&node.name),
            Deed::Cluster(ClusterWrite::ReleaseIpClaim(target)) => self
                .truth
                .ip_claims
                .retain(|claim| claim.meta != target.meta),
            Deed::Cluster(ClusterWrite::Machine(machine, change)) => {
                self.change_machine(*machine, change)
            }
        }
    }

    fn set_taints(&mut self, uid: &str, taints: Vec<Taint>) {
        let version = self.unique("");
        let node = self
            .truth
            .nodes
            .iter_mut()
            .find(|node| node.meta.uid == uid)
            .unwrap();
        (node.taints, node.meta.resource_version) = (taints, version);
    }

    fn change_machine(&mut self, read: Machine, change: MachineChange) {
        let name = &read.meta.name;
        match change {
            MachineChange::SkipDrain => {
                own(self.machine(name)).skip_drain = Some(AUDITOR.to_owned())
            }
            MachineChange::RestoreDrain => own(self.machine(name)).skip_drain = None,
            MachineChange::RemoveFinalizer => self.set_finalizers(
                name,
                read.finalizers
                    .into_iter()
                    .filter(|it| it != FINALIZER)
                    .collect(),
            ),
            MachineChange::MarkUnknown(StatePlace::Annotation) => {
                own(self.machine(name)).state_annotation = Some(unknown_state())
            }
            MachineChange::MarkUnknown(StatePlace::StatusField(field)) => {
                own(self.machine(name)).status_state = Some((field, unknown_state()))
            }
            MachineChange::Revive => self.machine(name).phase = Phase::Running,
            MachineChange::MarkFailed => self.fail_machine(name),
            MachineChange::Delete => self.delete_machine(name, SignedDuration::ZERO),
            MachineChange::Nudge(_) => _ = self.machine(name),
        }
    }

    pub fn objects(&self, query: &Query) -> Result<Vec<Parsed>, ReadError> {
        let truth = &self.truth;
        let is_named = |name: &str| !matches!(&query.selection, Selection::Named(wanted) | Selection::OnNode(wanted) if wanted != name);
        let is_wanted = |meta: &Meta| {
            is_named(&meta.name)
                && query
                    .namespace
                    .as_ref()
                    .is_none_or(|wanted| *wanted == meta.namespace)
        };
        let machines = |api: Api| {
            let wanted = truth
                .machines
                .iter()
                .filter(|machine| machine.api() == api && is_wanted(&machine.meta));
            let most = if query.selection == Selection::Sample {
                2
            } else {
                usize::MAX
            };
            wanted
                .take(most)
                .map(|machine| Parsed::Machine(machine.clone().into(), None))
                .collect::<Vec<_>>()
        };
        Ok(match query.kind {
            Kind::Machines if self.has_narrow_role && query.namespace.is_none() => {
                return Err(ReadError::Forbidden("forbidden".to_owned()));
            }
            Kind::Machines => machines(Api::MachineApi),
            Kind::ClusterApiMachines => Some(machines(Api::ClusterApi))
                .filter(|all| !all.is_empty())
                .ok_or(ReadError::NotFound)?,
            Kind::Nodes => truth
                .nodes
                .iter()
                .filter(|node| is_wanted(&node.meta))
                .map(|node| Parsed::Node(node.clone().into()))
                .collect(),
            Kind::Pods => truth
                .pods
                .iter()
                .filter(|pod| is_named(&pod.node))
                .map(|pod| Parsed::Pod(pod.clone().into()))
                .collect(),
            Kind::VolumeAttachments => truth
                .attachments
                .iter()
                .cloned()
                .map(Parsed::Attachment)
                .collect(),
            Kind::PersistentVolumes => truth
                .local_volumes
                .iter()
                .cloned()
                .map(Parsed::LocalVolume)
                .collect(),
            Kind::HealthChecks => Vec::from_iter(
                truth
                    .health_check
                    .clone()
                    .map(|check| Parsed::HealthCheck(check.into())),
            ),
            Kind::MachineSets => Vec::from_iter(
                truth
                    .machine_set
                    .clone()
                    .map(|set| Parsed::MachineSet(set.into())),
            ),
            Kind::BareMetalHosts => truth
                .metal_hosts
                .iter()
                .map(|host| Parsed::MetalHost(host.clone().into()))
                .collect(),
            Kind::IpClaims => truth
                .ip_claims
                .iter()
                .map(|claim| Parsed::IpClaim(claim.clone().into()))
                .collect(),
            Kind::Infrastructure => {
                vec![Parsed::Infrastructure(
                    self.infrastructure
                        .clone()
                        .ok_or(ReadError::NotFound)?
                        .into(),
                )]
            }
            Kind::Namespace => truth
                .namespace_hold
                .iter()
                .map(|hold| Parsed::Namespace {
                    name: DEFAULT_NAMESPACE.to_owned(),
                    hold: Some(hold.clone()),
                    is_ending: false,
                })
                .collect(),
            Kind::Controller => {
                let available = u32::from(!truth.controller_is_down);
                vec![Parsed::Controller(
                    Controller {
                        meta: Meta {
                            namespace: DEFAULT_NAMESPACE.to_owned(),
                            name: CONTROLLER_NAME.to_owned(),
                            ..Meta::default()
                        },
                        wanted: 1,
                        available,
                        ..Controller::default()
                    }
                    .into(),
                )]
            }
            _ => Vec::new(),
        })
    }
}
