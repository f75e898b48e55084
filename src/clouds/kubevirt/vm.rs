//! A VirtualMachine, and the instance that runs it.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::kube::meta::{Opt, RawObject};
use crate::model::{Disk, Instance, PowerWords, Provider, State, text};

const MAKER_NAME: &str = "capk.cluster.x-k8s.io/kubevirt-machine-name";
const MAKER_NAMESPACE: &str = "capk.cluster.x-k8s.io/kubevirt-machine-namespace";

pub const PROVIDER: Provider = Provider("kubevirt");

pub const POWER: PowerWords = PowerWords {
    off: &["Stopped"],
    stopping: &["Stopping"],
};

/// Takes a `printableStatus`.
pub fn state(native: &str) -> State {
    match native {
        "Provisioning" | "Starting" | "WaitingForVolumeBinding" | "WaitingForReceiver" => {
            State::Creating
        }
        "Running" | "Migrating" => State::Running,
        "Stopped" | "Stopping" | "Paused" => State::Stopped,
        "CrashLoopBackOff" | "ErrorUnschedulable" | "ErrImagePull" | "ImagePullBackOff"
        | "ErrorPvcNotFound" | "DataVolumeError" => State::Error,
        "Terminating" => State::Deleting,
        _ => State::Unknown,
    }
}

/// Either kind.
pub type Object = RawObject<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    data_volume_templates: Opt<Vec<Template>>,
    template: Option<Box<Template>>,
    volumes: Opt<Vec<Volume>>,
    utility_volumes: Opt<Vec<Source>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Opt<Source>,
    spec: Opt<Spec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    data_volume: Option<Source>,
    persistent_volume_claim: Option<Source>,
    container_disk: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Source {
    name: Opt<String>,
    claim_name: Option<String>,
    hotpluggable: Opt<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    printable_status: Opt<String>,
    node_name: Option<String>,
    volume_requests: Opt<Vec<VolumeRequest>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeRequest {
    add_volume_options: Option<Source>,
}

impl Spec {
    fn claims(&self) -> impl Iterator<Item = &Source> {
        let of_template = self
            .template
            .iter()
            .flat_map(|template| template.spec.volumes.iter());
        let volumes = of_template.chain(self.volumes.iter());
        volumes
            .flat_map(|volume| {
                volume
                    .data_volume
                    .iter()
                    .chain(&volume.persistent_volume_claim)
            })
            .chain(self.utility_volumes.iter())
    }
}

impl Object {
    /// The disks that it has templates for go with the VM, and a template can be added at any time. A lone one is the
    /// boot disk, unless the VM has a container disk to boot from.
    fn templated_data_disks(&self) -> Vec<Disk> {
        let templates = &self.spec.data_volume_templates;
        let mut volumes = self
            .spec
            .template
            .iter()
            .flat_map(|it| it.spec.volumes.iter());
        if templates.len() == 1 && volumes.all(|volume| volume.container_disk.is_none()) {
            return Vec::new();
        }
        let disk = |template: &Template| Disk {
            device: Some(template.metadata.name.clone()),
            ..Disk::new(text::clip(&template.metadata.name), true)
        };
        templates.iter().map(disk).collect()
    }

    /// Those that it has no template for. A disk that is hot-plugged for this run alone shows only on the instance.
    fn foreign_disks(&self, running: Option<&Self>) -> Vec<Disk> {
        let own: BTreeSet<&String> = self
            .spec
            .data_volume_templates
            .iter()
            .map(|template| &*template.metadata.name)
            .collect();
        let requested = self
            .status
            .volume_requests
            .iter()
            .flat_map(|request| &request.add_volume_options);
        let claims = self
            .spec
            .claims()
            .chain(
                running
                    .into_iter()
                    .flat_map(|instance| instance.spec.claims()),
            )
            .chain(requested);
        let named = claims.map(|claim| {
            (
                claim.claim_name.as_ref().unwrap_or(&claim.name),
                *claim.hotpluggable,
            )
        });
        let foreign = named.filter(|(name, is_hot_plugged)| *is_hot_plugged || !own.contains(name));
        let names: BTreeSet<&String> = foreign.map(|(name, _)| name).collect();
        names
            .into_iter()
            .map(|name| Disk::new(text::clip(name), false))
            .collect()
    }

    pub fn to_vm(&self, running: Option<&Self>, cluster: &str) -> Instance {
        let (meta, label) = (self.metadata.meta(), |key| self.metadata.label(key));
        let maker = label(MAKER_NAMESPACE).zip(label(MAKER_NAME));
        let mark = if maker.is_some() {
            label("cluster.x-k8s.io/cluster-name")
        } else {
            None
        };
        let native = &*self.status.printable_status;
        Instance {
            id: meta.name.clone(),
            name: meta.name,
            incarnation: meta.uid,
            state: if meta.deleted.is_some() {
                State::Deleting
            } else {
                state(native)
            },
            native_state: POWER.read(native),
            machine_uid: maker.map(|(namespace, name)| format!("{namespace}/{name}")),
            managed_by: self
                .metadata
                .owner()
                .map(|owner| text::clip(&format!("{} {}", *owner.kind, *owner.name))),
            control_plane: label("cluster.x-k8s.io/role")
                .is_some_and(|role| role == "control-plane"),
            created: meta.created,
            template: Some(false),
            hypervisor: running
                .and_then(|instance| instance.status.node_name.as_deref())
                .map(text::clip),
            data_disks: Some([self.templated_data_disks(), self.foreign_disks(running)].concat()),
            ..Instance::default()
        }
        .marked(cluster, mark.as_deref())
    }

    /// An instance whose VirtualMachine has gone. Its guest may still run, and no delete is the auditor's to make.
    pub fn to_stray(&self, cluster: &str) -> Instance {
        let vm = self.to_vm(None, cluster);
        Instance {
            state: if vm.state == State::Deleting {
                State::Deleting
            } else {
                State::Unknown
            },
            native_state: POWER.read("an instance with no VirtualMachine"),
            managed_by: None,
            protected: true,
            ..vm
        }
    }
}
