//! Audits of files: bundles, dumps and snapshots. Nothing here uses the network.
//!
//! `walk` finds the files, `intake` decides what becomes of each, `read` takes its objects out, and `parts` gathers
//! them by their paths. `clusters` then sorts the parts, and `capture` makes a survey of each cluster.

mod capture;
mod capture_time;
mod clues;
mod clusters;
mod collector;
mod coverage;
mod entry;
mod intake;
mod lenient;
mod objects;
mod parts;
mod paths;
mod pod_logs;
mod read;
mod tally;
mod typing;
mod walk;

use std::path::{Path, PathBuf};

use crate::files::{Allowance, MemoryBudget};
use crate::model::Failure;
use intake::{Found, Intake};

pub use capture::Loaded;
pub use pod_logs::read_logs;

/// Reads every path, and gives one capture for each cluster in them.
pub fn load(paths: &[PathBuf], kept: &mut MemoryBudget) -> Result<Vec<Loaded>, Failure> {
    let allowance = Allowance::default();
    let mut intake = Intake::new(&allowance, kept);
    for path in paths {
        intake.begin(&name_of(path));
        walk::walk(path, &allowance, &mut intake)
            .map_err(|why| Failure::Input(format!("{}: {why}", name_of(path))))?;
    }
    finish(intake).map_err(|why| {
        let names = paths.iter().map(|path| name_of(path));
        Failure::Input(format!("{}: {why}", crate::model::text::list(names)))
    })
}

/// As [`load`] reads standard input.
#[cfg(fuzzing)]
pub fn load_bytes(mut bytes: &[u8]) -> Result<Vec<Loaded>, String> {
    let (allowance, mut kept) = (Allowance::default(), MemoryBudget::default());
    let mut intake = Intake::new(&allowance, &mut kept);
    walk::walk_stream(&mut bytes, &allowance, &mut intake)?;
    finish(intake)
}

fn finish(intake: Intake<'_>) -> Result<Vec<Loaded>, String> {
    let (parts, mut tally) = match intake.finish()? {
        Found::Snapshots(snapshots) => return Ok(snapshots),
        Found::Objects(parts, tally) => (parts, tally),
    };
    let clusters = clusters::sort(parts, &mut tally)?;
    if clusters.is_empty() {
        return Err(tally.why_nothing_was_found());
    }
    Ok(capture::of_each(clusters, &tally))
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}
