//! Puts together what a fix must know of a Machine's chain, and finds the parts that no Machine has.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::cluster::Cluster;
use super::link::{Known, Link, Path};
use super::providers::row_of;
use crate::apis::metal::claim::METAL3_MACHINE;
use crate::apis::openshift::MIRROR_NAMESPACE;
use crate::clouds::{Described, Row};
use crate::model::{
    ApiFacts, BootConfig, Chain, ClusterApiFacts, ClusterState, Coverage, Defect, IpClaim, Kind,
    Machine, MachineSet, NamespacedName, Part, Phase, Query, VmFacts, text,
};

pub struct Parts<'a> {
    coverage: &'a Coverage,
    ip_claims: &'a [IpClaim],
    links: &'a [Link],
    clusters: HashMap<&'a NamespacedName, &'a Cluster>,
    sets: HashSet<(&'a str, &'a str)>,
    by_name: HashMap<Path<'a>, &'a Link>,
    /// By the path of the infrastructure machine that each belongs to.
    leaves: HashMap<Path<'a>, Vec<&'a Known>>,
}

/// The infrastructure machine that a part is, or belongs to. A bastion's server belongs to none.
fn infra_path(known: &Known) -> Option<Path<'_>> {
    let (row, meta) = (row_of(&known.part.kind)?, &known.part.meta);
    let is_infra = row.kind == known.part.kind;
    let name = match known.owners.iter().find(|(kind, ..)| kind == row.kind) {
        Some((_, name, _)) if !is_infra => name,
        _ if is_infra || known.owners.is_empty() => &meta.name,
        _ => return None,
    };
    Some((row.kind, &meta.namespace, name))
}

impl<'a> Parts<'a> {
    pub fn new(
        coverage: &'a Coverage,
        clusters: &'a [Cluster],
        links: &'a [Link],
        sets: &'a [MachineSet],
        ip_claims: &'a [IpClaim],
    ) -> Self {
        let mut leaves: HashMap<Path<'a>, Vec<&'a Known>> = HashMap::new();
        for known in links.iter().flat_map(|link| &link.known) {
            if let Some(path) = infra_path(known).filter(|(kind, ..)| *kind != known.part.kind) {
                leaves.entry(path).or_default().push(known);
            }
        }
        Self {
            coverage,
            ip_claims,
            links,
            clusters: clusters
                .iter()
                .map(|cluster| (&cluster.name, cluster))
                .collect(),
            sets: sets
                .iter()
                .map(|set| (set.meta.namespace.as_str(), set.meta.name.as_str()))
                .collect(),
            // An object of another group must not hide the known one of its kind and name.
            by_name: links
                .iter()
                .filter(|link| link.known.is_some() || row_of(&link.kind).is_none())
                .map(|link| (link.path(), link))
                .collect(),
            leaves,
        }
    }

    /// A kind that is not served has no objects. One that the role does not allow may have.
    fn has_read(&self, query: Query, namespace: &str) -> bool {
        let results = [query.clone().within(namespace), query]
            .map(|query| self.coverage.result(&query).cloned());
        results
            .into_iter()
            .flatten()
            .next()
            .is_some_and(|result| result.is_whole() || result.is_not_served())
    }

