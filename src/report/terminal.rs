//! Lines for a terminal: wrapped to its width, coloured if it wants, and free of a cluster's control characters.

use std::io::IsTerminal;

use crate::model::text::printable;
use crate::model::{FixStatus, Health, Severity};

const PIPED_WIDTH: usize = 120;
const NARROWEST: usize = 40;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub width: usize,
    pub colour: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Plain,
    Bold,
    Faint,
    Red,
    Yellow,
    Green,
}

impl Ink {
    pub fn of_severity(severity: Severity) -> Self {
        match severity {
            Severity::Critical => Self::Red,
            Severity::Warning => Self::Yellow,
            Severity::Info => Self::Plain,
        }
    }

    pub fn of_health(health: Health) -> Self {
        match health {
            Health::Well => Self::Green,
            Health::Unknown => Self::Yellow,
            Health::Ill => Self::Red,
        }
    }

    pub fn of_fix(status: FixStatus) -> Self {
        match status {
            FixStatus::Ready | FixStatus::Applied => Self::Green,
            FixStatus::Held | FixStatus::Pending => Self::Yellow,
            FixStatus::Failed => Self::Red,
        }
    }
}

pub fn width_of(text: &str) -> usize {
    textwrap::core::display_width(&printable(text))
}

impl Terminal {
    pub fn of_stdout() -> Self {
        let stdout = std::io::stdout();
        let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let measured =
            terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
        let width = set("COLUMNS")
            .and_then(|columns| columns.parse().ok())
            .or(measured)
            .unwrap_or(PIPED_WIDTH);
        let colour = stdout.is_terminal()
            && set("NO_COLOR").is_none()
            && set("TERM").as_deref() != Some("dumb");
        Self {
            width: width.max(NARROWEST),
            colour,
        }
    }

    pub fn paint(self, ink: Ink, text: &str) -> String {
        let code = match ink {
            _ if !self.colour => return printable(text),
            Ink::Plain => return printable(text),
            Ink::Bold => "1",
            Ink::Faint => "2",
            Ink::Red => "1;31",
            Ink::Yellow => "33",
            Ink::Green => "32",
        };
        format!("\x1b[{code}m{}\x1b[0m", printable(text))
    }

    /// Breaks only at spaces where it can, so that a name can be copied whole.
    pub fn wrap(text: &str, width: usize) -> Vec<String> {
        let options = textwrap::Options::new(width.max(1))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&printable(text), options)
            .into_iter()
            .map(String::from)
            .collect()
    }

    pub fn paragraph(self, indent: usize, ink: Ink, text: &str) -> String {
        let lines = Self::wrap(text, self.width.saturating_sub(indent));
        lines
            .iter()
            .map(|line| format!("{:indent$}{}\n", "", self.paint(ink, line)))
            .collect()
    }

    pub fn caution(self, text: &str) -> String {
        self.paragraph(0, Ink::Yellow, text)
    }

    /// Cells padded to their columns' widths.
    pub fn row(self, cells: &[(Ink, String)], widths: &[usize]) -> String {
        let padded = cells.iter().zip(widths).map(|((ink, text), width)| {
            let painted = if text.is_empty() {
                String::new()
            } else {
                self.paint(*ink, text)
            };
            format!(
                "{painted}{}",
                " ".repeat(width.saturating_sub(width_of(text)))
            )
        });
        format!("{}\n", padded.collect::<Vec<_>>().join("  ").trim_end())
    }
}
