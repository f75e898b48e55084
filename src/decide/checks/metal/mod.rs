//! What a bare-metal host adds to the checks of its Machine, and the checks of hosts themselves.

pub mod deletion;
pub mod host_unhealthy;
pub mod loss;
pub mod orphan_host;
pub mod provisioning;
pub mod trouble;
mod wiping;
