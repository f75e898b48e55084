//! The auditor's own objects: the ledgers with their Leases, and the history.

mod config_map;
mod history;
mod ledger;
mod pruning;

pub use history::{HISTORY_NAME, HistoryStore, read_history};
pub use ledger::{LEDGER_NAME, LedgerStore, name_for, own_namespace, read_ledgers};
pub use pruning::{clusters_with_departures, prune_ledgers};
