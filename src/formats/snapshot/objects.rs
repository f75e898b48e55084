//! The stored form of the objects around a Machine.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::formats::stored::{Stored, stored_enum, stored_struct};
use crate::model::{self, Api, Expression, Labels, MachineRef, Provider, Timestamp};

stored_struct!(Meta for model::Meta {
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
    created: Option<Timestamp>,
    deleted: Option<Timestamp>,
});

stored_struct!(Node for model::Node {
    meta: Meta,
    provider: Option<Provider>,
    provider_id: Option<String>,
    vm_id: Option<String>,
    hostname: Option<String>,
    #[serde(default)]
    system_uuid: Option<String>,
    #[serde(default)]
    labels: Labels,
    #[serde(flatten)]
    machine: NodesMachine,
    /// `namespace/name`.
    cluster: Option<String>,
    managed_by: Option<String>,
    control_plane: bool,
    ready: bool,
    ready_changed: Option<Timestamp>,
    #[serde(default)]
    unreachable: bool,
    #[serde(default)]
    complaint: Option<String>,
    #[serde(default)]
    conditions: Labels,
    cordoned: bool,
    #[serde(default)]
    cordoned_at: Option<Timestamp>,
    #[serde(default)]
    update: Option<Box<Update>>,
    #[serde(default)]
    is_reclaimed: bool,
    #[serde(default)]
    taints: Vec<Taint>,
    hold: Option<String>,
    addresses: Vec<String>,
    volumes: Vec<String>,
});

stored_struct!(NodesMachine {
    /// `namespace/name`.
    machine: Option<String>,
    #[serde(default)]
    machine_api: Option<Api>,
});

impl Stored<Option<MachineRef>> for NodesMachine {
    fn store(named: &Option<MachineRef>) -> Self {
        Self {
            machine: named.as_ref().map(|named| named.path.to_string()),
            machine_api: named.as_ref().map(|named| named.api),
        }
    }

    fn load(self) -> Option<MachineRef> {
        Some(MachineRef {
            api: self.machine_api.unwrap_or_default(),
            path: self.machine?.load(),
        })
    }
}

stored_struct!(Update for model::Update {
    by: String,
    is_draining: bool,
    drain_error: Option<String>,
});

stored_struct!(Statement for model::Statement {
    by: String,
    depth: u32,
    topic: String,
    code: String,
    words: String,
    since: Option<Timestamp>,
    is_wait: bool,
    #[serde(default)]
    is_aside: bool,
});

stored_struct!(Taint for model::Taint {
    key: String,
    value: String,
});

stored_struct!(Pod for model::Pod {
    meta: Meta,
    node: String,
    #[serde(default)]
    unready: bool,
#[serde(default, skip_serializing_if = "Option::is_none")]
workload: Option<(String, String)>,
    labels: Labels,
    finalizers: Vec<String>,
});

stored_struct!(Pdb for model::Pdb {
    meta: Meta,
    selector: Option<Selector>,
    min_available: Option<Amount>,
    max_unavailable: Option<Amount>,
    expected_pods: Option<u32>,
    disruptions_allowed: Option<u32>,
});

stored_enum!(Amount for model::Amount { Count(count: u32), Percent(percent: u32) });

#[derive(Serialize, Deserialize)]
pub struct Selector(Vec<Requirement>);

stored_struct!(Requirement {
    key: String,
    operator: Operator,
    values: Vec<String>,
});

