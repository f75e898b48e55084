//! A VM's recent tasks and power events, and the state of its ESXi host.

use roxmltree::Node;

use super::soap::{reference, type_of};
use super::vm::Properties;
use crate::clouds::xml::{at, text_at};
use crate::model::{Hypervisor, Operation, text};

pub const HOST_PATHS: [&str; 3] = [
    "name",
    "runtime.connectionState",
    "runtime.inMaintenanceMode",
];

/// A task is recent for some minutes only, and these outlast it.
const EVENTS: [&str; 7] = [
    "VmPoweredOnEvent",
    "VmPoweredOffEvent",
    "VmSuspendedEvent",
    "VmGuestShutdownEvent",
    "VmFailedToPowerOnEvent",
    "VmFailedToPowerOffEvent",
    "VmDisconnectedEvent",
];

pub fn recent_tasks_of(vm: &str) -> String {
    format!(
        "<objectSet>{}<skip>true</skip><selectSet xsi:type=\"TraversalSpec\">\
         <type>VirtualMachine</type><path>recentTask</path><skip>false</skip></selectSet></objectSet>",
        reference("obj", "VirtualMachine", vm)
    )
}

pub fn event_filter(vm: &str) -> String {
    let kinds = EVENTS
        .map(|kind| format!("<eventTypeId>{kind}</eventTypeId>"))
        .concat();
    let entity = reference("entity", "VirtualMachine", vm);
    format!("<filter><entity>{entity}<recursion>self</recursion></entity>{kinds}</filter>")
}

/// None unless the task has failed: one that worked has an event.
pub fn failed_task(object: Node<'_, '_>) -> Option<Operation> {
    let info = Properties(object).value("info")?;
    let error = at(info, &["error"])?;
    let why = text_at(error, &["localizedMessage"]).or(at(error, &["fault"]).map(type_of));
    let task = Operation::new(
        text_at(info, &["completeTime"]),
        text_at(info, &["descriptionId"])?,
        text_at(info, &["reason", "userName"]),
    );
    Some(task.failing(Some(why.unwrap_or_default())))
}

pub fn event(event: Node<'_, '_>) -> Operation {
    Operation::new(
        text_at(event, &["createdTime"]),
        type_of(event),
        text_at(event, &["userName"]),
    )
    .failing(text_at(event, &["reason", "localizedMessage"]))
}

/// With its managed object's id.
pub fn hypervisor(object: Node<'_, '_>) -> Option<(String, Hypervisor)> {
    let [name, connection, maintenance] = HOST_PATHS.map(|path| Properties(object).text(path));
    let fault = match (connection, maintenance) {
        (Some(state), _) if state != "connected" => Some(text::clip(state)),
        (_, Some("true")) => Some("in maintenance mode".to_owned()),
        _ => None,
    };
    let name = text::clip(name?);
    Some((
        text_at(object, &["obj"])?.to_owned(),
        Hypervisor { name, fault },
    ))
}
