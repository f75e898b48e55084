//! A fake Prism Central, with the v4 API or only the v3.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::clouds::fake::{Call, Dialect, Fake, Lacks, PASSWORD, Power, Vm, World};
use crate::support::objects::{Edit, infrastructure, secret};
use crate::support::server::{Reply, Request};

const VOLUME_GROUP: &str = "99999999-1111-4222-8333-444455556666";

#[derive(Clone, Default)]
pub struct Nutanix {
    pub lacks_v4: bool,
    quirks: Arc<Mutex<Quirks>>,
}

#[derive(Default)]
pub struct Quirks {
    /// The names of VMs that are being created, and so are in no list.
    pub creating: Vec<String>,
    /// The serials of VMs with a second disk of their own.
    pub second_disks: Vec<u32>,
    pub forbids_categories: bool,
    pub fails_tasks: bool,
    pub forbids_tasks: bool,
    pub deletes_slowly: bool,
    pub forbids_v3: bool,
    /// In this many lists, the first VM goes just before the second page is cut.
    pub loses_vms_between_pages: usize,
    /// In every list, a stranger's VM is put first just before the second page is cut.
    pub gains_vms_between_pages: bool,
    /// The total that lists state is short by this.
    pub total_lags_by: usize,
    /// A volume group is attached to a VM just as its deletion arrives.
    pub attaches_at_deletion: bool,
    /// The VMs whose deletion has been seen running.
    seen_running: BTreeSet<String>,
}

pub fn credentials(kind: &str, prism_central: Value) -> Value {
    let entries =
        json!([{"type": kind, "data": {"prismCentral": prism_central, "prismElements": null}}]);
    secret(
        "nutanix-credentials",
        json!({"credentials": entries.to_string()}),
    )
}

fn categories(vm: &Vm) -> Vec<(String, &'static str)> {
    let mark = vm
        .cluster
        .iter()
        .map(|cluster| (format!("kubernetes-io-cluster-{cluster}"), "owned"));
    mark.chain([("Environment".to_owned(), "Production")])
        .collect()
}

fn category_id(key: &str) -> String {
    let hash = key.bytes().fold(0u32, |hash, byte| {
        hash.wrapping_mul(31).wrapping_add(byte.into())
    });
    format!("{hash:08x}-2222-4222-8333-444455556666")
}

fn power(vm: &Vm) -> &'static str {
    match vm.power {
        Power::On => "ON",
        Power::Off => "OFF",
        Power::Strange => "HOVERING",
    }
}

fn typed(kind: &str, fields: Value) -> Value {
    fields.with(json!({"$objectType": kind, "$reserved": {"$fv": "v4.r0"}}))
}

fn v4_error(status: u16, code: &str, message: &str) -> Reply {
    let error = typed(
        "vmm.v4.error.AppMessage",
        json!({"code": code, "message": message, "severity": "ERROR"}),
    );
    Reply::json(
        status,
        json!({"data": typed("vmm.v4.error.ErrorResponse", json!({"error": [error]}))}),
    )
}

fn v3_error(kind: &str, reason: &str) -> Reply {
    let messages = json!([{"reason": reason, "message": "It does not exist."}]);
    Reply::json(
        404,
        json!({"state": "ERROR", "code": 404, "kind": kind, "message_list": messages}),
    )
}

fn v4_list(kind: &str, rows: Vec<Value>, total: usize) -> Reply {
    let metadata = typed(
        "common.v1.response.ApiResponseMetadata",
        json!({"totalAvailableResults": total}),
    );
    let data = json!({"data": (!rows.is_empty()).then_some(rows)});
    Reply::json(200, typed(kind, json!({"metadata": metadata})).with(data))
}

