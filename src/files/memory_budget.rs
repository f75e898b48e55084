//! The limit on the memory that an audit of files may take, and the estimates that it is held to.

use std::fmt;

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

/// Roughly the memory that a value takes. Its debug form grows with all that it holds, whatever its type.
pub fn weight_of(value: &dyn fmt::Debug) -> usize {
    let mut scale = Scale(0);
    let _ = fmt::write(&mut scale, format_args!("{value:?}"));
    scale.0
}

struct Scale(usize);

impl Scale {
    /// Beside its text.
    const STRING: usize = 48;
    /// The first node of a B-tree of strings.
    const MAP: usize = 400;
    /// Messages are cut shorter than this, so a longer text is a name or an id, which a report repeats.
    const LONG: usize = 4096;
    const REPEATS: usize = 64;
}

impl fmt::Write for Scale {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += match text {
            "{" => Self::MAP,
            _ if text.len() > Self::LONG => Self::REPEATS * text.len(),
            _ => text.len(),
        };
        Ok(())
    }

    fn write_char(&mut self, letter: char) -> fmt::Result {
        self.0 += if letter == '"' { Self::STRING / 2 } else { 1 };
        Ok(())
    }
}
