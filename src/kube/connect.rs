//! From a kubeconfig to a client.

use std::path::Path;
use std::time::Duration;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::client::Client;
use super::documents::ReadError;
use crate::model::{Failure, with_causes};

/// As kubectl: the flag, `KUBECONFIG`, `~/.kube/config`, and only then the pod's own account.
pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Client, Failure> {
    let is_named = kubeconfig.is_some() || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    let read = kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let config = match read {
        Err(KubeconfigError::FindPath | KubeconfigError::ReadConfig(..)) if !is_named && context.is_none() => {
            Config::incluster().map_err(|_| {
                Failure::Input("there is no kubeconfig, and this is not a pod; log in with oc, pass --kubeconfig, or audit files with --from".to_owned())
            })?
        }
        read => {
            let named = kubeconfig.map(|path| format!(" {}", path.display())).unwrap_or_default();
            let unusable = |error: KubeconfigError| Failure::Input(format!("cannot use the kubeconfig{named}: {}", explain(&error)));
            let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
            Config::from_custom_kubeconfig(read.map_err(unusable)?, &options).await.map_err(unusable)?
        }
    };
    open(config).map_err(|why| Failure::Input(format!("cannot use the kubeconfig: {why}")))
}

/// The kubeconfig came from a Secret, so it may not name a file or a program.
pub async fn connect_untrusted(kubeconfig: &str) -> Result<Client, ReadError> {
    let unusable = |why: String| ReadError::Failed(format!("its kubeconfig is unusable: {why}"));
    let kubeconfig = Kubeconfig::from_yaml(kubeconfig).map_err(|error| unusable(explain(&error)))?;
    let users = kubeconfig.auth_infos.iter().filter_map(|user| user.auth_info.as_ref());
    let runs_program = users.clone().any(|it| it.exec.is_some() || it.auth_provider.is_some());
    let names_file = users
        .clone()
        .any(|it| it.token_file.is_some() || it.client_certificate.is_some() || it.client_key.is_some())
        || kubeconfig.clusters.iter().filter_map(|it| it.cluster.as_ref()).any(|it| it.certificate_authority.is_some());
    if runs_program || names_file {
        return Err(unusable("it names a program or a file, and only embedded credentials are accepted".to_owned()));
    }
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    open(config.map_err(|error| unusable(explain(&error)))?).map_err(unusable)
}

fn open(mut config: Config) -> Result<Client, String> {
    config.connect_timeout = Some(Duration::from_secs(10));
    // A write must not be resent behind the guards' back; reads have their own retries.
    config.default_retry = false;
    let server = config.cluster_url.host().unwrap_or_default();
    let server = config.cluster_url.port().map_or(server.to_owned(), |port| format!("{server}:{port}"));
    let client = kube::Client::try_from(config).map_err(|error| with_causes(&error))?;
    Ok(Client::new(client, server))
}

/// A YAML error quotes the file, which holds credentials.
fn explain(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(_) => "it is not a kubeconfig, or not valid YAML".to_owned(),
        other => with_causes(other),
    }
}
