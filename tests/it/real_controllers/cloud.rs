//! What a drill asks of either cloud, with an administrator's eyes.

use serde::Deserialize;

use crate::real_openstack::Project;
use crate::real_vsphere::VCenter;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vm {
    pub name: String,
    pub provider_id: String,
    pub is_on: bool,
    pub address: String,
}

pub trait Cloud: Send + Sync + 'static {
    fn vms(&self) -> Vec<Vm>;

    /// From outside the cluster.
    fn destroy_vm(&self, name: &str);

    fn port_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn has_vm(&self, name: &str) -> bool {
        self.vms().iter().any(|vm| vm.name == name)
    }
}

impl Cloud for VCenter {
    fn destroy_vm(&self, name: &str) {
        self.destroy(name);
    }

    fn vms(&self) -> Vec<Vm> {
        serde_json::from_value(self.control("vms")).unwrap()
    }
}

impl Cloud for Project {
    fn destroy_vm(&self, name: &str) {
        let vm = self.vms().into_iter().find(|vm| vm.name == name);
        self.destroy(&vm.unwrap().provider_id);
    }

    fn vms(&self) -> Vec<Vm> {
        let vm_of = |server: &serde_json::Value| Vm {
            name: server["name"].as_str().unwrap().to_owned(),
            provider_id: format!("openstack:///{}", server["id"].as_str().unwrap()),
            is_on: server["status"] == "ACTIVE",
            address: server["addresses"]["machines"][0]["addr"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
        };
        self.servers().iter().map(vm_of).collect()
    }

    fn port_names(&self) -> Vec<String> {
        self.ports()
            .iter()
            .map(|name| crate::support::objects::full(name))
            .collect()
    }
}
