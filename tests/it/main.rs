//! Tests that drive the binary. Those marked `ignore` need the real servers that tests/run starts.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing, clippy::string_slice)]

mod clouds;
mod real_openstack;
mod real_vsphere;
mod support;
