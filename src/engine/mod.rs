//! A pass over a live cluster: read, decide, write, and remember.

mod api_server;
mod auditor;
mod batch;
mod chronicle;
mod cluster;
mod live;
mod outcome;
mod pace;
mod pass;
mod read;
mod reading;
mod stores;
mod write;

pub use api_server::{ApiServer, Listing};
pub use auditor::Auditor;
pub use batch::{Batch, Order, Outcome, hindrances};
pub use outcome::Pass;
pub use pace::Pace;
pub use pass::Passes;
pub use read::Collector;
pub use reading::Reading;
pub use stores::{HISTORY_NAME, LEDGER_NAME, name_for, own_namespace, read_history, read_ledgers};
