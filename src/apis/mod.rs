//! The Kubernetes APIs: how each one's objects are read into the model, and how they are written.

mod assembly;
pub mod cluster_api;
mod common;
mod core;
mod groups;
mod metal;
pub mod openshift;
mod parse;
mod parsed;
mod pause;
mod writes;

pub use assembly::{Assembly, replace, replace_chained};
pub use parse::{describe_malformed, parse};
pub use parsed::Parsed;
pub use writes::{approval_of, change_of};
