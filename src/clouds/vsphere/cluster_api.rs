//! Cluster API Provider vSphere, without its supervisor mode.

use serde::Deserialize;
use serde_json::Value;

use super::facts::PROVIDER;
use crate::clouds::cluster_api::finder::{Finder, Found, Login, refusal, text};
use crate::clouds::cluster_api::row::{CloudRow, Described, Place, Row, field, named};
use crate::clouds::fields::list_at;
use crate::model::{CloudError, Site, VmFacts};

pub const ROW: Row = Row {
    kind: "VSphereMachine",
    leaf: Some("VSphereVM"),
    finalizers: &[
        "vspheremachine.infrastructure.cluster.x-k8s.io",
        "vspherevm.infrastructure.cluster.x-k8s.io",
    ],
    claim_finalizer: Some("vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection"),
    id_fields: &["/spec/biosUUID"],
    site_fields: &["server", "thumbprint"],
    describe,
    cloud: Some(CloudRow {
        provider: PROVIDER,
        site_kinds: &["VSphereCluster"],
        site_fields: &[
            "server",
            "thumbprint",
            "identityRef.kind",
            "identityRef.name",
        ],
        sufficient_field: None,
        controller_namespace: "capv-system",
        is_account_in_login: false,
        vm_resource: None,
        place: |site| Place {
            account: server(site).to_owned(),
            identity: field(site, "identityRef.name").to_owned(),
            ..Place::default()
        },
        log_in: |finder, site| Box::pin(log_in(finder, site)),
    }),
};

/// The provider takes a host, or a whole URL.
fn server(site: &Site) -> &str {
    let named = field(site, "server").trim_start_matches("https://");
    named.split('/').next().unwrap_or(named)
}

fn describe(object: &Described<'_>) -> Result<VmFacts, String> {
    Ok(VmFacts {
        // It is the VM's instance UUID, until a move gives the VSphereVM a new UID.
        maker: object.is_leaf.then(|| object.uid.to_owned()),
        may_be_unmarked: true,
        declared_disks: list_at(object.spec, "dataDisks")?.len(),
        ..named(if object.is_leaf {
            object.name
        } else {
            object.owner
        })
    })
}

#[derive(Deserialize)]
struct Account {
    username: String,
    password: String,
}

async fn log_in(finder: &Finder<'_>, site: &Site) -> Result<Login, CloudError> {
    let (server, kind, name) = (
        server(site),
        field(site, "identityRef.kind"),
        field(site, "identityRef.name"),
    );
    let settings = finder.settings;
    // Whoever chose the server would otherwise be sent a password that is not theirs.
    if kind != "Secret" && settings.account != server && !settings.endpoints.contains_key(server) {
        return Err(refusal(format!(
            "its credentials are shared, and go to {server} only if that is clouds.vsphere.account, or a key of clouds.vsphere.endpoints, in the config file"
        )));
    }
    let (login, account) = match kind {
        "Secret" => {
            let secret = finder.own_secret("", name).await?;
            (secret.login(), account_in(&secret)?)
        }
        "VSphereClusterIdentity" => {
            let identity = allowed_identity(finder, name).await?;
            let secret = finder
                .secret_in(
                    finder.controller_namespace,
                    text(&identity, "/spec/secretName"),
                )
                .await?;
            (secret.login().through(&identity), account_in(&secret)?)
        }
        "" => {
            let secret = finder
                .controllers_secret("capv-manager-bootstrap-credentials")
                .await?;
            let account = serde_saphyr::from_str(secret.required("credentials.yaml")?);
            (
                secret.login().shared(),
                account.map_err(|_| refusal("credentials.yaml has no username and password"))?,
            )
        }
        _ => return Err(refusal(format!("{kind} is not a kind of identity"))),
    };
    let mut login = login
        .with_key(&format!("{server}.username"), &account.username)
        .with_key(&format!("{server}.password"), &account.password);
    // What to trust is a namespace's choice for its own password alone. With no thumbprint the provider verifies nothing.
    if !login.is_shared {
        login.tenant.thumbprint = site.get("thumbprint").cloned();
        login.tenant.is_unverified = login.tenant.thumbprint.is_none();
    }
    Ok(login)
}

fn account_in(secret: &Found) -> Result<Account, CloudError> {
    Ok(Account {
        username: secret.required("username")?.to_owned(),
        password: secret.required("password")?.to_owned(),
    })
}

/// With no `allowedNamespaces` it allows none, and with an empty selector all.
async fn allowed_identity(finder: &Finder<'_>, name: &str) -> Result<Value, CloudError> {
    let identity = finder.identity("VSphereClusterIdentity", "", name).await?;
    if identity.pointer("/status/ready") != Some(&Value::Bool(true)) {
        return Err(refusal(format!("identity {name} is not ready")));
    }
    let is_allowed = match identity
        .pointer("/spec/allowedNamespaces")
        .filter(|allowed| allowed.is_object())
    {
        None => false,
        Some(allowed) => match allowed.get("selector") {
            Some(selector) => finder.is_selected_by(selector).await?,
            None => true,
        },
    };
    finder.require(is_allowed, &identity)?;
    Ok(identity)
}
