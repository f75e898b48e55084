//! What the two APIs spell alike.

use crate::kube::meta::Reference;
use crate::model::{NodeRef, Phase};

pub fn phase(text: &str) -> Phase {
    match text {
        "" | "Pending" => Phase::None,
        "Provisioning" => Phase::Provisioning,
        "Provisioned" => Phase::Provisioned,
        "Running" | "Updating" => Phase::Running,
        "Deleting" | "Deleted" => Phase::Deleting,
        "Failed" => Phase::Failed,
        _ => Phase::Unknown,
    }
}

pub fn node_ref(reference: Option<Reference>) -> Option<NodeRef> {
    reference
        .filter(|it| !it.name.is_empty())
        .map(|it| NodeRef {
            name: it.name.0,
            uid: it.uid.0,
        })
}
