//! Undoes what a paste does at the edges of lines, and leaves the rest of each line as it is.

const NON_BREAKING_SPACE: char = '\u{a0}';
pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where in its line the next letter stands.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Margin {
    #[default]
    Within,
    AfterReturn,
    AfterOneSpace,
    /// A browser never leaves two plain spaces in a row, so what follows those is the line's own text.
    Past,
}

impl Margin {
    /// Lines end in `\n`, and are indented with plain spaces. The mark of a file that was appended is dropped.
    pub fn copy(&mut self, chunk: &str, out: &mut String) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', chunk.as_bytes()) {
            self.copy_part(chunk.get(start..=end).unwrap_or_default(), out);
            start = end + 1;
        }
        if let Some(rest) = chunk.get(start..).filter(|rest| !rest.is_empty()) {
            self.copy_part(rest, out);
        }
    }

    /// Only its last letter can be a line end.
    fn copy_part(&mut self, part: &str, out: &mut String) {
        if *self == Self::AfterReturn {
            *self = Self::Within;
            if part == "\n" {
                return;
            }
        }
        let mut rest = part;
        while *self != Self::Past && !rest.is_empty() {
            if let Some(after) = rest.strip_prefix(BYTE_ORDER_MARK) {
                rest = after;
            } else if let Some(after) = rest.strip_prefix(NON_BREAKING_SPACE) {
                out.push(' ');
                (*self, rest) = (Self::Within, after);
            } else if let (Self::Within, Some(after)) = (*self, rest.strip_prefix(' ')) {
                out.push(' ');
                (*self, rest) = (Self::AfterOneSpace, after);
            } else {
                *self = Self::Past;
            }
        }
        out.push_str(rest.strip_suffix('\r').unwrap_or(rest));
        if rest.ends_with('\r') {
            out.push('\n');
            *self = Self::AfterReturn;
        } else if rest.ends_with('\n') {
            *self = Self::Within;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_indentation_and_line_ends_change_wherever_a_chunk_ends() {
        let pasted =
            "\u{feff}a:\r\n\u{a0} b: x\u{a0}#1\r \u{a0} \u{a0}c\n  \u{a0}kept\u{feff}\r\n\r\n";
        for (cut, _) in pasted.char_indices() {
            let (mut margin, mut out) = (Margin::default(), String::new());
            let (first, second) = pasted.split_at(cut);
            margin.copy(first, &mut out);
            margin.copy(second, &mut out);
            assert_eq!(out, "a:\n  b: x\u{a0}#1\n    c\n  \u{a0}kept\u{feff}\n\n");
        }
    }
}
