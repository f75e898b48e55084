//! What `fix` asks before it shows a plan: whom a name stands for, and what the health checks around them would do.

use std::collections::BTreeMap;

use crate::decide::facts::Facts;
use crate::decide::fixes;
use crate::decide::join::{Change, Cluster, Host, SUCCESSOR_COMES_WITHIN, join};
use crate::model::{ClusterId, Kind, Object, ObjectKind, StepId, kind_meant, text};

/// A MachineSet, a MachineDeployment, a MachineHealthCheck, or a Cluster that is being deleted.
pub struct Group {
    pub object: Object,
    pub sets: Vec<String>,
    pub machines: Vec<Object>,
}

pub fn groups_named(facts: Facts<'_>, wanted: &str) -> Vec<Group> {
    let cluster = &join(facts);
    let objects = |hosts: Vec<&Host<'_>>| hosts.into_iter().map(Host::object).collect();
    let mut groups = Vec::new();
    for set in facts
        .snapshot
        .machine_sets
        .iter()
        .filter(|set| set.object().goes_by(wanted))
    {
        groups.push(Group {
            object: set.object(),
            sets: vec![set.meta.name.clone()],
            machines: objects(cluster.members_of(&set.meta.namespace, &set.meta.name)),
        });
    }
    for owner in cluster
        .owners()
        .filter(|owner| owner.object().goes_by(wanted))
    {
        if owner.role == Kind::MachineDeployments
            || (owner.role == Kind::Clusters && owner.is_deleting())
        {
            let family = cluster.family(owner);
            groups.push(Group {
                object: owner.object(),
                sets: family
                    .sets
                    .iter()
                    .map(|set| set.meta.name.clone())
                    .collect(),
                machines: objects(family.hosts),
            });
        }
    }
    // A health check often has the name of its pool, so it is meant only with its kind.
    let checks = facts.snapshot.health_checks.iter();
    for check in checks.filter(|check| {
        kind_meant(wanted) == Some(ObjectKind::MachineHealthCheck) && check.object().goes_by(wanted)
    }) {
        let hosts: Vec<&Host<'_>> = cluster
            .reported_hosts()
            .filter(|host| check.selects(host.machine))
            .collect();
        groups.push(Group {
            object: check.object(),
            sets: hosts
                .iter()
                .filter_map(|host| host.machine.machine_set.clone())
                .collect(),
            machines: objects(hosts),
        });
    }
    groups
}

/// A Machine that `replace` has lately deleted.
pub struct Replaced {
    pub cluster: ClusterId,
    pub object: Object,
    pub set: String,
    /// The id of the Machine that has taken its place, and whether that is healthy.
    pub successor: Option<(String, bool)>,
}

pub fn lately_replaced(facts: Facts<'_>) -> Vec<Replaced> {
    if facts.memory.records().next().is_none() {
        return Vec::new();
    }
    let cluster = &join(facts);
    let namespace = facts
        .snapshot
        .workload_name()
        .map_or(facts.policy.machine_namespace(), |name| &name.namespace);
    let lately = cluster
        .replacements()
        .into_iter()
        .filter(|it| facts.age_of(it.at) < SUCCESSOR_COMES_WITHIN);
    lately
        .map(|it| Replaced {
            cluster: facts.snapshot.cluster.clone(),
            object: Object {
                namespace: namespace.to_owned(),
                ..Object::new(ObjectKind::Machine, it.name, it.id)
            },
            set: it.set.to_owned(),
            successor: it.successor.map(|host| (host.object().id, host.is_well())),
        })
        .collect()
}

/// By the id of each Machine that was asked about and that the fixes apply to, every step that could end its deletion.
pub fn deletions_ahead(facts: Facts<'_>) -> BTreeMap<String, (ClusterId, Vec<StepId>)> {
    let cluster = &join(facts);
    let fixable = asked_hosts(cluster).filter(|host| facts.policy.may_finish(host.machine));
    fixable
        .map(|host| {
            (
                host.object().id,
                (
                    facts.snapshot.cluster.clone(),
                    fixes::steps_to_finish(cluster, host),
                ),
            )
        })
        .collect()
}

fn asked_hosts<'a>(cluster: &'a Cluster<'a>) -> impl Iterator<Item = &'a Host<'a>> {
    cluster
        .reported_hosts()
        .filter(|host| cluster.is_explained(&host.object()))
}

/// A sentence for each health check that selects an unhealthy Machine that was asked about.
pub fn health_checks_around(facts: Facts<'_>) -> Vec<String> {
    let cluster = &join(facts);
    let mut sentences = BTreeMap::new();
    let unhealthy =
        asked_hosts(cluster).filter(|host| host.may_be_unhealthy() || host.machine.is_deleting());
    for forecast in
        unhealthy.flat_map(|host| cluster.forecast(host, Change::StopsCountingWithBatch))
    {
        let check = forecast.check;
        let victims = || {
            text::list(
                cluster
                    .victims_of(check)
                    .into_iter()
                    .map(|host| &host.machine.meta.name),
            )
        };
        let outcome = || {
            match (forecast.is_stopped, forecast.acts) {
            _ if check.own_pause.is_some() => "was paused by the auditor. The pause is lifted once the check could delete no host that has something to lose".to_owned(),
            _ if check.paused => "was paused by somebody else, and stays paused".to_owned(),
            (true, true) if forecast.victims().next().is_some() => format!(
                "has stopped. As its Machines recover, it would act again and delete any of {} that had not. It is paused before that, and the pause is lifted once none of them is at risk",
                victims()
            ),
            (true, true) => "has stopped. It will act again, and no other host that it could delete has anything to lose".to_owned(),
            (true, false) => "has stopped, and stays so".to_owned(),
            (false, _) => "is acting, and may delete an unhealthy Machine before its fix".to_owned(),
        }
        };
        sentences
            .entry(check.meta.path())
            .or_insert_with(|| format!("MachineHealthCheck {} {}.", check.meta.name, outcome()));
    }
    sentences.into_values().collect()
}
