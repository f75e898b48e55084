//! What the cloud says of the ground that a host stands on.

use super::host::Host;
use crate::model::{Activity, Hypervisor, Operation};

impl<'a> Host<'a> {
    pub fn hypervisor(&self) -> Option<Hypervisor> {
        let seen = self.seen()?;
        let id = seen.instance.hypervisor.as_ref()?;
        let described = seen.inventory.notes.hypervisors.get(id).cloned();
        Some(described.unwrap_or_else(|| Hypervisor {
            name: id.clone(),
            fault: None,
        }))
    }

    pub fn activity(&self) -> Option<&'a Activity> {
        let seen = self.seen()?;
        seen.inventory.activity.get(&seen.instance.id)
    }

    /// The cloud's latest operation on its VM, if that failed and the cloud says why.
    pub fn failed_operation(&self) -> Option<&'a Operation> {
        let latest = self.activity()?.operations.last()?;
        latest
            .failure
            .as_ref()
            .filter(|why| !why.is_empty())
            .map(|_| latest)
    }

    /// A sentence, if its hypervisor is not well.
    pub fn hypervisor_fault(&self) -> Option<String> {
        match self.hypervisor() {
            Some(Hypervisor {
                name,
                fault: Some(fault),
            }) => Some(format!("Its hypervisor, {name}, is {fault}.")),
            _ => Some(format!(
                "Its hypervisor is {}.",
                self.activity()?.host_fault.as_ref()?
            )),
        }
    }
}
