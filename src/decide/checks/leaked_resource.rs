use super::causes::{Row, first_cause, meanings};
use crate::decide::join::ScopeView;
use crate::model::Advice;
use crate::model::to_show_resource;
use std::collections::HashSet;

use super::definition::{CheckDefinition, needs_marks};
use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::model::time::minutes;
use crate::model::{Age, Cause, Check, Object, ObjectKind, Resource, ResourceKind};

const AGE: Age = Age::new("leaked-resource", minutes(30));

type Test = fn(ResourceKind) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(Cause("port"), "A port or a trunk.", |kind| {
        matches!(kind, ResourceKind::Port | ResourceKind::Trunk)
    }),
    Row(Cause("nic"), "A NIC or a public IP.", |kind| {
        matches!(kind, ResourceKind::Nic | ResourceKind::PublicIp)
    }),
    Row(
        Cause("disk"),
        "A boot disk, or a data disk that its provider would have deleted.",
        |kind| kind == ResourceKind::Disk,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::LEAKED_RESOURCE,
    when: "A port, trunk, NIC, public IP or disk of this cluster is attached to nothing, and is named for a Machine \
           that is gone. The API and ingress VIP ports are named for no Machine, so they are never leaks.",
    ages: &[AGE],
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
                drafts.extend(diagnose(cluster, view, resource, machine));
            }
        }
    }
    drafts
}

fn diagnose(
    cluster: &Cluster<'_>,
    view: &ScopeView<'_>,
    resource: &Resource,
    machine: &str,
) -> Option<Draft> {
    let show = view
        .inventory
        .scope
        .as_ref()
        .and_then(|scope| to_show_resource(scope, resource));
    let show = show.map(|command| Advice::to_run("To see it", command));
    let kind = resource.kind;
    let cause = first_cause(CAUSES, |test| test(kind))?;
    let object = cluster.placed(Object::new(
        ObjectKind::Resource,
        &resource.name,
        &resource.id,
    ));
    Some(    Draft {
        own_since: resource.created,
        age: Some(AGE),
        evidence: vec![format!("Its id is {}. It is named for Machine {machine}, which is gone.", resource.id)],
        advice: Advice::new("It costs quota, an address or money. Remove it in the cloud, by its id, if nobody is keeping it.").and(show.unwrap_or_default()),
        ..Draft::new(
            Check::LEAKED_RESOURCE,
            cause,
            object,
            format!("This {kind} outlived its Machine, and is attached to nothing."),
        )
    })
}
