//! The checks that make "No findings" mean that the hosts are well, each on both sides of its line; and how rows are told.

use serde_json::{Value, json};

use crate::support::dump::{Dump, minutes_ago};
use crate::support::objects::*;
use crate::support::run::Report;

fn spec() -> Value {
    json!({"kind": "OpenstackProviderSpec"})
}

fn silent_for(minutes: i64) -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": minutes_ago(minutes)}]}})
}

fn born(minutes: i64) -> Value {
    json!({"metadata": {"creationTimestamp": minutes_ago(minutes)}})
}

fn master() -> Value {
    json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}})
}

/// `NAME check/cause severity`, sorted.
fn graded(dump: &Dump) -> Vec<String> {
    let report = dump.audit();
    let severity_of = |line: &str| {
        let is_it = |it: &&Value| {
            line.starts_with(&format!(
                "{} {}",
                short(it["object"]["name"].as_str().unwrap()),
                it["check"].as_str().unwrap()
            ))
        };
        report.findings().iter().find(is_it).unwrap()["severity"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    report
        .lines()
        .iter()
        .map(|line| format!("{line} {}", severity_of(line)))
        .collect()
}

fn reason(report: &Report, check: &str) -> Value {
    report.finding(check)["reason"].clone()
}

fn table(dump: &Dump) -> String {
    let text = dump.run(&["audit"]).ok().stdout;
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_dead_node_counts_after_ten_minutes_and_is_recent_before() {
    let dead = Dump::new().node(silent_for(11));
    dead.finds(&["node-not-ready/instance-running"]);
    dead.without_cloud().finds(&["node-not-ready/unverified"]);

    let young = Dump::new().node(silent_for(9));
    let recent = &young.finds(&[]).0["recent"][0];
    assert_eq!(
        [
            &recent["object"]["name"],
            &recent["check"],
            &recent["cause"],
            &recent["since"]
        ],
        [
            &full("w"),
            "node-not-ready",
            "instance-running",
            &minutes_ago(9)
        ]
    );
    assert!(table(&young).contains("Too recent to count yet: lab-7xk2p-w (node-not-ready, 9m)."));
    assert!(
        young
            .run(&["explain", &full("w")])
            .ok()
            .stdout
            .contains("too young to count")
    );
}

#[test]
fn a_node_whose_vm_is_off_or_gone_has_that_finding_instead() {
    Dump::new()
        .node(not_ready())
        .vm(json!({"state": "stopped"}))
        .finds(&["instance-down/stopped"]);
    Dump::new().without_vm().audit().lacks("node-not-ready");
}

#[test]
fn an_update_excuses_an_hour_of_reboot_but_not_a_node_that_was_dead_before_it() {
    let rebooting = |minutes| {
        Dump::new()
            .node(updating(true, &minutes_ago(minutes + 2)))
            .node(silent_for(minutes))
    };
    rebooting(59).finds(&[]);
    rebooting(61)
        .finds(&["node-not-ready/instance-running"])
        .says("node-not-ready", &["Machine Config Operator"]);
    Dump::new()
        .node(updating(false, &minutes_ago(5)))
        .node(silent_for(30))
        .finds(&["node-not-ready/instance-running"]);
}

#[test]
fn a_silent_node_with_no_machine_is_not_unverified_when_its_vm_is_seen_stopped() {
    let mut dump = Dump::new()
        .node(silent_for(30))
        .vm(json!({"state": "stopped"}));
    dump.objects
        .retain(|it| it["kind"] != "Machine" || it["metadata"]["name"] != full("w"));
    let karpenters =
        json!({"metadata": {"labels": {"karpenter.sh/nodepool": "spot"}, "annotations": null}});
    dump.node(karpenters)
        .finds(&["node-not-ready/instance-down"]);
}

#[test]
fn a_dead_control_plane_host_is_critical_and_counted() {
    let peer =
        |name: &str| machine(name, &spec(), &format!("openstack:///id-{name}")).with(master());
    let mut dump = Dump::new()
        .without_cloud()
        .machine(master())
        .node(silent_for(11));
    for name in ["m-1", "m-2"] {
        dump = dump
            .and(peer(name))
            .and(node(name, &format!("openstack:///id-{name}")));
    }
    assert_eq!(graded(&dump), ["w node-not-ready/unverified critical"]);
    dump.audit()
        .says("node-not-ready", &["1 of 3 control-plane hosts is down"]);
}

#[test]
fn a_lost_spot_vm_is_called_a_reclaim_and_another_is_not() {
    let spot = json!({"metadata": {"labels": {"machine.openshift.io/interruptible-instance": ""}}});
    let lost = Dump::new().without_vm();
    assert_eq!(reason(&lost.audit(), "instance-lost"), Value::Null);
    assert_eq!(reason(&lost.machine(spot).audit(), "instance-lost"), "spot");
}

#[test]
fn a_machine_set_is_short_only_once_its_trouble_is_old() {
    let set = machine_set("set", 2);
    let refusal = |minutes| {
        event(
            &set,
            "ReconcileError",
            "failed to sync machines: exceeded quota: machines",
            &minutes_ago(minutes),
        )
    };
    let short = Dump::new().machine(member_of("set")).and(set.clone());
    assert_eq!(graded(&short), ["set machineset-short/unverified warning"]);
    assert_eq!(graded(&short.clone().and(refusal(19))), [""; 0]);
    let report = short.and(refusal(21)).audit();
    assert_eq!(report.lines(), ["set machineset-short/create-refused"]);
    assert_eq!(reason(&report, "machineset-short"), "quota");
    report.says("machineset-short", &["1 Machine of the 2"]);
}

#[test]
fn a_machine_set_that_is_full_at_zero_or_scaling_up_is_well() {
    let member = Dump::new().machine(member_of("set"));
    member.clone().and(machine_set("set", 1)).finds(&[]);
    Dump::new().and(machine_set("set", 0)).finds(&[]);
    let newcomer = new_machine("new", &spec())
        .with(member_of("set"))
        .with(born(1));
    member
        .clone()
        .and(machine_set("set", 5))
        .and(newcomer)
        .finds(&[]);
    let just_scaled = json!({"metadata": {"generation": 3}, "status": {"observedGeneration": 2}});
    assert_eq!(
        graded(&member.and(machine_set("set", 5).with(just_scaled))),
        ["set machineset-short/unverified info"]
    );
}

#[test]
fn a_health_check_that_has_stopped_counts_unless_it_is_paused_or_waits_for_a_reboot() {
    let check = |minutes| stopped_health_check("check", &minutes_ago(minutes));
    let dead = Dump::new().node(silent_for(30));
    let node = "w node-not-ready/instance-running warning";
    assert_eq!(
        graded(&dead.clone().and(check(11))),
        ["check remediation-stopped/too-many-unhealthy warning", node]
    );
    assert_eq!(graded(&dead.clone().and(check(9))), [node]);
    assert_eq!(
        graded(
            &dead
                .clone()
                .and(check(11).with(annotated("cluster.x-k8s.io/paused", "")))
        ),
        [node]
    );
    let rebooting = dead.node(updating(true, &minutes_ago(32))).and(check(11));
    assert_eq!(
        graded(&rebooting),
        ["check remediation-stopped/too-many-unhealthy info"]
    );
}

fn replaced(minutes: &[i64]) -> Dump {
    let latest = new_machine("set-zzzzz", &spec())
        .with(member_of("set"))
        .with(born(2));
    minutes.iter().fold(Dump::new().and(latest), |dump, minutes| {
        let name = format!("set-b{minutes:04}");
        let message = format!("Machine {NAMESPACE}/check/{}/ has been remediated by requesting to delete Machine object", full(&name));
        dump.and(event(&new_machine(&name, &spec()), "MachineDeleted", &message, &minutes_ago(*minutes)).with(json!({"type": "Normal"})))
    })
}

#[test]
fn three_replacements_in_two_hours_are_a_loop_until_one_is_healthy() {
    assert_eq!(
        replaced(&[3, 23, 43]).audit().lines(),
        ["set remediation-loop/never-ready"]
    );
    replaced(&[3, 23]).finds(&[]);
    replaced(&[3, 23, 121]).finds(&[]);
    replaced(&[3, 23, 43])
        .machine(member_of("set"))
        .machine(born(20))
        .finds(&[]);
}

#[test]
fn an_updates_drain_counts_at_once_if_it_can_never_end_and_else_after_an_hour() {
    let draining = |minutes| {
        Dump::new()
            .node(updating(false, &minutes_ago(minutes)))
            .and(pod("db-0", "w"))
    };
    let hopeless = draining(1).and(budget("db"));
    assert_eq!(graded(&hopeless), ["w drain-stuck/drain-blocked warning"]);
    hopeless.audit().says(
        "drain-stuck",
        &["default/db-0", "PodDisruptionBudget default/db"],
    );

    let short = budget("db").with(json!({"spec": {"minAvailable": 2}, "status": {"expectedPods": 3, "currentHealthy": 2, "desiredHealthy": 2}}));
    draining(59).and(short.clone()).finds(&[]);
    assert_eq!(
        graded(&draining(61).and(short)),
        ["w drain-stuck/drain-blocked warning"]
    );

    // A Node that somebody has only cordoned is not being drained.
    Dump::new()
        .node(cordoned())
        .and(pod("db-0", "w"))
        .and(budget("db"))
        .finds(&[]);
    Dump::new().node(updating(true, LONG_AGO)).finds(&[]);
}

#[test]
fn a_serving_request_counts_until_a_later_one_is_approved() {
    let asked = |minutes| serving_request(&format!("csr-{minutes}"), &minutes_ago(minutes));
    Dump::new().and(asked(14)).finds(&[]);
    let waiting = Dump::new().and(asked(16));
    assert_eq!(graded(&waiting), ["w csr-pending/serving warning"]);
    assert!(
        !waiting
            .audit()
            .0
            .to_string()
            .contains("certificate approve")
    );
    waiting
        .and(
            asked(1)
                .with(json!({"status": {"conditions": [{"type": "Approved", "status": "True"}]}})),
        )
        .finds(&[]);
    assert_eq!(
        graded(&Dump::new().and(asked(600))),
        ["w csr-pending/serving info"]
    );
}

#[test]
fn a_deletion_that_no_controller_has_seen_is_called_so_unless_a_budget_would_block_it() {
    let unseen = Dump::new()
        .machine(json!({"metadata": {"deletionTimestamp": minutes_ago(30)}}))
        .and(pod("db-0", "w"));
    unseen.finds(&["stuck-deleting/controller-idle"]);
    unseen
        .clone()
        .node(cordoned())
        .finds(&["stuck-deleting/drain-blocked"]);
    unseen
        .and(budget("db"))
        .finds(&["stuck-deleting/drain-blocked"]);
}

fn refused(name: &str, error: &str) -> Value {
    let condition = json!({"type": "MachineCreation", "status": "False", "reason": "MachineCreationFailed", "message": error});
    new_machine(name, &spec())
        .with(born(60))
        .with(json!({"status": {"providerStatus": {"conditions": [condition]}}}))
}

#[test]
fn one_reason_is_one_row_whatever_the_request_ids_and_json_keeps_the_whole_error() {
    let wrapping = "failed to reconcile machine: ".repeat(30);
    let error = |id: u32| format!("{wrapping}Quota exceeded for cores (Request-ID: req-{id})");
    let dump = Dump::new()
        .and(refused("a", &error(1)))
        .and(refused("b", &error(2)))
        .and(refused("c", "Quota exceeded for ram"))
        .and(refused("d", "No valid host was found"));
    let table = table(&dump);
    for words in [
        "3 Machines stuck-provisioning/instance-not-created: quota",
        "says: Quota exceeded for cores",
        "for ram",
        "not-created: capacity",
    ] {
        assert_eq!(table.matches(words).count(), 1, "{words}: {table}");
    }
    assert!(dump.audit().0.to_string().contains(&error(2)));
}

#[test]
fn a_stale_state_that_repeats_another_finding_is_folded_into_its_row() {
    let dump = Dump::new().machine(annotated(STATE, "ACTIVE")).without_vm();
    dump.finds(&["instance-lost/instance-gone", "state-stale/instance-gone"]);
    let folded = table(&dump);
    assert!(
        !folded.contains("state-stale")
            && folded.contains("Its recorded state is stale too: mark-unknown (ready)."),
        "{folded}"
    );
    assert!(
        table(&Dump::new().machine(annotated(STATE, "SHUTOFF")))
            .contains("state-stale/state-changed")
    );
}

#[test]
fn a_node_that_only_looks_like_a_machines_is_named_and_is_no_ground_for_a_fix() {
    let taint =
        json!({"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"});
    let report = Dump::new()
        .machine(json!({"status": {"phase": "Provisioned", "nodeRef": null}}))
        .node(json!({"metadata": {"annotations": null}, "spec": {"providerID": null, "taints": [taint]}}))
        .finds(&["node-missing/node-unlinked"]);
    report.says(
        "node-missing",
        &[
            "has no providerID",
            "uninitialized taint",
            r#""reason":"cloud-controller""#,
        ],
    );
    assert_eq!(report.fixes(), [""; 0]);
}
