mod api;
mod cluster_api;
mod endpoint;
pub mod export;
mod facts;
mod instance;
mod keys;
mod replies;
mod signing;
mod status;

use crate::clouds::adapter::{self, Adapter};

pub const ADAPTER: Adapter = Adapter {
    provider: facts::PROVIDER,
    platform: "AWS",
    scheme: "aws",
    default_secret: "aws-cloud-credentials",
    vm_id: facts::vm_id,
    ids: facts::IDS,
    place_of: adapter::no_place,
    state: facts::state,
    power: facts::POWER,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
    logs_in_by_region: true,
    export: Some(export::FORMAT),
    cluster_api: Some(cluster_api::ROW),
};
