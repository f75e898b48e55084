//! The objects that a Machine owns, of any provider: its bootstrap config, its infrastructure machine, and that one's leaf.

use serde::{Deserialize, Deserializer};

use super::names::{
    CLUSTER_LABEL, MOVE_ANNOTATION, PAUSED_ANNOTATION, POOL_LABEL, has_control_plane_label,
};
use super::providers::row_of;
use super::status::Status;
use crate::apis::metal::claim::{self, METAL3_MACHINE};
use crate::clouds;
use crate::clouds::{Described, INFRASTRUCTURE_GROUP, Row, site_of};
use crate::kube::kinds::LEAVES;
use crate::kube::meta::{Metadata, Opt, message};
use crate::model::{
    Fate, HOLD_ANNOTATION, HostClaim, Meta, Part, RecordedState, Site, State, Statement, VmFacts,
    text,
};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub struct Link {
    pub kind: String,
    pub meta: Meta,
    /// The Cluster of an infrastructure machine that should have a Machine.
    pub claimed_by: Option<String>,
    /// The name of the object that owns it.
    pub owner: Option<String>,
    pub hold: Option<String>,
    pub paused: bool,
    pub interruptible: bool,
    /// The finalizers that hold it, once it is deleting.
    pub held_by: Vec<String>,
    pub statements: Vec<Statement>,
    pub vm: Option<(String, RecordedState)>,
    pub fate: Option<(Fate, Statement)>,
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
        (&self.kind, &self.meta.namespace, &self.meta.name)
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
        Link {
            claimed_by: None,
            ..without_spec.into_model()
        }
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
        // Another group, such as the vSphere supervisor's, has kinds of the same names.
        let group = self.api_version.split('/').next().unwrap_or_default();
        let row = row_of(&self.kind).filter(|_| ["", INFRASTRUCTURE_GROUP].contains(&group));
        let known = row.map(|row| self.known(row));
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
        let signed = |said| Statement {
            by: by.clone(),
            depth,
            ..said
        };
        let statements: Vec<Statement> = status.statements().into_iter().map(signed).collect();
        let state = status.instance_state.as_str().or(status.vm_state.as_str());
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
            fate: fate(state, &statements).map(|(fate, said)| (fate, signed(said))),
            claimed_by: claiming_cluster(&metadata),
            statements,
            metal: (kind == METAL3_MACHINE).then(|| HostClaim {
                name: claim::annotated_host(&metadata.annotations),
                selector: claim::selector(spec.get("hostSelector").unwrap_or(&Value::Null)),
                ..HostClaim::default()
            }),
            vm: state.and_then(message).map(recorded),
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
            meta,
        }
    }
}

/// Some providers keep spare hosts as objects of a like kind, and those belong to no Cluster. A pool's need no Machine.
fn claiming_cluster(metadata: &Metadata) -> Option<String> {
    let owners = || metadata.owner_references.iter();
    if metadata.labels.contains_key(POOL_LABEL)
        || owners().any(|owner| owner.kind.ends_with("Pool"))
    {
        return None;
    }
    let had_machine = owners().any(|owner| *owner.kind == "Machine");
    metadata
        .label(CLUSTER_LABEL)
        .or(had_machine.then(String::new))
}

/// By the VM's recorded state, or else by a condition's reason.
fn fate(state: Option<&str>, statements: &[Statement]) -> Option<(Fate, Statement)> {
    let complaints = || statements.iter().filter(|said| said.is_complaint());
    let of_state = state.and_then(|state| {
        let fate = Fate::of_state(state)?;
        let best = complaints().max_by_key(|said| said.specificity()).cloned();
        let words = format!("its state is {}", text::clip(state));
        Some((fate, best.unwrap_or(Statement::of_words(&words))))
    });
    of_state
        .or_else(|| complaints().find_map(|said| Some((Fate::of_code(&said.code)?, said.clone()))))
}
