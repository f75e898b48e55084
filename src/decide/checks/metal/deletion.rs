//! Why the deletion of a Machine on bare metal waits for its host.

use super::loss;
use super::trouble::{self, describe};
use crate::decide::checks::story::Story;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::time::human;
use crate::model::{Advice, Cause, HostStage, MetalHost};

pub const DEPROVISIONING: (Cause, &str) = (
    Cause::HostDeprovisioning,
    "Its BareMetalHost is being wiped, with no error so far.",
);
pub const STILL_ON: (Cause, &str) = (
    Cause::HostStillOn,
    "Its BareMetalHost was provisioned externally, and has not been switched off.",
);

/// The controller turns to the host only once it has drained the Node.
pub fn is_past_drain(host: &Host<'_>) -> bool {
    match host.metal {
        Some(Metal::Its(record)) => record.stage == HostStage::Deprovisioning,
        Some(Metal::Reassigned(_)) => !host.node_is_ready(),
        _ => false,
    }
}

pub fn explain(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<(Cause, Story)> {
    match host.metal? {
        Metal::Its(record) => trouble::find(cluster, record).or_else(|| wait_for(cluster, record)),
        metal => {
            let (cause, what) = loss::of(metal)?;
            let advice = Advice::new(
                "A working controller finishes this by itself. Confirm that the server runs nothing before you remove its Node.",
            );
            let summary = format!("{what}, but the controller has not let go.");
            Some((
                cause,
                Story::new(summary, "", advice.and(host.machine.controller_log())),
            ))
        }
    }
}

pub fn wait_for(cluster: &Cluster<'_>, record: &MetalHost) -> Option<(Cause, Story)> {
    let name = &record.meta.name;
    let (cause, summary, advice) = match record.stage {
        HostStage::Deprovisioning => {
            let lasted = record
                .deprovisioning_began
                .map(|began| format!(" for {}", human(cluster.age_of(began))));
            let summary = format!(
                "Host {name} has been deprovisioning{}, with no error.",
                lasted.unwrap_or_default()
            );
            (
                Cause::HostDeprovisioning,
                summary,
                "Wiping can take an hour. After that, read its console, and see that Ironic runs. To see it",
            )
        }
        HostStage::ExternallyProvisioned if record.seen_on => {
            let summary = format!(
                "Host {name} was provisioned externally, and the deletion waits, with no timeout, for it to be off."
            );
            (
                Cause::HostStillOn,
                summary,
                "If its Node is drained, set its spec.online to false, or switch the server off. To see it",
            )
        }
        _ => return None,
    };
    Some((
        cause,
        Story::new(
            summary,
            format!("host {name}"),
            Advice::to_run(advice, describe(record)),
        ),
    ))
}
