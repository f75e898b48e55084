//! The objects that a Machine owns, of any provider: its bootstrap config, its infrastructure machine, and that one's leaf.

use serde::{Deserialize, Deserializer};

use super::names::{
    CLUSTER_LABEL, MOVE_ANNOTATION, PAUSED_ANNOTATION, POOL_LABEL, has_control_plane_label,
};
use super::providers::row_of;
use super::status::Status;
use crate::apis::metal::claim::{self, METAL3_MACHINE};
use crate::clouds;
use crate::clouds::{Described, Row, site_of};
use crate::kube::kinds::LEAVES;
use crate::kube::meta::{Metadata, Opt, message};
use crate::model::{
    HOLD_ANNOTATION, HostClaim, Part, RecordedState, Site, State, Statement, VmFacts, text,
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Link {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// The name of the object that owns it.
    pub owner: Option<String>,
    pub hold: Option<String>,
    pub paused: bool,
    pub interruptible: bool,
    /// The finalizers that hold it, once it is deleting.
    pub held_by: Vec<String>,
    pub statements: Vec<Statement>,
    pub vm: Option<(String, RecordedState)>,
    pub metal: Option<HostClaim>,
    pub has_finalizers: bool,
    /// Present if it is of a provider that the auditor knows.
    pub known: Option<Known>,
}

#[derive(Debug, Clone)]
pub struct Known {
    pub part: Part,
    /// The kind, name and UID of each owner.
    pub owners: Vec<(String, String, String)>,
    pub controller_uid: Option<String>,
    pub cluster: Option<String>,
    pub is_paused: bool,
    pub is_moving: bool,
    pub is_in_pool: bool,
    pub is_control_plane: bool,
    /// Every id that it records for its VM.
    pub ids: Vec<String>,
    pub vm: Result<VmFacts, String>,
    pub site: Site,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawLink<Spec: Default> {
    #[serde(default)]
    api_version: Opt<String>,
    kind: String,
    metadata: Metadata,
    #[serde(default, deserialize_with = "status_of_any_provider")]
    status: Status,
    #[serde(default)]
    spec: Spec,
}

fn status_of_any_provider<'de, D: Deserializer<'de>>(json: D) -> Result<Status, D::Error> {
    Value::deserialize(json).map(Status::of_any_provider)
}

pub type RawInfraMachine = RawLink<Value>;

/// Its spec is not read, as it can hold join tokens.
pub type RawBootstrapConfig = RawLink<IgnoredAny>;

/// A kind, a namespace and a name.
pub type Path<'a> = (&'a str, &'a str, &'a str);

impl Link {
    pub fn path(&self) -> Path<'_> {
        (&self.kind, &self.namespace, &self.name)
    }
}

impl RawBootstrapConfig {
    pub fn into_model(self) -> Link {
        let without_spec = RawInfraMachine {
            api_version: self.api_version,
            kind: self.kind,
            metadata: self.metadata,
            status: self.status,
            spec: Value::Null,
        };
        without_spec.into_model()
    }
}

impl RawInfraMachine {
    fn recorded_ids(&self, row: &Row) -> Vec<String> {
        let status = json!({"instanceID": self.status.instance_id, "vmUUID": self.status.vm_uuid});
        let at = |pointer: &&str| match pointer.strip_prefix("/spec") {
            Some(rest) => self.spec.pointer(rest),
            None => status.pointer(pointer.strip_prefix("/status")?),
        };
        let provider_id = self.spec.get("providerID").and_then(Value::as_str);
        let plain = row
            .id_fields
            .iter()
            .filter_map(at)
            .filter_map(|id| clouds::id_from(id.as_str()?));
        provider_id
            .and_then(|id| clouds::split_provider_id(id).1)
            .into_iter()
            .chain(plain)
            .collect()
    }

    fn known(&self, row: &Row) -> Known {
        let (metadata, meta, ids) = (&self.metadata, self.metadata.meta(), self.recorded_ids(row));
        let is_leaf = row.leaf == Some(&self.kind);
        let owner_kind = if is_leaf { row.kind } else { "Machine" };
        let owner = metadata
            .owner_references
            .iter()
            .find(|owner| *owner.kind == owner_kind);
        let described = Described {
            is_leaf,
            namespace: &meta.namespace,
            name: &meta.name,
            uid: &meta.uid,
            owner: owner.map_or(&meta.name, |owner| &owner.name),
            id: ids.first().map(String::as_str),
            spec: &self.spec,
        };
        let is_own = |name: &&String| row.finalizers.contains(&name.as_str());
        Known {
            vm: (row.describe)(&described),
            site: site_of(&self.spec, row.site_fields),
            owners: metadata
                .owner_references
                .iter()
                .map(|owner| (owner.kind.clone(), owner.name.clone(), owner.uid.clone()))
                .collect(),
            controller_uid: metadata.owner().map(|owner| owner.uid.clone()),
            cluster: metadata.label(CLUSTER_LABEL),
            is_paused: metadata.annotation(PAUSED_ANNOTATION).is_some(),
            is_moving: metadata.annotation(MOVE_ANNOTATION).is_some(),
            is_in_pool: metadata.labels.contains_key(POOL_LABEL),
            is_control_plane: has_control_plane_label(metadata),
            part: Part {
                kind: self.kind.clone(),
                api_version: self.api_version.clone(),
                own_finalizers: metadata.finalizers.iter().filter(is_own).cloned().collect(),
                finalizers: metadata.finalizers.clone(),
                meta,
            },
            ids,
        }
    }

    pub fn into_model(self) -> Link {
        let known = row_of(&self.kind).map(|row| self.known(row));
        let Self {
            kind,
            metadata,
            status,
            spec,
            ..
        } = self;
        let meta = metadata.meta();
        let by = format!("{kind} {}", meta.name);
        let depth = if LEAVES.iter().any(|(_, leaf)| *leaf == kind) {
            2
        } else {
            1
        };
        let statements = status.statements().into_iter().map(|said| Statement {
            by: by.clone(),
            depth,
            ..said
        });
        let recorded = |text: String| {
            let meaning = clouds::adapter_named(&kind)
                .map_or(State::Unknown, |adapter| (adapter.state)(&text));
            (
                text::clip(status.instance_id.as_str().unwrap_or_default()),
                RecordedState { text, meaning },
            )
        };
        Link {
            known,
            has_finalizers: !metadata.finalizers.is_empty(),
            statements: statements.collect(),
            metal: (kind == METAL3_MACHINE).then(|| HostClaim {
                name: claim::annotated_host(&metadata.annotations),
                selector: claim::selector(spec.get("hostSelector").unwrap_or(&Value::Null)),
                ..HostClaim::default()
            }),
            vm: status
                .instance_state
                .as_str()
                .or(status.vm_state.as_str())
                .and_then(message)
                .map(recorded),
            owner: metadata
                .owner_references
                .first()
                .map(|owner| owner.name.clone()),
            hold: metadata.annotation(HOLD_ANNOTATION),
            paused: metadata.annotation(PAUSED_ANNOTATION).is_some(),
            interruptible: status.interruptible == true,
            held_by: if meta.deleted.is_some() {
                metadata.finalizers.0
            } else {
                Vec::new()
            },
            kind,
            namespace: meta.namespace,
            name: meta.name,
        }
    }
}
