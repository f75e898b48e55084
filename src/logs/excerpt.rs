//! The last few errors about one Machine, from logs of any length.

use std::io::{self, BufRead, BufReader, Read};

use super::secrets;
use crate::model::time::parse_rfc3339;
use crate::model::{Timestamp, text};

const LINES_QUOTED: usize = 3;
const LONGEST_LINE: u64 = 64 << 10;
const LONGEST_QUOTE: usize = 600;

#[derive(Debug, PartialEq)]
pub struct Line {
    /// The container that logged it.
    pub source: String,
    pub at: Option<Timestamp>,
    pub words: String,
    /// How often it was said while it was among the last few, but for its numbers.
    pub count: usize,
}

pub struct Excerpt {
    names: Vec<String>,
    /// Oldest first.
    pub lines: Vec<Line>,
    pub logs_read: usize,
    /// Why some log was not read.
    pub error: Option<String>,
}

impl Excerpt {
    /// `names` are those of the Machine, and of the objects that it owns.
    pub fn about(mut names: Vec<String>) -> Self {
        names.retain(|name| !name.is_empty());
        Self {
            names,
            lines: Vec::new(),
            logs_read: 0,
            error: None,
        }
    }

    /// Each line may begin with its time, as the kubelet gives it.
    pub fn read(&mut self, source: &str, log: impl Read) -> io::Result<()> {
        self.logs_read += 1;
        let (mut log, mut bytes) = (BufReader::new(log), Vec::new());
        let mut entry: Option<(Option<Timestamp>, String)> = None;
        while log
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes)?
            > 0
        {
            if !bytes.ends_with(b"\n") {
                log.skip_until(b'\n')?;
            }
            let line = String::from_utf8_lossy(&bytes);
            let (at, words) = match line
                .split_once(' ')
                .and_then(|(time, rest)| Some((parse_rfc3339(time)?, rest)))
            {
                Some((time, rest)) => (Some(time), rest),
                None => (None, &*line),
            };
            match &mut entry {
                // klog indents the lines of a long value.
                Some((_, so_far))
                    if words.starts_with(['\t', ' ']) && (so_far.len() as u64) < LONGEST_LINE =>
                {
                    so_far.push_str(words)
                }
                _ => {
                    let next = is_error(words).then(|| (at, words.to_owned()));
                    self.add(source, std::mem::replace(&mut entry, next));
                }
            }
            bytes.clear();
        }
        self.add(source, entry);
        Ok(())
    }

    fn add(&mut self, source: &str, entry: Option<(Option<Timestamp>, String)>) {
        let Some((at, entry)) =
            entry.filter(|(_, entry)| self.names.iter().any(|name| mentions(entry, name)))
        else {
            return;
        };
        let message = entry
            .split_once("] ")
            .filter(|_| is_of_klog(&entry))
            .map_or(&*entry, |(_, message)| message);
        let message = secrets::strip(&message.split_whitespace().collect::<Vec<_>>().join(" "));
        let mut line = Line {
            source: source.to_owned(),
            at,
            words: text::cut(&message, LONGEST_QUOTE),
            count: 1,
        };
        let gist = text::without_numbers(&line.words);
        if let Some(index) = self
            .lines
            .iter()
            .position(|known| text::without_numbers(&known.words) == gist)
        {
            let known = self.lines.remove(index);
            let count = known.count + 1;
            line = Line {
                count,
                ..if known.at > line.at { known } else { line }
            };
        }
        self.lines.push(line);
        self.lines.sort_by_key(|line| line.at);
        self.lines
            .drain(..self.lines.len().saturating_sub(LINES_QUOTED));
    }
}

/// `E0105 10:00:00.000000 1 file.go:12] `
fn is_of_klog(line: &str) -> bool {
    matches!(
        line.as_bytes(),
        [b'I' | b'W' | b'E' | b'F', b'0' | b'1', _, _, _, b' ', ..]
    )
}

fn is_error(line: &str) -> bool {
    match is_of_klog(line) {
        true => line.starts_with(['E', 'F']),
        false => [
            r#""level":"error""#,
            r#""err":"#,
            "\tERROR\t",
            "level=error",
        ]
        .iter()
        .any(|mark| line.contains(mark)),
    }
}

/// `w-1` is not mentioned by `w-10`.
fn mentions(line: &str, name: &str) -> bool {
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || c == '-';
    line.match_indices(name).any(|(start, _)| {
        let (before, after) = (line.get(..start), line.get(start + name.len()..));
        !before.is_some_and(|text| text.ends_with(is_of_a_name))
            && !after.is_some_and(|text| text.starts_with(is_of_a_name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_errors_about_that_very_machine_are_kept_once_each() {
        let log = [
            "2026-01-05T09:00:00Z E0105 09:00:00.1 1 a.go:1] w-1: pushed out",
            "2026-01-05T09:01:00Z E0105 09:01:00.1 1 a.go:1] w-1: task-1 failed",
            "2026-01-05T09:02:00Z E0105 09:02:00.1 1 a.go:1] w-1: task-2 failed",
            "2026-01-05T09:03:00Z E0105 09:03:00.1 1 a.go:1] w-10: another host",
            "2026-01-05T09:03:00Z I0105 09:03:00.1 1 a.go:1] w-1: no error",
            "2026-01-05T09:04:00Z E0105 09:04:00.1 1 a.go:1] \"Reconciler error\" err=<",
            "2026-01-05T09:04:00Z \tquota \u{1b}[2J",
            "2026-01-05T09:04:00Z  > Machine=\"fleet/w-1\"",
            &format!(
                "2026-01-05T09:04:30Z E0105 09:04:30.1 1 a.go:1] {}w-1",
                " x".repeat(40_000)
            ),
            r#"2026-01-05T09:05:00Z {"level":"error","name":"w-1","password":"hunter2"}"#,
        ];
        let mut excerpt = Excerpt::about(vec!["w-1".to_owned()]);
        excerpt.read("manager", log.join("\n").as_bytes()).unwrap();
        let lines: Vec<_> = excerpt
            .lines
            .iter()
            .map(|line| (line.words.as_str(), line.count))
            .collect();
        assert_eq!(
            lines,
            [
                ("w-1: task-2 failed", 2),
                (
                    "\"Reconciler error\" err=< quota \u{fffd}[2J > Machine=\"fleet/w-1\"",
                    1
                ),
                (r#"{"level":"error","name":"w-1","password":[removed]}"#, 1),
            ]
        );
    }
}
