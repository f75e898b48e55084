//! A virtual machine's properties.

use roxmltree::Node;

use super::soap::type_of;
use crate::clouds::fields::id_from;
use crate::clouds::xml::{at, children, text_at};
use crate::model::time::parse_time;
use crate::model::{Disk, Instance, State};

/// `summary` outlives `config` when the datastore is lost.
pub const LISTED: [&str; 12] = [
    "name",
    "config.uuid",
    "summary.config.uuid",
    "config.instanceUuid",
    "config.template",
    "config.managedBy",
    "runtime.powerState",
    "runtime.connectionState",
    "runtime.host",
    "disabledMethod",
    "guest.ipAddress",
    "guest.hostName",
];
pub const CREATED: &str = "config.createDate";
/// Too large to ask of every VM.
pub const DISKS: [&str; 2] = ["config.hardware.device", "rootSnapshot"];

/// One object of a property collector's result.
#[derive(Clone, Copy)]
pub struct Properties<'a, 'x>(pub Node<'a, 'x>);

impl<'a, 'x> Properties<'a, 'x> {
    pub fn value(self, path: &str) -> Option<Node<'a, 'x>> {
        at(
            children(self.0, "propSet")
                .find(|property| text_at(*property, &["name"]) == Some(path))?,
            &["val"],
        )
    }

    pub fn text(self, path: &str) -> Option<&'a str> {
        text_at(self.value(path)?, &[])
    }

    /// The first property that vCenter has and would not give, and the fault's type.
    fn withheld(self) -> Option<String> {
        let missing = at(self.0, &["missingSet"])?;
        let fault = at(missing, &["fault", "fault"]).map_or("a fault", type_of);
        Some(format!(
            "{fault} on {}",
            text_at(missing, &["path"]).unwrap_or("a property")
        ))
    }

    /// The VM, and why it might be one that is being looked for without seeming so.
    pub fn read(self) -> Option<(Instance, Option<String>)> {
        let reference = text_at(self.0, &["obj"])?;
        let name = self.text("name");
        let uuid = self
            .text("config.uuid")
            .or(self.text("summary.config.uuid"))
            .and_then(id_from);
        let withheld = self.withheld();
        let gap = (name.is_none() || (uuid.is_none() && withheld.is_some())).then(|| {
            format!(
                "vCenter did not say which VM {reference} is: {}",
                withheld.as_deref().unwrap_or("it has no name")
            )
        });
        let power = self.text("runtime.powerState").unwrap_or_default();
        let connection = self.text("runtime.connectionState").unwrap_or_default();
        let is_connected = connection == "connected";
        let must_power_off = power != "poweredOff";
        // Destroy_Task is disabled on every running VM, so only the next step says anything.
        let next_step = if must_power_off {
            "PowerOffVM_Task"
        } else {
            "Destroy_Task"
        };
        let mut disabled = self
            .value("disabledMethod")
            .into_iter()
            .flat_map(|element| element.children());
        let instance = Instance {
            // A VM has no UUID early in its creation, and must still be seen by its name.
            id: uuid.unwrap_or_else(|| reference.to_ascii_lowercase()),
            incarnation: reference.to_owned(),
            name: name.unwrap_or_default().to_owned(),
            state: if is_connected && withheld.is_none() {
                super::facts::state(power)
            } else {
                State::Unknown
            },
            native_state: super::facts::POWER.read(if is_connected { power } else { connection }),
            machine_uid: self.text("config.instanceUuid").and_then(id_from),
            managed_by: self
                .value("config.managedBy")
                .and_then(|element| text_at(element, &["extensionKey"]))
                .map(str::to_owned),
            // VMs from before vSphere 6.7 show the start of 1970.
            created: self
                .text(CREATED)
                .and_then(|time| parse_time(time).ok())
                .filter(|time| time.as_second() > 0),
            template: self
                .text("config.template")
                .and_then(|flag| flag.parse().ok()),
            protected: disabled.any(|method| method.text() == Some(next_step)),
            must_power_off,
            data_disks: match name {
                Some(name) if withheld.is_none() => self.data_disks(name),
                _ => None,
            },
            fault: withheld,
            hypervisor: self.text("runtime.host").map(str::to_owned),
            addresses: ["guest.ipAddress", "guest.hostName"]
                .iter()
                .filter_map(|path| self.text(path))
                .map(str::to_owned)
                .collect(),
            ..Instance::default()
        };
        Some((instance, gap))
    }

    fn data_disks(self, vm_name: &str) -> Option<Vec<Disk>> {
        let devices = self.value("config.hardware.device")?.children();
        let mut disks: Vec<Disk> = devices
            .filter(|device| type_of(*device) == "VirtualDisk")
            .map(|device| disk(device, vm_name))
            .collect();
        if let Some(boot) = disks.iter().position(|disk| disk.made_with_vm) {
            disks.remove(boot);
        }
        // A snapshot can hold a volume that has been detached since, and goes with the VM.
        let snapshots = self
            .value("rootSnapshot")
            .into_iter()
            .flat_map(|element| element.children());
        let snapshots = snapshots
            .filter(Node::is_element)
            .map(|snapshot| snapshot.text().unwrap_or_default());
        disks.extend(snapshots.map(|id| Disk {
            is_snapshot: true,
            ..Disk::new(format!("state in {id}"), false)
        }));
        Some(disks)
    }
}

