//! Every check and cause, from files.

use serde_json::{Value, json};

use crate::support::dump::{Dump, deleted, drained, minutes_ago};
use crate::support::objects::*;

fn deleting() -> Dump {
    Dump::new().machine(deleted(30))
}

fn idle() -> Dump {
    deleting().machine(drained()).node(cordoned())
}

fn phase(phase: &str) -> Value {
    json!({"status": {"phase": phase}})
}

fn state(state: &str) -> Value {
    json!({"state": state})
}

fn unlinked() -> Dump {
    Dump::new()
        .machine(json!({"status": {"phase": "Provisioned", "nodeRef": null}}))
        .without("Node")
}

fn event(reason: &str, message: &str, time: Value) -> Value {
    let about = json!({"kind": "Machine", "name": full("w")});
    let metadata = json!({"name": reason, "namespace": NAMESPACE});
    json!({"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about, "type": "Warning", "reason": reason, "message": message}).with(time)
}

#[test]
fn a_healthy_fleet_has_no_finding_even_with_hooks_and_warnings() {
    Dump::new()
        .machine(hooked("preDrain"))
        .and(event("FailedCreate", "requeue", json!({})))
        .finds(&[]);
}

#[test]
fn each_cause_of_a_stuck_deletion_with_its_fix() {
    let attachment = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "csi-1"},
        "spec": {"nodeName": full("w"), "source": {"persistentVolumeName": "pvc-7"}},
    });
    let no_label = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-cluster": null}}, "status": {"phase": "Running"}});
    for (dump, cause, words, fix) in [
        (
            deleting().machine(json!({"status": {"authoritativeAPI": "Migrating"}})),
            "paused",
            "migrating",
            None,
        ),
        (
            idle().machine(json!({"metadata": {"finalizers": ["example.com/keep"]}})),
            "foreign-finalizer",
            "example.com/keep",
            None,
        ),
        (
            idle().machine(no_label),
            "invalid-machine",
            "cluster-api-cluster",
            None,
        ),
        (
            idle().machine(json!({"spec": {"providerSpec": null}})),
            "invalid-machine",
            "no providerSpec",
            None,
        ),
        (
            deleting().machine(hooked("preDrain")),
            "pre-drain-hook",
            "Backup (owner backup-operator)",
            None,
        ),
        (
            idle().and(pod("db-0", "w")),
            "drain-blocked",
            "default/db-0",
            None,
        ),
        (
            Dump {
                knows_pods: false,
                ..deleting()
            },
            "drain-blocked",
            "not collected",
            None,
        ),
        (
            idle().machine(hooked("preTerminate")).without_vm(),
            "pre-terminate-hook",
            "Backup",
            None,
        ),
        (
            idle().without_vm(),
            "instance-gone",
            "no such VM",
            Some("release-finalizer ready"),
        ),
        (
            deleting().and(pod("db-0", "w")).without_vm(),
            "instance-gone",
            "NotReady",
            Some("skip-drain ready"),
        ),
        (
            idle().vm(state("stopped")).and(attachment),
            "volumes-attached",
            "pvc-7",
            Some("delete-instance held no-data"),
        ),
        (
            idle().vm(json!({"foreignDisks": ["pvc-5.vmdk"]})),
            "foreign-disk",
            "pvc-5.vmdk",
            None,
        ),
        (
            Dump::new().unrecorded().machine(deleted(30)),
            "instance-unrecorded",
            "never recorded",
            Some("delete-instance ready"),
        ),
        (
            deleting().without("Node"),
            "node-missing",
            "no longer exists",
            Some("delete-instance ready"),
        ),
        (
            idle(),
            "instance-remains",
            "is running",
            Some("delete-instance ready"),
        ),
        (
            idle().vm(json!({"foreignDisks": null})),
            "instance-remains",
            "disks are unknown",
            Some("delete-instance held no-data"),
        ),
        (idle().without_cloud(), "unverified", "not read", None),
    ] {
        let report = dump.finds(&[&format!("stuck-deleting/{cause}")]);
        report.says("stuck-deleting", &[words]);
        assert_eq!(
            report.fixes(),
            fix.map(|fix| format!("w {fix}")).as_slice(),
            "{cause}"
        );
    }
}

