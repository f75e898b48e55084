//! What a cloud answered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::activity::Activity;
use super::activity::Hypervisor;
use super::errors::CloudError;
use super::scope::Scope;
use super::vm_facts::VmFacts;
use super::vocabulary::{ResourceKind, State};

/// Everything that one scope, or one inventory file, said in a pass.
#[derive(Debug, Clone, Default)]
pub struct Inventory {
    /// None for a file, which stands for every scope and is never grounds for a write.
    pub scope: Option<Scope>,
    /// Which credentials or which file.
    pub origin: String,
    /// For a Cluster's own scope, something that changes whenever its credentials do.
    pub credentials_version: String,
    /// Why the listing is not whole.
    pub error: Option<CloudError>,
    /// Shared by the clusters that have VMs in the scope.
    pub instances: Arc<Vec<Instance>>,
    pub resources: Arc<Vec<Resource>>,
    /// Why the resources are not all there.
    pub resource_error: Option<CloudError>,
    /// The kinds of resource that were listed whole in spite of that.
    pub listed_kinds: BTreeSet<ResourceKind>,
    pub notes: ListingNotes,
    pub by_id: BTreeMap<String, Answer>,
    pub by_name: BTreeMap<String, Answer>,
    /// By the id of each suspect VM that it was asked for.
    pub activity: BTreeMap<String, Activity>,
}

/// What a whole listing of VMs says beside them.
#[derive(Debug, Clone, Default)]
pub struct ListingNotes {
    /// The ids of VMs that the cloud itself says have been terminated.
    pub terminated: BTreeSet<String>,
    /// Why each was, where the cloud says, by its id.
    pub last_words: BTreeMap<String, String>,
    /// Why the VMs' power states, which come from a list of their own, are unknown.
    pub power_error: Option<CloudError>,
    /// Why the clusters' marks on the VMs are unknown.
    pub marks_error: Option<CloudError>,
    /// The zones that it leaves out.
    pub unreachable_zones: BTreeSet<String>,
    /// By id, where the cloud tells more of them than that.
    pub hypervisors: BTreeMap<String, Hypervisor>,
}

impl ListingNotes {
    pub fn extend(&mut self, more: Self) {
        self.terminated.extend(more.terminated);
        self.last_words.extend(more.last_words);
        self.hypervisors.extend(more.hypervisors);
        self.power_error = self.power_error.take().or(more.power_error);
        self.marks_error = self.marks_error.take().or(more.marks_error);
        self.unreachable_zones.extend(more.unreachable_zones);
    }
}

impl Inventory {
    /// Why the resources of this kind were not listed.
    pub fn error_in(&self, kind: ResourceKind) -> Option<&CloudError> {
        if self.listed_kinds.contains(&kind) {
            None
        } else {
            self.resource_error.as_ref()
        }
    }

    /// An outage hides its ports and NICs, and so any that is up.
    pub fn has_lost_its_ports(&self) -> bool {
        [ResourceKind::Port, ResourceKind::Nic]
            .into_iter()
            .all(|kind| {
                self.error_in(kind)
                    .is_some_and(|error| !error.is_about_credentials())
            })
    }

    pub fn name(&self) -> String {
        self.scope
            .as_ref()
            .map_or_else(|| "inventory".to_owned(), Scope::to_string)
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

/// What a direct look-up asks for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Id(String),
    Name(String),
}

/// The result of a direct look-up.
#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Present(Vec<Instance>),
    /// The cloud's own not-found.
    Absent,
    Unknown(CloudError),
}

/// A VM's state in its cloud's own word. The word is empty where a file gives none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NativeState {
    pub word: Box<str>,
    pub power: Power,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    #[default]
    MayBeOn,
    Stopping,
    /// It has no power and no memory. A VM that is paused, hibernated or rescued is not off.
    Off,
}

/// One cloud's words for those states.
pub struct PowerWords {
    pub off: &'static [&'static str],
    pub stopping: &'static [&'static str],
}

