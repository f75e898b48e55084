//! Cluster API Provider Nutanix.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::facts::PROVIDER;
use crate::clouds::cluster_api::finder::{Finder, GIVE_OWN, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::model::{CloudError, Infrastructure, Site, VmFacts};

pub const ROW: Row = Row {
    kind: "NutanixMachine",
    leaf: None,
    finalizers: &[
        "infrastructure.cluster.x-k8s.io/nutanixmachine",
        "nutanixmachine.infrastructure.cluster.x-k8s.io",
    ],
    claim_finalizer: None,
    id_fields: &["/status/vmUUID"],
    site_fields: &[],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["NutanixCluster"],
        site_fields: &[
            "prismCentral.address",
            "prismCentral.port",
            "prismCentral.insecure",
            "prismCentral.credentialRef.name",
            "prismCentral.credentialRef.namespace",
            "prismCentral.additionalTrustBundle.data",
            "prismCentral.additionalTrustBundle.name",
            "prismCentral.additionalTrustBundle.namespace",
        ],
        sufficient_field: None,
        controller_namespace: "capx-system",
        place,
        is_account_in_login: true,
        vm_resource: None,
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    let declared_disks = super::facts::declared_disks(object.spec)?;
    // Old releases named the VM after the NutanixMachine, so with no id it could have either name.
    let name = match object.id {
        Some(_) => named(object.owner),
        None => VmFacts {
            is_alias_exact: object.name == object.owner,
            ..named(object.name)
        },
    };
    Ok(VmFacts {
        declared_disks,
        ..name
    })
}

fn place(site: &Site) -> Place {
    let port = site.get("prismCentral.port").map_or("9440", String::as_str);
    let address = site
        .get("prismCentral.address")
        .map(|address| format!("{address}:{port}"));
    let endpoint = address
        .iter()
        .map(|address| ("prism".to_owned(), format!("https://{address}")));
    Place {
        infrastructure: Infrastructure {
            endpoints: endpoint.collect(),
            ..Infrastructure::default()
        },
        account: address.unwrap_or_default(),
        identity: field(site, "prismCentral.credentialRef.name").to_owned(),
        ..Place::default()
    }
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let of_prism = |path: &str| field(site, &format!("prismCentral.{path}"));
    if of_prism("credentialRef.name").is_empty() {
        return Err(refusal(format!(
            "it names no credentials, and the controller's are not borrowed; {GIVE_OWN}"
        )));
    }
    let secret = finder
        .own_secret(
            of_prism("credentialRef.namespace"),
            of_prism("credentialRef.name"),
        )
        .await?;
    let mut login = secret
        .login()
        .with_key("credentials", secret.required("credentials")?);
    login.tenant.is_unverified = of_prism("insecure") == "true";
    login.tenant.ca = Some(match of_prism("additionalTrustBundle.name") {
        "" => of_prism("additionalTrustBundle.data").to_owned(),
        name => {
            finder.stay_within(
                of_prism("additionalTrustBundle.namespace"),
                &format!("ConfigMap {name}"),
            )?;
            bundle_in(&finder.config_map(name).await?)?
        }
    });
    Ok(login)
}

/// The provider's own templates put it under `binaryData`.
fn bundle_in(config_map: &Value) -> Result<String, CloudError> {
    if let Some(plain) = config_map.pointer("/data/ca.crt").and_then(Value::as_str) {
        return Ok(plain.to_owned());
    }
    let bytes = BASE64_STANDARD.decode(text(config_map, "/binaryData/ca.crt"));
    let bundle = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
    bundle.ok_or_else(|| refusal("its trust bundle's ca.crt is not text"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_trust_bundle_is_read_from_either_kind_of_data() {
        for config_map in [
            json!({"data": {"ca.crt": "PEM"}}),
            json!({"binaryData": {"ca.crt": "UEVN"}}),
        ] {
            assert_eq!(bundle_in(&config_map).unwrap(), "PEM");
        }
    }
}