#[test]
fn each_cause_of_the_other_checks() {
    let born = |minutes| json!({"metadata": {"creationTimestamp": minutes_ago(minutes)}});
    let active = || annotated(STATE, "ACTIVE");
    let invalid = json!({"status": {"phase": "Failed", "errorMessage": "no such flavor"}});
    let not_from_a_machine = json!({"metadata": {"annotations": null}});
    let cases: Vec<(Dump, &[&str])> = vec![
        (
            Dump::new().machine(failed()).machine(active()),
            &["falsely-failed/instance-running"],
        ),
        (
            Dump::new().machine(failed()).without_cloud(),
            &["falsely-failed/unverified"],
        ),
        (
            Dump::new().unrecorded().without_vm().machine(invalid),
            &["failed/never-created"],
        ),
        (
            Dump::new()
                .machine(failed())
                .machine(annotated(STATE, "Unknown"))
                .without_vm(),
            &["failed/instance-gone"],
        ),
        (
            Dump::new().machine(failed()).vm(state("stopped")),
            &["failed/instance-down"],
        ),
        (
            Dump::new().machine(failed()).node(not_ready()),
            &["failed/instance-running"],
        ),
        (
            Dump::new()
                .machine(failed())
                .machine(active())
                .node(not_ready())
                .without_cloud(),
            &["failed/unverified", "state-stale/unverified"],
        ),
        (
            Dump::new().machine(active()).without_vm(),
            &["instance-lost/instance-gone", "state-stale/instance-gone"],
        ),
        (
            Dump::new().unrecorded().machine(born(1)).vm(state("error")),
            &["stuck-provisioning/instance-error"],
        ),
        (Dump::new().unrecorded().machine(born(19)), &[]),
        (
            Dump::new()
                .unrecorded()
                .machine(json!({"status": null}))
                .without_vm(),
            &["stuck-provisioning/instance-not-created"],
        ),
        (
            Dump::new().unrecorded().vm(state("creating")),
            &["stuck-provisioning/instance-building"],
        ),
        (
            Dump::new().unrecorded(),
            &["stuck-provisioning/status-not-updated"],
        ),
        (
            Dump::new().unrecorded().without_cloud(),
            &["stuck-provisioning/unverified"],
        ),
        (Dump::new().without("Node"), &["node-missing/node-deleted"]),
        (
            unlinked().vm(state("stopped")),
            &["node-missing/instance-down"],
        ),
        (unlinked(), &["node-missing/never-joined"]),
        (unlinked().machine(born(29)), &[]),
        (
            Dump::new().vm(state("stopped")).machine(active()),
            &["instance-down/stopped", "state-stale/state-changed"],
        ),
        (Dump::new().vm(state("error")), &["instance-down/error"]),
        (Dump::new().vm(state("unknown")).machine(active()), &[]),
        (
            Dump::new().without("Machine").without_vm(),
            &["orphan-node/instance-gone"],
        ),
        (
            Dump::new().without("Machine"),
            &["orphan-node/instance-running"],
        ),
        (
            Dump::new().without("Machine").vm(state("stopped")),
            &["orphan-node/instance-down"],
        ),
        (
            Dump::new().without("Machine").without_cloud(),
            &["orphan-node/unverified"],
        ),
        (
            Dump::new()
                .without("Machine")
                .node(not_from_a_machine.clone()),
            &[],
        ),
        (
            Dump::new()
                .without("Machine")
                .node(not_from_a_machine)
                .without_vm(),
            &["orphan-node/instance-gone"],
        ),
        (
            Dump::new()
                .without("Machine")
                .node(json!({"metadata": {"labels": {"karpenter.sh/nodepool": "a"}}}))
                .without_vm(),
            &["node-not-ready/unverified"],
        ),
        (
            Dump::new().without("Machine").without("Node"),
            &["orphan-instance/no-machine"],
        ),
        (
            Dump::new()
                .without("Machine")
                .without("Node")
                .vm(json!({"created": minutes_ago(29)})),
            &[],
        ),
        (
            Dump::new()
                .without("Machine")
                .without("Node")
                .vm(json!({"owned": null})),
            &[],
        ),
        (
            Dump::new().machine(deleted(14)).machine(phase("Failed")),
            &[],
        ),
    ];
    for (dump, expected) in cases {
        dump.finds(expected);
    }
}

