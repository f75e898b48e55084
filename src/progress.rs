//! Signs of life on stderr, for work that lasts: one changing line on a terminal, else a log line now and then.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::model::text;

const QUIET_START: Duration = Duration::from_secs(1);
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(10);
const LONGEST_LINE: usize = 70;

/// When the next sign is due. None while no work is being followed.
static NEXT: Mutex<Option<Instant>> = Mutex::new(None);

/// Several clusters are being read, so a line about one of them would mislead.
static ONLY_OVERALL: AtomicBool = AtomicBool::new(false);

/// By object, the last line told, without its numbers. None unless a person is watching a fix.
static TOLD: Mutex<Option<BTreeMap<String, String>>> = Mutex::new(None);

pub fn begin_telling() {
    *TOLD.lock().unwrap_or_else(PoisonError::into_inner) = Some(BTreeMap::new());
}

/// A line that stays. One that only repeats the object's last is left out.
pub fn tell(object: &str, line: impl FnOnce() -> String) {
    if let Some(told) = &mut *TOLD.lock().unwrap_or_else(PoisonError::into_inner) {
        let line = text::printable(&format!("{object}: {}", line()));
        // A step that was taken is news, even if only an id tells it from the last.
        let gist = if line.contains(" UTC") {
            text::without_numbers(&line)
        } else {
            line.clone()
        };
        if told.insert(object.to_owned(), gist.clone()) != Some(gist) {
            let _ = writeln!(stderr(), "  {line}");
        }
    }
}

/// Progress is shown for as long as this lives.
pub struct Following;

pub fn follow() -> Following {
    let quiet = if stderr().is_terminal() {
        QUIET_START
    } else {
        BETWEEN_LOG_LINES
    };
    *NEXT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now() + quiet);
    Following
}

pub fn follow_several() -> Following {
    ONLY_OVERALL.store(true, Ordering::Relaxed);
    // A log that says nothing while a cluster hangs would look like a hang of the auditor's own.
    *NEXT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now() + QUIET_START);
    Following
}

pub fn show(line: impl FnOnce() -> String) {
    if !ONLY_OVERALL.load(Ordering::Relaxed) {
        show_overall(line);
    }
}

pub fn show_overall(line: impl FnOnce() -> String) {
    let mut next = NEXT.lock().unwrap_or_else(PoisonError::into_inner);
    if next.is_none_or(|next| Instant::now() < next) {
        return;
    }
    let line = crate::model::text::printable(&line());
    if stderr().is_terminal() {
        let _ = write!(stderr(), "\x1b[2K{line:.LONGEST_LINE$}\r");
        *next = Some(Instant::now() + Duration::from_millis(100));
    } else {
        tracing::info!("{line}");
        *next = Some(Instant::now() + BETWEEN_LOG_LINES);
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        ONLY_OVERALL.store(false, Ordering::Relaxed);
        *NEXT.lock().unwrap_or_else(PoisonError::into_inner) = None;
        if stderr().is_terminal() {
            let _ = write!(stderr(), "\x1b[2K");
        }
    }
}
