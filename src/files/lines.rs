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
