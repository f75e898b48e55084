//! Prism Central, through the newer of its two APIs that answers.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::marks::Marks;
use super::prism::{Prism, is_plain};
use super::{v3, v4};
use crate::clouds::access::Access;
use crate::clouds::cloud::{Opened, Page, VmActor, VmLister};
use crate::clouds::http::{Reply, Resend};
use crate::decide::{CloudWrite, Permit};
use crate::model::{CloudError, Instance, WriteError};

pub fn open(access: &Access) -> Opened {
    Ok(Arc::new(Nutanix {
        prism: Prism::new(access)?,
        version: OnceLock::new(),
        marks: Mutex::default(),
    }))
}

struct Nutanix {
    prism: Prism,
    /// Settled by the first list that succeeds, and never by one VM's 404.
    version: OnceLock<Version>,
    /// As read for the first page of the whole list.
    marks: Mutex<Option<Arc<Marks>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    V3,
    V4,
}

impl Nutanix {
    fn version(&self) -> Result<Version, CloudError> {
        self.version
            .get()
            .copied()
            .ok_or_else(|| CloudError::incomplete("Prism Central has not yet listed its VMs"))
    }

    async fn v4_page(
        &self,
        reply: &Reply,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        let Page {
            items, next, total, ..
        } = v4::rows::<v4::Vm>(reply, cursor)?;
        self.version.get_or_init(|| Version::V4);
        if items.is_empty() {
            return Ok(Page {
                total,
                ..Page::new(Vec::new(), next)
            });
        }
        let marks = self.marks_for(name, cursor).await?;
        let items = items.into_iter().map(|vm| marks.apply(&self.prism, vm));
        Ok(Page {
            total,
            ..Page::new(items.collect(), next).with_marks_error(marks.error())
        })
    }

    async fn marks_for(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Arc<Marks>, CloudError> {
        if name.is_some() {
            return Ok(Arc::new(Marks::of_list(&self.prism, name).await?));
        }
        let mut kept = self.marks.lock().await;
        match kept.as_ref() {
            Some(marks) if cursor.is_some() => Ok(marks.clone()),
            _ => Ok(kept
                .insert(Arc::new(Marks::of_list(&self.prism, None).await?))
                .clone()),
        }
    }
}

#[async_trait]
impl VmLister for Nutanix {
    fn can_lock_account(&self) -> bool {
        self.prism.uses_password()
    }

    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        let filter = name.filter(|name| is_plain(name));
        let version = self.version.get().copied();
        if version != Some(Version::V3) {
            // Tasks come first: a create that ends between the two reads is then in the list.
            let gap = match name {
                Some(name) if cursor.is_none() && version.is_some() => {
                    v4::create_in_flight(&self.prism, name).await?
                }
                _ => None,
            };
            let reply = v4::list_vms(&self.prism, filter, cursor).await?;
            // A role made for the Machine API may allow only v3.
            if version.is_some() || !matches!(reply.status.as_u16(), 403 | 404) {
                return Ok(Page {
                    gap,
                    ..self.v4_page(&reply, filter, cursor).await?
                });
            }
        }
        let page = v3::page(&self.prism, filter, cursor).await?;
        self.version.get_or_init(|| Version::V3);
        Ok(page)
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        if self.version()? == Version::V3 {
            return v3::find(&self.prism, id).await;
        }
        let Some((vm, _)) = v4::get(&self.prism, id).await? else {
            return Ok(Vec::new());
        };
        let marks = Marks::of_vm(&self.prism, id).await?;
        Ok(vec![marks.apply(&self.prism, vm)])
    }
}

#[async_trait]
impl VmActor for Nutanix {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        match (write, self.version()?) {
            (CloudWrite::Delete(vm), Version::V3) => v3::delete(&self.prism, &vm, resend).await,
            (CloudWrite::Delete(vm), Version::V4) => v4::delete(&self.prism, &vm, resend).await,
            _ => Err(WriteError::Refused(
                "Nutanix needs no power-off and has no leftovers".to_owned(),
            )),
        }
    }
}
