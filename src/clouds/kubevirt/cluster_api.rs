//! Cluster API Provider KubeVirt, whose VMs are objects of this cluster or of another.

use super::vm::PROVIDER;
use crate::clouds::cluster_api::finder::{Finder, Login, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::{list_at, text_at};
use crate::kube::meta::items;
use crate::model::{CloudError, Site, VmFacts};

const VM_NAMESPACE: &str = "virtualMachineTemplate.metadata.namespace";
const DISK_TEMPLATES: &str = "virtualMachineTemplate.spec.dataVolumeTemplates";
const SECRET: &str = "infraClusterSecretRef.name";
const SECRET_NAMESPACE: &str = "infraClusterSecretRef.namespace";

pub const ROW: Row = Row {
    kind: "KubevirtMachine",
    leaf: None,
    finalizers: &["kubevirtmachine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &[],
    site_fields: &[SECRET, SECRET_NAMESPACE, VM_NAMESPACE],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["KubevirtCluster"],
        site_fields: &[SECRET, SECRET_NAMESPACE],
        sufficient_field: Some(SECRET),
        controller_namespace: "capk-system",
        is_account_in_login: false,
        vm_resource: Some(("kubevirt.io", "virtualmachines")),
        place: |site| Place {
            account: field(site, VM_NAMESPACE).to_owned(),
            identity: field(site, SECRET).to_owned(),
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    let mut declared_devices = Vec::new();
    for template in list_at(object.spec, DISK_TEMPLATES)? {
        // The provider puts the VM's name before each template's.
        let name = text_at(template, "metadata.name")?;
        declared_devices.push(format!("{}-{name}", object.name));
    }
    Ok(VmFacts {
        declared_disks: declared_devices.len(),
        declared_devices,
        left_behind: vec![
            "its copy of the bootstrap Secret, whose name ends in -userdata".to_owned(),
        ],
        maker: Some(format!("{}/{}", object.namespace, object.name)),
        ..named(object.name)
    })
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let named = field(site, VM_NAMESPACE);
    let Some(name) = site.get(SECRET) else {
        finder.stay_within(named, &format!("the namespace of its VMs, {named},"))?;
        return Ok(Login {
            origin: "the auditor's own account".to_owned(),
            version: "this cluster".to_owned(),
            account: Some(finder.namespace.to_owned()),
            is_shared: true,
            ..Login::default()
        });
    };
    let secret = finder
        .own_secret(field(site, SECRET_NAMESPACE), name)
        .await?;
    let kubeconfig = secret.required("kubeconfig")?;
    let of_secret = secret.optional("namespace").unwrap_or_default().trim();
    let of_context = namespace_of_context(kubeconfig);
    let namespace = [named, of_secret, &of_context]
        .into_iter()
        .find(|namespace| !namespace.is_empty());
    Ok(Login {
        account: Some(namespace.unwrap_or("default").to_owned()),
        kubeconfig: Some(kubeconfig.into()),
        ..secret.login()
    })
}

fn namespace_of_context(kubeconfig: &str) -> String {
    let file: serde_json::Value = serde_saphyr::from_str(kubeconfig).unwrap_or_default();
    let mut contexts = items(&file, "contexts");
    let current =
        contexts.find(|context| text(context, "/name") == text(&file, "/current-context"));
    current
        .map_or("", |it| text(it, "/context/namespace"))
        .to_owned()
}
