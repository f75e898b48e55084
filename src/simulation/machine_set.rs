//! A model of OpenShift's MachineSet controller. It counts a Failed Machine, and not a deleting one.

use super::world::World;
use crate::model::*;

pub const NAME: &str = "w";

impl World {
    /// Of the Machines `w` and `w-N`.
    pub fn form_pool(&mut self) {
        let is_worker = |it: &&mut Machine| owner_in_name(&it.meta.name) == NAME;
        let wanted = self
            .truth
            .machines
            .iter_mut()
            .filter(is_worker)
            .map(adopt)
            .count() as u32;
        let meta = Meta {
            namespace: DEFAULT_NAMESPACE.to_owned(),
            name: NAME.to_owned(),
            uid: "uid-set".to_owned(),
            ..Meta::default()
        };
        self.truth.machine_set = Some(MachineSet {
            meta,
            wanted,
            ..MachineSet::default()
        });
    }

    pub fn run_machine_set(&mut self) {
        let members = self
            .truth
            .machines
            .iter()
            .filter(|it| it.owner.is_some() && !it.is_deleting())
            .count();
        if self.successors_left == 0
            || self
                .truth
                .machine_set
                .as_ref()
                .is_none_or(|set| members >= set.wanted as usize)
        {
            return;
        }
        self.successors_left -= 1;
        let name = self.unique("w-new");
        self.note(format!("the MachineSet makes {name}"));
        self.add_host_at(&name, Some(self.now));
        adopt(self.machine(&name));
        if self.successors_fail {
            self.destroy_own_vm(&name);
            self.forget_id(&name);
            let machine = self.machine(&name);
            (machine.phase, machine.error) =
                (Phase::Failed, Some("the clone has failed".to_owned()));
        }
    }
}

fn adopt(machine: &mut Machine) {
    (machine.owner, machine.machine_set) = (Some(NAME.to_owned()), Some(NAME.to_owned()));
}
