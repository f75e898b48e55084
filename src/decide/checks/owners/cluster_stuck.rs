use super::trouble::{Test, Trouble};
use super::{account, trouble};
use crate::decide::checks::causes::{Row, meanings};
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Family, Host};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{
    Advice, Age, Api, Cause, Check, Kind, Meta, NamespacedName, Object, ObjectKind, Owner,
    Severity, Statement,
};

const CHECK: Check = Check::CLUSTER_STUCK;
const AGE: Age = Age::new("cluster-stuck", minutes(30));
const UNREACHABLE_AGE: Age =
    Age::new("cluster-unreachable", minutes(10)).noting("for a cluster that cannot be reached");
const PROVISIONING: Cause = Cause("provisioning");

const CAUSES: &[Row<Test>] = &[
    Row(
        Cause("deleting"),
        "It has a `deletionTimestamp`.",
        trouble::deleting,
    ),
    Row(
        Cause::UNREACHABLE,
        "It was up, and its controllers cannot reach its API server. It is `critical`, unless it is a workload cluster whose Nodes the auditor could read.",
        |cluster, family| {
            lost_contact(family.owner, &family.hosts).map(|said| unreachable(cluster, said))
        },
    ),
    Row(PROVISIONING, "It has never come up.", never_up),
    Row(
        PROVISIONING,
        "It is up, and it or its infrastructure object has a bad condition or has failed.",
        trouble::complaint,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A Cluster or a HostedCluster, of any provider, is stuck or out of reach. While it only waits, each step forward starts the wait again. It is `info` while the cluster is paused, \
           while a Machine is still within its time to drain or to be provisioned, and for a condition that is known to be harmless.",
    ages: &[AGE, UNREACHABLE_AGE],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[Read::Events],
    exclusive: false,
    evaluation: |cluster| {
        trouble::evaluation(
            cluster,
            &[Kind::Clusters, Kind::HostedClusters, Kind::InfraOwners],
        )
    },
    run: |cluster| {
        let mut drafts = trouble::run(cluster, Owner::is_cluster, diagnose);
        drafts.extend(of_unread_cluster(cluster));
        drafts
    },
};

/// The latest to say so, if every Machine that has had a Node says that its controller is cut off.
fn said_by_all<'a>(hosts: &[&Host<'a>]) -> Option<&'a Statement> {
    let joined = hosts
        .iter()
        .filter(|host| host.machine.node_ref.is_some() && !host.machine.is_deleting());
    let said: Option<Vec<&Statement>> = joined.map(|host| host.cut_off()).collect();
    said?.into_iter().max_by_key(|said| said.since)
}

/// What says that a cluster which was up cannot be reached.
pub fn lost_contact<'a>(owner: &'a Owner, hosts: &[&Host<'a>]) -> Option<&'a Statement> {
    let topic = if owner.role == Kind::HostedClusters {
        "Available"
    } else {
        "RemoteConnectionProbe"
    };
    let own = owner
        .statements
        .iter()
        .find(|said| said.topic == topic && !said.is_aside);
    own.filter(|_| owner.has_come_up != Some(false))
        .or_else(|| said_by_all(hosts))
}

fn unreachable(cluster: &Cluster<'_>, said: &Statement) -> Trouble {
    let summary = format!("Its API server cannot be reached: {}", said.quote());
    let has_answered = cluster.snapshot.is_workload() && cluster.snapshot.has_all(Kind::Nodes);
    let severity = if has_answered {
        Severity::Warning
    } else {
        Severity::Critical
    };
    Trouble {
        severity,
        ..Trouble::new(summary, said.since)
    }
}

fn way_back() -> Advice {
    Advice::new(
        "Look at its control-plane hosts and its load balancer in the cloud, and at the certificate in its kubeconfig Secret. Until it answers, its Machines' phases are stale, and none is remediated.",
    )
}

fn never_up<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let owner = family.owner;
    if owner.has_come_up != Some(false) {
        return None;
    }
    let mut trouble =
        Trouble::new("It has not come up.", owner.meta.created).by_steps(cluster, family);
    // Other conditions can come and go for ever beside an error that stays.
    let error = account::of(cluster, family)
        .filter(|account| !account.said.is_wait && account.said.reason().is_some());
    if let Some(since) = error.and_then(|account| account.said.since) {
        trouble.moved = trouble.moved.min(Some(since));
    }
    Some(trouble)
}

fn diagnose<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Draft> {
    let mut draft = trouble::draft(cluster, family, CHECK, CAUSES, AGE)?;
    if draft.cause == Cause::UNREACHABLE {
        draft.age = Some(UNREACHABLE_AGE);
        draft.advice = way_back();
    }
    Some(draft)
}

/// Files can have the Machines and not their Cluster.
fn of_unread_cluster(cluster: &Cluster<'_>) -> Option<Draft> {
    if cluster.snapshot.owners.iter().any(Owner::is_cluster) {
        return None;
    }
    let hosts: Vec<&Host<'_>> = cluster.reported_hosts().collect();
    let trouble = unreachable(cluster, said_by_all(&hosts)?);
    let NamespacedName { namespace, name } = hosts.first()?.machine.workload_cluster()?;
    let object = Object {
        api: Some(Api::ClusterApi),
        cluster: Some(name.clone()),
        ..Object::of(
            ObjectKind::Cluster,
            &Meta {
                namespace,
                name,
                ..Meta::default()
            },
        )
    };
    Some(Draft {
        severity: trouble.severity,
        own_since: trouble.since,
        age: Some(UNREACHABLE_AGE),
        evidence: vec!["Every one of its Machines says so.".to_owned()],
        advice: way_back(),
        ..Draft::new(CHECK, Cause::UNREACHABLE, object, trouble.summary)
    })
}
