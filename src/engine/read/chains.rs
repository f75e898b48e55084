//! Reads the objects around Cluster API's Machines: for all of them in a pass, and for one before a write.

use std::collections::BTreeSet;

use futures::future::join_all;

use super::answers::absorb;
use super::collector::Collector;
use crate::apis::Assembly;
use crate::apis::cluster_api::AGENT_MACHINE;
use crate::apis::cluster_api::providers::{row_of, rows};
use crate::decide::ChainKey;
use crate::kube::{ReadError, kinds};
use crate::model::{
    ChainLink, Kind, Machine, Phase, Query, ReadResult, Selection, Snapshot, SourceStatus,
};

fn one_of_kind(group: Kind, link: &ChainLink) -> Query {
    Query::select(
        group,
        Selection::OneOfKind(link.kind.clone(), link.name.clone()),
    )
}

fn boot_config(machine: &Machine) -> Option<&ChainLink> {
    machine
        .cluster_api()?
        .links
        .iter()
        .find(|link| link.depth == 1)
}

impl Collector {
    /// Every known provider's objects are listed, since one that has lost its Machine shows in no other way.
    pub(super) async fn read_chains(&self, assembly: &mut Assembly) {
        let snapshot = &assembly.snapshot;
        let machines = snapshot.coverage.of_kind(Kind::ClusterApiMachines);
        if machines.is_none_or(|read| read.is_not_served() || read.status == SourceStatus::Failed) {
            return;
        }
        let known = rows().flat_map(|row| std::iter::once(row.kind).chain(row.leaf));
        let unwell = snapshot
            .machines
            .iter()
            .filter(|machine| machine.is_deleting() || machine.phase != Phase::Running);
        let named = snapshot
            .machines
            .iter()
            .filter_map(Machine::cluster_api)
            .filter(|facts| !facts.infra_kind.is_empty());
        let owners = [
            Kind::Clusters,
            Kind::MachineDeployments,
            Kind::MachinePools,
            Kind::HostedClusters,
            Kind::NodePools,
            Kind::Providers,
        ];
        let queries: BTreeSet<Query> = known
            .map(|kind| Query::of_kind(Kind::InfraMachines, kind))
            .chain(named.map(|facts| {
                kinds::query_for(Kind::InfraMachines, &facts.infra_kind, &facts.infra_group)
            }))
            .chain(unwell.flat_map(|machine| self.what_explains(machine)))
            .chain(owners.map(Query::all))
            .collect();
        for query in queries {
            absorb(assembly, self.ask(query).await);
        }
        self.read_parts(assembly).await;
    }

    /// The kinds that the owners refer to, whichever providers they are of.
    async fn read_parts(&self, assembly: &mut Assembly) {
        let Snapshot {
            owners, coverage, ..
        } = &assembly.snapshot;
        let parts = owners.iter().flat_map(|owner| &owner.parts);
        let queries = parts.map(|part| kinds::query_for(part.role, &part.kind, &part.group));
        let queries: BTreeSet<Query> = queries.filter(|query| !coverage.has(query)).collect();
        for query in queries {
            absorb(assembly, self.ask(query).await);
        }
    }

    fn what_explains(&self, machine: &Machine) -> Vec<Query> {
        let Some(facts) = machine.cluster_api() else {
            return Vec::new();
        };
        if facts.infra_kind == AGENT_MACHINE && machine.is_deleting() {
            return vec![Query::all(Kind::Agents)];
        }
        let is_wanted = if machine.is_deleting() {
            self.policy.may_finish(machine)
        } else {
            machine.node_ref.is_none()
        };
        let config = boot_config(machine).filter(|_| is_wanted);
        Vec::from_iter(config.map(|config| Query::of_kind(Kind::BootstrapConfigs, &config.kind)))
    }

    /// The Cluster is read last. A move pauses it before it deletes anything, so whatever is seen deleting is seen paused.
    pub(super) async fn read_chain(&self, key: &ChainKey) -> Result<Vec<Machine>, ReadError> {
        let namespace = key.path.namespace.as_str();
        let mut assembly = Assembly::default();
        // Any Machine of the namespace could have come to name a stand-in's parts.
        let machines = match key.infra {
            Some(_) => Query::all(Kind::ClusterApiMachines),
            None => Query::named(Kind::ClusterApiMachines, &key.path.name),
        };
        absorb(&mut assembly, self.ask(machines.within(namespace)).await);
        let machine = if key.infra.is_none() {
            assembly.snapshot.machines.first()
        } else {
            None
        };
        let infra = key
            .infra
            .clone()
            .or_else(|| machine?.links().into_iter().next());

        // Each answer goes under the query that would have had the same object.
        let mut reads = Vec::new();
        if let Some((infra, row)) = infra
            .as_ref()
            .and_then(|infra| Some((infra, row_of(&infra.kind)?)))
        {
            reads.push((
                one_of_kind(Kind::InfraMachines, infra),
                Query::of_kind(Kind::InfraMachines, row.kind),
            ));
            let whole = row
                .leaf
                .map(|leaf| Query::of_kind(Kind::InfraMachines, leaf))
                .into_iter()
                .chain(row.claim_finalizer.map(|_| Query::all(Kind::IpClaims)));
            reads.extend(whole.map(|query| (query.clone(), query)));
        }
        if let Some(config) = machine.and_then(boot_config) {
            reads.push((
                one_of_kind(Kind::BootstrapConfigs, config),
                Query::of_kind(Kind::BootstrapConfigs, &config.kind),
            ));
        }
        if let Some(owner) = machine.and_then(|machine| machine.owner.as_ref()) {
            reads.push((
                Query::named(Kind::ClusterApiMachineSets, owner),
                Query::all(Kind::ClusterApiMachineSets),
            ));
        }
        let clusters = match machine.and_then(|machine| machine.cluster.as_ref()) {
            Some(name) => Query::named(Kind::Clusters, name),
            None => Query::all(Kind::Clusters),
        };
        let read = |(asked, filed): (Query, Query)| async move {
            (filed, self.api.list(&asked.within(namespace)).await)
        };
        for answer in join_all(reads.into_iter().map(read)).await {
            absorb(&mut assembly, answer);
        }
        if let Some(beside) = key.mirror_namespace {
            let mirror = Query::named(Kind::Machines, &key.path.name).within(beside);
            absorb(&mut assembly, self.ask(mirror).await);
        }
        absorb(
            &mut assembly,
            read((clusters, Query::all(Kind::Clusters))).await,
        );

        let coverage = &assembly.snapshot.coverage;
        let needed = [
            Kind::Machines,
            Kind::ClusterApiMachines,
            Kind::InfraMachines,
            Kind::Clusters,
            Kind::IpClaims,
        ];
        let broken = needed
            .into_iter()
            .filter_map(|kind| coverage.of_kind(kind))
            .find(|result| ReadResult::is_broken(result));
        match broken {
            Some(result) => Err(ReadError::Failed(result.detail.clone())),
            None => Ok(assembly.into_machines()),
        }
    }
}
