//! Alertmanager's tree of routes, in its own file's spelling or in an AlertmanagerConfig's.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::objects::{items_at, text_at};
use crate::model::AUDITOR;

const PAGE: [(&str, &str); 5] = [
    ("alertname", "MachineStuckDeleting"),
    ("severity", "critical"),
    ("namespace", AUDITOR),
    ("check", "stuck-deleting"),
    ("kind", "Machine"),
];

/// One matcher at the start of a text, which can hold several.
static MATCHER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"^\s*(\w+)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|([^,"]*?))\s*(?:,|$)"#).ok()
});

/// With the receiver's name.
#[derive(Debug, PartialEq)]
pub enum Destination {
    Somebody(String),
    Nobody(String),
}

/// None if a route cannot be understood, or if no route takes the page.
pub fn of_a_page(config: &Value) -> Option<Destination> {
    let reached = receivers(config.get("route")?, "")?;
    let is_live = |name: &&&str| {
        let mut receivers = items_at(config, "/receivers").iter();
        receivers.any(|receiver| text_at(receiver, "/name") == **name && has_integration(receiver))
    };
    match reached.iter().find(is_live) {
        Some(name) => Some(Destination::Somebody((*name).to_owned())),
        None => Some(Destination::Nobody((*reached.first()?).to_owned())),
    }
}

fn has_integration(receiver: &Value) -> bool {
    let mut fields = receiver
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    fields.any(|field| field.as_array().is_some_and(|list| !list.is_empty()))
}

/// The first child that matches ends the search, unless it says to continue.
fn receivers<'v>(route: &'v Value, inherited: &'v str) -> Option<Vec<&'v str>> {
    if !takes_the_page(route)? {
        return Some(Vec::new());
    }
    // Whether it pages then depends on the hour.
    let timed = [
        "mute_time_intervals",
        "active_time_intervals",
        "muteTimeIntervals",
        "activeTimeIntervals",
    ];
    if timed
        .iter()
        .any(|field| !items_at(route, &format!("/{field}")).is_empty())
    {
        return None;
    }
    let own = route
        .get("receiver")
        .and_then(Value::as_str)
        .unwrap_or(inherited);
    let mut reached = Vec::new();
    for child in items_at(route, "/routes") {
        let of_child = receivers(child, own)?;
        let ends = !of_child.is_empty() && child.get("continue") != Some(&Value::Bool(true));
        reached.extend(of_child);
        if ends {
            break;
        }
    }
    if reached.is_empty() {
        reached.push(own);
    }
    Some(reached)
}

fn takes_the_page(route: &Value) -> Option<bool> {
    let mut all_hold = true;
    for (field, operator) in [("match", "="), ("match_re", "=~")] {
        for (label, value) in route
            .get(field)
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
        {
            all_hold &= holds(label, operator, value.as_str()?)?;
        }
    }
    for matcher in items_at(route, "/matchers") {
        all_hold &= match matcher.as_str() {
            Some(text) => text_holds(text)?,
            None => {
                let operator = match text_at(matcher, "/matchType") {
                    "" if matcher.get("regex") == Some(&Value::Bool(true)) => "=~",
                    "" => "=",
                    operator => operator,
                };
                holds(
                    text_at(matcher, "/name"),
                    operator,
                    text_at(matcher, "/value"),
                )?
            }
        };
    }
    Some(all_hold)
}

fn text_holds(text: &str) -> Option<bool> {
    let text = text.trim();
    let mut rest = text
        .strip_prefix('{')
        .and_then(|text| text.strip_suffix('}'))
        .unwrap_or(text);
    let mut all_hold = true;
    while !rest.trim().is_empty() {
        let parts = MATCHER.as_ref()?.captures(rest)?;
        let part = |index| parts.get(index).map(|part| part.as_str());
        let value = part(3)
            .or(part(4))?
            .replace(r#"\""#, "\"")
            .replace(r"\\", r"\");
        all_hold &= holds(part(1)?, part(2)?, &value)?;
        rest = rest.get(part(0)?.len()..)?;
    }
    Some(all_hold)
}

fn holds(label: &str, operator: &str, value: &str) -> Option<bool> {
    let actual = PAGE
        .iter()
        .find(|(name, _)| *name == label)
        .map_or("", |(_, value)| value);
    let is_match = match operator {
        "=" | "!=" => actual == value,
        "=~" | "!~" => Regex::new(&format!("^(?:{value})$")).ok()?.is_match(actual),
        _ => return None,
    };
    Some(is_match != operator.starts_with('!'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn destination(routes: Value) -> Option<Destination> {
        let receivers = json!([{"name": "null"}, {"name": "idle", "email_configs": []}, {"name": "pager", "webhook_configs": [{}]}]);
        of_a_page(&json!({"route": {"receiver": "null", "routes": routes}, "receivers": receivers}))
    }

    #[test]
    fn each_spelling_of_a_matcher_is_followed() {
        for (route, takes) in [
            (json!({"match": {"severity": "critical"}}), true),
            (
                json!({"match": {"severity": "critical", "team": "db"}}),
                false,
            ),
            (json!({"match_re": {"namespace": "machine"}}), false),
            (
                json!({"matchers": ["severity = critical", "team=\"\""]}),
                true,
            ),
            (
                json!({"matchers": [r#"{alertname=~"Machine\\w+", severity!="a,b"}"#]}),
                true,
            ),
            (
                json!({"matchers": ["severity=critical, namespace !~ machine-.*"]}),
                false,
            ),
            (
                json!({"matchers": [{"name": "severity", "value": "warning|critical", "regex": true}]}),
                true,
            ),
            (
                json!({"matchers": [{"name": "severity", "value": "critical", "matchType": "!="}]}),
                false,
            ),
        ] {
            let mut route = route;
            route["receiver"] = json!("pager");
            let expected = match takes {
                true => Destination::Somebody("pager".into()),
                false => Destination::Nobody("null".into()),
            };
            assert_eq!(destination(json!([route])), Some(expected), "{route}");
        }
        assert_eq!(destination(json!([{"matchers": ["nonsense"]}])), None);
        assert_eq!(
            destination(json!([{"receiver": "pager", "mute_time_intervals": ["nights"]}])),
            None
        );
    }

    #[test]
    fn the_first_route_that_matches_wins_unless_it_continues() {
        let with = |continues: bool| {
            destination(
                json!([{"receiver": "idle", "continue": continues}, {"receiver": "pager", "routes": [{}]}]),
            )
        };
        assert_eq!(with(false), Some(Destination::Nobody("idle".into())));
        assert_eq!(with(true), Some(Destination::Somebody("pager".into())));
    }
}
