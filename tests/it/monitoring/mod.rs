//! The metrics, alerts and dashboard, on real Prometheus, Alertmanager and Pushgateway.

mod dashboard;
mod fast_forward;
mod healing;
mod paging;
mod push;
mod rules;
mod stack;
