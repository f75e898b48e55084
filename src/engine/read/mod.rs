//! Reads a live cluster and its clouds: the lists first, then whatever the decision still needs.

mod answers;
mod chains;
mod clouds;
mod collector;
mod credentials;
mod details;
mod discovery;
mod lists;
mod quota;
mod scopes;
mod separate;
mod turns;
mod workloads;

pub use collector::Collector;
pub use lists::Lists;
pub use separate::SharedReads;
pub use turns::by_turns;
pub use workloads::clusters_at_once;