#[test]
fn severity_rises_with_age_and_spares_an_ordinary_drain() {
    let waiting = |minutes| {
        Dump::new()
            .machine(deleted(minutes))
            .machine(hooked("preDrain"))
    };
    let master = json!({"metadata": {"labels": {"machine.openshift.io/cluster-api-machine-role": "master"}}});
    for (dump, severity) in [
        (waiting(59), "info"),
        (waiting(60), "warning"),
        (waiting(239), "warning"),
        (waiting(240), "critical"),
        (idle().machine(deleted(44)), "warning"),
        (idle().machine(deleted(45)), "critical"),
        (Dump::new().without_vm(), "warning"),
        (Dump::new().without_vm().machine(master), "critical"),
    ] {
        assert_eq!(dump.audit().findings()[0]["severity"], severity);
    }
}

#[test]
fn a_short_budget_is_blamed_on_its_other_pods_that_are_not_ready() {
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    deleting()
        .and(budget("db").with(json!({"status": {"expectedPods": 3}})))
        .and(pod("db-0", "w"))
        .and(pod("db-1", "elsewhere").with(ready))
        .and(pod("db-2", "elsewhere"))
        .and(pod("web", "elsewhere").with(json!({"metadata": {"labels": {"app": "web"}}})))
        .and(pod("db-3", "elsewhere").with(json!({"metadata": {"namespace": "other"}})))
        .audit()
        .says("stuck-deleting", &["because pod db-2 is not Ready"]);
}

#[test]
fn a_blocked_drain_names_its_pod_and_budget_and_whether_it_can_clear() {
    let blocked = |budget: Value| deleting().and(pod("db-0", "w")).and(budget);
    let with = |patch: Value| blocked(budget("db").with(patch));
    let expression = |operator: &str| json!({"spec": {"selector": {"matchLabels": null, "matchExpressions": [{"key": "app", "operator": operator, "values": ["db"]}]}}});
    for (dump, words, severity) in [
        (
            with(json!({})),
            "can never be evicted under PodDisruptionBudget default/db",
            "warning",
        ),
        (with(expression("In")), "can never be evicted", "warning"),
        (
            with(json!({"spec": {"selector": {"matchLabels": null}}})),
            "can never be evicted",
            "warning",
        ),
        (
            with(json!({"spec": {"minAvailable": "90%"}, "status": {"expectedPods": 3}})),
            "can never be evicted",
            "warning",
        ),
        (
            with(
                json!({"spec": {"minAvailable": null, "maxUnavailable": 0}, "status": {"expectedPods": 3}}),
            ),
            "can never",
            "warning",
        ),
        (
            with(json!({"status": {"expectedPods": 2}})),
            "while PodDisruptionBudget default/db",
            "info",
        ),
        (
            with(json!({"status": {"disruptionsAllowed": 1}})).and(budget("second")),
            "both cover it",
            "warning",
        ),
        (with(expression("NotIn")), "has not been evicted", "info"),
        (
            with(json!({"metadata": {"namespace": "other"}})),
            "has not been evicted",
            "info",
        ),
        (
            with(
                json!({"apiVersion": "policy/v1beta1", "spec": {"selector": {"matchLabels": null}}}),
            ),
            "has not been evicted",
            "info",
        ),
    ] {
        let report = dump.finds(&["stuck-deleting/drain-blocked"]);
        report.says("stuck-deleting", &["default/db-0", words]);
        assert_eq!(report.findings()[0]["severity"], severity, "{words}");
    }
}

