//! One object's YAML into a JSON value. granit-parser parses it, and `events` builds the value within the limits.

mod events;
mod scalar;

use serde_json::Value;

use super::allowance::Allowance;
use super::fault::Fault;
use super::sink::Piece;
use events::{Builder, Failure};

pub(super) const INVALID: &str = "it is not valid YAML";

/// It keeps a file's anchors from one object to the next.
pub struct Parser<'a>(Builder<'a>);

impl<'a> Parser<'a> {
    pub(super) fn new(allowance: &'a Allowance) -> Self {
        Self(Builder::new(allowance))
    }

    pub(super) fn parse(&mut self, piece: &Piece) -> Result<Value, Fault> {
        let parsed = self.0.parse(&piece.text);
        parsed.map_err(|failure| match failure {
            Failure::Syntax { what, line } => {
                let text = piece
                    .text
                    .lines()
                    .nth(line.saturating_sub(1))
                    .unwrap_or_default();
                let hint =
                    if text.trim_start_matches(' ').starts_with('\t') || what.contains(" tab") {
                        "; YAML is indented with spaces, never with a tab"
                    } else {
                        ""
                    };
                Fault::Broken(format!(
                    "{INVALID}: {what} at line {}{hint}",
                    piece.line_in_file(line)
                ))
            }
            Failure::TooDeep => Fault::too_deep(piece.first_line),
            Failure::TooManyValues => Fault::too_many_values(piece.first_line),
            Failure::Spent(fault) => fault,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(text: &str) -> Result<Value, Fault> {
        let mut piece = Piece::at(1);
        piece.push(text).unwrap();
        Parser::new(&Allowance::default()).parse(&piece)
    }

    #[test]
    fn what_kubectl_prints_reads_as_serde_reads_it() {
        let folded = "a:\n- b: one\n    two\n  c: 'it''s'\n  d: |\n    # x\n\n    y\n  e: \"\\u00e9\\\n    \\ f\"\n- - 1\n  - -2.5\n-\n  f:x: {}\ng: []\n";
        for text in [include_str!("../../../examples/cluster.yaml"), folded] {
            assert_eq!(
                parse(text).unwrap(),
                serde_saphyr::from_str::<Value>(text).unwrap()
            );
        }
    }

    #[test]
    fn a_scalar_is_a_number_only_if_nothing_is_lost_by_it() {
        assert_eq!(
            parse("[1, -1, 1.5, 007, 1.10, 1e3, 0x1f, no, True, ~, !!str 5, .inf]").unwrap(),
            json!([
                1, -1, 1.5, "007", "1.10", "1e3", "0x1f", "no", true, null, "5", ".inf"
            ])
        );
    }

    #[test]
    fn anchors_and_merges_are_followed_and_a_repeated_key_is_refused() {
        assert_eq!(
            parse("a: &x {k: 1, l: 2}\nb:\n  l: 3\n  <<: *x\nc: *x\n").unwrap(),
            json!({"a": {"k": 1, "l": 2}, "b": {"k": 1, "l": 3}, "c": {"k": 1, "l": 2}})
        );
        for (text, words) in [
            ("a: 1\na: 2\n", "repeated at line 2"),
            ("a: *x\n", "no anchor"),
            ("a:\n\tb: 1\n", "a tab"),
        ] {
            let fault = parse(text).unwrap_err().to_string();
            assert!(fault.contains(words), "{fault}");
        }
    }
}