impl Quirks {
    /// Each disk's place on the SCSI bus, and whether it is a volume group's.
    fn disks(&self, vm: &Vm) -> Vec<(u32, bool)> {
        let second = self.second_disks.contains(&vm.serial).then_some((1, false));
        [
            Some((0, false)),
            second,
            vm.has_foreign_disk.then_some((2, true)),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn v4_vm(&self, vm: &Vm) -> Value {
        let config = |kind: &str, fields| typed(&format!("vmm.v4.ahv.config.{kind}"), fields);
        let disk = |(index, is_volume)| {
            let backing = match is_volume {
                true => config(
                    "ADSFVolumeGroupReference",
                    json!({"volumeGroupExtId": VOLUME_GROUP}),
                ),
                false => config("VmDisk", json!({"diskSizeBytes": 1u64 << 37})),
            };
            let address = config("DiskAddress", json!({"busType": "SCSI", "index": index}));
            config(
                "Disk",
                json!({"extId": category_id(&format!("{index}")), "diskAddress": address, "backingInfo": backing}),
            )
        };
        let category = |(key, _): &(String, _)| {
            config("CategoryReference", json!({"extId": category_id(key)}))
        };
        let fields = json!({
            "extId": vm.uuid(), "name": vm.name, "powerState": power(vm), "createTime": vm.created,
            "categories": categories(vm).iter().map(category).collect::<Vec<_>>(),
            "disks": self.disks(vm).into_iter().map(disk).collect::<Vec<_>>(),
        });
        config("Vm", fields)
    }

    fn v3_vm(&self, vm: &Vm) -> Value {
        let device = |kind, bus, index| json!({"device_properties": {"device_type": kind, "disk_address": {"adapter_type": bus, "device_index": index}}});
        let disk = |(index, is_volume): (u32, bool)| {
            let group = is_volume.then(|| json!({"kind": "volume_group", "uuid": VOLUME_GROUP}));
            device("DISK", "SCSI", index)
                .with(json!({"uuid": format!("disk-{index}"), "volume_group_reference": group}))
        };
        let disks: Vec<Value> = self
            .disks(vm)
            .into_iter()
            .map(disk)
            .chain([device("CDROM", "IDE", 3)])
            .collect();
        let categories: serde_json::Map<_, _> = categories(vm)
            .into_iter()
            .map(|(key, it)| (key, json!(it)))
            .collect();
        json!({
            "metadata": {"kind": "vm", "uuid": vm.uuid(), "creation_time": vm.created, "categories": categories},
            "spec": {"name": vm.name, "resources": {"power_state": "ON"}},
            "status": {"name": vm.name, "state": "COMPLETE", "resources": {"power_state": power(vm), "disk_list": disks}},
        })
    }

    /// A page, and the size of the whole list. Its filter is looser than Prism's, as a filter may be.
    fn rows(&mut self, world: &mut World, stem: &str, offset: usize) -> (Vec<Vm>, usize) {
        if offset == world.page_size && self.loses_vms_between_pages > 0 {
            self.loses_vms_between_pages -= 1;
            world.vms.remove(0);
        }
        if offset == world.page_size && self.gains_vms_between_pages {
            world.vms.insert(
                0,
                Vm {
                    cluster: None,
                    ..Fake::vm("new")
                },
            );
        }
        let vms: Vec<Vm> = world
            .vms
            .iter()
            .filter(|vm| vm.name.contains(stem))
            .cloned()
            .collect();
        (
            world
                .page(&vms, if world.repeats_cursor { 0 } else { offset })
                .0,
            vms.len().saturating_sub(self.total_lags_by),
        )
    }

    /// A deletion's task has its VM's id, and does its work when it is asked about for the second time.
    fn task_status(&mut self, world: &mut World, id: &str) -> &'static str {
        if self.seen_running.insert(id.to_owned()) || self.deletes_slowly {
            "RUNNING"
        } else if self.fails_tasks {
            "FAILED"
        } else {
            world.vms.retain(|vm| vm.uuid() != id);
            "SUCCEEDED"
        }
    }

    fn v4(&mut self, world: &mut World, request: &Request, path: &[&str]) -> Reply {
        let filter = request.query("$filter").unwrap_or_default();
        let quoted = filter.split('\'').nth(1).unwrap_or_default();
        let number = |key: &str| {
            request
                .query(key)
                .map_or(0, |it| it.parse::<usize>().unwrap())
        };
        let offset = number("$page") * world.page_size;
        match path {
            _ if number("$limit") > 100 => Reply::text(400, "the limit is too large"),
            ["ahv", "config", "vms"] => {
                let (vms, total) = self.rows(world, quoted, offset);
                v4_list(
                    "vmm.v4.ahv.config.ListVmsApiResponse",
                    vms.iter().map(|vm| self.v4_vm(vm)).collect(),
                    total,
                )
            }
            ["ahv", "config", "vms", id] => {
                let Some(vm) = world.vms.iter_mut().find(|vm| vm.uuid() == *id) else {
                    return v4_error(
                        404,
                        "VMM-30100",
                        &format!("The VM with UUID '{id}' is not found."),
                    );
                };
                vm.has_foreign_disk |= self.attaches_at_deletion && request.method == "DELETE";
                let tag = format!("tag-{}-{}", vm.serial, self.disks(vm).len());
                if request.method == "GET" {
                    let body = typed(
                        "vmm.v4.ahv.config.GetVmApiResponse",
                        json!({"data": self.v4_vm(vm)}),
                    );
                    return Reply::json(200, body).header("ETag", &tag);
                }
                if request.header("if-match") != tag
                    || request.header("ntnx-request-id").len() != 36
                {
                    return v4_error(412, "VMM-30303", "The ETag does not match.");
                }
                let task = typed(
                    "prism.v4.config.TaskReference",
                    json!({"extId": format!("ZXJnb24=:{id}")}),
                );
                Reply::json(
                    202,
                    typed(
                        "vmm.v4.ahv.config.DeleteVmApiResponse",
                        json!({"data": task}),
                    ),
                )
            }
            ["config", "categories"] if self.forbids_categories => Reply::text(403, ""),
            ["config", "categories"] => {
                let all: BTreeSet<_> = world
                    .vms
                    .iter()
                    .flat_map(categories)
                    .filter(|it| it.0.starts_with(quoted))
                    .collect();
                let row = |(key, value): &(String, _)| {
                    typed(
                        "prism.v4.config.Category",
                        json!({"extId": category_id(key), "key": key, "value": value}),
                    )
                };
                let rows: Vec<Value> = all.iter().map(row).collect();
                v4_list(
                    "prism.v4.config.ListCategoriesApiResponse",
                    world.page(&rows, offset).0,
                    rows.len(),
                )
            }
            ["config", "tasks"] => {
                let row = |name: &String| {
                    let vm = json!({"extId": category_id(name), "rel": "vmm:ahv:config:vm", "name": name});
                    let task = json!({"extId": format!("ZXJnb24=:{}", category_id(name)), "status": "RUNNING", "operation": "kVmCreate"});
                    typed(
                        "prism.v4.config.Task",
                        task.with(json!({"entitiesAffected": [typed("prism.v4.config.EntityReference", vm)]})),
                    )
                };
                let rows: Vec<Value> = self.creating.iter().map(row).collect();
                v4_list(
                    "prism.v4.config.ListTasksApiResponse",
                    world.page(&rows, offset).0,
                    rows.len(),
                )
            }
            ["config", "tasks", id] if self.forbids_tasks => {
                world.vms.retain(|vm| !id.ends_with(&vm.uuid()));
                Reply::text(403, "")
            }
            ["config", "tasks", id] => {
                let vm_id = &id[id.len() - 36..];
                let status = self.task_status(world, vm_id);
                let error = (status == "FAILED").then_some("The host is down.");
                let task = json!({"extId": format!("ZXJnb24=:{vm_id}"), "status": status, "legacyErrorMessage": error});
                let task = typed("prism.v4.config.Task", task);
                Reply::json(
                    200,
                    typed("prism.v4.config.GetTaskApiResponse", json!({"data": task})),
                )
            }
            _ => Reply::text(404, ""),
        }
    }

    fn v3(&mut self, world: &mut World, request: &Request, path: &[&str]) -> Reply {
        let query = request.json();
        match (request.method.as_str(), path) {
            _ if self.forbids_v3 => Reply::text(403, ""),
            ("POST", ["vms", "list"]) if query["kind"] == "vm" => {
                let stem = query["filter"]
                    .as_str()
                    .map_or("", |it| it.strip_prefix("vm_name==").unwrap());
                let (vms, total) =
                    self.rows(world, stem, query["offset"].as_u64().unwrap() as usize);
                let entities: Vec<Value> = vms.iter().map(|vm| self.v3_vm(vm)).collect();
                Reply::json(
                    200,
                    json!({"metadata": {"kind": "vm", "total_matches": total}, "entities": entities}),
                )
            }
            (method, ["vms", id]) => match world.vms.iter().find(|vm| vm.uuid() == *id) {
                None => v3_error("vm", "ENTITY_NOT_FOUND"),
                Some(vm) if method == "GET" => Reply::json(200, self.v3_vm(vm)),
                Some(vm) => {
                    let task = if vm.power == Power::On {
                        json!(id)
                    } else {
                        json!([id])
                    };
                    Reply::json(
                        202,
                        json!({"status": {"state": "DELETE_PENDING", "execution_context": {"task_uuid": task}}}),
                    )
                }
            },
            ("GET", ["tasks", id]) => {
                Reply::json(200, json!({"status": self.task_status(world, id)}))
            }
            _ => Reply::text(400, "unexpected request"),
        }
    }
}

impl Nutanix {
    pub fn without_v4() -> Self {
        Self {
            lacks_v4: true,
            ..Self::default()
        }
    }

