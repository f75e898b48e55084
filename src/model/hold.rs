//! The annotation by which a person keeps the auditor away from a host.

use jiff::Timestamp;

use super::command::Command;
use super::meta::HOLD_ANNOTATION;
use super::time::parse_rfc3339;

/// A hold, and the object that it is on.
#[derive(Debug, Clone, PartialEq)]
pub struct Hold {
    pub kind: String,
    /// The kind as `oc` must be given it, which is with its group where two APIs have the kind.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub value: String,
}

impl Hold {
    pub fn on(kind: &str, namespace: &str, name: &str, value: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            resource: kind.to_ascii_lowercase(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            value: value.to_owned(),
        }
    }

    pub fn of_resource(self, resource: &str) -> Self {
        Self {
            resource: resource.to_owned(),
            ..self
        }
    }

    /// A ticket number or a bare date has no end, since it still shows that somebody wants the host left alone.
    pub fn end(&self) -> Option<Timestamp> {
        parse_rfc3339(&self.value)
    }

    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.end().is_none_or(|end| now < end)
    }

    pub fn command_to_lift(&self) -> Command {
        let annotate = match self.namespace.as_str() {
            "" if self.kind == "Node" => Command::beside_nodes("annotate"),
            "" => Command::beside_machines("annotate"),
            namespace => Command::beside_machines_in(namespace, "annotate"),
        };
        annotate
            .value(&self.resource)
            .value(&self.name)
            .value(&format!("{HOLD_ANNOTATION}-"))
    }
}
