//! What a VM's key-and-value tags say about who owns it.

use std::collections::BTreeMap;

use super::cloud::sort_marks;
use crate::model::Instance;

pub type Tags = BTreeMap<String, String>;

/// How one cloud spells the keys.
pub struct Spelling {
    /// Each is followed by a cluster's name.
    pub marks: &'static [&'static str],
    /// Cluster API's tag for the VM's role.
    pub role: &'static str,
}

/// Each cloud spells the separators its own way. `karpenter.sh/discovery` is no such tag: it is put on a whole cluster.
fn is_karpenters_pool(key: &str) -> bool {
    let endings = ["nodepool", "nodeclaim", "provisioner-name"];
    key.starts_with("karpenter") && endings.iter().any(|ending| key.ends_with(ending))
}

impl Spelling {
    /// This cluster's key counts only with the value `owned`. Another cluster's counts with any value.
    fn clusters<'a>(&'a self, cluster: &'a str, tags: &'a Tags) -> impl Iterator<Item = &'a str> {
        tags.iter().filter_map(move |(key, value)| {
            let named = self
                .marks
                .iter()
                .find_map(|prefix| key.strip_prefix(prefix))?;
            (named != cluster || value == "owned").then_some(named)
        })
    }

    /// Whether the tags have this cluster's mark, and another cluster whose mark they have.
    pub fn marks_in(&self, cluster: &str, tags: &Tags) -> (bool, Option<String>) {
        sort_marks(cluster, self.clusters(cluster, tags))
    }

    pub fn apply(&self, vm: Instance, cluster: &str, tags: &Tags) -> Instance {
        let role = tags.get(self.role).map_or("", String::as_str);
        let is_karpenters = tags.keys().any(|key| is_karpenters_pool(key));
        let is_bastion = role == "bastion" || vm.name == format!("{cluster}-bastion");
        let manager = is_karpenters
            .then_some("Karpenter")
            .or(is_bastion.then_some("the cluster's bastion setup"));
        Instance {
            control_plane: vm.control_plane || matches!(role, "control-plane" | "master"),
            managed_by: manager.map(str::to_owned).or(vm.managed_by),
            ..vm
        }
        .marked(cluster, self.clusters(cluster, tags))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tagged(pairs: &[(&str, &str)]) -> Instance {
        let tags = pairs
            .iter()
            .map(|(key, value)| ((*key).to_owned(), (*value).to_owned()))
            .collect();
        Spelling {
            marks: &["cluster/"],
            role: "role",
        }
        .apply(Instance::default(), "lab", &tags)
    }

    #[test]
    fn a_mark_needs_the_whole_name_and_the_value_owned() {
        let marks = |pairs| {
            Some(tagged(pairs))
                .map(|vm| (vm.owned, vm.other_cluster))
                .unwrap()
        };
        assert_eq!(marks(&[("cluster/lab", "owned")]), (Some(true), None));
        assert_eq!(marks(&[("cluster/lab", "shared")]), (Some(false), None));
        assert_eq!(
            marks(&[("cluster/lab2", "owned")]),
            (Some(false), Some("lab2".to_owned()))
        );
        assert_eq!(
            marks(&[("cluster/lab", "owned"), ("cluster/b", "shared")]),
            (Some(true), Some("b".to_owned()))
        );
    }

    #[test]
    fn roles_and_managers_are_read() {
        assert!(
            tagged(&[("role", "control-plane")]).control_plane
                && !tagged(&[("role", "node")]).control_plane
        );
        assert!(
            tagged(&[("role", "bastion")]).managed_by.is_some() && tagged(&[]).managed_by.is_none()
        );
        assert_eq!(
            tagged(&[("karpenter.sh/nodepool", "spot")])
                .managed_by
                .as_deref(),
            Some("Karpenter")
        );
        assert!(
            tagged(&[("karpenter.sh_nodepool", "spot")])
                .managed_by
                .is_some()
        );
        assert_eq!(
            tagged(&[("karpenter.sh/discovery", "lab")]).managed_by,
            None
        );
    }
}
