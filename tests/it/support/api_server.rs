//! Real kube-apiservers. One takes seconds to start, so a test that ends hands its server on, emptied.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::run::Run;
use super::{eventually, free_port, http, lab};

const AUDIT_POLICY: &str = r#"{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["admin", "system:apiserver"]}, {"level": "Metadata"}]}"#;
/// The server ends when its standard input closes, and so with the tests, however they end.
const SUPERVISOR: &str = r#"trap 'kill -9 $server; wait' EXIT; "$@" & server=$!; read -r _"#;
/// etcd's limit.
const OPERATIONS_IN_A_TRANSACTION: usize = 128;

static IDLE: Mutex<Vec<ApiServer>> = Mutex::new(Vec::new());

pub struct ApiServer {
    pub url: String,
    /// The admin's, and the prefix of the server's keys in etcd.
    pub token: String,
    folder: PathBuf,
    supervisor: Option<Child>,
    /// What it held when it had just started.
    fresh_keys: Vec<Value>,
    fresh_groups: Value,
    /// Where the present test's part of the audit log begins.
    log_start: usize,
}

/// A CA and a leaf, as the server would make for itself, but its RSA keys take half a second.
pub fn make_certificate(folder: &std::path::Path) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365";
    let names = "IP:127.0.0.1,DNS:localhost,DNS:kubernetes.default.svc";
    let ca = format!(
        "{new} -subj /CN=ca-{} -keyout ca.key -out ca.crt",
        fastrand::u32(..)
    );
    let leaf = format!(
        "{new} -subj /CN=apiserver -keyout apiserver.key -out leaf.crt -CA ca.crt -CAkey ca.key \
         -addext basicConstraints=critical,CA:FALSE -addext subjectAltName={names}"
    );
    for arguments in [ca, leaf] {
        Run::of(
            Command::new("openssl")
                .current_dir(folder)
                .args(arguments.split_whitespace()),
        )
        .ok();
    }
    let chain = ["leaf.crt", "ca.crt"].map(|name| fs::read_to_string(folder.join(name)).unwrap());
    fs::write(folder.join("apiserver.crt"), chain.concat()).unwrap();
}

fn etcd(method: &str, body: Value) -> Value {
    let url = format!("{}/v3/kv/{method}", lab("LAB_ETCD_URL"));
    http::send(http::request("POST", &url).json(&body)).json()
}

impl ApiServer {
    /// One that holds nothing but what Kubernetes makes for itself.
    pub fn take() -> Self {
        let idle = IDLE.lock().unwrap().pop();
        idle.unwrap_or_else(Self::start)
    }

    fn start() -> Self {
        let token = format!("{:032x}", fastrand::u128(..));
        let folder = PathBuf::from(format!("{}/run/{token}", lab("LAB_KUBE")));
        fs::create_dir(&folder).unwrap();
        fs::write(
            folder.join("tokens.csv"),
            format!("{token},admin,admin,system:masters"),
        )
        .unwrap();
        fs::write(folder.join("audit.json"), AUDIT_POLICY).unwrap();
        make_certificate(&folder);
        let mut server = Self {
            url: format!("https://127.0.0.1:{}", free_port()),
            token,
            folder,
            supervisor: None,
            fresh_keys: Vec::new(),
            fresh_groups: Value::Null,
            log_start: 0,
        };
        server.resume();
        eventually("the default namespace", || {
            server.get("/api/v1/namespaces/default")
        });
        (server.fresh_keys, server.fresh_groups) = (server.keys(), server.groups());
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn get(&self, path: &str) -> Option<Value> {
        let request = http::request("GET", &format!("{}{path}", self.url));
        let reply = http::try_send(request.bearer_auth(&self.token))?;
        (reply.status == 200).then(|| reply.json())
    }

    /// Kills it. Its data stays in etcd.
    pub fn halt(&mut self) {
        // Waiting closes its standard input.
        let _ = self
            .supervisor
            .take()
            .map(|mut supervisor| supervisor.wait());
    }

    pub fn resume(&mut self) {
        let arguments = format!(
            "--etcd-servers={etcd} --etcd-prefix=/{token} --etcd-compaction-interval=0 --secure-port={port} \
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
             --service-cluster-ip-range=10.96.0.0/24 --authorization-mode=RBAC --enable-priority-and-fairness=false \
             --disable-admission-plugins=ServiceAccount --service-account-issuer={url} --cert-dir=. \
             --token-auth-file=tokens.csv --audit-policy-file=audit.json --audit-log-path=audit.log \
             --service-account-key-file=../sa.key --service-account-signing-key-file=../sa.key",
            etcd = lab("LAB_ETCD_URL"),
            token = self.token,
            port = self.url.rsplit(':').next().unwrap(),
            url = self.url,
        );
        let supervisor = Command::new("bash")
            .args(["-c", SUPERVISOR, "supervisor"])
            .arg(format!("{}/env/bin/kube-apiserver", lab("LAB_KUBE")))
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            // It runs beside several others, so threads and collecting garbage only cost time.
            .envs([("GOGC", "400"), ("GOMAXPROCS", "1")])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(fs::File::create(self.path("server.log")).unwrap())
            .spawn();
        self.supervisor = Some(supervisor.unwrap());
        let what = format!("the API server, whose log is in {}", self.folder.display());
        eventually(&what, || self.get("/readyz"));
    }

    /// The entries since the present test took the server.
    pub fn audit_log(&self) -> String {
        fs::read_to_string(self.path("audit.log"))
            .unwrap_or_default()
            .split_off(self.log_start)
    }

    /// Each with its revisions. The server goes on writing its own Lease and a few objects beside that, so those are left out.
    fn keys(&self) -> Vec<Value> {
        let [key, end] =
            ['/', '0'].map(|last| BASE64_STANDARD.encode(format!("/{}{last}", self.token)));
        let found = etcd(
            "range",
            json!({"key": key, "range_end": end, "keys_only": true}),
        );
        let is_the_servers_own = |entry: &Value| {
            let key = BASE64_STANDARD
                .decode(entry["key"].as_str().unwrap())
                .unwrap();
            let key = String::from_utf8(key).unwrap();
            [
                "/leases/kube-system/apiserver-",
                "/ranges/",
                "/configmaps/kube-system/",
                "/servicecidrs/",
            ]
            .iter()
            .any(|part| key.contains(part))
        };
        let entries = found["kvs"].as_array().unwrap().iter();
        entries
            .filter(|entry| !is_the_servers_own(entry))
            .cloned()
            .collect()
    }

    fn groups(&self) -> Value {
        self.get("/apis").unwrap()
    }

    /// Deletes in etcd all that the test has made, since no finalizer or webhook has a say there. A server of whose own
    /// objects the test has changed any is not used again.
    pub fn hand_on(mut self) {
        let keys = self.keys();
        if self.supervisor.is_none() || !self.fresh_keys.iter().all(|key| keys.contains(key)) {
            return;
        }
        let made = keys.iter().filter(|key| !self.fresh_keys.contains(key));
        let deletes: Vec<Value> = made
            .map(|entry| json!({"request_delete_range": {"key": entry["key"]}}))
            .collect();
        for batch in deletes.chunks(OPERATIONS_IN_A_TRANSACTION) {
            etcd("txn", json!({"success": batch}));
        }
        eventually("its CRDs to go", || {
            (self.groups() == self.fresh_groups).then_some(())
        });
        self.log_start += self.audit_log().len();
        IDLE.lock().unwrap().push(self);
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        self.halt();
    }
}
