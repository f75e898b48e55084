//! An object is read whole and unaltered, or refused with its line and the true cause.

use serde_json::json;

use super::saving::*;
use crate::support::dump::list;
use crate::support::repository;
use crate::support::run::Run;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/fixtures/pasted/{name}"))).unwrap()
}

fn audit(bytes: impl AsRef<[u8]>) -> Run {
    with_file("--from", bytes, &["--now=2026-01-05T10:00:00Z"])
}

#[test]
fn half_an_object_is_never_judged() {
    let whole = audit(sample("cut-whole.yaml")).report();
    assert_eq!(whole.lines(), [""; 0]);
    assert_eq!(audit(sample("cut-space-before-colon.yaml")).report(), whole);
    for (name, line) in [
        ("cut-dots.yaml", "line 8 cuts"),
        ("cut-snip.yaml", "line 9 cuts"),
        ("cut-warning.yaml", "line 8 cuts"),
    ] {
        audit(sample(name)).fails(2, &[line]);
    }
    let dots = String::from_utf8(sample("cut-dots.yaml")).unwrap();
    let (abridged, _) = dots.split_once("status:").unwrap();
    audit(abridged).fails(2, &["line 8 cuts it short", "no Ready condition"]);
}

#[test]
fn no_line_that_is_put_into_a_dump_changes_its_report_unnoticed() {
    let lone = String::from_utf8(sample("cut-whole.yaml")).unwrap();
    let lone = lone.replace("  nodeRef: {name: m0}", "  nodeRef:\n    name: m0");
    let (whole, lines) = (
        audit(&lone).report(),
        Vec::from_iter(lone.split_inclusive('\n')),
    );
    for inserted in [
        "...\n",
        "\n[...]\n",
        "Warning: v1 is old\n",
        "\nSnipped here\n",
        "$ \n",
        "<snip>\n",
        "--- snip ---\n",
        "\nNote: it began at 3am: after the upgrade\n",
    ] {
        for at in 0..=lines.len() {
            let text = [&lines[..at], &[inserted], &lines[at..]].concat().concat();
            let run = audit(&text);
            assert!(run.code == 2 || run.report() == whole, "{text}");
        }
    }
}

#[test]
fn objects_in_a_second_encoding_or_in_utf_16_with_no_mark_are_refused() {
    audit(sample("utf8-after-utf16.txt")).fails(2, &["from line", "another encoding"]);
    let json = format!("{:#}\n", list(&objects()));
    let appended = [
        json.as_bytes(),
        &utf16(&format!("\u{feff}{json}"), u16::to_le_bytes),
    ]
    .concat();
    audit(appended).fails(2, &["another encoding"]);
    audit(utf16(&yaml(), u16::to_le_bytes)).fails(2, &["byte-order mark", "save it as UTF-8"]);

    let with_prose = format!("{json}\n这是集群的导出文件，请查看。\n");
    assert_eq!(from(with_prose).report(), from(&json).report());
    let marked_twice = format!(
        "\u{feff}{}\u{feff}{}",
        list(&objects()[..3]),
        list(&objects()[3..])
    );
    assert_eq!(
        from(marked_twice).report().lines(),
        from(&json).report().lines()
    );
}

#[test]
fn text_inside_a_value_is_kept() {
    let report = from(sample("nbsp-in-message.yaml")).report();
    assert!(
        report.0.to_string().contains("#42 says no capacity"),
        "{report:?}"
    );
    from(yaml().replace(' ', "\u{a0}")).fails(2, &["non-breaking"]);
}

#[test]
fn yaml_that_kubernetes_reads_is_read() {
    assert_eq!(
        from(sample("yes-as-boolean.yaml")).report(),
        from(yaml()).report()
    );
    let commented = "{\n  apiVersion: \"v1\", kind: \"List\", items: [ # it's one\n  {apiVersion: v1, kind: Node, # }\n metadata: {name: a}},\n  # the end ]\n]}\n";
    for text in [
        sample("flow-quote.yaml"),
        sample("kyaml-comment.yaml"),
        commented.into(),
    ] {
        among(&[file("a", text)], &["audit", "--from=a"])
            .ok()
            .prints(&["1 Node"]);
    }
}

#[test]
fn an_inventory_may_begin_with_a_warning_and_one_of_a_partial_list_counts() {
    let vms = json!([{"ID": "1", "Name": "a", "Status": "ACTIVE"}]);
    let sources = |warning: &str| {
        let flags = ["--from=examples/cluster.yaml", "--inventory-complete"];
        with_file("--inventory", format!("{warning}{vms}"), &flags)
            .report()
            .0["sources"]
            .to_string()
    };
    assert_eq!(
        sources("WARNING: This command is in preview\n"),
        sources("")
    );
    assert!(sources("WARNING: Some requests did not succeed.\n").contains("did not succeed"));
}

#[test]
fn an_inventory_with_other_text_is_refused_for_that_text() {
    let vms = json!([{"ID": "1", "Name": "a", "Status": "ACTIVE"}]);
    let audit = |text: String| with_file("--inventory", text, &["--from=examples/cluster.yaml"]);
    for other in ["$ openstack server list", "// exported", "Listed 1 item."] {
        audit(format!("{other}\n{vms}\n")).fails(2, &["does not begin with", "other text"]);
        audit(format!("{vms}\n{other}\n")).fails(2, &["other text", "after its list"]);
    }
}

