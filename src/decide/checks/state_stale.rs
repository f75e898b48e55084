use super::advice::vm_line;
use super::causes::{HostTest, NOT_READ, Row, VM_GONE, first_cause, meanings};
use super::definition::{CheckDefinition, needs_machines};
use super::draft::Draft;
use super::falsely_failed;
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{Action, Age, Api, Cause, Check, Evaluation, Phase, State};

const STATE_CHANGED: Cause = Cause("state-changed");
const AGE: Age = Age::new("state-stale", minutes(15));

const CAUSES: &[Row<HostTest>] = &[
    VM_GONE,
    Row(
        STATE_CHANGED,
        "Its VM is in another state, or is no longer followed.",
        |_, host| host.vm_state().is_some_and(|state| state != State::Unknown),
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::STATE_STALE,
    when: "The instance state that a Machine records is not `Unknown`, and either contradicts the cloud or sits on a \
           `failed` Machine, where nothing updates it. On a Failed Machine it is reported at once.",
    ages: &[AGE],
    causes: || meanings(CAUSES),
    fixes: &[Action::MarkUnknown],
    reads: &[Read::MissingVm],
    exclusive: false,
    evaluation: |cluster| match cluster.uses(Api::MachineApi) {
        true => needs_machines(cluster),
        false => Evaluation::NotApplicable,
    },
    run: |cluster| {
        cluster
            .living()
            .filter(|host| !falsely_failed::applies(host))
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let machine = host.machine;
    let has_failed = machine.phase == Phase::Failed;
    let claimed = machine.claimed_states();
    let recorded = &claimed.first()?.1.text;
    let seen = host.seen().filter(|seen| seen.state() != State::Unknown);
    let contradicted = seen.and_then(|seen| {
        let (_, wrong) = claimed
            .iter()
            .find(|(_, state)| state.meaning != State::Unknown && state.meaning != seen.state())?;
        Some(format!(
            "Its recorded state is {}, but its VM is {}.",
            wrong.text,
            seen.instance.state_text()
        ))
    });
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    let summary = match contradicted {
        _ if cause == Cause::INSTANCE_GONE => {
            format!("Its recorded state is {recorded}, but its VM is gone.")
        }
        Some(summary) => summary,
        None if has_failed => {
            format!("Its recorded state is {recorded}, and nothing updates it on a Failed Machine.")
        }
        None => return None,
    };
    Some(Draft {
        own_since: machine.failed_since,
        began_by: host.quiet_since(),
        // While a VM is being made, its state changes faster than its controller records it.
        not_before: if matches!(machine.phase, Phase::Provisioning | Phase::Provisioned) {
            machine.meta.created
        } else {
            None
        },
        age: (!has_failed).then_some(AGE),
        evidence: vec![vm_line(&host.vm)],
        advice: "Believe the cloud, not the STATE column of oc get machines -o wide.".into(),
        proposal: (cause != STATE_CHANGED).then(|| fixes::mark_unknown(cluster, host)),
        ..Draft::about(host, Check::STATE_STALE, cause, summary)
    })
}
