//! Why a Machine on bare metal has not been provisioned.

use std::collections::BTreeMap;

use super::trouble::{self, describe};
use crate::decide::checks::advice::evidence_of_illness;
use crate::decide::checks::causes::{HostTest, Row};
use crate::decide::checks::diagnosis::Diagnosis;
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::{
    Advice, Age, Cause, Check, Command, HostStage, Machine, MetalHost, Reason, text,
};

const NONE_FREE: Cause = Cause("no-host");

pub const NO_HOST: Row<HostTest> = Row(
    NONE_FREE,
    "No BareMetalHost is free that it could take.",
    |cluster, host| {
        matches!(host.metal, Some(Metal::Unassigned))
            && lack_of_hosts(cluster, host.machine).is_some()
    },
);

pub fn is_under_way(host: &Host<'_>) -> bool {
    let record = host.own_metal_host();
    record.is_some_and(|record| record.stage == HostStage::Provisioning)
}

/// None for a cause that is not about a BareMetalHost.
pub fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>, cause: Cause) -> Option<Draft> {
    let diagnosis = match cause {
        NONE_FREE => lack_of_hosts(cluster, host.machine)?,
        Cause::INSTANCE_BUILDING => under_way(host.own_metal_host()?),
        _ => trouble::diagnosis(cluster, host.own_metal_host()?, cause)?,
    };
    let is_slow_by_nature = matches!(cause, Cause::INSTANCE_BUILDING | Cause::HOST_DELAYED);
    let draft = Draft {
        own_since: host.machine.meta.created,
        // It may have waited long for this host.
        not_before: match host.own_metal_host() {
            Some(record) if is_slow_by_nature => record.provisioning_began,
            _ => None,
        },
        age: Some(if is_slow_by_nature {
            Age::HOST_PROVISIONING
        } else {
            Age::STUCK_PROVISIONING
        }),
        evidence: [diagnosis.evidence, evidence_of_illness(cluster, host)].concat(),
        advice: diagnosis.advice,
        blocker: diagnosis.blocker,
        ..Draft::about(host, Check::STUCK_PROVISIONING, cause, diagnosis.summary)
    };
    Some(if cause == NONE_FREE {
        draft.because(Reason::NoHost, cluster, Some(host.machine))
    } else {
        draft
    })
}

fn under_way(record: &MetalHost) -> Diagnosis {
    let summary = format!(
        "Host {} is still being provisioned, with no error.",
        record.meta.name
    );
    let advice = Advice::to_run(
        "Read its console: it must boot the deployment agent, reach Ironic and fetch its image. To see it",
        describe(record),
    );
    Diagnosis::new(summary, "", advice)
}

fn why_not(record: &MetalHost, machine: &Machine) -> Option<&'static str> {
    let selector = machine
        .metal
        .as_ref()
        .and_then(|claim| claim.selector.as_ref());
    let heeds_marks = machine.api().row().heeds_marks_on_hosts;
    if record.consumer.is_some() {
        Some("claimed")
    } else if record.error.is_some() {
        Some("in error")
    } else if record.stage != HostStage::Available
        || record.meta.deleted.is_some()
        || (heeds_marks && record.is_paused)
    {
        Some("not available")
    } else if selector.is_some_and(|selector| !selector.matches(&record.labels)) {
        Some("not matched by its selector")
    } else if heeds_marks && record.is_marked_unhealthy {
        Some("marked unhealthy")
    } else {
        None
    }
}

/// None if a host is there for it to take.
fn lack_of_hosts(cluster: &Cluster<'_>, machine: &Machine) -> Option<Diagnosis> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for record in cluster.metal_hosts_in(&machine.meta.namespace) {
        *counts.entry(why_not(record, machine)?).or_default() += 1;
    }
    let tally = match counts.values().sum() {
        0 => "its namespace has none".to_owned(),
        all => format!(
            "of {}, {}",
            text::count(all, "host"),
            text::list(counts.iter().map(|(why, count)| format!("{count} {why}")))
        ),
    };
    let advice = Advice::to_run(
        "To see the hosts",
        Command::beside_machines_in(&machine.meta.namespace, "get baremetalhosts"),
    );
    Some(Diagnosis::new(
        format!("No available BareMetalHost is left for it: {tally}."),
        "",
        advice,
    ))
}
