//! The keys under which a ledger stores the attempts at each step.

use crate::model::{StatePlace, StepId};

pub fn key_of(step: &StepId) -> String {
    match step {
        StepId::PowerOff { vm } => format!("power-off/{vm}"),
        StepId::DeleteVm { vm } => format!("delete-vm/{vm}"),
        StepId::DeleteResource { kind, id } => format!("delete-resource/{kind}/{id}"),
        StepId::SkipDrain => "skip-drain".to_owned(),
        StepId::RestoreDrain => "restore-drain".to_owned(),
        StepId::RemoveFinalizer => "remove-finalizer".to_owned(),
        StepId::MarkUnknown(StatePlace::Annotation) => "mark-unknown".to_owned(),
        StepId::MarkUnknown(StatePlace::StatusField(field)) => format!("mark-unknown/{field}"),
        StepId::DeleteMachine { set } => format!("delete-machine/{set}"),
        StepId::Nudge => "nudge".to_owned(),
        StepId::PauseHealthCheck { name } => format!("pause-health-check/{name}"),
        StepId::LiftPause { name } => format!("lift-pause/{name}"),
        StepId::Revive => "revive".to_owned(),
        StepId::MarkFailed => "mark-failed".to_owned(),
        StepId::DeleteNode { name } => format!("delete-node/{name}"),
        StepId::TaintNode { name } => format!("taint-node/{name}"),
        StepId::UntaintNode { name } => format!("untaint-node/{name}"),
        StepId::DeletePart { kind, name } => format!("delete-part/{kind}/{name}"),
        StepId::ReleasePart { kind, name } => format!("release-part/{kind}/{name}"),
        StepId::ReleaseIpClaim { name } => format!("release-ip-claim/{name}"),
    }
}

pub fn step_of(key: &str) -> Option<StepId> {
    let (word, rest) = key
        .split_once('/')
        .map_or((key, None), |(word, rest)| (word, Some(rest.to_owned())));
    Some(match (word, rest) {
        ("power-off", Some(vm)) => StepId::PowerOff { vm },
        ("delete-vm", Some(vm)) => StepId::DeleteVm { vm },
        ("delete-resource", Some(rest)) => {
            let (kind, id) = rest.split_once('/')?;
            StepId::DeleteResource {
                kind: kind.parse().ok()?,
                id: id.to_owned(),
            }
        }
        ("delete-part" | "release-part", Some(rest)) => {
            let (kind, name) = rest.split_once('/')?;
            let (kind, name) = (kind.to_owned(), name.to_owned());
            match word {
                "delete-part" => StepId::DeletePart { kind, name },
                _ => StepId::ReleasePart { kind, name },
            }
        }
        ("skip-drain", None) => StepId::SkipDrain,
        ("restore-drain", None) => StepId::RestoreDrain,
        ("remove-finalizer", None) => StepId::RemoveFinalizer,
        ("mark-unknown", field) => {
            StepId::MarkUnknown(field.map_or(StatePlace::Annotation, StatePlace::StatusField))
        }
        ("delete-machine", Some(set)) => StepId::DeleteMachine { set },
        ("nudge", None) => StepId::Nudge,
        ("pause-health-check", Some(name)) => StepId::PauseHealthCheck { name },
        ("lift-pause", Some(name)) => StepId::LiftPause { name },
        ("revive", None) => StepId::Revive,
        ("mark-failed", None) => StepId::MarkFailed,
        ("delete-node", Some(name)) => StepId::DeleteNode { name },
        ("taint-node", Some(name)) => StepId::TaintNode { name },
        ("untaint-node", Some(name)) => StepId::UntaintNode { name },
        ("release-ip-claim", Some(name)) => StepId::ReleaseIpClaim { name },
        _ => return None,
    })
}

/// Version 1 used these sentences for keys.
pub fn step_of_version_1(sentence: &str) -> Option<StepId> {
    let words: Vec<&str> = sentence.split(' ').collect();
    Some(match words.as_slice() {
        ["power", "off", "VM", vm @ ..] => StepId::PowerOff { vm: vm.join(" ") },
        ["delete", "VM", vm @ ..] => StepId::DeleteVm { vm: vm.join(" ") },
        ["delete", "Node", name @ ..] => StepId::DeleteNode {
            name: name.join(" "),
        },
        ["delete", kind, id @ ..] => StepId::DeleteResource {
            kind: kind.parse().ok()?,
            id: id.join(" "),
        },
        ["skip", "the", "drain"] => StepId::SkipDrain,
        ["restore", "the", "drain"] => StepId::RestoreDrain,
        ["remove", "the", "finalizer"] => StepId::RemoveFinalizer,
        ["set", "the", "state", "annotation", "to", "Unknown"] => {
            StepId::MarkUnknown(StatePlace::Annotation)
        }
        ["set", field, "to", "Unknown"] => {
            StepId::MarkUnknown(StatePlace::StatusField((*field).to_owned()))
        }
        ["set", "the", "phase", "to", "Running"] => StepId::Revive,
        ["set", "the", "phase", "to", "Failed"] => StepId::MarkFailed,
        ["release", "IP", "claim", name @ ..] => StepId::ReleaseIpClaim {
            name: name.join(" "),
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_of_version_1_has_its_key() {
        for (sentence, key) in [
            ("power off VM a/b", "power-off/a/b"),
            ("delete VM /subscriptions/s", "delete-vm//subscriptions/s"),
            (
                "delete public-ip /subscriptions/s",
                "delete-resource/public-ip//subscriptions/s",
            ),
            ("skip the drain", "skip-drain"),
            ("restore the drain", "restore-drain"),
            ("remove the finalizer", "remove-finalizer"),
            ("set the state annotation to Unknown", "mark-unknown"),
            ("set vmState to Unknown", "mark-unknown/vmState"),
            ("set the phase to Running", "revive"),
            ("set the phase to Failed", "mark-failed"),
            ("delete Node a", "delete-node/a"),
            ("release IP claim a", "release-ip-claim/a"),
        ] {
            let step = step_of_version_1(sentence).unwrap();
            assert_eq!((key_of(&step).as_str(), step_of(key)), (key, Some(step)));
        }
    }
}
