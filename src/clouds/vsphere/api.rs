//! The requests to one vCenter.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::activity;
use super::settings::VCenter;
use super::soap::{Outcome, Soap, Ticket, reference, type_of};
use super::tags::Tags;
use super::vm::{self, Properties};
use crate::clouds::access::Access;
use crate::clouds::cloud::{DeleteRight, Opened, Page, VmActor, VmLister, is_uuid};
use crate::clouds::http::{Http, Options, Resend};
use crate::clouds::reader::read_all;
use crate::clouds::xml::{at, children, escape, text_at};
use crate::decide::{CloudWrite, Permit};
use crate::model::Activity;
use crate::model::Hypervisor;
use crate::model::Operation;
use crate::model::VmIdentity;
use crate::model::{CloudError, Instance, WriteError};
use crate::polling::{self, TaskState};

const PAGE_SIZE: usize = 500;

pub fn open(access: &Access) -> Opened {
    let vcenter = VCenter::of(access)?;
    let http = Http::new(
        access,
        Options {
            insecure: vcenter.insecure,
            ..Options::default()
        },
    )?;
    Ok(Arc::new(VSphere {
        soap: Soap::new(http, vcenter),
        tags: Tags::new(access.cluster.clone()),
    }))
}

struct VSphere {
    soap: Soap,
    tags: Tags,
}

/// The arguments of RetrievePropertiesEx.
fn retrieval(ticket: &Ticket, kind: &str, paths: &[&str], objects: &str) -> String {
    let paths: String = paths
        .iter()
        .map(|path| format!("<pathSet>{path}</pathSet>"))
        .collect();
    format!(
        "{}<specSet><propSet><type>{kind}</type>{paths}</propSet>{objects}</specSet>\
         <options><maxObjects>{PAGE_SIZE}</maxObjects></options>",
        ticket.collector
    )
}

fn one_object(kind: &str, id: &str) -> String {
    format!("<objectSet>{}</objectSet>", reference("obj", kind, id))
}

fn every_vm(ticket: &Ticket) -> String {
    format!(
        "<objectSet>{}<skip>true</skip><selectSet xsi:type=\"TraversalSpec\">\
         <type>ContainerView</type><path>view</path><skip>false</skip></selectSet></objectSet>",
        reference("obj", "ContainerView", &ticket.view)
    )
}

