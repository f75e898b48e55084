//! The NICs, public IPs and OS disks, which Azure keeps when their VM is deleted.

use serde::Deserialize;

use super::vm::{SPELLING, plain_tags};
use crate::clouds::fields::time_in;
use crate::clouds::tags::Tags;
use crate::model::{Resource, ResourceKind};

/// Any of the three.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Item {
    pub id: String,
    name: String,
    tags: Option<Tags>,
    /// A disk's VM.
    managed_by: Option<String>,
    properties: Properties,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Properties {
    virtual_machine: Option<Reference>,
    private_endpoint: Option<Reference>,
    private_link_service: Option<Reference>,
    ip_configuration: Option<Reference>,
    nat_gateway: Option<Reference>,
    disk_state: Option<String>,
    os_type: Option<String>,
    time_created: Option<String>,
}

#[derive(Deserialize)]
struct Reference {
    id: String,
}

impl Item {
    /// The id of whatever uses it.
    fn user(&self) -> Option<String> {
        let properties = &self.properties;
        let references = [
            &properties.virtual_machine,
            &properties.private_endpoint,
            &properties.private_link_service,
            &properties.ip_configuration,
            &properties.nat_gateway,
        ];
        let user = references
            .into_iter()
            .flatten()
            .map(|reference| &reference.id)
            .chain(&self.managed_by)
            .next();
        // A disk can also be in use by an export or an upload.
        user.or(properties
            .disk_state
            .as_ref()
            .filter(|state| *state != "Unattached"))
            .map(|user| user.to_ascii_lowercase())
    }

    fn resource(
        &self,
        kind: ResourceKind,
        cluster: &str,
        machine_in: impl Fn(&str) -> Option<&str>,
    ) -> Resource {
        let name = self.name.to_ascii_lowercase();
        let (marked, other_cluster) = SPELLING.marks_in(cluster, &plain_tags(self.tags.as_ref()));
        Resource {
            kind,
            id: self.id.to_ascii_lowercase(),
            named_for: machine_in(&name).map(str::to_owned),
            owned: marked || (!cluster.is_empty() && name.starts_with(&format!("{cluster}-"))),
            other_cluster,
            attached_to: self.user(),
            part_of: None,
            is_up: self.properties.virtual_machine.is_some(),
            is_vip: false,
            addresses: Vec::new(),
            created: time_in(self.properties.time_created.as_deref()),
            name,
        }
    }
}

pub fn resources(
    nics: &[Item],
    addresses: &[Item],
    disks: &[Item],
    cluster: &str,
) -> Vec<Resource> {
    let nics: Vec<Resource> = nics
        .iter()
        .map(|nic| nic.resource(ResourceKind::Nic, cluster, |name| name.strip_suffix("-nic")))
        .collect();

    let prefix = format!("{cluster}-");
    let address = |it: &Item| {
        // The load balancers' addresses start with the cluster's name too, but have it only once.
        let mut address = it.resource(ResourceKind::PublicIp, cluster, |name| {
            name.strip_prefix(&prefix)
                .filter(|machine| machine.starts_with(&prefix))
        });
        // On its own Machine's NIC, which is deleted first, an address is as free as that NIC is.
        let holder = address
            .attached_to
            .as_deref()
            .and_then(|user| user.split_once("/ipconfigurations/"));
        let nic = holder.and_then(|(id, _)| nics.iter().find(|nic| nic.id == id));
        let is_its_own = |nic: &&Resource| {
            // Cluster API numbers the NICs of a VM that has several.
            nic.named_for
                .as_deref()
                .or_else(|| nic.name.strip_suffix("-nic-0"))
                .is_some_and(|machine| {
                    [format!("{prefix}{machine}"), format!("pip-{machine}")].contains(&address.name)
                })
        };
        if let Some(nic) = nic.filter(is_its_own) {
            address.attached_to.clone_from(&nic.attached_to);
        }
        address
    };

    // A data disk has no operating system, and is never a leftover, whatever its name.
    let os_disks = disks
        .iter()
        .filter(|disk| disk.properties.os_type.is_some())
        .filter_map(|listed| {
            let disk = listed.resource(ResourceKind::Disk, cluster, |name| {
                name.strip_suffix("_osdisk")
            });
            Some(Resource {
                name: format!("{}_OSDisk", disk.named_for.as_ref()?),
                ..disk
            })
        });
    addresses
        .iter()
        .map(address)
        .chain(os_disks)
        .chain(nics.iter().cloned())
        .collect()
}

/// Cluster API's provider names each `VM_SUFFIX`. They are listed to be reported, and no Machine's leftovers name one.
pub fn data_disks(disks: &[Item], cluster: &str) -> Vec<Resource> {
    let is_data = |disk: &&Item| {
        disk.properties.os_type.is_none() && !disk.name.to_ascii_lowercase().ends_with("_osdisk")
    };
    disks
        .iter()
        .filter(is_data)
        .map(|disk| {
            disk.resource(ResourceKind::Disk, cluster, |name| {
                Some(name.split_once('_')?.0)
            })
        })
        .filter(|disk| disk.named_for.is_some())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_data_disk_is_named_for_its_vm_and_a_volume_for_none() {
        let disk = |name: &str| {
            Item::deserialize(json!({"id": name, "name": name, "properties": {}})).unwrap()
        };
        let found = data_disks(
            &["lab-w_etcd_1", "pvc-5b1e", "lab-w_OSDisk"].map(disk),
            "lab",
        );
        let names: Vec<_> = found
            .iter()
            .map(|it| (it.name.as_str(), it.named_for.as_deref()))
            .collect();
        assert_eq!(names, [("lab-w_etcd_1", Some("lab-w"))]);
    }

    #[test]
    fn a_public_ip_goes_with_its_nic_under_either_providers_name_and_no_other() {
        let item = |name: &str, properties| {
            Item::deserialize(
                json!({"id": format!("/{name}"), "name": name, "properties": properties}),
            )
            .unwrap()
        };
        let nic = [item("w-nic", json!({"virtualMachine": {"id": "/w"}}))];
        for (name, is_its_own) in [("lab-w", true), ("pip-w", true), ("pip-shop", false)] {
            let address = [item(
                name,
                json!({"ipConfiguration": {"id": "/w-nic/ipConfigurations/first"}}),
            )];
            let found = resources(&nic, &address, &[], "lab");
            let address = found.iter().find(|it| it.name == name).unwrap();
            assert_eq!(address.serves_only(Some("/w")), is_its_own, "{name}");
        }
    }
}
