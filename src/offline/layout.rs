//! Which files of a must-gather or inspect folder are worth opening. The path decides, never the name alone.

use crate::kube::kinds;
use crate::model::Kind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileRole {
    Timestamp,
    Collected(Kind),
    /// A dump near the top of a folder or archive.
    Loose,
}

const DEEPEST_LOOSE_FILE: usize = 2;

pub fn classify(path: &str) -> Option<FileRole> {
    let parts: Vec<&str> = path
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    let name = parts.last()?.to_ascii_lowercase();
    // macOS adds a binary twin of each file to the archives that it makes.
    if name.starts_with("._") || parts.contains(&"__MACOSX") {
        return None;
    }
    let root = parts
        .iter()
        .position(|part| matches!(*part, "namespaces" | "cluster-scoped-resources"));
    let is_document = [".yaml", ".yml", ".json"]
        .iter()
        .any(|ending| name.trim_end_matches(".gz").ends_with(ending));
    match root.and_then(|root| parts.get(root..)) {
        None if name == "timestamp" => Some(FileRole::Timestamp),
        _ if !is_document => None,
        None => (parts.len() <= DEEPEST_LOOSE_FILE).then_some(FileRole::Loose),
        Some(["namespaces", namespace, file]) => {
            (stem(file) == stem(namespace)).then_some(FileRole::Collected(Kind::Namespace))
        }
        Some(["namespaces", _, "pods", _, _]) => Some(FileRole::Collected(Kind::Pods)),
        Some(["namespaces", namespace, "apps", plural, ..]) => (stem(plural) == "deployments"
            && namespace.contains("machine-api"))
        .then_some(FileRole::Collected(Kind::Controller)),
        Some(
            ["namespaces", _, group, plural, ..] | ["cluster-scoped-resources", group, plural, ..],
        ) => kinds::of_folder(group, stem(plural))
            .filter(|kind| *kind != Kind::Controller)
            .map(FileRole::Collected),
        Some(_) => None,
    }
}

fn stem(name: &str) -> &str {
    name.split('.').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn look_alikes_and_logs_are_skipped() {
        let machine = Some(FileRole::Collected(Kind::Machines));
        assert_eq!(
            classify("mg/image/namespaces/ns/machine.openshift.io/machines/a.yaml"),
            machine
        );
        assert_eq!(
            classify("namespaces\\ns\\machine.openshift.io\\machines.yaml"),
            machine
        );
        assert_eq!(classify("./dump/all.json"), Some(FileRole::Loose));
        for path in [
            "mg/cluster-scoped-resources/apiserver.openshift.io/apirequestcounts/machines.v1beta1.machine.openshift.io.yaml",
            "mg/namespaces/ns/pods/p/c/c/logs/current.log",
            "mg/namespaces/ns/core/secrets.yaml",
            "mg/namespaces/ns/machine.openshift.io/machines/._a.yaml",
            "mg/image/etcd_info/member_list.json",
        ] {
            assert_eq!(classify(path), None, "{path}");
        }
    }
}
