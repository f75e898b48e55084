//! The page, in headless Chromium. The steps are in tests/lab/browser_check.py.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::deployment::pod::Daemon;
use crate::support::cluster::{Cluster, tool};
use crate::support::objects::*;
use crate::support::proxy::Proxy;
use crate::support::run::Run;
use crate::support::{eventually, lab, repository};

fn check(part: &str) -> Command {
    let mut python = Command::new(format!("{}/venv/bin/python", lab("LAB_BROWSER")));
    python
        .arg("-B")
        .arg(repository("tests/lab/browser_check.py"))
        .arg(part);
    python
}

#[test]
#[ignore = "needs tests/run"]
fn three_hundred_findings_fit_and_hostile_text_stays_text() {
    Run::of(check("report").arg(env!("CARGO_BIN_EXE_machine-auditor"))).ok();
}

#[test]
#[ignore = "needs tests/run"]
fn the_daemons_page_refreshes_and_keeps_the_readers_place() {
    let cluster = Cluster::start();
    let spec = json!({"kind": "OpenstackProviderSpec"});
    for name in ["ending", "staying"] {
        cluster.create_deleting(new_machine(name, &spec).with(hooked("preDrain")));
    }
    let daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--no-cloud",
        "--deleting-after=0s",
        "--schedule=@every 1s",
    ]));
    daemon.shows("/", &full("ending"));
    let mut check = check("daemon");
    check
        .args([format!("http://{}/", daemon.address), full("ending")])
        .arg(tool("kubectl").get_program())
        .args(["patch", "machine", &full("ending"), "-n", NAMESPACE])
        .args(["--type=merge", r#"-p={"metadata": {"finalizers": null}}"#])
        .arg("--cache-dir")
        .arg(cluster.path("cache"))
        .env("KUBECONFIG", cluster.path("admin.kubeconfig"));
    Run::of(&mut check).ok();
}

#[test]
#[ignore = "needs tests/run"]
fn a_reader_keeps_their_place_and_a_link_tells_the_truth_while_findings_come_and_go() {
    let cluster = Cluster::start();
    let spec = json!({"kind": "OpenstackProviderSpec"});
    cluster.create(machine("well", &spec, "openstack:///well"));
    cluster.create(node("well", "openstack:///well"));
    let proxy = Proxy::start(&cluster);
    let is_answering = Arc::new(Mutex::new(()));
    let (silence, gate) = (is_answering.lock().unwrap(), is_answering.clone());
    proxy.hook(move |_| gate.lock().ok().and(None));
    let daemon = Daemon::start(&mut cluster.auditor(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--no-cloud",
        "--deleting-after=0s",
        "--schedule=@every 1s",
    ]));
    cluster.file("pages/first.html", &daemon.get("/").text);
    drop(silence);
    for stuck in ["ab", "abc", "bcd", "b", ""] {
        for name in ["a", "b", "c", "d"] {
            match (cluster.machine(name), stuck.contains(name)) {
                (None, true) => {
                    drop(cluster.create_deleting(new_machine(name, &spec).with(hooked("preDrain"))))
                }
                (Some(machine), false) => {
                    drop(cluster.patch(&machine, json!({"metadata": {"finalizers": null}})))
                }
                _ => {}
            }
        }
        let is_current = |page: &String| {
            page.contains("<h1>")
                && ["a", "b", "c", "d"].iter().all(|name| {
                    page.contains(&format!("stuck-deleting_{}_", full(name)))
                        == stuck.contains(name)
                })
        };
        let page = eventually("the page", || Some(daemon.get("/").text).filter(is_current));
        cluster.file(
            &format!(
                "pages/{}.html",
                if stuck.is_empty() { "none" } else { stuck }
            ),
            &page,
        );
    }
    Run::of(check("changes").arg(cluster.path("pages"))).ok();
}
