//! Files as people save them: each gives the clean file's result, or a message that names the cause.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::saving::*;
use crate::support::dump::{NOW, list};
use crate::support::repository;
use crate::support::run::{Run, auditor};

fn spellings(text: &str) -> Vec<Vec<u8>> {
    let (marked, crlf) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    let from_powershell = utf16(&format!("\u{feff}{crlf}"), u16::to_le_bytes);
    vec![
        from_powershell,
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        crlf.into(),
        gzip(text.as_bytes()),
    ]
}

/// The example as a must-gather lays it out, with a log and a look-alike that must not be read.
fn must_gather() -> Vec<(String, Vec<u8>)> {
    let file = |object: Value| {
        let group = object["apiVersion"]
            .as_str()
            .unwrap()
            .rsplit_once('/')
            .map_or("core", |(group, _)| group);
        let base = object["metadata"]["namespace"]
            .as_str()
            .map_or("cluster-scoped-resources".to_owned(), |it| {
                format!("namespaces/{it}")
            });
        let (kind, name) = (
            object["kind"].as_str().unwrap().to_lowercase(),
            object["metadata"]["name"].as_str().unwrap(),
        );
        (
            format!("{base}/{group}/{kind}s/{name}.yaml"),
            serde_saphyr::to_string(&object).unwrap().into_bytes(),
        )
    };
    let others = [
        (
            "timestamp",
            "2026-01-05 10:58:00.5 +0100 CET m=+0.3\n2026-01-05 11:30:00.01 +0100 CET m=+9\n",
        ),
        ("namespaces/shop/pods/db/db/db/logs/current.log", "\0{{{"),
        ("namespaces/shop/core/pods.yaml", ""),
        (
            "cluster-scoped-resources/apiserver.openshift.io/apirequestcounts/machines.yaml",
            "{{{",
        ),
    ];
    let files = objects()
        .into_iter()
        .map(file)
        .chain(others.map(|(name, text)| (name.to_owned(), text.into())));
    files
        .map(|(name, bytes)| (format!("must-gather.local.1/image-sha256-0f/{name}"), bytes))
        .collect()
}

#[test]
fn a_dump_gives_the_same_report_however_it_was_saved() {
    let clean = from(yaml()).report();
    assert_eq!((clean.findings().len(), &clean.0["now"]), (7, &json!(NOW)));
    let json = serde_json::to_string_pretty(&list(&objects())).unwrap();
    let documents: Vec<String> = objects()
        .iter()
        .map(|it| serde_saphyr::to_string(it).unwrap())
        .collect();
    let shapes = [
        format!("---\n{}---\n", documents.join("---\n")),
        objects().iter().map(|it| format!("{it}\n")).collect(),
        json!(objects()).to_string(),
        json.replace(
            "\"Machine\",\n      \"metadata",
            "\" machine\",\n      \"metadata",
        ),
        format!("{json}{json}"),
        format!("{}---\n{}", yaml(), yaml()),
    ];
    for bytes in spellings(&yaml())
        .into_iter()
        .chain(spellings(&json))
        .chain(shapes.map(String::into_bytes))
    {
        assert_eq!(from(bytes).report(), clean);
    }
    assert_eq!(piped(&gzip(json.as_bytes())), clean);
}

#[test]
fn of_two_copies_of_an_object_the_later_one_counts() {
    let copies = |versions: [&str; 2]| {
        let mut items = objects();
        let index = items
            .iter()
            .position(|it| it["metadata"]["name"] == "shop-7xk2p-worker-h5tpj")
            .unwrap();
        let mut healed = items[index].clone();
        healed["status"]["phase"] = json!("Running");
        (
            items[index]["metadata"]["resourceVersion"],
            healed["metadata"]["resourceVersion"],
        ) = (json!(versions[0]), json!(versions[1]));
        items.push(healed);
        from(list(&items).to_string()).report().findings().len()
    };
    assert_eq!((copies(["9", "10"]), copies(["10", "9"])), (6, 7));
}

