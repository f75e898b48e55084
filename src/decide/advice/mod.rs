//! What a person is told to do. Advice is a write too, so it passes the guards, and it is put together in one place.

mod choose;
mod manual;
pub mod way_past;

pub use choose::choose;
