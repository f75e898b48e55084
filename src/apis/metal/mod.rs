//! Bare metal, in both APIs: the hosts, and how a Machine names one.

pub mod claim;
mod host;

pub use host::RawHost;