#[derive(Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Stored<model::Selector> for Selector {
    fn store(selector: &model::Selector) -> Self {
        let requirement = |expression: Expression| {
            let (key, operator, values) = match expression {
                Expression::In(key, values) => (key, Operator::In, values.into_iter().collect()),
                Expression::Equal(key, value) => (key, Operator::In, vec![value]),
                Expression::NotIn(key, values) => {
                    (key, Operator::NotIn, values.into_iter().collect())
                }
                Expression::NotEqual(key, value) => (key, Operator::NotIn, vec![value]),
                Expression::Exists(key) => (key, Operator::Exists, Vec::new()),
                Expression::DoesNotExist(key) => (key, Operator::DoesNotExist, Vec::new()),
            };
            Requirement {
                key,
                operator,
                values,
            }
        };
        Self(selector.0.iter().cloned().map(requirement).collect())
    }

    fn load(self) -> model::Selector {
        let expression = |Requirement {
                              key,
                              operator,
                              values,
                          }| match operator {
            Operator::In => Expression::In(key, values.into_iter().collect()),
            Operator::NotIn => Expression::NotIn(key, values.into_iter().collect()),
            Operator::Exists => Expression::Exists(key),
            Operator::DoesNotExist => Expression::DoesNotExist(key),
        };
        model::Selector(self.0.into_iter().map(expression).collect())
    }
}

stored_struct!(Event for model::Event {
    about: Meta,
    #[serde(default = "machine_kind")]
    about_kind: String,
    reason: String,
    message: String,
    warning: bool,
    #[serde(default)]
    first_seen: Option<Timestamp>,
    last_seen: Option<Timestamp>,
});

fn machine_kind() -> String {
    "Machine".to_owned()
}

stored_struct!(VolumeAttachment for model::VolumeAttachment {
    #[serde(default)]
    name: String,
    node: String,
    volume: String,
});

stored_struct!(LocalVolume for model::LocalVolume {
    name: String,
    hosts: Vec<String>,
    #[serde(default)]
    terms: Vec<AffinityTerm>,
    #[serde(default)]
    on_host_disk: bool,
    #[serde(default)]
    bound: bool,
    #[serde(default)]
    created: Option<Timestamp>,
});

stored_struct!(AffinityTerm for model::AffinityTerm {
    labels: Selector,
    fields: Selector,
});

stored_struct!(PendingCsr for model::PendingCsr {
    name: String,
    node: String,
    #[serde(default)]
    is_serving: bool,
    #[serde(default)]
    created: Option<Timestamp>,
});

stored_struct!(HealthCheck for model::HealthCheck {
    meta: Meta,
    #[serde(default)]
    api: Api,
    #[serde(default)]
    cluster: Option<String>,
    selector: Selector,
    paused: bool,
    #[serde(default)]
    own_pause: Option<Timestamp>,
    #[serde(default)]
    has_annotations: bool,
    #[serde(default)]
    api_version: String,
    external_remediation: bool,
    #[serde(default)]
    limit: Option<UnhealthyLimit>,
    #[serde(default)]
    unhealthy_conditions: Vec<(String, String)>,
    #[serde(default)]
    unhealthy_machine_conditions: Vec<(String, String)>,
    #[serde(default)]
    counted_unhealthy: Option<u32>,
    short_circuited: bool,
    #[serde(default)]
    refusal: Option<Statement>,
});

stored_struct!(UnhealthyLimit for model::UnhealthyLimit {
    least: u32,
    most: Amount,
});

stored_struct!(MachineSet for model::MachineSet {
    meta: Meta,
    api: Api,
    cluster: Option<String>,
    wanted: u32,
    counted: Option<u32>,
    #[serde(default)]
    deployment: Option<String>,
    is_unseen: bool,
    refusal: Option<Statement>,
    hold: Option<Statement>,
    #[serde(default)]
    hold_annotation: Option<String>,
});

stored_struct!(Controller for model::Controller {
    meta: Meta,
    wanted: u32,
    available: u32,
    unavailable_since: Option<Timestamp>,
    #[serde(default)]
    provider: Option<String>,
});

stored_struct!(IpClaim for model::IpClaim {
    meta: Meta,
    api_version: String,
    owner_uids: Vec<String>,
    finalizers: Vec<String>,
});

stored_struct!(Infrastructure for model::Infrastructure {
    name: String,
    provider: Option<Provider>,
    hosted: bool,
    #[serde(default)]
    is_without_machines: bool,
    environment: String,
    endpoints: BTreeMap<String, String>,
    places: Vec<(String, String)>,
});
