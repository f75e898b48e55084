//! What a check declares, and the needs that several share.

use strum::VariantArray;

use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::decide::reads::declared::Read;
use crate::model::{Action, Age, Api, Cause, Check, Evaluation, Kind, ReadResult};

pub struct CheckDefinition {
    pub check: Check,
    pub when: &'static str,
    pub ages: &'static [Age],
    /// In order: the first that applies is the cause.
    pub causes: fn() -> Vec<(Cause, &'static str)>,
    pub fixes: &'static [Action],
    /// What it reads about a fault that is old enough to report, beyond the lists.
    pub reads: &'static [Read],
    /// A Machine gets only the first exclusive finding in the table that applies to it.
    pub(super) exclusive: bool,
    pub(in crate::decide) evaluation: fn(&Cluster<'_>) -> Evaluation,
    pub(super) run: fn(&Cluster<'_>) -> Vec<Draft>,
}

/// For a Machine that nobody has asked to delete. The last two are for the guards of the advice to replace it.
pub const READS_OF_ILLNESS: &[Read] = &[
    Read::MissingVm,
    Read::Events,
    Read::Volumes,
    Read::Namespace,
];

fn has_machines(cluster: &Cluster<'_>) -> bool {
    let has_some = !cluster.hosts.is_empty() || cluster.machine_lists().any(ReadResult::is_whole);
    has_some && !cluster.machine_lists().any(ReadResult::is_broken)
}

pub fn needs_machines(cluster: &Cluster<'_>) -> Evaluation {
    match has_machines(cluster) {
        false if cluster.is_without_machines() => Evaluation::NotApplicable,
        has_machines => Evaluation::complete_if(has_machines),
    }
}

pub fn needs_machines_and_nodes(cluster: &Cluster<'_>) -> Evaluation {
    match cluster.reported_hosts().all(|host| host.nodes_known) {
        true => needs_machines(cluster),
        false => Evaluation::LacksData,
    }
}

pub fn needs_nodes(cluster: &Cluster<'_>) -> Evaluation {
    match cluster.snapshot.has_all(Kind::Nodes) {
        false if cluster.reported_hosts().next().is_none() => Evaluation::NotApplicable,
        has_nodes => Evaluation::complete_if(has_nodes),
    }
}

/// Nothing suggests that it has any: its hosts, if it has some, are all on bare metal.
fn has_no_vms(cluster: &Cluster<'_>) -> bool {
    !cluster.saw_every_vm() && cluster.reported_hosts().all(|host| host.metal.is_some())
}

pub fn needs_machines_and_vms(cluster: &Cluster<'_>) -> Evaluation {
    if has_no_vms(cluster) {
        return Evaluation::NotApplicable;
    }
    Evaluation::complete_if(has_machines(cluster) && cluster.saw_every_vm())
}

/// For a check on one kind that each API has, wherever that API has Machines or objects of the kind.
pub fn needs_list_of_each_api(cluster: &Cluster<'_>, kind: fn(Api) -> Kind) -> Evaluation {
    let list = |api: Api| cluster.snapshot.coverage.of_kind(kind(api));
    let is_whole = |api: Api| list(api).is_some_and(ReadResult::is_whole);
    if cluster
        .reported_hosts()
        .any(|host| !is_whole(host.machine.api()))
    {
        return Evaluation::LacksData;
    }
    match Api::VARIANTS.iter().any(|api| is_whole(*api)) {
        true => Evaluation::Complete,
        false => Evaluation::NotApplicable,
    }
}

/// For what only a cluster's marks can show.
pub fn needs_marks(cluster: &Cluster<'_>, has_data: bool) -> Evaluation {
    match cluster.knows_marks() && !(cluster.scopes.is_empty() && has_no_vms(cluster)) {
        true => Evaluation::complete_if(has_data),
        false => Evaluation::NotApplicable,
    }
}
