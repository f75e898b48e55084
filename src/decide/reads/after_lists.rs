//! What a pass still needs to read after its lists, and in what order. A healthy cluster needs nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::decide::checks::{self, Draft};
use crate::decide::facts::Facts;
use crate::decide::fixes::{self, LEFTOVERS, Proposal, fix_definition_for};
use crate::decide::join::{Cluster, Host, Target, join};
use crate::decide::reads::declared::{Read, Request, events_query};
use crate::model::VmIdentity;
use crate::model::time::after;
use crate::model::{Check, Node, Object, Phase, Query, Snapshot, Timestamp};

use crate::decide::story::impact;

/// How many passes' budgets of confirmed fixes are read ahead of the rest.
const BUDGETS_READ_AHEAD: usize = 2;

/// The VMs whose activity one pass asks for.
const MOST_ACTIVITIES: usize = 10;

/// The unanswered requests about one object.
pub struct Need {
    pub object_id: String,
    /// Each once, in order. In an outage every host has some, and a set takes several times the memory.
    pub requests: Vec<Request>,
    /// Its fix looks as if it could run.
    pub is_promising: bool,
    /// Lower goes first.
    pub rank: Rank,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    class: Class,
    /// The pass of its last turn.
    turn: u64,
    /// It has a fix already, and not only the prospect of one.
    is_only_a_prospect: bool,
    since: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    NamedByPerson,
    /// Every verdict in its scope waits for this.
    Proof,
    /// Its guards passed last time.
    Confirmed,
    Promising,
    ByTurns,
    /// It only adds to what is told.
    ForImpact,
}

impl Need {
    /// Nothing is left unverified if a cap cuts it short.
    pub fn is_optional(&self) -> bool {
        self.rank.class == Class::ForImpact
    }

    /// No cap applies to what a person has asked about.
    pub fn is_named(&self) -> bool {
        self.rank.class == Class::NamedByPerson
    }
}

struct Needs<'a> {
    cluster: &'a Cluster<'a>,
    by_object: BTreeMap<String, Need>,
    confirmed_left: usize,
}

pub fn detail_reads(facts: Facts<'_>) -> Vec<Need> {
    let cluster = &join(facts);
    let confirmed_left = facts.policy.max_fixes.saturating_mul(BUDGETS_READ_AHEAD);
    let mut needs = Needs {
        cluster,
        by_object: BTreeMap::new(),
        confirmed_left,
    };
    let mut told = Vec::new();
    for draft in checks::run_all(cluster) {
        if draft.is_old_enough(facts) || cluster.is_explained(&draft.object) {
            told.push(draft.object.clone());
        }
        if is_worth_reading(&draft, facts) || cluster.is_explained(&draft.object) {
            needs.add_draft(&draft);
        }
    }
    for (object, _) in fixes::cleanups(cluster) {
        if let Some(target) = Target::leftovers_of(cluster, &object.id) {
            needs.add(
                &object,
                target,
                LEFTOVERS.reads(),
                needs.rank(Class::Confirmed, &object.id),
            );
        }
    }
    for host in cluster
        .hosts
        .iter()
        .filter(|host| cluster.is_missing_under_ready_node(host))
    {
        let object = host.object();
        needs.add(
            &object,
            Target::Machine(host),
            [Read::Vm].into(),
            needs.rank(Class::Proof, &object.id),
        );
    }
    // No check can tell that these are at fault until their VMs have been looked up.
    let machines = cluster
        .living()
        .filter(|host| host.seen().is_none() && host.machine.once_had_vm());
    let machines = machines.filter(|host| {
        !cluster.is_missing_under_ready_node(host) && host.machine.phase != Phase::Failed
    });
    let nodes = cluster
        .suspect_nodes()
        .filter(|node| lacks_vm(cluster, node));
    let suspects = machines.map(|host| (host.object(), Target::Machine(host)));
    for (object, target) in
        suspects.chain(nodes.map(|node| (cluster.node_object(node), Target::Node(node))))
    {
        needs.add(
            &object,
            target,
            [Read::Vm, Read::Namesakes].into(),
            needs.rank(Class::ByTurns, &object.id),
        );
    }
    needs.add_impact(impact::reads(cluster, told.iter()));
    // Only Events can show that a young Machine is the latest of many.
    for host in cluster
        .living()
        .filter(|host| host.machine.owner.is_some() && !host.is_well())
    {
        needs.add_events(&host.object());
    }
    needs.add_activity(&told);
    needs
        .by_object
        .into_values()
        .filter(|need| !need.requests.is_empty())
        .collect()
}

