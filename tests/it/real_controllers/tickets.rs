//! The commonest tickets, each ended by one `fix`.

use std::process::Stdio;

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::cluster_api::{TENANT, deployment};
use super::cluster_api_vsphere::with_workers;
use super::drill::name_of;
use super::openshift::{health_check, lone_machine};
use super::openshift_vsphere::{PAUSED, fail_falsely, provider_spec, scale, with_pool};
use crate::chains::fleet::CORE;
use crate::chains::real_vsphere::certificate;
use crate::deployment::pod::Daemon;
use crate::real_vsphere::PASSWORD;
use crate::support::cluster::path_of;
use crate::support::controllers::is_ready;
use crate::support::objects::*;
use crate::support::run::Run;
use crate::support::{Process, eventually};

#[test]
#[ignore = "needs tests/run"]
fn a_failed_machine_is_replaced_beside_a_daemon_and_the_preview_tells_what_would_stop_that() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let host = &hosts[0];
    drill.cloud.destroy_vm(host);
    drill.await_phase(host, "Failed");
    eventually("its Node to fall silent", || {
        drill.node(host).filter(|node| !is_ready(node))
    });
    Run::of(&mut drill.auditor(&["fix", host, "--dry-run"], json!({"maxFixes": 0})))
        .fails(3, &["may not delete machines", "maxFixes"]);
    let daemon = Daemon::start(&mut drill.auditor(
        &[
            "serve",
            "--listen=127.0.0.1:0",
            "--remember",
            "--no-cloud",
            "--schedule=@every 1s",
        ],
        json!({}),
    ));
    daemon.shows("/readyz", "ok");
    drill
        .fixes(&[host])
        .prints(&["Fix replace", "it was replaced by"]);
    drill.await_no_trace(host);
    drill.await_hosts(2);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_whose_power_on_failed_is_replaced_and_leaves_no_vm() {
    let Some((drill, hosts)) = with_pool(1) else {
        return;
    };
    drill.cloud.control("fail?task=PowerOnMultiVM");
    scale(&drill, "workers", 2);
    drill.cloud.await_failure();
    let new = drill
        .machines()
        .iter()
        .map(name_of)
        .find(|it| !hosts.contains(it))
        .unwrap();
    drill.stays(&new, "Provisioning");
    drill.fixes(&[&new]).prints(&["it was replaced by"]);
    drill.await_no_trace(&new);
    drill.await_hosts(2);
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_drain_that_has_backed_off_is_woken() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let host = &hosts[0];
    drill.protect_pod(host);
    drill.delete_machine(host);
    eventually("the second refusal", || {
        let events = drill.cluster.list(&format!(
            "/api/v1/namespaces/{NAMESPACE}/events?fieldSelector=reason=DrainRequeued"
        ));
        (events.len() >= 2 || events.iter().any(|event| event["series"].is_object())).then_some(())
    });
    drill.workload.delete(&budget(host));
    drill.audit().says("stuck-deleting", &["no longer does"]);
    drill.fixes(&[host]).prints(&["Fix nudge", "it is gone"]);
    drill.await_no_trace(host);
    drill.end(&[host]);
}

