//! What a controller has logged about one Machine. Only `explain` reads it, and nothing stores it.

mod excerpt;
mod secrets;

pub use excerpt::Excerpt;
