//! What a person should do, with each command kept apart from the words around it.

use std::fmt;

use super::text::shell_word;

/// An `oc` command line that is safe to paste.
#[derive(Debug, Clone, PartialEq)]
pub struct Command {
    arguments: Vec<String>,
}

impl Command {
    pub fn oc(words: &'static str) -> Self {
        Self {
            arguments: Vec::new(),
        }
        .words(words)
    }

    pub fn oc_in(namespace: &str, words: &'static str) -> Self {
        Self::oc("-n").value(namespace).words(words)
    }

    /// The auditor's own words, which need no quoting.
    pub fn words(mut self, words: &'static str) -> Self {
        self.arguments
            .extend(words.split_whitespace().map(str::to_owned));
        self
    }

    /// Text from a cluster, which stays one argument whatever it holds.
    pub fn value(mut self, text: &str) -> Self {
        self.arguments.push(shell_word(text));
        self
    }
}

impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "oc {}", self.arguments.join(" "))
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Words(String),
    Command(Command),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Advice(Vec<Part>);

impl Advice {
    pub fn new(words: impl Into<String>) -> Self {
        Self::default().then(words)
    }

    /// Words that end in a command: `words: oc ...`.
    pub fn to_run(words: impl fmt::Display, command: Command) -> Self {
        Self::new(format!("{words}: ")).then_command(command)
    }

    pub fn then(mut self, words: impl Into<String>) -> Self {
        self.0.push(Part::Words(words.into()));
        self
    }

    pub fn then_command(mut self, command: Command) -> Self {
        self.0.push(Part::Command(command));
        self
    }

    pub fn followed_by(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The command that it ends in, if any, and all that comes before that.
    pub fn split_last_command(&self) -> (String, Option<&Command>) {
        match self.0.split_last() {
            Some((Part::Command(command), before)) => (
                Self(before.to_vec()).to_string().trim_end().to_owned(),
                Some(command),
            ),
            _ => (self.to_string(), None),
        }
    }
}

impl From<&str> for Advice {
    fn from(words: &str) -> Self {
        Self::new(words)
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Words(words) => write!(out, "{words}"),
            Part::Command(command) => write!(out, "{command}"),
        })
    }
}

impl From<String> for Advice {
    fn from(words: String) -> Self {
        Self::new(words)
    }
}
