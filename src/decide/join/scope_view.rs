//! One scope's answers, indexed.

use std::collections::HashMap;

use super::index::{Groups, group};
use crate::model::CloudVm;
use crate::model::{
    Answer, Cause, Instance, Inventory, Key, Machine, Object, ObjectKind, Provider, Resource, State,
};

pub struct ScopeView<'a> {
    pub inventory: &'a Inventory,
    /// Each VM once.
    vms: Vec<&'a Instance>,
    by_id: Groups<&'a str, &'a Instance>,
    by_name: Groups<&'a str, &'a Instance>,
    by_machine_uid: HashMap<&'a str, &'a Instance>,
    resources_by_name: Groups<&'a str, &'a Resource>,
    /// By the id of that VM.
    ports_up_on_unseen: Groups<&'a str, &'a Resource>,
    pub proof: Proof<'a>,
}

/// How far a scope can be believed.
#[derive(Default)]
pub struct Proof<'a> {
    /// The id of a VM that it shows, and that is known by other means to be this cluster's.
    pub witness: Option<&'a str>,
    /// It has no witness now, and the ledger says that it had one under the very same credentials.
    pub is_remembered: bool,
    /// False for a scope in which nothing of this cluster is expected, such as a spare account.
    pub matters: bool,
    /// Why its silence about a VM proves nothing.
    pub distrust: Option<(Cause, String)>,
    /// The name and VM id of each Ready Node whose VM it does not show, and has not itself called terminated.
    pub missing: Vec<(&'a str, &'a str)>,
    /// Few enough for churn to explain, if their Nodes soon notice.
    pub are_few_missing: bool,
}

/// A VM as one scope shows it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub instance: &'a Instance,
    pub inventory: &'a Inventory,
}

impl<'a> Seen<'a> {
    pub fn in_cloud(self) -> CloudVm<'a> {
        CloudVm {
            scope: self.inventory.scope.as_ref(),
            id: Some(&self.instance.id),
        }
    }

    /// The listing has the VM, and a direct look-up misses it.
    pub fn is_denied(&self) -> bool {
        self.inventory.by_id.get(&self.instance.id) == Some(&Answer::Absent)
    }

    pub fn state(&self) -> State {
        if self.is_denied() {
            State::Unknown
        } else {
            self.instance.state
        }
    }

    pub fn is_powered_off(&self) -> bool {
        !self.is_denied() && self.instance.is_powered_off()
    }

    /// Two credentials can show one VM. But a replica in another location can have all of its ids, and its own power state.
    pub fn is_surely(&self, other: Seen<'_>) -> bool {
        let scopes = self
            .inventory
            .scope
            .as_ref()
            .zip(other.inventory.scope.as_ref());
        let may_be_one_place =
            scopes.is_none_or(|(one, other)| one.location.may_overlap(&other.location));
        self.instance.is_same_vm(other.instance)
            && (may_be_one_place || self.instance.state == other.instance.state)
    }

    pub fn was_read_directly(&self) -> bool {
        match self.inventory.by_id.get(&self.instance.id) {
            Some(Answer::Present(found)) => found.iter().any(|vm| vm.is_same_vm(self.instance)),
            Some(Answer::Absent | Answer::Unknown(_)) => false,
            // Nothing can be asked of a file.
            None => self.inventory.scope.is_none(),
        }
    }

    pub fn is_in(&self, view: &ScopeView<'_>) -> bool {
        std::ptr::eq(self.inventory, view.inventory)
    }
}

fn found(answer: &Answer) -> &[Instance] {
    match answer {
        Answer::Present(instances) => instances,
        Answer::Absent | Answer::Unknown(_) => &[],
    }
}

impl<'a> ScopeView<'a> {
    pub fn index(inventory: &'a Inventory) -> Self {
        let mut view = Self {
            inventory,
            vms: Vec::new(),
            ports_up_on_unseen: HashMap::new(),
            by_id: HashMap::new(),
            by_name: HashMap::new(),
            by_machine_uid: HashMap::new(),
            resources_by_name: group(
                inventory
                    .resources
                    .iter()
                    .map(|resource| (resource.name.as_str(), resource)),
            ),
            proof: Proof::default(),
        };
        // The freshest and fullest copy of each VM comes first, and wins.
        let looked_up = inventory
            .by_id
            .values()
            .chain(inventory.by_name.values())
            .flat_map(found);
        for instance in looked_up.chain(inventory.instances.iter()) {
            let twins = view.by_id.entry(&instance.id).or_default();
            if twins.iter().any(|twin| twin.is_same_vm(instance)) {
                continue;
            }
            twins.push(instance);
            view.vms.push(instance);
            view.by_name
                .entry(&instance.name)
                .or_default()
                .push(instance);
            if let Some(uid) = &instance.machine_uid {
                view.by_machine_uid.insert(uid, instance);
            }
        }
        let ports = inventory.resources.iter();
        view.ports_up_on_unseen =
            group(ports.filter_map(|port| Some((view.unseen_user_of(port)?, port))));
        view
    }

