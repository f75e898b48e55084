//! A file as text, line by line. It is UTF-8, unless a byte-order mark says that it is UTF-16.

use std::io::{self, Read};

use encoding_rs::{Decoder, UTF_8};

use super::allowance::Allowance;
use super::fault::Fault;
use super::margin::Margin;

const CHUNK: usize = 32 << 10;
/// Enough of a line to tell what it is.
const LINE_START: usize = 1024;

/// A byte that is not valid in the encoding becomes U+FFFD: names and ids are ASCII, so only messages can suffer.
pub struct Text<'r> {
    reader: &'r mut dyn Read,
    allowance: &'r Allowance,
    decoder: Decoder,
    margin: Margin,
    buffer: String,
    /// How much of the buffer has been taken.
    taken: usize,
    line: usize,
    has_ended: bool,
    is_mid_line: bool,
}

pub fn peek(reader: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length);
    reader.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

impl<'r> Text<'r> {
    pub fn new(reader: &'r mut dyn Read, allowance: &'r Allowance) -> Self {
        Self {
            reader,
            allowance,
            decoder: UTF_8.new_decoder(),
            margin: Margin::default(),
            buffer: String::new(),
            taken: 0,
            line: 1,
            has_ended: false,
            is_mid_line: false,
        }
    }

    pub fn allowance(&self) -> &'r Allowance {
        self.allowance
    }

    /// The number of the line that comes next.
    pub fn line(&self) -> usize {
        self.line
    }

    /// What has been taken so far does not end with a line end.
    pub fn is_mid_line(&self) -> bool {
        self.is_mid_line
    }

    fn rest(&self) -> &str {
        self.buffer.get(self.taken..).unwrap_or_default()
    }

    fn refill(&mut self) -> Result<(), Fault> {
        let bytes = peek(self.reader, CHUNK)?;
        self.allowance.spend(bytes.len())?;
        self.has_ended = bytes.len() < CHUNK;
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        let mut chunk = String::with_capacity(room.unwrap_or_default());
        let _ = self
            .decoder
            .decode_to_string(&bytes, &mut chunk, self.has_ended);
        self.buffer.drain(..self.taken);
        self.taken = 0;
        self.margin.copy(&chunk, &mut self.buffer);
        Ok(())
    }

    /// What comes next: at least this many bytes, unless the text ends first.
    pub fn peek(&mut self, length: usize) -> Result<&str, Fault> {
        while self.buffer.len() - self.taken < length && !self.has_ended {
            self.refill()?;
        }
        Ok(self.rest())
    }

    /// The next line with its end, or the start of a very long one. It is empty where the text ends.
    pub fn peek_line(&mut self) -> Result<&str, Fault> {
        let rest = self.peek(LINE_START)?;
        let start = rest
            .get(..rest.floor_char_boundary(LINE_START))
            .unwrap_or(rest);
        let end = memchr::memchr(b'\n', start.as_bytes());
        Ok(end.and_then(|end| start.get(..=end)).unwrap_or(start))
    }

    /// Moves past bytes that were peeked at.
    pub fn take(&mut self, length: usize) -> &str {
        let taken = self
            .buffer
            .get(self.taken..self.taken + length)
            .unwrap_or_default();
        self.taken += taken.len();
        self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count();
        if !taken.is_empty() {
            self.is_mid_line = !taken.ends_with('\n');
        }
        taken
    }

    /// Hands over the rest of the line, in as many parts as it takes.
    pub fn take_line(
        &mut self,
        mut each: impl FnMut(&str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        loop {
            let rest = self.peek(1)?;
            let end = memchr::memchr(b'\n', rest.as_bytes());
            let length = end.map_or(rest.len(), |end| end + 1);
            each(self.take(length))?;
            if end.is_some() || length == 0 {
                return Ok(());
            }
        }
    }

    /// Moves to where these words begin, or else to the end.
    pub fn skip_to(&mut self, words: &str) -> Result<(), Fault> {
        loop {
            let rest = self.peek(2 * words.len())?;
            let (length, is_done) = match memchr::memmem::find(rest.as_bytes(), words.as_bytes()) {
                Some(start) => (start, true),
                None if rest.len() < 2 * words.len() => (rest.len(), true),
                None => (rest.floor_char_boundary(rest.len() - words.len()), false),
            };
            self.take(length);
            if is_done {
                return Ok(());
            }
        }
    }
}
