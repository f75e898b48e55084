//! What identifies a Kubernetes object.

use std::fmt;

use jiff::Timestamp;

/// The auditor's name: its namespace, its Lease, and the value of an annotation that it set.
pub const AUDITOR: &str = "machine-auditor";
pub const HOLD_ANNOTATION: &str = "machine-auditor.io/hold";
pub const NUDGE_ANNOTATION: &str = "machine-auditor.io/nudge";
pub const APPROVE_ANNOTATION: &str = "machine-auditor.io/approve";

/// What names one version of one Kubernetes object.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Meta {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
}

impl Meta {
    /// `namespace/name`, or the name alone.
    pub fn path(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }

    /// The UID, which a hand-written file may lack.
    pub fn key(&self) -> String {
        if self.uid.is_empty() {
            self.path()
        } else {
            self.uid.clone()
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NamespacedName {
    pub namespace: String,
    pub name: String,
}

impl NamespacedName {
    /// A Deployment's pods have its name, a hash and a few random letters.
    pub fn names_pod(&self, pod: &str) -> bool {
        pod.rsplitn(3, '-').nth(2) == Some(&self.name)
    }

    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    /// From `namespace/name`, or from a name alone.
    pub fn from_path(path: &str) -> Self {
        let (namespace, name) = path.split_once('/').unwrap_or(("", path));
        Self::new(namespace, name)
    }

    pub fn names(&self, meta: &Meta) -> bool {
        self.namespace == meta.namespace && self.name == meta.name
    }
}

impl fmt::Display for NamespacedName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

/// One of the clusters that a pass reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClusterId {
    /// The one that the kubeconfig or the files lead to. It stores every Machine.
    #[default]
    Audited,
    /// A Cluster API Cluster, whose Nodes are behind an API server of its own.
    Workload(NamespacedName),
}
