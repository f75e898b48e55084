//! Tests that drive the binary. Those marked `ignore` need the real servers that tests/run starts.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice
)]

mod advice;
mod architecture;
mod bare_metal;
mod browser;
mod by_hand;
mod chains;
mod checks;
mod clouds;
mod cluster_api;
mod contract;
mod deployment;
mod doctor;
mod exports;
mod files;
mod fleet;
mod hazards;
mod health;
mod hosts;
mod hosts_live;
mod live;
mod monitoring;
mod night;
mod output;
mod pages;
mod real_aws;
mod real_controllers;
mod real_openstack;
mod real_vsphere;
mod reports;
mod samples;
mod stories;
mod support;
mod tickets;
mod weather;
