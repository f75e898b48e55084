//! The tree beneath an owner that `explain` was asked about.

use std::collections::HashSet;

use crate::decide::checks::node_state;
use crate::decide::facts::Facts;
use crate::decide::join::{Cluster, Host, join};
use crate::model::{Branch, Kind, Owner, Phase, Statement};

const HOSTS_SHOWN: usize = 10;
const DEEPEST: usize = 4;

/// Each owner of that name, followed by all that hangs from it.
pub fn lineage(facts: Facts<'_>) -> Vec<Branch> {
    let cluster = &join(facts);
    let mut tree = Tree {
        cluster,
        branches: Vec::new(),
        shown: HashSet::new(),
    };
    let mut asked: Vec<&Owner> = cluster
        .owners()
        .filter(|owner| cluster.is_explained(&owner.object()))
        .collect();
    // A Cluster's parts often have its name, and are shown beneath it.
    asked.sort_by_key(|owner| {
        (
            !owner.is_cluster(),
            owner.hosted_in.is_none(),
            owner.role == Kind::InfraOwners,
        )
    });
    for owner in asked {
        tree.add(owner, 0);
    }
    tree.branches
}

struct Tree<'a> {
    cluster: &'a Cluster<'a>,
    branches: Vec<Branch>,
    shown: HashSet<String>,
}

impl<'a> Tree<'a> {
    fn add(&mut self, owner: &'a Owner, depth: usize) {
        let id = format!("{}/{}", owner.kind, owner.object().id);
        if depth > DEEPEST || !self.shown.insert(id) {
            return;
        }
        self.branches.push(Branch {
            depth,
            id: owner.object().id,
            title: owner.title(),
            state: state_of(owner),
            is_well: owner.looks_well(),
        });
        for child in self.cluster.children(owner) {
            self.add(child, depth + 1);
        }
        let mut hosts = self.cluster.hosts_under(owner);
        hosts.retain(|host| self.shown.insert(host.object().id));
        let mut branches: Vec<Branch> = hosts
            .into_iter()
            .map(|host| of_host(host, depth + 1))
            .collect();
        branches.sort_by_key(|branch| branch.is_well);
        let rest = branches.split_off(HOSTS_SHOWN.min(branches.len()));
        self.branches.extend(branches);
        if !rest.is_empty() {
            let unwell = rest.iter().filter(|branch| !branch.is_well).count();
            self.branches.push(Branch {
                depth: depth + 1,
                id: String::new(),
                title: format!("{} more", rest.len()),
                state: format!("{unwell} not well"),
                is_well: unwell == 0,
            });
        }
    }
}

fn state_of(owner: &Owner) -> String {
    let marks = [
        (owner.is_deleting(), "deleting"),
        (owner.is_paused, "paused"),
        (owner.is_rolling_out, "rolling out"),
        (owner.has_come_up == Some(false), "not up"),
    ];
    let marks = marks
        .into_iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, mark)| mark.to_owned());
    let said = owner
        .statements
        .iter()
        .max_by_key(|said| said.specificity());
    let parts: Vec<String> = marks
        .chain(owner.count())
        .chain(said.map(Statement::quote))
        .collect();
    if parts.is_empty() {
        "no complaint".to_owned()
    } else {
        parts.join("; ")
    }
}

fn of_host(host: &Host<'_>, depth: usize) -> Branch {
    let machine = host.machine;
    let phase = if machine.is_deleting() {
        Phase::Deleting
    } else {
        machine.phase
    };
    let node = host.node.map(|node| format!("; Node {}", node_state(node)));
    Branch {
        depth,
        id: host.object().id,
        title: format!("Machine {}", machine.meta.name),
        state: format!("{phase}{}", node.unwrap_or_default()),
        is_well: host.is_well() && !host.is_failing() && !machine.is_deleting(),
    }
}
