//! A Compute Engine instance, as the API and gcloud both give it.

use serde::Deserialize;

use super::facts;
use crate::clouds::fields::time_in;
use crate::clouds::tags::{Spelling, Tags};
use crate::model::{Disk, Instance, text};

const SPELLING: Spelling = Spelling {
    marks: &["kubernetes-io-cluster-", "capg-cluster-"],
    role: "capg-role",
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vm {
    /// A number that is never reused.
    id: String,
    self_link: String,
    status: String,
    status_message: Option<String>,
    creation_timestamp: Option<String>,
    #[serde(default)]
    deletion_protection: bool,
    #[serde(default)]
    labels: Tags,
    /// The network tags.
    tags: Option<Items<String>>,
    metadata: Option<Items<Entry>>,
    disks: Option<Vec<Attached>>,
    network_interfaces: Option<Vec<Interface>>,
}

#[derive(Deserialize)]
struct Interface {
    #[serde(rename = "networkIP")]
    network_ip: Option<String>,
}

#[derive(Deserialize)]
struct Items<T> {
    items: Option<Vec<T>>,
}

fn items<T>(list: Option<Items<T>>) -> impl Iterator<Item = T> {
    list.and_then(|list| list.items).into_iter().flatten()
}

/// The value is not read, as it may hold the host's Ignition config.
#[derive(Deserialize)]
struct Entry {
    key: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attached {
    #[serde(default)]
    boot: bool,
    r#type: Option<String>,
    source: Option<String>,
    device_name: Option<String>,
}

impl Attached {
    /// Some machine types come with these. Like EC2's instance store, they cannot be detached or outlive the VM.
    fn is_local_ssd(&self) -> bool {
        self.r#type.as_deref() == Some("SCRATCH")
    }

    /// Compute Engine names the disks that it makes with an instance `NAME-1`, `NAME-2` and so on.
    fn into_disk(self, vm_name: &str) -> Disk {
        let source = self
            .source
            .as_deref()
            .and_then(|url| url.rsplit('/').next());
        let number = source.and_then(|name| {
            name.strip_prefix(vm_name)?
                .strip_prefix('-')?
                .parse::<u8>()
                .ok()
        });
        let name = source.or(self.device_name.as_deref()).unwrap_or("unnamed");
        Disk::new(text::clip(name), number.is_some())
    }
}

impl Vm {
    /// None if its link is not an instance's.
    pub fn into_instance(self, cluster: &str) -> Option<Instance> {
        let link = self.self_link.to_ascii_lowercase();
        let parts: Vec<&str> = link.split('/').collect();
        let [.., "projects", project, "zones", zone, "instances", name] = parts.as_slice() else {
            return None;
        };
        let is_in_group =
            items(self.metadata).any(|entry| entry.key.as_deref() == Some("instance-template"));
        let data_disks = |disks: Vec<Attached>| {
            disks
                .into_iter()
                .filter(|disk| !disk.boot && !disk.is_local_ssd())
                .map(|disk| disk.into_disk(name))
                .collect()
        };
        let vm = Instance {
            id: facts::vm_id(&format!("{project}/{zone}/{name}"))?,
            incarnation: self.id,
            name: (*name).to_owned(),
            state: facts::state(&self.status),
            native_state: super::facts::POWER.read(&self.status),
            managed_by: is_in_group.then(|| "a managed instance group".to_owned()),
            control_plane: items(self.tags)
                .any(|tag| tag.ends_with("-master") || tag.ends_with("-control-plane")),
            created: time_in(self.creation_timestamp.as_deref()),
            template: Some(false),
            addresses: self
                .network_interfaces
                .into_iter()
                .flatten()
                .filter_map(|interface| interface.network_ip)
                .collect(),
            protected: self.deletion_protection,
            data_disks: self.disks.map(data_disks),
            fault: self.status_message.map(|message| text::whole(&message)),
            ..Instance::default()
        };
        Some(SPELLING.apply(vm, cluster, &self.labels))
    }
}
