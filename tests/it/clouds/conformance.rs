//! What every adapter must do. A bad reply becomes "unknown" with a reason, and never "absent".

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::fake::{Call, Dialect, Fake, Lacks, Power, Vm, World};
use crate::deployment::pod::Daemon;
use crate::support::cluster::Cluster;
use crate::support::eventually;
use crate::support::identity::Identity;
use crate::support::objects::{Edit, controller_trust, failed, new_machine};
use crate::support::run::{FIX_NOW, Report};
use crate::support::server::{Reply, Server};

const GONE: &str = "lost failed/instance-gone";
const UNKNOWN: &str = "lost failed/unverified";

pub fn conforms(dialect: impl Dialect) {
    let identity = Identity::self_signed();
    let fake = Fake::start_as(&identity, dialect);
    let suite = Suite {
        cluster: fake.host(Cluster::in_memory()),
        fake,
    };
    suite.it_trusts_what_the_machine_controller_does(&identity);
    suite.a_healthy_fleet_costs_only_its_pages();
    suite.doctor_proves_the_cloud_and_changes_nothing();
    suite.no_login_outlives_a_failed_pass();
    let lost = suite
        .cluster
        .create(suite.fake.machine(&Fake::vm("lost")).with(failed()));
    assert_eq!(suite.under(|_| {}).lines(), [GONE]);
    suite.a_listing_with_gaps_proves_nothing();
    suite.throttling_is_waited_out_or_reported();
    suite.logins_are_renewed_but_never_hammered();
    suite.only_a_rejected_password_is_waited_out();
    suite.only_the_clouds_own_not_found_is_absence();
    suite.credentials_stay_with_their_origin();
    suite
        .cluster
        .patch(&lost, json!({"metadata": {"finalizers": null}}));
    suite.cluster.delete(&lost);
    suite.only_a_vm_beyond_doubt_is_deleted();
    // Last, since it can leave a fake broken.
    suite.garbled_replies_never_make_a_vm_absent();
}

struct Suite {
    fake: Fake,
    cluster: Cluster,
}

impl Suite {
    fn has(&self, feature: Lacks) -> bool {
        !self.fake.dialect.lacks().contains(&feature)
    }

    /// One read-only pass under these faults.
    fn under(&self, inject: impl FnOnce(&mut World)) -> Report {
        {
            let mut world = self.fake.world();
            *world = World {
                vms: world.vms.clone(),
                page_size: world.page_size,
                ..World::default()
            };
            inject(&mut world);
        }
        self.fake.audit(&self.cluster, &["--output=json"]).report()
    }

    #[track_caller]
    fn is_unreadable(&self, cause: &str, inject: impl FnOnce(&mut World)) {
        let report = self.under(inject);
        assert_eq!(
            report.finding("cloud-unreadable")["cause"],
            cause,
            "{:#}",
            report.0
        );
        assert!(
            report.lines().contains(&UNKNOWN.to_owned()) && report.findings().len() == 2,
            "{:?}",
            report.lines()
        );
    }

    fn it_trusts_what_the_machine_controller_does(&self, identity: &Identity) {
        self.under(|_| {}).says(
            "cloud-unreadable",
            &["unreachable", "certificate is not a trusted one"],
        );
        assert_eq!(self.fake.doctor(&self.cluster).with("failed"), ["trust"]);
        assert_eq!(self.fake.world().calls.len(), 0);
        self.cluster.create(controller_trust(&identity.certificate));
    }

    fn a_healthy_fleet_costs_only_its_pages(&self) {
        for index in 0..6 {
            let vm = self.fake.add(Fake::vm(&format!("healthy-{index}")));
            self.cluster.create(self.fake.machine(&vm));
            self.cluster.create(self.fake.node(&vm));
        }
        assert_eq!(self.under(|_| {}).lines(), [""; 0]);
        let world = self.fake.world();
        assert_eq!((world.count(Call::Find), world.count(Call::Write)), (0, 0));
        assert_eq!(world.count(Call::LaterPage) >= 3, self.has(Lacks::Paging));
    }

    fn doctor_proves_the_cloud_and_changes_nothing(&self) {
        let (fake, cluster) = (&self.fake, &self.cluster);
        let checkup = fake.doctor(cluster);
        assert_eq!(checkup.with("failed"), [""; 0], "{:#}", checkup.0);
        assert_eq!(checkup.machines("guards").len(), 7, "{:#}", checkup.0);
        for stage in [
            "trust",
            "login",
            "listing",
            "location",
            "look-up",
            "not-found",
        ] {
            checkup.says(stage, &["passed"]);
        }
        if self.has(Lacks::PermissionQuery) {
            checkup.says("delete", &["passed"]);
            fake.world().is_read_only = true;
            assert_eq!(fake.doctor(cluster).with("failed"), ["delete"]);
        } else {
            checkup.says("delete", &["skipped"]);
        }
        fake.world().always = vec![(Call::Find, Reply::text(404, "<html>Not Found</html>"))];
        let checkup = fake.doctor(cluster);
        checkup.says("look-up", &["failed"]);
        checkup.says("not-found", &["failed"]);
        fake.world().always = vec![(self.first_call(), fake.dialect.rejected())];
        assert_eq!(fake.doctor(cluster).with("failed"), ["login"]);
        assert_eq!(fake.world().count(Call::Write), 0);
    }

