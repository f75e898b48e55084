//! Cluster API's core and one provider, with their webhooks on, over a workload cluster of the test's own.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::cloud::Cloud;
use super::drill::{Drill, name_of};
use super::kubelet::Kubelets;
use super::program::{Program, path_of_supplied};
use crate::chains::fleet::{CORE, GROUP, install_chart};
use crate::support::cluster::{Cluster, Crd};
use crate::support::controllers::Controllers;
use crate::support::objects::*;
use crate::support::run::Run;
use crate::support::{eventually, free_port, http};

pub const CORE_PROGRAM: &str = "cluster-api";
pub const TENANT: &str = "fleet";

pub struct Provider {
    pub program: &'static str,
    /// What its kinds begin with.
    pub prefix: &'static str,
    pub leaves: &'static str,
    pub credentials: Value,
    pub cluster_spec: Value,
    pub machine_spec: Value,
}

/// Kubernetes' own controllers in the management cluster, for as long as this is held.
pub struct Management(#[expect(dead_code, reason = "it is only held")] Controllers);

/// Its CRDs and webhook configurations, as its components file has them, but for the address of the webhooks.
fn install(cluster: &Cluster, program: &str, port: u16) {
    let mut kubectl = cluster.client("kubectl");
    kubectl.args([
        "patch",
        "--local",
        "--type=merge",
        "--patch={}",
        "-ojson",
        "--filename",
    ]);
    let text = Run::of(kubectl.arg(path_of_supplied(&format!("{program}.yaml"))))
        .ok()
        .stdout;
    let authority = BASE64_STANDARD.encode(std::fs::read(cluster.path("ca.crt")).unwrap());
    let aim = |config: &mut Value| {
        let path = config["service"]["path"].as_str().unwrap();
        *config = json!({"url": format!("https://127.0.0.1:{port}{path}"), "caBundle": authority});
    };
    for object in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let mut object = object.unwrap().with(json!({"status": null}));
        match object["kind"].as_str().unwrap() {
            "CustomResourceDefinition" => object
                .pointer_mut("/spec/conversion/webhook/clientConfig")
                .into_iter()
                .for_each(aim),
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
                let webhooks = object["webhooks"].as_array_mut().unwrap();
                webhooks
                    .iter_mut()
                    .for_each(|webhook| aim(&mut webhook["clientConfig"]));
            }
            _ => continue,
        }
        cluster.create(object);
    }
}

