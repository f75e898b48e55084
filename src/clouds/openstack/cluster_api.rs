//! Cluster API Provider OpenStack.

use super::facts::PROVIDER;
use crate::clouds::cluster_api::finder::{Finder, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::{list_at, text_at};
use crate::model::{CloudError, ResourceKind, Site, VmFacts};

const IDENTITY: &[&str] = &[
    "identityRef.type",
    "identityRef.name",
    "identityRef.cloudName",
    "identityRef.region",
];

pub const ROW: Row = Row {
    kind: "OpenStackMachine",
    leaf: Some("OpenStackServer"),
    finalizers: &[
        "openstackmachine.infrastructure.cluster.x-k8s.io",
        "openstackserver.infrastructure.cluster.x-k8s.io",
    ],
    claim_finalizer: Some("openstackmachine.infrastructure.cluster.x-k8s.io/ip-claim"),
    id_fields: &["/status/instanceID"],
    site_fields: IDENTITY,
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["OpenStackCluster"],
        site_fields: IDENTITY,
        sufficient_field: Some("identityRef.name"),
        controller_namespace: "capo-system",
        is_account_in_login: true,
        vm_resource: None,
        place: |site| Place {
            account: field(site, "identityRef.cloudName").to_owned(),
            region: field(site, "identityRef.region").to_owned(),
            identity: field(site, "identityRef.name").to_owned(),
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    let mut volumes = Vec::new();
    for device in list_at(object.spec, "additionalBlockDevices")? {
        if text_at(device, "storage.type")? == "Volume" {
            volumes.push(text_at(device, "name")?);
        }
    }
    let declared_disks = volumes.len();
    volumes.extend(
        object
            .spec
            .get("rootVolume")
            .filter(|volume| volume.is_object())
            .map(|_| "root"),
    );
    // They are made first, and go with the server only if that was made too.
    volumes.retain(|_| object.id.is_none());
    let ports = list_at(object.spec, "ports")?;
    let mut leftovers = Vec::new();
    for index in 0..ports.len().max(1) {
        let name = match ports
            .get(index)
            .map_or(Ok(""), |port| text_at(port, "nameSuffix"))?
        {
            "" => format!("{}-{index}", object.name),
            suffix => format!("{}-{suffix}", object.name),
        };
        leftovers.extend([
            (ResourceKind::Trunk, name.clone()),
            (ResourceKind::Port, name),
        ]);
    }
    Ok(VmFacts {
        may_be_unmarked: true,
        declared_disks,
        left_behind: volumes
            .iter()
            .map(|suffix| format!("volume {}-{suffix}", object.name))
            .collect(),
        leftovers,
        ..named(object.name)
    })
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let name = field(site, "identityRef.name");
    let (secret, identity) = match field(site, "identityRef.type") {
        "" | "Secret" => (finder.own_secret("", name).await?, None),
        "ClusterIdentity" => {
            let identity = finder
                .identity("OpenStackClusterIdentity", "", name)
                .await?;
            // Unlike the other providers' identities, one with no selector allows every namespace.
            if let Some(selector) = identity
                .pointer("/spec/namespaceSelector")
                .filter(|selector| !selector.is_null())
            {
                finder.require(finder.is_selected_by(selector).await?, &identity)?;
            }
            let (namespace, name) = (
                text(&identity, "/spec/secretRef/namespace"),
                text(&identity, "/spec/secretRef/name"),
            );
            (finder.secret_in(namespace, name).await?, Some(identity))
        }
        other => return Err(refusal(format!("{other} is not a type of identity"))),
    };
    let login = secret
        .login()
        .with_key("clouds.yaml", secret.required("clouds.yaml")?)
        .with_key("cacert", secret.optional("cacert").unwrap_or_default());
    Ok(identity.iter().fold(login, Login::through))
}
