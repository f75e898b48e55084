//! As much of a line's shape as it takes to find where a document or an item begins.

pub fn indent_of(line: &str) -> usize {
    line.bytes().take_while(|byte| *byte == b' ').count()
}

pub fn is_dash(start: &str) -> bool {
    matches!(start.as_bytes(), [b'-'] | [b'-', b' ' | b'\n', ..])
}

/// A key of one word, without its quotes, and what follows its colon.
pub fn split_key(start: &str) -> Option<(&str, &str)> {
    let (key, rest) = start.split_once(':')?;
    let key = key.trim_end_matches(' ').trim_matches(['"', '\'']);
    let is_in_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./$".contains(&byte);
    let is_word = !key.is_empty() && key.bytes().all(is_in_word);
    (is_word
        && rest
            .chars()
            .next()
            .is_none_or(|next| next.is_ascii_whitespace()))
    .then_some((key, rest))
}

pub fn is_fence(line: &str) -> bool {
    let fences = ["```", "~~~", "{code", "{noformat"];
    fences.iter().any(|fence| line.starts_with(fence))
}

/// Notices what a paste has put inside an object, where YAML would take it for a part of the value before it.
#[derive(Default)]
pub struct Intrusions {
    /// The indentation of the key whose block scalar this is.
    block: Option<usize>,
    /// A writer folds a value only where its line is full.
    follows_full_line: bool,
}

impl Intrusions {
    const FULL_LINE: usize = 70;

    /// Takes each line of the document in turn.
    pub fn find(&mut self, line: &str) -> Option<&'static str> {
        let (indent, text) = (indent_of(line), line.trim_ascii());
        if text.is_empty() || self.block.is_some_and(|key| indent > key) {
            return None;
        }
        let header =
            text.trim_end_matches(|letter: char| letter.is_ascii_digit() || "+-".contains(letter));
        self.block = (header.ends_with(" |") || header.ends_with(" >")).then_some(indent);
        let is_full = line.len() >= Self::FULL_LINE;
        let may_be_folded = std::mem::replace(&mut self.follows_full_line, is_full);
        let ends_in_fence = ["```", "{code}", "{noformat}"]
            .iter()
            .any(|fence| text.ends_with(fence));
        if may_be_folded || is_full {
            None
        } else if ["...", "…", "[...]"].contains(&text) {
            Some("stands for something that was left out; save the object whole")
        } else if ends_in_fence {
            Some("ends in a fence; put the fence on a line of its own")
        } else {
            None
        }
    }
}
