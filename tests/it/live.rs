//! Reading from, and writing to, the real API server.

use serde_json::{Value, json};

use crate::clouds::fake::Fake;
use crate::clouds::openstack::{OpenStack, provider_spec};
use crate::support::cluster::{Cluster, path_of};
use crate::support::eventually;
use crate::support::objects::*;
use crate::support::proxy::Proxy;
use crate::support::run::{FIX_NOW, Run, auditor};
use crate::support::server::{Reply, Server};

#[test]
#[ignore = "needs tests/run"]
fn a_missing_crd_permission_or_server_gets_one_clear_message() {
    let mut cluster = Cluster::bare();
    let as_admin = |cluster: &Cluster, more: &[&str]| {
        Run::of(
            auditor(["audit", "--kubeconfig"])
                .arg(cluster.path("admin.kubeconfig"))
                .args(more),
        )
    };
    as_admin(&cluster, &[]).fails(3, &["no CRD machines.machine.openshift.io"]);
    as_admin(&cluster, &["--context", "prod"]).fails(2, &["prod"]);
    cluster.install(&crate::support::cluster::OPENSHIFT_CRDS);
    as_admin(&cluster, &["-n", "typo"]).fails(2, &["namespace typo does not exist"]);

    cluster.create(
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "nobody", "namespace": "default"}}),
    );
    cluster.use_account("default", "nobody");
    let run = cluster.audit(&[]);
    run.fails(3, &["cannot list Machines", "forbidden", "default:nobody"]);
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 1));
    cluster.halt();
    cluster
        .audit(&[])
        .fails(3, &["cannot reach the API server at 127.0.0.1"]);
}

#[test]
fn a_list_whose_second_page_fails_ends_the_pass() {
    for status in [404, 410, 500] {
        let server = Server::start(move |request| match &request.segments()[..] {
            _ if request.query("continue").is_some() => {
                Reply::json(status, json!({"message": "the page is lost"}))
            }
            ["apis", "machine.openshift.io"] => Reply::json(
                200,
                json!({"name": "", "versions": [{"groupVersion": "machine.openshift.io/v1beta1", "version": "v1beta1"}]}),
            ),
            [.., "machines"] => {
                Reply::json(200, json!({"items": [], "metadata": {"continue": "more"}}))
            }
            [.., "nodes"] => Reply::json(
                200,
                json!({"items": [node("w", "aws:///z/i-1")], "metadata": {}}),
            ),
            _ => Reply::text(404, ""),
        });
        let kubeconfig = tempfile::NamedTempFile::new().unwrap();
        let config = json!({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": server.url}}],
        });
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        let run = Run::of(auditor(["audit", "--kubeconfig"]).arg(kubeconfig.path()));
        run.fails(3, &["cannot list Machines", "page"]);
        assert_eq!(run.stdout, "");
    }
}

#[test]
#[ignore = "needs tests/run"]
fn a_live_audit_agrees_with_its_inspect_its_dump_and_its_snapshot() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let host = |name: &str, patch: Value| {
        let vm = fake.add(Fake::vm(name));
        cluster.create(fake.node(&vm));
        cluster.create(fake.machine(&vm).with(patch))
    };
    cluster.delete(&host("blocked", json!({})));
    cluster.create(pod("db-0", "blocked"));
    cluster.create(budget("db"));
    cluster.delete(&host("hooked", hooked("preDrain")));
    host("failed", failed());
    cluster.create(node("orphan", "openstack:///gone"));
    cluster.create(new_machine(
        "malformed",
        &provider_spec().with(json!({"cloudsSecret": 7})),
    ));
    // More than a page of Nodes, with the one that matters on the last.
    for number in 0..501 {
        cluster.create(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("a-{number}")}}));
    }

    let live = cluster
        .audit(&["-ojson", "--no-cloud", "--deleting-after=0s"])
        .report();
    let expected = [
        "blocked stuck-deleting/drain-blocked",
        "failed falsely-failed/unverified",
        "hooked stuck-deleting/pre-drain-hook",
        "orphan orphan-node/unverified",
    ];
    assert_eq!(live.lines(), expected);
    assert!(
        live.source("provider-specs")["detail"]
            .as_str()
            .unwrap()
            .contains("malformed")
    );
    let requests = cluster.requests();
    let count = |request: &str| requests.iter().filter(|it| *it == request).count();
    // The Nodes take two pages, and the orphan is read once more by name.
    assert_eq!(
        [
            count("list nodes"),
            count("list pods"),
            count("get secrets")
        ],
        [3, 2, 0]
    );

    let kinds = "machines,nodes,pods,poddisruptionbudgets,infrastructures";
    let inspected = cluster.path("inspect").display().to_string();
    Run::of(cluster.client("oc").args([
        "adm",
        "inspect",
        "--all-namespaces",
        kinds,
        "--dest-dir",
        &inspected,
    ]));
    let dump = cluster.file(
        "dump.yaml",
        &cluster.kubectl(&["get", kinds, "-A", "-oyaml"]),
    );
    let replay = |path: &str| {
        Run::of(&mut auditor([
            "audit",
            "-ojson",
            "--deleting-after=0s",
            "--from",
            path,
        ]))
        .report()
    };
    for path in [&inspected, &dump] {
        assert_eq!(replay(path).lines(), expected);
        replay(path).says(
            "stuck-deleting",
            &["can never be evicted under PodDisruptionBudget default/db"],
        );
    }

    let snapshot = cluster.file(
        "snapshot.json",
        &Run::of(&mut cluster.auditor(&["snapshot", "--deleting-after=0s"]))
            .ok()
            .stdout,
    );
    let with_cloud = cluster.audit(&["-ojson", "--deleting-after=0s"]).report();
    assert_eq!(
        replay(&snapshot).0.with(json!({"now": null})),
        with_cloud.0.with(json!({"now": null}))
    );
    assert_eq!(cluster.writes(), [""; 0]);
}

