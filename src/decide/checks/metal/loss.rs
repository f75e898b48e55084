//! A Machine whose host is no longer its own, or is off.

use super::trouble::{consumer_of, describe};
use crate::decide::checks::advice::evidence_of_illness;
use crate::decide::checks::causes::{HostTest, Row};
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::{Advice, Age, Cause, Check, Reason};

pub const REPLACED: Row<HostTest> = Row(
    Cause::HOST_REPLACED,
    "A BareMetalHost has its host's name and another UID, as after a restore.",
    |_, host| matches!(host.metal, Some(Metal::Replaced(_))),
);
pub const GONE: Row<HostTest> = Row(
    Cause::HOST_GONE,
    "Its BareMetalHost no longer exists. The server may still run.",
    |_, host| matches!(host.metal, Some(Metal::Gone)),
);
pub const REASSIGNED: Row<HostTest> = Row(
    Cause::HOST_REASSIGNED,
    "Its BareMetalHost is free, or has another consumer.",
    |_, host| matches!(host.metal, Some(Metal::Reassigned(_))),
);

/// How it has lost its BareMetalHost, as a sentence without its end.
pub fn of(host: &Host<'_>) -> Option<String> {
    Some(match host.metal? {
        Metal::Replaced(record) => {
            format!("Host {} was made again with a new UID", record.meta.name)
        }
        Metal::Reassigned(record) => format!(
            "Host {} now belongs to {}",
            record.meta.name,
            consumer_of(record)
        ),
        Metal::Gone => "Its BareMetalHost no longer exists".to_owned(),
        Metal::Unread | Metal::Unassigned | Metal::Its(_) => return None,
    })
}

/// A BMC can be wrong, so a Ready Node outweighs it.
pub fn is_switched_off(host: &Host<'_>) -> bool {
    let is_off = host
        .own_metal_host()
        .is_some_and(|record| record.power() == Some(false));
    is_off && !host.node_is_ready() && !host.is_under_repair()
}

pub fn switched_off(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let record = host.own_metal_host()?;
    let (why, advice) = match &record.reboot_request {
        _ if !record.wanted_on => (
            "as its spec.online asks".to_owned(),
            "Find out who set that, then set it to true. To see it",
        ),
        Some(key) => (
            format!("as its annotation {key} asks"),
            "Find out who set that, and why it stays. To see it",
        ),
        None => (
            "although it should be on".to_owned(),
            "Its operator keeps trying to start it, so look at the server's power and its BMC's log. To see it",
        ),
    };
    let summary = format!(
        "It says Running, but host {} is off, {why}.",
        record.meta.name
    );
    Some(Draft {
        reason: Some(Reason::HostDown),
        own_since: host.quiet_since(),
        age: Some(Age::INSTANCE_DOWN),
        evidence: evidence_of_illness(cluster, host),
        advice: Advice::to_run(advice, describe(record)),
        ..Draft::about(host, Check::INSTANCE_DOWN, Cause::STOPPED, summary)
    })
}
