//! Installs on a real API server, and passes run with what was installed.

use serde_json::{Value, json};

use super::pod::{self, Daemon, OWN, items};
use super::{OPERATOR_CRDS, apply};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::support::cluster::{Cluster, Crd};
use crate::support::identity::Identity;
use crate::support::objects::{Edit, NAMESPACE, budget, cordoned, full, node, pod};
use crate::support::run::{Report, Run};
use crate::support::{eventually, repository};

/// The release is stored in `namespace`. Anywhere but in the auditor's own, it owns that namespace.
pub fn helm_install(cluster: &Cluster, namespace: &str, values: &Value) -> String {
    let values = cluster.file("values.json", &values.to_string());
    let mut helm = cluster.client("helm");
    helm.args([
        "upgrade",
        "--install",
        "machine-auditor",
        "--values",
        &values,
    ])
    .arg(repository("deploy/chart"));
    Run::of(helm.args(["--namespace", namespace, "--create-namespace"]))
        .ok()
        .stdout
}

/// `question` is as for `kubectl auth can-i`.
fn may(cluster: &Cluster, question: &str) -> bool {
    let mut kubectl = cluster.client("kubectl");
    kubectl.args([
        "auth",
        "can-i",
        "--as=system:serviceaccount:machine-auditor:machine-auditor",
    ]);
    let run = Run::of(kubectl.args(question.split(' ')));
    assert!(
        ["yes", "no"]
            .iter()
            .any(|answer| run.stdout.starts_with(answer)),
        "{run:?}"
    );
    run.code == 0
}

pub fn assert_restricted(cluster: &Cluster, template: &Value) {
    pod::admit(cluster, template).json();
    let lax = pod::admit(
        cluster,
        &template
            .clone()
            .with(json!({"spec": {"securityContext": null}})),
    );
    assert!(
        lax.status == 403 && lax.text.contains("restricted"),
        "{lax:?}"
    );
    let text = template.to_string();
    assert!(
        !text.contains("runAsUser") && !text.contains("fsGroup"),
        "restricted-v2 assigns both"
    );
}

pub fn assert_all_read(report: &Report) {
    let unread: Vec<&Value> = items(&report.0["sources"])
        .filter(|it| it["status"] != "complete" && it["status"] != "skipped")
        .collect();
    assert!(unread.is_empty(), "{unread:?}");
}

#[test]
#[ignore = "needs tests/run"]
fn the_manifests_are_admitted_and_only_the_fix_role_can_change_anything() {
    let fake = Fake::start(OpenStack::default());
    let cluster = Cluster::openshift();
    apply(&cluster, "cronjob.yaml");
    pod::inject_any_ca(&cluster);
    for object in fake.dialect.objects(&fake.server.url) {
        cluster.create(object);
    }
    let (witness, draining) = (
        fake.add(Fake::vm("witness")),
        fake.add(Fake::vm("draining")),
    );
    let healthy = [fake.machine(&witness), fake.node(&witness)];
    for object in healthy.into_iter().chain([
        fake.node(&draining).with(cordoned()),
        pod("db-0", "draining"),
        budget("db"),
    ]) {
        cluster.create(object);
    }
    cluster.create_deleting(fake.machine(&draining));
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))));

    let job = pod::job_template(&cluster);
    assert_restricted(&cluster, &job);
    let report = Run::of(&mut pod::command(&cluster, &job, &["--deleting-after=0s"])).report();
    assert_eq!(
        report.lines(),
        [
            "draining stuck-deleting/drain-blocked",
            "stuck stuck-deleting/node-missing"
        ]
    );
    assert_all_read(&report);
    let events = cluster
        .get(&format!("/api/v1/namespaces/{NAMESPACE}/events"))
        .unwrap();
    assert_eq!(
        items(&events["items"])
            .filter(|it| it["reason"] == "Finding")
            .count(),
        2
    );
    let ledger = cluster
        .get(&format!("{OWN}/configmaps/machine-auditor-ledger"))
        .unwrap();
    assert!(
        ledger["metadata"]["labels"].is_null(),
        "a label could make Argo CD track it"
    );
    assert_eq!(cluster.repairs(), [""; 0]);

    let machines = format!("machines.machine.openshift.io -n {NAMESPACE}");
    let fixing = [
        format!("patch {machines}"),
        format!("patch {machines} --subresource=status"),
        "delete nodes".into(),
    ];
    let never = [
        format!("update {machines}"),
        format!("delete {machines}"),
        "patch nodes".to_owned(),
        "update nodes".to_owned(),
        format!("list secrets -n {NAMESPACE}"),
        format!("get secrets/worker-user-data -n {NAMESPACE}"),
        "update configmaps/machine-auditor-config -n machine-auditor".to_owned(),
    ];
    assert_eq!(fixing.iter().find(|question| may(&cluster, question)), None);
    apply(&cluster, "fix-role.yaml");
    eventually("the fix role", || {
        fixing
            .iter()
            .all(|question| may(&cluster, question))
            .then_some(())
    });
    assert_eq!(never.iter().find(|question| may(&cluster, question)), None);

    cluster.install(&OPERATOR_CRDS);
    apply(&cluster, "cronjob-alerts.yaml");
    apply(&cluster, "daemon.yaml");
    let template = pod::daemon_template(&cluster);
    assert_restricted(&cluster, &template);
    let daemon = Daemon::start(&mut pod::command(&cluster, &template, &[]));
    for probe in ["livenessProbe", "readinessProbe"] {
        daemon.shows(
            pod::text(&template["spec"]["containers"][0][probe]["httpGet"]["path"]),
            "ok",
        );
    }
    assert_all_read(&Report(daemon.get("/report.json").json()));

    // A ledger that can be read and not written must reach the alerts too.
    let read_only = r#"[{"op": "replace", "path": "/rules/1/verbs", "value": ["get"]}]"#;
    cluster.kubectl(&[
        "-n",
        "machine-auditor",
        "patch",
        "role/machine-auditor-ledger",
        "--type=json",
        "-p",
        read_only,
    ]);
    let daemon = Daemon::start(&mut pod::command(
        &cluster,
        &template,
        &["--schedule=@every 1s"],
    ));
    daemon.shows("/metrics", "machine_auditor_source_up{source=\"ledger\"} 0");
}

