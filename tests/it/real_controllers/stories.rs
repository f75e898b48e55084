//! Outages beside OpenShift's controllers: their roots, their impact, and the real error.

use serde_json::json;

use super::drill::name_of;
use super::openshift::{deployment, health_check, lone_machine};
use super::openshift_vsphere::{PROVIDER, provider_spec, with_pool};
use super::program::path_of_log;
use super::recording::no_waiting;
use crate::stories::replica;
use crate::support::cluster::path_of;
use crate::support::objects::*;
use crate::support::run::Run;
use crate::support::{eventually, pod_logs};

#[test]
#[ignore = "needs tests/run"]
fn a_stopped_vm_that_holds_a_whole_shop_is_critical_and_the_cloud_says_who_stopped_it() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let host = &hosts[0];
    for index in 0..12 {
        // The garbage collector would take a pod whose owner it could look for.
        let mut pod = replica(&format!("shop-{index}"), short(host), "Shop", "shop");
        pod["metadata"]["ownerReferences"][0]["apiVersion"] = json!("example.com/v1");
        drill.workload.create(pod);
    }
    drill.cloud.run_tasks(host, &["PowerOffVM_Task"]);
    let report = eventually("the impact", || {
        Some(drill.audit()).filter(|it| {
            it.findings()
                .iter()
                .any(|finding| finding["severity"] == "critical")
        })
    });
    report.says(
        "instance-down",
        &[
            "VmPoweredOffEvent by lab",
            r#""pods":13"#,
            r#""ready":0,"wanted":12"#,
        ],
    );
    let explained = Run::of(&mut drill.auditor(&["explain", "shop-3"], no_waiting())).ok();
    println!("{}", explained.stdout);
    explained.prints(&["No pod is ready of Shop default/shop"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_dead_controller_is_the_root_of_all_that_it_leaves_undone() {
    let Some((drill, hosts)) = with_pool(3) else {
        return;
    };
    drill.halt(PROVIDER);
    let status = json!({"status": {"readyReplicas": 0, "availableReplicas": 0}});
    drill
        .cluster
        .call(
            "PATCH",
            &format!("{}/status", path_of(&deployment())),
            Some(&status),
        )
        .json();
    hosts.iter().for_each(|host| drill.delete_machine(host));
    let report = eventually("the followers", || {
        Some(drill.audit()).filter(|it| it.findings().len() >= 4)
    });
    let (root, followers) = report.findings().split_first().unwrap();
    assert_eq!(root["check"], "controller-down");
    for follower in followers {
        assert!(
            follower["causedBy"]["check"] == "controller-down"
                && !follower["advice"].to_string().contains("whether"),
            "{follower}"
        );
    }
    println!(
        "{}",
        Run::of(&mut drill.auditor(&["audit"], no_waiting())).stdout
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_failed_task_is_quoted_from_vcenter_and_from_the_controllers_log() {
    let Some((drill, hosts)) = with_pool(1) else {
        return;
    };
    let host = name_of(&drill.cluster.create(lone_machine("w", &provider_spec())));
    drill.await_hosts(2);
    drill.cloud.control("fail?task=PowerOffVM");
    drill.delete_machine(&host);
    drill.cloud.await_failure();
    drill.stays(&host, "Deleting");
    let summary = drill.audit().finding("stuck-deleting")["summary"].to_string();
    assert!(
        summary.contains("HostCommunication") && !summary.contains("in progress"),
        "{summary}"
    );
    let log = path_of_log(PROVIDER);
    let _kubelet = pod_logs::serve(&drill.cluster, short(&hosts[0]), move || {
        std::fs::read_to_string(&log).unwrap()
    });
    let explained = drill.cluster.as_a_person(&["explain", &host]).ok();
    println!("{}", explained.stdout);
    explained.prints(&["The controller's log - machine-controller,"]);
}

#[test]
#[ignore = "needs tests/run"]
fn a_lost_esxi_host_is_one_outage_and_nobody_is_told_to_reboot() {
    let Some((mut drill, hosts)) = with_pool(3) else {
        return;
    };
    drill.config["ages"] = json!({"outage": "0s"});
    drill
        .cloud
        .control(&format!("disconnect?vm={}", hosts.join("&vm=")));
    drill
        .kubelets
        .stopped
        .lock()
        .unwrap()
        .extend(hosts.iter().cloned());
    let report = eventually("the outage", || {
        Some(drill.audit()).filter(|it| it.findings().len() >= 4)
    });
    let root = &report.findings()[0];
    assert_eq!(
        [&root["object"]["kind"], &root["object"]["name"]],
        ["Hypervisor", "DC0_H0"],
        "{:#?}",
        report.lines()
    );
    report.says(
        "node-not-ready",
        &["Its hypervisor, DC0_H0, is notResponding."],
    );
    assert!(!report.0.to_string().contains("reboot"));
    println!(
        "{}",
        Run::of(&mut drill.auditor(&["audit"], no_waiting())).stdout
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_machine_that_a_health_check_deleted_overnight_is_in_the_history() {
    let Some((drill, hosts)) = with_pool(2) else {
        return;
    };
    let host = &hosts[0];
    let pass = || Run::of(&mut drill.auditor(&["audit", "--remember"], json!({}))).ok();
    drill
        .cloud
        .run_tasks(host, &["PowerOffVM_Task", "Destroy_Task"]);
    drill.await_phase(host, "Failed");
    pass();
    drill.cluster.create(health_check("100%"));
    drill.await_gone(host);
    pass();
    drill.cluster.call(
        "DELETE",
        &format!("/api/v1/namespaces/{NAMESPACE}/events"),
        None,
    );
    let explained = drill.cluster.as_a_person(&["explain", host]).ok();
    println!("{}", explained.stdout);
    explained.prints(&["failed/", "deleted by MachineHealthCheck lab-7xk2p-workers"]);
}
