//! The connection to Prism Central, and what its two APIs have in common.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::clouds::access::Access;
use crate::clouds::http::{Http, Options, Reply, Resend, join};
use crate::model::{CloudError, CloudErrorKind, Disk, Instance};

pub const MARK_PREFIX: &str = "kubernetes-io-cluster-";
/// Cluster API's category, whose value is the cluster's name.
pub const MARK_KEY: &str = "KubernetesClusterName";
const API_KEY_HEADER: &str = "X-ntnx-api-key";

pub struct Prism {
    http: Http,
    url: Url,
    header: (&'static str, SecretString),
    /// Every request is a login, so none may follow one that was rejected.
    rejection: OnceLock<CloudError>,
    cluster: String,
    /// Its scope is a Cluster API Cluster's.
    pub is_of_cluster: bool,
}

impl Prism {
    pub fn new(access: &Access) -> Result<Self, CloudError> {
        let mut url = access.endpoint("prism")?.ok_or_else(|| {
            CloudError::credentials(
                "Infrastructure names no Prism Central; set clouds.nutanix.endpoints.prism",
            )
        })?;
        url.set_path("");
        let http = Http::new(access, Options::default())?;
        let entries: Vec<Value> =
            serde_json::from_str(access.required("credentials")?).unwrap_or_default();
        let header = entries.iter().find_map(|entry| authorization(entry, &http)).ok_or_else(|| {
            CloudError::credentials(
                "the key credentials must be a JSON list with a basic_auth or api_key for prismCentral",
            )
        })?;
        Ok(Self {
            http,
            url,
            header,
            rejection: OnceLock::new(),
            cluster: access.cluster.clone(),
            is_of_cluster: access.tenant.is_some(),
        })
    }

    pub fn uses_password(&self) -> bool {
        self.header.0 != API_KEY_HEADER
    }

    pub fn request(
        &self,
        method: Method,
        api: &[&str],
        path: &[&str],
    ) -> Result<RequestBuilder, CloudError> {
        let request = self
            .http
            .request(method, join(&self.url, &[api, path].concat())?);
        Ok(request
            .header(self.header.0, self.header.1.expose_secret())
            .header("Accept", "application/json"))
    }

    pub async fn get(&self, api: &[&str], path: &[&str]) -> Result<Reply, CloudError> {
        let request = self.request(Method::GET, api, path)?;
        self.send(request, Resend::OnFailure).await
    }

    pub async fn send(
        &self,
        request: RequestBuilder,
        resend: Resend<'_>,
    ) -> Result<Reply, CloudError> {
        if let Some(rejection) = self.rejection.get() {
            return Err(rejection.clone());
        }
        let reply = self.http.send(request, resend).await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            return Err(self
                .rejection
                .get_or_init(|| reply.error_of(CloudErrorKind::LoginRejected))
                .clone());
        }
        Ok(reply)
    }

    /// Takes the keys and values of the VM's categories. A VM that this cluster only shares is not its own.
    pub fn mark<'a>(
        &self,
        vm: Instance,
        categories: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Instance {
        let marks = categories.filter_map(|(key, value)| {
            let by_prefix = key
                .strip_prefix(MARK_PREFIX)
                .filter(|cluster| value == "owned" || *cluster != self.cluster);
            by_prefix.or((key == MARK_KEY).then_some(value))
        });
        vm.marked(&self.cluster, marks)
    }
}

fn authorization(entry: &Value, http: &Http) -> Option<(&'static str, SecretString)> {
    let field = |key: &str| {
        entry
            .pointer("/data/prismCentral")?
            .get(key)?
            .as_str()
            .filter(|text| !text.is_empty())
    };
    let concealed = |key: &str| field(key).inspect(|secret| http.conceal(secret));
    match entry.get("type")?.as_str()? {
        "basic_auth" => {
            let pair = BASE64_STANDARD.encode(format!(
                "{}:{}",
                field("username")?,
                concealed("password")?
            ));
            http.conceal(&pair);
            Some(("Authorization", format!("Basic {pair}").into()))
        }
        "api_key" => Some((API_KEY_HEADER, concealed("apiKey")?.into())),
        _ => None,
    }
}

/// Other names could mean something to a filter, so they are searched for in the whole list.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
}

/// A disk as either API describes it.
pub struct Attachment<'a> {
    pub id: Option<&'a str>,
    pub address: (Option<&'a str>, Option<u32>),
    pub volume_group: Option<&'a str>,
    pub is_vm_disk: bool,
}

impl Attachment<'_> {
    /// None for the boot disk, which the provider puts first on the SCSI bus.
    pub fn data_disk(self) -> Option<Disk> {
        let made_with_vm = self.is_vm_disk && self.volume_group.is_none();
        let name = match self.volume_group {
            Some(group) => format!("of volume group {group}"),
            None => self.id.unwrap_or("without an id").to_owned(),
        };
        (!made_with_vm || self.address != (Some("SCSI"), Some(0)))
            .then_some(Disk::new(name, made_with_vm))
    }
}
