//! Nova's servers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::common::{Link, Marks};
use super::facts::POWER;
use crate::clouds::fields::time_in;
use crate::model::{Disk, Instance, NativeState, State, text};

#[derive(Deserialize)]
pub struct Servers {
    pub servers: Vec<Server>,
    #[serde(default)]
    pub servers_links: Vec<Link>,
}

#[derive(Deserialize)]
pub struct OneServer {
    pub server: Server,
}

#[derive(Deserialize)]
pub struct Server {
    pub id: String,
    /// Missing from the stub that stands for a server in a down cell.
    pub name: Option<String>,
    pub status: String,
    pub tenant_id: Option<String>,
    created: Option<String>,
    #[serde(rename = "OS-EXT-STS:task_state")]
    task_state: Option<String>,
    locked: Option<bool>,
    tags: Option<Vec<String>>,
    metadata: Option<BTreeMap<String, String>>,
    /// An empty string when the server boots from a volume.
    image: Option<Value>,
    #[serde(rename = "os-extended-volumes:volumes_attached")]
    volumes: Option<Vec<Volume>>,
    fault: Option<ServerFault>,
    /// By network.
    addresses: Option<BTreeMap<String, Vec<Address>>>,
}

#[derive(Deserialize)]
struct Address {
    addr: Option<String>,
}

#[derive(Deserialize)]
struct Volume {
    id: String,
    #[serde(default)]
    delete_on_termination: bool,
}

#[derive(Deserialize)]
struct ServerFault {
    message: Option<String>,
}

impl Server {
    fn data_disks(&self) -> Option<Vec<Disk>> {
        let volumes = self.volumes.as_ref()?;
        // The provider's root volume goes with the server; a persistent volume never does.
        let boots_from_volume = self.image.as_ref().is_some_and(|image| image == "");
        let root = if boots_from_volume {
            volumes
                .iter()
                .position(|volume| volume.delete_on_termination)
        } else {
            None
        };
        let others = volumes
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != root);
        Some(
            others
                .map(|(_, volume)| Disk::new(volume.id.clone(), volume.delete_on_termination))
                .collect(),
        )
    }

    pub fn into_instance(self, marks: &Marks) -> Instance {
        let data_disks = self.data_disks();
        let (tags, metadata) = (
            self.tags.unwrap_or_default(),
            self.metadata.unwrap_or_default(),
        );
        let in_metadata = metadata.get("openshiftClusterID").map(String::as_str);
        let (state, native_state) = state_of(&self.status, self.task_state.as_deref());
        let addresses = self
            .addresses
            .into_iter()
            .flat_map(BTreeMap::into_values)
            .flatten();
        Instance {
            id: self.id.to_ascii_lowercase(),
            name: self.name.unwrap_or_default(),
            state,
            native_state,
            addresses: addresses.filter_map(|address| address.addr).collect(),
            control_plane: metadata
                .get("Name")
                .is_some_and(|role| role.ends_with("-master")),
            created: time_in(self.created.as_deref()),
            template: Some(false),
            // Nova lets an admin delete a locked server, so the lock must be read.
            protected: self.locked != Some(false),
            data_disks,
            fault: self
                .fault
                .and_then(|fault| fault.message)
                .map(|message| text::whole(&message)),
            ..Instance::default()
        }
        .marked(&marks.cluster, marks.in_tags(&tags).chain(in_metadata))
    }
}

/// Nova's name filter is a regular expression, in its database's dialect. A dot stands for
/// whatever might be special in one; the caller compares names exactly.
pub fn name_pattern(name: &str) -> String {
    let plain: String = name
        .chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '-' {
                c
            } else {
                '.'
            }
        })
        .collect();
    format!("^{plain}$")
}

/// With Nova's own words for it.
pub fn state_of(status: &str, task: Option<&str>) -> (State, NativeState) {
    let state = super::facts::state(status);
    match task.filter(|task| !task.is_empty()) {
        Some("deleting") => (State::Deleting, POWER.read(status)),
        // A server that is starting stays SHUTOFF until it has started.
        Some(task) if state == State::Stopped => (state, POWER.read(&format!("{status}, {task}"))),
        _ => (state, POWER.read(status)),
    }
}
