//! Stands in for the kubelet: runs the binary with the arguments, variables and volumes of an installed pod template.

use std::fs;
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::http::{self, Response};
use crate::support::objects::Edit;
use crate::support::{Process, eventually};

pub const OWN: &str = "/api/v1/namespaces/machine-auditor";

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn daemon_template(cluster: &Cluster) -> Value {
    let deployment = cluster
        .get("/apis/apps/v1/namespaces/machine-auditor/deployments/machine-auditor")
        .unwrap();
    deployment["spec"]["template"].clone()
}

pub fn job_template(cluster: &Cluster) -> Value {
    let cronjob = cluster
        .get("/apis/batch/v1/namespaces/machine-auditor/cronjobs/machine-auditor")
        .unwrap();
    cronjob["spec"]["jobTemplate"]["spec"]["template"].clone()
}

/// Asks the API server to admit a pod of this template.
pub fn admit(cluster: &Cluster, template: &Value) -> Response {
    let pod = template
        .clone()
        .with(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}}));
    cluster.call(
        "POST",
        &format!("{OWN}/pods?dryRun=All&fieldValidation=Strict"),
        Some(&pod),
    )
}

/// As the network operator does to the ConfigMap that asks for it.
pub fn inject_ca(cluster: &Cluster, pem: &str) {
    let asking = cluster.get(&format!(
        "{OWN}/configmaps?labelSelector=config.openshift.io/inject-trusted-cabundle"
    ));
    let path = format!(
        "{OWN}/configmaps/{}",
        text(&asking.unwrap()["items"][0]["metadata"]["name"])
    );
    cluster
        .call(
            "PATCH",
            &path,
            Some(&json!({"data": {"ca-bundle.crt": pem}})),
        )
        .json();
}

/// For a test whose cloud has no TLS.
pub fn inject_any_ca(cluster: &Cluster) {
    inject_ca(
        cluster,
        &fs::read_to_string(cluster.path("apiserver.crt")).unwrap(),
    );
}

pub fn configure(cluster: &Cluster, config: &Value) {
    let patch = json!({"data": {"config.yaml": config.to_string()}});
    cluster
        .call(
            "PATCH",
            &format!("{OWN}/configmaps/machine-auditor-config"),
            Some(&patch),
        )
        .json();
}

fn secret(cluster: &Cluster, name: &Value) -> Vec<(String, String)> {
    let secret = cluster
        .get(&format!("{OWN}/secrets/{}", text(name)))
        .unwrap();
    let decode = |value| {
        String::from_utf8(
            base64::prelude::BASE64_STANDARD
                .decode(text(value))
                .unwrap(),
        )
        .unwrap()
    };
    secret["data"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (key.clone(), decode(value)))
        .collect()
}

pub fn files(cluster: &Cluster, volume: &Value) -> Vec<(String, String)> {
    if let Some(name) = volume["configMap"]["name"].as_str() {
        let map = cluster.get(&format!("{OWN}/configmaps/{name}")).unwrap();
        map["data"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, value)| (key.clone(), text(value).to_owned()))
            .collect()
    } else if let Some(token) = volume.pointer("/projected/sources/0/serviceAccountToken") {
        let request = json!({"spec": {"audiences": [token["audience"]]}});
        let issued = cluster.call(
            "POST",
            &format!("{OWN}/serviceaccounts/machine-auditor/token"),
            Some(&request),
        );
        vec![(
            text(&token["path"]).to_owned(),
            text(&issued.json()["status"]["token"]).to_owned(),
        )]
    } else {
        secret(cluster, &volume["secret"]["secretName"])
    }
}

/// The listener moves to loopback. Each of `flags` replaces the container's own.
pub fn arguments<'a>(container: &'a Value, flags: &[&'a str]) -> Vec<&'a str> {
    let is_replaced = |own: &&str| {
        flags
            .iter()
            .any(|flag| flag.split('=').next() == own.split('=').next())
    };
    let own = items(&container["args"])
        .map(text)
        .filter(|own| !is_replaced(own));
    let own = own.map(|own| {
        if own.starts_with("--listen=") {
            "--listen=127.0.0.1:0"
        } else if own.starts_with("--metrics-listen=") {
            "--metrics-listen=127.0.0.1:0"
        } else {
            own
        }
    });
    own.chain(flags.iter().copied()).collect()
}

/// Mount paths move into the test's folder. `flags` are as for [`arguments`].
pub fn command(cluster: &Cluster, template: &Value, flags: &[&str]) -> Command {
    let spec = &template["spec"];
    let container = &spec["containers"][0];
    let relocate = |words: &str| {
        let paths = items(&container["volumeMounts"]).map(|mount| text(&mount["mountPath"]));
        paths.fold(words.to_owned(), |words, path| {
            words.replace(
                path,
                &cluster.path(&format!("pod{path}")).display().to_string(),
            )
        })
    };
    for mount in items(&container["volumeMounts"]) {
        let volume = items(&spec["volumes"])
            .find(|volume| volume["name"] == mount["name"])
            .unwrap();
        for (name, content) in files(cluster, volume) {
            cluster.file(
                &format!("pod{}/{name}", text(&mount["mountPath"])),
                &relocate(&content),
            );
        }
    }
    cluster.use_account("machine-auditor", text(&spec["serviceAccountName"]));
    let mut command = cluster.auditor(&[]);
    command.args(arguments(container, flags).into_iter().map(relocate));
    for variable in items(&container["env"]) {
        let value = match variable.pointer("/valueFrom/secretKeyRef") {
            Some(from) => {
                secret(cluster, &from["name"])
                    .into_iter()
                    .find(|(key, _)| from["key"] == *key)
                    .unwrap()
                    .1
            }
            None => relocate(text(&variable["value"])),
        };
        command.env(text(&variable["name"]), value);
    }
    command
}

pub struct Daemon {
    process: Process,
    log: tempfile::NamedTempFile,
    pub address: String,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let process = Process(
            command
                .stdout(Stdio::null())
                .stderr(log.reopen().unwrap())
                .spawn()
                .unwrap(),
        );
        let mut daemon = Self {
            process,
            log,
            address: String::new(),
        };
        daemon.address = eventually("the daemon to listen", || {
            assert!(
                daemon.process.0.try_wait().unwrap().is_none(),
                "{:?}",
                daemon.log()
            );
            Some(daemon.log().first()?["address"].as_str()?.to_owned())
        });
        daemon
    }

    /// Every whole line must be JSON.
    pub fn log(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.log.path()).unwrap();
        let lines = log
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        lines
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
            .collect()
    }

    pub fn get(&self, path: &str) -> Response {
        http::send(http::request(
            "GET",
            &format!("http://{}{path}", self.address),
        ))
    }

    /// The first answer at `path` that has these words.
    pub fn shows(&self, path: &str, words: &str) -> String {
        eventually(words, || {
            Some(self.get(path).text).filter(|body| body.contains(words))
        })
    }

    /// Sends SIGTERM, and gives the exit code.
    pub fn terminate(&mut self) -> Option<i32> {
        let kill = format!("kill -TERM {}", self.process.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        eventually("the daemon to stop", || self.process.0.try_wait().unwrap()).code()
    }
}
