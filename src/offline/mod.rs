//! Audits of files: must-gathers, `oc get` output and snapshots. Nothing here uses the network.

mod archive;
mod documents;
mod layout;
mod objects;

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::formats::snapshot::{self, Capture};
use crate::model::{Failure, time};
use documents::Document;
use layout::FileRole;
use objects::Objects;

/// Reads every path into one snapshot.
pub fn load(paths: &[PathBuf]) -> Result<Capture, Failure> {
    let mut objects = Objects::default();
    let mut saved = Vec::new();
    for path in paths {
        let mut take = |inner: Option<&str>, reader: &mut dyn Read| {
            read_file(&mut objects, &mut saved, inner, reader)
        };
        archive::walk(path, &mut take)
            .map_err(|why| Failure::Input(format!("{}: {why}", name_of(path))))?;
    }
    match (saved.pop(), saved.is_empty() && objects.is_empty()) {
        (Some(capture), true) => Ok(capture),
        (Some(_), false) => Err(Failure::Input(
            "a snapshot is whole by itself; pass it as the only --from".to_owned(),
        )),
        (None, _) => {
            let names: Vec<String> = paths.iter().map(|path| name_of(path)).collect();
            objects
                .into_capture()
                .map_err(|why| Failure::Input(format!("{}: {why}", names.join(", "))))
        }
    }
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

/// `inner` is the file's path within a folder or an archive.
fn read_file(
    objects: &mut Objects,
    saved: &mut Vec<Capture>,
    inner: Option<&str>,
    reader: &mut dyn Read,
) -> Result<(), String> {
    let role = inner.and_then(layout::classify);
    if role == Some(FileRole::Timestamp) {
        let mut text = String::new();
        let _ = reader.take(1 << 16).read_to_string(&mut text);
        text.lines()
            .filter_map(|line| time::parse_time(line).ok())
            .for_each(|time| objects.note_capture(time));
        return Ok(());
    }
    let is_collected = matches!(role, Some(FileRole::Collected(_)));
    let read = documents::read(reader, &mut |document| match document {
        Document::Objects(batch) => objects.add(batch, is_collected),
        Document::Snapshot(json) => snapshot::read(json).map(|capture| saved.push(capture)),
        Document::Other(_) if role == Some(FileRole::Loose) => Ok(()),
        Document::Other(why) => Err(why),
    });
    objects.end_file(is_collected);
    match (read, role) {
        // Collectors do leave broken files. Only the Machines and Nodes are worth failing for.
        (Err(why), Some(FileRole::Collected(source))) if !objects::is_essential(source) => {
            objects.note_gap(source, format!("{}: {why}", inner.unwrap_or_default()));
            Ok(())
        }
        (read, _) => read,
    }
}
