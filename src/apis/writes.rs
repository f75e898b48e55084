//! The request that each write to the cluster comes to.

use super::{cluster_api, openshift};
use crate::decide::ClusterWrite;
use crate::kube::{self, Change};
use crate::model::{Api, Approval, Kind, Machine, WriteError};

pub fn change_of(write: &ClusterWrite) -> Result<Change, WriteError> {
    match write {
        ClusterWrite::Machine(machine, change) => match machine.api() {
            Api::MachineApi => openshift::change_machine(machine, change),
            Api::ClusterApi => cluster_api::change_machine(machine, change),
        },
        ClusterWrite::DeletePart(part) => cluster_api::delete_part(part),
        ClusterWrite::ReleasePart(part) | ClusterWrite::ReleasePartsClaim(part) => {
            cluster_api::release_part(part)
        }
        ClusterWrite::ReleaseIpClaim(claim) => openshift::release_ip_claim(claim),
        ClusterWrite::PauseHealthCheck(check, now) => super::pause::set(check, *now),
        ClusterWrite::LiftPause(check) => super::pause::lift(check),
        ClusterWrite::TaintNode(node) => kube::taint::set(node),
        ClusterWrite::UntaintNode(node) => kube::taint::lift(node),
        ClusterWrite::DeleteNode(node) => Change::delete(Kind::Nodes, node),
    }
}

pub fn approval_of(machine: &Machine, approval: &Approval) -> Result<Change, WriteError> {
    match machine.api() {
        Api::MachineApi => openshift::approve(machine, approval),
        Api::ClusterApi => cluster_api::approve(machine, approval),
    }
}