#[test]
fn a_must_gather_reads_the_same_from_a_folder_or_any_archive() {
    let (files, folder) = (must_gather(), tempfile::tempdir().unwrap());
    tar::Archive::new(tar(&files).as_slice())
        .unpack(folder.path())
        .unwrap();
    let unpacked = Run::of(
        auditor(["audit", "-ojson", "--inventory", INVENTORY, "--from"]).arg(folder.path()),
    )
    .report();
    assert_eq!(unpacked.lines(), from(yaml()).report().lines());
    assert_eq!(unpacked.0["now"], "2026-01-05T10:30:00Z");
    assert_eq!(
        (
            &unpacked.source("pods")["status"],
            &unpacked.source("csrs")["status"]
        ),
        (&json!("incomplete"), &json!("skipped"))
    );
    for archive in [
        tar(&files),
        gzip(&tar(&files)),
        xz(&tar(&files)),
        zip(&files),
    ] {
        assert_eq!(from(&archive).report().findings(), unpacked.findings());
        assert_eq!(piped(&archive).findings(), unpacked.findings());
        from(&archive[..archive.len() * 2 / 3]).fails(2, &["saved file.txt"]);
    }
    let whole = tar(&files);
    from(&whole[..whole.len() - 1024]).fails(2, &["truncated"]);
}

#[test]
fn a_file_that_cannot_be_trusted_is_refused_with_its_name_and_the_cause() {
    let (yaml, json) = (yaml(), list(&objects()).to_string());
    let laughs: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let other_cluster = yaml.replace("infrastructureName: shop", "infrastructureName: other");
    for (bytes, words) in [
        (String::new(), "empty"),
        ("# only a comment\n".to_owned(), "empty"),
        ("NAME   PHASE\nw-1    Running\n".to_owned(), "-o yaml"),
        (
            "error: You must be logged in to the server\n".to_owned(),
            "not Kubernetes objects",
        ),
        (
            yaml[..yaml.rfind("- apiVersion").unwrap()].to_owned(),
            "truncated",
        ),
        (json[..json.len() / 2].to_owned(), "truncated"),
        (
            json.replace("\"Node\"", "\"Node.\""),
            "no valid apiVersion and kind",
        ),
        (list(&[]).to_string(), "no Machines and no Nodes"),
        (
            std::fs::read_to_string(repository(INVENTORY)).unwrap(),
            "--inventory",
        ),
        (format!("{{\"a\": {}", "[".repeat(10_000)), "nested"),
        (format!("a: {}", "[".repeat(10_000)), "limit"),
        (format!("a0: &a0 x\n{laughs}"), "limit"),
        ("\u{7f}ELF\0\0\0".to_owned(), "not text"),
        (
            format!("{yaml}---\n{other_cluster}"),
            "one cluster at a time",
        ),
        (
            json!({"kind": "MachineAuditorSnapshot", "schemaVersion": 2}).to_string(),
            "newer release",
        ),
    ] {
        let run = from(bytes);
        run.fails(2, &["saved file.txt", words]);
        assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
    }
    from(gzip(&gzip(&gzip(yaml.as_bytes())))).fails(2, &["compressed more than"]);
    Run::of(&mut auditor(["audit", "--from", "no-such-file"])).fails(2, &["no-such-file"]);
}

#[test]
fn a_lone_object_cut_within_a_line_is_refused_but_a_whole_one_needs_no_last_newline() {
    let lone = |kind: &str| {
        serde_saphyr::to_string(objects().iter().find(|it| it["kind"] == kind).unwrap()).unwrap()
    };
    for (text, field, words) in [
        (lone("Machine"), "phase:", "no phase"),
        (lone("Node"), "type: Ready", "no Ready"),
    ] {
        assert_eq!(from(text.trim_end()).report(), from(&text).report());
        let lines = &text[..=text[..text.find(field).unwrap()].rfind('\n').unwrap()];
        from(lines).ok();
        for bytes in spellings(&format!("{lines}  ")) {
            from(bytes).fails(2, &["saved file.txt", "truncated", words]);
        }
    }
}

#[test]
fn what_was_not_collected_is_not_taken_as_empty() {
    let only = |kind: &str| {
        list(
            &objects()
                .into_iter()
                .filter(|it| it["kind"] == kind)
                .collect::<Vec<_>>(),
        )
    };
    for (alone, all) in [("Machine", "Node"), ("Node", "Machine")] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, only(alone)["items"][0].to_string()).unwrap();
        let lines = with_file(
            "--from",
            only(all).to_string(),
            &["--from", file.path().to_str().unwrap()],
        )
        .report()
        .lines()
        .concat();
        assert!(
            !lines.contains("orphan-node") && !lines.contains("node-missing"),
            "{lines}"
        );
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, only("Pod").to_string()).unwrap();
    let report = with_file(
        "--from",
        only("Node").to_string(),
        &["--from", file.path().to_str().unwrap()],
    )
    .report();
    assert_eq!(report.source("pods")["status"], "incomplete");
    assert!(
        !from(only("Machine").to_string())
            .report()
            .0
            .to_string()
            .contains(" delete machines.machine.openshift.io shop-7xk2p-worker-h5tpj")
    );
    from(only("Node").to_string()).report().lacks("orphan-node");
    let report = from(only("Machine").to_string()).report();
    assert!(
        !report.lines().join(" ").contains("node-missing")
            && report.fixes().iter().all(|fix| fix.contains("whole-lists"))
    );
    let first_page = json!({"apiVersion": "v1", "kind": "NodeList", "metadata": {"continue": "more"}, "items": [{"metadata": {"name": "n"}}]});
    assert_eq!(
        from(format!("{}{first_page}", only("Machine")))
            .report()
            .source("nodes")["status"],
        "incomplete"
    );
}

