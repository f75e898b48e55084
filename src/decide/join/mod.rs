//! Lines up each Machine with its Node and its VM, and finds what belongs to none.

mod build;
mod cluster;
mod forecast;
mod holds;
mod host;
mod identifiers;
mod index;
mod lookalikes;
mod loose;
mod matches;
mod metal;
mod ownerless;
mod parts;
mod proof;
mod relevant;
mod scope_view;
pub mod storage;
mod tally;
mod target;
mod waiver;

pub use build::join;
pub use cluster::Cluster;
pub use forecast::{Change, Forecast};
pub use holds::{hold_on_metal_host, hold_on_node, machine_set_query};
pub use host::{Form, Host, Metal, Vm};
pub use matches::{Match, Matches};
pub use parts::{NextPart, next_part};
pub use proof::NODE_NOTICES_WITHIN;
pub use relevant::{keep_relevant, share_file};
pub use scope_view::{ScopeView, Seen};
pub use target::Target;
pub use waiver::{UNPROVEN_LOCATION, Waiver};