impl PowerWords {
    pub fn read(&self, word: &str) -> NativeState {
        let is_among = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        let power = if is_among(self.off) {
            Power::Off
        } else if is_among(self.stopping) {
            Power::Stopping
        } else {
            Power::MayBeOn
        };
        let word = super::text::clip(word).into();
        NativeState { word, power }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Instance {
    /// As in a providerID, in lower case.
    pub id: String,
    /// What tells this VM from an earlier one with the same id; empty where ids are never reused.
    pub incarnation: String,
    pub name: String,
    pub state: State,
    pub native_state: NativeState,
    /// It carries this cluster's mark. None: the marks were not read.
    pub owned: Option<bool>,
    /// The other cluster whose mark it carries.
    pub other_cluster: Option<String>,
    /// The UID, or the `namespace/name`, of the object that made it, where the cloud records one.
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
    /// The id of the hypervisor that it is on, or was on last.
    pub hypervisor: Option<String>,
    /// Its IP addresses and host names, as far as the cloud's listing gives them.
    pub addresses: Vec<String>,
}

impl Instance {
    pub fn is_same_vm(&self, other: &Self) -> bool {
        self.id == other.id && self.incarnation == other.incarnation
    }

    /// The state in the cloud's own word, where it has one.
    pub fn state_text(&self) -> String {
        if self.native_state.word.is_empty() {
            self.state.to_string()
        } else {
            self.native_state.word.to_string()
        }
    }

    pub fn is_powered_off(&self) -> bool {
        let NativeState { word, power } = &self.native_state;
        self.state == State::Stopped && (word.is_empty() || *power == Power::Off)
    }

    /// The cloud has begun to stop or to delete it, and has not finished. Some clouds have one word for both.
    pub fn is_shutting_down(&self) -> bool {
        self.state == State::Deleting || self.native_state.power == Power::Stopping
    }

    pub fn is_snapshot(&self, disk_name: &str) -> bool {
        let mut named = self
            .data_disks
            .iter()
            .flatten()
            .filter(|disk| disk.name == disk_name)
            .peekable();
        named.peek().is_some() && named.all(|disk| disk.is_snapshot)
    }

    /// The installer names the image that it uploads after the cluster, and it can be a plain powered-off VM.
    pub fn is_installer_image(&self, cluster: &str) -> bool {
        self.name
            .strip_prefix(cluster)
            .is_some_and(|rest| rest.starts_with("-rhcos"))
    }

    pub fn is_bootstrap(&self) -> bool {
        self.name.ends_with("-bootstrap")
    }

    /// The disks that the Machine's declared ones do not account for. They are matched by device where the cloud
    /// gives one. Elsewhere, when too many look like its own, any of them could be the stranger.
    pub fn foreign_disks(&self, declared: &VmFacts) -> Option<Vec<&str>> {
        let disks = self.data_disks.as_ref()?;
        let too_many =
            disks.iter().filter(|disk| disk.made_with_vm).count() > declared.declared_disks;
        let is_declared = |disk: &Disk| match &disk.device {
            Some(device) => declared.declared_devices.contains(device),
            None => !too_many,
        };
        let foreign = disks
            .iter()
            .filter(|disk| !disk.made_with_vm || !is_declared(disk));
        Some(foreign.map(|disk| disk.name.as_str()).collect())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Disk {
    pub name: String,
    /// It is named or flagged as the provider's own data disks are.
    pub made_with_vm: bool,
    /// What a Machine declares it by, on a cloud that keeps that: its device, or KubeVirt's template.
    pub device: Option<String>,
    /// It is no disk that is attached now, but a snapshot, which may hold one that was.
    pub is_snapshot: bool,
}

impl Disk {
    pub fn new(name: impl Into<String>, made_with_vm: bool) -> Self {
        Self {
            name: name.into(),
            made_with_vm,
            device: None,
            is_snapshot: false,
        }
    }
}

/// Something that a provider makes beside a VM, and that can outlive it.
#[derive(Debug, Clone, PartialEq)]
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
    /// The id of the resource that the provider deletes it with, whatever its own name.
    pub part_of: Option<String>,
    /// It is a port or a NIC, and the cloud says that a VM has it in use.
    pub is_up: bool,
    /// Other ports may answer for its address. Only the whole list of ports shows that.
    pub is_vip: bool,
    pub addresses: Vec<String>,
    pub created: Option<Timestamp>,
}

impl Resource {
    /// Nothing uses it but, at most, this VM.
    pub fn serves_only(&self, vm_id: Option<&str>) -> bool {
        !self.is_vip && (self.attached_to.is_none() || self.attached_to.as_deref() == vm_id)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct VmIdentity {
    /// Empty for a Machine that has no VM and recorded none.
    pub id: String,
    /// Empty where ids are never reused, or where the VM was not seen.
    pub incarnation: String,
}
