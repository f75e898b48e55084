mod api;
pub mod export;
mod facts;
mod instance;
mod login;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Gcp,
    platform: "GCP",
    scheme: "gce",
    default_secret: "gcp-cloud-credentials",
    vm_id: facts::vm_id,
    place_of: facts::place_of,
    state: facts::state,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
};
