//! What a person should do, with each command kept apart from the words around it.

use std::fmt;

use super::command::{Audience, Command};

#[derive(Debug, Clone, PartialEq)]
enum Part {
    Words(String),
    Command(Command),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Advice(Vec<Part>);

impl Advice {
    pub fn new(words: impl Into<String>) -> Self {
        Self(vec![Part::Words(words.into())])
    }

    /// Words that end in a command: `words: oc ...`.
    pub fn to_run(words: impl fmt::Display, command: Command) -> Self {
        let words = Part::Words(format!("{words}: "));
        Self(vec![words, Part::Command(command)])
    }

    pub fn then(mut self, words: impl Into<String>) -> Self {
        self.0.push(Part::Words(words.into()));
        self
    }

    pub fn followed_by(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// Begins a new sentence, unless there is nothing to add.
    pub fn and(self, more: Self) -> Self {
        match self.0.last() {
            _ if more.0.is_empty() => self,
            None => more,
            // On a line of its own, since anything after a command would be pasted with it.
            Some(Part::Command(_)) => self.then("\n").followed_by(more),
            Some(Part::Words(_)) => self.then(" ").followed_by(more),
        }
    }

    pub fn address(&mut self, audience: &Audience<'_>) {
        for part in &mut self.0 {
            if let Part::Command(command) = part {
                command.address(audience);
            }
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.iter().filter_map(|part| match part {
            Part::Command(command) => Some(command),
            Part::Words(_) => None,
        })
    }

    /// Each run of words, with the command that it introduces, if any. A command within a sentence stays in it.
    pub fn paragraphs(&self) -> Vec<(String, Option<&Command>)> {
        let (mut paragraphs, mut words) = (Vec::new(), String::new());
        for part in &self.0 {
            match part {
                Part::Command(command) if words.ends_with(": ") => {
                    paragraphs.push((std::mem::take(&mut words), Some(command)))
                }
                Part::Command(command) => words += &command.to_string(),
                Part::Words(more) => words += more,
            }
        }
        paragraphs.push((words, None));
        let tidy = |words: String| {
            words
                .trim_start_matches([' ', '\n', ',', '.'])
                .trim_end()
                .to_owned()
        };
        let tidied = paragraphs
            .into_iter()
            .map(|(words, command)| (tidy(words), command));
        tidied.filter(|(words, _)| !words.is_empty()).collect()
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
