//! A snapshot is one object, and far larger than any of a cluster's, so it has limits of its own.

use crate::files::{Fault, MemoryBudget, Size, Text};
use crate::formats::snapshot::{self, Capture, SNAPSHOT_KIND};

const LARGEST: usize = 192 << 20;
const MOST_VALUES: usize = 10_000_000;
const VALUE_BYTES: usize = 24;

/// As the auditor writes it, or as `jq` does. Any other form is read like an object.
pub fn begins_snapshot(head: &str) -> bool {
    let start: String = head
        .chars()
        .take(256)
        .filter(|letter| !letter.is_whitespace())
        .collect();
    start.starts_with(&format!("{{\"kind\":\"{SNAPSHOT_KIND}\""))
}

pub fn read(text: &mut Text<'_>, kept: &mut MemoryBudget) -> Result<Capture, Fault> {
    let json = text.peek(LARGEST + 1)?;
    let values = memchr::memchr3_iter(b',', b'{', b'[', json.as_bytes()).count();
    if json.len() > LARGEST || values > MOST_VALUES {
        return Err(Fault::Broken(format!(
            "the snapshot is over the limit of {} or {MOST_VALUES} values",
            Size(LARGEST as u64)
        )));
    }
    kept.add(json.len() + VALUE_BYTES * values)?;
    snapshot::read_text(json).map_err(Fault::Broken)
}
