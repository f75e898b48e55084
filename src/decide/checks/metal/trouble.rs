//! What keeps a host's operator from going on, whatever it is trying to do.

use super::wiping::why_not_to_wipe;
use crate::decide::checks::story::Story;
use crate::decide::join::{Cluster, Metal};
use crate::model::time::{human, minutes};
use crate::model::{
    Advice, Cause, Command, Evaluation, HostError, HostStage, Kind, MetalHost, Statement, text,
};

/// The wait between two tries doubles, up to 512 minutes.
const MOST_DOUBLINGS: u32 = 9;
const FOR_DEAD_HARDWARE: &str = "If the server is dead, confirm that it is off, then delete its BareMetalHost, detached first if it must not be wiped.";

pub const PAUSED: (Cause, &str) = (
    Cause::HostPaused,
    "Its BareMetalHost is paused, so its operator does nothing.",
);
pub const DETACHED: (Cause, &str) = (
    Cause::HostDetached,
    "Its BareMetalHost is detached, so its state is frozen.",
);
pub const BMC: (Cause, &str) = (
    Cause::BmcUnreachable,
    "Its BareMetalHost has a registration error or a power error.",
);
pub const CLEANING: (Cause, &str) = (
    Cause::HostCleaningFailed,
    "Its BareMetalHost could not be wiped.",
);
pub const ERROR: (Cause, &str) = (Cause::HostError, "Its BareMetalHost has an error.");
pub const DELAYED: (Cause, &str) = (
    Cause::HostDelayed,
    "Its BareMetalHost waits for a free provisioning slot.",
);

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
        .map_or("nobody".to_owned(), |it| format!("{} {}", it.kind, it.name))
}

pub fn find(cluster: &Cluster<'_>, host: &MetalHost) -> Option<(Cause, Story)> {
    let name = &host.meta.name;
    let story = |summary: String, advice: &str| {
        Story::new(
            summary,
            format!("host {name}"),
            Advice::to_run(advice, describe(host)),
        )
    };
    if host.is_paused {
        let advice = "Ask whoever paused it, then take the pause off. A Cluster's pause sets it too. To see it";
        return Some((
            Cause::HostPaused,
            story(
                format!("Host {name} is paused, so its operator does nothing."),
                advice,
            ),
        ));
    }
    if host.is_detached {
        let advice = "Ask whoever detached it. Once it is attached again, it goes on, and may be wiped. To see it";
        return Some((
            Cause::HostDetached,
            story(
                format!("Host {name} is detached, so its state is frozen."),
                advice,
            ),
        ));
    }
    if let Some(error) = &host.error {
        return Some(of_error(cluster, host, error));
    }
    let advice =
        "Other hosts hold every provisioning slot. If they are stuck, mend those first. To see it";
    host.is_delayed.then(|| {
        (
            Cause::HostDelayed,
            story(
                format!("Host {name} waits for a free provisioning slot."),
                advice,
            ),
        )
    })
}

pub fn of_error(cluster: &Cluster<'_>, host: &MetalHost, error: &HostError) -> (Cause, Story) {
    let name = &host.meta.name;
    let (cause, what, advice) = match host.stage {
        _ if error.is_of_the_bmc => (
            Cause::BmcUnreachable,
            "has a BMC that does not answer",
            "Check the BMC's network and its credentials",
        ),
        HostStage::Deprovisioning => (
            Cause::HostCleaningFailed,
            "could not be wiped",
            "Read its console: it must boot the cleaning agent, and reach Ironic",
        ),
        _ => (
            Cause::HostError,
            "is in error",
            "Correct what the error names, and its operator tries again",
        ),
    };
    let mut advice = Advice::to_run(format!("{advice}. To see it"), describe(host));
    if cause != Cause::HostError && why_not_to_wipe(cluster, host).is_none() {
        advice = advice.and(Advice::new(FOR_DEAD_HARDWARE));
    }
    let quote = Statement::of_words(&error.words).quote();
    let mut story = Story::new(
        format!("Host {name} {what} ({}): {quote}", error.kind),
        format!("host {name}"),
        advice,
    );
    story
        .evidence
        .push(format!("Host {name} says {}: {}", error.kind, error.words));
    if error.count > 0 {
        let wait = human(minutes(1 << error.count.min(MOST_DOUBLINGS)));
        story.evidence.push(format!(
            "It has failed {}, so its next try may be up to {wait} after the last.",
            text::count(error.count as usize, "time")
        ));
    }
    (cause, story)
}

/// A cluster with no hosts and no Machine on bare metal has nothing for a check of hosts to miss.
pub fn needs_hosts(cluster: &Cluster<'_>) -> Evaluation {
    let list = cluster.snapshot.coverage.of_kind(Kind::BareMetalHosts);
    let is_needed = cluster.audited().any(|host| host.machine.metal.is_some());
    Evaluation::complete_if(
        list.is_some_and(|it| it.is_whole())
            || (!is_needed && !list.is_some_and(|it| it.is_broken())),
    )
}
