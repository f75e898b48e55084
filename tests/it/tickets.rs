//! A preview is true, a wait has an end, and a step in a cloud is that cloud's own command.

use serde_json::{Value, json};

use crate::by_hand::by_hand;
use crate::clouds::aws::Aws;
use crate::clouds::azure::Azure;
use crate::clouds::fake::{Call, Fake, Power, Vm};
use crate::clouds::gcp::Gcp;
use crate::clouds::openstack::OpenStack;
use crate::deployment::pod::Daemon;
use crate::support::cluster::{Cluster, path_of};
use crate::support::objects::*;
use crate::support::proxy::Proxy;
use crate::support::run::Run;
use crate::support::server::Reply;

fn fix_with(cluster: &Cluster, config: &str, arguments: &[&str]) -> Run {
    let config = cluster.file("fix.yaml", config);
    Run::of(
        cluster
            .auditor(&["fix", "--config", &config])
            .args(arguments),
    )
}

#[test]
#[ignore = "needs tests/run"]
fn a_preview_tells_of_a_missing_verb_the_budget_and_the_lease() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create(machine_set("pool", 1));
    cluster.create(
        fake.machine(&Fake::vm("failed"))
            .with(failed())
            .with(member_of("pool")),
    );
    let dry_run = |names: &[&str], config: &str| {
        fix_with(&cluster, config, &[names, &["--dry-run"]].concat())
    };
    dry_run(&[&full("failed")], "").fails(3, &["this login may not delete machines"]);
    Run::of(&mut cluster.auditor(&["explain", &full("failed")]))
        .ok()
        .prints(&["HOLDS this login may not delete machines"]);
    by_hand(&cluster, &["fix", &full("failed"), "--dry-run"])
        .ok()
        .prints(&["Fix replace", "Nothing holds it"]);

    let names = ["a", "b", "c"].map(full);
    let [a, b, c] = names.each_ref().map(String::as_str);
    for name in ["a", "b", "c"] {
        cluster.create_deleting(fake.machine(&Fake::vm(name)));
    }
    dry_run(&[a, b, c], "").ok();
    dry_run(&[a], "maxFixes: 0").fails(3, &["over the budget of 0 fixes", "maxFixes"]);
    let outcome = fix_with(
        &cluster,
        "{maxFixes: 1, confirmAfter: 1s}",
        &[a, b, "--yes"],
    );
    outcome.fails(3, &["over the budget of 1 fix", "maxFixes", " UTC"]);
    outcome.prints(&[&format!("done {a}: it is gone"), &format!("NOT DONE {b}")]);
    dry_run(&[b, "--timeout=2h"], "maxFixes: 1")
        .ok()
        .prints(&["WAITS it is over the budget"]);

    let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "machine-auditor", "namespace": "machine-auditor"}});
    cluster.patch(&lease, json!({"spec": {"holderIdentity": "a-daemon", "leaseDurationSeconds": 600, "renewTime": format!("{:.6}", jiff::Timestamp::now())}}));
    dry_run(&[b], "")
        .ok()
        .prints(&["WAITS a-daemon holds the Lease"]);
    fix_with(&cluster, "confirmAfter: 1s", &[b, "--yes", "--timeout=2s"])
        .fails(3, &["a-daemon holds the Lease, until"]);
    assert!(cluster.machine("b").is_some());
}

#[test]
#[ignore = "needs tests/run"]
fn a_dry_run_meets_the_webhooks() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let rule = json!({"apiGroups": ["machine.openshift.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["machines"]});
    let url = format!("https://127.0.0.1:{}/", crate::support::free_port());
    let hook = json!({"name": "dead.example.com", "rules": [rule], "clientConfig": {"url": url}, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
    cluster.create(json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "dead"}, "webhooks": [hook]}));
    let refused = crate::support::eventually("the webhook", || {
        Some(fix_with(&cluster, "", &[&full("w"), "--dry-run"])).filter(|run| run.code != 0)
    });
    refused.fails(3, &["dry run", "dead.example.com"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_daemon_that_clears_every_sighting_does_not_starve_a_person() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.create_deleting(fake.machine(&Fake::vm("w")));
    let daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--remember",
        "--no-cloud",
        "--schedule=@every 1s",
    ]));
    daemon.shows("/readyz", "ok");
    fix_with(
        &cluster,
        "confirmAfter: 5s",
        &[&full("w"), "--yes", "--timeout=2m"],
    )
    .ok();
    assert_eq!(cluster.machine("w"), None);
}

