//! Each collector's bundle: what is read from it, and what is known to be left out.

use serde_json::{Value, json};

use super::layouts;
use super::saving::*;
use crate::support::dump::{Dump, NOW, list};
use crate::support::objects::{Edit, node};
use crate::support::run::{Report, Run, auditor};
use crate::support::{optional_data, repository};

type Layout = fn(&[Value]) -> Files;

fn case(name: &str) -> Vec<Value> {
    items_of(&repository(&format!(
        "tests/fixtures/reports/{name}/input.yaml"
    )))
}

fn sample(name: &str) -> Report {
    let path = format!("tests/fixtures/reports/{name}");
    Run::of(&mut auditor(["audit", "-ojson", "--from", &path])).report()
}

fn kinds_read(report: &Report) -> Vec<&Value> {
    let sources = report.0["sources"].as_array().unwrap().iter();
    let read = sources.filter(|it| it["status"] != "skipped" && it["name"] != "files");
    read.map(|it| &it["name"]).collect()
}

fn summaries(report: &Report) -> Vec<&Value> {
    report.findings().iter().map(|it| &it["summary"]).collect()
}

/// Between them, the cases have MachineSets and health checks of both APIs, infrastructure machines and their
/// servers, bootstrap configs, CSRs and Events.
#[test]
fn every_layout_gives_every_kind_and_finding_that_a_plain_dump_does() {
    let layouts: [(&str, Layout); 7] = [
        ("inspect", layouts::inspect),
        ("troubleshoot", layouts::troubleshoot),
        ("rancher", layouts::rancher),
        ("velero", layouts::velero),
        ("clusterctl", layouts::clusterctl),
        ("cluster-info", layouts::cluster_info),
        ("scattered", layouts::scattered),
    ];
    let audit = |files: &Files| {
        let archive = [file("in.tar.gz", gzip(&tar(files)))];
        among(
            &archive,
            &[
                "audit",
                "-ojson",
                "--from=in.tar.gz",
                "--now=2026-03-10T12:00:00Z",
            ],
        )
        .report()
    };
    let cases = std::fs::read_dir(repository("tests/fixtures/reports")).unwrap();
    let dumps = cases.map(|case| case.unwrap().path().join("input.yaml"));
    let dumps: Vec<_> = dumps.filter(|path| path.exists()).collect();
    assert!(dumps.len() > 15);
    let mut differences = Vec::new();
    for dump in dumps {
        let objects = items_of(&dump);
        // A kind of a group of its own is told by its name, which these layouts leave out.
        let is_of_a_usual_group = |object: &Value| {
            !["cattle.io", "sapcloud.io"]
                .iter()
                .any(|group| object["apiVersion"].to_string().contains(group))
        };
        if !objects.iter().all(is_of_a_usual_group) {
            continue;
        }
        let plain = audit(&vec![file("dump.json", list(&objects).to_string())]);
        for (name, layout) in layouts {
            let report = audit(&layout(&objects));
            assert_eq!(
                kinds_read(&report),
                kinds_read(&plain),
                "{name} of {dump:?}"
            );
            // A backup's lists are never whole, so it may show less, and never more.
            let is_as_it_should_be = match name {
                "velero" => report.lines().iter().all(|line| {
                    let is_vaguer = |known: &String| {
                        line.strip_suffix("unverified")
                            .is_some_and(|check| known.starts_with(check))
                    };
                    plain
                        .lines()
                        .iter()
                        .any(|known| known == line || is_vaguer(known))
                }),
                _ => (report.lines(), summaries(&report)) == (plain.lines(), summaries(&plain)),
            };
            if !is_as_it_should_be {
                differences.push(format!(
                    "{name} of {dump:?}: {:?} {:?}, not {:?} {:?}",
                    report.lines(),
                    summaries(&report),
                    plain.lines(),
                    summaries(&plain)
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn the_sample_of_each_collector_shows_its_stuck_machine_and_nothing_else() {
    for (name, machine) in [
        ("troubleshoot-bundle", "demo-md-a"),
        ("hypershift-dump", "demo-md-a"),
        ("rancher-bundle", "demo-md-a"),
        ("velero-backup", "demo-md-a"),
        ("insights-archive", "demo-worker-a"),
    ] {
        let report = sample(&format!("{name}/input"));
        assert_eq!(
            report.lines(),
            [format!("{machine} stuck-deleting/drain-blocked")],
            "{name}"
        );
    }
    sample("rancher-bundle/input").says("stuck-deleting", &["shop/db-0", "error draining"]);
    sample("insights-archive/input").says("stuck-deleting", &["drain requeued"]);
    // The management cluster's Nodes are there, and their Machines are not.
    assert_eq!(
        status(&sample("hypershift-dump/input"), "machines"),
        "skipped"
    );
}

#[test]
fn the_real_archives_are_read() {
    let Some(samples) = optional_data("LAB_SAMPLES", "everything") else {
        return;
    };
    let read = |name: &str| {
        let path = samples.join("bundles").join(name);
        let table = Run::of(auditor(["audit", "--from"]).arg(&path)).ok().stdout;
        (
            table,
            Run::of(auditor(["audit", "-ojson", "--from"]).arg(&path)).report(),
        )
    };
    for (name, time) in [
        ("troubleshoot-1.tar.gz", "2022-12-21 16:44"),
        ("troubleshoot-2.tar.gz", "2025-12-10 17:27"),
    ] {
        let (table, report) = read(name);
        assert!(
            table.contains(&format!("at {time} UTC: 0 Machines, 1 Node (1 Ready)")),
            "{table}"
        );
        assert_eq!(report.lines(), [""; 0]);
        let statuses =
            ["nodes", "pods", "files", "machines", "capture-time"].map(|it| status(&report, it));
        assert_eq!(
            statuses,
            ["complete", "complete", "complete", "skipped", ""]
        );
    }
    // It is stitched from several clusters, so its findings mean nothing.
    let (table, report) = read("insights.tar.gz");
    assert!(table.contains("6 Machines, 2 Nodes (2 Ready)"), "{table}");
    let statuses =
        ["machines", "nodes", "health-checks", "pods", "csrs"].map(|it| status(&report, it));
    assert_eq!(
        statuses,
        [
            "complete",
            "complete",
            "complete",
            "incomplete",
            "incomplete"
        ]
    );
}

#[test]
fn insights_joins_by_node_ref_since_its_masked_ids_are_all_alike() {
    let objects = of_kinds(
        &objects(),
        &[
            "Machine",
            "Node",
            "Infrastructure",
            "Pod",
            "PodDisruptionBudget",
        ],
    );
    let plain = from_folder(&[file("dump.json", list(&objects).to_string())]).report();
    let report = from_folder(&layouts::insights(&objects)).report();
    assert_eq!(
        (report.lines(), &report.0["cluster"]),
        (plain.lines(), &plain.0["cluster"])
    );
    assert_eq!(detail(&report, "pods"), "Insights collects only some");
    assert_eq!(status(&report, "volume-attachments"), "skipped");

    let mut files = layouts::insights(&objects);
    let failed =
        json!({"status_reports": [{"name": "clusterconfig/nodes", "errors": ["timeout"]}]});
    files.last_mut().unwrap().1 = failed.to_string().into();
    assert_eq!(status(&from_folder(&files).report(), "nodes"), "incomplete");
}

#[test]
fn insights_gives_its_sets_health_checks_and_requests() {
    for (name, check) in [
        ("machineset-denied-by-webhook", "machineset-short"),
        ("dead-node-health-check-blocked", "remediation-stopped"),
    ] {
        from_folder(&layouts::insights(&case(name)))
            .report()
            .finding(check);
    }
    let objects = case("serving-csr-pending");
    let request = json!({
        "TypeMeta": {}, "ObjectMeta": {"name": "csr-1", "creationTimestamp": "2026-03-10T10:00:00Z"},
        "Spec": {"Username": "system:node:demo-worker-a", "Usages": ["server auth"], "Request": {"Subject": {"CommonName": "xxxxxxxx"}}},
        "Status": {"Conditions": null, "Cert": null},
    });
    let mut files = layouts::insights(&objects);
    files.push(file(
        "config/certificatesigningrequests/csr-1.json",
        request.to_string(),
    ));
    assert_eq!(
        from_folder(&files).report().lines(),
        ["demo-worker-a csr-pending/serving"]
    );
}

#[test]
fn masked_addresses_do_not_make_a_stray_node_look_like_a_machines_own() {
    let is_taken_for_its_own = |address: &str| {
        let addresses =
            json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}});
        let stray = node("stray", "").with(json!({"metadata": {"annotations": null}}));
        let dump = Dump::new()
            .unrecorded()
            .machine(json!({"spec": {"providerID": "openstack:///id-w"}, "status": {"phase": "Provisioned"}}))
            .machine(addresses.clone())
            .and(stray.with(addresses));
        dump.audit().0.to_string().contains("looks like its own")
    };
    assert_eq!(
        ["10.0.0.7", "***HIDDEN***", "xxx.xxx.xxx.xxx"].map(is_taken_for_its_own),
        [true, false, false]
    );
}

#[test]
fn a_backup_lacks_what_was_being_deleted_so_no_node_is_an_orphan() {
    let mut objects = objects();
    objects.retain(|it| it["metadata"]["deletionTimestamp"].is_null());
    from_folder(&layouts::inspect(&objects))
        .report()
        .finding("orphan-node");
    let report = from_folder(&layouts::velero(&objects)).report();
    report.lacks("orphan-node");
    assert_eq!(
        detail(&report, "machines"),
        "Velero leaves out what is being deleted"
    );
}

#[test]
fn troubleshoot_has_every_pod_only_with_a_file_for_every_namespace() {
    let pods_with = |namespaces: &[&str]| {
        let namespace = |name: &&str| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let mut objects = of_kinds(&objects(), &["Machine", "Node", "Pod"]);
        objects.retain(|it| it["kind"] != "Pod" || it["metadata"]["namespace"] == "shop");
        objects.extend(namespaces.iter().map(namespace));
        status(
            &from_folder(&layouts::troubleshoot(&objects)).report(),
            "pods",
        )
        .to_owned()
    };
    let statuses = [
        pods_with(&["shop"]),
        pods_with(&["shop", "secret"]),
        pods_with(&[]),
    ];
    assert_eq!(statuses, ["complete", "incomplete", "incomplete"]);
}

#[test]
fn a_set_is_not_short_because_its_namespace_had_no_machines_saved() {
    let elsewhere = json!({
        "apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet",
        "metadata": {"name": "s", "namespace": "other", "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"replicas": 2}, "status": {"replicas": 2},
    });
    let audit = |set: Value| {
        let machines = list(&of_kinds(&objects(), &["Machine"])).to_string();
        let files = [
            file("m.json", machines),
            file("s.json", list(&[set]).to_string()),
        ];
        among(&files, &["audit", "-ojson", "--from=.", "-nother"]).report()
    };
    audit(elsewhere.clone()).lacks("machineset-short");
    audit(elsewhere.with(json!({"status": {"replicas": 1}}))).finding("machineset-short");
}

#[test]
fn what_is_passed_over_is_counted_and_changes_nothing() {
    let manifest = json!({
        "apiVersion": "machine.openshift.io/v1beta1", "kind": "Machine", "spec": {"providerSpec": {}}, "status": {},
        "metadata": {"name": "planned", "namespace": "openshift-machine-api", "creationTimestamp": null},
    });
    let mut files = layouts::scattered(&objects());
    let clean = from_folder(&files).report();
    let others = [
        file("install/master-9.yaml", to_yaml(&manifest)),
        file("logs/kubelet.log", yaml().replace("shop-7xk2p", "other")),
        file("notes.txt", "Called the customer."),
        file("package.json", r#"{"items": [{"id": 1}]}"#),
        file("photo.png", b"\x89PNG\0\0"),
        file(
            "secrets.yaml",
            "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n",
        ),
    ];
    files.extend(others);
    let report = from_folder(&files).report();
    assert_eq!(report.findings(), clean.findings());
    assert_eq!(status(&report, "files"), "complete");
    assert!(
        detail(&report, "files").contains("passed over 6 files (1"),
        "{report:?}"
    );
}

#[test]
fn a_charts_template_is_not_taken_for_a_broken_dump() {
    let template = |fields: &str| {
        format!(
            "apiVersion: machine.openshift.io/v1beta1\nkind: Machine\nmetadata:\n{fields}  name: {{{{ .Values.name }}}}\n"
        )
    };
    let with =
        |text: String| from_folder(&[file("chart/machine.yaml", text), file("dump.yaml", yaml())]);
    assert_eq!(
        with(template("")).report().findings(),
        from_folder(&[file("dump.yaml", yaml())])
            .report()
            .findings()
    );
    with(template("  uid: a\n")).fails(2, &["chart/machine.yaml", "not valid YAML"]);
    from(template("")).fails(2, &["it is a template", "oc get"]);
}

#[test]
fn a_note_or_a_loop_beside_a_dump_is_passed_over_and_a_wrapped_dump_is_named() {
    let machine = "apiVersion: machine.openshift.io/v1beta1\nkind: Machine\nmetadata:\n  name: a\n";
    let dump = file("dump.yaml", yaml());
    let alone = from_folder(std::slice::from_ref(&dump)).report();
    let note = file(
        "notes.md",
        format!("It looked like this:\n```yaml\n{machine}[...]\nstatus:\n  phase: Failed\n```\n"),
    );
    let template = file(
        "templates/machines.yaml",
        format!("{{% for a in b %}}\n{machine}{{% endfor %}}\n"),
    );
    assert_eq!(
        from_folder(&[note, template, dump]).report().findings(),
        alone.findings()
    );

    let wrapped = json!({"machines": {"apiVersion": "v1", "kind": "List", "items": objects()}});
    from_folder(&[file("all.json", wrapped.to_string())])
        .fails(2, &["all.json", "within the field machines"]);
}

/// A client that prints the list it has read leaves every kind out.
#[test]
fn a_list_with_no_kind_is_whole_if_it_ends_with_its_metadata() {
    let hosts = of_kinds(&objects(), &["Machine", "Node"]);
    let untyped = |it: &Value| it.clone().with(json!({"apiVersion": null, "kind": null}));
    let items = to_yaml(&json!({"items": hosts.iter().map(untyped).collect::<Vec<_>>()}));
    assert_eq!(
        from(format!("{items}metadata:\n  resourceVersion: \"7\"\n"))
            .report()
            .findings(),
        from(list(&hosts).to_string()).report().findings()
    );
    from(items).fails(2, &["truncated"]);
}

#[test]
fn a_broken_file_of_hosts_ends_the_audit_and_any_other_is_named() {
    let with = |path: &str, bytes: &[u8]| {
        let mut files = layouts::inspect(&objects());
        files.push(file(path, bytes));
        from_folder(&files)
    };
    let cut = |kind: &str| {
        list(&of_kinds(&objects(), &[kind]))
            .to_string()
            .replace("}],\"kind\":\"List\"}", "")
    };
    with("a/b/c/d/anything", cut("Machine").as_bytes())
        .fails(2, &["a/b/c/d/anything", "truncated"]);
    with("cluster-scoped-resources/core/nodes/lost.yaml", b"")
        .fails(2, &["nodes/lost.yaml", "empty"]);
    let archive = gzip(&tar(&layouts::inspect(&objects())));
    with("more.tar.gz", &archive[..archive.len() - 30]).fails(2, &["more.tar.gz", "truncated"]);

    let report = with("namespaces/x/core/pods.yaml", cut("Pod").as_bytes()).report();
    assert!(detail(&report, "pods").contains("x/core/pods.yaml: it is truncated"));
    for (bytes, cause) in [
        (&b"<html>Sign in"[..], "web page"),
        (b"", "empty"),
        (b"\x28\xb5\x2f\xfd", "zstd"),
    ] {
        let report = with("more.tar.gz", bytes).report();
        assert_eq!(status(&report, "files"), "incomplete");
        assert!(detail(&report, "files").contains(cause), "{report:?}");
    }
}

#[test]
fn archives_within_archives_are_read_and_an_older_state_within_a_bundle_is_not() {
    let audit = |bytes: Vec<u8>| with_file("--from", bytes, &["--now", NOW]).report();
    let mut files = layouts::inspect(&objects());
    let clean = audit(tar(&files));
    let mut older = objects();
    older.iter_mut().for_each(|it| {
        it["metadata"]["name"] = json!(format!("old-{}", it["metadata"]["name"].as_str().unwrap()))
    });
    files.push(file(
        "insights-data/insights.tar.gz",
        gzip(&tar(&layouts::insights(&older))),
    ));
    let wrapped = zip(&[file("case/0010/must-gather-logs.tar.xz", xz(&tar(&files)))]);
    assert_eq!(audit(wrapped).findings(), clean.findings());
}

#[cfg(unix)]
#[test]
fn a_link_does_not_lead_out_of_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(repository("examples"), folder.path().join("folder")).unwrap();
    std::os::unix::fs::symlink(
        repository("examples/cluster.yaml"),
        folder.path().join("a.yaml"),
    )
    .unwrap();
    Run::of(auditor(["audit", "--from"]).arg(folder.path()))
        .fails(2, &["no Machines", "passed over 2 files"]);
}