/// A fix's first sighting comes a pass before its fault is old enough, so that it can act as soon as that is.
fn is_worth_reading(draft: &Draft, facts: Facts<'_>) -> bool {
    let policy = facts.policy;
    let lead = policy.confirm_after.saturating_add(policy.interval);
    let is_near = !policy.fixes.is_empty()
        && draft
            .due_at(facts)
            .is_some_and(|due| due <= after(facts.now, lead));
    draft.is_old_enough(facts) || is_near || draft.is_read_early
}

fn lacks_vm(cluster: &Cluster<'_>, node: &Node) -> bool {
    node.vm_id
        .as_ref()
        .is_some_and(|id| !cluster.scopes.iter().any(|view| view.shows(id)))
}

impl<'a> Needs<'a> {
    fn add_draft(&mut self, draft: &Draft) {
        let (cluster, id) = (self.cluster, &draft.object.id);
        let Some(target) = Target::of(cluster, &draft.object) else {
            if draft.reads.contains(&Read::Events) {
                self.add_events(&draft.object);
            }
            return;
        };
        let mut reads: BTreeSet<Read> = draft.reads.iter().copied().collect();
        let prospect = prospect(cluster, draft, target);
        let is_switched_on = |proposal: &&Proposal| {
            cluster.policy.fixes.is_empty() || cluster.policy.fixes.contains(&proposal.action)
        };
        let is_promising = prospect
            .as_ref()
            .or(draft.proposal.as_ref())
            .filter(is_switched_on)
            .is_some_and(Proposal::is_promising);
        // A VM that the listing lacks is asked for by id and by name at once, or a cap could come between the two.
        let likely = match &draft.proposal {
            None if target.seen().is_none() => prospect.as_ref(),
            proposal => proposal.as_ref(),
        };
        reads.extend(
            likely
                .iter()
                .flat_map(|proposal| fix_definition_for(proposal.action, target).reads()),
        );

        let memory = cluster.memory;
        let has_evidence = memory
            .sighting(draft.check, id)
            .is_some_and(|sighting| sighting.evidence.is_some());
        let has_disappointed = memory
            .ledger
            .and_then(|ledger| ledger.turns.get(id))
            .is_some_and(|turn| turn.was_promising);
        let class = if !is_promising || memory.set_back(id).is_some() {
            Class::ByTurns
        } else if has_evidence && self.confirmed_left > 0 && !cluster.policy.fixes.is_empty() {
            self.confirmed_left -= 1;
            Class::Confirmed
        } else if has_disappointed {
            Class::ByTurns
        } else {
            Class::Promising
        };
        let is_only_a_prospect = draft.proposal.is_none() && target.seen().is_some();
        let rank = Rank {
            is_only_a_prospect,
            since: draft.since(cluster.facts),
            ..self.rank(class, id)
        };
        self.add(&draft.object, target, reads, rank).is_promising |= is_promising;
    }

    fn add_impact(&mut self, queries: BTreeSet<Query>) {
        let is_asked = |request: &Request| {
            self.by_object
                .values()
                .any(|need| need.requests.contains(request))
        };
        let requests = queries.into_iter().map(Request::List);
        let requests = requests
            .filter(|request| !is_answered(self.cluster.snapshot, request) && !is_asked(request))
            .collect();
        let object_id = "impact".to_owned();
        let need = Need {
            rank: self.rank(Class::ForImpact, &object_id),
            requests,
            is_promising: false,
            object_id,
        };
        self.by_object.insert(need.object_id.clone(), need);
    }

    /// It only explains, so it gets the look-ups that are left when every verdict has had its own.
    fn add_activity(&mut self, told: &[Object]) {
        let cluster = self.cluster;
        let is_all_read = self.by_object.values().all(|need| need.requests.is_empty());
        let wanted = told.iter().filter(|object| {
            cluster.is_explained(object) || (is_all_read && cluster.policy.explained.is_empty())
        });
        let request = |object: &Object| {
            let seen = cluster.host(&object.id)?.seen()?;
            let (id, incarnation) = (seen.instance.id.clone(), seen.instance.incarnation.clone());
            let request = Request::Activity(
                seen.inventory.scope.clone()?,
                VmIdentity { id, incarnation },
            );
            Some((format!("activity/{}", object.id), request))
        };
        for (object_id, request) in wanted.filter_map(request).take(MOST_ACTIVITIES) {
            if !is_answered(cluster.snapshot, &request) {
                let class = if !cluster.policy.explained.is_empty() {
                    Class::NamedByPerson
                } else {
                    Class::ForImpact
                };
                let need = Need {
                    rank: self.rank(class, &object_id),
                    requests: [request].into(),
                    is_promising: false,
                    object_id,
                };
                self.by_object.insert(need.object_id.clone(), need);
            }
        }
    }

