//! The infrastructure machines of any provider.

use serde::Deserialize;

use super::names::PAUSED_ANNOTATION;
use super::status::Status;
use crate::kube::meta::{Condition, Metadata, Opt};
use crate::model::text;

#[derive(Debug, Clone)]
pub struct InfraMachine {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub paused: bool,
    /// What holds it, and what its provider last said.
    pub account: Option<String>,
}

#[derive(Deserialize)]
pub struct RawInfraMachine {
    kind: String,
    metadata: Metadata,
    #[serde(default)]
    status: Opt<Status>,
}

impl RawInfraMachine {
    pub fn into_model(self) -> InfraMachine {
        let Self {
            kind,
            metadata,
            status,
        } = self;
        let meta = metadata.meta();
        let held = (meta.deleted.is_some() && !metadata.finalizers.is_empty()).then(|| {
            format!(
                "is held by finalizer {}",
                text::list(metadata.finalizers.iter())
            )
        });
        let is_complaint =
            |it: &&Condition| it.is_false() && !matches!(it.r#type.as_str(), "Paused" | "Deleting");
        let complaint = status
            .conditions()
            .filter(is_complaint)
            .min_by_key(|it| it.message.is_empty());
        let said = status
            .failure()
            .or(complaint.map(|it| format!("{}: {}", *it.r#type, it.words())));
        let parts: Vec<String> = held
            .into_iter()
            .chain(said.map(|words| format!("says {words}")))
            .collect();
        InfraMachine {
            account: (!parts.is_empty())
                .then(|| format!("{kind} {} {}", meta.name, parts.join(", and "))),
            paused: metadata.annotation(PAUSED_ANNOTATION).is_some(),
            kind,
            namespace: meta.namespace,
            name: meta.name,
        }
    }
}
