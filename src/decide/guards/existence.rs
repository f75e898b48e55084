//! The guards that prove a VM gone, or alive.

use super::{Pass, refuse, require, verdict};
use crate::decide::join::{Fleet, Member};
use crate::decide::scopes::ScopeView;
use crate::model::time::human;
use crate::model::{Age, ControllerKey, Guard, Key, Node, Provider, State, Trouble, TroubleKind, Verdict};

const RELAPSES_ALLOWED: u32 = 2;

pub fn gone(fleet: &Fleet<'_>, member: &Member<'_>) -> Verdict {
    let pass = || {
        let machine = member.machine;
        require(member.vm_is_absent(), "the VM is not known to be gone")?;
        name_is_free(fleet, fleet.scope_of(member), machine.vm.provider, &machine.meta.name)?;
        // A scope with no working credentials will not come back by itself, and must not stop every other.
        let is_passing = |it: &Trouble| !matches!(it.kind, TroubleKind::Credentials | TroubleKind::LoginRejected);
        let silent =
            fleet.scopes_of(machine.vm.provider).find(|it| it.inventory.trouble.as_ref().is_some_and(is_passing));
        refuse(silent.map(|it| format!("{} was not listed whole, and may have the VM", it.inventory.name())))?;
        none_is_ready(&member.possible_nodes)?;
        let is_settled = machine.meta.created.is_some() && fleet.is_older(machine.meta.created, Age::CreateInFlight);
        let wait = human(fleet.policy.age(Age::CreateInFlight));
        require(
            member.vm_id.is_some() || is_settled,
            format!("no id was recorded and the Machine is under {wait} old, so a create may be in flight"),
        )
    };
    verdict(Guard::Gone, pass())
}

/// For a Node whose VM every scope has denied.
pub fn gone_without_machine(fleet: &Fleet<'_>, node: &Node, vm_name: &str) -> Verdict {
    let provider = fleet.provider_of(node);
    let scopes = fleet.scopes_of(provider).filter(|view| view.matters());
    verdict(Guard::Gone, name_is_free(fleet, scopes, provider, vm_name).and_then(|()| none_is_ready(&[node])))
}

fn name_is_free<'s, 'a: 's>(
    fleet: &Fleet<'_>,
    scopes: impl IntoIterator<Item = &'s ScopeView<'a>>,
    provider: Option<Provider>,
    name: &str,
) -> Pass {
    refuse(fleet.namesakes(provider, name).first().map(|vm| format!("VM {} has its name", vm.id)))?;
    refuse(scopes.into_iter().find_map(|view| view.doubt_about(&Key::Name(name.to_owned()))))
}

fn none_is_ready(nodes: &[&Node]) -> Pass {
    refuse(nodes.iter().find(|node| node.ready).map(|node| format!("Node {} is Ready", node.meta.name)))
}

pub fn revivable(fleet: &Fleet<'_>, member: &Member<'_>) -> Verdict {
    let pass = || {
        let machine = member.machine;
        require(machine.failed_on_lost_vm(), "it failed for another reason than a missed look-up")?;
        // Without a providerID, a controller that misses the VM again would create a second one.
        require(machine.provider_id.is_some(), "it has no providerID")?;
        let seen =
            member.seen().filter(|seen| seen.state() == State::Running).ok_or("its VM is not known to be running")?;
        let vm = seen.instance;
        require(machine.vm.id.as_ref() == Some(&vm.id), "the running VM is not the recorded one")?;
        let on_it = member.node.is_some_and(|node| node.ready && node.vm_id.as_ref() == Some(&vm.id));
        require(on_it, "no Ready Node has the VM's providerID")?;

        let scope = fleet.scope_of(member).filter(|scope| std::ptr::eq(scope.inventory, seen.inventory));
        let scope = scope.ok_or("the VM is not in the scope where the controller looks")?;
        require(seen.was_read_directly(), "no direct look-up confirmed the VM")?;
        let name = &machine.meta.name;
        let by_name = vm.name == *name
            && scope.with_name(name).len() == 1
            && scope.doubt_about(&Key::Name(name.clone())).is_none();
        let found = match machine.vm.controller_key {
            ControllerKey::Id => true,
            ControllerKey::Name => by_name,
            ControllerKey::MachineUidThenName => {
                scope.made_by(&machine.meta.uid).map_or(by_name, |made| made.instance.is_same_vm(vm))
            }
        };
        require(found, "the controller's own look-up would not find this VM")?;
        let revivals = fleet.memory.record(&machine.meta.key()).map_or(0, |record| record.revivals);
        require(revivals < RELAPSES_ALLOWED, "it has been revived twice and failed again")
    };
    verdict(Guard::Revivable, pass())
}
