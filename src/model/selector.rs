//! Label selectors.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Labels;

/// A label selector: every requirement must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    #[serde(default)]
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| {
            let value = labels.get(&requirement.key);
            let listed = value.is_some_and(|value| requirement.values.contains(value));
            match requirement.operator {
                Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => value.is_some(),
                Operator::DoesNotExist => value.is_none(),
            }
        })
    }
}

impl FromStr for Selector {
    type Err = String;

    /// kubectl's syntax. An empty selector is refused: from an unset variable it would widen a fix to everything.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_parentheses = false;
        let is_separator = |c: char| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        };
        let parts = text.split(is_separator).map(|part| {
            requirement(part.trim())
                .ok_or_else(|| format!("{part:?} is not like key=value, key!=value, key in (a,b), key or !key"))
        });
        parts.collect::<Result<_, _>>().map(Self)
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, operator, values) =
        if let Some((head, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            match head.split_whitespace().collect::<Vec<_>>()[..] {
                [key, "in"] => (key, Operator::In, list.split(',').collect()),
                [key, "notin"] => (key, Operator::NotIn, list.split(',').collect()),
                _ => return None,
            }
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, Operator::NotIn, vec![value])
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, Operator::In, vec![value])
        } else {
            text.strip_prefix('!')
                .map_or((text, Operator::Exists, Vec::new()), |key| (key, Operator::DoesNotExist, Vec::new()))
        };
    let is_word = |word: &str| word.trim().chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    let is_valid = !key.trim().is_empty() && is_word(key) && values.iter().all(|value| is_word(value));
    is_valid.then(|| Requirement {
        key: key.trim().to_owned(),
        operator,
        values: values.iter().map(|it| it.trim().to_owned()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_match_as_kubectl_s_do() {
        let labels = Labels::from([("role".to_owned(), "worker".to_owned()), ("zone".to_owned(), "a".to_owned())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in ["role=worker", "role == worker, zone in (a, b)", "gpu!=yes", "zone notin (b)", "role,!gpu"] {
            assert!(matches(text), "{text}");
        }
        for text in ["role=infra", "role=worker,zone=b", "zone notin (a,b)", "gpu", "!role", "gpu in (yes)"] {
            assert!(!matches(text), "{text}");
        }
        for text in ["", "role=worker,", "a b", "zone in (a", "=x", "a=b=c"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
