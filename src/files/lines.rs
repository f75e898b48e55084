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

/// What people write in place of the lines that they have left out: `[...]`, `<snip>`, `# ... 40 more`.
pub fn is_elision(line: &str) -> bool {
    const WORDS: [&str; 5] = ["snip", "snipped", "omitted", "truncated", "elided"];
    let text = line.trim_ascii();
    let is_marked = text.starts_with(['#', '<', '[', '(', '*', '.', '…']) || text.starts_with("--");
    let is_one_of_them = |word: &str| WORDS.iter().any(|it| word.eq_ignore_ascii_case(it));
    if !is_marked || text.contains([':', '"', '\'']) {
        return is_one_of_them(text);
    }
    let core = text.trim_start_matches(['#', '<', '[', '(', '*', '-', ' ']);
    let mut words = core.split(|letter: char| !letter.is_alphabetic());
    core.starts_with("...") || core.starts_with('…') || words.any(is_one_of_them)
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
        if (may_be_folded || is_full) && !text.starts_with('#') {
            None
        } else if is_elision(text) {
            Some("stands for something that was left out; save the object whole")
        } else if ends_in_fence {
            Some("ends in a fence; put the fence on a line of its own")
        } else {
            None
        }
    }
}
