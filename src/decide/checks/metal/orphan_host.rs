use super::trouble::{consumer_of, describe, needs_hosts};
use super::wiping::why_not_to_wipe;
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Claimant, Cluster};
use crate::model::time::minutes;
use crate::model::{Advice, Age, Cause, Check, Consumer, Evaluation, MetalHost, Query};

const CHECK: Check = Check("orphan-host");
const CONSUMER_GONE: Cause = Cause("consumer-gone");
const AGE: Age = Age::new("orphan-host", minutes(30));

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A BareMetalHost is claimed for a Machine that is gone, so no other can take it. A spare host is no orphan, nor is a reserved one.",
    ages: &[AGE],
    causes: || {
        vec![(
            CONSUMER_GONE,
            "Its `consumerRef` names no Machine that exists.",
        )]
    },
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| match claimed(cluster)
        .all(|(_, consumer)| would_have_read(cluster, consumer))
    {
        true => needs_hosts(cluster),
        false => Evaluation::LacksData,
    },
    run: |cluster| {
        let judged = claimed(cluster).filter(|(_, consumer)| would_have_read(cluster, consumer));
        judged
            .filter(|(host, _)| machine_of(cluster, host).is_none())
            .map(|(host, _)| diagnose(cluster, host))
            .collect()
    },
};

/// The hosts that are claimed for a Machine of their own namespace.
fn claimed<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = (&'a MetalHost, &'a Consumer)> {
    cluster
        .audited_metal_hosts()
        .filter(|host| host.meta.deleted.is_none())
        .filter_map(|host| Some((host, host.consumer.as_ref()?)))
        .filter(|(host, consumer)| {
            consumer.api.is_some() && consumer.namespace == host.meta.namespace
        })
}

fn would_have_read(cluster: &Cluster<'_>, consumer: &Consumer) -> bool {
    let list = consumer
        .api
        .map(|api| Query::all(api.row().machines).within(&consumer.namespace));
    list.is_some_and(|list| cluster.snapshot.coverage.is_whole(&list))
}

pub fn machine_of<'a>(cluster: &Cluster<'a>, host: &MetalHost) -> Option<Claimant<'a>> {
    let consumer = host
        .consumer
        .as_ref()
        .filter(|consumer| consumer.api.is_some())?;
    let mut named = cluster.owners_named(&consumer.name).iter().copied();
    named.find(|machine| machine.meta.namespace == consumer.namespace)
}

fn diagnose(cluster: &Cluster<'_>, host: &MetalHost) -> Draft {
    let summary = format!(
        "It is claimed by {}, whose Machine is gone. It is {}.",
        consumer_of(host),
        host.state_text()
    );
    let advice = match why_not_to_wipe(cluster, host) {
        Some(why) => format!("Leave the host as it is: {why}. Its Machine may yet come back, as after a restore or a move. To see it"),
        None => "Do not just clear its consumerRef: the next Machine could get a server that was not wiped. Check that no Node of any \
            cluster is in use on it, then delete the BareMetalHost, which wipes the server, and enrol it again. To see it".to_owned(),
    };
    Draft {
        age: Some(AGE),
        evidence: vec![format!("Host {} is {}.", host.meta.name, host.state_text())],
        advice: Advice::to_run(advice, describe(host)),
        ..Draft::new(CHECK, CONSUMER_GONE, host.object(), summary)
    }
}
