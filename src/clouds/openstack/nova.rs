//! Nova's servers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::common::{Link, Marks};
use super::facts::POWER;
use crate::clouds::fields::time_in;
use crate::model::Activity;
use crate::model::Hypervisor;
use crate::model::Operation;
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
    /// A hash of its hypervisor and its project. Only an admin is told the next two.
    #[serde(rename = "hostId")]
    host_id: Option<String>,
    #[serde(rename = "OS-EXT-SRV-ATTR:host")]
    host: Option<String>,
    host_status: Option<String>,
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Actions {
    instance_actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    action: String,
    start_time: Option<String>,
    user_id: Option<String>,
    /// Null, or `Error`. The server's fault has the reason.
    message: Option<String>,
}

impl Actions {
    pub fn into_activity(self) -> Activity {
        Activity::of(self.instance_actions.iter().map(|action| {
            let user = action.user_id.as_ref().map(|id| format!("user {id}"));
            Operation::new(
                action.start_time.as_deref(),
                &action.action,
                user.as_deref(),
            )
            .failing(action.message.as_ref().map(|_| ""))
        }))
    }
}

impl Server {
    pub fn hypervisor(&self) -> Option<(String, Hypervisor)> {
        let id = text::non_empty(self.host_id.clone())?;
        let hypervisor = Hypervisor {
            name: text::clip(self.host.as_ref().unwrap_or(&id)),
            fault: text::non_empty(self.host_status.as_deref().map(text::clip))
                .filter(|status| status != "UP"),
        };
        Some((id, hypervisor))
    }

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
            hypervisor: text::non_empty(self.host_id),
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
