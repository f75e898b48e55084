//! What ties data, or an address, to a host.

use serde::Deserialize;

use super::Object;
use super::meta::{Metadata, Opt};
use crate::model::{IpClaim, LocalVolume, VolumeAttachment};

#[derive(Deserialize)]
pub struct RawAttachment {
    metadata: Metadata,
    spec: AttachmentSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AttachmentSpec {
    node_name: String,
    #[serde(default)]
    source: Opt<AttachmentSource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AttachmentSource {
    persistent_volume_name: Option<String>,
}

impl RawAttachment {
    pub fn into_object(self) -> Object {
        let volume = self.spec.source.0.persistent_volume_name.unwrap_or(self.metadata.name);
        Object::Attachment(VolumeAttachment { node: self.spec.node_name, volume })
    }
}

#[derive(Deserialize)]
pub struct RawVolume {
    metadata: Metadata,
    #[serde(default)]
    spec: Opt<VolumeSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    node_affinity: Opt<Affinity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Affinity {
    required: Opt<NodeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeSelector {
    node_selector_terms: Opt<Vec<Term>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Opt<Vec<Expression>>,
    match_fields: Opt<Vec<Expression>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    values: Opt<Vec<String>>,
}

impl RawVolume {
    /// Each local-storage driver pins its volumes with a key of its own, so every key counts but a zone's.
    pub fn into_object(self) -> Option<Object> {
        let terms = self.spec.0.node_affinity.0.required.0.node_selector_terms.0;
        let expressions =
            terms.into_iter().flat_map(|term| term.match_expressions.0.into_iter().chain(term.match_fields.0));
        let pins =
            expressions.filter(|it| it.operator == "In" && !it.key.ends_with("zone") && !it.key.ends_with("region"));
        let hosts: Vec<String> = pins.flat_map(|it| it.values.0).collect();
        (!hosts.is_empty()).then_some(Object::LocalVolume(LocalVolume { name: self.metadata.name, hosts }))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawIpClaim {
    api_version: String,
    metadata: Metadata,
}

impl RawIpClaim {
    pub fn into_object(self) -> Object {
        Object::IpClaim(Box::new(IpClaim {
            meta: self.metadata.meta(),
            api_version: self.api_version,
            owner_uids: self.metadata.owner_references.0.into_iter().map(|owner| owner.uid.0).collect(),
            finalizers: self.metadata.finalizers.0,
        }))
    }
}
