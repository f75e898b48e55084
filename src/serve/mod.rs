//! Running unattended: the daemon with its schedule and routes, and the Pushgateway.

mod board;
mod connections;
mod daemon;
mod listen;
mod push;
mod routes;
mod schedule;
mod scrapers;
mod secure;

pub use daemon::Daemon;
pub use push::Gateway;
pub use schedule::Schedule;
pub use secure::SecureMetrics;
