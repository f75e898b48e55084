//! Cluster API Provider GCP.

use serde_json::Value;

use super::facts::PROVIDER;
use crate::clouds::cluster_api::finder::{Finder, GIVE_OWN, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::{list_at, text_at};
use crate::model::{CloudError, Site, VmFacts};

pub const ROW: Row = Row {
    kind: "GCPMachine",
    leaf: None,
    finalizers: &["gcpmachine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &[],
    site_fields: &[],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["GCPCluster"],
        site_fields: &["project", "credentialsRef.name", "credentialsRef.namespace"],
        sufficient_field: None,
        controller_namespace: "capg-system",
        is_account_in_login: false,
        vm_resource: None,
        place: |site| Place {
            account: field(site, "project").to_owned(),
            identity: field(site, "credentialsRef.name").to_owned(),
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    let mut declared_disks = 0;
    for disk in list_at(object.spec, "additionalDisks")? {
        declared_disks += usize::from(text_at(disk, "deviceType")? != "local-ssd");
    }
    Ok(VmFacts {
        declared_disks,
        zone: object
            .id
            .and_then(|id| id.split('/').nth(1))
            .map(str::to_owned),
        ..named(object.name)
    })
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let (secret, key, is_shared) = match site.get("credentialsRef.name") {
        Some(name) => (
            finder
                .own_secret(field(site, "credentialsRef.namespace"), name)
                .await?,
            "credentials",
            false,
        ),
        None => (
            finder
                .controllers_secret("capg-manager-bootstrap-credentials")
                .await?,
            "credentials.json",
            true,
        ),
    };
    let json = secret.required(key)?;
    // Any other type would have the auditor read a file, and send it away.
    if text(
        &serde_json::from_str::<Value>(json).unwrap_or_default(),
        "/type",
    ) != "service_account"
    {
        return Err(refusal(format!(
            "its Secret holds no service_account key; {GIVE_OWN}"
        )));
    }
    Ok(Login {
        is_shared,
        ..secret.login().with_key("service_account.json", json)
    })
}
