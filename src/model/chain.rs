//! The objects between a Machine and its VM, in an API that has some, and what stands around them.

use std::collections::BTreeMap;

use super::meta::Meta;

/// The fields that say where a cluster's VMs are, and with which identity, by their paths. None of them is a secret.
pub type Site = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Chain {
    /// Those that exist, with the one nearest to the VM first.
    pub parts: Vec<Part>,
    /// The first of them is the leaf, whose finalizer guards the VM.
    pub has_leaf: bool,
    /// The addresses that the leaf's controller would give back. They are read only before a write.
    pub ip_claims: Vec<Part>,
    pub defects: Vec<(Defect, String)>,
    pub cluster: ClusterState,
    /// Its MachineSet is gone.
    pub lacks_owner: bool,
    pub boot_config: BootConfig,
    /// Its controller cannot reach its workload cluster either.
    pub is_cut_off: bool,
    /// The kind and name of the object that has its cluster's site.
    pub site_object: Option<(String, String)>,
    /// What its parts say in place of that site.
    pub site: Site,
}

/// An object that a provider holds with a finalizer.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Part {
    pub kind: String,
    pub api_version: String,
    pub meta: Meta,
    pub finalizers: Vec<String>,
    /// Those of them that are its provider's own.
    pub own_finalizers: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Defect {
    /// Some object may exist, and was not read.
    Unread,
    NotOwned,
    IdsDisagree,
    Moving,
    InPool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ClusterState {
    /// Also where it was not read, which is a defect.
    #[default]
    Living,
    Deleting,
    Missing,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BootConfig {
    #[default]
    Gone,
    /// It has no finalizer, so it goes with its Machine.
    Free,
    Held,
    Unread,
}

impl Chain {
    /// The Machine's controller does nothing at all in this state, and never will.
    pub fn is_abandoned(&self) -> bool {
        self.cluster == ClusterState::Missing || self.lacks_owner
    }

    pub fn has(&self, defect: Defect) -> bool {
        self.defects.iter().any(|(its, _)| *its == defect)
    }

    pub fn leaf(&self) -> Option<&Part> {
        if self.has_leaf {
            self.parts.first()
        } else {
            None
        }
    }
}

impl Part {
    pub fn is_deleting(&self) -> bool {
        self.meta.deleted.is_some()
    }

    /// Its kind and name.
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, self.meta.name)
    }
}
