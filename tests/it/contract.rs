//! What users' programs depend on, and what the docs promise. A golden file may gain lines, and never lose one.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::support::cluster::tool;
use crate::support::run::{Run, auditor};
use crate::support::server::{Reply, Server};
use crate::support::{matches_golden, repository};

const EXAMPLE: [&str; 2] = [
    "--from=examples/cluster.yaml",
    "--inventory=examples/inventory.json",
];

/// The fenced blocks of a page that are marked with this language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

#[test]
fn the_commands_and_flags() {
    let help = |command: &[&str]| Run::of(auditor(command).arg("--help")).ok().stdout;
    let pages = [
        help(&[]),
        help(&["audit"]),
        help(&["serve"]),
        help(&["explain"]),
        help(&["snapshot"]),
        help(&["completions"]),
        help(&["doctor"]),
        help(&["fix"]),
        help(&["history"]),
    ];
    matches_golden("tests/golden/help.txt", &pages.join("\n"));
    assert!(
        Run::of(&mut auditor(["--version"]))
            .ok()
            .stdout
            .contains(env!("CARGO_PKG_VERSION"))
    );
    assert!(
        Run::of(&mut auditor(["completions", "bash"]))
            .ok()
            .stdout
            .contains("--confirm-after")
    );
}

pub fn fields(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) => map
            .iter()
            .for_each(|(key, value)| fields(value, &format!("{path}.{key}"), found)),
        Value::Array(items) => items
            .iter()
            .for_each(|item| fields(item, &format!("{path}[]"), found)),
        Value::String(_) => drop(found.insert(format!("{path}: text\n"))),
        Value::Number(_) => drop(found.insert(format!("{path}: number\n"))),
        Value::Bool(_) => drop(found.insert(format!("{path}: boolean\n"))),
        Value::Null => drop(found.insert(format!("{path}: null\n"))),
    }
}

#[test]
fn the_reports_fields() {
    let mut found = BTreeSet::new();
    let empty = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&empty, r#"{"complete": true, "instances": []}"#).unwrap();
    for inventory in [
        repository("examples/inventory.json").as_path(),
        empty.path(),
    ] {
        fields(
            &Run::of(auditor(["audit", "-ojson", EXAMPLE[0], "--inventory"]).arg(inventory))
                .report()
                .0,
            "",
            &mut found,
        );
    }
    let young = ["audit", "-ojson", "--deleting-after=8000h"];
    fields(
        &Run::of(auditor(young).args(EXAMPLE)).report().0,
        "",
        &mut found,
    );
    matches_golden(
        "tests/golden/report.txt",
        &found.into_iter().collect::<String>(),
    );
}

#[test]
fn the_fleets_fields() {
    let mut found = BTreeSet::new();
    let other = "--from=tests/fixtures/release-3cfb926/snapshot.json";
    let two = Run::of(&mut auditor([
        "audit",
        "-ojson",
        "--from=tests/fixtures/snapshot-v1.json",
        other,
    ]));
    fields(&two.report().0, "", &mut found);
    // The report's own golden file pins what is inside each.
    found.retain(|field| !field.starts_with(".clusters[].report."));
    matches_golden(
        "tests/golden/fleet.txt",
        &found.into_iter().collect::<String>(),
    );
}

#[test]
fn the_charts_values() {
    fn keys(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
        for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
            found.insert(format!("{path}{key}\n"));
            keys(inner, &format!("{path}{key}."), found);
        }
    }
    let schema = std::fs::read(repository("deploy/chart/values.schema.json")).unwrap();
    let mut found = BTreeSet::new();
    keys(&serde_json::from_slice(&schema).unwrap(), "", &mut found);
    matches_golden(
        "tests/golden/chart.txt",
        &found.into_iter().collect::<String>(),
    );
}

#[test]
fn the_metrics_names_and_labels() {
    let pushed = Arc::new(Mutex::new(String::new()));
    let sink = pushed.clone();
    let gateway = Server::start(move |request| {
        sink.lock().unwrap().push_str(&request.body);
        Reply::text(200, "")
    });
    Run::of(auditor(["audit", "--push-gateway", &gateway.url]).args(EXAMPLE)).ok();
    matches_golden(
        "tests/golden/metrics.txt",
        &metric_shapes(&pushed.lock().unwrap()),
    );
}

