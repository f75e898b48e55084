//! Each stuck state, and each trick of a tenant, on the real OpenStack.

use crate::support::eventually;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::fleet::*;
use crate::real_openstack::{Project, certificate, id_of};
use crate::support::cluster::{Crd, path_of};
use crate::support::objects::*;
use crate::support::run::{FIX_NOW, Run};
use crate::support::server::{Reply, Server};

pub const CRDS: [Crd; 4] = [
    crd(
        "OpenStackCluster",
        "v1beta2",
        "providers/capo-openstackclusters",
    ),
    crd(
        "OpenStackMachine",
        "v1beta2",
        "providers/capo-openstackmachines",
    ),
    crd(
        "OpenStackServer",
        "v1alpha1",
        "providers/capo-openstackservers",
    ),
    identity_crd(
        "OpenStackClusterIdentity",
        "v1alpha1",
        "providers/capo-openstackclusteridentities",
    ),
];
const NOTHING: [&str; 0] = [];
const ALL: [&str; 3] = ["Machine", "OpenStackMachine", "OpenStackServer"];
const GONE: &str = "openstack:///00000000-0000-4000-8000-00000000000";

fn own_secret() -> Value {
    json!({"name": "cloud", "cloudName": "lab"})
}

fn clouds(auth: Value) -> Value {
    json!({"clouds.yaml": json!({"clouds": {"lab": {"auth": auth}}}).to_string(), "cacert": certificate()})
}

fn site(identity: Value) -> Value {
    object(
        "OpenStackCluster",
        "v1beta2",
        json!({"identityRef": identity}),
    )
}

fn parts_with(provider_id: &str, identity: Value) -> [Value; 2] {
    let image = json!({"filter": {"name": "rhcos"}});
    let server = json!({"identityRef": identity, "flavor": "small", "image": image, "ports": [{}], "sshKeyName": ""});
    [
        object(
            "OpenStackMachine",
            "v1beta2",
            json!({"providerID": provider_id, "flavor": {"filter": {"name": "small"}}, "image": image}),
        ),
        object("OpenStackServer", "v1alpha1", server)
            .with(json!({"status": {"ready": true, "instanceID": id_of(provider_id)}})),
    ]
}

fn parts(provider_id: &str) -> [Value; 2] {
    parts_with(provider_id, own_secret())
}

/// With no tag, as the provider makes it.
fn boot(project: &Project, name: &str) -> String {
    project.boot_on(
        &project.port(&format!("{}-0", full(name))),
        name,
        "",
        json!({"tags": []}),
    )
}

/// A tenant with credentials of its own, and one healthy host.
fn tenant<'f>(fleet: &'f Fleet, namespace: &str, project: &Project) -> (Tenant<'f>, String) {
    fleet.secret(namespace, "cloud", clouds(project.auth()));
    let tenant = fleet.tenant(namespace, site(own_secret()));
    let name = format!("{namespace}-witness");
    let witness = boot(project, &name);
    tenant.healthy(&name, &witness, &parts(&witness));
    (tenant, witness)
}

fn stuck_and_gone(tenant: &Tenant<'_>, name: &str, number: u8, change: Value) -> Host {
    let id = format!("{GONE}{number:x}");
    tenant.stuck(name, &id, &parts(&id), change)
}

