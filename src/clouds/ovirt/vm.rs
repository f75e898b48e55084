//! The engine's VMs and disk attachments.

use roxmltree::Node;

use crate::clouds::fields::id_from;
use crate::clouds::xml::{at, children, text_at};
use crate::model::time::parse_time;
use crate::model::{Disk, Instance, text};

pub fn instance(vm: Node<'_, '_>, cluster: &str) -> Option<Instance> {
    let status = text_at(vm, &["status"]).unwrap_or_default();
    let instance = Instance {
        id: id_from(vm.attribute("id")?)?,
        name: text_at(vm, &["name"])?.to_owned(),
        state: super::facts::state(status),
        native_state: super::facts::POWER.read(status),
        created: text_at(vm, &["creation_time"]).and_then(|time| parse_time(time).ok()),
        template: Some(false),
        // The engine refuses only the delete, which comes after the VM has been stopped.
        protected: text_at(vm, &["delete_protected"]) != Some("false") || status == "image_locked",
        must_power_off: status != "down",
        fault: text_at(vm, &["status_detail"])
            .or(text_at(vm, &["stop_reason"]).filter(|_| status == "down"))
            .map(text::whole),
        hypervisor: at(vm, &["host"])
            .and_then(|host| host.attribute("id"))
            .map(text::clip),
        ..Instance::default()
    };
    // A VM has this element only when the engine has followed the link to its tags.
    let names: Option<Vec<&str>> = at(vm, &["tags"]).and_then(|tags| {
        children(tags, "tag")
            .map(|tag| text_at(tag, &["name"]))
            .collect()
    });
    Some(match names {
        Some(names) => instance.marked(
            cluster,
            names
                .into_iter()
                .filter(|name| *name == cluster || is_cluster_name(name)),
        ),
        None => instance,
    })
}

/// A mark is a bare tag. What tells it from a user's is the installer's suffix: five characters, with no vowel.
fn is_cluster_name(tag: &str) -> bool {
    tag.rsplit_once('-').is_some_and(|(name, suffix)| {
        !name.is_empty()
            && suffix.len() == 5
            && suffix
                .chars()
                .all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
    })
}

/// The provider makes no disk but the boot disk.
pub fn data_disks(attachments: Node<'_, '_>) -> Vec<Disk> {
    let mut attachments: Vec<_> = children(attachments, "disk_attachment").collect();
    if let Some(boot) = attachments
        .iter()
        .position(|attachment| text_at(*attachment, &["bootable"]) == Some("true"))
    {
        attachments.remove(boot);
    }
    let name = |attachment: Node<'_, '_>| {
        attachment
            .attribute("id")
            .unwrap_or("without an id")
            .to_owned()
    };
    attachments
        .into_iter()
        .map(|attachment| Disk::new(name(attachment), false))
        .collect()
}
