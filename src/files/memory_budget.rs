//! The limit on the memory that an audit of files may take, and the estimates that it is held to.

use std::alloc::System;

use cap::Cap;
use serde_json::Value;

use super::fault::Fault;
use super::limits::Size;

/// With what is being parsed meanwhile, and the program itself, that stays under 1 GiB.
const MOST_KEPT: usize = 640 << 20;

/// An estimate of what the objects, the VMs and the findings take so far.
#[derive(Default)]
pub struct MemoryBudget(usize);

impl MemoryBudget {
    pub const LIMIT: Size = Size(MOST_KEPT as u64);

    pub fn add(&mut self, bytes: usize) -> Result<(), Fault> {
        self.0 = self.0.saturating_add(bytes);
        self.check()
    }

    pub fn release(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes);
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.0.saturating_add(bytes) <= MOST_KEPT
    }

    pub fn check(&self) -> Result<(), Fault> {
        if self.has_room_for(0) {
            return Ok(());
        }
        Err(Fault::Broken(format!(
            "what it holds is over the limit of {} in memory; audit fewer clusters at a time, or leave out the pods",
            Self::LIMIT
        )))
    }
}

/// It sets no limit, and only counts.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// Makes a value from an object's JSON, and gives the memory that the value holds.
pub fn weigh<T>(source: &Value, make: impl FnOnce() -> T) -> (T, usize) {
    /// Messages are cut shorter than this, so a longer text is a name or an id, which a report repeats.
    const LONG: usize = 4096;
    const REPEATS: usize = 64;
    fn long_text(value: &Value) -> usize {
        match value {
            Value::String(text) if text.len() > LONG => text.len(),
            Value::Array(items) => items.iter().map(long_text).sum(),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| *key != "annotations")
                .map(|(_, field)| long_text(field))
                .sum(),
            _ => 0,
        }
    }

    let before = ALLOCATOR.allocated();
    let made = make();
    let held = ALLOCATOR.allocated().saturating_sub(before);
    let repeated = if held > LONG {
        held.min(long_text(source))
    } else {
        0
    };
    // The allocator's own overhead on many small strings is about a half.
    (made, held + held / 2 + REPEATS * repeated)
}
