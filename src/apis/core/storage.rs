//! What ties data, or an address, to a host.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::apis::parsed::Parsed;
use crate::kube::meta::{Metadata, Opt, RawObject};
use crate::model::{AffinityTerm, IpClaim, LocalVolume, Selector, VolumeAttachment, expression};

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
    pub fn into_object(self) -> Parsed {
        let volume = self
            .spec
            .source
            .0
            .persistent_volume_name
            .unwrap_or_else(|| self.metadata.name.clone());
        Parsed::Attachment(VolumeAttachment {
            name: self.metadata.name,
            node: self.spec.node_name,
            volume,
        })
    }
}

pub type RawVolume = RawObject<VolumeSpec, VolumeStatus>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VolumeStatus {
    phase: Opt<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    node_affinity: Opt<Affinity>,
    local: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    claim_ref: Option<IgnoredAny>,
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
    match_expressions: Opt<Vec<Requirement>>,
    match_fields: Opt<Vec<Requirement>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    key: String,
    operator: String,
    values: Opt<Vec<String>>,
}

/// `Gt` and `Lt` are widened to "has the label", which can only make a volume look nearer.
fn selector(requirements: &[Requirement]) -> Selector {
    let convert = |Requirement {
                       key,
                       operator,
                       values,
                   }: &Requirement| {
        expression(key, operator, values).or_else(|| expression(key, "Exists", &[]))
    };
    Selector(requirements.iter().filter_map(convert).collect())
}

impl RawVolume {
    /// Each local-storage driver pins its volumes with a key of its own, so every key counts but a zone's.
    pub fn into_object(self) -> Option<Parsed> {
        let spec = self.spec.0;
        let terms = &spec.node_affinity.required.node_selector_terms;
        let expressions = terms.iter().flat_map(|term| {
            term.match_expressions
                .iter()
                .chain(term.match_fields.iter())
        });
        let pins = expressions.filter(|expression| {
            expression.operator == "In"
                && !expression.key.ends_with("zone")
                && !expression.key.ends_with("region")
        });
        let affinity = |term: &Term| AffinityTerm {
            labels: selector(&term.match_expressions),
            fields: selector(&term.match_fields),
        };
        let volume = LocalVolume {
            name: self.metadata.name,
            created: self.metadata.creation_timestamp.0,
            hosts: pins.flat_map(|pin| pin.values.clone()).collect(),
            terms: terms.iter().map(affinity).collect(),
            on_host_disk: !terms.is_empty() && (spec.local.is_some() || spec.host_path.is_some()),
            bound: match self.status.phase.as_str() {
                "Bound" => true,
                "Released" | "Failed" => false,
                _ => spec.claim_ref.is_some(),
            },
        };
        (volume.on_host_disk || !volume.hosts.is_empty()).then_some(Parsed::LocalVolume(volume))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawIpClaim {
    api_version: String,
    metadata: Metadata,
}

impl RawIpClaim {
    pub fn into_object(self) -> Parsed {
        Parsed::IpClaim(Box::new(IpClaim {
            meta: self.metadata.meta(),
            api_version: self.api_version,
            owner_uids: self
                .metadata
                .owner_references
                .0
                .into_iter()
                .map(|owner| owner.uid.0)
                .collect(),
            finalizers: self.metadata.finalizers.0,
        }))
    }
}
