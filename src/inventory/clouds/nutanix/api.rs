//! Prism Central, through the newer of its two APIs that answers.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::prism::{Prism, is_plain};
use super::{v3, v4};
use crate::decide::{CloudWrite, Permit};
use crate::inventory::clouds::access::Access;
use crate::inventory::clouds::cloud::{Opened, Page, VmActor, VmLister};
use crate::inventory::clouds::http::{Reply, Resend};
use crate::model::{CloudError, Instance, WriteError};

pub fn open(access: &Access) -> Opened {
    Ok(Arc::new(Nutanix {
        prism: Prism::new(access)?,
        version: OnceLock::new(),
        categories: Mutex::default(),
    }))
}

struct Nutanix {
    prism: Prism,
    /// Settled by the first list that succeeds, and never by one VM's 404.
    version: OnceLock<Version>,
    /// As read for a list's first page.
    categories: Mutex<Option<Arc<v4::Categories>>>,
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
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        let Page {
            items, next, total, ..
        } = v4::rows::<v4::Vm>(reply, cursor)?;
        self.version.get_or_init(|| Version::V4);
        let categories = match cursor {
            None if !items.is_empty() => {
                let fresh = v4::categories(&self.prism).await?.map(Arc::new);
                self.categories.lock().await.clone_from(&fresh);
                fresh
            }
            _ => self.categories.lock().await.clone(),
        };
        let items = items
            .into_iter()
            .map(|vm| vm.into_instance(&self.prism, categories.as_deref()))
            .collect();
        Ok(Page {
            total,
            ..Page::new(items, next)
        })
    }
}

#[async_trait]
impl VmLister for Nutanix {
    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        let filter = name.filter(|name| is_plain(name));
        let version = self.version.get().copied();
        if version != Some(Version::V3) {
            // Tasks come first: a create that ends between the two reads is then in the list.
            let gap = match name.filter(|_| cursor.is_none() && version.is_some()) {
                Some(name) => v4::create_in_flight(&self.prism, name).await?,
                None => None,
            };
            let reply = v4::list_vms(&self.prism, filter, cursor).await?;
            // A role made for the Machine API may allow only v3.
            if version.is_some() || !matches!(reply.status.as_u16(), 403 | 404) {
                return Ok(Page {
                    gap,
                    ..self.v4_page(&reply, cursor).await?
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
        Ok(vec![vm.into_instance(
            &self.prism,
            v4::categories(&self.prism).await?.as_ref(),
        )])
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
