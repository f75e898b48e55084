//! The objects that one `fix` is about, what its plan promises for each, and how far each has come.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::meta::ClusterId;
use super::step::StepId;
use super::vocabulary::Action;

#[derive(Debug, Clone)]
pub struct Member {
    pub id: String,
    pub name: String,
    pub promise: Result<Promise, NoPromise>,
}

#[derive(Debug, Clone)]
pub enum NoPromise {
    /// Nothing is wrong with it any longer, in these words.
    Well(String),
    Held(String),
}

#[derive(Debug, Clone)]
pub struct Promise {
    pub cluster: ClusterId,
    pub goal: Goal,
    pub actions: BTreeSet<Action>,
    /// Every step that may be taken for it.
    pub steps: Vec<StepId>,
    /// A controller does most of the work, so a hold may only mean that it has not yet finished.
    pub follows_controller: bool,
    /// These steps do not end its fault, and this is why the fix that would is held.
    pub leaves_held: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Goal {
    Gone,
    /// It is gone, and this MachineSet's new Machine is Ready.
    Replaced(String),
    Ready,
    /// The effect of each of these is there.
    Steps(Vec<StepId>),
}

/// What would keep back a fix that its guards allow.
#[derive(Debug, Clone)]
pub struct Hindrance {
    pub detail: String,
    /// None if time does not end it.
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// What the plan promised was seen to hold.
    Done(String),
    /// For what, and until when.
    Waiting(String, Timestamp),
    NotDone(String),
    /// Its next step was not in the plan.
    Unshown(StepId),
    /// It is a pause that hosts outside the plan, or held ones, still need.
    StaysPaused(String),
}

impl std::fmt::Display for Hindrance {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.until {
            Some(time) => write!(out, "{}, until {}", self.detail, super::time::clock(time)),
            None => out.write_str(&self.detail),
        }
    }
}
