//! `doctor` on the real API server. Each cloud's part is in the conformance suite and the tests of the real clouds.

use serde_json::{Value, json};

use crate::clouds::aws::Aws;
use crate::clouds::fake::{Call, Fake, Vm};
use crate::clouds::openstack::OpenStack;
use crate::clouds::public::{NOTHING, form};
use crate::clouds::vsphere::dialect::VSphere;
use crate::support::cluster::{Cluster, Crd};
use crate::support::objects::*;
use crate::support::run::{Run, auditor};
use crate::support::server::Reply;
use crate::support::{free_port, matches_golden};

const OPT_IN: &str = "patch nodes";

fn worker(fake: &Fake, cluster: &Cluster, vm: Vm, on_node: Value) -> Value {
    let vm = fake.add(vm);
    cluster.create(fake.node(&vm).with(on_node));
    cluster.create(fake.machine(&vm))
}

fn with_volume(handle: &str) -> Value {
    let name = format!("kubernetes.io/csi/example.com^{handle}");
    json!({"status": {"volumesAttached": [{"name": name, "devicePath": ""}]}})
}

#[test]
fn it_refuses_files_and_fails_on_a_cluster_that_is_down() {
    Run::of(&mut auditor(["doctor", "--from=examples/cluster.yaml"])).fails(2, &["a live cluster"]);
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    let config = json!({
        "current-context": "lab", "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me"}}],
        "clusters": [{"name": "lab", "cluster": {"server": format!("http://127.0.0.1:{}", free_port())}}],
        "users": [{"name": "me", "user": {"token": "t"}}],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    let checkup =
        Run::of(auditor(["doctor", "-ojson", "--kubeconfig"]).arg(kubeconfig.path())).checkup();
    assert_eq!(checkup.with("failed"), ["audit", "permission"]);
    checkup.says("audit", &["cannot reach the API server"]);
    let mut fields = Default::default();
    crate::contract::fields(&checkup.0, "", &mut fields);
    matches_golden("tests/golden/doctor.txt", &String::from_iter(fields));
}

#[test]
#[ignore = "needs tests/run"]
fn the_shipped_roles_pass_nothing_is_written_and_each_missing_permission_is_named() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let namespaced = |group, kind, version| Crd(group, kind, version, "Namespaced", None);
    cluster.install(&[
        namespaced("cluster.x-k8s.io", "Machine", "v1beta2"),
        namespaced("cluster.x-k8s.io", "Cluster", "v1beta2"),
        namespaced(
            "infrastructure.cluster.x-k8s.io",
            "OpenStackMachine",
            "v1beta1",
        ),
        namespaced("ipam.cluster.x-k8s.io", "IPAddressClaim", "v1beta1"),
    ]);
    cluster.create_deleting(fake.machine(&fake.add(Fake::vm("stuck"))));
    let mut with_fixes_on = cluster.auditor(&["doctor", "-ojson", "--deleting-after=0s"]);
    with_fixes_on.envs([
        ("MACHINE_AUDITOR_FIX", "true"),
        ("MACHINE_AUDITOR_REMEMBER", "true"),
    ]);
    let checkup = Run::of(&mut with_fixes_on).checkup();
    assert_eq!(checkup.with("failed"), NOTHING);
    assert_eq!(
        checkup.with("warning"),
        [
            "delete machines.machine.openshift.io in openshift-machine-api",
            "patch machinehealthchecks.machine.openshift.io in openshift-machine-api",
            OPT_IN,
            "trust"
        ]
    );
    assert_eq!(
        checkup.0["account"],
        "system:serviceaccount:machine-auditor:machine-auditor"
    );
    for permission in [
        "list openstackmachines.infrastructure.cluster.x-k8s.io",
        "patch ipaddressclaims.ipam.cluster.x-k8s.io in openshift-machine-api",
        "get secrets openstack-cloud-credentials in openshift-machine-api",
        "get configmaps mao-trusted-ca in openshift-machine-api",
        "update leases.coordination.k8s.io machine-auditor in machine-auditor",
    ] {
        assert!(checkup.with("passed").contains(&permission), "{permission}");
    }
    let mut writes = cluster.writes();
    writes.retain(|it| !it.starts_with("create selfsubject"));
    assert_eq!(writes, NOTHING);
    assert_eq!(fake.world().count(Call::Write), 0);

    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    for path in [
        format!("{rbac}/clusterroles/machine-auditor-fix"),
        format!("{rbac}/namespaces/{NAMESPACE}/roles/machine-auditor-fix"),
    ] {
        cluster.call("DELETE", &path, None).json();
    }
    let checkup = fake.doctor(&cluster);
    assert_eq!(
        checkup.with("failed"),
        [
            "delete nodes",
            "patch ipaddressclaims.ipam.cluster.x-k8s.io in openshift-machine-api",
            "patch machines.machine.openshift.io in openshift-machine-api",
            "patch machines.machine.openshift.io/status in openshift-machine-api",
        ]
    );
    checkup.says("delete nodes", &["fix-role.yaml", "fixing"]);
    let table = Run::of(&mut cluster.auditor(&["doctor"]));
    assert_eq!(table.code, 1);
    for words in ["FAIL  delete nodes: not allowed", "Reporting works"] {
        assert!(table.stdout.contains(words), "{}", table.stdout);
    }

    // A healthy cluster's audit never lists pods, so only `doctor` can show this before an incident.
    cluster.revoke("pods");
    fake.doctor(&cluster).says(
        "list pods",
        &["failed", "reporting", "machine-auditor-read"],
    );
    cluster.revoke("nodes");
    let checkup = fake.doctor(&cluster);
    checkup.says("list nodes", &["failed"]);
    checkup.says("audit", &["failed", "cannot list Nodes"]);
}

