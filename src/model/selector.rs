//! Label selectors. kube-core matches only a map, and has no reader for kubectl's syntax.

use std::collections::BTreeSet;
use std::str::FromStr;

pub use kube::core::Expression;

use super::labels::Labelled;

/// Every expression must hold.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Selector(pub Vec<Expression>);

impl Selector {
    pub fn matches(&self, labels: &impl Labelled) -> bool {
        let is_among = |key, values: &BTreeSet<String>| {
            labels
                .label(key)
                .is_some_and(|value| values.contains(value))
        };
        self.0.iter().all(|expression| match expression {
            Expression::In(key, values) => is_among(key, values),
            Expression::NotIn(key, values) => !is_among(key, values),
            Expression::Equal(key, value) => labels.label(key) == Some(value),
            Expression::NotEqual(key, value) => labels.label(key) != Some(value),
            Expression::Exists(key) => labels.label(key).is_some(),
            Expression::DoesNotExist(key) => labels.label(key).is_none(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// An expression from the words of the API. None for an operator that labels do not have.
pub fn expression(key: &str, operator: &str, values: &[String]) -> Option<Expression> {
    let (key, values): (_, BTreeSet<String>) = (key.to_owned(), values.iter().cloned().collect());
    match operator {
        "In" => Some(Expression::In(key, values)),
        "NotIn" => Some(Expression::NotIn(key, values)),
        "Exists" => Some(Expression::Exists(key)),
        "DoesNotExist" => Some(Expression::DoesNotExist(key)),
        _ => None,
    }
}

impl FromStr for Selector {
    type Err = String;

    /// An empty selector is refused: from an unset variable it would widen a fix to everything.
    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_parentheses = false;
        let is_separator = |c: char| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        };
        let parts = text.split(is_separator).map(|part| {
            parse_expression(part.trim()).ok_or_else(|| {
                format!("{part:?} is not like key=value, key!=value, key in (a,b), key or !key")
            })
        });
        parts.collect::<Result<_, _>>().map(Self)
    }
}

fn parse_expression(text: &str) -> Option<Expression> {
    let (key, operator, values) =
        if let Some((head, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            match head.split_whitespace().collect::<Vec<_>>()[..] {
                [key, "in"] => (key, "In", list.split(',').collect()),
                [key, "notin"] => (key, "NotIn", list.split(',').collect()),
                _ => return None,
            }
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, "NotIn", vec![value])
        } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
            (key, "In", vec![value])
        } else if let Some(key) = text.strip_prefix('!') {
            (key, "DoesNotExist", Vec::new())
        } else {
            (text, "Exists", Vec::new())
        };
    let is_word = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    let key = key.trim();
    let values: Vec<String> = values.iter().map(|value| value.trim().to_owned()).collect();
    let is_valid = !key.is_empty() && is_word(key) && values.iter().all(|value| is_word(value));
    if is_valid {
        expression(key, operator, &values)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Labels;

    #[test]
    fn selectors_match_as_kubectl_s_do() {
        let labels = Labels::from([
            ("role".to_owned(), "worker".to_owned()),
            ("zone".to_owned(), "a".to_owned()),
        ]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in [
            "role=worker",
            "role == worker, zone in (a, b)",
            "gpu!=yes",
            "zone notin (b)",
            "role,!gpu",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in [
            "role=infra",
            "role=worker,zone=b",
            "zone notin (a,b)",
            "gpu",
            "!role",
            "gpu in (yes)",
        ] {
            assert!(!matches(text), "{text}");
        }
        for text in ["", "role=worker,", "a b", "zone in (a", "=x", "a=b=c"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
