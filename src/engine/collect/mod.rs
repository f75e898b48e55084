//! Reads a live cluster and its clouds: the lists first, then whatever the decision still needs.

mod answers;
mod clouds;
mod collector;
mod credentials;
mod follow_up;
mod lists;
mod quota;
mod scopes;
mod workloads;

pub use collector::Collector;