#[test]
#[ignore = "needs tests/run"]
fn a_chain_is_released_leaf_first_and_whatever_is_in_doubt_stays() {
    let (fleet, project) = (Fleet::start(&CRDS), Project::create());
    let (management, none) = (&fleet.management, || json!({}));
    let (a, _) = tenant(&fleet, "a", &project);
    let live = |name: &str, change: Value| {
        let id = boot(&project, name);
        (a.stuck(name, &id, &parts(&id), change), id)
    };

    let (remains, remains_id) = live("remains", none());
    a.node("remains", &remains_id, cordoned().with(not_ready()));
    let (busy, busy_id) = live("busy", none());
    a.node("busy", &busy_id, cordoned());
    fleet.workload.create(pod("db", "busy"));
    let (moving, _) = live(
        "moving",
        annotated("clusterctl.cluster.x-k8s.io/delete-for-move", ""),
    );
    let (etcd, _) = live(
        "etcd",
        json!({"metadata": {"labels": {"rke.cattle.io/etcd-role": "true"}}}),
    );
    let early_id = boot(&project, "early");
    let early = a.deleting(
        "early",
        &early_id,
        &parts(&early_id),
        "InternalError",
        none(),
    );
    let detaching_id = boot(&project, "detaching");
    let detaching = a.deleting(
        "detaching",
        &detaching_id,
        &parts(&detaching_id),
        "WaitingForVolumeDetach",
        none(),
    );

    project.port(&full("by-hand-0"));
    let by_hand = stuck_and_gone(&a, "by-hand", 1, none());
    let claim = json!({
        "apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": "IPAddressClaim", "spec": {"poolRef": {"apiGroup": "ipam.example", "kind": "Pool", "name": "p"}},
        "metadata": {"name": "address", "namespace": "a", "finalizers": [format!("openstackmachine.{GROUP}/ip-claim"), "ipam.example/own"]},
    });
    let claim = management.create(claim.with(owned_by(&by_hand.0[2], true)));
    let draining = a.deleting(
        "draining",
        &format!("{GONE}2"),
        &parts(&format!("{GONE}2")),
        "DrainingNode",
        none(),
    );
    let hooked = stuck_and_gone(
        &a,
        "hooked",
        3,
        annotated(
            "pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup",
            "velero",
        ),
    );
    let held = stuck_and_gone(
        &a,
        "held",
        4,
        annotated("machine-auditor.io/hold", "ticket"),
    );
    let pooled = stuck_and_gone(
        &a,
        "pooled",
        5,
        json!({"metadata": {"labels": {"cluster.x-k8s.io/pool-name": "p"}}}),
    );
    let mut resting = stuck_and_gone(&a, "resting", 0, none());
    let mut owners = resting.0[2]["metadata"]["ownerReferences"].clone();
    let first_owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "another", "uid": "uid-of-another"});
    owners.as_array_mut().unwrap().insert(0, first_owner);
    resting.0[2] = management.patch(
        &resting.0[2],
        annotated("cluster.x-k8s.io/paused", "")
            .with(json!({"metadata": {"ownerReferences": owners}})),
    );
    let confused = a.stuck(
        "confused",
        &format!("{GONE}6"),
        &parts(&format!("{GONE}7")),
        none(),
    );
    let set = json!({"apiVersion": CORE, "kind": "MachineSet", "metadata": {"name": "gone", "uid": "uid-of-a-set"}});
    let setless = a.deleting(
        "setless",
        &format!("{GONE}8"),
        &parts(&format!("{GONE}8")),
        "DrainingNode",
        owned_by(&set, true),
    );
    let strip =
        |host: &Host| management.patch(&host.0[0], json!({"metadata": {"finalizers": null}}));
    let stripped = stuck_and_gone(&a, "stripped", 9, none());
    let (stranded, stranded_id) = live("stranded", none());
    strip(&stripped);
    strip(&stranded);

    // The last release's config, with every switch that it had.
    management.file(
        "own/clouds.yaml",
        clouds(project.auth())["clouds.yaml"].as_str().unwrap(),
    );
    management.file("own/cacert", &certificate());
    let old = json!({"clusterApi": null, "clouds": {"openstack": {"credentialsDir": "own"}}});
    let report = fleet
        .run(
            &[&["audit", "--workload-clusters"], &FIX_NOW[..]].concat(),
            old,
        )
        .report();
    assert_eq!(finding_of(&report, "by-hand")["cause"], "instance-gone");
    assert_eq!((report.fixes(), management.repairs()), (vec![], vec![]));
    assert_eq!(
        fleet.heal(json!({"clusterApi": {"fix": ["b-*"]}})).fixes(),
        NOTHING
    );
    assert_eq!(management.repairs(), NOTHING);

    let checkup = fleet.run(&["doctor", "-ojson"], none()).checkup();
    assert_eq!(checkup.with("failed"), NOTHING, "{:#}", checkup.0);
    let saved = management.file(
        "snapshot.json",
        &fleet.run(&["snapshot"], none()).ok().stdout,
    );
    assert_eq!(
        fleet
            .run(&["audit", "-ojson", "--from", &saved], none())
            .report()
            .fixes(),
        fleet.audit(none()).fixes()
    );

    let report = fleet.heal(none());
    for host in [&remains, &by_hand, &setless, &stripped] {
        assert_eq!(
            fleet.left_of(host),
            NOTHING,
            "{}: {:#?}",
            host.0[0]["metadata"]["name"],
            report.fixes()
        );
    }
    for host in [
        &busy, &moving, &etcd, &early, &detaching, &hooked, &held, &pooled, &confused, &resting,
    ] {
        fleet.is_untouched(host);
    }
    for (name, objection) in [
        ("busy", "pods-remain"),
        ("moving", "being-moved"),
        ("etcd", "control-plane-machine"),
        ("early", "leaf-not-deleting"),
        ("held", "machine-held"),
        ("pooled", "in-pool"),
        ("confused", "ids-disagree"),
    ] {
        assert_eq!(objections(&report, name), [objection], "{name}");
    }
    has_no_fix(&report, "detaching", "volumes-attached");
    has_no_fix(&report, "hooked", "pre-terminate-hook");
    has_no_fix(&report, "stranded", "No fix is safe");
    assert!(project.server(&remains_id).is_none() && project.server(&stranded_id).is_some());
    assert_eq!(
        project.ports(),
        [
            "a-witness-0",
            "busy-0",
            "detaching-0",
            "early-0",
            "etcd-0",
            "moving-0",
            "stranded-0"
        ]
    );
    assert_eq!(
        management.get(&path_of(&claim)).unwrap()["metadata"]["finalizers"],
        json!(["ipam.example/own"])
    );
    let skipped = management.get(&path_of(&draining.0[0])).unwrap();
    assert_eq!(
        skipped["metadata"]["annotations"]
            .as_object()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(fleet.left_of(&draining), ALL);
    assert!(fleet.workload.node("remains").is_some());

    let history = Run::of(&mut management.auditor(&["history", &full("remains")])).ok();
    let order = [
        "delete VM",
        "finalizer of OpenStackServer",
        "finalizer of OpenStackMachine",
    ]
    .map(|step| history.stdout.find(step).unwrap());
    assert!(order.is_sorted(), "{}", history.stdout);
    assert!(
        management
            .get(&format!(
                "/api/v1/namespaces/machine-auditor/configmaps/machine-auditor-ledger.a.{CLUSTER}"
            ))
            .is_some()
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_cluster_that_is_going_gone_paused_or_cut_off_gets_only_what_is_safe() {
    let (fleet, project) = (Fleet::start(&CRDS), Project::create());
    let (management, none) = (&fleet.management, || json!({}));
    let [lost, cut, torn, ending, moved, locked] =
        ["lost", "cut", "torn", "ending", "moved", "locked"]
            .map(|name| tenant(&fleet, name, &project));
    let cut_off = |tenant: &Tenant<'_>| {
        management.delete(
            &secret(&full("kubeconfig"), none())
                .with(json!({"metadata": {"namespace": tenant.namespace}})),
        )
    };
    let live = |tenant: &Tenant<'_>| {
        let name = format!("{}-live", tenant.namespace);
        let id = boot(&project, &name);
        (tenant.stuck(&name, &id, &parts(&id), none()), id)
    };
    fleet.heal(none());

    // Its Cluster went first, and with it every VM that could vouch for the project.
    let (lost, lost_witness) = lost;
    let abandoned = lost.deleting(
        "abandoned",
        &format!("{GONE}1"),
        &parts(&format!("{GONE}1")),
        "DrainingNode",
        none(),
    );
    management.patch(&lost.cluster, json!({"metadata": {"finalizers": null}}));
    for object in [&lost.cluster, &lost.site] {
        management.delete(object);
    }
    cut_off(&lost);
    project.destroy(&lost_witness);

    let ((cut_live, _), cut_gone) = (live(&cut.0), stuck_and_gone(&cut.0, "cut-gone", 2, none()));
    cut_off(&cut.0);
    management
        .call(
            "PATCH",
            &format!("{}/status", path_of(&cut.0.cluster)),
            Some(&condition("RemoteConnectionProbe", "False", "ProbeFailed")),
        )
        .json();

    let ((torn_live, torn_id), torn_gone) = (
        live(&torn.0),
        stuck_and_gone(&torn.0, "torn-gone", 3, none()),
    );
    let (ending_live, _) = live(&ending.0);
    for tenant in [&torn.0, &ending.0] {
        management.delete(&tenant.cluster);
        cut_off(tenant);
    }
    management.delete(&fleet.namespace("ending"));

    // The move was cut short after it had deleted the Machine, and before it had marked the rest.
    management.patch(&moved.0.cluster, json!({"spec": {"paused": true}}));
    let (moved_live, _) = live(&moved.0);

    let (locked_live, locked_id) = live(&locked.0);
    management.delete(&secret("cloud", none()).with(json!({"metadata": {"namespace": "locked"}})));

    let report = fleet.heal(none());
    assert_eq!(
        (fleet.left_of(&abandoned), fleet.left_of(&torn_gone)),
        (vec![], vec![]),
        "{:#?}",
        report.fixes()
    );
    for host in [
        &cut_live,
        &cut_gone,
        &torn_live,
        &ending_live,
        &moved_live,
        &locked_live,
    ] {
        fleet.is_untouched(host);
    }
    assert_eq!(objections(&report, "cut-gone"), ["list-incomplete/nodes"]);
    has_no_fix(&report, "moved-live", "is paused");
    has_no_fix(&report, "locked-live", "Restore or correct the Secret");

    management.file(
        "own/clouds.yaml",
        clouds(project.auth())["clouds.yaml"].as_str().unwrap(),
    );
    management.file("own/cacert", &certificate());
    let own = json!({"openstack": {"credentialsDir": "own", "namespaces": ["locked"]}});
    let untrusted = fleet.audit(json!({"clouds": own}));
    assert_eq!(
        objections(&untrusted, "locked-live"),
        ["shared-credentials"]
    );
    let own = own.with(json!({"openstack": {"trustNamespaces": true}}));
    let report = fleet
        .heal(json!({"clusterApi": {"fixUnreachable": true, "fixTeardown": true}, "clouds": own}));
    for host in [&cut_gone, &torn_live, &locked_live] {
        assert_eq!(fleet.left_of(host), NOTHING, "{:#?}", report.fixes());
    }
    assert!(project.server(&torn_id).is_none() && project.server(&locked_id).is_none());
    for host in [&cut_live, &ending_live, &moved_live] {
        fleet.is_untouched(host);
    }
    assert!(
        finding_of(&report, "cut-live")["advice"]
            .as_str()
            .unwrap()
            .contains("No fix is safe")
    );
}

