//! What is shown beside the findings. No write rests on any of it.

pub mod asked;
pub mod goals;
pub mod groups;
pub mod lineage;
pub mod records;
pub mod rehearsal;
pub mod summary;
mod unseen;
