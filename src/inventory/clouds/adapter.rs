//! What the table of clouds holds for each one.

use serde_json::Value;

use super::access::Access;
use super::cloud::Opened;
use super::fields::Fields;
use crate::model::{Infrastructure, Provider, State, VmFacts};

pub struct Adapter {
    pub provider: Provider,
    /// As Infrastructure's `platformStatus.type` spells it. It also starts the providerSpec's kind.
    pub platform: &'static str,
    pub scheme: &'static str,
    pub default_secret: &'static str,
    /// The VM's id, from what follows `scheme://` in a providerID.
    pub vm_id: fn(&str) -> Option<String>,
    /// The account and region that a VM's id reveals, if any.
    pub place_of: fn(&str) -> (String, String),
    pub state: fn(&str) -> State,
    pub facts: fn(&Fields<'_>) -> Result<VmFacts, String>,
    /// The endpoints and places in Infrastructure's `platformSpec` and `platformStatus`.
    pub infrastructure: fn(&Value, &Value) -> Infrastructure,
    /// Builds a client. It logs in at its first request.
    pub open: fn(&Access) -> Opened,
}

pub fn last_segment(path: &str) -> Option<String> {
    path.rsplit('/').next().filter(|id| !id.is_empty()).map(str::to_owned)
}

pub fn nothing_in_infrastructure(_spec: &Value, _status: &Value) -> Infrastructure {
    Infrastructure::default()
}

pub fn no_place(_id: &str) -> (String, String) {
    Default::default()
}
