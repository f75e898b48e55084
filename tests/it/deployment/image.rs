//! The image, built from the binary under test, and run by podman as the kubelet would run an installed pod.

use std::fs;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use super::OPERATOR_CRDS;
use super::install::{assert_all_read, helm_install};
use super::pod::{self, Daemon, OWN, items, text};
use crate::clouds::fake::Fake;
use crate::clouds::openstack::OpenStack;
use crate::support::cluster::Cluster;
use crate::support::identity::{Identity, LOOPBACK};
use crate::support::objects::Edit;
use crate::support::run::{Report, Run};
use crate::support::{eventually, lab, repository, skipped};

const CLOUD: &str = "keystone.cloud.test";
const ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";
/// Not the image's own, and within the range that podman has without root. OpenShift's group is always 0.
const USER: &str = "54321";

fn podman(arguments: &[&str]) -> Command {
    let mut command = Command::new(format!("{}/run/podman", lab("LAB_CONTAINERS")));
    command.args(arguments);
    command
}

/// Its name is that of its container too. It has one at a time.
pub struct Image(String);

impl Image {
    pub fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files = folder.path().join("files");
        let mut assemble = Command::new(repository("deploy/image/assemble"));
        Run::of(
            assemble
                .arg(env!("CARGO_BIN_EXE_machine-auditor"))
                .arg(&files),
        )
        .ok();
        let image = Self(format!("auditor-{:x}", fastrand::u64(..)));
        let context = format!("--build-context=files={}", files.display());
        let mut build = podman(&["build", "--pull=never", "--layers=false", &context]);
        Run::of(build.args(["--tag", &image.0]).arg(repository(""))).ok();
        image
    }

    /// Only the network is the machine's own, since every server is on loopback.
    pub fn pod(&self, cluster: &Cluster, template: &Value, options: &[String]) -> Command {
        let (spec, container) = (&template["spec"], &template["spec"]["containers"][0]);
        assert_eq!(
            container["securityContext"],
            json!({"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}})
        );
        let mut run = podman(&["run", "--rm", "--timeout=900", "--name", &self.0]);
        run.args(["--security-opt=no-new-privileges", "--cap-drop=ALL"])
            .args(["--read-only", "--read-only-tmpfs=false"])
            .args([&format!("--user={USER}:0"), "--passwd=false"])
            .arg("--network=host")
            .args(options);
        if has_limits() {
            let (memory, shares) = (memory_limit(container), cpu_shares(container));
            run.arg(format!("--memory={memory}"))
                .arg(format!("--memory-swap={memory}"))
                .arg(format!("--cpu-shares={shares}"));
        }

        // The API server adds a mount for the account's token, which is made below.
        for mount in items(&container["volumeMounts"])
            .filter(|it| !text(&it["name"]).starts_with("kube-api-access"))
        {
            assert_eq!(mount["readOnly"], true);
            let volume = items(&spec["volumes"]).find(|it| it["name"] == mount["name"]);
            let files = pod::files(cluster, volume.unwrap());
            run.arg(volume_of(cluster, text(&mount["mountPath"]), &files));
        }
        let account = text(&spec["serviceAccountName"]);
        let path = format!("{OWN}/serviceaccounts/{account}/token");
        let issued = cluster.call("POST", &path, Some(&json!({"spec": {}})));
        let ca = fs::read_to_string(cluster.path("apiserver.crt")).unwrap();
        let files = [
            ("token", text(&issued.json()["status"]["token"])),
            ("ca.crt", &ca),
            ("namespace", "machine-auditor"),
        ]
        .map(|(name, content)| (name.to_owned(), content.to_owned()));
        let path = "/var/run/secrets/kubernetes.io/serviceaccount";
        run.arg(volume_of(cluster, path, &files));

        let own = items(&container["env"]).map(|it| (text(&it["name"]), text(&it["value"])));
        let direct = format!("127.0.0.1,{CLOUD}");
        for (name, value) in own.chain([
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
            (
                "KUBERNETES_SERVICE_PORT",
                cluster.url.rsplit(':').next().unwrap(),
            ),
            // Should a default endpoint ever be used by mistake, the request dies on this machine.
            ("ALL_PROXY", "http://127.0.0.1:1"),
            ("NO_PROXY", &direct),
        ]) {
            run.arg(format!("--env={name}={value}"));
        }
        run.arg(&self.0).args(pod::arguments(container, &[]));
        run
    }

    fn exec(&self, arguments: &[&str]) -> Run {
        Run::of(podman(&["exec", &self.0]).args(arguments))
    }

    /// A file of the running container's process, under /proc.
    fn process_file(&self, name: &str) -> Option<String> {
        let mut inspect = podman(&["container", "inspect", "--format={{.State.Pid}}", &self.0]);
        let pid = Run::of(&mut inspect).ok().stdout;
        fs::read_to_string(format!("/proc/{}/{name}", pid.trim())).ok()
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = podman(&["rm", "--force", "--time=0", &self.0]).output();
        let _ = podman(&["rmi", &self.0]).output();
    }
}

fn has_limits() -> bool {
    lab("LAB_CONTAINER_LIMITS") == "true"
}

fn quantity(value: &Value, unit: &str) -> u64 {
    text(value).strip_suffix(unit).unwrap().parse().unwrap()
}

fn memory_limit(container: &Value) -> u64 {
    let limits = &container["resources"]["limits"];
    assert_eq!(limits.as_object().unwrap().len(), 1, "{limits}");
    quantity(&limits["memory"], "Mi") << 20
}

fn cpu_shares(container: &Value) -> u64 {
    quantity(&container["resources"]["requests"]["cpu"], "m") * 1024 / 1000
}

/// The option that mounts these files at `path`, for any user to read.
fn volume_of(cluster: &Cluster, path: &str, files: &[(String, String)]) -> String {
    let folder = cluster.path(&format!("container{path}"));
    for (name, content) in files {
        let file = cluster.file(&format!("container{path}/{name}"), content);
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    }
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    format!("--volume={}:{path}:ro,z", folder.display())
}

/// Gives CLOUD the address 127.0.0.1, and knows no other name.
fn dns_answer(query: &[u8]) -> Option<Vec<u8>> {
    let (head, rest) = query.split_at_checked(12)?;
    let name_length = rest.iter().position(|byte| *byte == 0)?;
    let question = rest.get(..name_length + 5)?;
    let labels = CLOUD.split('.');
    let known = labels.flat_map(|it| [it.len() as u8].into_iter().chain(it.bytes()));
    let is_known = known.eq(question[..name_length].iter().copied());
    let has_address = is_known && question.ends_with(&[0, 1, 0, 1]);
    let (code, count) = (if is_known { 0x80 } else { 0x83 }, u8::from(has_address));
    let mut answer = [
        &head[..2],
        &[0x85, code, 0, 1, 0, count, 0, 0, 0, 0],
        question,
    ]
    .concat();
    if has_address {
        answer.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1]);
    }
    Some(answer)
}