    fn a_listing_with_gaps_proves_nothing(&self) {
        self.is_unreadable("incomplete", |world| {
            world
                .always
                .push((Call::FirstPage, Reply::text(200, "<html>Log in</html>")))
        });
        // It must reach the limit on size before the one on time, however busy the machine is.
        let config = std::fs::read_to_string(self.cluster.path("config.json")).unwrap();
        self.cluster
            .file("config.json", &config.replace("\"3s\"", "\"2m\""));
        self.is_unreadable("incomplete", |world| {
            world.always.push((Call::FirstPage, Reply::Endless))
        });
        self.cluster.file("config.json", &config);
        self.is_unreadable("unreachable", |world| {
            world.always.push((Call::FirstPage, Reply::Hang))
        });
        if self.has(Lacks::Paging) {
            self.is_unreadable("unreachable", |world| {
                world
                    .always
                    .push((Call::LaterPage, Reply::text(502, "Bad Gateway")))
            });
            self.is_unreadable("incomplete", |world| world.repeats_cursor = true);
        }
        let vms = std::mem::take(&mut self.fake.world().vms);
        self.is_unreadable("unproven", |_| {});
        self.fake.world().vms = vms;
    }

    fn throttling_is_waited_out_or_reported(&self) {
        let throttled = || (Call::FirstPage, self.fake.dialect.throttled());
        assert_eq!(
            self.under(|world| world.once.push(throttled())).lines(),
            [GONE]
        );
        self.is_unreadable("throttled", |world| world.always.push(throttled()));
        assert!(self.fake.world().count(Call::FirstPage) <= 6);
    }

    /// The first request that carries the credentials.
    fn first_call(&self) -> Call {
        if self.has(Lacks::Login) {
            Call::Login
        } else {
            Call::FirstPage
        }
    }

    fn only_a_rejected_password_is_waited_out(&self) {
        self.under(|_| {});
        let remember = || {
            self.fake
                .audit(&self.cluster, &["--remember", "-ojson"])
                .report()
        };
        self.fake.world().once = vec![(self.first_call(), self.fake.dialect.rejected())];
        assert_eq!(
            remember().finding("cloud-unreadable")["cause"],
            "credentials"
        );
        self.fake.world().calls.clear();
        let next = remember();
        if self.has(Lacks::Lockout) {
            next.says("cloud-unreadable", &["no new login until"]);
            assert_eq!(self.fake.world().calls.len(), 0);
        } else {
            assert_eq!(next.lines(), [GONE]);
        }
        let ledger = "/api/v1/namespaces/machine-auditor/configmaps/machine-auditor-ledger";
        self.cluster.call("DELETE", ledger, None).json();
    }

    fn logins_are_renewed_but_never_hammered(&self) {
        let (dialect, first_call) = (&self.fake.dialect, self.first_call());
        self.is_unreadable("credentials", |world| {
            world.always.push((first_call, dialect.rejected()))
        });
        assert_eq!(self.fake.world().count(first_call), 1);
        if self.has(Lacks::Login) {
            self.under(|_| {});
            let usual = self.fake.world().count(Call::Login);
            assert_eq!(
                self.under(|world| world.once.push((Call::FirstPage, dialect.lapsed())))
                    .lines(),
                [GONE]
            );
            assert!(self.fake.world().count(Call::Login) > usual);
        }
    }

    /// A cloud can end a session with any answer at all.
    fn no_login_outlives_a_failed_pass(&self) {
        if !self.has(Lacks::Login) {
            return;
        }
        assert_eq!(self.under(|_| {}).lines(), [""; 0]);
        let mut serve = self.cluster.auditor(&[
            "serve",
            "--listen=127.0.0.1:0",
            "--schedule=@every 1s",
            "--config",
        ]);
        let daemon = Daemon::start(serve.arg(self.cluster.path("config.json")));
        daemon.shows("/readyz", "ok");
        let logins = self.fake.world().count(Call::Login);
        self.fake
            .world()
            .always
            .push((Call::FirstPage, Reply::text(400, "")));
        daemon.shows("/report.json", "Its VMs cannot be verified");
        self.fake.world().always.clear();
        eventually("the daemon to see again", || {
            Report(daemon.get("/report.json").json())
                .findings()
                .is_empty()
                .then_some(())
        });
        assert!(self.fake.world().count(Call::Login) > logins);
    }