#[test]
#[ignore = "needs tests/run"]
fn a_tenant_gets_nothing_that_its_own_credentials_could_not_do() {
    let (fleet, project) = (Fleet::start(&CRDS), Project::create());
    let (management, none) = (&fleet.management, || json!({}));
    let (victim, witness) = tenant(&fleet, "victim", &project);
    let unclaimed = boot(&project, "unclaimed");
    project.port(&full("portly-0"));
    fleet.secret("admin", "shared", clouds(project.auth()));
    let shared = |name: &str, selector: Value| {
        let spec = json!({"secretRef": {"namespace": "admin", "name": "shared"}, "namespaceSelector": selector});
        management.create(identity("OpenStackClusterIdentity", "v1alpha1", name, spec));
        json!({"type": "ClusterIdentity", "name": name, "cloudName": "lab"})
    };

    // With shared credentials it copies a victim's Machine, names a VM and a port, and writes itself a waiver.
    let open = shared("open", Value::Null);
    let thief = fleet.tenant("thief", site(open.clone()));
    let copy = thief.stuck(
        "victim-witness",
        &witness,
        &parts_with(&witness, open.clone()),
        none(),
    );
    let grab = thief.stuck(
        "unclaimed",
        &unclaimed,
        &parts_with(&unclaimed, open.clone()),
        none(),
    );
    let portly = thief.stuck(
        "portly",
        &format!("{GONE}1"),
        &parts_with(&format!("{GONE}1"), open),
        none(),
    );
    fleet
        .run(
            &[
                "fix",
                &full("unclaimed"),
                "--yes",
                "--reason=mine",
                "--waive=shared-credentials",
            ],
            none(),
        )
        .fails(3, &["cannot be waived"]);

    let closed = shared("closed", json!({"matchLabels": {"team": "victim"}}));
    let outsider = fleet.tenant("outsider", site(closed.clone()));
    let uninvited = outsider.stuck(
        "uninvited",
        &unclaimed,
        &parts_with(&unclaimed, closed),
        none(),
    );

    // Its own project has no such VM, and the victim's Ready Node proves nothing there.
    fleet.secret("forger", "cloud", clouds(Project::create().auth()));
    let forged = fleet.tenant("forger", site(own_secret())).stuck(
        "forged",
        &witness,
        &parts(&witness),
        none(),
    );

    let other_group = json!({"spec": {"infrastructureRef": {"apiGroup": "vmware.infrastructure.cluster.x-k8s.io"}}});
    let pointer = victim.stuck(
        "pointer",
        &format!("{GONE}2"),
        &parts(&format!("{GONE}2")),
        other_group,
    );
    let mut stolen = parts(&format!("{GONE}3"));
    stolen[0]["metadata"]["ownerReferences"] = json!([]);
    let unowned = victim.stuck("unowned", &format!("{GONE}3"), &stolen, none());

    // Three Clusters share one wrong password, at an address that answers as no Keystone does.
    let logins = Arc::new(AtomicUsize::new(0));
    let counted = logins.clone();
    let inner = Server::start(move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        Reply::json(401, json!({"message": "an inner service's words"}))
    });
    fleet.secret(
        "prober",
        "cloud",
        clouds(project.auth().with(json!({"auth_url": inner.url}))),
    );
    let prober = fleet.tenant("prober", site(own_secret()));
    for number in 4..7 {
        stuck_and_gone(
            &prober,
            &format!("probe-{number}"),
            number,
            json!({"spec": {"clusterName": format!("c-{number}")}}),
        );
    }

    let report = fleet.heal(none());
    for host in [&copy, &grab, &uninvited, &forged, &pointer, &unowned] {
        fleet.is_untouched(host);
    }
    assert!(project.server(&witness).is_some() && project.server(&unclaimed).is_some());
    assert_eq!(fleet.left_of(&portly), NOTHING);
    assert_eq!(
        project.ports(),
        ["portly-0", "unclaimed-0", "victim-witness-0"]
    );
    assert!(objections(&report, "unclaimed").contains(&"shared-credentials".to_owned()));
    assert!(objections(&report, "victim-witness").contains(&format!(
        "vm-has-other-claimant/victim/{}",
        full("victim-witness")
    )));
    assert_eq!(objections(&report, "unowned"), ["part-not-owned"]);
    has_no_fix(&report, "pointer", "stuck-deleting");
    is_refused(&report, "outsider", "does not allow namespace outsider");
    is_refused(&report, "forger", "no VM that belongs to a Ready Node");
    is_refused(&report, "prober", "401");
    assert!(!report.0.to_string().contains("inner service"));
    fleet.heal(none());
    assert_eq!(logins.load(Ordering::Relaxed), 1);

    // As in a pod, whose API server is not on loopback.
    let mut proxied = fleet.kubeconfig();
    proxied["clusters"][0]["cluster"]["proxy-url"] = inner.url.clone().into();
    let kubeconfig = secret(&full("kubeconfig"), json!({"value": proxied.to_string()}))
        .with(json!({"metadata": {"namespace": "prober"}}));
    management.patch(&kubeconfig, kubeconfig.clone());
    prober.stuck(
        "proxied",
        &format!("{GONE}7"),
        &parts(&format!("{GONE}7")),
        none(),
    );
    let cloud = secret("cloud", json!({"touched": "yes"}))
        .with(json!({"metadata": {"namespace": "prober"}}));
    management.patch(&cloud, cloud.clone());
    let report = fleet.audit(json!({"clusterApi": {"trustAddresses": false}}));
    is_refused(&report, "prober", "the auditor's own host");
    for (namespace, words) in [
        ("victim", "the auditor's own host"),
        ("prober", "it names a proxy"),
    ] {
        let source = report.source(&format!("nodes/{namespace}/{CLUSTER}"));
        assert!(
            source["detail"].as_str().unwrap().contains(words),
            "{source}"
        );
    }
    assert_eq!(logins.load(Ordering::Relaxed), 1);
    let report = fleet.audit(json!({"clusterApi": {"trustAddresses": true}}));
    assert_eq!(
        report.source(&format!("nodes/victim/{CLUSTER}"))["status"],
        "complete"
    );
}