    /// One list answers for a whole namespace, and no cap applies to it.
    fn add_events(&mut self, object: &Object) {
        let request = Request::List(events_query(&object.namespace));
        if is_answered(self.cluster.snapshot, &request) {
            return;
        }
        let object_id = format!("events/{}", object.namespace);
        let need = Need {
            rank: self.rank(Class::Proof, &object_id),
            requests: [request].into(),
            is_promising: false,
            object_id,
        };
        self.by_object.insert(need.object_id.clone(), need);
    }

    /// With no ledger to keep the turns, they are drawn by lot in each interval.
    fn rank(&self, class: Class, id: &str) -> Rank {
        let cluster = self.cluster;
        let turn = match cluster.memory.ledger {
            _ if class != Class::ByTurns => 0,
            Some(ledger) if cluster.memory.recording => {
                ledger.turns.get(id).map_or(0, |turn| turn.pass)
            }
            _ => {
                let mut lot = DefaultHasher::new();
                (
                    id,
                    cluster
                        .now
                        .as_second()
                        .checked_div(cluster.policy.interval.as_secs()),
                )
                    .hash(&mut lot);
                lot.finish()
            }
        };
        Rank {
            class,
            turn,
            is_only_a_prospect: true,
            since: None,
        }
    }

    fn add(
        &mut self,
        object: &Object,
        target: Target<'a>,
        reads: BTreeSet<Read>,
        mut rank: Rank,
    ) -> &mut Need {
        let cluster = self.cluster;
        let nodes = target
            .nodes(cluster)
            .into_iter()
            .map(|node| &node.meta.name);
        if nodes
            .chain([&object.name, &object.id])
            .chain(target.host().into_iter().flat_map(Host::aliases))
            .any(|name| cluster.policy.names(&object.namespace, name))
        {
            rank.class = Class::NamedByPerson;
        }
        let new = || Need {
            object_id: object.id.clone(),
            requests: Vec::new(),
            is_promising: false,
            rank,
        };
        let need = self.by_object.entry(object.id.clone()).or_insert_with(new);
        need.rank = need.rank.min(rank);
        let requests = reads
            .into_iter()
            .filter(|read| !read.is_in_listing())
            .flat_map(|read| read.requests(cluster, target));
        let is_needed = |request: &Request| match request {
            // Only a read of the chain finds its IP claims, which a person's plan must show.
            Request::Chain(key) if rank.class == Class::NamedByPerson => {
                !cluster.snapshot.coverage.has(&key.query())
            }
            _ => !is_answered(cluster.snapshot, request),
        };
        need.requests.extend(requests.filter(is_needed));
        need.requests.sort();
        need.requests.dedup();
        need.requests.shrink_to_fit();
        need
    }
}

/// The fix that a deleting Machine would get if all that has not been read came out well.
fn prospect<'a>(cluster: &'a Cluster<'a>, draft: &Draft, target: Target<'a>) -> Option<Proposal> {
    let host = target
        .host()
        .filter(|host| draft.check == Check::STUCK_DELETING && host.metal.is_none())?;
    Some(if host.seen().is_some() {
        fixes::delete_instance(cluster, host)
    } else {
        fixes::finish_without_vm(cluster, host)
    })
}

fn is_answered(snapshot: &Snapshot, request: &Request) -> bool {
    match request {
        Request::List(query) => snapshot.coverage.result(query).is_some(),
        Request::LookUp(scope, key) => snapshot.inventories.iter().any(|inventory| {
            inventory.scope.as_ref() == Some(scope) && inventory.answer(key).is_some()
        }),
        Request::Activity(scope, vm) => snapshot.inventories.iter().any(|inventory| {
            inventory.scope.as_ref() == Some(scope) && inventory.activity.contains_key(&vm.id)
        }),
        Request::Resources(..) => false,
        // The whole lists have it.
        Request::Chain(_) => true,
    }
}

/// The names of the Nodes whose pods could explain a deletion or an update, or show the impact of a host that is down.
pub fn nodes_whose_pods_matter(facts: Facts<'_>) -> BTreeSet<String> {
    let cluster = &join(facts);
    let deleting = cluster
        .reported_hosts()
        .filter(|host| host.machine.is_deleting());
    let updating = cluster
        .snapshot
        .nodes
        .iter()
        .filter(|node| node.may_be_draining());
    deleting
        .flat_map(|host| Target::Machine(host).nodes(cluster))
        .chain(updating)
        .map(|node| node.meta.name.clone())
        .chain(impact::nodes_involved(cluster))
        .collect()
}
