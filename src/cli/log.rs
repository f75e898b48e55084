//! The log, on stderr.

use std::io::IsTerminal;
use std::time::Duration;

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use super::arguments::{Cli, Command, LogFormat};

const QUEUED_LINES: usize = 4096;
const TIME_TO_FLUSH: Duration = Duration::from_secs(2);

pub struct Log {
    pub format: LogFormat,
    flusher: Option<WorkerGuard>,
}

/// With a full queue the flusher itself prints, and stdout may be the same full pipe.
impl Drop for Log {
    fn drop(&mut self) {
        if let Some(flusher) = self.flusher.take() {
            let (flushing, flushed) = std::sync::mpsc::channel::<()>();
            std::thread::spawn(move || drop((flusher, flushing)));
            let _ = flushed.recv_timeout(TIME_TO_FLUSH);
        }
    }
}

/// Only this crate's own lines are logged: a library's could hold a header or a body.
pub fn start_log(cli: &Cli) -> Log {
    let is_unattended =
        matches!(cli.command, Command::Serve { .. }) && !std::io::stderr().is_terminal();
    let format = cli.log_format.unwrap_or(if is_unattended {
        LogFormat::Json
    } else {
        LogFormat::Text
    });
    let own = Targets::new().with_target(
        "machine_auditor",
        match cli.command {
            _ if cli.verbose => Level::DEBUG,
            // It tells its progress in its own words.
            Command::Fix(_) => Level::WARN,
            _ => Level::INFO,
        },
    );
    let (writer, flusher) = if is_unattended {
        // If nothing reads stderr, the daemon drops lines and goes on.
        let queue = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES);
        let (writer, flusher) = queue.finish(std::io::stderr());
        (BoxMakeWriter::new(writer), Some(flusher))
    } else {
        (BoxMakeWriter::new(std::io::stderr), None)
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_target(false);
    let lines = match format {
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
        LogFormat::Text => lines.boxed(),
    };
    let _ = tracing_subscriber::registry()
        .with(lines)
        .with(own)
        .try_init();
    Log { format, flusher }
}
