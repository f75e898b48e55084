//! What a person who has been paged is told, from files.

use serde_json::{Value, json};

use crate::support::dump::{Dump, deleted, drained, minutes_ago};
use crate::support::objects::*;
use crate::support::run::{Report, Run, auditor};

fn stuck() -> Dump {
    Dump::new().machine(deleted(30)).machine(drained())
}

fn stopped(dump: Dump) -> Dump {
    dump.vm(json!({"state": "stopped"})).node(not_ready())
}

fn advice(report: &Report, check: &str) -> String {
    report.finding(check)["advice"].as_str().unwrap().to_owned()
}

fn explain(dump: &Dump, name: &str) -> String {
    dump.run(&["explain", name])
        .ok()
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_held_fix_leads_with_its_remedy_and_the_users_context() {
    let report = stopped(stuck())
        .run(&["audit", "-ojson", "--context=prod east"])
        .report();
    let name = full("w");
    let expected = format!(
        "Cordon the Node: oc adm cordon {name} --context 'prod east'\nOr, if you have checked, take the risk yourself: \
         machine-auditor fix {name} --waive node-uncordoned --context 'prod east'\n"
    );
    assert!(
        advice(&report, "stuck-deleting").starts_with(&expected),
        "{}",
        advice(&report, "stuck-deleting")
    );
    assert!(!report.0.to_string().contains("in the way"));
    assert!(
        !advice(&stuck().audit(), "stuck-deleting").contains("--waive"),
        "its Node is Ready"
    );
}

#[test]
fn a_ready_fix_leads_with_the_auditors_own_command() {
    let advice = advice(&stuck().without_vm().audit(), "stuck-deleting");
    let (own, by_hand) = advice.split_once('\n').unwrap();
    assert!(
        own.starts_with("The auditor can apply release-finalizer")
            && own.ends_with(&format!(": machine-auditor fix {}", full("w")))
            && by_hand.starts_with("By hand"),
        "{advice}"
    );
}

#[test]
fn a_volume_record_is_named_and_compared_with_the_cloud() {
    let dump = stuck().node(cordoned()).and(attachment("csi-4f2", "w"));
    let stale = dump.audit();
    stale.says(
        "stuck-deleting",
        &[
            "VolumeAttachment csi-4f2",
            "shows no such disk",
            "oc delete volumeattachment csi-4f2",
            "--waive volume-attached/pv-1",
        ],
    );
    let second = attachment("csi-9a1", "w")
        .with(json!({"spec": {"source": {"persistentVolumeName": "pv-2"}}}));
    dump.clone()
        .and(second)
        .audit()
        .says("stuck-deleting", &["oc delete volumeattachment csi-9a1"]);
    let real = dump.vm(json!({"foreignDisks": ["vol-9"]})).audit();
    real.says(
        "stuck-deleting",
        &[
            "shows disk vol-9",
            "Keep the VM",
            "oc describe volumeattachment csi-4f2",
        ],
    );
    assert_eq!(real.fixes(), [""; 0]);
}

#[test]
fn a_pod_on_a_stopped_vm_is_put_down_to_the_host() {
    let terminating =
        pod("db-0", "w").with(json!({"metadata": {"deletionTimestamp": minutes_ago(40)}}));
    for pod in [terminating, pod("db-0", "w")] {
        let report = stopped(Dump::new().machine(deleted(50)))
            .and(pod)
            .and(budget("db"))
            .audit();
        report.says(
            "stuck-deleting",
            &["Its host is off", "critical", "--waive pods-remain"],
        );
        assert_eq!(report.fixes(), ["w mark-out-of-service ready"]);
        assert!(!advice(&report, "stuck-deleting").contains("kubelet"));
    }
}

#[test]
fn a_vms_name_is_refused_as_a_witness() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "witnesses: [bastion]").unwrap();
    Run::of(auditor(["audit", "--config"]).arg(config.path()))
        .fails(2, &["bastion", "give its providerID"]);
}

