//! Adds the cloud's own account of a host to its finding.

use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::model::time::human;
use crate::model::{Advice, Check};

pub fn tell(cluster: &Cluster<'_>, draft: &mut Draft) {
    let Some(host) = cluster.host(&draft.object.id) else {
        return;
    };
    if let Some(activity) = host.activity() {
        for operation in &activity.operations {
            let when = match operation.at.map(|time| cluster.age_of(time)) {
                Some(age) if age.as_secs() < -60 => format!(", in {}", human(age.abs())),
                Some(age) => format!(", {} ago", human(age)),
                None => String::new(),
            };
            let words = operation.in_words();
            draft
                .evidence
                .retain(|line| line.strip_prefix("The cloud says ") != Some(&words));
            draft.evidence.push(format!("In the cloud{when}: {words}"));
        }
    }
    let Some(fault) = host.hypervisor_fault() else {
        return;
    };
    if host.node_is_ready() && !host.machine.is_deleting() {
        return draft.evidence.push(fault);
    }
    draft.summary = format!("{fault} {}", draft.summary);
    let first =
        Advice::new("Start with the hypervisor: nothing done to the VM helps until that is back.");
    if matches!(draft.check, Check::NODE_NOT_READY | Check::INSTANCE_DOWN) {
        (draft.advice, draft.manual) = (first, None);
    } else {
        draft.advice = first.and(std::mem::take(&mut draft.advice));
    }
}
