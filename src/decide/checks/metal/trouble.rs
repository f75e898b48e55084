//! What keeps a host's operator from going on, whatever it is trying to do.

use super::wiping::why_not_to_wipe;
use crate::decide::checks::causes::{HostTest, Row};
use crate::decide::checks::diagnosis::Diagnosis;
use crate::decide::join::{Cluster, Metal};
use crate::model::time::{human, minutes};
use crate::model::{
    Advice, Cause, Command, Evaluation, HostError, HostStage, Kind, MetalHost, Statement, text,
};

/// The wait between two tries doubles, up to 512 minutes.
const MOST_DOUBLINGS: u32 = 9;
const FOR_DEAD_HARDWARE: &str = "If the server is dead, confirm that it is off, then delete its BareMetalHost, detached first if it must not be wiped.";

pub const PAUSED: Row<HostTest> = Row(
    Cause::HOST_PAUSED,
    "Its BareMetalHost is paused, so its operator does nothing.",
    |_, host| host.own_metal_host().is_some_and(|record| record.is_paused),
);
pub const DETACHED: Row<HostTest> = Row(
    Cause::HOST_DETACHED,
    "Its BareMetalHost is detached, so its state is frozen.",
    |_, host| {
        host.own_metal_host()
            .is_some_and(|record| record.is_detached)
    },
);
pub const BMC: Row<HostTest> = Row(
    Cause::BMC_UNREACHABLE,
    "Its BareMetalHost has a registration error or a power error.",
    |_, host| host.own_metal_host().is_some_and(has_bmc_error),
);
pub const CLEANING: Row<HostTest> = Row(
    Cause::HOST_CLEANING_FAILED,
    "Its BareMetalHost could not be wiped.",
    |_, host| host.own_metal_host().is_some_and(has_failed_cleaning),
);
pub const ERROR: Row<HostTest> = Row(
    Cause::HOST_ERROR,
    "Its BareMetalHost has an error.",
    |_, host| {
        host.own_metal_host()
            .is_some_and(|record| record.error.is_some())
    },
);
pub const DELAYED: Row<HostTest> = Row(
    Cause::HOST_DELAYED,
    "Its BareMetalHost waits for a free provisioning slot.",
    |_, host| {
        host.own_metal_host()
            .is_some_and(|record| record.is_delayed)
    },
);

pub fn has_bmc_error(host: &MetalHost) -> bool {
    host.error.as_ref().is_some_and(|error| error.is_of_the_bmc)
}

pub fn has_failed_cleaning(host: &MetalHost) -> bool {
    host.error.is_some() && host.stage == HostStage::Deprovisioning
}

pub fn describe(host: &MetalHost) -> Command {
    Command::beside_machines_in(&host.meta.namespace, "describe baremetalhost")
        .value(&host.meta.name)
}

/// For the evidence, in place of the line about a VM.
pub fn line(metal: Metal<'_>) -> String {
    match metal {
        Metal::Unread => "Its BareMetalHost was not collected.".to_owned(),
        Metal::Unassigned => "It has no BareMetalHost.".to_owned(),
        Metal::Gone => {
            "Its BareMetalHost no longer exists, which does not show that the server is off."
                .to_owned()
        }
        Metal::Its(host) => format!("Host {} is {}.", host.meta.name, host.state_text()),
        Metal::Replaced(host) => format!(
            "Host {} is {}, and has another UID than the Machine recorded.",
            host.meta.name,
            host.state_text()
        ),
        Metal::Reassigned(host) => format!(
            "Host {} is {}, and belongs to {}.",
            host.meta.name,
            host.state_text(),
            consumer_of(host)
        ),
    }
}

pub fn consumer_of(host: &MetalHost) -> String {
    host.consumer
        .as_ref()
        .map_or("nobody".to_owned(), |consumer| {
            format!("{} {}", consumer.kind, consumer.name)
        })
}

/// None for a cause that is not one of this file's.
pub fn diagnosis(cluster: &Cluster<'_>, host: &MetalHost, cause: Cause) -> Option<Diagnosis> {
    let (trouble, advice) = match cause {
        Cause::HOST_PAUSED => (
            "is paused, so its operator does nothing",
            "Ask whoever paused it, then take the pause off. A Cluster's pause sets it too",
        ),
        Cause::HOST_DETACHED => (
            "is detached, so its state is frozen",
            "Ask whoever detached it. Once it is attached again, it goes on, and may be wiped",
        ),
        Cause::HOST_DELAYED => (
            "waits for a free provisioning slot",
            "Other hosts hold every provisioning slot. If they are stuck, fix those first",
        ),
        Cause::BMC_UNREACHABLE | Cause::HOST_CLEANING_FAILED | Cause::HOST_ERROR => {
            return Some(of_error(cluster, host, host.error.as_ref()?));
        }
        _ => return None,
    };
    Some(about(host, &format!("{trouble}."), advice))
}

/// `trouble` follows the host's name in a sentence.
pub fn about(host: &MetalHost, trouble: &str, advice: &str) -> Diagnosis {
    let name = &host.meta.name;
    let advice = Advice::to_run(format!("{advice}. To see it"), describe(host));
    Diagnosis::new(
        format!("Host {name} {trouble}"),
        format!("host {name}"),
        advice,
    )
}

fn of_error(cluster: &Cluster<'_>, host: &MetalHost, error: &HostError) -> Diagnosis {
    let name = &host.meta.name;
    let (what, advice) = if has_bmc_error(host) {
        (
            "has a BMC that does not answer",
            "Check the BMC's network and its credentials",
        )
    } else if has_failed_cleaning(host) {
        (
            "could not be wiped",
            "Read its console: it must boot the cleaning agent, and reach Ironic",
        )
    } else {
        (
            "is in error",
            "Correct what the error names, and its operator tries again",
        )
    };
    let quote = Statement::of_words(&error.words).quote();
    let mut diagnosis = about(host, &format!("{what} ({}): {quote}", error.kind), advice);
    let may_be_dead = has_bmc_error(host) || has_failed_cleaning(host);
    if may_be_dead && why_not_to_wipe(cluster, host).is_none() {
        diagnosis.advice = diagnosis.advice.and(Advice::new(FOR_DEAD_HARDWARE));
    }
    diagnosis
        .evidence
        .push(format!("Host {name} says {}: {}", error.kind, error.words));
    if error.count > 0 {
        let wait = human(minutes(1 << error.count.min(MOST_DOUBLINGS)));
        diagnosis.evidence.push(format!(
            "It has failed {}, so its next try may be up to {wait} after the last.",
            text::count(error.count as usize, "time")
        ));
    }
    diagnosis
}

/// A cluster with no hosts and no Machine on bare metal has nothing for a check of hosts to miss.
pub fn needs_hosts(cluster: &Cluster<'_>) -> Evaluation {
    let list = cluster.snapshot.coverage.of_kind(Kind::BareMetalHosts);
    let is_needed = cluster
        .reported_hosts()
        .any(|host| host.machine.metal.is_some());
    Evaluation::complete_if(
        list.is_some_and(|list| list.is_whole())
            || (!is_needed && !list.is_some_and(|list| list.is_broken())),
    )
}
