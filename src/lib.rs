//! machine-auditor compares OpenShift's Machines, Nodes and the cloud's VMs.
//!
//! The contract is the command line and the files that it reads and writes. The library has one item, [`run`].

// From the top layer down: a module may import only those after it. A test holds that order.
#[cfg(test)]
mod simulation;

#[cfg(test)]
mod generated;

#[cfg(fuzzing)]
pub mod fuzzing;

mod cli;

mod serve;

mod doctor;

mod engine;

mod report;

mod offline;

mod logs;

mod apis;

mod formats;

mod inventory;

mod clouds;

mod kube;

mod files;

mod descriptors;

mod polling;

mod progress;

mod reach;

mod stop;

mod decide;

mod model;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use cli::{Cli, LogFormat};
use model::Failure;

/// Runs a command line, whose first argument is the program's name, and gives its exit code.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    clouds::install_tls();
    let log = cli::start_log(&cli);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build();
    let result = runtime
        .map_err(|error| Failure::Runtime(format!("cannot start: {error}")))
        .and_then(|runtime| {
            let result = runtime.block_on(cli::run(cli.command));
            // A name look-up that hangs must not keep the process.
            runtime.shutdown_background();
            result
        });
    result.unwrap_or_else(|failure| {
        let message = model::text::printable(&failure.to_string());
        match log.format {
            LogFormat::Json => tracing::error!("{message}"),
            LogFormat::Text => drop(writeln!(std::io::stderr(), "error: {message}")),
        }
        ExitCode::from(if matches!(failure, Failure::Input(_)) {
            2
        } else {
            3
        })
    })
}
