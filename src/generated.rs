//! The parts of the chart and of the example route that repeat a table. `UPDATE_GOLDEN=1 cargo test` rewrites them.

use regex::Regex;

use crate::clouds::{Adapter, adapters};
use crate::decide::all_ages;

fn path(file: &str) -> String {
    format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))
}

/// The pattern's group is the generated part.
#[track_caller]
fn holds(file: &str, pattern: &str, expected: &str) {
    let mut text = std::fs::read_to_string(path(file)).unwrap();
    let found = Regex::new(pattern).unwrap().captures(&text).unwrap();
    let part = found.get(1).unwrap();
    if std::env::var_os("UPDATE_GOLDEN").is_none() {
        return assert_eq!(part.as_str(), expected, "{file} is stale");
    }
    text.replace_range(part.range(), expected);
    std::fs::write(path(file), text).unwrap();
}

fn quoted(names: impl IntoIterator<Item = &'static str>) -> Vec<String> {
    names.into_iter().map(|name| format!("{name:?}")).collect()
}

fn with_secrets() -> impl Iterator<Item = &'static Adapter> {
    adapters().filter(|adapter| !adapter.default_secret.is_empty())
}

#[test]
fn the_charts_schema_takes_every_age_and_cloud() {
    let schema = "deploy/chart/values.schema.json";
    let ages = quoted(all_ages().into_iter().map(|age| age.name));
    let lines: Vec<String> = ages.chunks(6).map(|line| line.join(", ")).collect();
    let pattern = r#"(?s)"ages": .*?"enum": \[\s*(.*?)\s*\]"#;
    holds(schema, pattern, &lines.join(",\n              "));
    let clouds = quoted(adapters().map(|adapter| adapter.provider.0)).join(", ");
    holds(schema, r#"(?s)"clouds": .*?"enum": \[(.*?)\]"#, &clouds);
    let clouds = quoted(with_secrets().map(|adapter| adapter.provider.0)).join(", ");
    holds(schema, r#""provider": \{"enum": \["", (.*?)\]"#, &clouds);
}

#[test]
fn the_charts_roles_name_every_clouds_secret_and_kinds() {
    let secrets = with_secrets().map(|adapter| format!("  - {}\n", adapter.default_secret));
    let pattern = r"\n  secrets:\n((?:  - .*\n)+)";
    holds(
        "deploy/chart/values.yaml",
        pattern,
        &secrets.collect::<String>(),
    );
    let rows = adapters().filter_map(|adapter| adapter.cluster_api.as_ref());
    let kinds = rows.flat_map(|row| [Some(row.kind), row.leaf]).flatten();
    let resources = kinds.map(|kind| format!("  - {}s\n", kind.to_lowercase()));
    holds(
        "deploy/chart/templates/cluster-api-role.yaml",
        r"\[infrastructure.cluster.x-k8s.io\]\n  resources:\n((?:  - .*\n)+)",
        &resources.collect::<String>(),
    );
}

#[test]
fn the_example_route_takes_every_alert() {
    let rules = std::fs::read_to_string(path("alerts/rules.yaml")).unwrap();
    let names = rules
        .lines()
        .filter_map(|line| line.split_once("- alert: Machine"));
    let mut names: Vec<&str> = names.map(|(_, name)| name).collect();
    names.retain(|name| !name.starts_with("Auditor"));
    names.dedup();
    let pattern = r#"Machine\(Auditor\.\+\|(.*)\)""#;
    holds("alerts/alertmanager.yaml", pattern, &names.join("|"));
}
