//! From a kubeconfig that a namespace's owner wrote to a client that can be turned against nothing else.

use std::net::SocketAddr;

use http::Uri;
use http::header::{HOST, HeaderValue};
use kube::config::{Config, Kubeconfig};

use super::client::Client;
use super::connect::{choose, explain, open};
use super::documents::ReadError;
use crate::reach::{self, Reach, TO_ALLOW};

/// HyperShift names its API server by a Service's short name, which resolves only in that Service's namespace.
const HOSTED_SERVER: &str = "kube-apiserver";

/// `namespace` is that of the Secret that held the kubeconfig.
pub async fn connect_untrusted(
    kubeconfig: &str,
    namespace: &str,
    reach: Reach,
) -> Result<Client, ReadError> {
    let client = async {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig).map_err(|error| explain(&error))?;
        refuse_what_reaches_in(&kubeconfig, reach)?;
        let mut config = choose(kubeconfig, None)
            .await
            .map_err(|error| explain(&error))?;
        config.cluster_url = as_seen_from_outside(&config.cluster_url, namespace)?;
        if reach != Reach::Anywhere {
            pin_address(&mut config, reach).await?;
        }
        open(config)
    };
    let unusable = |why: String| ReadError::Failed(format!("its kubeconfig is unusable: {why}"));
    client.await.map(Client::distrusting).map_err(unusable)
}

fn refuse_what_reaches_in(kubeconfig: &Kubeconfig, reach: Reach) -> Result<(), String> {
    let users = || {
        kubeconfig
            .auth_infos
            .iter()
            .filter_map(|user| user.auth_info.as_ref())
    };
    let clusters = || {
        kubeconfig
            .clusters
            .iter()
            .filter_map(|cluster| cluster.cluster.as_ref())
    };
    let runs_program = users().any(|user| user.exec.is_some() || user.auth_provider.is_some());
    let names_file = users().any(|user| {
        user.token_file.is_some() || user.client_certificate.is_some() || user.client_key.is_some()
    }) || clusters().any(|cluster| cluster.certificate_authority.is_some());
    if runs_program || names_file {
        return Err(
            "it names a program or a file, and only embedded credentials are accepted".to_owned(),
        );
    }
    for proxy in clusters()
        .filter_map(|cluster| cluster.proxy_url.as_deref())
        .filter(|url| !url.is_empty())
    {
        let url: Uri = proxy.parse().map_err(|_| "its proxy-url is not a URL")?;
        let is_on_loopback = url
            .host()
            .and_then(reach::literal)
            .is_some_and(|address| address.is_loopback());
        if !(reach == Reach::Anywhere || (reach == Reach::Loopback && is_on_loopback)) {
            return Err(format!("it names a proxy; {TO_ALLOW}"));
        }
    }
    Ok(())
}

fn with_authority(url: &Uri, authority: &str) -> Result<Uri, String> {
    let mut parts = url.clone().into_parts();
    parts.authority = authority.parse().ok();
    Uri::from_parts(parts).map_err(|_| "its server is not a URL".to_owned())
}

fn as_seen_from_outside(url: &Uri, namespace: &str) -> Result<Uri, String> {
    if url.host() != Some(HOSTED_SERVER) {
        return Ok(url.clone());
    }
    with_authority(
        url,
        &format!("{HOSTED_SERVER}.{namespace}.svc:{}", port_of(url)),
    )
}

fn port_of(url: &Uri) -> u16 {
    url.port_u16()
        .unwrap_or(if url.scheme_str() == Some("http") {
            80
        } else {
            443
        })
}

/// Checks where the server's name leads, and makes the client go there whatever the name comes to mean.
async fn pin_address(config: &mut Config, reach: Reach) -> Result<(), String> {
    let url = config.cluster_url.clone();
    let (host, port) = (url.host().unwrap_or_default(), port_of(&url));
    if let Some(address) = reach::literal(host) {
        return reach.check(address);
    }
    // A proxy resolves the name itself.
    if config.proxy_url.is_some() {
        return Ok(());
    }
    let address = first_that_answers(&reach.resolve(host, port).await?).await;
    let address = address.map_err(|error| format!("cannot reach {host}:{port}: {error}"))?;
    let header =
        HeaderValue::from_str(&format!("{host}:{port}")).map_err(|_| "its server is not a URL")?;
    config.headers.push((HOST, header));
    config
        .tls_server_name
        .get_or_insert_with(|| host.to_owned());
    config.cluster_url = with_authority(&url, &address.to_string())?;
    Ok(())
}

async fn first_that_answers(addresses: &[SocketAddr]) -> std::io::Result<SocketAddr> {
    match addresses {
        [only] => Ok(*only),
        [] => Err(std::io::ErrorKind::AddrNotAvailable.into()),
        several => {
            let attempts = several
                .iter()
                .map(|address| Box::pin(tokio::net::TcpStream::connect(address)));
            futures::future::select_ok(attempts).await?.0.peer_addr()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hosted_control_planes_short_name_is_completed() {
        for (named, dialled) in [
            (
                "https://kube-apiserver:6443",
                "https://kube-apiserver.clusters-a.svc:6443/",
            ),
            (
                "https://kube-apiserver:2040",
                "https://kube-apiserver.clusters-a.svc:2040/",
            ),
            (
                "https://kube-apiserver.example:6443/k8s/c-1",
                "https://kube-apiserver.example:6443/k8s/c-1",
            ),
        ] {
            assert_eq!(
                as_seen_from_outside(&named.parse().unwrap(), "clusters-a")
                    .unwrap()
                    .to_string(),
                dialled
            );
        }
    }
}
