//! The guards that every fix shares.

use super::{Pass, refuse, require, verdict};
use crate::decide::checks::could_be_orphan;
use crate::decide::draft::Draft;
use crate::decide::join::{Fleet, Member, Vm};
use crate::decide::scopes::ScopeView;
use crate::model::time::parse_rfc3339;
use crate::model::{Action, Guard, Instance, Machine, Node, Source, Verdict};

const MASS_CHANGE_COUNT: usize = 3;
const MASS_CHANGE_PERCENT: usize = 20;

pub fn for_machine(fleet: &Fleet<'_>, member: &Member<'_>, action: Action) -> Vec<Verdict> {
    let machine = member.machine;
    let nodes = &member.possible_nodes;
    let malformed = machine.unreadable.as_ref().map(|why| format!("the Machine is malformed: {why}"));
    let mut verdicts = vec![
        verdict(Guard::WholeLists, refuse(fleet.gap_in_lists().or(malformed))),
        verdict(Guard::ControllerUp, controller_up(fleet)),
        verdict(Guard::MachineApi, require(machine.cluster_api.is_none(), "it is a Cluster API Machine")),
        verdict(Guard::NotPaused, not_paused(machine)),
        verdict(Guard::NoHold, no_hold(fleet, &machine.meta.namespace, Some(machine), nodes)),
        verdict(Guard::NodeIdentity, node_identity(member)),
        proven(fleet.scope_of(member)),
    ];
    if action != Action::MarkUnknown {
        let vm = member.seen().map(|seen| seen.instance);
        let pass = require(!machine.control_plane, "it is a control-plane Machine")
            .and_then(|()| not_control_plane(fleet, &machine.meta.name, nodes, vm));
        verdicts.push(verdict(Guard::NotControlPlane, pass));
    }
    verdicts
}

/// For a Node or a VM that has no Machine.
pub fn for_ownerless(fleet: &Fleet<'_>, name: &str, node: Option<&Node>, vm: Option<&Instance>) -> Vec<Verdict> {
    let nodes: Vec<&Node> = node.into_iter().collect();
    let of_cluster_api = node.is_some_and(|node| node.cluster.is_some() || !node.home.is_empty());
    vec![
        verdict(Guard::WholeLists, refuse(fleet.gap_in_lists())),
        verdict(Guard::ControllerUp, controller_up(fleet)),
        verdict(Guard::MachineApi, require(!of_cluster_api, "the Node belongs to Cluster API")),
        verdict(Guard::NoHold, no_hold(fleet, fleet.policy.machine_namespace(), None, &nodes)),
        verdict(Guard::NotControlPlane, not_control_plane(fleet, name, &nodes, vm)),
    ]
}

/// For the follow-up of a fix that has passed all its own guards.
pub fn for_chore(fleet: &Fleet<'_>, namespace: &str, machine: Option<&Machine>, nodes: &[&Node]) -> Vec<Verdict> {
    vec![
        verdict(Guard::WholeLists, refuse(fleet.gap_in_lists())),
        verdict(Guard::ControllerUp, controller_up(fleet)),
        verdict(Guard::NotPaused, machine.map_or(Ok(()), not_paused)),
        verdict(Guard::NoHold, no_hold(fleet, namespace, machine, nodes)),
    ]
}

fn controller_up(fleet: &Fleet<'_>) -> Pass {
    require(!fleet.snapshot.is_broken(Source::Controller), "the machine controller's Deployment could not be read")?;
    let is_down = fleet.snapshot.controller.as_ref().is_some_and(|controller| controller.available == 0);
    require(!is_down, "the machine controller has no available replica")
}

fn not_paused(machine: &Machine) -> Pass {
    refuse(machine.paused.as_ref().map(|why| format!("it is paused: {why}")))?;
    require(!machine.mirrored, "it is mirrored in Cluster API, or about to move there")
}

