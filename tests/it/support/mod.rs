//! What the tests share: the binary, objects to feed it, and servers to run it against.

mod api_server;
pub mod checkup;
pub mod cluster;
pub mod controllers;
pub mod dump;
pub mod http;
pub mod identity;
mod memory;
pub mod objects;
pub mod pod_logs;
pub mod proxy;
pub mod run;
pub mod server;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub fn repository(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A variable that tests/run sets once the server behind it is up.
pub fn lab(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run this test through tests/run"))
}

/// A port that nothing listens on, from below the range that the kernel hands out by itself.
pub fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(24_000..32_000));
    candidates
        .find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

/// The deadline only ends a test that would otherwise hang.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    // Each question costs a slow server time that it needs for the answer.
    let mut pause = Duration::from_millis(200);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_secs(1));
    }
}

/// Ends the child when the test does.
pub struct Process(pub std::process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Compares with a file in the repository. UPDATE_GOLDEN=1 rewrites the file instead.
#[track_caller]
pub fn matches_golden(path: &str, actual: &str) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(repository(path), actual).unwrap();
    }
    let expected = std::fs::read_to_string(repository(path)).unwrap();
    assert!(
        expected == actual,
        "{path} differs; if that is meant, run with UPDATE_GOLDEN=1. Now:\n{actual}"
    );
}

/// The folder of optional third-party data that a variable names. With none, it says what is skipped.
pub fn optional_data(variable: &str, what: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    if folder.is_none() {
        let thread = std::thread::current();
        let test = thread.name().unwrap_or("a test");
        skipped(&format!("{what} in {test}: {variable} is not set"));
    }
    folder
}

/// A reply recorded from the real service.
pub fn sample(path: &str) -> Option<String> {
    let folder = optional_data("LAB_SAMPLES", &format!("the recorded reply {path}"))?;
    Some(std::fs::read_to_string(folder.join("api").join(path)).unwrap())
}

pub fn skipped(what: &str) {
    // Not eprintln, whose output is hidden for a test that passes.
    let _ = writeln!(std::io::stderr(), "SKIPPED {what}");
}
