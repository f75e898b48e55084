//! Kubernetes' own kinds, and those of OpenShift that describe the whole cluster.

pub mod csr;
pub mod node;
pub mod platform;
pub mod storage;
mod update;
pub mod workload;