#[test]
#[ignore = "needs tests/run"]
fn only_the_objections_that_would_outlast_a_drain_are_listed() {
    let fake = Fake::start(OpenStack::default());
    let cluster = fake.cluster();
    let add = |vm: Vm, on_node: Value| worker(&fake, &cluster, vm, on_node);
    let with_disk = |name: &str| Vm {
        has_foreign_disk: true,
        ..Fake::vm(name)
    };
    let unmarked = |name: &str| Vm {
        cluster: None,
        ..Fake::vm(name)
    };
    add(with_disk("busy"), with_volume("pv-1"));
    cluster.create(pod("db-0", "busy"));
    cluster.create(attachment("csi-1", "busy"));
    let master = json!({"metadata": {"labels": {"node-role.kubernetes.io/master": ""}}});
    add(unmarked("cp"), master);
    add(unmarked("dead"), not_ready());
    let checkup = fake.doctor(&cluster);
    assert_eq!(checkup.with("failed"), NOTHING);
    assert_eq!(checkup.machines("guards"), ["busy", "witness"]);

    add(with_disk("renamed"), with_volume("another-name"));
    cluster.patch(&add(Fake::vm("hooked"), json!({})), hooked("preDrain"));
    let checkup = fake.doctor(&cluster);
    assert_eq!(checkup.with("failed"), NOTHING);
    assert_eq!(checkup.machines("lifecycle-hook"), ["hooked"]);
    checkup.says("foreign-disk", &["warning", "renamed", "a drain detaches"]);

    add(with_disk("stranger"), json!({}));
    add(unmarked("bare-1"), json!({}));
    add(unmarked("bare-2"), json!({}));
    fake.world().calls.clear();
    let checkup = fake.doctor(&cluster);
    assert_eq!(checkup.with("failed"), ["foreign-disk", "vm-unmarked"]);
    assert_eq!(checkup.machines("foreign-disk"), ["stranger"]);
    assert_eq!(checkup.machines("vm-unmarked"), ["bare-1", "bare-2"]);
    checkup.says("vm-unmarked", &["give it the cluster's tag"]);
    assert!(
        fake.world().count(Call::Find) <= 3,
        "a look-up for each worker"
    );

    let metadata = json!({"name": "machine-auditor-ledger", "namespace": "machine-auditor"});
    cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    let checkup = Run::of(&mut cluster.auditor(&["doctor", "-ojson", "--no-cloud"])).checkup();
    assert_eq!(checkup.with("failed"), ["ledger"]);
    assert_eq!(checkup.with("skipped"), ["guards", "listing", "prometheus"]);
}

#[test]
#[ignore = "needs tests/run"]
fn workers_whose_disks_need_a_look_up_are_judged_up_to_the_cap_and_the_rest_are_named() {
    let fake = Fake::start(VSphere::default());
    let cluster = fake.cluster();
    let vm = Vm {
        has_foreign_disk: true,
        ..Fake::vm("z")
    };
    worker(&fake, &cluster, vm, json!({}));
    assert_eq!(fake.doctor(&cluster).machines("foreign-disk"), ["z"]);
    let config = std::fs::read_to_string(cluster.path("config.json")).unwrap();
    cluster.file(
        "config.json",
        &config.replacen('{', "{\"maxLookups\":1,", 1),
    );
    let checkup = fake.doctor(&cluster);
    assert_eq!(checkup.with("failed"), NOTHING);
    assert_eq!(checkup.with("skipped"), ["guards", "prometheus"]);
    assert!(checkup.0.to_string().contains("maxLookups"));
}

#[test]
#[ignore = "needs tests/run"]
fn an_endpoint_that_ignores_dry_runs_is_never_asked_to_terminate() {
    let fake = Fake::start(Aws);
    let cluster = fake.cluster();
    let done = "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>";
    fake.world().always = vec![(Call::Other, Reply::text(200, done))];
    fake.doctor(&cluster)
        .says("delete", &["skipped", "does not honour DryRun"]);
    let world = fake.world();
    let mut actions = world.calls.iter().map(|(_, request)| form(request));
    assert!(actions.all(|form| form["Action"] == "DescribeInstances"));
}
