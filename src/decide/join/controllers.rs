//! Which controllers act on a Machine, and whether one that runs has stopped working.

use super::cluster::{Cluster, Neglect};
use super::host::Host;
use crate::model::{Api, Chain, Controller, Machine, Phase, Timestamp};

/// The first thing that either controller does is to set a finalizer and a phase, whatever the cloud says.
fn ignored_since(host: &Host<'_>) -> Option<Timestamp> {
    let machine = host.machine;
    let is_left_alone = machine.paused.is_some()
        || machine.invalid().is_some()
        || machine.mirrored
        || machine.is_stand_in()
        || machine.chain().is_some_and(Chain::is_abandoned);
    if is_left_alone {
        return None;
    }
    if machine.is_deleting() {
        let is_untouched = machine.deletion_unseen
            && machine.holds_own_finalizer
            && !host.node.is_some_and(|node| node.cordoned);
        return machine.meta.deleted.filter(|_| is_untouched);
    }
    machine
        .meta
        .created
        .filter(|_| machine.phase == Phase::None && !machine.holds_own_finalizer)
}

/// A moment at or after which its controller must have been working.
fn handled_at(machine: &Machine) -> Option<Timestamp> {
    let created = machine
        .meta
        .created
        .filter(|_| machine.phase != Phase::None);
    let deleted = machine.meta.deleted.filter(|_| !machine.deletion_unseen);
    created
        .max(deleted)
        .max(machine.drained_at)
        .max(machine.failed_since)
        .filter(|_| !machine.is_stand_in())
}

impl<'a> Cluster<'a> {
    /// Those that were read. A hosted cluster has a core and a provider of its own.
    pub fn providers_of(
        &self,
        machine: &'a Machine,
    ) -> impl Iterator<Item = &'a Controller> + use<'a> {
        let facts = machine.cluster_api().filter(|facts| !facts.is_hosted);
        let acts = move |provider: &&Controller| {
            facts.is_some_and(|facts| {
                provider.is_core() || provider.is_provider_of(&facts.infra_kind)
            })
        };
        self.snapshot.providers.iter().filter(acts)
    }

    /// The Deployment that sets its phase.
    fn machine_controller(&self, machine: &'a Machine) -> Option<&'a Controller> {
        let name = machine.controller_names().first();
        let is_its = |controller: &&Controller| {
            Some(&controller.meta.name.as_str()) == name
                && controller.meta.namespace == machine.meta.namespace
        };
        let own = self.snapshot.controllers.iter().find(is_its);
        own.or_else(|| {
            self.providers_of(machine)
                .find(|provider| provider.is_core())
        })
    }

    pub fn neglect(&self, api: Api) -> Option<Neglect<'a>> {
        self.neglect
            .iter()
            .copied()
            .find(|neglect| neglect.machine.api() == api)
    }

    pub(super) fn find_neglect(&self) -> Vec<Neglect<'a>> {
        let of_api = |api: Api| {
            let hosts = || self.hosts.iter().filter(|host| host.machine.api() == api);
            let last_handled = hosts().filter_map(|host| handled_at(host.machine)).max();
            let ignored = hosts().filter_map(|host| Some((ignored_since(host)?, host.machine)));
            let (since, machine) = ignored
                .filter(|(since, _)| Some(*since) > last_handled)
                .min_by_key(|(since, _)| *since)?;
            let controller = self
                .machine_controller(machine)
                .filter(|controller| controller.available > 0)?;
            Some(Neglect {
                controller,
                machine,
                since,
            })
        };
        [Api::MachineApi, Api::ClusterApi]
            .into_iter()
            .filter_map(of_api)
            .collect()
    }
}