/// Each metric's name and labels, once.
pub fn metric_shapes(text: &str) -> String {
    let shape = |line: &str| {
        // Quotes alternate between a series' own words and its labels' values.
        let (series, _value) = line.rsplit_once(' ').unwrap();
        series
            .split('"')
            .step_by(2)
            .collect::<String>()
            .replace('=', "")
            + "\n"
    };
    let series = text.lines().filter(|line| !line.starts_with('#'));
    series
        .map(shape)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[test]
fn the_config_keys_and_their_documented_defaults() {
    let with_config = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Run::of(
            auditor(["audit", "-ojson", "--config"])
                .arg(file.path())
                .args(EXAMPLE),
        )
    };
    let documented = blocks("docs/configuration.md", "yaml");
    assert_eq!(documented.len(), 2);
    documented
        .iter()
        .for_each(|block| assert_eq!(with_config(block).report(), with_config("").report()));
    let checks = std::fs::read_to_string(repository("docs/checks.md")).unwrap();
    let is_documented = |key: &str| {
        let mut ages = checks.lines().filter(|line| line.starts_with("Ages: "));
        documented.concat().contains(&format!("{key}:"))
            || ages.any(|line| line.contains(&format!("`{key}` ")))
    };
    // Each error lists the keys that it would have taken.
    let known = [
        "nonsense: 1",
        "ages: {nonsense: 1s}",
        "clouds: {nonsense: {}}",
        "clouds: {aws: {nonsense: 1}}",
        "clusterApi: {nonsense: 1}",
    ]
    .map(|text| {
        let message = with_config(text).stderr;
        let keys = message
            .split_once("one of")
            .unwrap()
            .1
            .split(" at line")
            .next()
            .unwrap()
            .trim_matches([':', ' ', '\n'])
            .to_owned();
        assert!(
            text.starts_with("clouds: {nonsense") || keys.split(", ").all(is_documented),
            "{keys}"
        );
        keys + "\n"
    });
    matches_golden("tests/golden/config.txt", &known.concat());
}

#[test]
fn the_first_released_snapshot_opens_whole() {
    let path = "tests/fixtures/snapshot-v1.json";
    let stored: Value = serde_json::from_slice(&std::fs::read(repository(path)).unwrap()).unwrap();
    let (mut before, mut after) = (BTreeSet::new(), BTreeSet::new());
    fields(&stored, "", &mut before);
    fields(
        &Run::of(&mut auditor(["snapshot", "--from", path]))
            .report()
            .0,
        "",
        &mut after,
    );
    // `queries` now says what these three said.
    let coverage = [".snapshot.sources", ".snapshot.homes", ".snapshot.podsRead"];
    before.retain(|field| !coverage.iter().any(|old| field.starts_with(old)));
    assert_eq!(before.difference(&after).collect::<Vec<_>>(), [""; 0]);
    let replayed = Run::of(&mut auditor(["audit", "-ojson", "--from", path])).report();
    assert_eq!(
        replayed.fixes(),
        Run::of(auditor(["audit", "-ojson"]).args(EXAMPLE))
            .report()
            .fixes()
    );
}

/// A later release may have more checks, and more fields.
fn leave_out_additions(report: &mut Value, released: &Value) {
    let old_checks = released["checks"].as_array().unwrap();
    let is_old = |name: &Value| old_checks.iter().any(|check| check["name"] == *name);
    let keep_old_fields = |new: &mut Value, old: &Value| {
        new.as_object_mut()
            .unwrap()
            .retain(|field, _| old.get(field).is_some())
    };
    keep_old_fields(report, released);
    let checks = report["checks"].as_array_mut().unwrap();
    checks.retain(|check| is_old(&check["name"]));
    checks
        .iter_mut()
        .for_each(|check| keep_old_fields(check, &old_checks[0]));
    let findings = report["findings"].as_array_mut().unwrap();
    findings.retain(|finding| is_old(&finding["check"]));
    for finding in findings {
        keep_old_fields(finding, &released["findings"][0]);
    }
}

