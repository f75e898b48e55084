//! Tells each Machine what its Cluster, and the objects that it owns, say.

use std::collections::HashMap;

use super::cluster::Cluster;
use super::link::{Link, Path};

use crate::kube::kinds::LEAVES;
use crate::model::{ApiFacts, ChainLink, Hold, Machine, NamespacedName, Phase, text};

pub struct Chains<'a> {
    clusters: HashMap<&'a NamespacedName, &'a Cluster>,
    by_name: HashMap<Path<'a>, &'a Link>,
    /// By its own kind and namespace, and its owner's name.
    by_owner: HashMap<Path<'a>, &'a Link>,
}

impl<'a> Chains<'a> {
    pub fn new(clusters: &'a [Cluster], links: &'a [Link]) -> Self {
        let owners_path = |link: &'a Link| {
            let (kind, namespace, name) = link.path();
            (kind, namespace, link.owner.as_deref().unwrap_or(name))
        };
        Self {
            clusters: clusters
                .iter()
                .map(|cluster| (&cluster.name, cluster))
                .collect(),
            by_name: links.iter().map(|link| (link.path(), link)).collect(),
            by_owner: links.iter().map(|link| (owners_path(link), link)).collect(),
        }
    }

    pub fn inform(&self, machine: &mut Machine) {
        for link in self.links_of(machine) {
            hear(machine, &link);
        }
        let Some(cluster) = machine
            .workload_cluster()
            .and_then(|name| self.clusters.get(&name).copied())
        else {
            return;
        };
        if let Some(value) = &cluster.hold {
            let hold = Hold::on(
                "Cluster",
                &cluster.name.namespace,
                &cluster.name.name,
                value,
            );
            machine
                .holds_around
                .push(hold.of_resource("clusters.cluster.x-k8s.io"));
        }
        if cluster.paused {
            machine.paused = Some(format!("Cluster {} is paused", cluster.name));
        }
        if matches!(machine.phase, Phase::None | Phase::Provisioning) && !machine.once_had_vm() {
            machine
                .statements
                .extend(cluster.unready_infrastructure.clone());
        }
    }

    /// Those that were read, with the one nearest to the cloud last.
    fn links_of(&self, machine: &Machine) -> Vec<Link> {
        let namespace = machine.meta.namespace.as_str();
        let mut links = Vec::new();
        for ChainLink { kind, name, .. } in machine.links().iter().rev() {
            links.extend(self.by_name.get(&(kind, namespace, name)).copied().cloned());
            if let Some((_, leaf)) = LEAVES.iter().find(|(owner, _)| owner == kind) {
                links.extend(
                    self.by_owner
                        .get(&(leaf, namespace, name))
                        .copied()
                        .cloned(),
                );
            }
        }
        links
    }
}

fn hear(machine: &mut Machine, link: &Link) {
    let (kind, namespace, name) = link.path();
    if let Some(value) = &link.hold {
        machine
            .holds_around
            .push(Hold::on(kind, namespace, name, value));
    }
    if link.paused {
        machine
            .paused
            .get_or_insert_with(|| format!("{kind} {name} is paused"));
    }
    machine.interruptible |= link.interruptible;
    if let Some((claim, told)) = machine.metal.as_mut().zip(link.metal.clone()) {
        claim.name = claim.name.take().or(told.name);
        claim.selector = told.selector;
    }
    machine.statements.extend(link.statements.iter().cloned());
    let held = (!link.held_by.is_empty())
        .then(|| format!("is held by finalizer {}", text::list(&link.held_by)));
    let said = link.statements.iter().max_by_key(|said| said.specificity());
    let parts: Vec<String> = held
        .into_iter()
        .chain(said.map(|said| format!("says {}", said.in_full())))
        .collect();
    if !parts.is_empty() {
        let earlier = machine
            .controller_error
            .take()
            .map(|earlier| format!("; {earlier}"));
        machine.controller_error = Some(format!(
            "{kind} {name} {}{}",
            parts.join(", and "),
            earlier.unwrap_or_default()
        ));
    }
    if let ApiFacts::ClusterApi(facts) = &mut machine.own {
        facts.reported_vm = link.vm.clone().or(facts.reported_vm.take());
        facts.fate = link.fate.clone().map(Box::new).or(facts.fate.take());
        if LEAVES.iter().any(|(_, leaf)| *leaf == kind) {
            facts.links.push(ChainLink {
                kind: kind.to_owned(),
                name: name.to_owned(),
                depth: 2,
            });
        }
    }
}
