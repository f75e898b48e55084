//! Runs the binary, with none of the caller's environment, and reads its report.

use std::ffi::OsStr;
use std::process::Command;

use serde_json::Value;

/// Takes a fix through both sightings without the waits that protect a real cluster.
pub const FIX_NOW: [&str; 5] = [
    "--fix",
    "--wait",
    "--confirm-after=1s",
    "--deleting-after=0s",
    "--output=json",
];

pub fn auditor(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_machine-auditor"));
    command
        .args(arguments)
        .env_clear()
        .env("HOME", "/nonexistent")
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    // Should a default endpoint ever be used by mistake, the request dies on this machine.
    command
        .env("ALL_PROXY", "http://127.0.0.1:1")
        .env("NO_PROXY", "127.0.0.1");
    command
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails(&self, code: i32, words: &[&str]) {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(
                self.stderr.contains(word),
                "no {word:?} in: {}",
                self.stderr
            );
        }
    }

    /// Its output has each of these, however its lines are broken.
    #[track_caller]
    pub fn prints(&self, words: &[&str]) {
        let text = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        for word in words {
            assert!(
                text.contains(word),
                "no {word:?} in: {}{}",
                self.stdout,
                self.stderr
            );
        }
    }

    /// The JSON report, whatever the exit code.
    #[track_caller]
    pub fn json(&self) -> Report {
        Report(serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no report: {self:?}")))
    }

    #[track_caller]
    pub fn report(self) -> Report {
        self.ok().json()
    }
}

#[derive(Debug, PartialEq)]
pub struct Report(pub Value);

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    /// `NAME check/cause`, sorted. The test cluster's name is left off the front of each name.
    pub fn lines(&self) -> Vec<String> {
        let line = |it: &Value| {
            format!(
                "{} {}/{}",
                super::objects::short(text(&it["object"]["name"])),
                text(&it["check"]),
                text(&it["cause"])
            )
        };
        let mut lines: Vec<String> = self.findings().iter().map(line).collect();
        lines.sort();
        lines
    }

    /// `NAME action status [guards]` for each finding that has a fix, sorted.
    pub fn fixes(&self) -> Vec<String> {
        let line = |it: &Value| {
            let (name, fix) = (
                super::objects::short(text(&it["object"]["name"])),
                &it["fix"],
            );
            let guards = fix["heldBy"].as_array().unwrap().iter().map(text);
            [name, text(&fix["action"]), text(&fix["status"])]
                .into_iter()
                .chain(guards)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let mut lines: Vec<String> = self
            .findings()
            .iter()
            .filter(|it| !it["fix"].is_null())
            .map(line)
            .collect();
        lines.sort();
        lines
    }

    /// The first finding of this check.
    #[track_caller]
    pub fn finding(&self, check: &str) -> &Value {
        self.findings()
            .iter()
            .find(|it| it["check"] == check)
            .unwrap_or_else(|| panic!("no {check} in {:#}", self.0))
    }

    #[track_caller]
    pub fn says(&self, check: &str, words: &[&str]) {
        let finding = self.finding(check).to_string();
        for word in words {
            assert!(finding.contains(word), "no {word:?} in {finding}");
        }
    }

    #[track_caller]
    pub fn lacks(&self, check: &str) {
        assert!(
            self.findings().iter().all(|it| it["check"] != check),
            "{:?}",
            self.lines()
        );
    }

    pub fn source(&self, name: &str) -> &Value {
        self.0["sources"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap_or(&Value::Null)
    }
}
