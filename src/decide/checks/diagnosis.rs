//! Why a deletion is stuck, in words.

use crate::model::{Advice, Reason};

pub struct Diagnosis {
    pub summary: String,
    /// The thing in the way.
    pub blocker: String,
    pub reason: Option<Reason>,
    pub advice: Advice,
    pub evidence: Vec<String>,
    /// Waiting cannot end it.
    pub is_hopeless: bool,
}

impl Diagnosis {
    pub fn new(
        summary: impl Into<String>,
        blocker: impl Into<String>,
        advice: impl Into<Advice>,
    ) -> Self {
        Self {
            summary: summary.into(),
            blocker: blocker.into(),
            advice: advice.into(),
            evidence: Vec::new(),
            reason: None,
            is_hopeless: false,
        }
    }
}