#[test]
fn pods_that_a_drain_leaves_alone_block_nothing() {
    let daemon = json!({"metadata": {"ownerReferences": [{"kind": "DaemonSet", "name": "dns", "controller": true}]}});
    let dump = idle()
        .and(pod("dns", "w").with(daemon))
        .and(pod("job", "w").with(phase("Succeeded")));
    let dump = dump
        .and(pod("static", "w").with(annotated("kubernetes.io/config.mirror", "x")))
        .and(pod("db", "witness"));
    assert_eq!(dump.audit().fixes(), ["w delete-instance ready"]);
}

#[test]
fn the_controllers_last_event_is_quoted_in_either_shape() {
    let old = event(
        "FailedDelete",
        "older error",
        json!({"lastTimestamp": minutes_ago(20)}),
    );
    let series =
        json!({"eventTime": minutes_ago(29), "series": {"lastObservedTime": minutes_ago(2)}});
    let core = event("FailedAgain", "invalid providerSpec", series);
    let regarding = json!({"apiVersion": "events.k8s.io/v1", "involvedObject": null, "message": null, "regarding": core["involvedObject"], "note": core["message"]});
    for newest in [core.clone(), core.with(regarding)] {
        let report = idle()
            .and(old.clone())
            .and(newest)
            .finds(&["stuck-deleting/instance-remains"]);
        report.says(
            "stuck-deleting",
            &[
                "FailedAgain, 2m ago): invalid providerSpec",
                "delete-instance",
            ],
        );
    }
}

#[test]
fn an_upgrade_and_a_health_check_are_mentioned() {
    let progressing = json!({"conditions": [{"type": "Progressing", "status": "True", "message": "Working towards 4.20.1"}]});
    let version = json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"}, "status": progressing});
    deleting()
        .and(pod("db-0", "w"))
        .and(version)
        .audit()
        .says("stuck-deleting", &["Working towards 4.20.1"]);

    let check = |role: &str| {
        let selector =
            json!({"matchLabels": {"machine.openshift.io/cluster-api-machine-role": role}});
        json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineHealthCheck", "metadata": {"name": "workers", "namespace": NAMESPACE}, "spec": {"selector": selector}})
    };
    let ill = Dump::new().machine(failed()).machine(
        json!({"metadata": {"ownerReferences": [{"kind": "MachineSet", "controller": true}]}}),
    );
    ill.audit().says(
        "falsely-failed",
        &["MachineHealthChecks were not collected"],
    );
    ill.clone()
        .and(check("infra"))
        .audit()
        .says("falsely-failed", &["No MachineHealthCheck selects it"]);
    ill.and(check("worker")).audit().says(
        "falsely-failed",
        &["MachineHealthCheck workers will delete this Machine"],
    );
}

#[test]
fn a_node_that_is_missing_is_traced_to_its_link_or_its_certificate() {
    let addresses = json!({"status": {"addresses": [{"address": "ip-10-0-1-7.internal"}, {"address": "10.0.1.7"}]}});
    let stranger = node("other", "")
        .with(json!({"metadata": {"annotations": null}, "status": {"addresses": [{"address": "10.0.1.7"}]}}));
    let dump = unlinked().machine(addresses);
    dump.clone()
        .and(stranger)
        .finds(&["node-missing/node-unlinked"])
        .says("node-missing", &[&full("other")]);

    use base64::Engine;
    let request = base64::prelude::BASE64_STANDARD.encode(include_str!("../fixtures/kubelet.csr"));
    let csr = json!({"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": "csr-8b2kd"}, "spec": {"request": request}});
    dump.clone()
        .and(csr.clone())
        .finds(&["node-missing/csr-pending"])
        .says("node-missing", &["csr-8b2kd"]);
    unlinked()
        .and(csr.clone())
        .finds(&["node-missing/never-joined"]);
    dump.and(csr.with(json!({"status": {"conditions": [{"type": "Approved"}]}})))
        .finds(&["node-missing/never-joined"]);
}