fn no_hold(fleet: &Fleet<'_>, namespace: &str, machine: Option<&Machine>, nodes: &[&Node]) -> Pass {
    require(!fleet.snapshot.is_broken(Source::Namespace), "the namespace could not be read for a hold annotation")?;
    let on_namespace = fleet.snapshot.namespace_holds.get(namespace).map(|hold| ("the namespace", hold));
    let on_machine = machine.and_then(|machine| machine.hold.as_ref()).map(|hold| ("the Machine", hold));
    let on_nodes = nodes.iter().filter_map(|node| Some(("the Node", node.hold.as_ref()?)));
    for (holder, hold) in on_namespace.into_iter().chain(on_machine).chain(on_nodes) {
        match parse_rfc3339(hold) {
            Some(end) => require(end <= fleet.now, format!("{holder} is on hold until {end}"))?,
            // A value that is no time still shows that somebody wants it left alone.
            None => return Err(format!("{holder} has the hold annotation")),
        }
    }
    Ok(())
}

fn node_identity(member: &Member<'_>) -> Pass {
    refuse(member.usurper.map(|node| format!("Node {} is now on another VM", node.meta.name)))?;
    let Some(reference) = &member.machine.node_ref else { return Ok(()) };
    let Some(node) = member.possible_nodes.iter().find(|node| node.meta.name == reference.name) else { return Ok(()) };
    let vm_id = member.vm_id.or(member.seen().map(|seen| seen.instance.id.as_str()));
    let same_vm = node.vm_id.is_some() && node.vm_id.as_deref() == vm_id;
    let same_node = !reference.uid.is_empty() && reference.uid == node.meta.uid;
    require(same_vm || same_node, format!("Node {} may be a new one with the old name", node.meta.name))
}

pub fn proven(scope: Option<&ScopeView<'_>>) -> Verdict {
    let objection = match scope {
        Some(scope) => {
            scope.distrust.as_ref().map(|(cause, _)| format!("{} is unreadable ({cause})", scope.inventory.name()))
        }
        None => Some("its cloud was not read".to_owned()),
    };
    verdict(Guard::Proven, refuse(objection))
}

fn not_control_plane(fleet: &Fleet<'_>, name: &str, nodes: &[&Node], vm: Option<&Instance>) -> Pass {
    let says_so = |name: &str| {
        let own_part = name.strip_prefix(fleet.cluster.as_str()).unwrap_or(name);
        own_part.split(['-', '.']).any(|word| word == "master") || own_part.contains("control-plane")
    };
    require(!says_so(name) && !vm.is_some_and(|vm| says_so(&vm.name)), "its name is that of a control-plane host")?;
    require(!vm.is_some_and(|vm| vm.control_plane), "its VM is tagged as control plane")?;
    require(!nodes.iter().any(|node| node.control_plane), "its Node has a control-plane role")
}

/// Many objects that look abandoned at once point to a fault in what the auditor sees.
pub fn hold_mass_change(fleet: &Fleet<'_>, drafts: &mut [Draft]) {
    let mut proposals: Vec<_> =
        drafts.iter_mut().filter_map(|draft| draft.proposal.as_mut()).filter(|it| it.action.is_opt_in()).collect();
    // Past the cap on look-ups, a VM missing from a trusted listing is a candidate too.
    let is_unconfirmed = |node: &&&Node| {
        could_be_orphan(fleet, node) && node.vm_id.is_some() && matches!(fleet.vm_of_stray(node), Vm::Unknown(_))
    };
    let candidates = proposals.len() + fleet.unconfirmed().count() + fleet.strays.iter().filter(is_unconfirmed).count();
    let machines = fleet.members.iter().filter(|member| member.machine.home.is_empty()).count();
    let is_mass = candidates > MASS_CHANGE_COUNT && candidates * 100 > machines * MASS_CHANGE_PERCENT;
    let objection = format!("{candidates} objects look abandoned at once, in a cluster of {machines} Machines");
    for proposal in &mut proposals {
        proposal.verdicts.push(verdict(Guard::NoMassChange, require(!is_mass, &objection)));
    }
}
