//! What an adapter provides. Paging, exact names and the verdict "gone" belong to shared code.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use crate::decide::{CloudWrite, Permit};
use crate::model::Activity;
use crate::model::VmIdentity;
use crate::model::{
    CloudError, CloudErrorKind, Instance, ListingNotes, Resource, ResourceKind, WriteError, text,
};

/// Reads a scope. Whoever holds only this can change nothing.
#[async_trait]
pub trait VmLister: Send + Sync {
    /// One page of every VM in the scope, marked or not. With `name`, the cloud may narrow the list, loosely.
    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError>;

    /// The VMs with this id, with their disks. Empty only on the cloud's own not-found for this very VM.
    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError>;

    /// Everything in the scope that a provider may leave behind.
    async fn resources(&self) -> Resources {
        Resources::default()
    }

    /// At least those of them that have these names.
    async fn resources_named(&self, _names: &BTreeSet<String>) -> Resources {
        self.resources().await
    }

    /// What has been done lately to the VM with this id and incarnation, and by whom.
    async fn activity(&self, _vm: &VmIdentity) -> Result<Activity, CloudError> {
        Ok(Activity::default())
    }

    /// Asks whether these credentials may delete the VM, by a dry run or a query.
    async fn right_to_delete(&self, _vm: &Instance) -> Result<DeleteRight, CloudError> {
        Ok(DeleteRight::Unknown(
            "this cloud has no dry run or permission query that the auditor can use".to_owned(),
        ))
    }

    /// It logs in with a password, too many wrong tries of which lock the account.
    fn can_lock_account(&self) -> bool {
        true
    }

    /// Ends a login that would otherwise count against a limit.
    async fn close(&self) {}
}

/// Each with what it rests on, in words.
pub enum DeleteRight {
    Granted(String),
    Refused(String),
    Unknown(String),
}

impl DeleteRight {
    /// From a cloud's answer on each of the privileges that a delete needs.
    pub(super) fn from_privileges<'a>(answers: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (held, lacking): (Vec<_>, Vec<_>) = answers.into_iter().partition(|(_, has)| *has);
        let names = |answers: Vec<(&str, bool)>| text::list(answers.iter().map(|(name, _)| name));
        if lacking.is_empty() {
            Self::Granted(format!("the credentials have {}", names(held)))
        } else {
            Self::Refused(format!("the credentials lack {}", names(lacking)))
        }
    }
}

#[async_trait]
pub trait VmActor: Send + Sync {
    /// Makes one mutation, never twice, and follows its task where the cloud gives one.
    /// Success does not mean that the VM is gone: only a later read says so.
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError>;
}

/// One connection that does both.
pub trait Cloud: VmLister + VmActor {}

impl<T: VmLister + VmActor> Cloud for T {}

pub type Opened = Result<Arc<dyn Cloud>, CloudError>;

/// Each kind has a list of its own, and one that fails does not spoil the others.
#[derive(Default)]
pub struct Resources {
    pub found: Vec<Resource>,
    pub listed_kinds: BTreeSet<ResourceKind>,
    /// Why a kind was not listed. An outage is told before a missing permission.
    pub error: Option<CloudError>,
}

impl Resources {
    pub fn failed(error: CloudError) -> Self {
        Self {
            error: Some(error),
            ..Self::default()
        }
    }

    /// Notes how one kind's list went, and gives what it held.
    pub(super) fn take<T>(
        &mut self,
        kind: ResourceKind,
        listed: Result<Vec<T>, CloudError>,
    ) -> Vec<T> {
        match &listed {
            Ok(_) => drop(self.listed_kinds.insert(kind)),
            Err(error)
                if self
                    .error
                    .as_ref()
                    .is_none_or(|known| known.kind == CloudErrorKind::Credentials) =>
            {
                self.error = Some(error.clone())
            }
            Err(_) => {}
        }
        listed.unwrap_or_default()
    }
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
    /// Why the cloud may have left something out.
    pub gap: Option<String>,
    /// The size of the whole list, where the cloud states it.
    pub total: Option<usize>,
    pub notes: ListingNotes,
}

impl<T> Page<T> {
    pub fn new(items: Vec<T>, next: Option<String>) -> Self {
        Self {
            items,
            next: next.filter(|cursor| !cursor.is_empty()),
            gap: None,
            total: None,
            notes: ListingNotes::default(),
        }
    }

    /// Says why its VMs' marks are unknown, if they are.
    pub fn with_marks_error(mut self, error: Option<CloudError>) -> Self {
        self.notes.marks_error = error;
        self
    }
}

impl Instance {
    /// Takes the names of all the clusters whose marks the VM carries.
    pub(super) fn marked<'a>(
        self,
        cluster: &str,
        marks: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let (owned, other_cluster) = sort_marks(cluster, marks);
        Self {
            owned: Some(owned),
            other_cluster,
            ..self
        }
    }
}

/// A cloud may answer a malformed id with its not-found, which would then pass for absence.
pub(super) fn is_uuid(id: &str) -> bool {
    id.parse::<uuid::fmt::Hyphenated>().is_ok()
}

/// Whether one of the marks is this cluster's, and one that is not.
pub(super) fn sort_marks<'a>(
    cluster: &str,
    marks: impl IntoIterator<Item = &'a str>,
) -> (bool, Option<String>) {
    let (ours, others): (Vec<&str>, Vec<&str>) = marks
        .into_iter()
        .filter(|mark| !mark.is_empty())
        .partition(|mark| *mark == cluster);
    (
        !ours.is_empty(),
        others.first().map(|other| (*other).to_owned()),
    )
}
