//! A command that destroys something is printed only where its fix's guards would allow it, and for the right cluster.

use serde_json::{Value, json};

use crate::bare_metal::rack;
use crate::support::dump::{Dump, deleted};
use crate::support::objects::*;
use crate::support::run::Report;

const DELETE: &str = " delete machines.machine.openshift.io ";
const HOLD: &str = "machine-auditor.io/hold";

#[track_caller]
fn finding_about<'r>(report: &'r Report, name: &str) -> &'r Value {
    let is_it =
        |it: &&Value| it["object"]["name"] == full(name) && it["check"] != "orphan-instance";
    report
        .findings()
        .iter()
        .find(is_it)
        .unwrap_or_else(|| panic!("{:?}", report.lines()))
}

#[track_caller]
fn advice_about(dump: &Dump, name: &str) -> String {
    finding_about(&dump.audit(), name)["advice"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn complaining() -> Value {
    json!({"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": LONG_AGO}]}})
}

fn in_role(role: &str) -> Value {
    json!({"metadata": {"labels": {format!("node-role.kubernetes.io/{role}"): ""}}})
}

#[test]
fn a_machine_is_not_to_be_deleted_over_a_host_that_lives_is_held_or_has_data() {
    let silent = Dump::new().node(not_ready());
    let lost = Dump::new().without_vm();
    let stopped = silent
        .clone()
        .machine(failed())
        .vm(json!({"state": "stopped"}));
    for dump in [&silent, &lost, &stopped] {
        assert!(advice_about(dump, "w").contains(DELETE));
    }

    let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [full("w")]}]});
    let local = json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"}, "status": {"phase": "Bound"},
        "spec": {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}},
    });
    let restored = silent.clone().vm(json!({"id": "restored"}));
    let heir = machine(
        "heir",
        &json!({"kind": "OpenstackProviderSpec"}),
        "openstack:///heir",
    )
    .with(json!({"status": {"nodeRef": {"name": full("w")}}}));
    let on_heir = json!({"spec": {"providerID": "openstack:///heir"}});
    for (dump, words) in [
        (restored.clone(), "has its name"),
        (
            restored.node(node("w", "openstack:///restored")),
            "another VM",
        ),
        (
            Dump::new()
                .machine(failed())
                .vm(json!({"id": "heir", "name": full("heir")}))
                .node(on_heir)
                .and(heir),
            "another VM",
        ),
        (silent.clone().and(local.clone()), "data is local"),
        (stopped.and(local), "data is local"),
        (
            silent.clone().machine(annotated(HOLD, "forensics")),
            "hold annotation",
        ),
        (silent.node(in_role("master")), "etcd"),
    ] {
        let advice = advice_about(&dump, "w");
        assert!(
            !advice.contains(DELETE) && advice.contains(words),
            "{words}: {advice}"
        );
    }
}

#[test]
fn a_node_whose_kubelet_reports_has_not_lost_its_vm() {
    let orphan = Dump::new().without("Machine").without_vm();
    assert!(advice_about(&orphan, "w").contains("delete node"));
    for status in [node("w", "openstack:///id-w"), complaining()] {
        let report = orphan.clone().node(status).audit();
        let finding = finding_about(&report, "w");
        assert!(
            finding["cause"] != "instance-gone" && !finding.to_string().contains("delete node"),
            "{finding}"
        );
    }
}

#[test]
fn a_vm_in_error_whose_kubelet_reports_is_not_called_off_and_its_pods_cannot_be_waived() {
    let draining = Dump::new()
        .machine(deleted(30))
        .node(cordoned())
        .and(pod("db-0", "w"));
    let off = draining
        .clone()
        .vm(json!({"state": "stopped"}))
        .node(not_ready());
    off.audit()
        .says("stuck-deleting", &["host is off", "--waive"]);
    let alive = draining
        .vm(json!({"state": "error"}))
        .node(complaining())
        .audit();
    let told = alive.finding("stuck-deleting").to_string();
    assert!(
        !told.contains("host is off") && !told.contains("--waive"),
        "{told}"
    );
}

#[test]
fn advice_never_contradicts_itself() {
    let label = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}});
    let healthy_master = advice_about(&Dump::new().machine(failed()).machine(label), "w");
    assert!(
        healthy_master.starts_with("Do not delete") && !healthy_master.contains("Replace"),
        "{healthy_master}"
    );
    let just_now = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "2026-01-05T09:57:00Z"}]}});
    let destroyed = Dump::new()
        .without_vm()
        .node(just_now)
        .run(&["explain", &full("w")])
        .ok()
        .stdout;
    assert!(!destroyed.contains("restarting"), "{destroyed}");
}

#[test]
fn a_stopped_health_check_is_to_be_paused_before_its_hosts_are_started() {
    let spec = json!({"kind": "OpenstackProviderSpec"});
    let check =
        stopped_health_check("workers", LONG_AGO).with(json!({"spec": {"maxUnhealthy": 1}}));
    let dump = Dump::new()
        .vm(json!({"state": "stopped"}))
        .node(not_ready())
        .and(machine("other", &spec, "openstack:///other").with(failed()))
        .and(check);
    let advice = advice_about(&dump, "w");
    let first = advice.lines().next().unwrap();
    assert!(first.ends_with("cluster.x-k8s.io/paused="), "{advice}");
}

fn on_metal(objects: Vec<Value>) -> Dump {
    Dump {
        objects: [objects, vec![new_machine("other", &rack::spec())]].concat(),
        vms: None,
        knows_pods: true,
    }
}

#[test]
fn a_server_is_not_to_be_wiped_under_a_kubelet_a_control_plane_or_a_pause() {
    let is_wiped = |of_host: Value, of_node: Value| {
        let host = rack::its_host("w", "provisioned")
            .with(json!({"metadata": {"uid": "u", "creationTimestamp": LONG_AGO}}));
        let node = node("w", &rack::provider_id("w", "u"));
        advice_about(
            &on_metal(vec![host.with(of_host), node.with(of_node)]),
            "w-host",
        )
        .contains("delete the BareMetalHost")
    };
    assert!(is_wiped(json!({}), not_ready()));
    assert!(!is_wiped(json!({}), complaining()));
    assert!(!is_wiped(json!({}), not_ready().with(in_role("master"))));
    assert!(!is_wiped(
        annotated("baremetalhost.metal3.io/paused", ""),
        not_ready()
    ));
    assert!(!is_wiped(annotated(HOLD, ""), not_ready()));
}

#[test]
fn no_address_in_a_hosts_error_is_told_or_stored() {
    for (kind, words, address) in [
        (
            "inspection error",
            "Unable to connect to https://10.9.8.7/redfish/v1",
            "10.9.8.7",
        ),
        (
            "power management error",
            "dial [fd00:9::7]:623 timed out",
            "fd00:9::7",
        ),
    ] {
        let dump = on_metal(vec![
            rack::host("w", "inspecting").with(rack::in_error(kind, words)),
        ]);
        for arguments in [&["audit", "-ojson"][..], &["snapshot"]] {
            let told = dump.run(arguments).ok().stdout;
            assert!(told.contains(kind) && !told.contains(address), "{told}");
        }
    }
}
