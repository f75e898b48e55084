//! Which findings would explain another. The report settles it, once every cluster's findings are in.

use std::collections::HashMap;

use crate::decide::join::{Cluster, Host, Outage};
use crate::model::Advice;
use crate::model::Command;
use crate::model::{Api, Cause, Check, Controller, Finding, Phase, Reason, Root, Timestamp};

/// It says that its host is down, and little more.
fn tells_of_a_dead_host(finding: &Finding) -> bool {
    matches!(
        finding.check,
        Check::NODE_NOT_READY
            | Check::INSTANCE_DOWN
            | Check::INSTANCE_LOST
            | Check::FAILED
            | Check::NODE_MISSING
            | Check::STATE_STALE
    )
}

/// Only a controller can end it.
fn awaits_a_controller(finding: &Finding) -> bool {
    matches!(
        finding.check,
        Check::STUCK_DELETING | Check::STUCK_PROVISIONING | Check::MACHINESET_SHORT
    )
}

pub fn suspect(cluster: &Cluster<'_>, outages: &[Outage<'_>], findings: &mut [Finding]) {
    let mut outage_of = HashMap::new();
    for outage in outages.iter().rev() {
        outage_of.extend(
            outage
                .down
                .iter()
                .map(|host| (host.machine.meta.key(), &outage.object)),
        );
    }
    let stuck = findings
        .iter()
        .filter(|finding| finding.check == Check::CLUSTER_STUCK);
    let stuck: Vec<(Root, Cause)> = stuck
        .map(|finding| (finding.as_root(), finding.cause))
        .collect();
    for finding in findings {
        let host = cluster.host(&finding.object.id);
        let controllers = dead_controllers(cluster, finding, host);
        if let Some(root) = controllers.first() {
            point_to_controller(cluster, finding, root);
        }
        let outage = outage_of
            .get(&finding.object.id)
            .filter(|_| tells_of_a_dead_host(finding));
        let of_outage = outage.map(|object| Root {
            check: Check::OUTAGE,
            object: (*object).clone(),
        });
        let of_clusters = stuck
            .iter()
            .filter(|(root, cause)| follows_cluster(finding, root, *cause));
        let roots = of_outage
            .into_iter()
            .chain(controllers)
            .chain(host.and_then(|host| rejected_credentials(cluster, finding, host)))
            .chain(of_clusters.map(|(root, _)| root.clone()));
        finding.suspected_roots = roots.collect();
    }
}

/// Nobody needs to see whether a controller runs that is known not to.
fn point_to_controller(cluster: &Cluster<'_>, finding: &mut Finding, root: &Root) {
    let Some(api) = finding.object.api else {
        return;
    };
    let wake = api.wake_controller(&finding.object.namespace);
    let is_told = |command: &Command| {
        finding
            .advice
            .commands()
            .any(|told| told.does_the_same_as(command))
    };
    if wake.commands().any(is_told) {
        let explain = Command::auditor("explain").value(&root.object.name);
        finding.advice = Advice::to_run(
            "It goes on by itself once its controller works. Start with that",
            explain,
        );
        finding.advice.address(&cluster.audience());
    }
}

fn follows_cluster(finding: &Finding, root: &Root, cause: Cause) -> bool {
    let is_its = finding.object.namespace == root.object.namespace
        && finding.object.cluster == root.object.cluster;
    let only_waits =
        finding.check == Check::STUCK_PROVISIONING && finding.reason == Some(Reason::ControlPlane);
    let is_out_of_reach = cause == Cause::UNREACHABLE
        && (tells_of_a_dead_host(finding) || finding.check == Check::OUTAGE);
    is_its && (only_waits || is_out_of_reach)
}

/// A fault that is older than the controller's was there while it worked, and has a cause of its own.
fn dead_controllers<'a>(
    cluster: &Cluster<'a>,
    finding: &Finding,
    host: Option<&Host<'a>>,
) -> Vec<Root> {
    if !awaits_a_controller(finding) {
        return Vec::new();
    }
    let machine = host.map(|host| host.machine);
    let own = cluster
        .snapshot
        .controllers
        .iter()
        .filter(|controller| controller.meta.namespace == finding.object.namespace);
    let shared: Vec<&Controller> = match machine {
        Some(machine) => cluster.providers_of(machine).collect(),
        None => cluster
            .snapshot
            .providers
            .iter()
            .filter(|provider| provider.is_core() && finding.object.api == Some(Api::ClusterApi))
            .collect(),
    };
    let down = own
        .chain(shared)
        .filter(|controller| controller.available == 0)
        .map(|controller| (controller, controller.unavailable_since));
    let idle = finding
        .object
        .api
        .and_then(|api| cluster.neglect(api))
        .map(|neglect| (neglect.controller, Some(neglect.since)));
    let is_untouched = machine.map_or(finding.cause == Cause::UNVERIFIED, |machine| {
        machine.deletion_unseen || machine.phase == Phase::None
    });
    let explains =
        |since: &Option<Timestamp>| is_untouched || (since.is_some() && finding.since >= *since);
    let culprits = down.chain(idle).filter(|(_, since)| explains(since));
    culprits
        .map(|(controller, _)| Root {
            check: Check::CONTROLLER_DOWN,
            object: controller.object(),
        })
        .collect()
}

fn rejected_credentials<'a>(
    cluster: &Cluster<'a>,
    finding: &Finding,
    host: &Host<'a>,
) -> Option<Root> {
    host.credentials_error
        .filter(|_| finding.reason == Some(Reason::Credentials))?;
    let view = cluster
        .scopes
        .iter()
        .find(|view| view.inventory.scope == host.machine.vm.scope)?;
    Some(Root {
        check: Check::CLOUD_UNREADABLE,
        object: view.object(),
    })
}
