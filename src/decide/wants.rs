//! The follow-up reads that turn a suspicion into a verdict. A healthy fleet wants none.

use std::collections::BTreeSet;

use super::Task;
use super::checks;
use super::draft::sighting_key;
use super::join::{Fleet, Member, Vm};
use super::scopes::ScopeView;
use crate::model::{Age, Key, Node, Phase, Scope, Source};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    Lookup(Scope, Key),
    Pods {
        home: String,
        node: String,
    },
    Budgets {
        home: String,
    },
    /// A list from the audited cluster; the namespace is empty for a cluster-wide one.
    List(Source, String),
}

/// Most urgent first, so that a cap cuts what matters least.
pub type Wants = Vec<Want>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Focus,
    Proof,
    PendingFix,
    PossibleFix,
    Diagnosis,
}

struct Wishlist<'f, 'a> {
    fleet: &'f Fleet<'a>,
    focus: Option<&'f Task>,
    wants: Vec<(Urgency, Want)>,
}

pub fn wants(fleet: &Fleet<'_>, focus: Option<&Task>) -> Wants {
    let mut list = Wishlist { fleet, focus, wants: Vec::new() };
    list.proof();
    let mut members: Vec<&Member<'_>> = fleet.audited().collect();
    members.sort_by_key(|member| member.machine.meta.deleted.or(member.machine.meta.created));
    for member in members {
        list.machine(member);
    }
    list.ownerless();
    list.cleanups();
    list.wants.sort_by_key(|(urgency, _)| *urgency);
    let mut listed = BTreeSet::new();
    list.wants.into_iter().map(|(_, want)| want).filter(|want| listed.insert(want.clone())).collect()
}

