//! What is read beyond the lists, and when.

pub mod after_lists;
pub mod before_write;
pub mod declared;
pub mod suspects;
