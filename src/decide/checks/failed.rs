use super::advice::{evidence_of_illness, out_of_service_if_wanted, replace, severity_of_loss};
use super::causes::{HostTest, NOT_READ, Row, VM_GONE, first_cause, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines};
use super::draft::Draft;
use super::metal::loss;
use super::reason;
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::model::{Action, Advice, Cause, Check, Phase, Reason, State, Statement};

const NEVER_CREATED: Cause = Cause("never-created");

const CAUSES: &[Row<HostTest>] = &[
    loss::REPLACED,
    loss::REASSIGNED,
    loss::GONE,
    Row(NEVER_CREATED, "It never had a VM.", |_, host| {
        let machine = host.machine;
        own_vm_state(host).is_none() && !machine.once_had_vm() && !machine.failed_on_lost_vm()
    }),
    VM_GONE,
    Row(
        Cause::INSTANCE_DOWN,
        "Its VM is stopped or in error.",
        |_, host| {
            own_vm_state(host).is_some_and(|state| state.is_down() || state == State::Deleting)
        },
    ),
    Row(
        Cause::INSTANCE_RUNNING,
        "Its VM is running, with no Ready Node.",
        |_, host| own_vm_state(host) == Some(State::Running),
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::FAILED,
    when: "Any other Failed Machine. The controller never looks at it again, and its MachineSet never replaces it. \
           On the control plane it is `critical`.",
    ages: &[],
    causes: || meanings(CAUSES),
    fixes: &[Action::Replace, Action::MarkOutOfService],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines,
    run: |cluster| {
        cluster
            .living()
            .filter(|host| host.machine.phase == Phase::Failed)
            .filter_map(|host| Some(with_fix(cluster, host, diagnose(cluster, host)?)))
            .collect()
    },
};

/// A VM that only has its name may be another cluster's.
fn own_vm_state(host: &Host<'_>) -> Option<State> {
    let seen = host
        .seen()
        .filter(|seen| seen.instance.other_cluster.is_none());
    seen.map(|seen| seen.state())
}

/// A VM that is only stopped may yet be started, so the gentler fix goes first there.
fn with_fix(cluster: &Cluster<'_>, host: &Host<'_>, draft: Draft) -> Draft {
    let (replace, taint) = (
        fixes::replace(cluster, host, draft.reason),
        out_of_service_if_wanted(cluster, host),
    );
    let candidates = if host.seen().is_some() {
        [taint, replace]
    } else {
        [replace, taint]
    };
    Draft {
        proposal: fixes::best_of(candidates),
        ..draft
    }
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let machine = host.machine;
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    let said = reason::of_creation(cluster, host).filter(|said| !said.is_wait);
    let error = said
        .as_ref()
        .map_or("no error was recorded".to_owned(), Statement::quote);
    let summary = match cause {
        NEVER_CREATED => format!("It failed before it had a VM: {error}"),
        Cause::INSTANCE_GONE => "It failed, and its VM is gone.".to_owned(),
        Cause::INSTANCE_DOWN => "It failed, and its VM is down.".to_owned(),
        Cause::INSTANCE_RUNNING if host.nodes_known => {
            "It failed; its VM runs, but no Node is Ready on it.".to_owned()
        }
        Cause::INSTANCE_RUNNING => "It failed, though its VM runs.".to_owned(),
        _ => match loss::of(host) {
            Some(loss) => format!("It failed. {loss}."),
            None => format!("It failed: {error}"),
        },
    };
    let never_created = cause == NEVER_CREATED;
    let first = never_created.then_some(if machine.api().is_openshift() {
        "Correct the cause in its MachineSet, or the next Machine fails too."
    } else {
        "Correct the cause in its template, or the next Machine fails too."
    });
    let draft = Draft {
        severity: severity_of_loss(machine),
        own_since: machine.failed_since,
        evidence: evidence_of_illness(cluster, host),
        advice: first.map(Advice::new).unwrap_or_default(),
        manual: replace(host, ""),
        ..Draft::about(host, Check::FAILED, cause, summary)
    };
    if never_created {
        return Some(draft.citing(said, cluster, Some(machine)));
    }
    if cause == Cause::INSTANCE_RUNNING {
        return Some(draft);
    }
    let mut draft = draft
        .noting_a_reclaim(cluster, host)
        .citing_last_words(cluster, host);
    if cause != Cause::INSTANCE_GONE && draft.reason.is_none() && !machine.failed_on_lost_vm() {
        draft = draft.citing(said, cluster, Some(machine));
    }
    if cause == Cause::INSTANCE_DOWN {
        draft.reason.get_or_insert(Reason::HostDown);
    }
    Some(draft)
}
