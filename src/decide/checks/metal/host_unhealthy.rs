use super::deletion::wiping_story;
use super::orphan_host::machine_of;
use super::trouble::{self, describe, needs_hosts};
use crate::decide::checks::causes::{Row, first_cause, meanings};
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::draft::Draft;
use crate::decide::checks::story::Story;
use crate::decide::join::Cluster;
use crate::model::{Advice, Age, Cause, Check, HostStage, MetalHost};

type Test = fn(&MetalHost) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(Cause::HostPaused, "It is deleting, and paused.", |host| {
        host.is_paused
    }),
    Row(
        Cause::HostDetached,
        "It is deleting, and detached with a delay.",
        |host| host.is_detached,
    ),
    Row(
        Cause::BmcUnreachable,
        "It has a registration error or a power error.",
        trouble::has_bmc_error,
    ),
    Row(
        Cause::HostCleaningFailed,
        "It could not be wiped.",
        trouble::has_failed_cleaning,
    ),
    Row(Cause::HostError, "It has another error.", |host| {
        host.error.is_some()
    }),
    Row(
        Cause::HostDelayed,
        "It is deleting, and waits for a free slot.",
        |host| host.is_delayed,
    ),
    Row(
        Cause::HostDeprovisioning,
        "It is deleting, with no error. After so long, Ironic is probably down.",
        |_| true,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::HostUnhealthy,
    when: "A BareMetalHost has an error, or its own deletion is stuck. A broken BMC counts under a Ready Node too, since fencing would then fail. \
        An error that holds up a Machine is told in that Machine's finding instead.",
    ages: &[Age::HostUnhealthy, Age::HostProvisioning],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: needs_hosts,
    run: |cluster| {
        let hosts = cluster
            .snapshot
            .metal_hosts
            .iter()
            .filter(|_| !cluster.snapshot.is_workload());
        hosts
            .filter(|host| cluster.policy.covers(&host.meta.namespace))
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn stuck_deletion(cluster: &Cluster<'_>, host: &MetalHost, cause: Cause) -> Story {
    let mut story = trouble::story(cluster, host, cause).unwrap_or_else(|| {
        if host.stage == HostStage::Deprovisioning {
            return wiping_story(cluster, host);
        }
        let advice = Advice::to_run(
            "See that the bare-metal operator and Ironic run. To see it",
            describe(host),
        );
        Story::new(
            format!("It is {}, with no error.", host.state_text()),
            "",
            advice,
        )
    });
    story.summary = format!("Its deletion is stuck. {}", story.summary);
    story.advice = story.advice.and(Advice::new(
        "Leave its finalizer: without its record, the server may go on running.",
    ));
    story
}

fn diagnose(cluster: &Cluster<'_>, host: &MetalHost) -> Option<Draft> {
    let is_frozen = host.is_paused || host.is_detached;
    let holds_up_a_machine = || {
        machine_of(cluster, host)
            .is_some_and(|machine| machine.deleted.is_some() || !host.is_in_service())
    };
    let cause = first_cause(CAUSES, |test| test(host))?;
    let story = if host.meta.deleted.is_some() {
        stuck_deletion(cluster, host, cause)
    } else if host.error.is_some() && !is_frozen && !holds_up_a_machine() {
        trouble::story(cluster, host, cause)?
    } else {
        return None;
    };
    let is_slow_by_nature = matches!(cause, Cause::HostDeprovisioning | Cause::HostDelayed);
    let state = format!(
        "It is {}, and belongs to {}.",
        host.state_text(),
        trouble::consumer_of(host)
    );
    let cannot_be_fenced =
        cause == Cause::BmcUnreachable && host.is_in_service() && host.consumer.is_some();
    let fencing = cannot_be_fenced.then(|| {
        "If its Node dies, nothing can switch it off, so remediation will fail.".to_owned()
    });
    Some(Draft {
        own_since: host.meta.deleted,
        age: Some(if is_slow_by_nature {
            Age::HostProvisioning
        } else {
            Age::HostUnhealthy
        }),
        evidence: story
            .evidence
            .into_iter()
            .chain([state])
            .chain(fencing)
            .collect(),
        advice: story.advice,
        ..Draft::new(Check::HostUnhealthy, cause, host.object(), story.summary)
    })
}
