//! What the loose join found for one host.

use super::scope_view::Seen;
use crate::model::{Node, Resource};

/// A record by its place in the snapshot.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Node(usize),
    /// The scope, and the place within it.
    Vm(usize, usize),
    Port(usize, usize),
}

#[derive(Clone, Copy)]
pub struct Match<T> {
    pub found: T,
    /// It has an id of its own, and only an address leads to it. An address passes to another host when its own has gone.
    pub is_by_address: bool,
}

/// Every record that shares an identifier with a host, and is not strictly another host's.
#[derive(Default)]
pub struct Matches<'a> {
    /// With the host's own.
    pub nodes: Vec<Match<&'a Node>>,
    /// Without the host's own.
    pub vms: Vec<Match<Seen<'a>>>,
    /// The ports that are up on a VM which their scope does not show.
    pub ports: Vec<Match<&'a Resource>>,
    /// There were too many to follow.
    pub is_cut_short: bool,
}

impl<'a> Matches<'a> {
    /// A kubelet that reports, a VM that is not off, or a port that is up.
    pub fn show_life(&self) -> bool {
        self.nodes
            .iter()
            .any(|matched| matched.found.kubelet_reports())
            || self
                .vms
                .iter()
                .any(|matched| !matched.found.is_powered_off())
            || !self.ports.is_empty()
            || self.is_cut_short
    }

    /// Without those that only an address leads to.
    pub fn firm(mut self) -> Self {
        self.nodes.retain(|matched| !matched.is_by_address);
        self.vms.retain(|matched| !matched.is_by_address);
        self.ports.retain(|matched| !matched.is_by_address);
        self
    }

    pub fn into_nodes(self) -> Vec<&'a Node> {
        self.nodes
            .into_iter()
            .map(|matched| matched.found)
            .collect()
    }
}