/// The options by which a container finds CLOUD: by DNS, as in a cluster, where this user may listen on port 53.
fn name_service() -> Vec<String> {
    let address = Ipv4Addr::new(127, 53, fastrand::u8(..), fastrand::u8(1..255));
    let mut options = vec![format!("--dns={address}"), "--dns-search=.".to_owned()];
    match UdpSocket::bind((address, 53)) {
        Ok(socket) => drop(std::thread::spawn(move || {
            let mut query = [0; 512];
            while let Ok((length, client)) = socket.recv_from(&mut query) {
                if let Some(answer) = dns_answer(&query[..length]) {
                    let _ = socket.send_to(&answer, client);
                }
            }
        })),
        Err(error) => {
            skipped(&format!(
                "DNS in the image, for /etc/hosts: cannot listen on port 53: {error}"
            ));
            options.push(format!("--add-host={CLOUD}:127.0.0.1"));
        }
    }
    options
}

/// What the kernel says of the running container.
fn assert_confined(image: &Image, container: &Value) {
    let status = image.process_file("status").unwrap();
    for line in ["CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"] {
        assert!(status.lines().any(|it| it == line), "{status}");
    }
    let user = Run::of(&mut podman(&["top", &image.0, "user"])).ok().stdout;
    assert_eq!(user.split_whitespace().last(), Some(USER));
    let mounts = image.process_file("mounts").unwrap();
    let is_writable = |line: &&str| {
        let fields: Vec<&str> = line.split(' ').collect();
        ["/", "/tmp"].contains(&fields[1]) && fields[3].starts_with("rw")
    };
    assert_eq!(mounts.lines().find(is_writable), None);

    if !has_limits() {
        return skipped("the pod's limits in the image: these cgroups cannot enforce them");
    }
    let groups = image.process_file("cgroup").unwrap();
    let group = |prefix: &str| groups.lines().find_map(|it| Some(it.split_once(prefix)?.1));
    let file = match group(":memory:") {
        Some(group) => format!("/sys/fs/cgroup/memory{group}/memory.limit_in_bytes"),
        None => format!("/sys/fs/cgroup{}/memory.max", group("0::").unwrap()),
    };
    let limit = fs::read_to_string(file).unwrap();
    assert_eq!(limit.trim(), memory_limit(container).to_string());
}

