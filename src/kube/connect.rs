//! From a kubeconfig to a client.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use kube::Config;
use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::client::Client;
use super::origin::{KubeconfigFile, Origin};

use crate::model::{Failure, text, with_causes};

pub(super) fn read(path: Option<&Path>) -> Result<Kubeconfig, KubeconfigError> {
    path.map_or_else(Kubeconfig::read, Kubeconfig::read_from)
}

fn digest(kubeconfig: &Kubeconfig) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(kubeconfig)
        .unwrap_or_default()
        .hash(&mut hasher);
    let clusters = kubeconfig.clusters.iter().flat_map(|named| &named.cluster);
    let users = kubeconfig
        .auth_infos
        .iter()
        .flat_map(|named| &named.auth_info);
    let authorities = clusters.map(|cluster| &cluster.certificate_authority);
    let identities = users.flat_map(|user| [&user.client_certificate, &user.client_key]);
    for path in authorities.chain(identities).flatten() {
        std::fs::read(path).ok().hash(&mut hasher);
    }
    hasher.finish()
}

pub(super) async fn choose(
    kubeconfig: Kubeconfig,
    context: Option<String>,
) -> Result<Config, KubeconfigError> {
    Config::from_custom_kubeconfig(
        kubeconfig,
        &KubeConfigOptions {
            context,
            ..KubeConfigOptions::default()
        },
    )
    .await
}

/// As kubectl: the flag, `KUBECONFIG`, `~/.kube/config`, and only then the pod's own account.
pub async fn connect(path: Option<&Path>, context: Option<&str>) -> Result<Client, Failure> {
    let is_named =
        path.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    let (config, origin) = match read(path) {
        Err(KubeconfigError::FindPath | KubeconfigError::ReadConfig(..))
            if !is_named && context.is_none() =>
        {
            let nowhere = "there is no kubeconfig, and this is not a pod; log in with oc, pass --kubeconfig, or audit files with --from";
            (
                Config::incluster().map_err(|_| Failure::Input(nowhere.to_owned()))?,
                Origin::Pod,
            )
        }
        read => {
            let named = path
                .map(|path| format!(" {}", path.display()))
                .unwrap_or_default();
            let unusable = |error: KubeconfigError| {
                Failure::Input(format!(
                    "cannot use the kubeconfig{named}: {}",
                    explain(&error)
                ))
            };
            let kubeconfig = read.map_err(unusable)?;
            let context = context
                .map(str::to_owned)
                .or(kubeconfig.current_context.clone());
            let digest = digest(&kubeconfig).into();
            let config = choose(kubeconfig, context.clone())
                .await
                .map_err(unusable)?;
            let file = KubeconfigFile {
                path: path.map(Path::to_owned),
                context,
                server: config.cluster_url.clone(),
                digest,
            };
            (config, Origin::Kubeconfig(file))
        }
    };
    let mut client =
        open(config).map_err(|why| Failure::Input(format!("cannot use the kubeconfig: {why}")))?;
    client.origin = Some(origin);
    Ok(client)
}

impl Client {
    /// Opens the client anew if its files have changed or it has stopped working, which also runs a login program again.
    /// If the files cannot be used, as while they are being written, the client keeps what it has.
    pub async fn reload(&self) {
        let config = match &self.origin {
            Some(Origin::Pod) if self.needs_reopening() => {
                Config::incluster().map_err(|error| with_causes(&error))
            }
            Some(Origin::Pod) | None => return,
            Some(Origin::Kubeconfig(file)) => {
                let Ok(kubeconfig) = read(file.path.as_deref()) else {
                    return;
                };
                let new_digest = digest(&kubeconfig);
                let has_changed = file.digest.swap(new_digest, Ordering::Relaxed) != new_digest;
                if !has_changed && !self.needs_reopening() {
                    return;
                }
                file.config(kubeconfig).await
            }
        };
        match config.and_then(open) {
            Ok(reopened) => self.take_credentials_of(&reopened),
            Err(why) => tracing::warn!(
                "cannot use the kubeconfig as it is now, so the old one stays in use: {why}"
            ),
        }
    }
}

impl KubeconfigFile {
    async fn config(&self, kubeconfig: Kubeconfig) -> Result<Config, String> {
        let config = choose(kubeconfig, self.context.clone()).await;
        let config = config.map_err(|error| explain(&error))?;
        if config.cluster_url != self.server {
            return Err("its context now names another server; restart to use that".to_owned());
        }
        Ok(config)
    }
}

pub(super) fn open(mut config: Config) -> Result<Client, String> {
    config.connect_timeout = Some(Duration::from_secs(10));
    // A write must not be resent behind the guards' back; reads have their own retries.
    config.default_retry = false;
    let server = config.cluster_url.host().unwrap_or_default();
    let server = config
        .cluster_url
        .port()
        .map_or(server.to_owned(), |port| format!("{server}:{port}"));
    let client = kube::Client::try_from(config).map_err(|error| explain_login(&error))?;
    Ok(Client::new(client, server))
}

/// A YAML error quotes the file, which holds credentials.
pub(super) fn explain(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(_) => "it is not a kubeconfig, or not valid YAML".to_owned(),
        other => with_causes(other),
    }
}

/// What a login program prints on stdout may be a token, so only its complaint is passed on.
fn explain_login(error: &kube::Error) -> String {
    match error {
        kube::Error::Auth(AuthError::AuthExecRun { cmd, out }) => {
            let complaint = text::clip(&String::from_utf8_lossy(&out.stderr));
            let line = format!("{cmd} failed ({}): {complaint}", out.status);
            line.trim_end_matches([':', ' ']).to_owned()
        }
        kube::Error::Auth(AuthError::AuthExecParse(_)) => {
            "its login program printed something other than a credential".to_owned()
        }
        other => with_causes(other),
    }
}