#[test]
fn a_controller_that_is_down_is_reported_and_holds_fixes() {
    let deployment = |replicas: u32, minutes: i64| {
        let conditions = json!([{"type": "Available", "status": "False", "lastTransitionTime": minutes_ago(minutes)}]);
        let metadata = json!({"name": "machine-api-controllers", "namespace": NAMESPACE});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"replicas": replicas}, "status": {"conditions": conditions}})
    };
    assert_eq!(
        Dump::new().and(deployment(1, 10)).audit().lines(),
        ["machine-api-controllers controller-down/unavailable"]
    );
    assert_eq!(
        Dump::new().and(deployment(0, 10)).audit().lines(),
        ["machine-api-controllers controller-down/scaled-down"]
    );
    let report = idle()
        .and(deployment(1, 1))
        .finds(&["stuck-deleting/instance-remains"]);
    assert_eq!(report.fixes(), ["w delete-instance held controller-up"]);
}

#[test]
fn advice_has_no_destroy_command_while_a_disk_is_foreign_or_unknown() {
    let down = Dump::new()
        .machine(failed())
        .vm(state("stopped"))
        .node(not_ready());
    let advice = |dump: Dump| {
        dump.audit().finding("failed")["advice"]
            .as_str()
            .unwrap()
            .contains(" delete machines")
    };
    assert!(advice(down.clone()));
    let replaced = idle()
        .vm(json!({"id": "another"}))
        .node(not_ready())
        .audit();
    replaced.says("stuck-deleting", &["instance-gone", "may be this host"]);
    assert!(
        !advice(down.clone().vm(json!({"foreignDisks": ["pvc"]})))
            && !advice(down.vm(json!({"foreignDisks": null})))
    );
}

#[test]
fn a_malformed_machine_fails_nothing_and_blocks_what_depends_on_it() {
    let garbled = machine("bad", &json!({}), "x").with(json!({"spec": {"providerID": 7}}));
    let report = idle()
        .and(garbled)
        .and(node("bad", "openstack:///id-bad"))
        .finds(&["stuck-deleting/instance-remains"]);
    assert_eq!(report.fixes(), ["w delete-instance held whole-lists"]);
    assert!(
        report.source("machines")["detail"]
            .as_str()
            .unwrap()
            .contains(&full("bad"))
    );

    let bad_spec = json!({"spec": {"providerSpec": {"value": {"cloudsSecret": "text"}}}});
    assert_eq!(
        idle().machine(bad_spec.clone()).audit().fixes(),
        ["w delete-instance held whole-lists"]
    );
    Dump::new()
        .machine(bad_spec)
        .without_vm()
        .finds(&["node-not-ready/unverified"]);
}

