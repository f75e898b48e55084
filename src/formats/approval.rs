//! The value of the annotation `machine-auditor.io/approve`, version 1.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::stored::Stored;
use crate::model::{self, Action, Timestamp, VmIdentity, text};

const VERSION: u64 = 1;

/// A field that this release does not know could be a limit on the approval, so it voids the whole.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Approval {
    schema_version: u64,
    machine_uid: String,
    vm: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    incarnation: String,
    fix: Action,
    waive: BTreeSet<String>,
    by: String,
    reason: String,
    at: Timestamp,
    until: Timestamp,
}

pub fn write(approval: &model::Approval) -> String {
    serde_json::to_string(&Approval::store(approval)).unwrap_or_default()
}

/// Anything but a whole approval of this version waives nothing.
pub fn read(text: &str) -> Option<model::Approval> {
    let stored: Approval = serde_json::from_str(text).ok()?;
    (stored.schema_version == VERSION).then(|| stored.load())
}

impl Stored<model::Approval> for Approval {
    fn store(approval: &model::Approval) -> Self {
        let model::Approval {
            machine_uid,
            vm,
            action,
            risks,
            by,
            reason,
            at,
            until,
        } = approval.clone();
        Self {
            schema_version: VERSION,
            machine_uid,
            vm: vm.id,
            incarnation: vm.incarnation,
            fix: action,
            waive: risks,
            by,
            reason,
            at,
            until,
        }
    }

    fn load(self) -> model::Approval {
        model::Approval {
            machine_uid: self.machine_uid,
            vm: VmIdentity {
                id: self.vm,
                incarnation: self.incarnation,
            },
            action: self.fix,
            risks: self.waive,
            by: text::clip(&self.by),
            reason: text::clip(&self.reason),
            at: self.at,
            until: self.until,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_released_waiver_opens_whole() {
        let released = include_str!("../../tests/fixtures/release-3cfb926/approval.json");
        let json = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        assert_eq!(json(&write(&read(released).unwrap())), json(released));
    }
}
