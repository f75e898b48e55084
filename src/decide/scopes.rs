//! One scope's answers, indexed, and whether they can be believed.

use std::collections::HashMap;

use super::index::{Groups, group};
use crate::model::{Answer, Cause, Instance, Inventory, Key, Provider, Resource, State, TroubleKind, text};

pub struct ScopeView<'a> {
    pub inventory: &'a Inventory,
    by_id: HashMap<&'a str, Vec<&'a Instance>>,
    by_name: HashMap<&'a str, Vec<&'a Instance>>,
    by_machine_uid: HashMap<&'a str, &'a Instance>,
    pub resources_by_name: Groups<'a, &'a str, Resource>,
    /// It shows the VM of a Ready Node, or a configured witness.
    pub has_witness: bool,
    pub has_machines: bool,
    /// The clusters of which it shows a Ready host.
    pub proven_homes: std::collections::HashSet<&'a str>,
    /// Why its silence about a VM proves nothing.
    pub distrust: Option<(Cause, String)>,
}

/// A VM as one scope shows it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub instance: &'a Instance,
    pub inventory: &'a Inventory,
}

impl Seen<'_> {
    /// Unknown where the listing has the VM and a direct look-up misses it.
    pub fn state(&self) -> State {
        match self.inventory.by_id.get(&self.instance.id) {
            Some(Answer::Absent) => State::Unknown,
            _ => self.instance.state,
        }
    }

    pub fn was_read_directly(&self) -> bool {
        match self.inventory.by_id.get(&self.instance.id) {
            Some(Answer::Present(found)) => found.iter().any(|it| it.is_same_vm(self.instance)),
            Some(_) => false,
            None => self.inventory.scope.is_none(),
        }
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
            by_id: HashMap::new(),
            by_name: HashMap::new(),
            by_machine_uid: HashMap::new(),
            resources_by_name: group(inventory.resources.iter().map(|it| (it.name.as_str(), it))),
            has_witness: false,
            has_machines: false,
            proven_homes: Default::default(),
            distrust: None,
        };
        // The freshest and fullest copy of each VM comes first, and wins.
        let looked_up = inventory.by_id.values().chain(inventory.by_name.values()).flat_map(found);
        for instance in looked_up.chain(&inventory.instances) {
            let twins = view.by_id.entry(&instance.id).or_default();
            if twins.iter().any(|twin| twin.is_same_vm(instance)) {
                continue;
            }
            twins.push(instance);
            view.by_name.entry(&instance.name).or_default().push(instance);
            if let Some(uid) = &instance.machine_uid {
                view.by_machine_uid.insert(uid, instance);
            }
        }
        view
    }

    pub fn is_file(&self) -> bool {
        self.inventory.scope.is_none()
    }

    /// False for a readable scope that holds no Machine and no Ready Node, such as a spare vCenter.
    pub fn matters(&self) -> bool {
        self.has_machines || self.has_witness || self.is_file() || self.inventory.trouble.is_some()
    }

    pub fn may_hold(&self, provider: Option<Provider>) -> bool {
        self.inventory.scope.as_ref().is_none_or(|scope| Some(scope.provider) == provider)
    }

    fn seen(&self, instance: &'a Instance) -> Seen<'a> {
        Seen { instance, inventory: self.inventory }
    }

    pub fn with_id(&self, id: &str) -> Vec<Seen<'a>> {
        self.by_id.get(id).into_iter().flatten().map(|it| self.seen(it)).collect()
    }

    pub fn with_name(&self, name: &str) -> Vec<Seen<'a>> {
        self.by_name.get(name).into_iter().flatten().map(|it| self.seen(it)).collect()
    }

    pub fn made_by(&self, machine_uid: &str) -> Option<Seen<'a>> {
        self.by_machine_uid.get(machine_uid).map(|it| self.seen(it))
    }

    pub fn all(&self) -> impl Iterator<Item = Seen<'a>> + '_ {
        self.by_id.values().flatten().map(|it| self.seen(it))
    }

    /// Why it is not certain that the scope shows every VM that has this key.
    pub fn doubt_about(&self, key: &Key) -> Option<String> {
        if let Some((_, why)) = &self.distrust {
            return Some(format!("{} cannot be trusted: {why}", self.inventory.name()));
        }
        match self.inventory.answer(key) {
            Some(Answer::Unknown(trouble)) => Some(format!("the direct look-up failed: {trouble}")),
            Some(_) => None,
            None if self.is_file() => None,
            None => Some("no direct look-up was made in this pass".to_owned()),
        }
    }

    /// Settles [`Self::distrust`], given the name and VM id of each Ready Node that must be in this scope.
    pub fn judge(&mut self, ready: &[(&str, &str)]) {
        self.distrust = self.listing_fault().or_else(|| self.proof_fault(ready));
    }

    fn listing_fault(&self) -> Option<(Cause, String)> {
        let trouble = self.inventory.trouble.as_ref()?;
        Some((cause_of(trouble.kind), trouble.detail.clone()))
    }

    fn proof_fault(&self, ready: &[(&str, &str)]) -> Option<(Cause, String)> {
        if !self.has_witness {
            let shown = text::count(self.inventory.instances.len(), "VM");
            return Some((Cause::Unproven, format!("it lists {shown}, and none belongs to a Ready Node")));
        }
        let missed: Vec<&(&str, &str)> = ready.iter().filter(|(_, id)| !self.by_id.contains_key(id)).collect();
        let failed_lookup = missed.iter().find_map(|(_, id)| match self.inventory.by_id.get(*id) {
            Some(Answer::Unknown(trouble)) => Some((cause_of(trouble.kind), trouble.detail.clone())),
            _ => None,
        });
        if !missed.is_empty() {
            let nodes = text::list(missed.iter().map(|(node, _)| node));
            return failed_lookup.or(Some((Cause::Unproven, format!("it has no VM for Ready Node {nodes}"))));
        }
        let was_omitted =
            |id: &str| self.inventory.by_id.contains_key(id) && !self.inventory.instances.iter().any(|it| it.id == id);
        let (node, _) = ready.iter().find(|(_, id)| was_omitted(id))?;
        Some((Cause::Incomplete, format!("its listing leaves out the VM of Ready Node {node}")))
    }
}

fn cause_of(kind: TroubleKind) -> Cause {
    match kind {
        TroubleKind::LoginRejected | TroubleKind::Credentials => Cause::Credentials,
        TroubleKind::Unreachable => Cause::Unreachable,
        TroubleKind::Throttled => Cause::Throttled,
        TroubleKind::Incomplete => Cause::Incomplete,
    }
}
