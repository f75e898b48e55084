//! The CronJob under Kubernetes' own controllers, with podman in the kubelet's place.

use std::sync::Arc;

use serde_json::{Value, json};

use super::OPERATOR_CRDS;
use super::image::Image;
use super::install::helm_install;
use super::pod::{self, OWN, text};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::monitoring::stack::{Service, Stack};
use crate::support::cluster::{Cluster, path_of};
use crate::support::controllers::Controllers;
use crate::support::eventually;
use crate::support::objects::{CLUSTER, Edit, annotated, full};
use crate::support::run::Run;

/// Runs the next pod that the Job controller makes, and waits for that controller's verdict.
fn run_next_pod(cluster: &Cluster, image: &Image) -> Run {
    let is_pending = |pod: &Value| pod["status"]["phase"] == "Pending";
    let pod = eventually("a pod", || {
        cluster
            .list(&format!("{OWN}/pods"))
            .into_iter()
            .find(is_pending)
    });
    let run = Run::of(&mut image.pod(cluster, &pod, &[]));
    let (phase, verdict) = match run.code {
        0 => ("Succeeded", "\"Complete\""),
        _ => ("Failed", "\"BackoffLimitExceeded\""),
    };
    cluster
        .call(
            "PATCH",
            &format!("{}/status", path_of(&pod)),
            Some(&json!({"status": {"phase": phase}})),
        )
        .json();
    let job = format!(
        "/apis/batch/v1/namespaces/machine-auditor/jobs/{}",
        text(&pod["metadata"]["ownerReferences"][0]["name"])
    );
    eventually("the Job to end", || {
        cluster
            .get(&job)
            .filter(|job| job["status"].to_string().contains(verdict))
    });
    run
}

#[test]
#[ignore = "needs tests/run"]
fn a_stuck_machine_pages_and_is_healed_across_runs_and_a_failed_run_shows_under_its_name() {
    let (fake, gateway, image) = (
        Fake::start(OpenStack::default()),
        Service::pushgateway(),
        Image::build(),
    );
    let cluster = Arc::new(Cluster::openshift());
    cluster.install(&OPERATOR_CRDS);
    let witness = fake.add(Fake::vm("witness"));
    for object in fake
        .dialect
        .objects(&fake.server.url)
        .into_iter()
        .chain([fake.machine(&witness), fake.node(&witness)])
    {
        cluster.create(object);
    }
    let hold = annotated("machine-auditor.io/hold", "");
    let stuck = cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))).with(hold));
    // A Job is named after its minute, so no schedule gives more than one run a minute.
    helm_install(
        &cluster,
        "default",
        &json!({
            "mode": "cronjob", "schedule": "* * * * *", "fix": true, "pushGateway": {"url": gateway.url()},
            "extraArgs": ["--follow-up=0s"],
            "config": {"confirmAfter": "1s", "ages": {"stuck-deleting": "0s", "deleting-critical": "0s"}},
        }),
    );
    pod::inject_any_ca(&cluster);
    let _controllers = Controllers::start(&cluster, || vec![full("witness")]);
    let rules = cluster.get(
        "/apis/monitoring.coreos.com/v1/namespaces/machine-auditor/prometheusrules/machine-auditor",
    );
    let target = json!({"targets": [gateway.address], "labels": {"cluster": "shop"}});
    let stack = Stack::start(
        &rules.unwrap()["spec"],
        &json!([{"job_name": "gateway", "honor_labels": true, "static_configs": [target]}]),
    );
    let by_hand = |name: &str| {
        cluster.kubectl(&[
            "-n=machine-auditor",
            "create",
            "job",
            "--from=cronjob/machine-auditor",
            name,
        ]);
        run_next_pod(&cluster, &image)
    };

    run_next_pod(&cluster, &image).ok();
    let page = eventually("a page", || stack.pages("shop").pop());
    assert_eq!(
        [
            &page["labels"]["alertname"],
            &page["labels"]["cluster_name"]
        ],
        ["MachineStuckDeleting", CLUSTER]
    );

    cluster.patch(&stuck, json!({"metadata": {"annotations": null}}));
    assert_eq!(
        run_next_pod(&cluster, &image).report().fixes(),
        ["stuck delete-instance pending"]
    );
    cluster.kubectl(&[
        "-n=machine-auditor",
        "patch",
        "cronjob/machine-auditor",
        r#"-p={"spec": {"suspend": true}}"#,
    ]);
    for number in 0..8 {
        if cluster.machine("stuck").is_some() {
            by_hand(&format!("again-{number}")).ok();
        }
    }
    assert!(cluster.machine("stuck").is_none());
    assert_eq!(fake.world().names(), ["witness"]);
    by_hand("healed").ok();
    eventually("the page to resolve", || {
        stack
            .pages("shop")
            .pop()
            .filter(|it| it["status"] == "resolved")
    });

    // With no role at all, the run cannot even read the cluster's name.
    cluster.kubectl(&[
        "delete",
        "clusterrolebindings,rolebindings",
        "--all-namespaces",
        "-l=app.kubernetes.io/name=machine-auditor",
    ]);
    assert_eq!(by_hand("failing").code, 3);
    let failed = format!("machine_auditor_last_pass_success{{cluster_name='{CLUSTER}'}} == 0");
    eventually(&failed, || stack.query(&failed).pop());
}
