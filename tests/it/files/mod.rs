//! `--from` and `--inventory`: whatever a support engineer is handed.

mod bundles;
mod capture_time;
mod clusters;
mod dumps;
mod layouts;
mod limits;
mod pasted;
mod saving;
mod whole;
