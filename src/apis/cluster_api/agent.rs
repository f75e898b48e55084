//! The assisted installer's Agents. Every Machine on one has a hook, which is lifted once the Agent is unbound.

use serde::Deserialize;

use crate::kube::meta::{Opt, RawObject, Side};
use crate::model::{Machine, Meta, Statement, text};

pub const AGENT_MACHINE: &str = "AgentMachine";
const HOOK: &str = "agentmachine";
const STATES_THAT_LIFT_THE_HOOK: [&str; 7] = [
    "discovering-unbound",
    "known-unbound",
    "disconnected-unbound",
    "insufficient-unbound",
    "disabled-unbound",
    "unbinding-pending-user-action",
    "error",
];

#[derive(Debug, Clone)]
pub struct Agent {
    meta: Meta,
    is_bound: bool,
    state: String,
    state_info: String,
}

pub type RawAgent = RawObject<Spec, Status>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    cluster_deployment_name: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    debug_info: Opt<DebugInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DebugInfo {
    state: Opt<String>,
    state_info: Side<String>,
}

impl RawAgent {
    pub fn into_model(self) -> Agent {
        Agent {
            meta: self.metadata.meta(),
            is_bound: self.spec.cluster_deployment_name.is_some(),
            state: text::clip(&self.status.debug_info.state),
            state_info: text::clip(&self.status.debug_info.state_info),
        }
    }
}

impl Agent {
    /// Its label for the AgentMachine goes as the hook begins to wait, so only the providerID can join them.
    pub fn is_of(&self, machine: &Machine) -> bool {
        let named = machine
            .provider_id
            .as_deref()
            .and_then(|id| id.strip_prefix("agent://"));
        named == Some(&self.meta.name)
    }

    /// What its state means for the hook.
    pub fn statement(&self) -> Statement {
        let meaning = match self.state.as_str() {
            state if STATES_THAT_LIFT_THE_HOOK.contains(&state) => {
                "which lifts the hook, so the Agent provider is not acting"
            }
            state if state.starts_with("reclaiming") => {
                "so the hook waits for the host to boot back into discovery"
            }
            _ if self.is_bound => {
                "and still bound, so the Agent provider has not begun to release it"
            }
            _ => "so the hook waits, with no timeout, for it to become unbound",
        };
        let info = if self.state_info.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.state_info)
        };
        Statement {
            topic: HOOK.to_owned(),
            words: format!(
                "Agent {} is {}{info}, {meaning}.",
                self.meta.path(),
                self.state
            ),
            is_wait: true,
            ..Statement::default()
        }
    }
}