fn disk(device: Node<'_, '_>, vm_name: &str) -> Disk {
    let file = text_at(device, &["backing", "fileName"]);
    let is_plain_file = at(device, &["backing"]).is_some_and(|backing| {
        matches!(
            type_of(backing),
            "VirtualDiskFlatVer2BackingInfo" | "VirtualDiskSeSparseBackingInfo"
        ) && text_at(backing, &["sharing"]).is_none_or(|sharing| sharing == "sharingNone")
    });
    // A CSI volume has a vDiskId, even after a storage migration has renamed its file for the VM.
    let is_volume = at(device, &["vDiskId"]).is_some();
    let name = file
        .or(text_at(device, &["deviceInfo", "label"]))
        .unwrap_or("without a name");
    Disk::new(
        name,
        is_plain_file && !is_volume && file.is_some_and(|file| is_named_for(file, vm_name)),
    )
}

/// `NAME.vmdk` or `NAME_1.vmdk`, or the delta of one: `NAME-000001.vmdk`.
fn is_named_for(path: &str, vm_name: &str) -> bool {
    let file = path
        .rsplit(['/', ']'])
        .next()
        .unwrap_or_default()
        .trim_start();
    let Some(suffix) = file
        .strip_prefix(vm_name)
        .and_then(|rest| rest.strip_suffix(".vmdk"))
    else {
        return false;
    };
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (index, delta) = suffix
        .split_once('-')
        .map_or((suffix, None), |(index, delta)| (index, Some(delta)));
    (index.is_empty() || index.strip_prefix('_').is_some_and(is_number))
        && delta.is_none_or(|delta| delta.len() == 6 && is_number(delta))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_vms_own_file_names_are_its_own() {
        for own in [
            "[ds] w-1/w-1.vmdk",
            "[ds] w-1.vmdk",
            "[ds] 5f1e/w-1_12.vmdk",
            "[ds] w-1/w-1_1-000002.vmdk",
        ] {
            assert!(is_named_for(own, "w-1"), "{own}");
        }
        for file in [
            "w-10.vmdk",
            "xw-1.vmdk",
            "w-1-2.vmdk",
            "w-1_.vmdk",
            "w-1_db.vmdk",
            "w-1-dynamic-pvc-1.vmdk",
        ] {
            assert!(!is_named_for(&format!("[ds] w-1/{file}"), "w-1"), "{file}");
        }
    }
}
