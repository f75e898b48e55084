//! The tools that make bundles: how each is told by its paths, and what each leaves out.
//! The rules go by a kind's group, so a kind that is added to the table of kinds needs nothing here.

use crate::kube::kinds;
use crate::model::Kind;

/// Where the paths of one bundle suggest two, the later counts: Insights has folders like those of `inspect`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collector {
    /// Somebody's own dumps, `cluster-info dump`, `clusterctl move`, or a tool that is not known here.
    #[default]
    Unknown,
    /// A must-gather, `oc adm inspect` or `hypershift dump`.
    Inspect,
    Troubleshoot,
    Rancher,
    Velero,
    Insights,
}

impl Collector {
    /// With the folder of the bundle, if a file's path shows one.
    pub fn of_path(path: &str) -> Option<(Self, String)> {
        let parts: Vec<&str> = path.split('/').collect();
        (0..parts.len()).find_map(|at| {
            let (root, rest) = parts.split_at_checked(at)?;
            let collector = match rest {
                ["cluster-resources", _, ..] => Self::Troubleshoot,
                ["yamls", "cluster" | "namespaced", _, _, ..] => Self::Rancher,
                ["resources", _, "cluster", _]
                | ["resources", _, _, "cluster", _]
                | ["resources", _, "namespaces", _, _]
                | ["resources", _, _, "namespaces", _, _]
                    if path.ends_with(".json") =>
                {
                    Self::Velero
                }
                ["insights-operator", "gathers.json"] | ["config", "node", _] => Self::Insights,
                ["namespaces" | "cluster-scoped-resources", _, _, ..] => Self::Inspect,
                _ => return None,
            };
            Some((collector, root.join("/")))
        })
    }

    /// Why the objects of this kind that it collects are never known to be all.
    pub fn leaves_out(self, kind: Kind) -> Option<&'static str> {
        let is_of_hosts = kind.is_essential() || kinds::info(kind).group == "machine.openshift.io";
        match self {
            _ if is_single(kind) => None,
            Self::Insights if !is_of_hosts => Some("Insights collects only some"),
            // Finalizers keep these for as long as their deletion is stuck.
            Self::Velero if !matches!(kind, Kind::Nodes | Kind::Events | Kind::Csrs) => {
                Some("Velero leaves out what is being deleted")
            }
            _ => None,
        }
    }
}

/// The checks read one object of this kind.
fn is_single(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Infrastructure | Kind::ClusterVersion | Kind::Controller
    )
}