#[test]
fn a_released_snapshot_gives_the_report_that_its_release_gave() {
    let folder = repository("tests/fixtures/release-f40a36d");
    let mut command = auditor([
        "audit",
        "-ojson",
        "--from=snapshot.json",
        "--deleting-after=30s",
        "--config=config.yaml",
    ]);
    let mut report = Run::of(command.current_dir(&folder)).report().0;
    for finding in report["findings"].as_array_mut().unwrap() {
        finding["fix"]
            .as_object_mut()
            .map(|fix| fix.remove("objections").unwrap());
    }
    let mut released: Value =
        serde_json::from_slice(&std::fs::read(folder.join("report.json")).unwrap()).unwrap();
    // The words for a person may be improved, and are no part of what a program can rely on.
    for findings in
        [&mut report, &mut released].map(|report| report["findings"].as_array_mut().unwrap())
    {
        for finding in findings
            .iter_mut()
            .map(|finding| finding.as_object_mut().unwrap())
        {
            finding.retain(|field, _| field != "advice" && field != "summary");
        }
    }
    leave_out_additions(&mut report, &released);
    // Within a severity, a root now comes first.
    for report in [&mut report, &mut released] {
        report["findings"]
            .as_array_mut()
            .unwrap()
            .sort_by_key(|it| it["object"]["id"].to_string());
    }
    // That release took one Machine's missing Secret for a doubt about the whole cloud.
    let switched_off = [
        "instance-lost",
        "instance-down",
        "orphan-instance",
        "leaked-resource",
    ];
    let checks = released["checks"].as_array_mut().unwrap().iter_mut();
    checks
        .filter(|check| switched_off.iter().any(|name| check["name"] == *name))
        .for_each(|check| check["evaluated"] = true.into());
    let is_misjudged = |finding: &Value| {
        finding["fix"]["detail"]
            .to_string()
            .contains("unreadable (credentials)")
    };
    let index = released["findings"]
        .as_array()
        .unwrap()
        .iter()
        .position(is_misjudged)
        .unwrap();
    released["findings"][index]["fix"] = report["findings"][index]["fix"].clone();
    assert_eq!(
        report["findings"][index]["fix"]["heldBy"],
        serde_json::json!(["ours", "no-data"])
    );
    // It also named a fix for a Machine whose VM it had not seen.
    let findings = released["findings"].as_array_mut().unwrap().iter_mut();
    findings
        .filter(|finding| finding["cause"] == "unverified")
        .for_each(|finding| finding["fix"] = Value::Null);
    let lines = |report: &Value| {
        format!("{report:#}")
            .lines()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (now, then) = (lines(&report), lines(&released));
    let changed: Vec<_> = now
        .iter()
        .zip(&then)
        .filter(|(now, then)| now != then)
        .take(5)
        .collect();
    assert!(report == released, "{changed:#?}");
}

#[test]
fn the_last_releases_snapshot_gives_its_report_but_for_the_advice() {
    let folder = repository("tests/fixtures/release-3cfb926");
    let mut command = auditor(["audit", "-ojson", "--from=snapshot.json"]);
    let mut now = Run::of(command.current_dir(&folder)).report().0;
    let mut then: Value =
        serde_json::from_slice(&std::fs::read(folder.join("report.json")).unwrap()).unwrap();
    for report in [&mut now, &mut then] {
        for finding in report["findings"].as_array_mut().unwrap() {
            finding.as_object_mut().unwrap().remove("advice").unwrap();
        }
    }
    leave_out_additions(&mut now, &then);
    // That release counted this check as run on a cluster with no Cluster API.
    let checks = then["checks"].as_array_mut().unwrap().iter_mut();
    checks
        .filter(|check| check["name"] == "orphan-infra-machine")
        .for_each(|check| check["evaluated"] = false.into());
    assert_eq!(now, then);
}

#[test]
fn the_readme_shows_real_commands_and_real_output() {
    let script = blocks("README.md", "sh").concat();
    let commands: Vec<&str> = script
        .lines()
        .map(|line| line.split(" #").next().unwrap().trim())
        .collect();
    assert_eq!(commands[1], "tests/run");
    let arguments = commands[0].strip_prefix("cargo run -- ").unwrap();
    assert_eq!(
        Run::of(auditor(arguments.split(' ')).env("COLUMNS", "110"))
            .ok()
            .stdout,
        blocks("README.md", "text")[0]
    );
    // With no cluster, each of the others gets past its arguments and stops at its input.
    for arguments in commands
        .iter()
        .filter_map(|line| line.strip_prefix("machine-auditor "))
        .filter(|it| !it.contains('>'))
    {
        let run = Run::of(&mut auditor(arguments.split_whitespace()));
        assert!(
            run.stderr.contains("no kubeconfig") || run.stderr.contains("No such file"),
            "{arguments}: {run:?}"
        );
    }
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let in_docs = ["docs", "docs/providers"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(repository(folder)).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"));
    for page in in_docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(repository)) {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{page:?}: {link}");
            let slug = |line: &str| {
                line.trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['\'', '`', ','], "")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{page:?}: {link}");
        }
    }
}

#[test]
#[ignore = "needs tests/run"]
fn it_runs_as_a_plugin_of_kubectl_and_oc() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(
        env!("CARGO_BIN_EXE_machine-auditor"),
        folder.path().join("kubectl-machine_auditor"),
    )
    .unwrap();
    for client in ["kubectl", "oc"] {
        let mut command = tool(client);
        command
            .args(["machine-auditor", "audit", "-ojson"])
            .args(EXAMPLE)
            .env("PATH", folder.path())
            .current_dir(repository(""));
        assert_eq!(
            Run::of(&mut command).report().findings().len(),
            7,
            "{client}"
        );
    }
}

/// Each `console` block is one command and all that it prints.
#[test]
fn the_tutorials_commands_print_what_it_shows() {
    let mut page = std::fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let shown = blocks("docs/tutorial.md", "console");
    assert!(shown.len() >= 4);
    for block in shown {
        let line = block.lines().next().unwrap();
        let words = line.strip_prefix("$ machine-auditor ").unwrap().split(' ');
        let printed = Run::of(auditor(words).env("COLUMNS", "110")).ok().stdout;
        page = page.replacen(&block, &format!("{line}\n{printed}"), 1);
    }
    matches_golden("docs/tutorial.md", &page);
}

#[test]
fn explain_prints_each_concept() {
    let page = std::fs::read_to_string(repository("docs/concepts.md")).unwrap();
    let terms: Vec<&str> = page.split("| **").skip(1).collect();
    assert!(terms.len() > 30);
    for row in terms {
        let (term, meaning) = row.split_once("** | ").unwrap();
        let first_words: Vec<&str> = meaning.split(' ').take(3).collect();
        let run = Run::of(&mut auditor(["explain", &term.replace(' ', "-")])).ok();
        run.prints(&[term, &first_words.join(" ")]);
    }
}