#[test]
#[ignore = "needs tests/run"]
fn eight_falsely_failed_machines_come_back_with_one_command_though_it_is_killed() {
    let Some((drill, hosts)) = with_pool(10) else {
        return;
    };
    fail_falsely(&drill, &hosts[..8]);
    let check = drill.cluster.create(health_check("40%"));
    drill.stays(&hosts[0], "Failed");
    let pause = || -> Value {
        drill.cluster.get(&path_of(&check)).unwrap()["metadata"]["annotations"][PAUSED].clone()
    };

    let first = Process(
        drill
            .fix(&[&full("workers")])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("the pause", || pause().is_string().then_some(()));
    drop(first);
    drill.audit().says(
        "remediation-stopped",
        &["paused-by-auditor", "pause-still-needed"],
    );
    drill
        .fixes(&[&full("workers")])
        .prints(&["was paused by the auditor", "lift the pause"]);
    assert_eq!(
        (drill.await_hosts(10), pause()),
        (hosts.clone(), Value::Null)
    );
    drill.stays(&hosts[7], "Running");
    drill.end(&[]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_person_revives_a_falsely_failed_master_and_taints_a_stopped_worker() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let role = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}});
    let master = name_of(
        &drill
            .cluster
            .create(lone_machine("master-0", &provider_spec()).with(role)),
    );
    drill.await_hosts(3);
    fail_falsely(&drill, std::slice::from_ref(&master));
    let report = drill.heal();
    assert_eq!(report.fixes(), ["master-0 revive held not-control-plane"]);
    report.says(
        "falsely-failed",
        &[&format!("machine-auditor fix {master}")],
    );

    let mut drill = drill;
    drill.config["ages"] = json!({"out-of-service": "1s"});
    drill.cloud.run_tasks(&hosts[0], &["PowerOffVM_Task"]);
    eventually("its Node to fall silent", || {
        drill
            .node(&hosts[0])
            .filter(|node| node["spec"].to_string().contains("unreachable"))
    });
    drill
        .fixes(&[&master, &hosts[0]])
        .prints(&["set the phase to Running", "as out of service"]);
    drill.stays(&master, "Running");
    drill.end(&[&hosts[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_deployment_that_has_lost_a_vm_gets_another() {
    let Some((drill, workers, _management)) = with_workers(2) else {
        return;
    };
    drill.cloud.destroy_vm(&workers[0]);
    drill.stage(
        "cluster-api-one-of-two-lost",
        &[(&workers[0], "instance-lost/instance-gone")],
    );
    drill
        .fixes(&[&format!("md/{}", name_of(&deployment()))])
        .prints(&["it was replaced by"]);
    drill.await_no_trace(&workers[0]);
    drill.end(&[&workers[0]]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_cluster_whose_secret_has_gone_is_torn_down_workers_first() {
    let Some((mut drill, workers, _management)) = with_workers(2) else {
        return;
    };
    let server = format!("127.0.0.1:{}", drill.cloud.port);
    drill.cluster.file(&format!("own/{server}.username"), "lab");
    drill
        .cluster
        .file(&format!("own/{server}.password"), PASSWORD);
    let own = json!({"credentialsDir": drill.cluster.path("own"), "caFile": certificate(), "account": server, "namespaces": [TENANT], "trustNamespaces": true});
    drill.config["clouds"] = json!({"vsphere": own});
    drill.heal();

    let named = |api_version: &str, kind: &str, name: &str| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": TENANT}});
    let secret = named("v1", "Secret", "cloud");
    drill.cluster.delete(&secret);
    drill.cluster.call(
        "PATCH",
        &path_of(&secret),
        Some(&json!({"metadata": {"finalizers": null}})),
    );
    drill.cluster.delete(&named(CORE, "Cluster", CLUSTER));
    drill.await_phase(&workers[0], "Deleting");
    drill.stays(&workers[0], "Deleting");
    drill
        .audit()
        .says("stuck-deleting", &["Secret fleet/cloud", "does not exist"]);

    drill.audit().says(
        "stuck-deleting",
        &[&format!("fix cluster/{TENANT}/{CLUSTER}")],
    );
    drill.config["clusterApi"]["fixTeardown"] = true.into();
    drill.fixes(&[&workers[0]]);
    drill.config["clusterApi"]["fixTeardown"] = false.into();
    let report = drill.audit();
    report.lacks("orphan-node");
    assert!(
        !report.0.to_string().contains("etcd member"),
        "{:#}",
        report.0
    );
    let run = drill.fixes(&[&format!("cluster/{CLUSTER}")]);
    let deletions: Vec<&str> = run
        .stderr
        .lines()
        .filter(|line| line.contains("applied: delete VM"))
        .collect();
    assert!(
        deletions.len() == 2 && deletions[1].contains(&full("cp")),
        "{deletions:?}"
    );
    assert!(
        drill.machines().is_empty()
            && !drill.cloud.has_vm(&workers[1])
            && !drill.cloud.has_vm(&full("cp"))
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_pause_under_cluster_api_is_kept_for_silent_hosts_and_lifted_once_they_are_back() {
    pause_outlasts_silence("unhealthyNodeConditions", "Ready");
}

#[test]
#[ignore = "needs tests/run"]
fn a_pause_follows_the_machines_own_conditions_where_the_check_judges_those() {
    pause_outlasts_silence("unhealthyMachineConditions", "NodeReady");
}

fn pause_outlasts_silence(list: &str, condition: &str) {
    let Some((drill, workers, _management)) = with_workers(2) else {
        return;
    };
    let spec = json!({
        "clusterName": CLUSTER, "selector": {"matchLabels": {"pool": "workers"}},
        "checks": {list: [{"type": condition, "status": "Unknown", "timeoutSeconds": 1}]},
        "remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": 0}},
    });
    let metadata = json!({"name": "workers", "namespace": TENANT});
    let check = drill.cluster.create(json!({"apiVersion": CORE, "kind": "MachineHealthCheck", "metadata": metadata, "spec": spec}));
    let verdicts_are = |status: &str| {
        workers.iter().all(|worker| {
            let machine = drill.machine(worker).unwrap();
            let mut conditions = machine["status"]["conditions"].as_array().unwrap().iter();
            conditions.any(|it| it["type"] == "HealthCheckSucceeded" && it["status"] == status)
        })
    };
    drill
        .kubelets
        .stopped
        .lock()
        .unwrap()
        .extend(workers.iter().cloned());
    eventually("the verdicts", || {
        // A check that has stopped does not come back by itself when a timeout ends.
        drill.nudge(&workers[0]);
        verdicts_are("False").then_some(())
    });

    // As a `fix` that was killed leaves it. From here on it would delete any host that it finds unhealthy.
    let pause = format!("machine-auditor since {:.0}", jiff::Timestamp::now());
    let no_limit = json!({"spec": {"remediation": null}});
    drill
        .cluster
        .patch(&check, annotated(PAUSED, &pause).with(no_limit));
    drill
        .heal()
        .says("remediation-stopped", &["pause-still-needed"]);

    drill.kubelets.stopped.lock().unwrap().clear();
    eventually("the Nodes to come back", || {
        workers
            .iter()
            .all(|worker| is_ready(&drill.node(worker).unwrap()))
            .then_some(())
    });
    drill.stays(&workers[0], "Running");
    assert!(verdicts_are("False"));
    drill.fixes(&["mhc/workers"]).prints(&["lift the pause"]);
    eventually("new verdicts", || verdicts_are("True").then_some(()));
    drill.stays(&workers[0], "Running");
    drill.end(&[]);
}
