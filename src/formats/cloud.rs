//! The stored form of scopes and of what they answered.

use std::collections::{BTreeMap, BTreeSet};

use super::stored::{Stored, stored_enum, stored_struct};
use crate::model::{
    self, CredentialSource, NamespacedName, Provider, ResourceKind, State, Timestamp,
};

stored_struct!(Scope {
    provider: Provider,
    namespace: String,
    /// A Secret's name, or `namespace/name` for one elsewhere. Empty for the auditor's own credentials.
    secret: String,
    account: String,
    region: String,
    /// The one Cluster that it serves. `secret` is then the name of that one's identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shared: bool,
});

impl Stored<model::Scope> for Scope {
    fn store(scope: &model::Scope) -> Self {
        let model::Scope {
            location,
            credential,
        } = scope;
        Self {
            provider: location.provider,
            namespace: credential.namespace.clone(),
            secret: match &credential.source {
                CredentialSource::Own => String::new(),
                CredentialSource::Secret(name) => name.clone(),
                CredentialSource::SecretElsewhere(path) => path.to_string(),
                CredentialSource::OfCluster(identity) => identity.name.clone(),
            },
            account: location.account.clone(),
            region: location.region.clone(),
            cluster: scope.identity().map(|identity| identity.cluster.clone()),
            shared: scope.is_shared(),
        }
    }

    fn load(self) -> model::Scope {
        let Self {
            provider,
            namespace,
            secret,
            account,
            region,
            cluster,
            shared,
        } = self;
        let source = match (cluster, secret) {
            (Some(cluster), name) => CredentialSource::OfCluster(model::ClusterIdentity {
                cluster,
                name,
                is_shared: shared,
            }),
            (None, empty) if empty.is_empty() => CredentialSource::Own,
            (None, path) if path.contains('/') => {
                CredentialSource::SecretElsewhere(NamespacedName::from_path(&path))
            }
            (None, name) => CredentialSource::Secret(name),
        };
        model::Scope {
            location: model::Location {
                provider,
                account,
                region,
            },
            credential: model::Credential { namespace, source },
        }
    }
}

stored_struct!(Inventory for model::Inventory {
    scope: Option<Scope>,
    origin: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    credentials_version: String,
    #[serde(rename = "trouble")]
    error: Option<CloudError>,
    instances: Vec<Instance>,
    resources: Vec<Resource>,
    #[serde(rename = "resourceTrouble")]
    resource_error: Option<CloudError>,
    #[serde(default)]
    listed_kinds: BTreeSet<ResourceKind>,
    #[serde(default)]
    notes: ListingNotes,
    by_id: BTreeMap<String, Answer>,
    by_name: BTreeMap<String, Answer>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    activity: BTreeMap<String, Activity>,
});

stored_struct!(Activity for model::Activity {
    operations: Vec<Operation>,
    host_fault: Option<String>,
    error: Option<CloudError>,
});

stored_struct!(Operation for model::Operation {
    at: Option<Timestamp>,
    name: String,
    by: String,
    failure: Option<String>,
});

stored_struct!(Hypervisor for model::Hypervisor {
    name: String,
    fault: Option<String>,
});

stored_struct!(ListingNotes for model::ListingNotes {
    terminated: BTreeSet<String>,
    #[serde(default)]
    last_words: BTreeMap<String, String>,
    power_error: Option<CloudError>,
    #[serde(default)]
    marks_error: Option<CloudError>,
    unreachable_zones: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    hypervisors: BTreeMap<String, Hypervisor>,
});

impl Default for ListingNotes {
    fn default() -> Self {
        Self::store(&model::ListingNotes::default())
    }
}

stored_enum!(Answer for model::Answer, "camelCase" {
    Present(found: Vec<Instance>),
    Absent,
    Unknown(error: CloudError),
});

stored_struct!(Instance for model::Instance {
    id: String,
    incarnation: String,
    name: String,
    state: State,
    native_state: String,
    owned: Option<bool>,
    other_cluster: Option<String>,
    machine_uid: Option<String>,
    managed_by: Option<String>,
    control_plane: bool,
    created: Option<Timestamp>,
    template: Option<bool>,
    protected: bool,
    must_power_off: bool,
    data_disks: Option<Vec<Disk>>,
    fault: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    hypervisor: Option<String>,
    #[serde(default)]
    addresses: Vec<String>,
});

stored_struct!(Disk for model::Disk {
    name: String,
    made_with_vm: bool,
    #[serde(default)]
    device: Option<String>,
    #[serde(default)]
    is_snapshot: bool,
});

stored_struct!(Resource for model::Resource {
    kind: ResourceKind,
    id: String,
    name: String,
    named_for: Option<String>,
    owned: bool,
    other_cluster: Option<String>,
    attached_to: Option<String>,
    #[serde(default)]
    part_of: Option<String>,
    #[serde(default)]
    is_up: bool,
    #[serde(default)]
    is_vip: bool,
    #[serde(default)]
    addresses: Vec<String>,
    created: Option<Timestamp>,
});

stored_struct!(CloudError for model::CloudError {
    kind: CloudErrorKind,
    detail: String,
});

stored_enum!(CloudErrorKind for model::CloudErrorKind {
    LoginRejected,
    Credentials,
    NoSuchLocation,
    Unreachable,
    Untrusted,
    Throttled,
    Incomplete,
    NotSent,
});
