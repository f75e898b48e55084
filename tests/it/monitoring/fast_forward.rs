//! Runs a daemon at its default settings through an hour in under a minute. libfaketime moves the daemon's own clocks,
//! and the proxy moves the API server's. Time jumps only while the daemon is idle, so each look takes its real time.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::deployment::pod::Daemon;
use crate::support::cluster::Cluster;
use crate::support::proxy::Proxy;
use crate::support::{eventually, lab};

pub struct FastForward {
    proxy: Proxy,
    offset_file: PathBuf,
    offset: SignedDuration,
}

impl FastForward {
    /// From now on [`Cluster::auditor`] goes through its proxy.
    pub fn new(cluster: &Cluster) -> Self {
        let clock = Self {
            proxy: Proxy::start(cluster),
            offset_file: cluster.path("offset"),
            offset: SignedDuration::ZERO,
        };
        clock.write_offset();
        clock
    }

    pub fn govern<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let (root, machine) = (lab("LAB_MONITORING"), std::env::consts::ARCH);
        command.env(
            "LD_PRELOAD",
            format!("{root}/root/usr/lib/{machine}-linux-gnu/faketime/libfaketimeMT.so.1"),
        );
        command
            .env("FAKETIME_TIMESTAMP_FILE", &self.offset_file)
            .env("FAKETIME_NO_CACHE", "1")
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::now() + self.offset
    }

    /// Returns when the daemon has done whatever fell due.
    pub fn advance(&mut self, daemon: &Daemon, step: SignedDuration) {
        self.offset += step;
        self.proxy.shift_clock(step);
        self.write_offset();
        // It is asleep, and a request makes it look at its clock.
        daemon.get("/healthz");
        std::thread::sleep(Duration::from_millis(20));
        eventually("the daemon to be idle", || {
            (!self.proxy.is_look_under_way()).then_some(())
        });
    }

    /// By a rename, since the daemon may read it at any moment.
    fn write_offset(&self) {
        let draft = self.offset_file.with_extension("new");
        fs::write(&draft, format!("+{}\n", self.offset.as_secs())).unwrap();
        fs::rename(draft, &self.offset_file).unwrap();
    }
}