    pub fn object(&self) -> Object {
        let inventory = self.inventory;
        let namespace = inventory
            .scope
            .as_ref()
            .map(|scope| scope.credential.namespace.clone())
            .unwrap_or_default();
        let id = if namespace.is_empty() {
            inventory.name()
        } else {
            format!("{namespace}/{}", inventory.name())
        };
        Object {
            namespace,
            ..Object::new(ObjectKind::Scope, inventory.name(), id)
        }
    }

    pub fn is_file(&self) -> bool {
        self.inventory.scope.is_none()
    }

    /// It serves one Cluster alone.
    pub fn is_of_one_cluster(&self) -> bool {
        self.inventory
            .scope
            .as_ref()
            .is_some_and(|scope| scope.identity().is_some())
    }

    pub fn is_trusted(&self) -> bool {
        self.proof.distrust.is_none()
    }

    /// It was listed whole, and lacks only the proof that it is the right place.
    pub fn is_only_unproven(&self) -> bool {
        matches!(self.proof.distrust, Some((Cause::UNPROVEN, _))) && self.inventory.error.is_none()
    }

    pub fn may_hold(&self, provider: Option<Provider>) -> bool {
        self.inventory
            .scope
            .as_ref()
            .is_none_or(|scope| Some(scope.location.provider) == provider)
    }

    fn seen(&self, instance: &'a Instance) -> Seen<'a> {
        Seen {
            instance,
            inventory: self.inventory,
        }
    }

    pub fn shows(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn with_id(&self, id: &str) -> Vec<Seen<'a>> {
        self.by_id
            .get(id)
            .into_iter()
            .flatten()
            .map(|vm| self.seen(vm))
            .collect()
    }

    pub fn with_name(&self, name: &str) -> Vec<Seen<'a>> {
        self.by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|vm| self.seen(vm))
            .collect()
    }

    pub fn made_by(&self, machine_uid: &str) -> Option<Seen<'a>> {
        self.by_machine_uid.get(machine_uid).map(|vm| self.seen(vm))
    }

    pub fn all(&self) -> impl Iterator<Item = Seen<'a>> + '_ {
        self.vms.iter().map(|vm| self.seen(vm))
    }

    /// In the order of [`Self::all`].
    pub fn nth(&self, index: usize) -> Option<Seen<'a>> {
        self.vms.get(index).map(|vm| self.seen(vm))
    }

    /// The resources that have the kinds and the exact names which the Machine's provider would delete.
    pub fn leftovers_named_by(&self, machine: &Machine) -> impl Iterator<Item = &'a Resource> {
        machine.vm.leftovers.iter().flat_map(|(kind, name)| {
            let named = self
                .resources_by_name
                .get(name.as_str())
                .into_iter()
                .flatten();
            named
                .copied()
                .filter(move |resource| resource.kind == *kind)
        })
    }

    /// The id of the VM that a port is up on, if this scope does not show that VM.
    pub fn unseen_user_of(&self, port: &'a Resource) -> Option<&'a str> {
        port.attached_to
            .as_deref()
            .filter(|vm| port.is_up && !self.shows(vm))
    }

    pub fn ports_up_on_unseen(&self, vm_id: &str) -> &[&'a Resource] {
        self.ports_up_on_unseen
            .get(vm_id)
            .map_or(&[], Vec::as_slice)
    }

    /// Why it is not certain that the scope shows every VM that has this key.
    pub fn doubt_about(&self, key: &Key) -> Option<String> {
        if let Some((_, why)) = &self.proof.distrust {
            return Some(format!(
                "{} cannot be trusted: {why}",
                self.inventory.name()
            ));
        }
        self.doubt_about_answer(key)
    }

    /// The same, taking the scope itself on trust.
    pub fn doubt_about_answer(&self, key: &Key) -> Option<String> {
        match self.inventory.answer(key) {
            Some(Answer::Unknown(error)) => Some(format!("the direct look-up failed: {error}")),
            Some(Answer::Present(_) | Answer::Absent) => None,
            None if self.is_file() => None,
            None => Some("no direct look-up was made in this pass".to_owned()),
        }
    }
}