#[test]
fn an_inventory_and_a_config_are_read_however_they_were_saved() {
    let clean = from(yaml()).report();
    let inventory = std::fs::read_to_string(repository(INVENTORY)).unwrap();
    let with_inventory =
        |bytes: Vec<u8>| with_file("--inventory", bytes, &["--from", "examples/cluster.yaml"]);
    let loose = inventory
        .replace("\"running\"", "\" Running\"")
        .replace("T09:00:00Z", " 10:00:00+01:00");
    for bytes in spellings(&inventory).into_iter().chain([loose.into()]) {
        assert_eq!(with_inventory(bytes).report().findings(), clean.findings());
    }
    for (old, new, words) in [
        ("\"running\"", "\"up\"", "instance 1: state"),
        ("2025-11-20T09:00:00Z", "20/11/2025", "not a time"),
        ("\"complete\"", "\"Complete\"", "Complete"),
        (
            "\"schemaVersion\": 1",
            "\"schemaVersion\": 2",
            "newer release",
        ),
        ("]}\n", "", "truncated"),
    ] {
        with_inventory(inventory.replace(old, new).into()).fails(2, &["saved file.txt", words]);
    }
    let partial = with_inventory(inventory.replace("\"complete\": true,", "").into()).report();
    assert!(
        partial
            .lines()
            .contains(&"inventory cloud-unreadable/incomplete".to_owned())
            && !partial.lines().join(" ").contains("gone")
    );

    let with_config = |bytes: Vec<u8>| {
        with_file(
            "--config",
            bytes,
            &["--from", "examples/cluster.yaml", "--inventory", INVENTORY],
        )
    };
    for bytes in spellings("ages:\n  Stuck-Deleting: 1H \nwitnesses:\nclouds:\n") {
        assert_eq!(with_config(bytes).report().findings().len(), 5);
    }
    assert_eq!(with_config(Vec::new()).report(), clean);
    for (text, words) in [
        ("maxfixes: 3", "maxFixes"),
        ("ages: {stuck: 5m}", "stuck-deleting"),
        ("ages: {stuck-deleting: 15}", "ages.stuck-deleting"),
        ("maxFixes: -1", "line 1"),
        ("clouds: {amazon: {}}", "aws"),
        ("clouds: {aws: {password: x}}", "credentialsDir"),
    ] {
        with_config(text.into()).fails(2, &["saved file.txt", words]);
    }
}

#[test]
fn a_snapshot_replays_to_the_same_report_and_holds_no_user_data() {
    let mut items = objects();
    for item in &mut items {
        item["metadata"]["annotations"]["note"] = json!("hunter2");
    }
    items.push(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"password": "hunter2"}}),
    );
    items.push(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "hunter2", "namespace": "shop"}, "spec": {"nodeName": "shop-7xk2p-master-0"}}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, list(&items).to_string()).unwrap();
    let snapshot =
        Run::of(auditor(["snapshot", "--inventory", INVENTORY, "--from"]).arg(file.path()))
            .ok()
            .stdout;
    assert!(!snapshot.contains("hunter2"));
    assert_eq!(
        with_file("--from", &snapshot, &[]).report(),
        from(yaml()).report()
    );
    with_file("--from", &snapshot, &["--from", "examples/cluster.yaml"]).fails(2, &["only --from"]);
}

fn cases() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(100, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(cases())]
    #[test]
    fn a_damaged_file_never_crashes_the_auditor(format in 0..6usize, damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
        let mut bytes = match format {
            0 => yaml().into_bytes(),
            1 => list(&objects()).to_string().into_bytes(),
            2 => tar(&must_gather()),
            3 => zip(&must_gather()),
            4 => xz(yaml().as_bytes()),
            _ => std::fs::read(repository("tests/fixtures/snapshot-v1.json")).unwrap(),
        };
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        let run = from(bytes);
        prop_assert!(run.code == 0 || run.code == 2, "{run:?}");
    }
}
