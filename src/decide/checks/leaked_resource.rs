use super::causes::{Row, first_cause, meanings};
use std::collections::HashSet;

use super::definition::{CheckDefinition, needs_marks};
use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::model::{Age, Cause, Check, Object, ObjectKind, Resource, ResourceKind};

type Test = fn(ResourceKind) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(Cause::Port, "A port or a trunk.", |kind| {
        matches!(kind, ResourceKind::Port | ResourceKind::Trunk)
    }),
    Row(Cause::Nic, "A NIC or a public IP.", |kind| {
        matches!(kind, ResourceKind::Nic | ResourceKind::PublicIp)
    }),
    Row(
        Cause::Disk,
        "A boot disk, or a data disk that its provider would have deleted.",
        |kind| kind == ResourceKind::Disk,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::LeakedResource,
    when: "A port, trunk, NIC, public IP or disk of this cluster is attached to nothing, and is named for a Machine \
           that is gone. The API and ingress VIP ports are named for no Machine, so they are never leaks.",
    ages: &[Age::LeakedResource],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| {
        let lists_them = cluster
            .scopes
            .iter()
            .filter(|view| view.is_trusted())
            .all(|view| !view.is_file() && view.inventory.resource_error.is_none());
        needs_marks(
            cluster,
            cluster.knows_usual_owners() && cluster.saw_every_vm() && lists_them,
        )
    },
    run,
};

fn run(cluster: &Cluster<'_>) -> Vec<Draft> {
    if !cluster.knows_usual_owners() {
        return Vec::new();
    }
    let mut reported = HashSet::new();
    let mut drafts = Vec::new();
    for view in cluster.scopes.iter().filter(|view| view.is_trusted()) {
        for resource in view.inventory.resources.iter() {
            let Some(machine) = &resource.named_for else {
                continue;
            };
            let is_leak = resource.owned
                && resource.other_cluster.is_none()
                && resource.serves_only(None)
                && cluster.owners_of_resource(&resource.name).is_empty()
                && cluster.owners_named(machine).is_empty()
                && view.with_name(machine).is_empty();
            if is_leak && reported.insert(&resource.id) {
                drafts.extend(diagnose(cluster, resource, machine));
            }
        }
    }
    drafts
}

fn diagnose(cluster: &Cluster<'_>, resource: &Resource, machine: &str) -> Option<Draft> {
    let kind = resource.kind;
    let cause = first_cause(CAUSES, |test| test(kind))?;
    let object = cluster.placed(Object::new(
        ObjectKind::Resource,
        &resource.name,
        &resource.id,
    ));
    Some(    Draft {
        own_since: resource.created,
        age: Some(Age::LeakedResource),
        evidence: vec![format!("Its id is {}. It is named for Machine {machine}, which is gone.", resource.id)],
        advice: "It costs quota, an address or money. Remove it in the cloud, by its id, if nobody is keeping it."
            .into(),
        ..Draft::new(
            Check::LeakedResource,
            cause,
            object,
            format!("This {kind} outlived its Machine, and is attached to nothing."),
        )
    })
}
