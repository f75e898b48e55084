//! The requests to the engine.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::StatusCode;
use roxmltree::Node;

use super::engine::Engine;
use super::vm;
use crate::clouds::access::Access;
use crate::clouds::cloud::{Opened, Page, VmActor, VmLister, is_uuid};
use crate::clouds::http::{Reply, Resend};
use crate::clouds::xml::{self, children, text_at};
use crate::decide::{CloudWrite, Permit};
use crate::model::{CloudError, CloudErrorKind, Instance, WriteError};
use crate::polling::{self, TaskState};

pub fn open(access: &Access) -> Opened {
    Ok(Arc::new(Ovirt {
        engine: Engine::new(access)?,
        cluster: access.cluster.clone(),
    }))
}

struct Ovirt {
    engine: Engine,
    cluster: String,
}

/// Gives `read` the root of a successful reply, if it is the element `root`.
fn read<T>(
    reply: &Reply,
    root: &str,
    read: impl FnOnce(Node<'_, '_>) -> Option<T>,
) -> Result<T, CloudError> {
    let document = xml::parse(reply)?;
    let element = Some(document.root_element())
        .filter(|it| reply.status.is_success() && it.has_tag_name(root));
    element.and_then(read).ok_or_else(|| xml::unexpected(reply))
}

/// The engine's not-found, and perhaps a proxy's.
fn is_empty_404(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND && reply.body.is_empty()
}

/// A 409 is the engine's no: the VM is protected, locked, or in another state.
fn accepted(reply: &Reply) -> Result<(), WriteError> {
    let has_failed = read(reply, "action", |action| {
        Some(text_at(action, &["status"]) == Some("failed"))
    });
    if reply.status == StatusCode::CONFLICT || has_failed == Ok(true) {
        return Err(WriteError::Refused(reply.error().detail));
    }
    reply.accepted()
}

impl Ovirt {
    /// With the tags in the same reply, or without them and with the reason, if the account may not read tags.
    async fn get_with_tags(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<(Reply, Option<CloudError>), CloudError> {
        let reply = self
            .engine
            .get(path, &[query, &[("follow", "tags")]].concat())
            .await?;
        if !matches!(reply.status.as_u16(), 400 | 403 | 500) {
            return Ok((reply, None));
        }
        let bare = self.engine.get(path, query).await?;
        if bare.status.is_success() {
            tracing::warn!(
                "oVirt's tags could not be read, so no VM counts as marked: {}",
                reply.error()
            );
        }
        Ok((bare, Some(reply.error())))
    }

    fn vms_in(&self, reply: &Reply) -> Result<Vec<Instance>, CloudError> {
        read(reply, "vms", |vms| {
            children(vms, "vm")
                .map(|element| vm::instance(element, &self.cluster))
                .collect()
        })
    }

    async fn confirm_absence(&self, id: &str, denial: &Reply) -> Result<(), CloudError> {
        let vms = self.vms_in(&self.engine.get(&["vms"], &[]).await?)?;
        if vms.is_empty() || vms.iter().any(|vm| vm.id == id) {
            return Err(denial.nonsense("an empty 404, which the engine's list does not bear out"));
        }
        Ok(())
    }

    /// None once the engine no longer shows the VM.
    async fn status(&self, id: &str) -> Result<Option<String>, CloudError> {
        let reply = self.engine.get(&["vms", id], &[]).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        read(&reply, "vm", |vm| {
            text_at(vm, &["status"]).map(str::to_owned)
        })
        .map(Some)
    }
}

#[async_trait]
impl VmLister for Ovirt {
    /// Without `max` the engine sends every VM at once, where its pages could skip one.
    async fn page(
        &self,
        name: Option<&str>,
        _cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        // Other characters could be search syntax.
        let is_plain = |name: &&str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let search = name.filter(is_plain).map(|name| format!("name={name}"));
        let query = search.as_deref().map(|search| ("search", search));
        let (reply, tags_error) = self.get_with_tags(&["vms"], query.as_slice()).await?;
        Ok(Page::new(self.vms_in(&reply)?, None).with_marks_error(tags_error))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        if !is_uuid(id) {
            return Err(CloudError::incomplete(format!(
                "{id} is not a UUID, so the engine cannot look it up"
            )));
        }
        let (reply, _) = self.get_with_tags(&["vms", id], &[]).await?;
        if is_empty_404(&reply) {
            return self.confirm_absence(id, &reply).await.map(|()| Vec::new());
        }
        let vm = read(&reply, "vm", |vm| vm::instance(vm, &self.cluster))?;
        let attachments = self.engine.get(&["vms", id, "diskattachments"], &[]).await;
        let data_disks = match attachments.and_then(|it| {
            read(&it, "disk_attachments", |element| {
                Some(vm::data_disks(element))
            })
        }) {
            Ok(disks) => Some(disks),
            Err(error) if error.kind == CloudErrorKind::LoginRejected => return Err(error),
            Err(error) => {
                tracing::warn!("the disks of oVirt VM {id} could not be read: {error}");
                None
            }
        };
        Ok(vec![Instance { data_disks, ..vm }])
    }

    async fn close(&self) {
        self.engine.log_out().await;
    }
}

#[async_trait]
impl VmActor for Ovirt {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        match write {
            CloudWrite::PowerOff(Instance { id, .. }) => {
                accepted(&self.engine.act(&["vms", &id, "stop"], resend).await?)?;
                polling::until("the stop", || async {
                    let status = self.status(&id).await?;
                    Ok(TaskState::ended_if(
                        status.is_none_or(|status| status == "down"),
                    ))
                })
                .await
            }
            CloudWrite::Delete(Instance { id, .. }) => {
                accepted(&self.engine.delete(&["vms", &id], resend).await?)?;
                polling::follow_deletion(|| async {
                    Ok(TaskState::ended_if(self.status(&id).await?.is_none()))
                })
                .await
            }
            CloudWrite::DeleteResource(_) => {
                Err(WriteError::Refused("oVirt has no leftovers".to_owned()))
            }
        }
    }
}
