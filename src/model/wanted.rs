//! How a person names an object on the command line.

use super::vocabulary::ObjectKind;

/// What `oc` and the reports call the things that can be asked about, in the singular.
const KINDS: [&str; 23] = [
    "hypervisor",
    "zone",
    "machine",
    "ma",
    "node",
    "no",
    "machineset",
    "ms",
    "machinehealthcheck",
    "mhc",
    "baremetalhost",
    "bmh",
    "host",
    "instance",
    "vm",
    "resource",
    "scope",
    "controller",
    "machinedeployment",
    "md",
    "mp",
    "kcp",
    "cpms",
];

/// The kind that `wanted` begins with, among those whose objects often share a name.
pub fn kind_meant(wanted: &str) -> Option<ObjectKind> {
    let (word, _) = wanted.split_once('/')?;
    let word = word.split('.').next()?.to_ascii_lowercase();
    match word.as_str() {
        "machineset" | "machinesets" | "ms" => Some(ObjectKind::MachineSet),
        "machinedeployment" | "machinedeployments" | "md" => Some(ObjectKind::MachineDeployment),
        "machinehealthcheck" | "machinehealthchecks" | "mhc" => {
            Some(ObjectKind::MachineHealthCheck)
        }
        "cluster" | "clusters" => Some(ObjectKind::Cluster),
        _ => None,
    }
}

/// `wanted` is the name alone, or has a kind or the object's own namespace before it. Another namespace never matches.
pub fn is_meant(wanted: &str, namespace: &str, name: &str) -> bool {
    let is_kind = |word: &str| {
        let word = word.split('.').next().unwrap_or(word).to_ascii_lowercase();
        let singular = word.strip_suffix('s').unwrap_or(&word);
        // Each provider has kinds of its own.
        let is_owner = [
            "cluster",
            "controlplane",
            "controlplanemachineset",
            "machinepool",
            "nodepool",
        ]
        .iter()
        .any(|ending| singular.ends_with(ending));
        is_owner || KINDS.contains(&singular) || KINDS.contains(&word.as_str())
    };
    let fits = |prefix: &str| {
        prefix
            .split('/')
            .all(|word| word == namespace || is_kind(word))
    };
    let prefix = wanted
        .strip_suffix(name)
        .and_then(|rest| rest.strip_suffix('/'));
    !name.is_empty() && (wanted == name || prefix.is_some_and(fits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_a_kind_or_the_objects_own_namespace() {
        for wanted in [
            "w",
            "fleet-a/w",
            "node/w",
            "Machine/fleet-a/w",
            "machines.cluster.x-k8s.io/w",
        ] {
            assert!(is_meant(wanted, "fleet-a", "w"), "{wanted}");
        }
        for wanted in [
            "fleet-b/w",
            "machine/fleet-b/w",
            "/w",
            "xw",
            "fleet-a/xw",
            "fleet-a/",
        ] {
            assert!(!is_meant(wanted, "fleet-a", "w"), "{wanted}");
        }
    }
}