#[test]
#[ignore = "needs tests/run"]
fn each_write_changes_what_it_should_and_nothing_else() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let (alive, lost, stray, stuck) = (
        fake.add(Fake::vm("alive")),
        Fake::vm("lost"),
        Fake::vm("stray"),
        Fake::vm("stuck"),
    );
    cluster.create(fake.node(&alive));
    let before = cluster.create(fake.machine(&alive).with(failed()));
    let state = annotated(STATE, "ACTIVE")
        .with(json!({"status": {"providerStatus": {"instanceState": "ACTIVE", "kept": true}}}));
    cluster.create(fake.machine(&lost).with(state));
    cluster.create(fake.node(&stray).with(not_ready()));
    cluster.create(fake.node(&stuck).with(not_ready()));
    cluster.create_deleting(
        fake.machine(&stuck).with(
            json!({"metadata": {"finalizers": ["example.com/a", FINALIZER, "example.com/b"]}}),
        ),
    );
    let config = cluster.file(
        "ages.yaml",
        "ages: {instance-lost: 0s, state-stale: 0s, orphan-node: 0s}",
    );

    let report = cluster
        .audit(
            &[
                &FIX_NOW[1..],
                &["--fix=default,mark-failed,delete-node", "--config", &config],
            ]
            .concat(),
        )
        .report();
    let applied = [
        "alive revive",
        "lost mark-failed",
        "lost mark-unknown",
        "stray delete-node",
        "stuck release-finalizer",
        "stuck skip-drain",
    ];
    assert_eq!(report.fixes(), applied.map(|fix| format!("{fix} applied")));
    assert_eq!(
        cluster.machine("alive").unwrap()["status"],
        before["status"]
            .clone()
            .with(json!({"phase": "Running", "errorMessage": null}))
    );
    let lost = cluster.machine("lost").unwrap();
    assert_eq!(
        (
            &lost["status"]["phase"],
            &lost["metadata"]["annotations"][STATE]
        ),
        (&json!("Failed"), &json!("Unknown"))
    );
    assert_eq!(
        lost["status"]["providerStatus"],
        json!({"instanceState": "Unknown", "kept": true})
    );
    assert_eq!(
        cluster.machine("stuck").unwrap()["metadata"]["finalizers"],
        json!(["example.com/a", "example.com/b"])
    );
    assert!(
        cluster.node("stray").is_none()
            && cluster.node("stuck").is_none()
            && cluster.node("alive").is_some()
    );
}

