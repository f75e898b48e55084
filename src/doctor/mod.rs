//! `doctor`: proves the permissions, the clouds and the guards before an incident needs them. It changes nothing.

mod checkup;
mod locations;
mod paging;
mod permissions;
mod read_only;
mod workers;

pub use checkup::Doctor;