impl<'a> Wishlist<'_, 'a> {
    /// None where the focus makes the object irrelevant. An opt-in fix needs every candidate counted.
    fn urgency(&self, object_id: &str, usual: Urgency) -> Option<Urgency> {
        let has_evidence = |check: &checks::Definition| {
            let sighting = self.fleet.memory.sighting(&sighting_key(check.check, object_id));
            sighting.is_some_and(|sighting| sighting.evidence.is_some())
        };
        match self.focus {
            Some(task) if task.object.id == object_id => Some(Urgency::Focus),
            Some(task) if !task.action.is_opt_in() => None,
            _ if checks::CHECKS.iter().any(has_evidence) => Some(Urgency::PendingFix),
            _ => Some(usual),
        }
    }

    fn look_up(&mut self, urgency: Urgency, view: &ScopeView<'_>, id: Option<&str>, name: Option<&str>) {
        // An unreadable or unproven scope gets no more requests: their answers would prove nothing.
        let Some(scope) =
            view.inventory.scope.as_ref().filter(|_| view.inventory.trouble.is_none() && view.has_witness)
        else {
            return;
        };
        let keys = id.map(|id| Key::Id(id.to_owned())).into_iter().chain(name.map(|name| Key::Name(name.to_owned())));
        self.wants.extend(keys.map(|key| (urgency, Want::Lookup(scope.clone(), key))));
    }

    fn list(&mut self, urgency: Urgency, source: Source, namespace: &str) {
        self.wants.push((urgency, Want::List(source, namespace.to_owned())));
    }

    fn pods(&mut self, urgency: Urgency, node: &Node) {
        self.wants.push((urgency, Want::Pods { home: node.home.clone(), node: node.meta.name.clone() }));
        if !self.fleet.pods_to_evict(node).is_empty() {
            self.wants.push((urgency, Want::Budgets { home: node.home.clone() }));
        }
    }

    fn proof(&mut self) {
        let fleet = self.fleet;
        for member in &fleet.members {
            if let (Some(view), Some((_, id))) = (fleet.scope_of(member), member.ready_vm())
                && view.with_id(id).is_empty()
            {
                self.look_up(Urgency::Proof, view, Some(id), None);
            }
        }
    }

    fn machine(&mut self, member: &Member<'a>) {
        let (fleet, machine) = (self.fleet, member.machine);
        let is_stuck = machine.is_deleting() && fleet.is_older(machine.meta.deleted, Age::StuckDeleting);
        let is_slow = machine.phase != Phase::Running && fleet.is_older(machine.meta.created, Age::StuckProvisioning);
        let has_failed = machine.phase == Phase::Failed;
        let may_be_lost = member.seen().is_none() && fleet.scope_of(member).is_some() && machine.once_had_vm();
        let is_down = member.seen().is_some_and(|seen| seen.state().is_down());
        let is_unlinked = machine.phase == Phase::Provisioned && fleet.is_older(machine.meta.created, Age::NeverJoined);
        let is_suspect = is_slow || has_failed || may_be_lost || is_down || is_unlinked || member.lost_its_node();
        if !is_stuck && (machine.is_deleting() || !is_suspect) {
            return;
        }
        let could_be_fixed = machine.cluster_api.is_none() && ((is_stuck && !machine.has_hooks()) || has_failed);
        let usual = if could_be_fixed { Urgency::PossibleFix } else { Urgency::Diagnosis };
        let Some(urgency) = self.urgency(&machine.meta.key(), usual) else { return };

        let is_fix_target =
            could_be_fixed && if is_stuck { checks::may_delete_vm(fleet, member) } else { member.node_is_ready() };
        if let Some(view) = fleet.scope_of(member).filter(|_| member.seen().is_none() || is_fix_target) {
            let id = member.seen().map(|seen| seen.instance.id.as_str()).or(member.vm_id);
            self.look_up(urgency, view, id, Some(&machine.meta.name));
        }
        let namespace = &machine.meta.namespace;
        self.list(urgency, Source::Events, namespace);
        if is_stuck {
            self.deletion(urgency, member);
        } else if machine.cluster_api.is_none() {
            self.list(urgency, Source::HealthChecks, namespace);
        }
        if is_unlinked && machine.home.is_empty() {
            self.list(urgency, Source::Csrs, "");
        }
    }

    fn deletion(&mut self, urgency: Urgency, member: &Member<'a>) {
        for node in &member.possible_nodes {
            self.pods(urgency, node);
        }
        if member.machine.home.is_empty() {
            for source in [Source::VolumeAttachments, Source::PersistentVolumes, Source::ClusterVersion] {
                self.list(urgency, source, "");
            }
        }
        if member.machine.vm.has_ip_claims {
            self.list(urgency, Source::IpClaims, &member.machine.meta.namespace);
        }
    }

    fn ownerless(&mut self) {
        let fleet = self.fleet;
        for node in fleet.strays.iter().filter(|node| checks::could_be_orphan(fleet, node)) {
            let Some(urgency) = self.urgency(&node.meta.key(), Urgency::Diagnosis) else { continue };
            if node.vm_id.is_some() && !matches!(fleet.vm_of_stray(node), Vm::Present(_)) {
                for view in fleet.scopes_of(fleet.provider_of(node)) {
                    self.look_up(urgency, view, node.vm_id.as_deref(), Some(checks::former_vm_name(node)));
                }
            }
        }
        for (view, seen) in checks::unclaimed_vms(fleet) {
            if let Some(urgency) = self.urgency(&seen.instance.id, Urgency::Diagnosis) {
                self.look_up(urgency, view, Some(&seen.instance.id), None);
            }
        }
    }

    fn cleanups(&mut self) {
        let fleet = self.fleet;
        for (id, record) in fleet.memory.ledger.iter().flat_map(|ledger| &ledger.records) {
            let Some((cleanup, urgency)) = record.cleanup.as_ref().zip(self.urgency(id, Urgency::PendingFix)) else {
                continue;
            };
            for view in fleet.scopes.iter().filter(|view| view.inventory.scope.as_ref() == Some(&cleanup.scope)) {
                if view.with_id(&cleanup.instance).is_empty() {
                    self.look_up(urgency, view, Some(&cleanup.instance), None);
                }
            }
        }
    }
}
