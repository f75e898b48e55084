//! One finding's advice, from its whole situation.

use super::manual::vetted;
use super::way_past::{fix_command, way_past};
use crate::decide::checks::Draft;
use crate::decide::join::{Change, Cluster, Forecast};
use crate::model::{Action, Advice, Check, Command, Fix, Guard, Nature, Reason, Verdict};

pub fn choose<'a>(cluster: &'a Cluster<'a>, draft: &Draft, fix: Option<&Fix>) -> Advice {
    let (object, policy) = (&draft.object, cluster.policy);
    let in_the_way = fix.filter(|fix| is_in_the_way(draft, fix));
    let past = in_the_way
        .map(|fix| way_past(fix, object, policy))
        .unwrap_or_default();
    let manual = draft
        .manual
        .as_ref()
        .map(|manual| vetted(cluster, object, manual, &past));
    let by_hand = draft
        .remedy
        .clone()
        .and(draft.advice.clone())
        .and(manual.unwrap_or_default());
    let steps = match fix {
        Some(fix) if fix.held_by().is_empty() => {
            let words = format!("The auditor can apply {}, under all its guards", fix.action);
            Advice::to_run(words, fix_command(object, policy)).and(by_hand)
        }
        // With the controller's own trouble mended, no fix is needed. But the controller heeds no guard.
        Some(fix)
            if draft.reason.is_some_and(Reason::stops_a_controller) && !guards_a_loss(fix) =>
        {
            by_hand.and(past)
        }
        _ => past.and(by_hand),
    };
    let guide = match object.api {
        Some(api) if draft.is_control_plane_down => Advice::new(format!(
            "To recover the control plane, follow {}",
            api.row().recovery_guide
        )),
        _ => Advice::default(),
    };
    let advice = pauses(cluster, draft, &steps).and(steps).and(guide);
    let mut advice = with_way_to_nodes(cluster, advice, fix);
    advice.address(&cluster.audience());
    advice
}

/// Its remedies are the next step. They are not for a fix that nobody may want, or one that the auditor will never apply.
fn is_in_the_way(draft: &Draft, fix: &Fix) -> bool {
    let is_wanted = !fix.action.is_opt_in()
        || (fix.action == Action::MarkOutOfService && draft.check == Check::STUCK_DELETING);
    let held_by = fix.held_by();
    is_wanted && !held_by.is_empty() && !held_by.contains(&Guard::NotControlPlane)
}

fn guards_a_loss(fix: &Fix) -> bool {
    let is_of_a_loss = |verdict: &&Verdict| {
        matches!(
            verdict.guard,
            Guard::NoData | Guard::NoHold | Guard::NodeIdentity
        )
    };
    let mut objections = fix
        .verdicts
        .iter()
        .filter(is_of_a_loss)
        .flat_map(Verdict::standing);
    objections.any(|objection| objection.nature == Nature::Hazard)
}

/// For a host that can recover, each health check that would delete it, or another, while it does.
fn pauses<'a>(cluster: &'a Cluster<'a>, draft: &Draft, rest: &Advice) -> Advice {
    let can_recover = matches!(
        draft.check,
        Check::FALSELY_FAILED
            | Check::FAILED
            | Check::INSTANCE_DOWN
            | Check::NODE_NOT_READY
            | Check::NODE_MISSING
    );
    let Some(host) = cluster
        .host(&draft.object.id)
        .filter(|host| can_recover && !host.vm_is_absent() && host.machine.once_had_vm())
    else {
        return Advice::default();
    };
    let is_alive = draft.check == Check::FALSELY_FAILED;
    let is_a_threat =
        |forecast: &Forecast<'_, '_>| forecast.wakes() || (is_alive && !forecast.check.paused);
    let mut advice = Advice::default();
    for forecast in cluster
        .forecast(host, Change::RecoversWithOthers)
        .into_iter()
        .filter(is_a_threat)
    {
        let (name, pause) = (&forecast.check.meta.name, forecast.check.command_to_pause());
        let words = if forecast.is_stopped {
            format!(
                "MachineHealthCheck {name} has stopped. As soon as enough of its Machines recover, it deletes those that have not. Pause it first, until they all have"
            )
        } else {
            format!("MachineHealthCheck {name} takes this host for dead. Pause it first")
        };
        if !rest.commands().any(|told| told.does_the_same_as(&pause)) {
            advice = advice.and(Advice::to_run(words, pause));
        }
    }
    advice
}

fn with_way_to_nodes(cluster: &Cluster<'_>, advice: Advice, fix: Option<&Fix>) -> Advice {
    let objections = fix.into_iter().flat_map(Fix::objections);
    let mut commands = advice
        .commands()
        .chain(objections.flat_map(|(_, objection)| objection.remedy.commands()));
    let is_needed = commands.any(Command::is_beside_nodes);
    drop(commands);
    match cluster.snapshot.workload_name() { Some(name) if is_needed => advice.and(Advice::to_run(
            format!("The Nodes are in workload cluster {name}. To save the kubeconfig that the commands about them need"),
            Command::to_save_kubeconfig(name),
        )),
        _ => advice,
    }
}
