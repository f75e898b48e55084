//! Monitoring servers of a test's own, on loopback.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::deployment::pod::items;
use crate::deployment::read_yaml;
use crate::support::objects::Edit;
use crate::support::run::Run;
use crate::support::server::{Reply, Server};
use crate::support::{Process, eventually, free_port, http, lab};

pub fn program(name: &str) -> Command {
    let root = format!("{}/root", lab("LAB_MONITORING"));
    let mut command = Command::new(format!("{root}/usr/bin/{name}"));
    command.env_clear().current_dir(root);
    command
}

pub fn assert_lints_clean(metrics: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, metrics).unwrap();
    Run::of(
        program("promtool")
            .args(["check", "metrics"])
            .stdin(file.reopen().unwrap()),
    )
    .ok();
}

pub struct Service {
    _process: Process,
    _folder: tempfile::TempDir,
    pub address: String,
}

impl Service {
    /// `FOLDER` in a flag stands for the folder that holds `files`.
    fn start(name: &str, flags: &[&str], files: &[(&str, &Value)]) -> Self {
        let (folder, address) = (
            tempfile::tempdir().unwrap(),
            format!("127.0.0.1:{}", free_port()),
        );
        for (name, content) in files {
            fs::write(folder.path().join(name), content.to_string()).unwrap();
        }
        let log = folder.path().join("log");
        let mut command = program(name);
        command.arg(format!("--web.listen-address={address}"));
        command.args(
            flags
                .iter()
                .map(|flag| flag.replace("FOLDER", folder.path().to_str().unwrap())),
        );
        let mut process = Process(
            command
                .stdout(Stdio::null())
                .stderr(fs::File::create(&log).unwrap())
                .spawn()
                .unwrap(),
        );
        eventually(name, || {
            assert!(
                process.0.try_wait().unwrap().is_none(),
                "{}",
                fs::read_to_string(&log).unwrap()
            );
            http::try_send(http::request("GET", &format!("http://{address}/-/ready")))
                .filter(|it| it.status == 200)
        });
        Self {
            _process: process,
            _folder: folder,
            address,
        }
    }

    pub fn pushgateway() -> Self {
        Self::start("prometheus-pushgateway", &["--persistence.file="], &[])
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The auditor's part of a Pushgateway's own page.
    pub fn pushed(&self) -> String {
        let page = http::send(http::request("GET", &format!("{}/metrics", self.url()))).text;
        page.lines()
            .filter(|line| line.contains("machine_auditor_"))
            .map(|line| format!("{line}\n"))
            .collect()
    }
}

pub struct Stack {
    prometheus: Service,
    _alertmanager: Service,
    _pager: Server,
    pages: Arc<Mutex<Vec<Value>>>,
}

impl Stack {
    /// With the example's routes. Only their waits and the receivers' addresses are changed.
    pub fn start(rules: &Value, scrapes: &Value) -> Self {
        let pages = Arc::new(Mutex::new(Vec::new()));
        let received = pages.clone();
        let pager = Server::start(move |request| {
            if request.segments() == ["pager"] {
                received
                    .lock()
                    .unwrap()
                    .extend(items(&request.json()["alerts"]).cloned());
            }
            Reply::text(200, "")
        });
        let mut routing = read_yaml("alerts/alertmanager.yaml");
        for route in routing["route"]["routes"].as_array_mut().unwrap() {
            *route = route
                .take()
                .with(json!({"group_wait": "1s", "group_interval": "1s"}));
        }
        for receiver in routing["receivers"].as_array_mut().unwrap() {
            let url = format!("{}/{}", pager.url, receiver["name"].as_str().unwrap());
            receiver
                .pointer_mut("/webhook_configs/0/url")
                .into_iter()
                .for_each(|it| *it = json!(url));
        }
        let alertmanager = Service::start(
            "prometheus-alertmanager",
            &[
                "--config.file=FOLDER/config",
                "--storage.path=FOLDER/data",
                "--cluster.listen-address=",
            ],
            &[("config", &routing)],
        );
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
            "scrape_configs": scrapes,
        });
        let prometheus = Service::start(
            "prometheus",
            &[
                "--config.file=FOLDER/config",
                "--storage.tsdb.path=FOLDER/data",
                "--rules.alert.resend-delay=15s",
            ],
            &[("config", &config), ("rules", rules)],
        );
        Self {
            prometheus,
            _alertmanager: alertmanager,
            _pager: pager,
            pages,
        }
    }

    pub fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let request = http::request("GET", &format!("{}/api/v1/{path}", self.prometheus.url()));
        http::send(request.query(parameters)).json()["data"].take()
    }

    pub fn query(&self, expression: &str) -> Vec<Value> {
        items(&self.api("query", &[("query", expression)])["result"])
            .cloned()
            .collect()
    }

    /// What the pager was sent about the cluster with this `cluster` label.
    pub fn pages(&self, cluster: &str) -> Vec<Value> {
        self.pages
            .lock()
            .unwrap()
            .iter()
            .filter(|it| it["labels"]["cluster"] == cluster)
            .cloned()
            .collect()
    }
}
