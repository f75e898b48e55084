//! Follow-ups of earlier fixes, which can outlive the finding and even the Machine.

use super::Proposal;
use crate::decide::guards::for_chore;
use crate::decide::join::Fleet;
use crate::decide::permit::{CloudWrite, ClusterWrite, Step};
use crate::model::{AUDITOR, Action, Cleanup, Key, Machine, Object, ObjectKind, Resource};

#[derive(Default)]
pub struct Chores {
    pub open: Vec<(Object, Proposal)>,
    /// The ids of the records whose cleanup has nothing left to do.
    pub finished: Vec<String>,
}

pub fn chores(fleet: &Fleet<'_>) -> Chores {
    let mut chores = Chores::default();
    for member in fleet.audited() {
        let machine = member.machine;
        if machine.skip_drain.as_deref() == Some(AUDITOR) && member.seen().is_some() {
            let verdicts = for_chore(fleet, &machine.meta.namespace, Some(machine), &member.possible_nodes);
            let step = Step::Cluster(ClusterWrite::RestoreDrain(machine.meta.clone()));
            chores.open.push((member.object(), Proposal::new(Action::SkipDrain, verdicts, "", Some(step))));
        }
    }
    for (id, record) in fleet.memory.ledger.iter().flat_map(|ledger| &ledger.records) {
        let Some(cleanup) = &record.cleanup else { continue };
        let (own, heirs): (Vec<&Machine>, Vec<&Machine>) =
            fleet.machines_named(&record.name).iter().partition(|machine| machine.meta.key() == *id);
        // A new Machine of the same name adopts the ports that it finds.
        let steps = if heirs.is_empty() { steps_left(fleet, id, cleanup) } else { Some(Vec::new()) };
        let Some(steps) = steps else { continue };
        let is_last_step = steps.len() == 1;
        let Some(step) = steps.into_iter().next() else {
            chores.finished.push(id.clone());
            continue;
        };
        let object =
            Object { namespace: cleanup.namespace.clone(), ..Object::new(ObjectKind::Machine, &record.name, id) };
        let member = fleet.members.iter().find(|member| member.machine.meta.key() == *id);
        let nodes = member.map_or(fleet.nodes_on(&cleanup.instance), |member| &member.possible_nodes);
        let verdicts = for_chore(fleet, &cleanup.namespace, own.first().copied(), nodes);
        let nodes = nodes.iter().map(|node| node.meta.name.clone()).collect();
        let proposal = Proposal::new(Action::DeleteInstance, verdicts, "", Some(step));
        chores.open.push((object, Proposal { is_last_step, nodes, ..proposal }));
    }
    chores
}

/// None until the VM is known to be gone and the leftovers have been listed.
fn steps_left(fleet: &Fleet<'_>, id: &str, cleanup: &Cleanup) -> Option<Vec<Step>> {
    let view = fleet.scopes.iter().find(|view| view.inventory.scope.as_ref() == Some(&cleanup.scope))?;
    let is_gone =
        view.with_id(&cleanup.instance).is_empty() && view.doubt_about(&Key::Id(cleanup.instance.clone())).is_none();
    if !is_gone || view.inventory.resource_trouble.is_some() {
        return None;
    }
    let is_left = |it: &&Resource| {
        cleanup.resources.contains(&it.id) && it.attached_to.as_ref().is_none_or(|user| *user == cleanup.instance)
    };
    let mut left: Vec<&Resource> = view.inventory.resources.iter().filter(is_left).collect();
    left.sort_by_key(|resource| resource.kind);
    let steps = left.into_iter().map(|it| Step::Cloud(cleanup.scope.clone(), CloudWrite::DeleteResource(it.clone())));
    Some(steps.filter(|step| !fleet.memory.was_refused(id, &step.name())).collect())
}