#[test]
fn the_five_incidents_in_the_shapes_of_their_own_releases() {
    let old =
        |group: &str, kind: &str| json!({"apiVersion": format!("{group}/v1beta1"), "kind": kind});
    let uuid = |name: &str| format!("{:08x}-aaaa-4bbb-8ccc-dddddddddddd", name.len());
    let recorded = |field: &str, state: &str| {
        annotated(STATE, state).with(json!({"status": {"providerStatus": {field: state}}}))
    };

    let openstack = Dump::on(
        "OpenStack",
        &old(
            "openstackproviderconfig.openshift.io",
            "OpenstackProviderSpec",
        ),
        |it| format!("openstack:///{}", uuid(it)),
    );
    let openstack = openstack
        .unrecorded()
        .machine(annotated("openstack-resourceId", &uuid("w")));
    openstack
        .clone()
        .vm(state("error"))
        .finds(&["stuck-provisioning/instance-error"]);
    assert_eq!(
        openstack
            .machine(deleted(90))
            .without_vm()
            .finds(&["stuck-deleting/instance-gone"])
            .fixes(),
        ["w release-finalizer ready"]
    );

    let nutanix = Dump::on(
        "Nutanix",
        &json!({"kind": "NutanixMachineProviderConfig"}),
        |it| format!("nutanix://{}", uuid(it)),
    );
    assert_eq!(
        nutanix
            .unrecorded()
            .machine(deleted(90))
            .finds(&["stuck-deleting/instance-unrecorded"])
            .fixes(),
        ["w delete-instance ready"]
    );

    let azure = |it: &str| {
        format!(
            "azure:////subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachines/{}",
            full(it)
        )
    };
    for (dump, state) in [
        (
            Dump::on(
                "Azure",
                &old(
                    "azureproviderconfig.openshift.io",
                    "AzureMachineProviderSpec",
                ),
                azure,
            ),
            recorded("vmState", "Running"),
        ),
        (
            Dump::on(
                "AWS",
                &old("awsproviderconfig.openshift.io", "AWSMachineProviderConfig"),
                |it| format!("aws:///us-east-1a/i-{it}"),
            ),
            recorded("instanceState", "running"),
        ),
        (
            Dump::on(
                "GCP",
                &old("gcpprovider.openshift.io", "GCPMachineProviderSpec"),
                |it| format!("gce://p/z/{}", full(it)),
            ),
            recorded("instanceState", "RUNNING"),
        ),
    ] {
        let dump = dump.machine(state);
        dump.finds(&[]);
        dump.clone()
            .without_vm()
            .finds(&["instance-lost/instance-gone", "state-stale/instance-gone"]);
        let report = dump
            .without_vm()
            .machine(failed())
            .finds(&["failed/instance-gone", "state-stale/instance-gone"]);
        assert_eq!(report.fixes(), ["w mark-unknown ready"]);
    }

    let vsphere = Dump::on(
        "VSphere",
        &old("vsphereprovider.openshift.io", "VSphereMachineProviderSpec"),
        |it| format!("vsphere://{}", uuid(it)),
    )
    .machine(deleted(90));
    assert_eq!(
        vsphere
            .clone()
            .without("Node")
            .finds(&["stuck-deleting/node-missing"])
            .fixes(),
        ["w delete-instance ready"]
    );
    assert_eq!(
        vsphere
            .node(cordoned())
            .and(pod("db-0", "w"))
            .finds(&["stuck-deleting/drain-blocked"])
            .fixes(),
        [""; 0]
    );

    let ovirt = Dump::on(
        "oVirt",
        &old(
            "ovirtproviderconfig.openshift.io",
            "OvirtMachineProviderSpec",
        ),
        uuid,
    );
    let ovirt = ovirt.machine(failed()).machine(
        json!({"status": {"providerStatus": {"instanceId": full("w"), "instanceState": "up"}}}),
    );
    assert_eq!(
        ovirt.finds(&["falsely-failed/instance-running"]).fixes(),
        ["w revive ready"]
    );
}

#[test]
fn a_wrong_kind_falls_back_on_the_platform_and_bare_metal_needs_no_cloud() {
    let misspelt = Dump::on("oVirt", &json!({"kind": "Typo"}), |it| format!("id-{it}"))
        .machine(annotated(STATE, "up"));
    misspelt
        .vm(state("stopped"))
        .finds(&["instance-down/stopped", "state-stale/state-changed"]);
    let metal = Dump::on("BareMetal", &json!({"image": {}}), |it| {
        format!("baremetalhost:///ns/{it}/uid")
    })
    .without_cloud();
    metal.finds(&[]);
    metal
        .clone()
        .without("Node")
        .finds(&["node-missing/node-deleted"]);
    metal
        .machine(deleted(30))
        .and(pod("db-0", "w"))
        .finds(&["stuck-deleting/drain-blocked"]);
}

#[test]
fn an_inventory_may_give_only_the_last_part_of_an_id() {
    let gcp = Dump::on("GCP", &json!({"kind": "GCPMachineProviderSpec"}), |it| {
        format!("gce://p/z/{}", full(it))
    });
    gcp.vm(json!({"id": full("w"), "state": "Stopped"}))
        .finds(&["instance-down/stopped"]);
}