#[test]
#[ignore = "needs tests/run"]
fn each_cluster_has_its_own_lease_and_budget_and_a_person_can_fix_and_waive() {
    let (fleet, project) = (Fleet::start(&CRDS), Project::create());
    let (management, none) = (&fleet.management, || json!({}));
    let [(flood, _), (calm, _), (taken, _)] =
        ["flood", "calm", "taken"].map(|name| tenant(&fleet, name, &project));
    let flooded =
        [1, 2, 3].map(|number| stuck_and_gone(&flood, &format!("flood-{number}"), number, none()));
    let (quiet, leased) = (
        stuck_and_gone(&calm, "quiet", 4, none()),
        stuck_and_gone(&taken, "leased", 5, none()),
    );
    let spec = json!({"holderIdentity": "another-replica", "leaseDurationSeconds": 600, "renewTime": format!("{:.6}", jiff::Timestamp::now())});
    for name in [
        "machine-auditor".to_owned(),
        format!("machine-auditor.taken.{CLUSTER}"),
    ] {
        management.create(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name, "namespace": "machine-auditor"}, "spec": spec}));
    }
    eventually("the calm cluster to be healed", || {
        fleet
            .run(
                &[
                    "audit",
                    "--fix",
                    "--follow-up=10s",
                    "--schedule=@daily",
                    "--max-fixes=1",
                ],
                none(),
            )
            .ok();
        fleet.left_of(&quiet).is_empty().then_some(())
    });
    assert_eq!(
        flooded
            .iter()
            .filter(|host| fleet.left_of(host) == ALL)
            .count(),
        2
    );
    fleet.is_untouched(&leased);

    // No id was recorded, and a name alone adopts no VM.
    let id = boot(&project, "unrecorded");
    let [machine, server] = parts(&id);
    let unrecorded = calm.stuck(
        "unrecorded",
        "",
        &[
            machine.with(json!({"spec": {"providerID": null}})),
            server.with(json!({"status": null})),
        ],
        none(),
    );
    let fix = |more: &[&str]| {
        fleet.run(
            &[&["fix", &full("unrecorded"), "--yes"], more].concat(),
            none(),
        )
    };
    fix(&[]).fails(3, &["does not carry this cluster's mark"]);
    fix(&["--waive=vm-unmarked", "--reason=checked"]).ok();
    assert!(project.server(&id).is_none());
    assert_eq!(fleet.left_of(&unrecorded), NOTHING);
}