/// Each change comes after the last look, as the write is on its way.
#[test]
#[ignore = "needs tests/run"]
fn the_server_refuses_a_write_if_and_only_if_what_it_rested_on_has_changed() {
    let fake = Fake::start(OpenStack::default());
    let cluster = std::sync::Arc::new(fake.cluster());
    let changes = [
        ("held", annotated("machine-auditor.io/hold", "")),
        ("bare", annotated("machine-auditor.io/hold", "")),
        ("hooked", hooked("preTerminate")),
        (
            "promoted",
            json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}}),
        ),
        (
            "refinalized",
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        ),
        (
            "migrating",
            json!({"status": {"phase": "Running", "nodeRef": {"name": "another"}}}),
        ),
        (
            "noisy",
            annotated("example.com/seen", "now").with(json!({"status": {"lastUpdated": LONG_AGO}})),
        ),
        ("stray", annotated("machine-auditor.io/hold", "")),
    ];
    let mut objects = vec![cluster.create(fake.node(&Fake::vm("stray")).with(not_ready()))];
    for (name, _) in changes.iter().filter(|(name, _)| *name != "stray") {
        let machine = fake
            .machine(&Fake::vm(name))
            .with(json!({"metadata": {"finalizers": [FINALIZER, "example.com/a"]}}));
        objects.push(cluster.create_deleting(if *name == "bare" {
            machine
        } else {
            machine.with(annotated("a", "b"))
        }));
    }
    let (proxy, meddler) = (Proxy::start(&cluster), cluster.clone());
    proxy.hook(move |request| {
        let object = objects
            .iter()
            .find(|it| request.method != "GET" && path_of(it) == request.url.path())?;
        let (_, change) = changes
            .iter()
            .find(|(name, _)| object["metadata"]["name"] == full(name))
            .unwrap();
        meddler.patch(object, change.clone());
        meddler
            .call(
                "PATCH",
                &format!("{}/status", path_of(object)),
                Some(change),
            )
            .json();
        None
    });
    let config = cluster.file("ages.yaml", "ages: {orphan-node: 0s}");
    let arguments = [
        "--fix=default,delete-node",
        "--confirm-after=0s",
        "--deleting-after=0s",
        "--max-fixes=9",
        "-ojson",
    ];
    let pass = || {
        cluster
            .audit(&[&arguments[..], &["--config", &config]].concat())
            .report()
    };
    pass();
    let (applied, pending): (Vec<String>, Vec<String>) = pass()
        .fixes()
        .into_iter()
        .partition(|fix| fix.ends_with("applied"));
    assert_eq!(applied, ["noisy release-finalizer applied"]);
    assert!(
        pending.len() == 7 && pending.iter().all(|fix| fix.ends_with("pending")),
        "{pending:?}"
    );
    assert!(cluster.repairs().len() >= 8 && cluster.node("stray").is_some());
}

/// Admission refuses every update of a Machine for which `rule` is false, as it is once `probe` is applied to this one.
fn admit_only(cluster: &Cluster, rule: &str, message: &str, (machine, probe): (&Value, Value)) {
    let updates = json!({"apiGroups": ["machine.openshift.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["machines"]});
    let admission = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "frozen"}, "spec": spec});
    let validation = json!({"expression": rule, "message": message});
    cluster.create(admission(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": {"resourceRules": [updates]}, "validations": [validation]}),
    ));
    cluster.create(admission(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": "frozen", "validationActions": ["Deny"]}),
    ));
    let trial = format!("{}?dryRun=All", path_of(machine));
    eventually("the policy", || {
        (cluster.call("PATCH", &trial, Some(&probe)).status == 422).then_some(())
    });
}

#[test]
#[ignore = "needs tests/run"]
fn no_vm_is_deleted_while_admission_would_refuse_the_release() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let stuck = cluster.create_deleting(fake.machine(&fake.add(Fake::vm("w"))));
    admit_only(
        &cluster,
        "false",
        "Machines are frozen",
        (&stuck, annotated("a", "b")),
    );
    let report = cluster.audit(&FIX_NOW).json();
    assert_eq!(report.fixes(), ["w delete-instance failed"]);
    report.says("stuck-deleting", &["dry run", "Machines are frozen"]);
    assert_eq!(fake.world().names(), ["witness", "w"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_patch_that_admission_refuses_is_reported_and_the_ladder_goes_on() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let vm = Fake::vm("w");
    cluster.create(fake.node(&vm).with(not_ready()));
    let stuck = cluster.create_deleting(fake.machine(&vm));
    admit_only(
        &cluster,
        "!has(object.metadata.annotations)",
        "annotations are frozen",
        (&stuck, annotated("a", "b")),
    );

    let report = cluster.audit(&FIX_NOW).report();
    assert_eq!(
        report.fixes(),
        ["w release-finalizer applied", "w skip-drain failed"]
    );
    assert!(
        report.0.to_string().contains("annotations are frozen") && cluster.machine("w").is_none()
    );
    assert!(
        cluster
            .kubectl(&["get", "events", "-n", NAMESPACE])
            .contains("FixFailed")
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_fix_that_the_role_forbids_fails_clearly_and_a_secret_elsewhere_is_not_read() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let elsewhere = provider_spec().with(json!({"cloudsSecret": {"namespace": "kube-system"}}));
    cluster.create(new_machine("nosy", &elsewhere));
    cluster.kubectl(&[
        "delete",
        "--filename",
        &crate::support::repository("deploy/manifests/fix-role.yaml")
            .display()
            .to_string(),
    ]);
    let run = cluster.audit(&FIX_NOW);
    run.fails(3, &["release-finalizer failed", "cannot patch resource"]);
    run.json()
        .says("cloud-unreadable", &["outside the Machine's namespace"]);
    assert!(!cluster.audit_log().contains("kube-system/secrets"));
}
