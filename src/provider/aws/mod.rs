mod api;
mod endpoint;
pub mod export;
mod facts;
mod instance;
mod keys;
mod xml;

use super::Row;
use crate::model::Provider;

pub const ROW: Row = Row {
    provider: Provider::Aws,
    platform: "AWS",
    scheme: "aws",
    default_secret: "aws-cloud-credentials",
    vm_id: facts::vm_id,
    place_of: super::no_place,
    state: facts::state,
    facts: facts::facts,
    infrastructure: facts::infrastructure,
    open: api::open,
};