#[test]
#[ignore = "needs tests/run"]
fn it_holds_the_binary_its_libraries_and_no_other_program() {
    let image = Image::build();
    Run::of(&mut podman(&[
        "create",
        "--network=none",
        "--name",
        &image.0,
        &image.0,
    ]))
    .ok();
    let exported = podman(&["export", &image.0]).output().unwrap().stdout;
    let expected = regex::Regex::new(
        r"^(licenses/.*|etc/nsswitch\.conf|(usr/)?lib.*/(ld-linux[\w-]*|libc|libm|libgcc_s)\.so\.\d)$",
    )
    .unwrap();
    let (mut others, mut tmp) = (Vec::new(), None);
    for entry in tar::Archive::new(&exported[..]).entries().unwrap() {
        let entry = entry.unwrap();
        let (path, header) = (entry.path().unwrap().display().to_string(), entry.header());
        if path == "tmp/" {
            tmp = Some(header.mode().unwrap() & 0o7777);
        } else if !header.entry_type().is_dir() && !expected.is_match(&path) {
            others.push(format!("/{path}"));
        }
    }
    assert_eq!(others, [ROOTS, "/usr/local/bin/machine-auditor"]);
    assert_eq!(tmp, Some(0o1777));

    let help = Run::of(&mut podman(&["start", "--attach", &image.0])).ok();
    assert!(help.stdout.contains("Usage: machine-auditor"), "{help:?}");
}

#[test]
#[ignore = "needs tests/run"]
fn as_the_charts_pod_it_resolves_a_name_trusts_the_given_ca_and_heals_a_machine() {
    let (identity, ca) = Identity::with_private_ca_for(&format!("DNS:{CLOUD},{LOOPBACK}"));
    let fake = Fake::start_as(&identity, OpenStack::default());
    let cluster = Cluster::openshift();
    cluster.install(&OPERATOR_CRDS);
    let witness = fake.add(Fake::vm("witness"));
    let objects = fake
        .dialect
        .objects(&fake.server.url.replace("127.0.0.1", CLOUD));
    for object in objects
        .into_iter()
        .chain([fake.machine(&witness), fake.node(&witness)])
    {
        cluster.create(object);
    }
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))));
    let (image, names) = (Image::build(), name_service());
    let config = json!({"confirmAfter": "1s", "ages": {"stuck-deleting": "0s"}});
    let install = |values: Value| {
        helm_install(&cluster, "default", &values.with(json!({"config": config})));
    };
    let job = |options: &[String]| {
        Run::of(&mut image.pod(&cluster, &pod::job_template(&cluster), options)).report()
    };

    // With no bundle of the cluster's, it trusts the image's roots, and no more.
    install(json!({"mode": "cronjob", "trustedCA": {"inject": false}}));
    job(&names).says("cloud-unreadable", &["certificate"]);
    assert_eq!(fake.world().calls.len(), 0, "the password was sent");
    let (folder, file) = ROOTS.rsplit_once('/').unwrap();
    let roots = volume_of(&cluster, folder, &[(file.to_owned(), ca.clone())]);
    let with_roots = [&names[..], &[roots]].concat();
    // A bundle of the cluster's is added to those roots, and replaces none.
    install(json!({"mode": "cronjob"}));
    pod::inject_any_ca(&cluster);
    let report = job(&with_roots);
    assert_eq!(report.lines(), ["stuck stuck-deleting/node-missing"]);
    assert_all_read(&report);
    assert_eq!(cluster.repairs(), [""; 0]);

    install(json!({"fix": true, "schedule": "@every 1s"}));
    pod::inject_ca(&cluster, &ca);
    let template = pod::daemon_template(&cluster);
    let mut daemon = Daemon::start(&mut image.pod(&cluster, &template, &names));
    assert_confined(&image, &template["spec"]["containers"][0]);
    eventually("the Machine to go", || {
        cluster.machine("stuck").is_none().then_some(())
    });
    assert_eq!(fake.world().names(), ["witness"]);
    let by_name = |host: &str| host.starts_with(CLOUD);
    assert!(
        fake.world()
            .calls
            .iter()
            .any(|(_, it)| by_name(it.header("host")))
    );
    daemon.shows("/readyz", "ok");
    assert_all_read(&Report(daemon.get("/report.json").json()));

    // The runbooks use `oc exec`, which has no shell to find the binary for it.
    eventually("the history", || {
        let history = image.exec(&["machine-auditor", "history"]).ok().stdout;
        history.contains("delete-instance").then_some(())
    });
    image.exec(&["sh"]).fails(127, &["not found"]);
    // It is process 1, for which the kernel has no default way to stop.
    assert_eq!(daemon.terminate(), Some(0));
}
