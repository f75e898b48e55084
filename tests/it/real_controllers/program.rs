//! One of upstream's binaries, which can be stopped and started again.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::support::cluster::Cluster;
use crate::support::{Process, lab, optional_data};

/// None, with a line that says so, unless the folder has all these files.
pub fn supplied(files: &[&str]) -> Option<()> {
    optional_data("LAB_CONTROLLERS", "the real controllers")?;
    // Some of them listen on every interface. `tests/run real_controllers` sets this inside a network that has loopback alone.
    let folder = optional_data(
        "LAB_ISOLATED_CONTROLLERS",
        "the drill, which only `tests/run real_controllers` runs,",
    )?;
    for file in files {
        assert!(folder.join(file).exists(), "LAB_CONTROLLERS has no {file}");
    }
    Some(())
}

pub fn path_of_supplied(file: &str) -> PathBuf {
    PathBuf::from(lab("LAB_ISOLATED_CONTROLLERS")).join(file)
}

/// Under the lab's folder, where it outlasts the test.
pub fn path_of_log(name: &str) -> String {
    let test = std::thread::current().name().unwrap().replace("::", ".");
    format!("{}/log/{test}.{name}.log", lab("LAB_KUBE"))
}

pub struct Program {
    command: Command,
    process: Option<Process>,
}

impl Program {
    pub fn start(name: &str, cluster: &Cluster, arguments: &str) -> Self {
        let mut command = Command::new(path_of_supplied(name));
        command
            .args(arguments.split_whitespace())
            .env_clear()
            .env("HOME", cluster.folder.path())
            .env("KUBECONFIG", cluster.path("admin.kubeconfig"))
            .env("GOMAXPROCS", "1")
            .stdout(Stdio::null())
            .stderr(File::create(path_of_log(name)).unwrap());
        let mut program = Self {
            command,
            process: None,
        };
        program.resume();
        program
    }

    pub fn halt(&mut self) {
        self.process = None;
    }

    pub fn resume(&mut self) {
        self.process = Some(Process(self.command.spawn().unwrap()));
    }
}