#[test]
#[ignore = "needs tests/run"]
fn helm_installs_report_only_one_value_turns_fixes_on_and_uninstall_leaves_no_role() {
    let (fake, ca) = Fake::start_tls(OpenStack::default());
    let cluster = Cluster::openshift();
    cluster.install(&OPERATOR_CRDS);
    let operator = "openshift-cloud-credential-operator";
    cluster
        .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": operator}}));
    let values = json!({
        "schedule": "@every 1s",
        "config": {"confirmAfter": "1s", "ages": {"stuck-deleting": "0s"}},
        "credentials": {"provider": "openstack", "request": true, "tokenAudience": "openshift"},
        "monitoring": {"platform": true},
        "image": {"pullSecrets": ["pull"]},
        "nodeSelector": {"node-role.kubernetes.io/master": ""},
        "tolerations": [{"operator": "Exists"}],
        "networkPolicy": {"egress": [{"ports": [{"port": 443}]}]},
    });
    assert!(helm_install(&cluster, "default", &values).contains("only reports"));

    // What the operators would do. The Secret that the Machines name is never made.
    pod::inject_ca(&cluster, &ca);
    let request = format!(
        "/apis/cloudcredential.openshift.io/v1/namespaces/{operator}/credentialsrequests/machine-auditor-read"
    );
    let wanted = json!({"metadata": cluster.get(&request).unwrap()["spec"]["secretRef"]});
    let identity = Identity::self_signed();
    cluster.create(json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "machine-auditor-tls", "namespace": "machine-auditor"},
        "stringData": {"tls.crt": identity.certificate, "tls.key": identity.key},
    }));
    for object in fake.dialect.objects(&fake.server.url) {
        cluster.create(if object["kind"] == "Secret" {
            object.with(wanted.clone())
        } else {
            object
        });
    }
    let witness = fake.add(Fake::vm("witness"));
    cluster.create(fake.machine(&witness));
    cluster.create(fake.node(&witness));
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))));

    let template = pod::daemon_template(&cluster);
    assert_restricted(&cluster, &template);
    let mut daemon = Daemon::start(&mut pod::command(&cluster, &template, &[]));
    eventually("three passes", || (daemon.log().len() > 4).then_some(()));
    let report = Report(daemon.get("/report.json").json());
    assert_eq!(
        report.fixes(),
        ["stuck delete-instance ready"],
        "{report:?}"
    );
    assert_eq!(daemon.terminate(), Some(0));
    assert_eq!(cluster.repairs(), [""; 0]);

    let ledger = || {
        cluster
            .get(&format!("{OWN}/configmaps/machine-auditor-ledger"))
            .unwrap()
    };
    let before = ledger();
    assert!(
        helm_install(&cluster, "default", &values.with(json!({"fix": true}))).contains("fixes on")
    );
    assert_eq!(ledger(), before);
    let wanted = json!({"metadata": cluster.get(&request.replace("-read", "-fix")).unwrap()["spec"]["secretRef"]});
    let mut secrets = fake.dialect.objects(&fake.server.url).into_iter();
    cluster.create(
        secrets
            .find(|it| it["kind"] == "Secret")
            .unwrap()
            .with(wanted),
    );
    let _daemon = Daemon::start(&mut pod::command(
        &cluster,
        &pod::daemon_template(&cluster),
        &[],
    ));
    eventually("the Machine to go", || {
        cluster.machine("stuck").is_none().then_some(())
    });
    assert_eq!(fake.world().names(), ["witness"]);

    Run::of(
        cluster
            .client("helm")
            .args(["uninstall", "machine-auditor"]),
    )
    .ok();
    let kinds =
        "clusterroles,clusterrolebindings,roles,rolebindings,deployments,credentialsrequests";
    let left = cluster.kubectl(&["get", kinds, "--all-namespaces", "--output=name"]);
    assert!(!left.contains("machine-auditor"), "{left}");
}

