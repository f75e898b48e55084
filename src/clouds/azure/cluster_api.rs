//! Cluster API Provider Azure.

use super::facts::PROVIDER;
use crate::clouds::cluster_api::finder::{BareSelector, Finder, GIVE_OWN, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::{flag_at, list_at};
use crate::model::{CloudError, Infrastructure, ResourceKind, Site, VmFacts};

pub const ROW: Row = Row {
    kind: "AzureMachine",
    leaf: None,
    finalizers: &["azuremachine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &[],
    site_fields: &[],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["AzureCluster"],
        site_fields: &[
            "subscriptionID",
            "resourceGroup",
            "azureEnvironment",
            "identityRef.name",
            "identityRef.namespace",
        ],
        sufficient_field: None,
        controller_namespace: "capz-system",
        is_account_in_login: false,
        vm_resource: None,
        place: |site| Place {
            account: field(site, "resourceGroup").to_ascii_lowercase(),
            identity: field(site, "identityRef.name").to_owned(),
            infrastructure: Infrastructure {
                environment: field(site, "azureEnvironment").to_owned(),
                ..Infrastructure::default()
            },
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    // A Windows VM's name is shortened, and only its id tells how.
    let name = object
        .id
        .and_then(|id| id.rsplit('/').next())
        .unwrap_or(object.name);
    let mut leftovers = vec![(ResourceKind::Disk, format!("{name}_OSDisk"))];
    match list_at(object.spec, "networkInterfaces")?.len() {
        0 | 1 => leftovers.push((ResourceKind::Nic, format!("{name}-nic"))),
        count => leftovers
            .extend((0..count).map(|index| (ResourceKind::Nic, format!("{name}-nic-{index}")))),
    }
    if flag_at(object.spec, "allocatePublicIP")? {
        leftovers.push((ResourceKind::PublicIp, format!("pip-{name}")));
    }
    let is_windows = text(object.spec, "/osDisk/osType") == "Windows";
    let data_disks = list_at(object.spec, "dataDisks")?;
    let title = |disk| format!("data disk {name}_{}", text(disk, "/nameSuffix"));
    Ok(VmFacts {
        declared_disks: data_disks.len(),
        left_behind: data_disks.iter().map(title).collect(),
        leftovers,
        is_alias_exact: object.id.is_some() || !is_windows,
        ..named(name)
    })
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let home = site
        .get("identityRef.namespace")
        .map_or(finder.namespace, String::as_str);
    let identity = finder
        .identity(
            "AzureClusterIdentity",
            home,
            field(site, "identityRef.name"),
        )
        .await?;
    let is_allowed = finder.is_in_allowed_namespaces(&identity, BareSelector::SelectsNothing);
    finder.require(is_allowed.await?, &identity)?;
    let kind = text(&identity, "/spec/type");
    if !["ServicePrincipal", "ManualServicePrincipal"].contains(&kind) {
        return Err(refusal(format!(
            "its identity is of the type {kind}, and only a client secret can be borrowed; {GIVE_OWN}"
        )));
    }
    // Anybody can write an identity, so it vouches for no Secret but one beside it.
    if !["", home].contains(&text(&identity, "/spec/clientSecret/namespace")) {
        return Err(refusal(format!(
            "its identity's Secret is outside that identity's namespace, and is never read for it; {GIVE_OWN}"
        )));
    }
    let subscription = site
        .get("subscriptionID")
        .ok_or_else(|| refusal(format!("it names no subscription; {GIVE_OWN}")))?;
    let secret = finder
        .secret_in(home, text(&identity, "/spec/clientSecret/name"))
        .await?;
    let client_secret = secret.required("clientSecret")?;
    // With none, the login would fall back on the auditor's own token.
    if client_secret.trim().is_empty() {
        return Err(refusal("its client secret is empty"));
    }
    let login = secret
        .login()
        .through(&identity)
        .with_key("azure_subscription_id", subscription)
        .with_key("azure_tenant_id", text(&identity, "/spec/tenantID"))
        .with_key("azure_client_id", text(&identity, "/spec/clientID"))
        .with_key("azure_client_secret", client_secret);
    Ok(Login {
        version: format!("{} {subscription}", login.version),
        is_shared: home != finder.namespace,
        ..login
    })
}
