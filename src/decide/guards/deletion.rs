//! The guards in front of deleting a VM.

use super::{Pass, refuse, require, verdict};
use crate::decide::draft::sighting_key;
use crate::decide::join::{Fleet, Member};
use crate::decide::scopes::Seen;
use crate::decide::storage;
use crate::model::time::{human, minutes};
use crate::model::{Age, Cause, Check, Guard, Instance, Key, Machine, Source, State, Timestamp, Verdict, text};

pub fn released(machine: &Machine) -> Verdict {
    let hook = machine.pre_drain_hooks.iter().chain(&machine.pre_terminate_hooks).next();
    let pass = require(machine.is_deleting(), "nobody has deleted the Machine")
        .and_then(|()| require(machine.holds_own_finalizer, "it does not hold the Machine API's finalizer"))
        .and_then(|()| refuse(hook.map(|hook| format!("it has lifecycle hook {}", hook.name))));
    verdict(Guard::Released, pass)
}

pub fn idle(fleet: &Fleet<'_>, member: &Member<'_>) -> Verdict {
    // A Machine that learned one id can have found another VM by name, so ask by the VM too.
    let on_vm = member.seen().map_or(&[][..], |seen| fleet.nodes_on(&seen.instance.id));
    let pass = member.possible_nodes.iter().chain(on_vm).try_for_each(|node| {
        let name = &node.meta.name;
        require(node.cordoned, format!("Node {name} is not cordoned"))?;
        require(fleet.snapshot.knows_pods_of(node), format!("the pods of Node {name} were not collected"))?;
        refuse(fleet.pods_to_evict(node).first().map(|pod| format!("Node {name} still runs pod {}", pod.meta.path())))
    });
    verdict(Guard::Idle, pass)
}

/// Too old to have been made for this Machine, allowing for the two clocks.
pub fn predates(created: Timestamp, machine: &Machine) -> bool {
    machine.meta.created.is_none_or(|born| born.duration_since(created) > minutes(5))
}

pub fn ours(fleet: &Fleet<'_>, member: &Member<'_>) -> Verdict {
    verdict(Guard::Ours, is_ours(fleet, member))
}

fn is_ours(fleet: &Fleet<'_>, member: &Member<'_>) -> Pass {
    let machine = member.machine;
    let (seen, scope) = member.seen().zip(fleet.scope_of(member)).ok_or("the VM was not found")?;
    let vm = seen.instance;
    require(std::ptr::eq(seen.inventory, scope.inventory), "the VM is in another scope than the Machine's")?;
    require(vm.name == machine.meta.name, format!("the VM is named {}", vm.name))?;
    refuse(vm.other_cluster.as_ref().map(|other| format!("the VM carries the mark of cluster {other}")))?;
    let made_by_it = vm.machine_uid.as_ref() == Some(&machine.meta.uid);
    require(vm.owned == Some(true) || made_by_it, "the VM does not carry this cluster's mark")?;
    refuse(vm.managed_by.as_ref().map(|owner| format!("the VM belongs to {owner}")))?;
    let rival = fleet.claimants(vm).into_iter().find(|other| !std::ptr::eq(*other, machine));
    refuse(rival.map(|rival| format!("Machine {} claims the VM too", rival.meta.path())))?;
    let path = machine.meta.path();
    let disowning = fleet.nodes_on(&vm.id).iter().find(|node| node.machine.as_ref().is_some_and(|its| *its != path));
    refuse(disowning.map(|node| format!("Node {} on the VM names another Machine", node.meta.name)))?;
    require(scope.with_id(&vm.id).len() == 1, "two VMs share its id")?;
    require(seen.was_read_directly(), "no direct look-up confirmed the VM")?;
    match &machine.vm.id {
        Some(id) => require(*id == vm.id, format!("the Machine recorded VM {id}, not this one")),
        None => {
            refuse(scope.doubt_about(&Key::Name(vm.name.clone())))?;
            let namesakes = fleet.namesakes(machine.vm.provider, &vm.name).len();
            require(namesakes == 1, format!("{namesakes} VMs have its name"))?;
            match vm.created {
                Some(created) => require(!predates(created, machine), "the VM is older than the Machine"),
                None => require(made_by_it, "the VM's age is unknown"),
            }
        }
    }
}

pub fn no_data(fleet: &Fleet<'_>, member: &Member<'_>) -> Verdict {
    let pass = || {
        let volumes = fleet.volumes_of(member);
        require(volumes.is_empty(), format!("volume {} is still attached", text::list(&volumes)))?;
        let local = storage::local_to(fleet.snapshot, &member.host_names(), &member.possible_nodes);
        refuse(local.first().map(|volume| format!("PersistentVolume {} is local to this host", volume.name)))?;
        if member.node.is_none() && (member.machine.node_ref.is_some() || !member.machine.addresses.is_empty()) {
            let stranded = storage::stranded(fleet.snapshot);
            refuse(stranded.first().map(|volume| format!("PersistentVolume {} may be on this host", volume.name)))?;
        }
        can_be_destroyed(member.seen().ok_or("the VM's disks were not read")?, &member.machine.vm)?;
        require(member.machine.home.is_empty(), "the volumes of its workload cluster were not collected")?;
        require(fleet.snapshot.is_whole(Source::VolumeAttachments), "VolumeAttachments were not collected")?;
        require(fleet.snapshot.is_whole(Source::PersistentVolumes), "PersistentVolumes were not collected")
    };
    verdict(Guard::NoData, pass())
}

fn can_be_destroyed(seen: Seen<'_>, declared: &crate::model::VmFacts) -> Pass {
    let vm = seen.instance;
    let foreign = vm.foreign_disks(declared).ok_or("the VM's disks were not read")?;
    require(foreign.is_empty(), format!("disk {} is attached to the VM", text::list(&foreign)))?;
    require(!vm.protected, "the VM is locked or protected")?;
    require(vm.template == Some(false), "the VM is, or may be, a template")?;
    require(seen.state() != State::Unknown, "the VM's state is unknown")
}

pub fn disposable(fleet: &Fleet<'_>, seen: Seen<'_>, cause: Cause) -> Verdict {
    let pass = || {
        let vm: &Instance = seen.instance;
        require(cause != Cause::Bootstrap, "it is the bootstrap VM")?;
        require(fleet.snapshot.infrastructure.is_some(), "the Infrastructure object was not read")?;
        if fleet.policy.fixes.contains(&crate::model::Action::DeleteOrphan) {
            let everywhere =
                fleet.snapshot.other_machines.as_ref().ok_or("other namespaces' Machines were not read")?;
            let owner = everywhere
                .iter()
                .find(|it| it.vm.id.as_ref() == Some(&vm.id) || it.meta.name == vm.name && it.vm.id.is_none());
            refuse(owner.map(|owner| format!("Machine {} claims the VM", owner.meta.path())))?;
        }
        require(seen.state() == State::Stopped, "the VM is not stopped")?;
        can_be_destroyed(seen, &Default::default())?;
        require(seen.was_read_directly(), "no direct look-up confirmed the VM")?;
        let first = fleet.memory.sighting(&sighting_key(Check::OrphanInstance, &vm.id)).and_then(|it| it.stopped_since);
        // Where ids are names, the sighting may be of an earlier VM.
        let is_old = first.is_some() && fleet.is_older(first.max(vm.created), Age::DeleteOrphan);
        require(
            is_old,
            format!("the ledger has not had it as a stopped orphan for {}", human(fleet.policy.age(Age::DeleteOrphan))),
        )
    };
    verdict(Guard::Disposable, pass())
}
