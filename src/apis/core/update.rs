//! The signs that the common updaters leave on a Node while they drain and reboot it.

use crate::kube::meta::{Metadata, message};
use crate::model::Update;

const MACHINE_CONFIG: &str = "machineconfiguration.openshift.io";
/// Each sets one annotation before it drains, and takes it off after the reboot.
const REBOOTERS: [(&str, &str); 2] = [
    ("weave.works/kured-reboot-in-progress", "kured"),
    (
        "flatcar-linux-update.v1.flatcar-linux.net/reboot-in-progress",
        "the Flatcar update operator",
    ),
];

pub fn of_node(node: &Metadata, is_cordoned: bool) -> Option<Update> {
    let is_set = |key: &str| {
        node.annotations
            .get(key)
            .is_some_and(|value| value != "false")
    };
    let rebooter = REBOOTERS.iter().find(|(key, _)| is_set(key));
    let by_rebooter = rebooter.map(|(_, by)| Update {
        by: (*by).to_owned(),
        is_draining: is_cordoned,
        drain_error: None,
    });
    machine_config_update(node, is_cordoned).or(by_rebooter)
}

fn machine_config_update(node: &Metadata, is_cordoned: bool) -> Option<Update> {
    let field = |name: &str| {
        node.annotations
            .get(&format!("{MACHINE_CONFIG}/{name}"))
            .map_or("", String::as_str)
    };
    let state = field("state");
    if state.is_empty() || (state == "Done" && field("currentConfig") == field("desiredConfig")) {
        return None;
    }
    let drain_error =
        message(field("reason")).filter(|reason| state == "Degraded" && reason.contains("drain"));
    let is_draining = match field("desiredDrain") {
        // Before 4.11 the Node's own daemon drained it, and recorded no request.
        "" => is_cordoned && state == "Working",
        wanted => wanted.starts_with("drain-") && wanted != field("lastAppliedDrain"),
    };
    Some(Update {
        by: "the Machine Config Operator".to_owned(),
        is_draining: is_draining || drain_error.is_some(),
        drain_error,
    })
}