    fn only_the_clouds_own_not_found_is_absence(&self) {
        let common = [
            Reply::text(404, "<html>Not Found</html>"),
            Reply::text(200, "{}"),
            Reply::text(403, ""),
            Reply::text(500, ""),
        ];
        for reply in common.into_iter().chain(self.fake.dialect.look_alikes()) {
            let report = self.under(|world| world.always.push((Call::Find, reply.clone())));
            assert_eq!(report.lines(), [UNKNOWN], "{reply:?}");
            report.says("failed", &["the direct look-up failed"]);
        }
    }

    fn credentials_stay_with_their_origin(&self) {
        let visits = Arc::new(AtomicUsize::new(0));
        let counter = visits.clone();
        let elsewhere = Server::start(move |_| {
            Reply::text(200, counter.fetch_add(1, Ordering::SeqCst).to_string())
        });
        let redirect = Reply::text(307, "").header("Location", &elsewhere.url);
        self.is_unreadable("unreachable", |world| {
            world.always.push((Call::FirstPage, redirect.clone()))
        });
        self.under(|world| world.always.push((Call::Login, redirect.clone())));
        self.under(|world| world.link_origin = Some(elsewhere.url.clone()));
        assert_eq!(visits.load(Ordering::SeqCst), 0);
    }

    /// `GARBLED_PASSES` makes a longer run of it.
    fn garbled_replies_never_make_a_vm_absent(&self) {
        let alive = self.fake.add(Fake::vm("alive"));
        for vm in [alive, Fake::vm("lost")] {
            self.cluster.create(self.fake.machine(&vm).with(failed()));
        }
        for seed in 0..std::env::var("GARBLED_PASSES").map_or(10, |passes| passes.parse().unwrap())
        {
            let report = self.under(|world| {
                (world.garbler, world.page_size) = (Some(fastrand::Rng::with_seed(seed)), 100)
            });
            assert!(
                !report
                    .lines()
                    .contains(&"alive failed/instance-gone".to_owned()),
                "seed {seed}"
            );
        }
    }

    fn only_a_vm_beyond_doubt_is_deleted(&self) {
        self.under(|_| {});
        let (fake, cluster) = (&self.fake, &self.cluster);
        let delete = |vm: Vm| {
            let name = crate::support::objects::short(&fake.add(vm).name).to_owned();
            cluster.create_deleting(new_machine(&name, &fake.dialect.provider_spec()));
        };
        delete(Fake::vm("w-1"));
        fake.add(Fake::vm("w-10"));
        delete(Vm {
            has_foreign_disk: true,
            ..Fake::vm("disk")
        });
        delete(Vm {
            power: Power::Strange,
            ..Fake::vm("strange")
        });
        delete(Vm {
            cluster: Some("other-9z9z9".to_owned()),
            ..Fake::vm("theirs")
        });
        delete(Vm {
            cluster: None,
            ..Fake::vm("unmarked")
        });
        let stopped = fake.add(Vm {
            power: Power::Off,
            ..Fake::vm("stopped")
        });
        cluster.create_deleting(fake.machine(&stopped));
        let mut expected = vec![
            "stopped delete-instance applied",
            "stopped release-finalizer applied",
            "strange delete-instance held no-data",
            "theirs delete-instance held ours",
            "unmarked delete-instance held ours",
            "w-1 delete-instance applied",
            "w-1 release-finalizer applied",
        ];
        if self.has(Lacks::Namesakes) {
            delete(Fake::vm("twin"));
            fake.add(Fake::vm("twin"));
            expected.insert(4, "twin delete-instance held ours");
        }
        let recorded = fake.add(Vm {
            cluster: None,
            ..Fake::vm("x-unmarked")
        });
        cluster.create_deleting(fake.machine(&recorded));
        let mut doomed = vec!["-w-1", "-stopped"];
        if self.has(Lacks::SureMarks) {
            expected.push("x-unmarked delete-instance held ours");
        } else {
            expected.extend([
                "x-unmarked delete-instance applied",
                "x-unmarked release-finalizer applied",
            ]);
            doomed.push("-x-unmarked");
        }
        let describe = |vm: &Vm| (vm.name.clone(), vm.power);
        let is_doomed = |vm: &&Vm| doomed.iter().any(|name| vm.name.ends_with(name));
        let survivors: Vec<_> = fake
            .world()
            .vms
            .iter()
            .filter(|vm| !is_doomed(vm))
            .map(describe)
            .collect();

        let report = fake.audit(cluster, &FIX_NOW).report();
        assert_eq!(report.fixes(), expected, "{:#}", report.0);
        assert!(
            report
                .lines()
                .contains(&"disk stuck-deleting/foreign-disk".to_owned())
        );
        assert_eq!(
            fake.world().vms.iter().map(describe).collect::<Vec<_>>(),
            survivors
        );
        assert!(cluster.machine("w-1").is_none() && cluster.machine("stopped").is_none());
    }
}
