//! What a later release stored, and this one does not know.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One of the vocabulary's words, or a later release's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Word<T> {
    Known(T),
    Unknown(String),
}

impl<T> From<T> for Word<T> {
    fn from(word: T) -> Self {
        Self::Known(word)
    }
}

impl<T: PartialEq> Word<T> {
    pub fn is(&self, word: T) -> bool {
        *self == Self::Known(word)
    }
}

impl<T: fmt::Display> fmt::Display for Word<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(word) => word.fmt(out),
            Self::Unknown(word) => word.fmt(out),
        }
    }
}

/// None for a file that was understood whole. Only `formats` looks inside.
pub type Unknowns = Option<Arc<AsRead>>;

#[derive(Debug, PartialEq)]
pub struct AsRead {
    pub found: Value,
    pub understood: Value,
}
