//! Why the deletion of a Machine on bare metal waits for its host.

use super::loss;
use super::trouble;
use crate::decide::checks::causes::{HostTest, Row};
use crate::decide::checks::diagnosis::Diagnosis;
use crate::decide::join::{Cluster, Host, Metal};
use crate::model::time::human;
use crate::model::{Advice, Cause, HostStage, MetalHost};

const HOST_STILL_ON: Cause = Cause("host-still-on");

pub const DEPROVISIONING: Row<HostTest> = Row(
    Cause::HOST_DEPROVISIONING,
    "Its BareMetalHost is being wiped, with no error so far.",
    |_, host| {
        let record = host.own_metal_host();
        record.is_some_and(|record| record.stage == HostStage::Deprovisioning)
    },
);
pub const STILL_ON: Row<HostTest> = Row(
    HOST_STILL_ON,
    "Its BareMetalHost was provisioned externally, and has not been switched off.",
    |_, host| {
        let record = host.own_metal_host();
        record.is_some_and(|record| {
            record.stage == HostStage::ExternallyProvisioned && record.seen_on
        })
    },
);

/// The controller turns to the host only once it has drained the Node.
pub fn is_past_drain(host: &Host<'_>) -> bool {
    match host.metal {
        Some(Metal::Its(record)) => record.stage == HostStage::Deprovisioning,
        Some(Metal::Reassigned(_)) => !host.node_is_ready(),
        _ => false,
    }
}

/// None for a cause that is not about a BareMetalHost.
pub fn diagnosis(cluster: &Cluster<'_>, host: &Host<'_>, cause: Cause) -> Option<Diagnosis> {
    match cause {
        Cause::HOST_DEPROVISIONING => Some(of_wiping(cluster, host.own_metal_host()?)),
        HOST_STILL_ON => Some(trouble::about(
            host.own_metal_host()?,
            "was provisioned externally, and the deletion waits, with no timeout, for it to be off.",
            "If its Node is drained, set its spec.online to false, or switch the server off",
        )),
        Cause::HOST_REPLACED | Cause::HOST_REASSIGNED | Cause::HOST_GONE => {
            let summary = format!("{}, but the controller has not let go.", loss::of(host)?);
            let advice = Advice::new(
                "A working controller finishes this by itself. Confirm that the server runs nothing before you remove its Node.",
            );
            Some(Diagnosis::new(
                summary,
                "",
                advice.and(host.machine.controller_log()),
            ))
        }
        _ => trouble::diagnosis(cluster, host.own_metal_host()?, cause),
    }
}

pub fn of_wiping(cluster: &Cluster<'_>, record: &MetalHost) -> Diagnosis {
    let began = record.deprovisioning_began;
    let lasted = began.map(|began| format!(" for {}", human(cluster.age_of(began))));
    trouble::about(
        record,
        &format!(
            "has been deprovisioning{}, with no error.",
            lasted.unwrap_or_default()
        ),
        "Wiping can take an hour. After that, read its console, and see that Ironic runs",
    )
}
