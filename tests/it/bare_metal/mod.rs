//! Bare metal: BareMetalHosts as the third record.

mod causes;
mod files;
mod fixes;
pub mod rack;
