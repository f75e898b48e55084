//! A pass over a live cluster: collect, decide, verify, apply, and the ledger's store.

mod api_server;
mod apply;
mod auditor;
mod collect;
mod config_map;
mod events;
mod fixing;
mod history_store;
mod ledger_store;
mod live;
mod managed;
mod pass;
mod reading;
mod trace;
mod verify;
mod waiting;

pub use api_server::{ApiServer, Listing};
pub use auditor::Auditor;
pub use collect::Collector;
pub use history_store::{HISTORY_NAME, read_history};
pub use ledger_store::{LEDGER_NAME, name_for, own_namespace};
pub use live::Live;
pub use pass::Pass;
pub use reading::Reading;