#[test]
fn a_short_budget_names_the_pod_that_is_not_ready() {
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let short =
        budget("db").with(json!({"spec": {"minAvailable": 2}, "status": {"expectedPods": 3}}));
    let unscheduled =
        pod("db-2", "").with(json!({"spec": {"nodeName": null}, "status": {"phase": "Pending"}}));
    let pods = [
        pod("db-0", "w").with(ready.clone()),
        pod("db-1", "witness").with(ready),
        unscheduled,
    ];
    let report = pods
        .into_iter()
        .fold(Dump::new().machine(deleted(30)).and(short), Dump::and)
        .audit();
    report.says(
        "stuck-deleting",
        &["pod db-2 is not Ready", "oc -n default describe pod db-2"],
    );
}

#[test]
fn explain_answers_for_a_young_fault_a_machine_set_and_every_word() {
    let in_set =
        json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machineset": "workers"}}});
    let dump = Dump::new().machine(deleted(4)).machine(in_set).without_vm();
    assert_eq!(dump.audit().lines(), [""; 0]);
    assert!(
        explain(&dump, &full("w"))
            .contains("stuck-deleting/instance-gone (too young to count for another 11m")
    );
    let set = explain(&dump, "workers");
    assert!(
        set.contains("MachineSet workers has 1 Machine")
            && set.contains("stuck-deleting/instance-gone"),
        "{set}"
    );
    for (word, words) in [
        ("drain-blocked", "has pods left to evict"),
        ("node-uncordoned/db-1", "--waive ID"),
        ("lifecycle-hook", "never be waived"),
        ("credentials", "`cloud-unreadable`"),
        ("held", "A guard objects"),
        ("critical", "severity"),
        ("MachineStuckDeleting", "machine-auditor fix NAME"),
    ] {
        assert!(explain(&dump, word).contains(words), "{word}");
        assert!(
            Run::of(&mut auditor(["explain", word]))
                .ok()
                .stdout
                .starts_with("### "),
            "{word}"
        );
    }
    let named_like_a_cause = dump
        .and(node("x", "").with(json!({"metadata": {"name": "bootstrap", "annotations": null}})));
    assert!(explain(&named_like_a_cause, "bootstrap").contains("MACHINE NODE VM"));
}

#[test]
fn no_fix_is_named_and_no_vm_is_called_missing_where_the_cloud_was_not_read() {
    let report = stuck()
        .node(cordoned())
        .without_cloud()
        .finds(&["stuck-deleting/unverified"]);
    assert_eq!(report.fixes(), [""; 0]);
    assert!(!report.0.to_string().contains("not found"));
}

#[test]
fn a_control_plane_host_that_is_down_is_critical_and_counted() {
    let master = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}});
    let etcd_hook = json!({"spec": {"lifecycleHooks": {"preDrain": [{"name": "EtcdQuorumOperator", "owner": "clusteroperator/etcd"}]}}});
    let spec = json!({"kind": "OpenstackProviderSpec"});
    let mut dump = Dump::new().host("third", &spec, "openstack:///id-third");
    let is_machine = |object: &&mut Value| object["kind"] == "Machine";
    dump.objects
        .iter_mut()
        .filter(is_machine)
        .for_each(|machine| *machine = machine.take().with(master.clone()));

    let report = dump
        .clone()
        .machine(deleted(20))
        .machine(etcd_hook.clone())
        .without_vm()
        .audit();
    report.says(
        "stuck-deleting",
        &[
            "critical",
            "1 of 3 control-plane hosts is down",
            "control-plane-backup-and-restore",
        ],
    );
    dump.clone()
        .machine(deleted(20))
        .machine(etcd_hook)
        .audit()
        .says("stuck-deleting", &["\"info\""]);
    let third = dump.objects.last_mut().unwrap();
    *third = third.take().with(not_ready());
    stopped(dump).audit().says(
        "instance-down",
        &["critical", "2 of 3 control-plane hosts are down"],
    );
}
