//! Files that list VMs in place of a cloud.

mod exports;
mod file;

pub use file::InventoryFile;
#[cfg(fuzzing)]
pub use file::parse;
