//! The table, the page and `explain`, as a person reads them.

use serde_json::{Value, json};

use crate::support::dump::{Dump, deleted};
use crate::support::objects::*;
use crate::support::run::{Run, auditor};

const EXAMPLE: [&str; 2] = [
    "--from=examples/cluster.yaml",
    "--inventory=examples/inventory.json",
];
const HOSTILE: &str = "x\u{1b}[2J\u{9b}\u{202e}<script>alert(1)</script>'; rm -rf ~ #\n";

#[test]
fn text_from_a_cluster_stays_text_in_every_output() {
    let renamed = json!({"metadata": {"name": HOSTILE}, "status": {"errorMessage": HOSTILE}});
    let dump = Dump::new().machine(failed()).without_vm().machine(renamed);
    for arguments in [
        &["audit"][..],
        &["audit", "-ojson"],
        &["audit", "-oyaml"],
        &["audit", "-ohtml"],
        &["explain", HOSTILE],
        &["snapshot"],
    ] {
        let text = dump.run(arguments).ok().stdout;
        assert!(
            text.contains("rm -rf") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{arguments:?}: {text:?}"
        );
    }
    let page = dump.run(&["audit", "-ohtml"]).stdout;
    assert!(page.contains("&lt;script&gt;") && !page.contains("src="));
    assert_eq!(page.matches("<script").count(), 1, "only its own");
    let report = dump.audit();
    assert_eq!(report.finding("failed")["object"]["name"], HOSTILE);
    assert!(
        report.finding("failed")["advice"]
            .as_str()
            .unwrap()
            .ends_with(r"</script>'\''; rm -rf ~ # '")
    );
}

#[test]
fn yaml_is_the_json_report() {
    let print = |format: &str| Run::of(auditor(["audit", format]).args(EXAMPLE)).ok();
    assert_eq!(
        serde_saphyr::from_str::<Value>(&print("-oyaml").stdout).unwrap(),
        print("-ojson").json().0
    );
}

#[test]
fn the_table_and_explain_fit_the_terminal() {
    for width in [40, 60, 80, 100, 160] {
        for arguments in [&["audit"][..], &["explain", "shop-7xk2p-worker-n4cst"]] {
            let text = Run::of(
                auditor(arguments)
                    .args(EXAMPLE)
                    .env("COLUMNS", width.to_string()),
            )
            .ok()
            .stdout;
            let mut prose = text.lines().filter(|line| {
                !["    oc ", "    machine-auditor "]
                    .iter()
                    .any(|command| line.starts_with(command))
            });
            assert!(
                prose.all(|line| line.chars().count() <= width),
                "{width}:\n{text}"
            );
        }
    }
}

#[test]
fn one_fault_behind_many_machines_is_shown_once() {
    let mut dump = Dump::new();
    for number in 0..8 {
        let name = format!("w-{number}");
        dump = dump.and(
            machine(&name, &json!({}), &name)
                .with(deleted(300))
                .with(hooked("preDrain")),
        );
    }
    let table = dump.machine(failed()).run(&["audit"]).ok().stdout;
    assert_eq!(table.matches("hook Backup").count(), 1, "{table}");
    assert!(
        table.find("8 Machines  ").unwrap() < table.find("falsely-failed").unwrap()
            && table.contains("and 3 more"),
        "{table}"
    );
    assert!(table.ends_with("--fix would apply 1 revive.\n"), "{table}");
}

#[test]
fn explain_shows_each_guards_verdict_and_the_pages() {
    let held = Dump::new()
        .machine(deleted(30))
        .machine(annotated("machine-auditor.io/hold", ""));
    let text = held
        .run(&["explain", &format!("node/{}", full("w"))])
        .ok()
        .stdout;
    for words in [
        "MACHINE",
        "Timeline",
        "HOLDS  no-hold: the Machine has",
        "HOLDS  idle: Node",
        "is held by 2 of its 14 guards",
        "What to do",
    ] {
        assert!(text.contains(words), "no {words:?} in:\n{text}");
    }
    held.run(&["explain", "witnes"])
        .fails(2, &["similar: lab-7xk2p-witness"]);
    for (name, words) in [
        ("stuck-deleting/drain-blocked", "foreign-disk"),
        ("revive", "relapsed"),
        ("idle", "cordoned"),
    ] {
        assert!(
            Run::of(&mut auditor(["explain", name]))
                .ok()
                .stdout
                .contains(words)
        );
    }
}

#[test]
fn a_held_fix_gives_every_objection_as_data() {
    let held = Dump::new()
        .machine(deleted(30))
        .machine(hooked("preDrain"))
        .machine(crate::support::dump::drained());
    let report = held
        .vm(json!({"owned": false, "template": true}))
        .node(annotated("machine-auditor.io/hold", "OPS-7"))
        .audit();
    let objections = report.finding("stuck-deleting")["fix"]["objections"]
        .as_array()
        .unwrap();
    let ids: Vec<&str> = objections
        .iter()
        .map(|objection| objection["id"].as_str().unwrap())
        .collect();
    assert_eq!(
        ids,
        [
            "node-held",
            "lifecycle-hook/Backup",
            "node-uncordoned",
            "vm-unmarked",
            "vm-template"
        ]
    );
    let uncordoned = json!({
        "id": "node-uncordoned", "guard": "idle", "subject": full("w"), "kind": "hazard", "waivable": false, "waived": false,
        "detail": "Node lab-7xk2p-w is not cordoned", "remedy": "Leave Node lab-7xk2p-w as it is for now: the host is on hold.",
    });
    assert_eq!(objections[2], uncordoned);
    assert_eq!(
        (&objections[3]["kind"], &objections[3]["waivable"]),
        (&json!("unknown"), &json!(true))
    );
}

#[test]
fn fail_on_sets_the_exit_code() {
    let warning = Dump::new().machine(failed());
    let codes = ["info", "warning", "critical"]
        .map(|least| warning.run(&["audit", "--fail-on", least]).code);
    assert_eq!(codes, [1, 1, 0]);
}

#[test]
fn bad_usage_gets_a_message_that_names_the_cause() {
    for (arguments, words) in [
        ("audit --from x --fix", "live cluster"),
        ("audit --inventory x --fix", "never grounds for a write"),
        ("audit --fix=destroy", "delete-instance"),
        ("audit --wait", "needs --fix"),
        ("audit --now 2026-01-01T00:00:00Z", "--from"),
        ("audit --deleting-after 15", "like 90s"),
        ("audit --fix --selector=", "key=value"),
        ("audit --fail-on fatal", "critical"),
        ("audit --config nowhere.yaml", "nowhere.yaml"),
        ("audit --kubeconfig nowhere", "nowhere"),
        ("audit --kubeconfig examples/inventory.json", "kubeconfig"),
        ("audit --push-gateway gateway", "URL"),
        ("audit", "no kubeconfig"),
        ("serve --schedule 5m", "five fields"),
    ] {
        Run::of(&mut auditor(arguments.split(' '))).fails(2, &[words]);
    }
    Run::of(
        auditor(["audit"])
            .args(EXAMPLE)
            .env("MACHINE_AUDITOR_FIX", "true"),
    )
    .fails(2, &["live cluster"]);
    Run::of(
        auditor(["audit"])
            .args(EXAMPLE)
            .env("MACHINE_AUDITOR_FIX", "false"),
    )
    .ok();
}
