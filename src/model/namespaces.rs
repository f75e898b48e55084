//! A list of namespaces in the config file.

use serde::Deserialize;

/// Names, in which `*` stands for any run of characters.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Namespaces(Vec<String>);

impl TryFrom<Vec<String>> for Namespaces {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-*".contains(c);
        match patterns
            .iter()
            .find(|pattern| pattern.is_empty() || !pattern.chars().all(is_allowed))
        {
            Some(bad) => Err(format!(
                "{bad:?} is not a namespace's name, or one with * in it"
            )),
            None => Ok(Self(patterns)),
        }
    }
}

impl Namespaces {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn include(&self, namespace: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, namespace))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    let mut pieces = middle.split('*');
    between
        .and_then(|text| pieces.try_fold(text, |text, piece| Some(text.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_names() {
        for (pattern, name, expected) in [
            ("fleet", "fleet", true),
            ("fleet", "fleet-a", false),
            ("fleet-*", "fleet-a", true),
            ("fleet-*", "my-fleet-a", false),
            ("*-prod", "a-prod-b", false),
            ("a*a", "a", false),
            ("a*b*c*d", "a-b-c-d", true),
            ("a*b*c*d", "a-c-b-d", false),
            ("*", "anything", true),
        ] {
            assert_eq!(matches(pattern, name), expected, "{pattern} {name}");
        }
        assert!(Namespaces::try_from(vec!["fleet-.*".to_owned()]).is_err());
    }
}
