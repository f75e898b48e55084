//! What the targets in `fuzz/` call. No other build has this module.

use crate::engine::{Pass, Reading};
use crate::model::{LedgerState, Policy};
use crate::{files, inventory, offline, report};

/// Any input of `--from`, through to its report.
pub fn objects(bytes: &[u8]) {
    for loaded in offline::load_bytes(bytes).unwrap_or_default() {
        let reading = Reading {
            survey: loaded.capture.survey,
            ledger_state: LedgerState::default(),
            now: loaded.capture.now,
        };
        report::json(&Pass::offline(reading, &Policy::default()).report);
    }
}

/// A tar archive of the members in the input, which a fuzzer could not write for its checksums.
/// A NUL stands between two members, and the first line of each is its path.
pub fn archive(bytes: &[u8]) {
    let mut archive = tar::Builder::new(Vec::new());
    for member in bytes.split(|byte| *byte == 0) {
        let mut parts = member.splitn(2, |byte| *byte == b'\n');
        let (path, content) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
        );
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        let _ = archive.append_data(&mut header, &*String::from_utf8_lossy(path), content);
    }
    objects(&archive.into_inner().unwrap_or_default());
}

pub fn inventory(mut bytes: &[u8]) {
    let _ = inventory::parse(
        &mut bytes,
        &files::Allowance::default(),
        &mut files::MemoryBudget::default(),
        "shop-7xk2p",
    );
}