#[test]
fn a_bad_config_names_its_key_and_its_fault() {
    let config = |text: &str| with_file("--config", text, &["--from=examples/cluster.yaml"]);
    config("maxFixes: 1\n---\nmaxLookups: 2\n").fails(2, &["more than one YAML document"]);
    config("maxLookups: 2\nmaxFixes: -1\n")
        .fails(2, &["maxFixes: it must be a whole number", "line 2"]);
    config("clusterApi: {fixTeardown: 7}").fails(2, &["clusterApi.fixTeardown"]);
    for fine in [
        "",
        "# nothing yet\n",
        "---\nmaxFixes: 1\n---\n",
        "clouds: {aws: {account: 123456789012}}",
    ] {
        config(fine).ok();
    }
}

#[test]
fn a_machine_is_read_or_refused_however_it_is_wrapped() {
    let whole = String::from_utf8(sample("cut-whole.yaml"))
        .unwrap()
        .replace(
            "phase: Running\n  nodeRef: {name: m0}",
            "nodeRef: {name: m0}\n  phase: Failed",
        );
    let (node, machine) = whole.split_once("---\n").unwrap();
    let each_line = |start: &str| {
        machine
            .lines()
            .map(|line| format!("{start}{line}\n"))
            .collect::<String>()
    };
    let json = serde_saphyr::from_str::<serde_json::Value>(machine).unwrap();
    let expected = audit(&whole).report();
    assert_eq!(expected.findings().len(), 1);
    for text in [
        format!("```\n{node}```\nAnd:\n\n{}", each_line("    ")),
        format!("```\n{node}```\n{json}\n"),
        format!("{node}{json:#}\n"),
        format!("{node}\nOutput:\n\n{}", each_line("    ")),
        format!("{node}❯ k get machine\n{machine}\nNote: it began at 3am: after the upgrade\n"),
        format!("Steps:\n- scaled down\n- saw error: timeout: ctx\n\n{whole}"),
        format!(
            "{node}[me@bastion ~]$ date\nMon Jan  5\nbash-5.1$ k get machine\n{machine}➜  ~ exit\n"
        ),
        format!("```\n{whole}```\nThen I set:\n```\nspec:\n  taints: []\n```\n"),
    ] {
        assert_eq!(
            audit(&text).report().findings(),
            expected.findings(),
            "{text}"
        );
    }
    for (text, cause) in [
        (format!("{node}---\n{}", each_line("> ")), "is quoted"),
        (format!("{node}---\nOutput: {json}\n"), "within other text"),
        (
            format!("{node}---\n{}", each_line("2026-01-05T10:00:00Z ")),
            "within other text",
        ),
        (
            format!("{node}---\n{}", each_line("| ")),
            "within other text",
        ),
        (
            format!("{node}---\n- the stuck one:\n{}", each_line("    ")),
            "indented under",
        ),
        (
            format!("{node}\nstuck:\n{}", each_line("    ")),
            "within the field stuck",
        ),
        (
            whole.replace("  namespace:", "  # ... snip\n  namespace:"),
            "left out",
        ),
        (
            whole.replace("  namespace:", "    <snip>\n  namespace:"),
            "left out",
        ),
        (
            format!("{node}---\nmachine:\n{}", each_line("  ")),
            "within the field machine",
        ),
        (
            format!("{node}==== START logs for a ====\n{machine}"),
            "has no end",
        ),
        (
            format!("{{noformat}}\n{}{{noformat}}\n", whole.trim_end()),
            "ends in a fence",
        ),
        (
            format!(
                "```\n{node}---\n{}```\n",
                machine.replace("status:", "```\nand its status:\n```\nstatus:")
            ),
            "in two",
        ),
        (
            whole.replace("  namespace:", "    ...\n  namespace:"),
            "left out",
        ),
    ] {
        audit(&text).fails(2, &[cause]);
    }
    let in_values = format!(
        "  annotations:\n    a: |\n      ...\n      ```\n    b: {}\n      ...\n  namespace:",
        "word ".repeat(16)
    );
    assert_eq!(
        audit(whole.replace("  namespace:", &in_values)).report(),
        expected
    );
}

#[test]
fn a_node_whose_conditions_were_snipped_is_not_called_down() {
    let dots = String::from_utf8(sample("cut-dots.yaml")).unwrap();
    let (abridged, _) = dots.split_once("...\n").unwrap();
    for mark in ["<snip>", "--- snip ---", "# ... snip", "[40 lines omitted]"] {
        audit(format!("{abridged}{mark}\n")).fails(2, &["line 8"]);
    }
}

#[test]
fn a_file_that_is_refused_by_itself_is_not_passed_over_in_a_folder() {
    let whole = String::from_utf8(sample("cut-whole.yaml")).unwrap();
    let (_, machine) = whole.split_once("---\n").unwrap();
    let each_line =
        |start: &str| String::from_iter(machine.lines().map(|line| format!("{start}{line}\n")));
    for text in [
        each_line("> "),
        each_line("10:00:00 "),
        machine
            .replace("apiVersion", "\x1b[36mapiVersion\x1b[0m")
            .replace("kind", "\x1b[36mkind\x1b[0m"),
        machine.replace(' ', "\u{a0}"),
        format!("result:\n{}", each_line("  ")),
        "Error from server (Forbidden): machines is forbidden\n".to_owned(),
    ] {
        let run = from_folder(&[file("cluster.yaml", yaml()), file("more.txt", text.clone())]);
        assert!(
            run.code == 2 || run.json().source("files")["status"] == "incomplete",
            "{text}"
        );
    }
    let run = from_folder(&[file("cluster.yaml", yaml()), file("more.yaml", "")]);
    assert_eq!(run.report().source("files")["status"], "incomplete");
}