    /// One for each infrastructure machine, or leaf without one, that no Machine names.
    pub fn stand_ins(&self, machines: &[Machine]) -> Vec<Machine> {
        let mut named: HashSet<Path<'_>> = machines
            .iter()
            .filter_map(|machine| {
                let facts = machine.cluster_api()?;
                Some((
                    facts.infra_kind.as_str(),
                    machine.meta.namespace.as_str(),
                    facts.infra_name.as_str(),
                ))
            })
            .collect();
        let mut parts: Vec<(Path<'_>, &Known)> = self
            .links
            .iter()
            .flat_map(|link| &link.known)
            .filter_map(|known| Some((infra_path(known)?, known)))
            .collect();
        parts.sort_by_key(|((kind, ..), known)| *kind != known.part.kind);
        parts.retain(|(path, known)| named.insert(*path) && !known.is_in_pool);
        let of_known = parts.into_iter().map(|(path, known)| stand_in(path, known));
        let unknown = self
            .links
            .iter()
            .filter(|link| link.known.is_none() && !named.contains(&link.path()));
        of_known
            .chain(unknown.filter_map(stand_in_of_any_provider))
            .collect()
    }

    pub fn complete(&self, machine: &mut Machine) {
        let Some(facts) = machine.cluster_api() else {
            return;
        };
        let Some((row, mut chain)) = row_of(&facts.infra_kind).zip(facts.chain.clone()) else {
            return;
        };
        let infra_name = facts.infra_name.clone();
        let known = self.find_parts(machine, row, &infra_name, &mut chain);
        self.hear_surroundings(machine, row, &mut chain);
        chain.ip_claims = self.claims_of(row, &known);
        for part in &known {
            machine.control_plane |= part.is_control_plane;
            if part.is_paused {
                machine
                    .paused
                    .get_or_insert_with(|| format!("{} is paused", part.part.title()));
            }
            if part.is_moving {
                chain.defects.push((
                    Defect::Moving,
                    format!("{} is marked for a move", part.part.title()),
                ));
            }
        }
        let is_unread = chain.has(Defect::Unread);
        if row.cloud.is_some() && (!known.is_empty() || !is_unread) {
            describe_vm(machine, row, &infra_name, &known, &mut chain);
        }
        if let ApiFacts::ClusterApi(facts) = &mut machine.own {
            facts.chain = Some(chain);
        }
    }

    /// With the one nearest to the VM first.
    fn find_parts(
        &self,
        machine: &Machine,
        row: &Row,
        infra_name: &str,
        chain: &mut Chain,
    ) -> Vec<&'a Known> {
        let namespace = machine.meta.namespace.as_str();
        let path = (row.kind, namespace, infra_name);
        let infra = self.by_name.get(&path).and_then(|link| link.known.as_ref());
        let leaves = self.leaves.get(&path).cloned().unwrap_or_default();
        for kind in std::iter::once(row.kind).chain(row.leaf) {
            if !self.has_read(Query::of_kind(Kind::InfraMachines, kind), namespace) {
                chain.defects.push((
                    Defect::Unread,
                    format!("the objects of the kind {kind} were not all read"),
                ));
            }
        }
        let is_anothers = |infra: &&Known| {
            !machine.is_stand_in() && infra.controller_uid.as_ref() != Some(&machine.meta.uid)
        };
        if let Some(infra) = infra.filter(is_anothers) {
            chain.defects.push((
                Defect::NotOwned,
                format!("{} is not controlled by this Machine", infra.part.title()),
            ));
        }
        // The providers give a leaf an owner, and no controller.
        let is_owned = |leaf: &&Known| match infra {
            Some(infra) => leaf
                .owners
                .iter()
                .any(|(.., uid)| *uid == infra.part.meta.uid),
            None => true,
        };
        if leaves.len() > 1 || !leaves.iter().all(is_owned) {
            chain.defects.push((
                Defect::NotOwned,
                format!(
                    "{} {infra_name} does not own exactly one provider object of its name",
                    row.kind
                ),
            ));
        }
        chain.has_leaf = if row.leaf.is_some() {
            !leaves.is_empty()
        } else {
            infra.is_some()
        };
        let known: Vec<&Known> = leaves.into_iter().chain(infra).collect();
        chain.parts = known.iter().map(|record| record.part.clone()).collect();
        known
    }

    /// Its Cluster, its MachineSet and its bootstrap config.
    fn hear_surroundings(&self, machine: &Machine, row: &Row, chain: &mut Chain) {
        let namespace = machine.meta.namespace.as_str();
        match machine
            .workload_cluster()
            .and_then(|name| self.clusters.get(&name).copied())
        {
            Some(cluster) => {
                let site_kinds = row.cloud.as_ref().map_or(&[][..], |cloud| cloud.site_kinds);
                chain.site_object = cluster
                    .references
                    .iter()
                    .find(|(kind, _)| site_kinds.contains(&kind.as_str()))
                    .cloned();
                chain.is_cut_off = cluster.is_cut_off;
                chain.cluster = if cluster.is_deleting {
                    ClusterState::Deleting
                } else {
                    ClusterState::Living
                };
                if cluster.is_moving {
                    chain.defects.push((
                        Defect::Moving,
                        "its Cluster is marked for a move".to_owned(),
                    ));
                }
            }
            None if self.has_read(Query::all(Kind::Clusters), namespace) => {
                chain.cluster = ClusterState::Missing
            }
            None => chain
                .defects
                .push((Defect::Unread, "its Cluster was not read".to_owned())),
        }
        // OpenShift's controller does without the owner.
        let knows_sets = namespace != MIRROR_NAMESPACE
            && self
                .coverage
                .is_whole(&Query::all(Kind::ClusterApiMachineSets).within(namespace));
        let owner = if machine.machine_set.is_some() {
            machine.owner.as_deref()
        } else {
            None
        };
        chain.lacks_owner =
            knows_sets && owner.is_some_and(|owner| !self.sets.contains(&(namespace, owner)));

        let config = machine
            .cluster_api()
            .and_then(|facts| facts.links.iter().find(|link| link.depth == 1));
        chain.boot_config = config.map_or(BootConfig::Gone, |config| {
            match self
                .by_name
                .get(&(config.kind.as_str(), namespace, config.name.as_str()))
            {
                Some(link) if link.has_finalizers => BootConfig::Held,
                Some(_) => BootConfig::Free,
                None if self.has_read(
                    Query::of_kind(Kind::BootstrapConfigs, &config.kind),
                    namespace,
                ) =>
                {
                    BootConfig::Gone
                }
                None => BootConfig::Unread,
            }
        });
    }

