//! Audits of files: must-gathers, `oc get` output, snapshots and inventories. Nothing here uses the network.

mod archive;
mod documents;
mod inventory;
mod layout;
mod saved;
mod stock;
mod text;

use std::io::Read;
use std::path::{Path, PathBuf};

pub use inventory::InventoryFile;
pub use saved::Capture;
pub use text::{read_small_file, yaml_error};

use crate::model::{Failure, time};
use documents::Document;
use layout::Member;
use stock::Stock;

/// Reads every path into one snapshot.
pub fn load(paths: &[PathBuf]) -> Result<Capture, Failure> {
    let mut stock = Stock::default();
    let mut saved = Vec::new();
    for path in paths {
        let mut take = |inner: Option<&str>, reader: &mut dyn Read| read_file(&mut stock, &mut saved, inner, reader);
        archive::walk(path, &mut take).map_err(|why| Failure::Input(format!("{}: {why}", name_of(path))))?;
    }
    match (saved.pop(), saved.is_empty() && stock.is_empty()) {
        (Some(capture), true) => Ok(capture),
        (Some(_), false) => Err(Failure::Input("a snapshot is whole by itself; pass it as the only --from".to_owned())),
        (None, _) => {
            let names: Vec<String> = paths.iter().map(|path| name_of(path)).collect();
            stock.into_capture().map_err(|why| Failure::Input(format!("{}: {why}", names.join(", "))))
        }
    }
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// `inner` is the file's path within a folder or an archive.
fn read_file(
    stock: &mut Stock,
    saved: &mut Vec<Capture>,
    inner: Option<&str>,
    reader: &mut dyn Read,
) -> Result<(), String> {
    let member = inner.and_then(layout::classify);
    if member == Some(Member::Timestamp) {
        let mut text = String::new();
        let _ = reader.take(1 << 16).read_to_string(&mut text);
        text.lines().filter_map(|line| time::parse_time(line).ok()).for_each(|time| stock.note_capture(time));
        return Ok(());
    }
    let is_collected = matches!(member, Some(Member::Collected(_)));
    let read = documents::read(reader, &mut |document| match document {
        Document::Objects(batch) => stock.add(batch, is_collected),
        Document::Snapshot(json) => saved::open(json).map(|capture| saved.push(capture)),
        Document::Other(_) if member == Some(Member::Loose) => Ok(()),
        Document::Other(why) => Err(why),
    });
    stock.end_file(is_collected);
    match (read, member) {
        // Collectors do leave broken files. Only the Machines and Nodes are worth failing for.
        (Err(why), Some(Member::Collected(source))) if !stock::is_essential(source) => {
            stock.note_gap(source, format!("{}: {why}", inner.unwrap_or_default()));
            Ok(())
        }
        (read, _) => read,
    }
}
