//! What the table of clouds holds for each one.

use serde_json::Value;

use super::access::Access;
use super::cloud::Opened;
use super::cluster_api::row::Row;
use super::export_format::Format;
use super::fields::Fields;
use crate::model::{Infrastructure, Location, PowerWords, Provider, State, VmFacts};

pub struct Adapter {
    pub provider: Provider,
    /// As Infrastructure's `platformStatus.type` spells it. It also starts the providerSpec's kind.
    pub platform: &'static str,
    pub scheme: &'static str,
    pub default_secret: &'static str,
    /// The VM's id, from what follows `scheme://` in a providerID.
    pub vm_id: fn(&str) -> Option<String>,
    pub ids: IdShape,
    /// The account and region that a VM's id reveals, if any.
    pub place_of: fn(&str) -> (String, String),
    pub state: fn(&str) -> State,
    pub power: PowerWords,
    pub facts: fn(&Fields<'_>) -> Result<VmFacts, String>,
    /// The endpoints and places in Infrastructure's `platformSpec` and `platformStatus`.
    pub infrastructure: fn(&Value, &Value) -> Infrastructure,
    /// Builds a client. It logs in at its first request.
    pub open: fn(&Access) -> Opened,
    /// Each region has its own login, and a wrong key cannot lock the account, so regions may log in at once.
    pub logs_in_by_region: bool,
    /// How its command-line tool lists VMs.
    pub export: Option<Format>,
    pub cluster_api: Option<Row>,
}

pub struct IdShape {
    pub fits: fn(&str) -> bool,
    /// An id that no VM has, in the same place as a real one. It takes that one, and a name that no VM has.
    pub unused: fn(&str, &str) -> String,
}

pub const UUIDS: IdShape = IdShape {
    fits: |id| uuid::Uuid::try_parse(id).is_ok(),
    unused: |_, _| {
        let random = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes());
        random.into_uuid().to_string()
    },
};

/// Paths that end in the VM's name.
pub const PATHS: IdShape = IdShape {
    fits: |id| id.contains('/'),
    unused: |real, name| {
        let (place, _) = real.rsplit_once('/').unwrap_or_default();
        format!("{place}/{name}")
    },
};

impl Adapter {
    /// Whether a providerID names this location's account, or a zone of its region.
    pub fn names_location(&self, provider_id: &str, location: &Location) -> bool {
        let provider_id = provider_id.to_ascii_lowercase();
        let path = provider_id.split_once("://").map_or("", |(_, path)| path);
        let (account, _) = (self.vm_id)(path)
            .map(|id| (self.place_of)(&id))
            .unwrap_or_default();
        let by_account = !account.is_empty() && account.eq_ignore_ascii_case(&location.account);
        let by_zone = !location.region.is_empty()
            && path
                .split('/')
                .any(|part| part.starts_with(&location.region));
        by_account || by_zone
    }
}

pub fn last_segment(path: &str) -> Option<String> {
    path.rsplit('/')
        .next()
        .filter(|id| !id.is_empty())
        .map(str::to_owned)
}

pub fn nothing_in_infrastructure(_spec: &Value, _status: &Value) -> Infrastructure {
    Infrastructure::default()
}

pub fn no_place(_id: &str) -> (String, String) {
    Default::default()
}
