//! Reads a live cluster and its clouds: the lists first, then whatever the decision still needs.

mod answers;
mod chains;
mod clouds;
mod collector;
mod credentials;
mod discovery;
mod follow_up;
mod lists;
mod managed;
mod quota;
mod scopes;
mod turns;
mod workloads;

pub use collector::Collector;
pub use lists::Lists;
pub use managed::Turns;
pub use turns::by_turns;
pub use workloads::CLUSTERS_AT_ONCE;
