//! Text as people save it: UTF-8 or UTF-16, with or without a byte-order mark.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::model::text::clip;

/// A byte that is not valid in the encoding becomes U+FFFD. Names and ids are ASCII, so only messages can suffer.
pub fn decode<'r>(reader: &'r mut dyn Read) -> io::Result<impl Read + 'r> {
    let head = peek(reader, 4)?;
    let encoding = match head.as_slice() {
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => {
            return Err(io::Error::other("it is UTF-32; save it as UTF-8"));
        }
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(builder
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true)
        .build(Cursor::new(head).chain(reader)))
}

/// Remembers how the text read so far ends.
pub struct Ending<R> {
    reader: R,
    last: u8,
}

impl<R> Ending<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            last: b'\n',
        }
    }

    pub fn is_mid_line(&self) -> bool {
        !matches!(self.last, b'\n' | b'\r')
    }
}

impl<R: Read> Read for Ending<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.last = buffer
            .get(..count)
            .and_then(<[u8]>::last)
            .copied()
            .unwrap_or(self.last);
        Ok(count)
    }
}

/// A whole file, or standard input for `-`, unpacked if it is gzip.
pub fn read_small_file(path: &Path, limit: u64) -> io::Result<String> {
    let mut reader: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let head = peek(&mut reader, 2)?;
    let is_gzip = head == [0x1f, 0x8b];
    reader = Box::new(Cursor::new(head).chain(reader));
    if is_gzip {
        reader = Box::new(flate2::read::MultiGzDecoder::new(reader));
    }
    let mut text = String::new();
    decode(&mut Limit::new(reader, limit))?.read_to_string(&mut text)?;
    Ok(text)
}

/// Without the snippet, which could show a Secret that sits near the fault.
pub fn yaml_error(error: &serde_saphyr::Error) -> String {
    clip(&error.without_snippet().to_string())
}

pub fn peek(reader: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length);
    reader.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Fails past a size, where [`Read::take`] would end quietly.
pub struct Limit<R> {
    reader: R,
    limit: u64,
    read: u64,
}

impl<R> Limit<R> {
    pub fn new(reader: R, limit: u64) -> Self {
        Self {
            reader,
            limit,
            read: 0,
        }
    }
}

impl<R: Read> Read for Limit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.read += count as u64;
        if self.read > self.limit {
            return Err(io::Error::other(format!(
                "it is over the limit of {} MiB",
                self.limit >> 20
            )));
        }
        Ok(count)
    }
}