#[test]
#[ignore = "needs tests/run"]
fn the_chart_serves_cluster_api_on_plain_kubernetes() {
    let cluster = Cluster::bare();
    cluster.install(&[
        Crd("cluster.x-k8s.io", "Machine", "v1beta2", "Namespaced", None),
        Crd("cluster.x-k8s.io", "Cluster", "v1beta2", "Namespaced", None),
    ]);
    cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "fleet"}}));
    let values = json!({
        "openshift": false, "mode": "cronjob", "monitoring": {"enabled": false},
        "workloadClusters": [{"namespace": "fleet", "name": "edge"}],
        "config": {"ages": {"stuck-deleting": "0s"}},
    });
    assert!(helm_install(&cluster, "machine-auditor", &values).contains("No alerts are installed"));

    // The workload cluster is this API server again. Its Node is another VM's, so that it is not taken for the same.
    let kubeconfig = std::fs::read_to_string(cluster.path("admin.kubeconfig")).unwrap();
    let metadata = json!({"name": "edge-kubeconfig", "namespace": "fleet"});
    cluster.create(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"value": kubeconfig}}),
    );
    cluster
        .create(node("other", "docker:////other").with(json!({"metadata": {"annotations": null}})));
    cluster.create_deleting(json!({
        "apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
        "metadata": {
            "name": full("w-1"), "namespace": "fleet", "finalizers": ["machine.cluster.x-k8s.io"],
            "annotations": {"pre-drain.delete.hook.machine.cluster.x-k8s.io/backup": "backup-operator"},
        },
        "spec": {"clusterName": "edge", "providerID": "docker:////w-1", "infrastructureRef": {"kind": "DockerMachine", "name": "w-1"}},
    }));

    cluster.kubectl(&[
        "label",
        "namespace",
        "machine-auditor",
        "pod-security.kubernetes.io/enforce=restricted",
    ]);
    let job = pod::job_template(&cluster);
    assert_restricted(&cluster, &job);
    let report = Run::of(&mut pod::command(&cluster, &job, &[])).report();
    assert_eq!(report.lines(), ["w-1 stuck-deleting/pre-drain-hook"]);
    assert_all_read(&report);
    assert_eq!(report.source("nodes/fleet/edge")["status"], "complete");
    assert_eq!(
        items(&cluster.get(&format!("{OWN}/events")).unwrap()["items"]).count(),
        1
    );
    assert!(!may(&cluster, "get secrets/other-kubeconfig -n fleet"));

    helm_install(
        &cluster,
        "machine-auditor",
        &values.with(json!({"mode": "daemon"})),
    );
    let daemon = Daemon::start(&mut pod::command(
        &cluster,
        &pod::daemon_template(&cluster),
        &[],
    ));
    let metrics = daemon.shows("/metrics", "machine_auditor_stuck_info");
    assert!(
        metrics.contains("api=\"cluster-api\"") && metrics.contains("resource_cluster=\"edge\""),
        "{metrics}"
    );
}
