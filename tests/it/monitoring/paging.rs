//! From a stuck Machine to a page, and back.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::stack::{Service, Stack, assert_lints_clean};
use crate::clouds::fake::{Fake, Vm};
use crate::clouds::openstack::OpenStack;
use crate::deployment::pod::{self, Daemon, items, text};
use crate::deployment::{OPERATOR_CRDS, apply, read};
use crate::support::objects::{Edit, NAMESPACE, annotated, budget, cordoned, full, hooked, pod};
use crate::support::run::Run;
use crate::support::{eventually, free_port};

/// Both watch one API server. Prometheus knows them as two clusters of these names.
const MODES: [&str; 2] = ["daemon", "cronjob"];

fn named_metrics(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != ':');
    words
        .filter(|word| word.starts_with("machine_auditor"))
        .collect()
}

fn firing(stack: &Stack, mode: &str) -> Vec<Value> {
    let alerts = stack.api("alerts", &[]);
    let is_page =
        |it: &&Value| it["labels"]["severity"] == "critical" && it["labels"]["cluster"] == mode;
    items(&alerts["alerts"]).filter(is_page).cloned().collect()
}

#[test]
#[ignore = "needs tests/run"]
fn in_each_mode_a_stuck_machine_pages_once_with_its_cause_and_resolves_when_healed() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    cluster.install(&OPERATOR_CRDS);
    apply(&cluster, "daemon.yaml");
    pod::inject_any_ca(&cluster);
    // Any deletion that is not waiting pages at once. One that waits keeps its hours.
    pod::configure(
        &cluster,
        &json!({"confirmAfter": "1s", "ages": {"stuck-deleting": "0s", "deleting-critical": "0s"}}),
    );

    let (stuck, upgrading) = (fake.add(Fake::vm("stuck")), fake.add(Fake::vm("upgrading")));
    fake.world()
        .vms
        .iter_mut()
        .filter(|vm| vm.name == stuck.name)
        .for_each(|vm| vm.has_foreign_disk = true);
    let machine = cluster.create_deleting(
        fake.machine(&stuck)
            .with(annotated("machine-auditor.io/hold", "")),
    );
    let roomy = json!({"status": {"expectedPods": 2, "currentHealthy": 1}});
    for object in [
        fake.node(&upgrading).with(cordoned()),
        pod("db-0", "upgrading"),
        budget("db").with(roomy),
    ] {
        cluster.create(object);
    }
    cluster.create_deleting(fake.machine(&upgrading));
    cluster.create_deleting(
        fake.machine(&fake.add(Fake::vm("hooked")))
            .with(hooked("preTerminate")),
    );

    let gateway = Service::pushgateway();
    let (address, push) = (
        format!("127.0.0.1:{}", free_port()),
        format!("--push-gateway={}", gateway.url()),
    );
    let listen = format!("--listen={address}");
    let serve = |more: &[&str]| {
        let flags = [&[listen.as_str(), "--schedule=@every 1s"], more].concat();
        Daemon::start(&mut pod::command(
            &cluster,
            &pod::daemon_template(&cluster),
            &flags,
        ))
    };
    let mut job = pod::command(&cluster, &pod::job_template(&cluster), &[&push]);
    let mut daemon = serve(&[]);
    Run::of(&mut job).ok();

    let installed = cluster.get(
        "/apis/monitoring.coreos.com/v1/namespaces/machine-auditor/prometheusrules/machine-auditor",
    );
    let target = |mode: &str, address: &str| {
        let labels = json!({"cluster": mode, "namespace": "machine-auditor"});
        json!({"job_name": mode, "honor_labels": mode == "cronjob", "static_configs": [{"targets": [address], "labels": labels}]})
    };
    let scrapes = json!([
        target("daemon", &address),
        target("cronjob", &gateway.address)
    ]);
    let stack = Stack::start(&installed.unwrap()["spec"], &scrapes);
    for mode in MODES {
        let page = eventually("a page", || stack.pages(mode).pop());
        assert_eq!(
            [&page["status"], &page["labels"]["alertname"]],
            ["firing", "MachineStuckDeleting"]
        );
        let description = text(&page["annotations"]["description"]);
        for words in [
            &format!("Machine {NAMESPACE}/{}", full("stuck")),
            "Cause: foreign-disk.",
            "Blocker: pv-1",
            "machine-api",
        ] {
            assert!(description.contains(words), "{description}");
        }
    }
    let began = MODES.map(|mode| firing(&stack, mode)[0]["activeAt"].clone());

    // The pod goes, and the cause changes before the next one comes.
    assert_eq!(daemon.terminate(), Some(0));
    let evaluated_in_the_gap = "count_over_time((machine_auditor:finding:info{cluster='daemon'} and on () up{job='daemon'} == 0)[1m:1s]) > 2";
    eventually("the rules to run with no daemon", || {
        stack.query(evaluated_in_the_gap).pop()
    });
    fake.world()
        .vms
        .iter_mut()
        .for_each(|vm| vm.has_foreign_disk = false);
    let mut daemon = serve(&[]);
    Run::of(&mut job).ok();
    for (mode, began) in MODES.iter().zip(began) {
        let says = |it: &Value| {
            it.to_string()
                .contains("Cause: node-missing. Fix: delete-instance, held by no-hold.")
        };
        let alert = eventually("the new cause", || {
            firing(&stack, mode).into_iter().find(says)
        });
        assert_eq!(alert["activeAt"], began);
    }

    assert_lints_clean(&daemon.get("/metrics").text);
    assert_lints_clean(&gateway.pushed());
    let shipped = read("alerts/rules.yaml")
        + &read("dashboards/overview.json")
        + &read("dashboards/fleet.json");
    for mode in MODES {
        for name in named_metrics(&shipped) {
            assert!(
                !stack
                    .query(&format!("{name}{{cluster='{mode}'}}"))
                    .is_empty(),
                "the {mode} has no {name}"
            );
        }
    }
    let manual = read("docs/metrics.md");
    for name in named_metrics(&daemon.get("/metrics").text) {
        assert!(
            manual.contains(&format!(
                "`{}`",
                name.trim_start_matches("machine_auditor_")
            )),
            "{name} is not in the docs"
        );
    }

    cluster.patch(&machine, json!({"metadata": {"annotations": null}}));
    assert_eq!(daemon.terminate(), Some(0));
    let _daemon = serve(&["--fix"]);
    eventually("the Machine to go", || {
        cluster.machine("stuck").is_none().then_some(())
    });
    Run::of(&mut job).ok();
    for mode in MODES {
        eventually("the page to resolve", || {
            stack
                .pages(mode)
                .pop()
                .filter(|it| it["status"] == "resolved")
        });
        let told: Vec<Value> = stack
            .pages(mode)
            .iter()
            .map(|it| json!([it["labels"]["name"], it["status"]]))
            .collect();
        assert_eq!(
            told,
            [
                json!([full("stuck"), "firing"]),
                json!([full("stuck"), "resolved"])
            ]
        );
        let waiting = format!("machine_auditor_stuck_info{{cluster='{mode}', severity='info'}}");
        assert_eq!(
            stack.query(&waiting).len(),
            2,
            "the drain and the hook are seen, and page nobody"
        );
    }
}