fn vm_paths(ticket: &Ticket, more: &[&'static str]) -> Vec<&'static str> {
    let created = ticket.has_creation_dates().then_some(vm::CREATED);
    vm::LISTED
        .into_iter()
        .chain(created)
        .chain(more.iter().copied())
        .collect()
}

/// What a fault, of a method or of its task, means for the write.
fn write_error(fault: &str, error: CloudError) -> Result<(), WriteError> {
    match fault {
        // Like a 404, this proves nothing: the next read decides.
        "ManagedObjectNotFound" => Ok(()),
        "InvalidPowerState" | "TaskInProgress" => Err(WriteError::Conflict(error.detail)),
        "NoPermission" | "MethodDisabled" | "RestrictedVersion" => {
            Err(WriteError::Refused(error.detail))
        }
        _ => Err(error.into()),
    }
}

impl VSphere {
    async fn read(
        &self,
        method: &'static str,
        arguments: impl Fn(&Ticket) -> String,
    ) -> Result<Outcome, CloudError> {
        self.soap.call(method, Resend::OnFailure, arguments).await
    }

    async fn vms(
        &self,
        token: Option<&str>,
        first: impl Fn(&Ticket) -> String,
    ) -> Result<Page<Instance>, CloudError> {
        let outcome = match token {
            None => self.read("RetrievePropertiesEx", first).await?,
            Some(token) => {
                let arguments = |ticket: &Ticket| {
                    format!("{}<token>{}</token>", ticket.collector, escape(token))
                };
                self.read("ContinueRetrievePropertiesEx", arguments).await?
            }
        };
        outcome.read(|response| {
            let Some(result) = at(response, &["returnval"]) else {
                // That is how a retrieval says that nothing matched. A continuation always has a result.
                return token.is_none().then(|| Page::new(Vec::new(), None));
            };
            let read: Option<Vec<_>> = children(result, "objects")
                .map(|element| Properties(element).read())
                .collect();
            let (vms, gaps): (Vec<_>, Vec<_>) = read?.into_iter().unzip();
            let next = text_at(result, &["token"]).map(str::to_owned);
            Some(Page {
                gap: gaps.into_iter().flatten().next(),
                ..Page::new(vms, next)
            })
        })
    }

    /// These very VMs, with their disks and marks.
    async fn describe(&self, references: &[String]) -> Result<Vec<Instance>, CloudError> {
        if references.is_empty() {
            return Ok(Vec::new());
        }
        let objects = &references
            .iter()
            .map(|id| one_object("VirtualMachine", id))
            .collect::<String>();
        let fetch = |token: Option<String>| async move {
            let first = |ticket: &Ticket| {
                retrieval(
                    ticket,
                    "VirtualMachine",
                    &vm_paths(ticket, &vm::DISKS),
                    objects,
                )
            };
            self.vms(token.as_deref(), first).await
        };
        let vms = read_all(fetch, |vm| vm.incarnation.clone()).await?;
        if vms.len() != references.len()
            || vms.iter().any(|vm| !references.contains(&vm.incarnation))
        {
            return Err(CloudError::incomplete(
                "vCenter found a VM, and then did not describe it",
            ));
        }
        self.tags.forget_names().await;
        self.tags.mark(&self.soap, vms).await
    }

    /// A role need not reach the hosts, so a failure only leaves them without names.
    async fn hypervisors_of(&self, vms: &[Instance]) -> BTreeMap<String, Hypervisor> {
        let hosts: BTreeSet<&String> = vms.iter().flat_map(|vm| &vm.hypervisor).collect();
        if hosts.is_empty() {
            return BTreeMap::new();
        }
        let objects: String = hosts
            .iter()
            .map(|id| one_object("HostSystem", id))
            .collect();
        let read = self.objects(
            "HostSystem",
            &activity::HOST_PATHS,
            &objects,
            activity::hypervisor,
        );
        BTreeMap::from_iter(read.await.unwrap_or_default())
    }

    /// The first page of a retrieval.
    async fn objects<T>(
        &self,
        kind: &str,
        paths: &[&str],
        objects: &str,
        read: fn(roxmltree::Node<'_, '_>) -> Option<T>,
    ) -> Result<Vec<T>, CloudError> {
        let arguments = |ticket: &Ticket| retrieval(ticket, kind, paths, objects);
        self.read("RetrievePropertiesEx", arguments)
            .await?
            .read(|response| {
                let found =
                    children(response, "returnval").flat_map(|result| children(result, "objects"));
                Some(found.filter_map(read).collect())
            })
    }

    async fn events_of(&self, vm: &str) -> Result<Vec<Operation>, CloudError> {
        let arguments = |ticket: &Ticket| ticket.events.clone() + &activity::event_filter(vm);
        let outcome = self.read("QueryEvents", arguments).await?;
        outcome.read(|response| {
            Some(
                children(response, "returnval")
                    .map(activity::event)
                    .collect(),
            )
        })
    }

    async fn task_state(&self, task: &str) -> Result<TaskState, CloudError> {
        let arguments =
            |ticket: &Ticket| retrieval(ticket, "Task", &["info"], &one_object("Task", task));
        let outcome = self.read("RetrievePropertiesEx", arguments).await?;
        outcome.read(|response| {
            let info = Properties(at(response, &["returnval", "objects"])?).value("info")?;
            Some(match text_at(info, &["state"])? {
                "error" => {
                    let fault = at(info, &["error", "fault"]).map_or("", type_of);
                    let words = text_at(info, &["error", "localizedMessage"]).unwrap_or_default();
                    let why = format!("{task} failed with {fault}: {words}");
                    match write_error(fault, outcome.reply.nonsense(&why)) {
                        Ok(()) => TaskState::Ended,
                        Err(error) => TaskState::Failed(error),
                    }
                }
                state => TaskState::ended_if(state == "success"),
            })
        })
    }
}

#[async_trait]
impl VmLister for VSphere {
    async fn page(
        &self,
        name: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Page<Instance>, CloudError> {
        // vCenter cannot search for a name across folders, so a search reads all the names and no more.
        let paths = |ticket: &Ticket| {
            if name.is_some() {
                vec!["name"]
            } else {
                vm_paths(ticket, &[])
            }
        };
        let first = |ticket: &Ticket| {
            retrieval(ticket, "VirtualMachine", &paths(ticket), &every_vm(ticket))
        };
        let mut page = self.vms(cursor, first).await?;
        page.notes.hypervisors = self.hypervisors_of(&page.items).await;
        let items = match name {
            Some(name) => {
                let named = page.items.into_iter().filter(|vm| vm.name == name);
                self.describe(&named.map(|vm| vm.incarnation).collect::<Vec<_>>())
                    .await?
            }
            None => {
                if cursor.is_none() {
                    self.tags.forget_names().await;
                }
                self.tags.mark(&self.soap, page.items).await?
            }
        };
        Ok(Page { items, ..page }.with_marks_error(self.tags.error().await))
    }

    async fn find(&self, id: &str) -> Result<Vec<Instance>, CloudError> {
        if !is_uuid(id) {
            return Err(CloudError::incomplete(format!(
                "{id} is not a BIOS UUID, so vCenter cannot search for it"
            )));
        }
        let arguments = |ticket: &Ticket| {
            let index = &ticket.search_index;
            format!(
                "{index}<uuid>{id}</uuid><vmSearch>true</vmSearch><instanceUuid>false</instanceUuid>"
            )
        };
        // BIOS UUIDs can repeat. Where only one VM can be asked for, the listing shows its twin.
        let mut outcome = self.read("FindAllByUuid", arguments).await?;
        if outcome.fault() == Some("MethodNotFound") {
            outcome = self.read("FindByUuid", arguments).await?;
        }
        let references: Vec<String> = outcome.read(|response| {
            children(response, "returnval")
                .map(|element| text_at(element, &[]).map(str::to_owned))
                .collect()
        })?;
        self.describe(&references).await
    }

    async fn activity(&self, vm: &VmIdentity) -> Result<Activity, CloudError> {
        let tasks = activity::recent_tasks_of(&vm.incarnation);
        let tasks = self
            .objects("Task", &["info"], &tasks, activity::failed_task)
            .await?;
        Ok(match self.events_of(&vm.incarnation).await {
            Ok(events) => Activity::of(events.into_iter().chain(tasks)),
            Err(error) => Activity {
                error: Some(error),
                ..Activity::of(tasks)
            },
        })
    }

    async fn right_to_delete(&self, vm: &Instance) -> Result<DeleteRight, CloudError> {
        const NEEDED: [&str; 2] = [
            "VirtualMachine.Interact.PowerOff",
            "VirtualMachine.Inventory.Delete",
        ];
        let arguments = |ticket: &Ticket| {
            format!(
                "{}{}<sessionId>{}</sessionId>{}",
                ticket.authorization,
                reference("entity", "VirtualMachine", &vm.incarnation),
                ticket.key,
                NEEDED
                    .map(|privilege| format!("<privId>{privilege}</privId>"))
                    .concat()
            )
        };
        let outcome = self.read("HasPrivilegeOnEntity", arguments).await?;
        if outcome.fault() == Some("MethodNotFound") {
            return Ok(DeleteRight::Unknown(
                "this vCenter has no query for privileges".to_owned(),
            ));
        }
        let held: [bool; 2] = outcome.read(|response| {
            let answers =
                children(response, "returnval").map(|element| text_at(element, &[])?.parse().ok());
            answers.collect::<Option<Vec<bool>>>()?.try_into().ok()
        })?;
        Ok(DeleteRight::from_privileges(NEEDED.into_iter().zip(held)))
    }

    async fn close(&self) {
        futures::join!(self.tags.log_out(&self.soap), self.soap.log_out());
    }
}

#[async_trait]
impl VmActor for VSphere {
    async fn write(&self, permit: Permit<CloudWrite>) -> Result<(), WriteError> {
        let (write, expiry) = permit.spend();
        let resend = Resend::Permitted(&expiry);
        let is_deletion = matches!(write, CloudWrite::Delete(_));
        let (method, vm) = match write {
            CloudWrite::PowerOff(vm) => ("PowerOffVM_Task", vm),
            CloudWrite::Delete(vm) => ("Destroy_Task", vm),
            CloudWrite::DeleteResource(_) => {
                return Err(WriteError::Refused("vSphere has no leftovers".to_owned()));
            }
        };
        let target = |_: &Ticket| reference("_this", "VirtualMachine", &vm.incarnation);
        let outcome = self.soap.call(method, resend, target).await?;
        match outcome.returned() {
            Ok(task) if is_deletion => polling::follow_deletion(|| self.task_state(&task)).await,
            Ok(task) => polling::until(&task, || self.task_state(&task)).await,
            Err(error) => write_error(outcome.fault().unwrap_or_default(), error),
        }
    }
}
