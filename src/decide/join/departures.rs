//! The VMs that should go with their Machines, and what has become of each.

use super::cluster::Cluster;
use super::host::Host;
use super::scope_view::{ScopeView, Seen};
use crate::model::{Defect, Departure, Kind, Machine, State};

/// What a pass shows of a VM that the ledger expects to go.
pub enum Sequel<'a> {
    /// Its Machine has gone, and it has not.
    Outlived(Seen<'a>),
    /// It has gone, or a Machine has it.
    Settled,
    Unknown,
}

impl<'a> Cluster<'a> {
    /// Each VM's id, with its Machine. A move deletes Machines and keeps their VMs, so those that may be moving are left out.
    pub fn departing(&self) -> impl Iterator<Item = (&'a str, &'a Machine)> {
        let is_departing = |host: &&Host<'a>| {
            let machine = host.machine;
            let may_be_moving = machine.paused.is_some()
                || machine
                    .chain()
                    .is_some_and(|chain| chain.has(Defect::Moving));
            (machine.is_deleting() || machine.is_stand_in())
                && !may_be_moving
                && !host.vm_is_absent()
                && host.scope.is_some()
                && machine.metal.is_none()
        };
        self.hosts
            .iter()
            .filter(is_departing)
            .filter_map(|host| Some((host.vm_id?, host.machine)))
    }

    pub fn sequel(&self, id: &str, departure: &Departure) -> Sequel<'a> {
        if self.index.owners_by_vm.contains_key(id) {
            return Sequel::Settled;
        }
        if matches!(self.partial_list(), Some(Kind::Machines)) {
            return Sequel::Unknown;
        }
        let Some(seen) = self
            .scopes
            .iter()
            .find_map(|view| view.with_id(id).first().copied())
        else {
            return if self.would_show_a_vm_of(&departure.cloud) {
                Sequel::Settled
            } else {
                Sequel::Unknown
            };
        };
        let vm = seen.instance;
        // Where an id is a name, a later VM can have it.
        if vm.created > Some(departure.left) || !self.claimants(vm).is_empty() {
            return Sequel::Settled;
        }
        if vm.state == State::Deleting || seen.is_denied() {
            Sequel::Unknown
        } else {
            Sequel::Outlived(seen)
        }
    }

    /// A Cluster that has lost its last Machine has nothing left to prove its own scope with.
    fn would_show_a_vm_of(&self, cloud: &str) -> bool {
        let is_of_cloud = |view: &&ScopeView<'a>| {
            view.inventory
                .scope
                .as_ref()
                .is_none_or(|scope| scope.location.provider.0 == cloud)
        };
        let is_whole = |view: &ScopeView<'a>| {
            view.is_trusted() || (view.is_of_one_cluster() && view.is_only_unproven())
        };
        let mut scopes = self.scopes.iter().filter(is_of_cloud).peekable();
        scopes.peek().is_some() && scopes.all(is_whole)
    }

    /// Each VM that has outlived its Machine, with what the ledger says of that.
    pub fn outlived_vms(&self) -> impl Iterator<Item = (Seen<'a>, &'a Departure)> {
        let departures = self
            .memory
            .ledger
            .into_iter()
            .flat_map(|ledger| &ledger.departures);
        departures.filter_map(|(id, departure)| match self.sequel(id, departure) {
            Sequel::Outlived(seen) => Some((seen, departure)),
            Sequel::Settled | Sequel::Unknown => None,
        })
    }
}