fn in_tenant(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": TENANT, "labels": {"cluster.x-k8s.io/cluster-name": CLUSTER}});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

impl Provider {
    fn object(&self, suffix: &str, name: &str, spec: Value) -> Value {
        in_tenant(
            &format!("{GROUP}/v1beta1"),
            &format!("{}{suffix}", self.prefix),
            name,
            spec,
        )
    }

    fn reference(&self, suffix: &str, name: &str) -> Value {
        json!({"apiGroup": GROUP, "kind": format!("{}{suffix}", self.prefix), "name": name})
    }

    fn machine_spec(&self, suffix: &str, name: &str) -> Value {
        json!({"clusterName": CLUSTER, "bootstrap": {"dataSecretName": "boot"}, "infrastructureRef": self.reference(suffix, name)})
    }

    /// One control-plane Machine, and a MachineDeployment.
    fn objects(&self, workload: &Cluster, workers: usize) -> Vec<Value> {
        let port: u16 = workload.url.rsplit(':').next().unwrap().parse().unwrap();
        let endpoint = json!({"controlPlaneEndpoint": {"host": "127.0.0.1", "port": port}});
        let secret_of = |name: &str, data: Value| {
            in_tenant("v1", "Secret", name, Value::Null)
                .with(json!({"spec": null, "stringData": data}))
        };
        let kubeconfig = std::fs::read_to_string(workload.path("admin.kubeconfig")).unwrap();
        let (master, pool) = (full("cp"), json!({"pool": "workers"}));
        let template = json!({"metadata": {"labels": pool}, "spec": self.machine_spec("MachineTemplate", "workers")});
        vec![
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": TENANT}}),
            secret_of("cloud", self.credentials.clone()),
            secret_of("boot", json!({"value": "#cloud-config", "format": "cloud-config"})),
            secret_of(&full("kubeconfig"), json!({"value": kubeconfig})),
            self.object("Cluster", CLUSTER, self.cluster_spec.clone().with(endpoint)),
            in_tenant(CORE, "Cluster", CLUSTER, json!({"infrastructureRef": self.reference("Cluster", CLUSTER)})),
            self.object("Machine", &master, self.machine_spec.clone()),
            in_tenant(CORE, "Machine", &master, self.machine_spec("Machine", &master)).with(json!({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}})),
            self.object("MachineTemplate", "workers", json!({"template": {"spec": self.machine_spec}})),
            deployment().with(json!({"spec": {"clusterName": CLUSTER, "replicas": workers, "selector": {"matchLabels": pool}, "template": template}})),
        ]
    }

    /// Gives the workers' names too.
    pub fn start<C: Cloud>(&self, cloud: C, workers: usize) -> (Drill<C>, Vec<String>, Management) {
        let (cluster, workload, cloud) = (
            Arc::new(Cluster::bare()),
            Arc::new(Cluster::bare()),
            Arc::new(cloud),
        );
        // OpenStack's provider watches this kind, whether or not any is used.
        cluster.install(&[Crd(
            "openstack.k-orc.cloud",
            "Image",
            "v1alpha1",
            "Namespaced",
            None,
        )]);
        cluster.file(
            "webhooks/tls.crt",
            &std::fs::read_to_string(cluster.path("leaf.crt")).unwrap(),
        );
        cluster.file(
            "webhooks/tls.key",
            &std::fs::read_to_string(cluster.path("apiserver.key")).unwrap(),
        );
        let ports = [CORE_PROGRAM, self.program].map(|name| (name, free_port()));
        ports
            .iter()
            .for_each(|(name, port)| install(&cluster, name, *port));
        install_chart(&cluster, false);
        let programs = ports.map(|(name, port)| {
            let certificates = cluster.path("webhooks");
            let flags = format!("--leader-elect=false --diagnostics-address=0 --health-addr=0 --webhook-port={port} --webhook-cert-dir={}", certificates.display());
            (name, Program::start(name, &cluster, &flags))
        });
        for (name, port) in ports {
            eventually(name, || {
                http::try_send(http::request("GET", &format!("https://127.0.0.1:{port}/")))
            });
        }
        self.objects(&workload, workers)
            .into_iter()
            .for_each(|object| drop(cluster.create(object)));

        let core = [
            "machines",
            "machinesets",
            "machinehealthchecks",
            "clusters",
            "machinedeployments",
        ]
        .map(|plural| format!("/apis/{CORE}/{plural}"));
        let own = [
            format!(
                "/apis/{GROUP}/v1beta1/{}machines",
                self.prefix.to_lowercase()
            ),
            format!("/apis/{GROUP}/{}", self.leaves),
            format!(
                "/apis/{GROUP}/v1beta1/{}clusters",
                self.prefix.to_lowercase()
            ),
            "/apis/apps/v1/deployments".to_owned(),
        ];
        let management = Management(Controllers::start(&cluster, Vec::new));
        let drill = Drill {
            programs: Mutex::new(programs.into()),
            kubelets: Kubelets::start(&workload, cloud.clone()),
            cluster,
            workload,
            cloud,
            lists: [&core[..], &own].concat(),
            config: json!({"clusterApi": {"discoverCredentials": true, "fix": [TENANT]}}),
            things: Mutex::default(),
        };
        let mut hosts = drill.begin(workers + 1);
        hosts.retain(|host| *host != full("cp"));
        (drill, hosts, management)
    }
}

pub fn deployment() -> Value {
    in_tenant(CORE, "MachineDeployment", &full("workers"), json!({}))
}

/// Replaces every worker, and waits for that to end.
pub fn roll_out<C: Cloud>(drill: &Drill<C>, workers: &[String]) {
    drill.cluster.patch(&deployment(), json!({"spec": {"template": {"spec": {"bootstrap": {"dataSecretName": "boot"}, "version": "v1.34.3"}}}}));
    eventually("the rollout", || {
        let machines = drill.machines();
        machines
            .iter()
            .all(|it| !workers.contains(&name_of(it)))
            .then_some(())
    });
    drill.await_hosts(workers.len() + 1);
}

/// Takes a worker away, and has nothing take its place.
pub fn retire<C: Cloud>(drill: &Drill<C>, worker: &str, workers_left: usize) {
    drill.cluster.patch(
        &drill.machine(worker).unwrap(),
        annotated("cluster.x-k8s.io/delete-machine", ""),
    );
    drill
        .cluster
        .patch(&deployment(), json!({"spec": {"replicas": workers_left}}));
}

/// A worker's VM is destroyed under a pod that no drain may evict, and the worker is then retired.
pub fn skips_the_drain_of_a_gone_vm<C: Cloud>(drill: &Drill<C>, host: &String, stage: &str) {
    drill.protect_pod(host);
    drill.cloud.destroy_vm(host);
    retire(drill, host, 0);
    drill.stays(host, "Deleting");
    drill.stage(stage, &[(host, "stuck-deleting/instance-gone")]);
    drill.heals(host, "skip-drain");
    drill.await_no_trace(host);
    drill.end(&[host]);
}