#[test]
#[ignore = "needs tests/run"]
fn a_cloud_that_fails_after_the_plan_is_not_done_and_a_taint_that_worked_is() {
    let fake = std::sync::Arc::new(Fake::start(OpenStack::default()));
    let cluster = fake.cluster();
    let vm = fake.add(Vm {
        power: Power::Off,
        ..Fake::vm("w")
    });
    cluster.create(fake.machine(&vm));
    cluster.create(fake.node(&vm).with(not_ready()));
    let (proxy, cloud) = (Proxy::start(&cluster), fake.clone());
    cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "all",
        "--clusterrole=cluster-admin",
        "--serviceaccount=machine-auditor:machine-auditor",
    ]);
    proxy.hook(move |request| {
        if request.method == "POST" && request.url.path().ends_with("/leases") {
            cloud
                .world()
                .always
                .push((Call::FirstPage, Reply::text(403, "")));
        }
        None
    });
    let fix = || fix_with(&cluster, "confirmAfter: 1s", &[&full("w"), "--yes"]);
    let is_tainted = || {
        cluster.node("w").unwrap()["spec"]
            .to_string()
            .contains("out-of-service")
    };
    fix().fails(3, &[]);
    assert!(!is_tainted());
    fake.world().always.clear();
    fix()
        .ok()
        .prints(&["taint Node", "it is still instance-down", "Done."]);
    assert!(is_tainted());
}

#[test]
#[ignore = "needs tests/run"]
fn a_drain_that_has_backed_off_is_told_as_that_and_is_nudged() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let vm = fake.add(Fake::vm("w"));
    let machine = cluster.create_deleting(fake.machine(&vm));
    cluster.create(fake.node(&vm).with(cordoned()));
    cluster.create(pod("db-0", "w"));
    let now = format!("{:.0}", jiff::Timestamp::now());
    cluster.create(event(
        &machine,
        "DrainRequeued",
        r#"Node drain requeued: error when evicting pods/"db-0" -n "default": global timeout reached: 20s"#,
        &now,
    ));
    let config = cluster.file(
        "late.yaml",
        "{confirmAfter: 0s, ages: {stuck-deleting: 0s, waiting-warning: 0s, waiting-critical: 0s}}",
    );
    let audit = |flags: &[&str]| {
        cluster
            .audit(&[&["-ojson", "--config", &config], flags].concat())
            .report()
    };
    let nudged = || {
        cluster.get(&path_of(&machine)).unwrap()["metadata"]["annotations"]["machine-auditor.io/nudge"].is_string()
    };

    let protection = cluster.create(budget("db"));
    assert_eq!(
        audit(&["--fix=nudge", "--wait"]).finding("stuck-deleting")["severity"],
        "critical"
    );
    cluster.delete(&protection);
    let report = audit(&["--fix", "--wait"]);
    report.says(
        "stuck-deleting",
        &[
            "no longer does",
            "machine-auditor fix",
            r#""severity":"warning""#,
        ],
    );
    assert!(!nudged());
    audit(&["--fix=nudge"]);
    audit(&["--fix=nudge"]);
    assert!(nudged());
}

#[test]
fn a_stopped_vm_is_started_with_its_clouds_own_command() {
    let advice = |fake: Fake| -> Value {
        let cluster = fake.host(Cluster::in_memory());
        let vm = fake.add(Vm {
            power: Power::Off,
            ..Fake::vm("w")
        });
        cluster.create(fake.machine(&vm));
        cluster.create(fake.node(&vm).with(not_ready()));
        fake.audit(&cluster, &["-ojson"])
            .report()
            .finding("instance-down")["advice"]
            .clone()
    };
    for (fake, pattern) in [
        (
            Fake::start(Aws),
            r": aws ec2 start-instances --instance-ids i-\w+ --region [a-z0-9-]+$",
        ),
        (
            Fake::start(Azure::default()),
            r": az vm start --ids /subscriptions/\S+/virtualmachines/lab-7xk2p-w$",
        ),
        (
            Fake::start(Gcp::new()),
            r": gcloud compute instances start lab-7xk2p-w --zone \S+ --project \S+$",
        ),
        (
            Fake::start(OpenStack::default()),
            r": openstack server start [0-9a-f-]{36} --os-cloud openstack$",
        ),
    ] {
        let advice = advice(fake);
        assert!(
            regex::Regex::new(pattern)
                .unwrap()
                .is_match(advice.as_str().unwrap()),
            "{advice}"
        );
    }
}
