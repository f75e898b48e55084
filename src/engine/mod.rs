//! A pass over a live cluster: collect, decide, verify, apply, and the ledger's store.

mod api_server;
mod apply;
mod collect;
mod events;
mod ledger_store;
mod live;
mod pass;
mod reading;
mod verify;

#[cfg(test)]
pub use api_server::{ApiServer, Listing};
pub use collect::Collector;
pub use live::Live;
pub use pass::{Auditor, Pass};
pub use reading::Reading;
