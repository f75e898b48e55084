//! The metrics, alerts and dashboards, on real Prometheus, Alertmanager and Pushgateway.

mod dashboards;
mod fast_forward;
mod healing;
mod paging;
mod push;
mod rules;
pub mod stack;
