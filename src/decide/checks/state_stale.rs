use super::{Definition, NOT_READ, falsely_failed, has_machines};
use crate::decide::advice::vm_line;
use crate::decide::draft::Draft;
use crate::decide::fixes;
use crate::decide::join::{Fleet, Member};
use crate::model::{Action, Age, Cause, Check, Phase, State};

pub const DEFINITION: Definition = Definition {
    check: Check::StateStale,
    when: "The instance state that a Machine records is not `Unknown`, and either contradicts the cloud or sits on a \
           `failed` Machine, where nothing updates it. On a Failed Machine it is reported at once.",
    ages: &[Age::StateStale],
    causes: &[
        (Cause::InstanceGone, "Its VM no longer exists."),
        (Cause::StateChanged, "Its VM is in another state, or is no longer followed."),
        NOT_READ,
    ],
    fixes: &[Action::MarkUnknown],
    exclusive: false,
    can_run: has_machines,
    run: |fleet| {
        fleet.living().filter(|it| !falsely_failed::applies(it)).filter_map(|it| diagnose(fleet, it)).collect()
    },
};

fn diagnose(fleet: &Fleet<'_>, member: &Member<'_>) -> Option<Draft> {
    let machine = member.machine;
    let has_failed = machine.phase == Phase::Failed;
    let recorded = &machine.claimed_states().next()?.text;
    let seen = member.seen().filter(|seen| seen.state() != State::Unknown);
    let contradicted = seen.and_then(|seen| {
        let wrong = machine.claimed_states().find(|it| it.meaning != State::Unknown && it.meaning != seen.state())?;
        Some(format!("Its recorded state is {}, but its VM is {}.", wrong.text, seen.instance.state_text()))
    });
    let frozen = format!("Its recorded state is {recorded}, and nothing updates it on a Failed Machine.");
    let (cause, summary) = match contradicted {
        _ if member.vm_is_absent() => {
            (Cause::InstanceGone, format!("Its recorded state is {recorded}, but its VM is gone."))
        }
        Some(summary) => (Cause::StateChanged, summary),
        None if !has_failed => return None,
        None if seen.is_some() => (Cause::StateChanged, frozen),
        None => (Cause::Unverified, frozen),
    };
    Some(Draft {
        own_since: machine.failed_since,
        began_by: member.quiet_since(),
        age: (!has_failed).then_some(Age::StateStale),
        evidence: vec![vm_line(&member.vm)],
        advice: "Believe the cloud, not the STATE column of oc get machines.".to_owned(),
        proposal: (cause != Cause::StateChanged).then(|| fixes::mark_unknown(fleet, member)),
        ..Draft::about(member, Check::StateStale, cause, summary)
    })
}
