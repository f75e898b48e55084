//! A person's `fix`: one plan for any number of objects, and the looks that see it through. Every write is a pass's
//! own, under the same guards as a daemon's.

mod follow;
mod plan;
mod preflight;
mod select;
mod standing;

pub use follow::Outcome;
pub use plan::{Batch, Order};
pub use preflight::hindrances;
