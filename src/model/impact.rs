//! The harm that a sick host does.

use super::text;

/// What runs on a host that is down.
#[derive(Debug, Clone, Default)]
pub struct Impact {
    pub pods: usize,
    pub volumes: usize,
    /// Those with no ready pod come first.
    pub workloads: Vec<Workload>,
}

/// A Deployment, a StatefulSet or the like, as its pods show it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Workload {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    /// How many of its pods are ready, and how many it wants. None where its other pods were not read.
    pub readiness: Option<(usize, usize)>,
}

impl Workload {
    pub fn is_down(&self) -> bool {
        self.readiness
            .is_some_and(|(ready, wanted)| ready == 0 && wanted > 0)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl Impact {
    pub fn down(&self) -> impl Iterator<Item = &Workload> {
        self.workloads.iter().filter(|workload| workload.is_down())
    }

    /// None where it holds nothing.
    pub fn sentence(&self) -> Option<String> {
        let down = text::list(
            self.down()
                .map(|workload| format!("{} {}", workload.kind, workload.path())),
        );
        let held = format!(
            "It holds {} and {}.",
            text::count(self.pods, "pod"),
            text::count(self.volumes, "volume")
        );
        match down.as_str() {
            "" => (self.pods + self.volumes > 0).then_some(held),
            _ => Some(format!("No pod is ready of {down}. {held}")),
        }
    }
}