    pub fn quirks(&self) -> MutexGuard<'_, Quirks> {
        self.quirks.lock().unwrap()
    }
}

impl Dialect for Nutanix {
    fn lacks(&self) -> &'static [Lacks] {
        &[Lacks::Login, Lacks::SureMarks, Lacks::PermissionQuery]
    }

    fn objects(&self, url: &str) -> Vec<Value> {
        let endpoint =
            json!({"address": "127.0.0.1", "port": reqwest::Url::parse(url).unwrap().port()});
        let nutanix = json!({"prismCentral": endpoint, "prismElements": [{"name": "one", "endpoint": endpoint}]});
        vec![
            infrastructure("Nutanix")
                .with(json!({"spec": {"platformSpec": {"type": "Nutanix", "nutanix": nutanix}}})),
            credentials(
                "basic_auth",
                json!({"username": "lab", "password": PASSWORD}),
            ),
        ]
    }

    /// Infrastructure can name only an https endpoint.
    fn cloud_settings(&self, url: &str) -> Value {
        if url.starts_with("https") {
            Value::Null
        } else {
            json!({"nutanix": {"endpoints": {"prism": url}}})
        }
    }

    fn provider_spec(&self) -> Value {
        json!({"apiVersion": "machine.openshift.io/v1", "kind": "NutanixMachineProviderConfig", "credentialsSecret": {"name": "nutanix-credentials"}})
    }

    fn provider_id(&self, vm: &Vm) -> String {
        format!("nutanix://{}", vm.uuid())
    }

    fn classify(&self, request: &Request) -> Call {
        let is_later = request.query("$page").is_some_and(|it| it != "0")
            || request.json()["offset"].as_u64() > Some(0);
        match (request.method.as_str(), &request.segments()[..]) {
            (_, ["api", "vmm", ..]) if self.lacks_v4 => Call::Other,
            ("DELETE", _) => Call::Write,
            (_, [.., "vms"] | [.., "vms", "list"]) if is_later => Call::LaterPage,
            (_, [.., "vms"] | [.., "vms", "list"]) => Call::FirstPage,
            (_, [.., "vms", _]) => Call::Find,
            _ => Call::Other,
        }
    }

    fn respond(&self, world: &mut World, request: &Request) -> Reply {
        let basic = format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("lab:{PASSWORD}"))
        );
        match &request.segments()[..] {
            _ if request.header("authorization") != basic
                && request.header("x-ntnx-api-key") != PASSWORD =>
            {
                self.rejected()
            }
            ["api", "nutanix", "v3", path @ ..] => self.quirks().v3(world, request, path),
            ["api", _, version, path @ ..] if version.starts_with("v4.") && !self.lacks_v4 => {
                self.quirks().v4(world, request, path)
            }
            _ => Reply::text(404, "Not Found"),
        }
    }

    fn throttled(&self) -> Reply {
        Reply::json(429, json!({"message": "RATE_LIMIT_EXCEEDED"}))
    }

    fn lapsed(&self) -> Reply {
        self.rejected()
    }

    fn rejected(&self) -> Reply {
        Reply::json(
            401,
            json!({"message_list": [{"reason": "AUTHENTICATION_REQUIRED", "message": format!("{PASSWORD} is wrong")}]}),
        )
    }

    fn look_alikes(&self) -> Vec<Reply> {
        let (quirks, another) = (self.quirks(), Fake::vm("another"));
        let another = if self.lacks_v4 {
            quirks.v3_vm(&another)
        } else {
            json!({"data": quirks.v4_vm(&another)})
        };
        vec![
            Reply::text(404, ""),
            Reply::json(200, another),
            v3_error("vm", "ENTITY_READ_ERROR"),
            v3_error("project", "ENTITY_NOT_FOUND"),
            v4_error(404, "VMM-30100", "The VM with UUID 'another' is not found."),
            v4_error(404, "PLAT-10003", "The path is not supported."),
        ]
    }
}
