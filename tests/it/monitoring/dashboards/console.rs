//! Makes the chart's dashboards from those in `dashboards/`. OpenShift's console draws only an older model than Grafana's.

use serde_json::{Value, json};

use super::clusters::ThreeClusters;
use super::dashboard;
use crate::deployment::chart::holds;
use crate::deployment::pod::{items, text};
use crate::deployment::read;

const CHOICE: &str = r#"cluster=~"$cluster", cluster_name=~"$cluster_name""#;

/// A console sees one cluster, and its "All" would leave out the series that lack these labels.
fn query(expression: &str) -> String {
    let whole = expression
        .replace(&format!("{CHOICE}, "), "")
        .replace(CHOICE, "");
    whole
        .replace("$__range", "24h")
        .replace("$__interval", "1h")
}

fn panel(source: &Value) -> Value {
    let defaults = &source["fieldConfig"]["defaults"];
    let unit = text(&defaults["unit"]).replace("dtdurations", "s");
    let period = match source["targets"].to_string() {
        queries if queries.contains("$__range") => ", in 24 hours",
        queries if queries.contains("$__interval") => ", by the hour",
        _ => "",
    };
    let target = |it: &Value| json!({"refId": it["refId"], "expr": query(text(&it["expr"])), "legendFormat": it["legendFormat"].as_str().unwrap_or_default()});
    let mut panel = match text(&source["type"]) {
        "stat" => {
            let words = defaults["mappings"][0]["options"]
                .as_object()
                .into_iter()
                .flatten();
            let maps: Vec<Value> = words
                .map(|(value, it)| json!({"op": "=", "value": value, "text": it["text"]}))
                .collect();
            json!({"type": "singlestat", "format": unit, "decimals": 0, "valueMaps": maps})
        }
        "timeseries" => {
            json!({"type": "graph", "legend": {"show": true}, "yaxes": [{"format": unit}]})
        }
        "table" => {
            json!({"type": "table", "styles": columns(&source["transformations"][0]["options"], &unit)})
        }
        other => panic!("the console cannot draw a {other}"),
    };
    panel["title"] = json!(format!("{}{period}", text(&source["title"])));
    panel["span"] = json!(source["gridPos"]["w"].as_u64().unwrap() / 2);
    panel["targets"] = items(&source["targets"]).map(target).collect();
    panel
}

/// The console shows only the columns that have a style.
fn columns(options: &Value, unit: &str) -> Vec<Value> {
    let mut names: Vec<(&String, &Value)> = options["renameByName"]
        .as_object()
        .unwrap()
        .iter()
        .collect();
    names.retain(|(name, _)| !["cluster", "cluster_name"].contains(&name.as_str()));
    names.sort_by_key(|(name, _)| options["indexByName"][name].as_u64());
    let style = |(name, alias): (&String, &Value)| match name.as_str() {
        "Value" => {
            json!({"pattern": "Value #A", "alias": alias, "type": "number", "unit": unit, "decimals": 0})
        }
        _ => json!({"pattern": name, "alias": alias, "type": "string"}),
    };
    names.into_iter().map(style).collect()
}

fn for_the_console(overview: &Value) -> Value {
    let mut rows: Vec<Value> = Vec::new();
    for source in items(&overview["panels"]) {
        match rows.last_mut() {
            Some(row) if source["type"] != "row" => {
                row["panels"].as_array_mut().unwrap().push(panel(source))
            }
            _ => rows.push(json!({"title": source["title"], "showTitle": true, "panels": []})),
        }
    }
    json!({"title": overview["title"], "tags": overview["tags"], "templating": {"list": []}, "rows": rows})
}

#[test]
fn the_charts_dashboards_are_fresh() {
    let overview = dashboard("overview");
    for (name, made) in [
        ("console", for_the_console(&overview)),
        ("fleet", dashboard("fleet")),
        ("overview", overview),
    ] {
        holds(
            &format!("deploy/chart/files/{name}.json"),
            &format!("{made}\n"),
        );
    }
}

/// Each is asked now, and an hour after the fixes began.
pub fn assert_agrees_with_the_overview(clusters: &ThreeClusters) {
    let console: Value = serde_json::from_str(&read("deploy/chart/files/console.json")).unwrap();
    let overview = dashboard("overview");
    let drawn = items(&console["rows"]).flat_map(|row| items(&row["panels"]));
    let sources = items(&overview["panels"]).filter(|panel| panel["type"] != "row");
    let answers = |query: &str| {
        [clusters.now, clusters.before_the_fixes + 3600].map(|time| {
            let reply = clusters
                .stack
                .api("query", &[("query", query), ("time", &time.to_string())]);
            let mut series: Vec<String> = items(&reply["result"]).map(Value::to_string).collect();
            series.sort();
            series
        })
    };
    let mut empty = Vec::new();
    for (panel, source) in drawn.zip(sources) {
        for (target, original) in items(&panel["targets"]).zip(items(&source["targets"])) {
            let original = text(&original["expr"])
                .replace("$cluster_name", ".*")
                .replace("$cluster", ".*");
            let answer = answers(text(&target["expr"]));
            assert_eq!(
                answer,
                answers(
                    &original
                        .replace("$__range", "24h")
                        .replace("$__interval", "1h")
                ),
                "{target}"
            );
            if answer.concat().is_empty() {
                empty.push(text(&panel["title"]));
            }
        }
    }
    assert_eq!(
        empty,
        [
            "Clusters stuck",
            "Control planes stuck",
            "Pools stuck",
            "Controllers down"
        ]
    );
}
