//! Cluster API Provider AWS.

use serde_json::Value;

use super::facts::PROVIDER;
use crate::clouds::access::Role;
use crate::clouds::cluster_api::finder::{BareSelector, Finder, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::{list_at, text_at};
use crate::model::{CloudError, Site, VmFacts};

const CONTROLLER_IDENTITY: &str = "AWSClusterControllerIdentity";
const STATIC_IDENTITY: &str = "AWSClusterStaticIdentity";
const ROLE_IDENTITY: &str = "AWSClusterRoleIdentity";

/// The provider itself would follow a cycle for ever.
const MOST_ROLES: usize = 5;

pub const ROW: Row = Row {
    kind: "AWSMachine",
    leaf: None,
    finalizers: &["awsmachine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &["/spec/instanceID"],
    site_fields: &[],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["AWSCluster", "AWSManagedControlPlane"],
        site_fields: &[
            "region",
            "identityRef.kind",
            "identityRef.name",
            "eksClusterName",
        ],
        sufficient_field: None,
        controller_namespace: "capa-system",
        is_account_in_login: false,
        vm_resource: None,
        place: |site| Place {
            region: field(site, "region").to_owned(),
            identity: field(site, "identityRef.name").to_owned(),
            mark: site.get("eksClusterName").cloned(),
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    let mut declared_devices = Vec::new();
    for volume in list_at(object.spec, "nonRootVolumes")? {
        declared_devices.push(text_at(volume, "deviceName")?.to_owned());
    }
    let name = match text_at(object.spec, "additionalTags.Name")? {
        "" => object.name,
        name => name,
    };
    let extras = [
        ("elasticIpPool", "its Elastic IP"),
        ("dynamicHostAllocation", "its dedicated host"),
    ];
    let is_asked_for = |field: &str| object.spec.get(field).is_some_and(Value::is_object);
    Ok(VmFacts {
        left_behind: extras
            .iter()
            .filter(|(field, _)| is_asked_for(field))
            .map(|(_, words)| (*words).to_owned())
            .collect(),
        maker: Some(format!("{}/{}", object.namespace, object.owner)),
        declared_disks: declared_devices.len(),
        declared_devices,
        ..named(name)
    })
}

/// Every identity on the way must allow the namespace.
async fn allowed_identity(
    finder: &Finder<'_>,
    kind: &str,
    name: &str,
) -> Result<Value, CloudError> {
    if ![CONTROLLER_IDENTITY, STATIC_IDENTITY, ROLE_IDENTITY].contains(&kind) {
        return Err(refusal(format!("{kind} is not a kind of identity")));
    }
    let identity = finder.identity(kind, "", name).await?;
    let is_allowed = finder.is_in_allowed_namespaces(&identity, BareSelector::IsUnset);
    finder.require(is_allowed.await?, &identity)?;
    Ok(identity)
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let (mut kind, mut name) = match field(site, "identityRef.kind") {
        "" => (CONTROLLER_IDENTITY.to_owned(), "default".to_owned()),
        kind => (kind.to_owned(), field(site, "identityRef.name").to_owned()),
    };
    if finder.is_hosted {
        return as_the_controller(finder).await;
    }
    let mut roles = Vec::new();
    let mut login = loop {
        let identity = allowed_identity(finder, &kind, &name).await?;
        match kind.as_str() {
            CONTROLLER_IDENTITY => break as_the_controller(finder).await?.through(&identity),
            STATIC_IDENTITY => {
                break with_static_keys(finder, &identity)
                    .await?
                    .through(&identity);
            }
            _ if roles.len() == MOST_ROLES => {
                return Err(refusal(format!(
                    "its chain of roles is longer than {MOST_ROLES}, or goes round"
                )));
            }
            _ => {}
        }
        kind = text(&identity, "/spec/sourceIdentityRef/kind").to_owned();
        name = text(&identity, "/spec/sourceIdentityRef/name").to_owned();
        roles.push(identity);
        if kind.is_empty() {
            break as_the_controller(finder).await?;
        }
    };
    for identity in roles.iter().rev() {
        login = login.through(identity);
        login.tenant.roles.push(role(identity));
    }
    Ok(login)
}

async fn as_the_controller(finder: &Finder<'_>) -> Result<Login, CloudError> {
    let secret = finder
        .controllers_secret("capa-manager-bootstrap-credentials")
        .await?;
    Ok(secret
        .login()
        .shared()
        .with_key("credentials", secret.required("credentials")?))
}

async fn with_static_keys(finder: &Finder<'_>, identity: &Value) -> Result<Login, CloudError> {
    let secret = finder
        .secret_in(
            finder.controller_namespace,
            text(identity, "/spec/secretRef"),
        )
        .await?;
    Ok(secret
        .login()
        .with_key("aws_access_key_id", secret.required("AccessKeyID")?)
        .with_key("aws_secret_access_key", secret.required("SecretAccessKey")?)
        .with_key(
            "aws_session_token",
            secret.optional("SessionToken").unwrap_or_default(),
        ))
}

/// As the provider assumes it: narrowed by its inline policy, and without `policyARNs`, which the provider never sends.
fn role(identity: &Value) -> Role {
    let session = match text(identity, "/spec/sessionName") {
        "" => "machine-auditor",
        name => name,
    };
    let plain = [
        ("RoleSessionName", session),
        ("ExternalId", text(identity, "/spec/externalID")),
        ("Policy", text(identity, "/spec/inlinePolicy")),
    ];
    let parameters: Vec<(String, String)> = plain
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect();
    Role {
        arn: text(identity, "/spec/roleARN").to_owned(),
        parameters,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_role_is_assumed_with_its_inline_policy_alone() {
        let identity =
            json!({"spec": {"inlinePolicy": "{}", "policyARNs": ["arn:aws:iam::1:policy/a"]}});
        let keys: Vec<String> = role(&identity)
            .parameters
            .into_iter()
            .map(|(key, _)| key)
            .collect();
        assert_eq!(keys, ["RoleSessionName", "Policy"]);
    }
}
