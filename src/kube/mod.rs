//! Kubernetes itself: the client, the table of kinds, what all objects share, and the Lease.

mod access;
mod change;
mod client;
mod clock;
mod connect;
mod contexts;
mod documents;
pub mod kinds;
mod lease;
mod lists;
mod logs;
pub mod meta;
mod objects;
mod origin;
mod paths;
mod permission;
mod review;
mod silence;
pub mod taint;
mod untrusted;

pub use change::{Change, Patch};
pub use client::{Client, Secret};
pub use connect::connect;
pub use contexts::{Contexts, Route};
pub use documents::{Document, Documents, ReadError};
pub use lease::Lease;
pub use objects::{Objects, Wanted};
pub use permission::Permission;
pub use review::Review;
pub use untrusted::connect_untrusted;
