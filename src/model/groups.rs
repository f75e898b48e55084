//! The objects that look after several Machines: MachineSets and MachineHealthChecks.

use jiff::Timestamp;

use super::api::{Api, PAUSED_ANNOTATION};
use super::command::Command;
use super::coverage::Query;
use super::labels::Labelled;
use super::machine::Machine;
use super::meta::Meta;
use super::objects::{Amount, Node};
use super::report::Object;
use super::selector::Selector;
use super::statement::Statement;
use super::vocabulary::ObjectKind;

#[derive(Debug, Clone, Default)]
pub struct MachineSet {
    pub meta: Meta,
    pub api: Api,
    /// The Cluster that it belongs to, in an API that has those.
    pub cluster: Option<String>,
    /// The MachineDeployment that it belongs to.
    pub deployment: Option<String>,
    pub wanted: u32,
    /// How many Machines its controller last counted.
    pub counted: Option<u32>,
    /// Its controller has not yet seen the latest change to it.
    pub is_unseen: bool,
    /// Why its controller could not make a Machine.
    pub refusal: Option<Statement>,
    /// Why its controller does not try.
    pub hold: Option<Statement>,
    /// The value of the auditor's hold annotation.
    pub hold_annotation: Option<String>,
}

impl MachineSet {
    pub fn object(&self) -> Object {
        object(ObjectKind::MachineSet, &self.meta, self.api, &self.cluster)
    }
}

#[derive(Debug, Clone, Default)]
pub struct HealthCheck {
    pub meta: Meta,
    pub api: Api,
    pub cluster: Option<String>,
    pub selector: Selector,
    pub paused: bool,
    /// When the auditor set that pause. None for anybody else's.
    pub own_pause: Option<Timestamp>,
    /// As it was read, for a write.
    pub has_annotations: bool,
    pub api_version: String,
    pub external_remediation: bool,
    /// None in a snapshot that did not record it.
    pub limit: Option<UnhealthyLimit>,
    /// The type and status of each Node condition that makes a Machine unhealthy.
    pub unhealthy_conditions: Vec<(String, String)>,
    /// The same for the Machine's own conditions, which only Cluster API's checks judge.
    pub unhealthy_machine_conditions: Vec<(String, String)>,
    /// How many of its Machines its controller last counted as unhealthy.
    pub counted_unhealthy: Option<u32>,
    /// Too many Machines are unhealthy for it to act.
    pub short_circuited: bool,
    /// What it says of that.
    pub refusal: Option<Statement>,
}

/// How many of its Machines may be unhealthy for a health check to act.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct UnhealthyLimit {
    /// Zero, except in one of Cluster API's ranges.
    pub least: u32,
    pub most: Amount,
}

impl UnhealthyLimit {
    pub const NONE: Self = Self::at_most(Amount::Percent(100));

    pub const fn at_most(most: Amount) -> Self {
        Self { least: 0, most }
    }

    /// Both controllers round a percentage down.
    pub fn most_of(self, selected: usize) -> usize {
        match self.most {
            Amount::Count(count) => count as usize,
            Amount::Percent(percent) => selected.saturating_mul(percent as usize) / 100,
        }
    }
}

impl HealthCheck {
    /// Its timeouts are left out: a condition that has not lasted long enough soon will have.
    pub fn condemns_node(&self, node: &Node) -> bool {
        if self.limit.is_none() {
            return !node.ready;
        }
        let mut conditions = self.unhealthy_conditions.iter();
        conditions.any(|(kind, status)| node.status_of(kind) == Some(status))
    }

    pub fn condemns_machine(&self, machine: &Machine) -> bool {
        let Some(facts) = machine.cluster_api() else {
            return false;
        };
        let mut conditions = self.unhealthy_machine_conditions.iter();
        conditions.any(|(kind, status)| facts.conditions.label(kind) == Some(status))
    }

    pub fn query(&self) -> Query {
        Query::named(self.api.row().health_checks, &self.meta.name).within(&self.meta.namespace)
    }

    pub fn command_to_pause(&self) -> Command {
        Command::beside_machines_in(&self.meta.namespace, "annotate")
            .words(self.api.row().health_check_resource)
            .value(&self.meta.name)
            .value(&format!("{PAUSED_ANNOTATION}="))
    }

    pub fn command_to_resume(&self) -> Command {
        Command::beside_machines_in(&self.meta.namespace, "annotate")
            .words(self.api.row().health_check_resource)
            .value(&self.meta.name)
            .value(&format!("{PAUSED_ANNOTATION}-"))
    }

    pub fn object(&self) -> Object {
        object(
            ObjectKind::MachineHealthCheck,
            &self.meta,
            self.api,
            &self.cluster,
        )
    }

    pub fn selects(&self, machine: &Machine) -> bool {
        self.api == machine.api()
            && self.meta.namespace == machine.meta.namespace
            && (self.cluster.is_none() || self.cluster == machine.cluster)
            && self.selector.matches(&machine.labels)
    }
}

fn object(kind: ObjectKind, meta: &Meta, api: Api, cluster: &Option<String>) -> Object {
    Object {
        api: Some(api),
        cluster: cluster.clone(),
        ..Object::of(kind, meta)
    }
}
