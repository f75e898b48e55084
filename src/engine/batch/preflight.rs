//! Asks beforehand for all that a fix needs beyond its guards: permissions, webhooks, the ledger, the budget and the Lease.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use crate::decide::{ClusterWrite, Decision, Needs, Task};
use crate::engine::outcome::Pass;
use crate::engine::read::Collector;
use crate::engine::stores::{LEDGER_NAME, name_for, own_namespace};
use crate::kube::{Document, Lease, Permission, ReadError};
use crate::model::{AUDITOR, ClusterId, Hindrance, WriteError};

const AT_ONCE: usize = 8;

/// By object id, for the fixes that the person has asked about and that no guard holds. It stores nothing.
pub async fn hindrances(collector: &Collector, pass: &Pass) -> BTreeMap<String, Vec<Hindrance>> {
    let (_, decisions) = pass.reading.decide(&collector.policy);
    let needs: Vec<(&Task, &Needs)> = decisions.iter().flat_map(Decision::needs).collect();
    let mut of_ledgers = BTreeMap::new();
    for cluster in needs
        .iter()
        .map(|(task, _)| &task.cluster)
        .collect::<BTreeSet<_>>()
    {
        of_ledgers.insert(cluster, of_ledger(collector, cluster).await);
    }
    let asked = stream::iter(&needs).map(|(_, needs)| of_fix(collector, needs));
    let answers: Vec<Vec<Hindrance>> = asked.buffered(AT_ONCE).collect().await;

    let mut by_object: BTreeMap<String, Vec<Hindrance>> = BTreeMap::new();
    for ((task, _), own) in needs.iter().zip(answers) {
        let known = by_object.entry(task.object.id.clone()).or_default();
        for hindrance in own
            .into_iter()
            .chain(of_ledgers.get(&task.cluster).cloned().unwrap_or_default())
        {
            if known.iter().all(|other| other.detail != hindrance.detail) {
                known.push(hindrance);
            }
        }
    }
    by_object
}

fn lasting(detail: String) -> Hindrance {
    Hindrance {
        detail,
        until: None,
    }
}

async fn of_fix(collector: &Collector, needs: &Needs) -> Vec<Hindrance> {
    let mut found = Vec::from_iter(needs.ledger_error.clone().map(lasting));
    for write in &needs.writes {
        found.extend(refusal_of(collector, write).await.map(lasting));
    }
    if let Some((scope, vm)) = &needs.vm_to_delete
        && let Some(why) = collector.clouds.refusal_to_delete(scope, vm).await
    {
        found.push(lasting(format!(
            "the cloud's credentials may not delete the VM: {why}"
        )));
    }
    found.extend(needs.over_budget.clone().map(|(detail, until)| Hindrance {
        detail: format!("it is {detail}"),
        until,
    }));
    found
}

async fn refusal_of(collector: &Collector, write: &ClusterWrite) -> Option<String> {
    match collector.api.missing_permission(write).await {
        Ok(None) => {}
        Ok(Some(permission)) => return Some(format!("this login may not {permission}")),
        Err(error) => {
            return Some(format!(
                "the API server did not say whether this login may write: {error}"
            ));
        }
    }
    match collector.api.dry_run(write).await {
        // Each step is decided afresh, on the object as it then is.
        Ok(()) | Err(WriteError::Conflict(_)) => None,
        Err(error) => Some(format!("a dry run of its write failed: {error}")),
    }
}

async fn of_ledger(collector: &Collector, cluster: &ClusterId) -> Vec<Hindrance> {
    let api = &*collector.api;
    let namespace = match own_namespace(api, &collector.policy).await {
        Ok(namespace) => namespace,
        Err(why) => return vec![lasting(why)],
    };
    // A workload cluster that is only diagnosed has no fix, and so never comes here.
    let mut found = Vec::new();
    for (kind, base) in [
        (Document::Lease, AUDITOR),
        (Document::ConfigMap, LEDGER_NAME),
    ] {
        let name = name_for(base, cluster);
        let needed = match api.get(kind, &namespace, &name).await {
            Ok(object) => {
                if let Some((holder, lapses)) = Lease::holder_of(&object, api.now()) {
                    found.push(Hindrance {
                        detail: format!("{holder} holds the Lease"),
                        until: Some(lapses),
                    });
                }
                Permission::on_document("update", kind, &namespace, &name)
            }
            Err(ReadError::NotFound) => Permission::on_document("create", kind, &namespace, ""),
            Err(error) => {
                found.push(lasting(format!(
                    "cannot read {kind:?} {namespace}/{name}: {error}"
                )));
                continue;
            }
        };
        if matches!(api.is_allowed(&needed).await, Ok(false)) {
            found.push(lasting(format!("this login may not {needed}")));
        }
    }
    found
}
