//! What a cloud answered.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Provider, ResourceKind, State, Timestamp, VmFacts};

/// An endpoint, an account and a region, and the Secret that opens them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub provider: Provider,
    /// The namespace of the Machines that name it.
    pub namespace: String,
    /// A Secret in that namespace, or `namespace/name` if the Machine points elsewhere.
    /// Empty when the auditor has its own credentials.
    pub secret: String,
    /// The cloud entry, vCenter, resource group or project; empty where the Secret decides.
    pub account: String,
    pub region: String,
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.provider)?;
        for part in [&self.secret, &self.account, &self.region] {
            if !part.is_empty() {
                write!(out, "/{part}")?;
            }
        }
        Ok(())
    }
}

/// Everything one scope, or one inventory file, said in a pass.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inventory {
    /// None for a file, which stands for every scope and is never grounds for a write.
    pub scope: Option<Scope>,
    /// Which credentials or which file.
    pub origin: String,
    /// Why the listing is not whole.
    pub trouble: Option<Trouble>,
    pub instances: Vec<Instance>,
    pub resources: Vec<Resource>,
    pub resource_trouble: Option<Trouble>,
    pub by_id: BTreeMap<String, Answer>,
    pub by_name: BTreeMap<String, Answer>,
}

impl Inventory {
    pub fn name(&self) -> String {
        self.scope.as_ref().map_or_else(|| "inventory".to_owned(), Scope::to_string)
    }

    pub fn answer(&self, key: &Key) -> Option<&Answer> {
        match key {
            Key::Id(id) => self.by_id.get(id),
            Key::Name(name) => self.by_name.get(name),
        }
    }

    pub fn record(&mut self, key: Key, answer: Answer) {
        match key {
            Key::Id(id) => self.by_id.insert(id, answer),
            Key::Name(name) => self.by_name.insert(name, answer),
        };
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Id(String),
    Name(String),
}

/// The result of a direct look-up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Present(Vec<Instance>),
    /// The cloud's own not-found.
    Absent,
    Unknown(Trouble),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Instance {
    /// As in a providerID, in lower case.
    pub id: String,
    /// What tells this VM from an earlier one with the same id; empty where ids are never reused.
    pub incarnation: String,
    pub name: String,
    pub state: State,
    pub native_state: String,
    /// It carries this cluster's mark. None: the marks were not read.
    pub owned: Option<bool>,
    /// The other cluster whose mark it carries.
    pub other_cluster: Option<String>,
    /// The UID of the Machine that made it, where the cloud records one.
    pub machine_uid: Option<String>,
    /// Something other than a Machine looks after it.
    pub managed_by: Option<String>,
    pub control_plane: bool,
    pub created: Option<Timestamp>,
    pub template: Option<bool>,
    pub protected: bool,
    pub must_power_off: bool,
    /// Its disks other than the boot disk. None: they were not read.
    pub data_disks: Option<Vec<Disk>>,
    pub fault: Option<String>,
}

impl Default for Instance {
    fn default() -> Self {
        Self {
            id: String::new(),
            incarnation: String::new(),
            name: String::new(),
            state: State::Unknown,
            native_state: String::new(),
            owned: None,
            other_cluster: None,
            machine_uid: None,
            managed_by: None,
            control_plane: false,
            created: None,
            template: None,
            protected: false,
            must_power_off: false,
            data_disks: None,
            fault: None,
        }
    }
}

impl Instance {
    pub fn is_same_vm(&self, other: &Self) -> bool {
        self.id == other.id && self.incarnation == other.incarnation
    }

    /// The state in the cloud's own word, where it has one.
    pub fn state_text(&self) -> String {
        if self.native_state.is_empty() { self.state.to_string() } else { self.native_state.clone() }
    }

    /// The disks that the Machine's declared ones do not account for. They are matched by device where the cloud
    /// gives one. Elsewhere, when too many look like its own, any of them could be the stranger.
    pub fn foreign_disks(&self, declared: &VmFacts) -> Option<Vec<&str>> {
        let disks = self.data_disks.as_ref()?;
        let too_many = disks.iter().filter(|disk| disk.made_with_vm).count() > declared.declared_disks;
        let is_declared = |disk: &Disk| match &disk.device {
            Some(device) => declared.declared_devices.contains(device),
            None => !too_many,
        };
        let foreign = disks.iter().filter(|disk| !disk.made_with_vm || !is_declared(disk));
        Some(foreign.map(|disk| disk.name.as_str()).collect())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    pub name: String,
    /// It is named or flagged as the provider's own data disks are.
    pub made_with_vm: bool,
    /// Where it is attached, on a cloud whose Machines declare that.
    #[serde(default)]
    pub device: Option<String>,
}

impl Disk {
    pub fn new(name: impl Into<String>, made_with_vm: bool) -> Self {
        Self { name: name.into(), made_with_vm, device: None }
    }
}

/// Something that a provider makes beside a VM, and that can outlive it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub kind: ResourceKind,
    pub id: String,
    pub name: String,
    /// The Machine that the provider's naming rule says it was made for.
    pub named_for: Option<String>,
    /// It carries this cluster's mark.
    pub owned: bool,
    pub other_cluster: Option<String>,
    /// The id of the VM, or whatever else, that uses it.
    pub attached_to: Option<String>,
    pub created: Option<Timestamp>,
}

/// Why a cloud's answer cannot be used. The text is free of secrets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail}")]
pub struct Trouble {
    pub kind: TroubleKind,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TroubleKind {
    /// The cloud refused the login itself. Trying again can lock the account.
    LoginRejected,
    /// The credentials are missing, unusable, or lack a permission.
    Credentials,
    Unreachable,
    Throttled,
    Incomplete,
}

impl Trouble {
    pub fn new(kind: TroubleKind, detail: impl AsRef<str>) -> Self {
        Self { kind, detail: super::text::clip(detail.as_ref()) }
    }

    pub fn credentials(detail: impl AsRef<str>) -> Self {
        Self::new(TroubleKind::Credentials, detail)
    }

    pub fn incomplete(detail: impl AsRef<str>) -> Self {
        Self::new(TroubleKind::Incomplete, detail)
    }
}

/// Why a write to the cluster or the cloud did not happen, or may not have.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum WriteError {
    /// The object changed since it was read.
    #[error("{0}")]
    Conflict(String),
    /// A clear no, from admission, permissions or protection.
    #[error("{0}")]
    Refused(String),
    /// No clear answer: it may have happened.
    #[error("{0}")]
    Unsure(String),
}

impl From<Trouble> for WriteError {
    fn from(trouble: Trouble) -> Self {
        Self::Unsure(trouble.detail)
    }
}
