//! EC2's status checks and scheduled events. Who stopped an instance is known only to CloudTrail.

use roxmltree::Node;

use crate::clouds::xml::{items, text_at};
use crate::model::{Activity, Operation, text};

pub const ACTION: &str = "DescribeInstanceStatus";

pub fn activity(root: Node<'_, '_>) -> Option<Activity> {
    let Some(status) = items(root, "instanceStatusSet")?.next() else {
        return Some(Activity::default());
    };
    let events = items(status, "eventsSet")
        .into_iter()
        .flatten()
        .map(|event| {
            let [code, words] =
                ["code", "description"].map(|name| text_at(event, &[name]).unwrap_or_default());
            Operation::new(
                text_at(event, &["notBefore"]),
                &format!("scheduled {code} ({words})"),
                None,
            )
        });
    // The system check is of the hypervisor and its network.
    let system = text_at(status, &["systemStatus", "status"]);
    Some(Activity {
        host_fault: system
            .filter(|status| *status == "impaired")
            .map(text::clip),
        ..Activity::of(events)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_impaired_system_check_is_a_fault_of_the_hypervisor_and_a_retirement_is_told() {
        let reply = "<r><instanceStatusSet><item><systemStatus><status>impaired</status></systemStatus><instanceStatus><status>ok</status></instanceStatus>\
            <eventsSet><item><code>instance-retirement</code><description>degraded hardware</description><notBefore>2026-01-09T00:00:00.000Z</notBefore></item></eventsSet>\
            </item></instanceStatusSet></r>";
        let read = |xml: &str| {
            super::activity(roxmltree::Document::parse(xml).unwrap().root_element()).unwrap()
        };
        assert_eq!(read(reply).host_fault.as_deref(), Some("impaired"));
        assert_eq!(
            read(reply).operations[0].name,
            "scheduled instance-retirement (degraded hardware)"
        );
        assert_eq!(
            read(&reply.replace("impaired", "not-applicable")).host_fault,
            None
        );
    }
}
