use super::deletion::of_wiping;
use super::orphan_host::machine_of;
use super::trouble::{self, describe, needs_hosts};
use crate::decide::checks::causes::{Row, first_cause, meanings};
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::diagnosis::Diagnosis;
use crate::decide::checks::draft::Draft;
use crate::decide::join::Cluster;
use crate::model::time::minutes;
use crate::model::{Advice, Age, Cause, Check, HostStage, MetalHost};

const CHECK: Check = Check("host-unhealthy");
const AGE: Age = Age::new("host-unhealthy", minutes(15));

type Test = fn(&MetalHost) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(Cause::HOST_PAUSED, "It is deleting, and paused.", |host| {
        host.is_paused
    }),
    Row(
        Cause::HOST_DETACHED,
        "It is deleting, and detached with a delay.",
        |host| host.is_detached,
    ),
    Row(
        Cause::BMC_UNREACHABLE,
        "It has a registration error or a power error.",
        trouble::has_bmc_error,
    ),
    Row(
        Cause::HOST_CLEANING_FAILED,
        "It could not be wiped.",
        trouble::has_failed_cleaning,
    ),
    Row(Cause::HOST_ERROR, "It has another error.", |host| {
        host.error.is_some()
    }),
    Row(
        Cause::HOST_DELAYED,
        "It is deleting, and waits for a free slot.",
        |host| host.is_delayed,
    ),
    Row(
        Cause::HOST_DEPROVISIONING,
        "It is deleting, with no error. After so long, Ironic is probably down.",
        |_| true,
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A BareMetalHost's own deletion is stuck, or it has an error and is neither paused nor detached. A broken BMC counts under a Ready Node too, since fencing would then fail. \
        An error that holds up a Machine's provisioning or deletion is reported in that Machine's finding instead.",
    ages: &[AGE, Age::HOST_PROVISIONING],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: needs_hosts,
    run: |cluster| {
        cluster
            .audited_metal_hosts()
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn stuck_deletion(cluster: &Cluster<'_>, host: &MetalHost, cause: Cause) -> Diagnosis {
    let mut diagnosis = trouble::diagnosis(cluster, host, cause).unwrap_or_else(|| {
        if host.stage == HostStage::Deprovisioning {
            return of_wiping(cluster, host);
        }
        let advice = Advice::to_run(
            "See that the bare-metal operator and Ironic run. To see it",
            describe(host),
        );
        Diagnosis::new(
            format!("It is {}, with no error.", host.state_text()),
            "",
            advice,
        )
    });
    diagnosis.summary = format!("Its deletion is stuck. {}", diagnosis.summary);
    diagnosis.advice = diagnosis.advice.and(Advice::new(
        "Leave its finalizer: without its record, the server may go on running.",
    ));
    diagnosis
}

fn diagnose(cluster: &Cluster<'_>, host: &MetalHost) -> Option<Draft> {
    let is_frozen = host.is_paused || host.is_detached;
    let holds_up_a_machine = || {
        machine_of(cluster, host).is_some_and(|machine| {
            let is_provisioning = machine.vm.id.is_none() && !host.is_in_service();
            is_provisioning || machine.meta.deleted.is_some()
        })
    };
    let cause = first_cause(CAUSES, |test| test(host))?;
    let diagnosis = if host.meta.deleted.is_some() {
        stuck_deletion(cluster, host, cause)
    } else if host.error.is_some() && !is_frozen && !holds_up_a_machine() {
        trouble::diagnosis(cluster, host, cause)?
    } else {
        return None;
    };
    let is_slow_by_nature = matches!(cause, Cause::HOST_DEPROVISIONING | Cause::HOST_DELAYED);
    let state = format!(
        "It is {}, and belongs to {}.",
        host.state_text(),
        trouble::consumer_of(host)
    );
    let cannot_be_fenced =
        cause == Cause::BMC_UNREACHABLE && host.is_in_service() && host.consumer.is_some();
    let fencing = cannot_be_fenced.then(|| {
        "If its Node dies, nothing can switch it off, so remediation will fail.".to_owned()
    });
    Some(Draft {
        own_since: host.meta.deleted,
        age: Some(if is_slow_by_nature {
            Age::HOST_PROVISIONING
        } else {
            AGE
        }),
        evidence: diagnosis
            .evidence
            .into_iter()
            .chain([state])
            .chain(fencing)
            .collect(),
        advice: diagnosis.advice,
        ..Draft::new(CHECK, cause, host.object(), diagnosis.summary)
    })
}
