//! Finds a scope's credentials and the trust that goes with them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::engine::api_server::ApiServer;
use crate::kube::{Document, ReadError, Secret};
use crate::model::{CloudError, CloudErrorKind, CloudSettings, CredentialSource, Scope};

const LARGEST_FILE: u64 = 1 << 20;
/// Each by its namespace and name. Later ones win.
const CLOUD_CONFIGS: [(&str, &str); 2] = [
    ("openshift-config", "cloud-provider-config"),
    ("openshift-config-managed", "kube-cloud-config"),
];
/// Beside the machine controller, which mounts it as its whole trust store.
const TRUST_BUNDLE: &str = "mao-trusted-ca";
const TRUST_BUNDLE_KEY: &str = "ca-bundle.crt";

pub fn origin(scope: &Scope, settings: &CloudSettings) -> String {
    match &scope.credential.source {
        CredentialSource::Own => own_origin(settings),
        CredentialSource::OfCluster(identity) => format!("identity {}", identity.name),
        CredentialSource::Secret(name) => format!("Secret {}/{name}", scope.credential.namespace),
        CredentialSource::SecretElsewhere(path) => format!("Secret {path}"),
    }
}

pub fn own_origin(settings: &CloudSettings) -> String {
    format!(
        "the auditor's own credentials in {}",
        own_folder(settings).display()
    )
}

pub fn read_own(settings: &CloudSettings) -> Result<Secret, CloudError> {
    let folder = own_folder(settings);
    read_folder(folder).map_err(|error| {
        CloudError::credentials(format!("cannot read {}: {error}", folder.display()))
    })
}

fn own_folder(settings: &CloudSettings) -> &Path {
    settings.credentials_dir.as_deref().unwrap_or(Path::new(""))
}

pub async fn read(
    api: &dyn ApiServer,
    scope: &Scope,
    settings: &CloudSettings,
) -> Result<Secret, CloudError> {
    let name = match &scope.credential.source {
        CredentialSource::Secret(name) => name,
        CredentialSource::Own => return read_own(settings),
        CredentialSource::OfCluster(_) => {
            return Err(CloudError::credentials(
                "a Cluster's credentials are found through its objects",
            ));
        }
        CredentialSource::SecretElsewhere(_) => {
            return Err(CloudError::credentials(
                "the Secret is outside the Machine's namespace, and only that namespace is read",
            ));
        }
    };
    api.secret(&scope.credential.namespace, name)
        .await
        .map_err(|error| {
            let kind = if matches!(error, ReadError::Failed(_)) {
                CloudErrorKind::Unreachable
            } else {
                CloudErrorKind::Credentials
            };
            CloudError::new(
                kind,
                format!("cannot read {}: {error}", origin(scope, settings)),
            )
        })
}

/// A mounted Secret: one file a key, among the kubelet's own dot-folders.
fn read_folder(folder: &Path) -> std::io::Result<Secret> {
    let mut data = BTreeMap::new();
    let mut newest = UNIX_EPOCH;
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let metadata = std::fs::metadata(&path)?;
        if metadata.is_file()
            && metadata.len() <= LARGEST_FILE
            && let Some(key) = path.file_name().and_then(|name| name.to_str())
        {
            data.insert(
                key.to_owned(),
                String::from_utf8_lossy(&std::fs::read(&path)?)
                    .into_owned()
                    .into(),
            );
            newest = newest.max(metadata.modified()?);
        }
    }
    Ok(Secret {
        version: newest
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_nanos()
            .to_string(),
        data,
    })
}

async fn config_map(api: &dyn ApiServer, namespace: &str, name: &str) -> BTreeMap<String, String> {
    let map = api.get(Document::ConfigMap, namespace, name).await.ok();
    map.and_then(|mut map| serde_json::from_value(map.get_mut("data")?.take()).ok())
        .unwrap_or_default()
}

/// One that cannot be read is passed over: if its CA was needed, the TLS error will say so.
pub async fn cloud_config(
    api: &dyn ApiServer,
    machine_namespace: &str,
) -> BTreeMap<String, String> {
    let configs = CLOUD_CONFIGS.map(|(namespace, name)| config_map(api, namespace, name));
    let (configs, mut bundle) = futures::join!(
        futures::future::join_all(configs),
        config_map(api, machine_namespace, TRUST_BUNDLE)
    );
    configs
        .into_iter()
        .flatten()
        .chain(bundle.remove_entry(TRUST_BUNDLE_KEY))
        .collect()
}
