//! Azure's virtual machines.

use serde::Deserialize;

use super::facts;
use crate::clouds::fields::time_in;
use crate::clouds::tags::{Spelling, Tags};
use crate::model::{Disk, Instance, State, text};

/// The Machine API's mark since 4.13 and before it, and Cluster API's two.
pub const SPELLING: Spelling = Spelling {
    marks: &[
        "kubernetes.io_cluster.",
        "kubernetes.io-cluster-",
        "kubernetes.io_cluster_",
        "sigs.k8s.io_cluster-api-provider-azure_cluster_",
    ],
    role: "sigs.k8s.io_cluster-api-provider-azure_role",
};

const HIBERNATED: &str = "hibernated";

/// Azure ignores the case of a tag's key.
pub fn plain_tags(tags: Option<&Tags>) -> Tags {
    tags.into_iter()
        .flatten()
        .map(|(key, value)| (key.to_ascii_lowercase(), value.clone()))
        .collect()
}

#[derive(Deserialize)]
pub struct Vm {
    pub id: String,
    pub tags: Option<Tags>,
    pub properties: Properties,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Properties {
    vm_id: Option<String>,
    time_created: Option<String>,
    provisioning_state: Option<String>,
    storage_profile: Option<Storage>,
    virtual_machine_scale_set: Option<serde::de::IgnoredAny>,
    instance_view: Option<View>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Storage {
    data_disks: Option<Vec<DataDisk>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DataDisk {
    name: Option<String>,
    create_option: Option<String>,
}

#[derive(Deserialize)]
struct View {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    code: Option<String>,
    message: Option<String>,
}

impl Properties {
    fn status(&self, prefix: &str) -> Option<(&str, &Status)> {
        let statuses = self.instance_view.as_ref()?.statuses.as_ref()?;
        statuses
            .iter()
            .find_map(|status| Some((status.code.as_deref()?.strip_prefix(prefix)?, status)))
    }

    pub fn power(&self) -> Option<&str> {
        // A hibernated VM is deallocated too, and keeps its memory.
        let hibernation = self.status("HibernationState/");
        if hibernation.is_some_and(|(state, _)| state.eq_ignore_ascii_case(HIBERNATED)) {
            return Some(HIBERNATED);
        }
        self.status("PowerState/").map(|(power, _)| power)
    }
}

impl Vm {
    /// `power` is for a VM that came without its instance view. None if the id is not a resource's.
    pub fn into_instance(self, cluster: &str, power: Option<&str>) -> Option<Instance> {
        let id = facts::vm_id(&self.id)?;
        // Azure keeps the case that a name was made in, but ignores it. A Machine's name is in lower case.
        let name = id.rsplit('/').next()?.to_owned();
        let details = &self.properties;
        let failure = details.status("ProvisioningState/failed");
        let (state, native) = match (
            details.provisioning_state.as_deref(),
            details.power().or(power),
        ) {
            (Some(busy @ ("Creating" | "Deleting")), _) => (facts::state(busy), busy),
            (_, Some(power)) => (facts::state(power), power),
            // `Failed` alone describes the last operation. With no power state in its own view, the VM never ran.
            (_, None) if failure.is_some() => (State::Error, "Failed"),
            (_, None) => (State::Unknown, ""),
        };
        let disk = |disk: &DataDisk| {
            let disk_name = disk.name.as_deref().unwrap_or("unnamed");
            let is_named_for_vm = disk_name
                .to_ascii_lowercase()
                .starts_with(&format!("{name}_"));
            let was_made_empty = disk.create_option.as_deref() == Some("Empty");
            Disk::new(text::clip(disk_name), is_named_for_vm && was_made_empty)
        };
        let disks = details
            .storage_profile
            .as_ref()
            .and_then(|profile| profile.data_disks.as_ref());
        let vm = Instance {
            incarnation: details
                .vm_id
                .as_deref()
                .unwrap_or_default()
                .to_ascii_lowercase(),
            state,
            native_state: super::facts::POWER.read(native),
            managed_by: details
                .virtual_machine_scale_set
                .map(|_| "a scale set".to_owned()),
            created: time_in(details.time_created.as_deref()),
            template: Some(false),
            data_disks: disks.map(|disks| disks.iter().map(disk).collect()),
            fault: failure
                .and_then(|(_, status)| status.message.as_deref())
                .map(text::whole),
            id,
            name,
            ..Instance::default()
        };
        Some(SPELLING.apply(vm, cluster, &plain_tags(self.tags.as_ref())))
    }
}
