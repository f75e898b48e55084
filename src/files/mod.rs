//! JSON and YAML as people save them, read as a stream and within limits.

mod allowance;
mod brackets;
mod documents;
mod edges;
mod fault;
mod indented;
mod limits;
mod lines;
mod losses;
mod margin;
mod memory_budget;
mod sink;
mod text;
mod yaml;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

pub use allowance::Allowance;
pub use documents::read_documents;
pub use fault::Fault;
pub use limits::{Limit, Size};
pub use losses::is_in_another_encoding;
pub use memory_budget::{MemoryBudget, weigh};
pub use sink::{Ending, Sink, Type};
pub use text::{Text, peek};

use crate::model::text::clip;

/// A file, or standard input for `-`, unpacked if it is gzip.
pub fn open<'a>(path: &Path, allowance: &'a Allowance) -> io::Result<Box<dyn Read + 'a>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let mut source = allowance.meter(source);
    let head = peek(&mut source, 2)?;
    let is_gzip = head == [0x1f, 0x8b];
    let whole = Cursor::new(head).chain(source);
    Ok(if is_gzip {
        Box::new(flate2::read::MultiGzDecoder::new(whole))
    } else {
        Box::new(whole)
    })
}

pub fn read_small_file(path: &Path, limit: u64) -> io::Result<String> {
    let allowance = Allowance::default();
    let mut file = Limit::new(open(path, &allowance)?, limit);
    let mut text = Text::new(&mut file, &allowance);
    let whole = text.peek(usize::MAX).map_err(io::Error::other)?;
    Ok(whole.to_owned())
}

/// Without the snippet, which could show a Secret that sits near the fault.
pub fn yaml_error(error: &serde_saphyr::Error) -> String {
    clip(&error.without_snippet().to_string())
}
