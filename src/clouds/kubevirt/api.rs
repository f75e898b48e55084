//! The requests to the API server that holds a namespace of VirtualMachines.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::vm::Object;
use crate::clouds::access::Access;
use crate::clouds::cloud::{Opened, Page, VmActor, VmLister};
use crate::decide::{CloudWrite, Permit};
use crate::kube::{Change, Objects, ReadError, Wanted};
use crate::model::{CloudError, CloudErrorKind, Instance, Meta, WriteError};

pub fn open(access: &Access) -> Opened {
    let host = access
        .tenant
        .as_ref()
        .and_then(|tenant| tenant.vm_host.clone());
    Ok(Arc::new(KubeVirt {
        host: host.ok_or_else(|| {
            CloudError::credentials(
                "KubeVirt takes no credentialsDir; set clusterApi.discoverCredentials",
            )
        })?,
        namespace: access.scope.location.account.clone(),
        cluster: access.cluster.clone(),
    }))
}

struct KubeVirt {
    host: Arc<dyn Objects>,
    namespace: String,
    cluster: String,
}

impl KubeVirt {
    /// By name.
    async fn list(
        &self,
        kind: &str,
        name: Option<&str>,
    ) -> Result<BTreeMap<String, Object>, CloudError> {
        let wanted = Wanted {
            group: "kubevirt.io",
            kind,
            namespace: &self.namespace,
            name,
        };
        let listed = self.host.objects(wanted).await.map_err(|error| {
            let class = match error {
                ReadError::NotFound => CloudErrorKind::NoSuchLocation,
                ReadError::Forbidden(_) => CloudErrorKind::Credentials,
                ReadError::Failed(_) => CloudErrorKind::Unreachable,
            };
            CloudError::new(class, format!("cannot list the kind {kind}: {error}"))
        })?;
        let parse = |json| {
            let object: Object = serde_json::from_value(json)
                .map_err(|_| CloudError::incomplete(format!("a {kind} is malformed")))?;
            Ok((object.metadata.name.clone(), object))
        };
        listed.into_iter().map(parse).collect()
    }

    /// The instances are read last, since one can outlive its VirtualMachine.
    async fn vms(&self, name: Option<&str>) -> Result<Vec<Instance>, CloudError> {
        let machines = self.list("VirtualMachine", name).await?;
        let mut running = self.list("VirtualMachineInstance", name).await?;
        let mut vms: Vec<Instance> = machines
            .iter()
            .map(|(name, vm)| vm.to_vm(running.remove(name).as_ref(), &self.cluster))
            .collect();
        vms.extend(
            running
                .values()
                .map(|instance| instance.to_stray(&self.cluster)),
        );
        Ok(vms)
    }
}

#[async_trait]
impl VmLister for KubeVirt {
    fn can_lock_account(&self) -> bool {
        false
    }

    async fn page(
        &self,
        name: Option<&str>,
        _cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        Ok(Page::new(self.vms(name).await?, None))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        self.vms(Some(id)).await
    }
}

#[async_trait]
impl VmActor for KubeVirt {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let CloudWrite::Delete(vm) = write else {
            return Err(WriteError::Refused(
                "on KubeVirt only VirtualMachines are deleted".to_owned(),
            ));
        };
        let object = Meta {
            namespace: self.namespace.clone(),
            name: vm.name,
            uid: vm.incarnation,
            ..Meta::default()
        };
        let change = Change::delete_by_uid("kubevirt.io/v1", "virtualmachines", object)?;
        expiry.check().map_err(WriteError::NotSent)?;
        self.host.delete_vm(&change).await
    }
}
