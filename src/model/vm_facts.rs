//! What a Machine says about its VM, in no cloud's terms.

use super::names::Provider;
use super::scope::Scope;
use super::vocabulary::ResourceKind;

/// Stands for a providerID that a bundle has masked: there is one, and it names no VM.
pub const MASKED_ID: &str = "(masked)";

#[derive(Debug, Clone, Default)]
pub struct VmFacts {
    pub provider: Option<Provider>,
    pub scope: Option<Scope>,
    /// The scope that the Machine itself names, where the auditor's own credentials have taken its place. For a
    /// mirror in Cluster API, the one that its other copy names.
    pub named_scope: Option<Box<Scope>>,
    /// The recorded id, spelled as the adapter spells an instance's.
    pub id: Option<String>,
    /// Its providerID names the scope's location, so the VM can be nowhere else.
    pub id_names_location: bool,
    /// Its provider can make a VM and never give it the cluster's mark.
    pub may_be_unmarked: bool,
    /// Its zone, on a cloud whose listing can leave a zone out.
    pub zone: Option<String>,
    /// A second name that the VM may have instead of the Machine's.
    pub alias: Option<String>,
    /// That is the very name that its provider gives the VM.
    pub is_alias_exact: bool,
    /// What its provider records on the VM in place of the Machine's UID. No other namespace's Machine can have the same.
    pub maker: Option<String>,
    /// How many disks besides the boot disk the Machine declares.
    pub declared_disks: usize,
    /// The devices at which it declares disks, on a cloud that keeps them.
    pub declared_devices: Vec<String>,
    /// What the provider would delete with the VM, by exact name.
    pub leftovers: Vec<(ResourceKind, String)>,
    /// In words, what else the provider would delete, and the auditor never does.
    pub left_behind: Vec<String>,
    pub has_ip_claims: bool,
    pub template: Option<String>,
    pub controller_key: ControllerKey,
}

/// How the machine controller itself looks for the VM.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ControllerKey {
    #[default]
    Id,
    Name,
    MachineUidThenName,
}