#[test]
#[ignore = "needs tests/run"]
fn a_dead_zone_is_one_page_and_a_host_that_outlasts_it_pages_with_its_workload() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let mut nodes = Vec::new();
    for name in ["z0", "z1", "z2"] {
        let vm = fake.add(Fake::vm(name));
        cluster.create(
            fake.machine(&vm)
                .with(json!({"metadata": {"labels": {"machine.openshift.io/zone": "east"}}})),
        );
        nodes.push(fake.node(&vm));
        cluster.create(fake.node(&vm).with(crate::support::objects::not_ready()));
    }
    cluster.create(crate::stories::replica("db-0", "z0", "StatefulSet", "db"));
    let address = format!("127.0.0.1:{}", free_port());
    let _daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--schedule=@every 1s",
        "--listen",
        &address,
    ]));
    let scrapes = json!([{"job_name": "daemon", "static_configs": [{"targets": [address], "labels": {"cluster": "daemon"}}]}]);
    let stack = Stack::start(&crate::deployment::read_yaml("alerts/rules.yaml"), &scrapes);
    let page = eventually("a page", || stack.pages("daemon").pop());
    assert!(
        text(&page["annotations"]["description"]).contains("Zone east is outage"),
        "{page}"
    );
    assert_eq!(firing(&stack, "daemon").len(), 1);

    for node in &nodes[1..] {
        let status = format!("{}/status", crate::support::cluster::path_of(node));
        cluster
            .call("PATCH", &status, Some(&json!({"status": node["status"]})))
            .json();
    }
    let is_of_the_host = |page: &Value| page["labels"]["alertname"] == "MachineWorkloadDown";
    let page = eventually("the host's page", || {
        stack.pages("daemon").into_iter().find(is_of_the_host)
    });
    assert!(
        page.to_string().contains("No ready pod: default/db."),
        "{page}"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_dead_controller_and_rejected_credentials_are_one_page_each_and_an_unrelated_fault_is_its_own()
{
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let old_secret =
        json!({"spec": {"providerSpec": {"value": {"cloudsSecret": {"name": "old"}}}}});
    let seen = json!({"status": {"phase": "Deleting"}});
    for name in ["c0", "c1", "c2"] {
        cluster.create_deleting(
            fake.machine(&Fake::vm(name))
                .with(old_secret.clone())
                .with(seen.clone()),
        );
    }
    for name in ["d0", "d1", "d2"] {
        cluster.create_deleting(fake.machine(&fake.add(Fake::vm(name))));
    }
    cluster.create_deleting(
        fake.machine(&fake.add(Vm {
            has_foreign_disk: true,
            ..Fake::vm("alone")
        }))
        .with(seen),
    );
    cluster.create(crate::real_controllers::openshift::deployment().with(json!({"status": null})));
    let ages = ["stuck-deleting", "deleting-critical", "controller-down"].map(|age| (age, "0s"));
    let config = cluster.file(
        "quick.json",
        &json!({"ages": Value::from_iter(ages)}).to_string(),
    );
    let address = format!("127.0.0.1:{}", free_port());
    let _daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--schedule=@every 1s",
        "--config",
        &config,
        "--listen",
        &address,
    ]));
    let scrapes = json!([{"job_name": "daemon", "static_configs": [{"targets": [address], "labels": {"cluster": "daemon"}}]}]);
    let stack = Stack::start(&crate::deployment::read_yaml("alerts/rules.yaml"), &scrapes);
    let pages = eventually("three pages", || {
        Some(stack.pages("daemon")).filter(|pages| pages.len() >= 3)
    });
    let checks: BTreeSet<&str> = pages
        .iter()
        .map(|page| text(&page["labels"]["check"]))
        .collect();
    assert_eq!(
        Vec::from_iter(checks),
        ["cloud-unreadable", "controller-down", "stuck-deleting"]
    );
    assert_eq!(
        firing(&stack, "daemon").len(),
        3,
        "{:#?}",
        firing(&stack, "daemon")
    );
    for page in &pages {
        let (_, command) = text(&page["annotations"]["description"])
            .split_once("Run: machine-auditor ")
            .unwrap();
        cluster
            .as_a_person(&Vec::from_iter(command.split(' ')))
            .ok()
            .prints(&[text(&page["labels"]["check"])]);
    }
}