    fn claims_of(&self, row: &Row, known: &[&Known]) -> Vec<Part> {
        let Some(finalizer) = row.claim_finalizer else {
            return Vec::new();
        };
        let is_its = |claim: &&IpClaim| {
            let owns = |part: &&Known| {
                part.part.meta.namespace == claim.meta.namespace
                    && claim.owner_uids.contains(&part.part.meta.uid)
            };
            claim.finalizers.iter().any(|held| held == finalizer) && known.iter().any(owns)
        };
        let part = |claim: &IpClaim| Part {
            kind: "IPAddressClaim".to_owned(),
            api_version: claim.api_version.clone(),
            meta: claim.meta.clone(),
            finalizers: claim.finalizers.clone(),
            own_finalizers: vec![finalizer.to_owned()],
        };
        self.ip_claims.iter().filter(is_its).map(part).collect()
    }
}

fn describe_vm(
    machine: &mut Machine,
    row: &Row,
    infra_name: &str,
    known: &[&Known],
    chain: &mut Chain,
) {
    let mut ids = machine
        .vm
        .id
        .iter()
        .chain(known.iter().flat_map(|part| &part.ids));
    let id = ids.next().cloned();
    if let Some(other) = ids.find(|other| Some(*other) != id.as_ref()) {
        chain.defects.push((
            Defect::IdsDisagree,
            format!(
                "its objects record two VMs, {} and {other}",
                id.as_deref().unwrap_or_default()
            ),
        ));
    }
    let described = match known.first() {
        Some(nearest) => nearest.vm.clone(),
        None => (row.describe)(&Described {
            is_leaf: false,
            namespace: &machine.meta.namespace,
            name: infra_name,
            uid: "",
            owner: &machine.meta.name,
            id: id.as_deref(),
            spec: &Value::Null,
        }),
    };
    chain.site = known
        .iter()
        .map(|part| &part.site)
        .find(|site| !site.is_empty())
        .cloned()
        .unwrap_or_default();
    let provider = row.cloud.as_ref().map(|cloud| cloud.provider);
    match described {
        Ok(described) => {
            machine.vm = VmFacts {
                provider,
                id,
                ..described
            }
        }
        Err(why) => machine.unreadable = Some(why),
    }
}

fn stand_in((kind, _, name): Path<'_>, known: &Known) -> Machine {
    let meta = known.part.meta.clone();
    Machine {
        own: ApiFacts::ClusterApi(ClusterApiFacts {
            infra_kind: kind.to_owned(),
            infra_name: name.to_owned(),
            is_stand_in: true,
            chain: Some(Box::default()),
            ..ClusterApiFacts::default()
        }),
        cluster: known.cluster.clone(),
        phase: Phase::Unknown,
        holds_own_finalizer: !known.part.own_finalizers.is_empty(),
        finalizers: known.part.finalizers.clone(),
        metal: (kind == METAL3_MACHINE).then(Box::default),
        meta,
        ..Machine::default()
    }
}

/// It has no chain, so it is only ever reported.
fn stand_in_of_any_provider(link: &Link) -> Option<Machine> {
    Some(Machine {
        cluster: text::non_empty(Some(link.claimed_by.clone()?)),
        own: ApiFacts::ClusterApi(ClusterApiFacts {
            infra_kind: link.kind.clone(),
            infra_name: link.meta.name.clone(),
            is_stand_in: true,
            ..ClusterApiFacts::default()
        }),
        meta: link.meta.clone(),
        phase: Phase::Unknown,
        finalizers: link.held_by.clone(),
        ..Machine::default()
    })
}
