//! An EC2 instance. The fields have the CLI's names; the API's XML spells the same facts otherwise.

use roxmltree::Node;
use serde::Deserialize;

use crate::clouds::tags::{Spelling, Tags};
use crate::clouds::xml::{at, items, owned_text};
use crate::model::text::{clip, whole};
use crate::model::time::parse_time;
use crate::model::{Disk, Instance, State};

const SPELLING: Spelling = Spelling {
    marks: &[
        "kubernetes.io/cluster/",
        "sigs.k8s.io/cluster-api-provider-aws/cluster/",
    ],
    role: "sigs.k8s.io/cluster-api-provider-aws/role",
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Described {
    pub instance_id: String,
    state: Status,
    state_reason: Option<Reason>,
    launch_time: Option<String>,
    private_ip_address: Option<String>,
    /// Left out when there are none.
    tags: Option<Vec<Tag>>,
    root_device_name: Option<String>,
    block_device_mappings: Option<Vec<Device>>,
    network_interfaces: Option<Vec<Interface>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Status {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reason {
    code: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Device {
    device_name: String,
    #[serde(default)]
    ebs: Attachment,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Interface {
    #[serde(default)]
    attachment: Attachment,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Attachment {
    volume_id: Option<String>,
    attach_time: Option<String>,
    delete_on_termination: bool,
}

impl Attachment {
    fn from_xml(parent: Node<'_, '_>, name: &'static str) -> Self {
        at(parent, &[name]).map_or_else(Self::default, |node| Self {
            volume_id: owned_text(node, &["volumeId"]),
            attach_time: owned_text(node, &["attachTime"]),
            delete_on_termination: owned_text(node, &["deleteOnTermination"])
                .is_some_and(|text| text == "true"),
        })
    }
}

impl Described {
    pub fn from_xml(node: Node<'_, '_>) -> Option<Self> {
        let field = |node, name| owned_text(node, &[name]).unwrap_or_default();
        let tag = |element| Tag {
            key: field(element, "key"),
            value: field(element, "value"),
        };
        let device = |element| Device {
            device_name: field(element, "deviceName"),
            ebs: Attachment::from_xml(element, "ebs"),
        };
        let interface = |element| Interface {
            attachment: Attachment::from_xml(element, "attachment"),
        };
        Some(Self {
            instance_id: owned_text(node, &["instanceId"])?,
            state: Status {
                name: owned_text(node, &["instanceState", "name"])?,
            },
            state_reason: Some(Reason {
                code: owned_text(node, &["stateReason", "code"]),
                message: owned_text(node, &["stateReason", "message"]),
            }),
            launch_time: owned_text(node, &["launchTime"]),
            private_ip_address: owned_text(node, &["privateIpAddress"]),
            tags: items(node, "tagSet").map(|list| list.map(tag).collect()),
            root_device_name: owned_text(node, &["rootDeviceName"]),
            block_device_mappings: items(node, "blockDeviceMapping")
                .map(|list| list.map(device).collect()),
            network_interfaces: items(node, "networkInterfaceSet")
                .map(|list| list.map(interface).collect()),
        })
    }

    pub fn is_terminated(&self) -> bool {
        self.state.name == "terminated"
    }

    /// A terminated instance's id, and EC2's own account of its end.
    pub fn last_words(&self) -> Option<(String, String)> {
        let message = self.state_reason.as_ref()?.message.as_deref()?;
        let has_any = self.is_terminated() && !message.is_empty();
        has_any.then(|| (self.instance_id.to_ascii_lowercase(), whole(message)))
    }

    /// None for a terminated instance, which EC2 goes on listing for about an hour.
    pub fn into_instance(self, cluster: &str) -> Option<Instance> {
        if self.is_terminated() {
            return None;
        }
        // The launch time starts afresh at every boot. The first interface and disk stay attached.
        let of_disks = self
            .block_device_mappings
            .iter()
            .flatten()
            .map(|mapping| &mapping.ebs.attach_time);
        let of_interfaces = self
            .network_interfaces
            .iter()
            .flatten()
            .map(|interface| &interface.attachment.attach_time);
        let times = of_disks
            .chain(of_interfaces)
            .chain([&self.launch_time])
            .flatten();
        let created = times.filter_map(|time| parse_time(time).ok()).min();

        // A volume attached after the launch, as a persistent volume is, outlives the instance by default.
        let disk = |it: Device| Disk {
            device: Some(it.device_name.clone()),
            name: it.ebs.volume_id.unwrap_or(it.device_name),
            made_with_vm: it.ebs.delete_on_termination,
            is_snapshot: false,
        };
        let is_data = |device: &Device| Some(&device.device_name) != self.root_device_name.as_ref();
        let tags: Tags = self
            .tags
            .into_iter()
            .flatten()
            .map(|tag| (tag.key, tag.value))
            .collect();
        let state = super::facts::state(&self.state.name);
        // A hibernated instance is `stopped` too, and keeps its memory.
        let code = self
            .state_reason
            .as_ref()
            .and_then(|reason| reason.code.as_deref());
        let native_state = match self.state.name.as_str() {
            "stopped" if code.is_some_and(|code| code.contains("Hibernate")) => "hibernated",
            name => name,
        };
        let reason = self
            .state_reason
            .and_then(|reason| reason.message)
            .filter(|message| !message.is_empty() && state == State::Stopped);
        let vm = Instance {
            id: self.instance_id.to_ascii_lowercase(),
            name: tags.get("Name").cloned().unwrap_or_default(),
            state,
            native_state: super::facts::POWER.read(native_state),
            addresses: Vec::from_iter(self.private_ip_address),
            // Cluster API's tag, whose value is the Machine's `namespace/name`.
            machine_uid: tags.get("MachineName").cloned(),
            managed_by: tags
                .get("aws:autoscaling:groupName")
                .map(|name| clip(&format!("Auto Scaling group {name}"))),
            created,
            template: Some(false),
            data_disks: self
                .block_device_mappings
                .map(|all| all.into_iter().filter(is_data).map(disk).collect()),
            fault: reason.map(|reason| whole(&reason)),
            ..Instance::default()
        };
        Some(SPELLING.apply(vm, cluster, &tags))
    }
}
