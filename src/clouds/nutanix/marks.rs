//! Which clusters' categories a VM of the v4 API has.

use std::collections::HashMap;

use super::prism::Prism;
use super::{v3, v4};
use crate::clouds::reader::read_all;
use crate::model::{CloudError, CloudErrorKind, Instance};

pub enum Marks {
    Categories(v4::Categories),
    /// The same VMs by id, as v3 shows them: with their categories' names, which needs no right to list categories.
    OfV3(HashMap<String, Instance>),
    Unread(CloudError),
}

impl Marks {
    /// For a list, which is narrowed by this name if there is one.
    pub async fn of_list(prism: &Prism, name: Option<&str>) -> Result<Self, CloudError> {
        let page =
            |cursor: Option<String>| async move { v3::page(prism, name, cursor.as_deref()).await };
        Self::read(prism, read_all(page, |vm| vm.id.clone())).await
    }

    pub async fn of_vm(prism: &Prism, id: &str) -> Result<Self, CloudError> {
        Self::read(prism, v3::find(prism, id)).await
    }

    /// Fails only for a rejected login.
    async fn read(
        prism: &Prism,
        from_v3: impl Future<Output = Result<Vec<Instance>, CloudError>>,
    ) -> Result<Self, CloudError> {
        let refusal = match v4::categories(prism).await {
            Ok(categories) => return Ok(Self::Categories(categories)),
            Err(error) => error,
        };
        match from_v3.await {
            Ok(vms) => Ok(Self::OfV3(
                vms.into_iter().map(|vm| (vm.id.clone(), vm)).collect(),
            )),
            Err(error) if error.kind == CloudErrorKind::LoginRejected => Err(error),
            Err(_) => {
                tracing::warn!(
                    "Nutanix's categories could not be read, so no VM counts as marked: {refusal}"
                );
                Ok(Self::Unread(refusal))
            }
        }
    }

    pub fn error(&self) -> Option<CloudError> {
        match self {
            Self::Unread(error) => Some(error.clone()),
            Self::Categories(_) | Self::OfV3(_) => None,
        }
    }

    pub fn apply(&self, prism: &Prism, vm: v4::Vm) -> Instance {
        match self {
            Self::Categories(categories) => vm.into_instance(prism, Some(categories)),
            Self::Unread(_) => vm.into_instance(prism, None),
            Self::OfV3(of_v3) => {
                let vm = vm.into_instance(prism, None);
                let same = of_v3.get(&vm.id);
                Instance {
                    owned: same.and_then(|same| same.owned),
                    other_cluster: same.and_then(|same| same.other_cluster.clone()),
                    ..vm
                }
            }
        }
    }
}
