//! A fake vCenter, for the paging and the faults that the simulator lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::clouds::fake::{Call, Dialect, PASSWORD, Power, Vm, World};
use crate::support::objects::{infrastructure, secret};
use crate::support::server::{Reply, Request};

pub const SERVER: &str = "vcenter.test";

#[derive(Clone, Default)]
pub struct VSphere(Arc<Mutex<Quirks>>);

#[derive(Default)]
pub struct Quirks {
    /// By VM serial and path: the XML of a property's value, or None to leave it out.
    pub properties: BTreeMap<(u32, &'static str), Option<String>>,
    /// Each VM has a user's tag, and these marks beside its own.
    pub more_marks: Vec<(u32, &'static str)>,
    pub lacks_rest: bool,
    pub forbids_tags: bool,
    pub rejects_tagging_login: bool,
    /// The type of the fault that each task ends with.
    pub task_fault: Option<&'static str>,
    pub destroys_slowly: bool,
    /// The logins, of both APIs, that have not ended.
    pub sessions: BTreeSet<String>,
    /// What each task will do to which VM, once it has been seen running.
    tasks: Vec<(String, String, bool)>,
}

pub fn credentials(servers: &[&str]) -> Value {
    let keys = |server| {
        [
            (format!("{server}.username"), json!("lab")),
            (format!("{server}.password"), json!(PASSWORD)),
        ]
    };
    secret(
        "vsphere-cloud-credentials",
        Value::Object(servers.iter().flat_map(keys).collect()),
    )
}

pub fn provider_spec(server: &str) -> Value {
    json!({"kind": "VSphereMachineProviderSpec", "credentialsSecret": {"name": "vsphere-cloud-credentials"}, "workspace": {"server": server}})
}

pub fn envelope(status: u16, body: &str) -> Reply {
    let namespaces = r#"xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance""#;
    Reply::text(
        status,
        format!("<s:Envelope {namespaces}><s:Body>{body}</s:Body></s:Envelope>"),
    )
}

fn response(method: &str, inside: &str) -> Reply {
    envelope(
        200,
        &format!(r#"<{method}Response xmlns="urn:vim25">{inside}</{method}Response>"#),
    )
}

pub fn fault(kind: &str, words: &str) -> Reply {
    let detail = format!(r#"<detail><{kind}Fault xmlns="urn:vim25" xsi:type="{kind}"/></detail>"#);
    envelope(
        500,
        &format!(
            "<s:Fault><faultcode>ServerFaultCode</faultcode><faultstring>{words}</faultstring>{detail}</s:Fault>"
        ),
    )
}

/// A 200 with a fault in place of a VM's name.
pub fn withheld(kind: &str) -> Reply {
    let missing = format!(
        r#"<missingSet><path>name</path><fault><fault xsi:type="{kind}"/></fault></missingSet>"#
    );
    response(
        "RetrievePropertiesEx",
        &format!("<returnval><objects><obj>vm-0</obj>{missing}</objects></returnval>"),
    )
}

pub fn disk(file: &str, more: &str) -> String {
    let backing = format!(
        r#"<backing xsi:type="VirtualDiskFlatVer2BackingInfo"><fileName>[ds] {file}.vmdk</fileName></backing>"#
    );
    format!(r#"<VirtualDevice xsi:type="VirtualDisk">{backing}{more}</VirtualDevice>"#)
}

fn reference(vm: &Vm) -> String {
    format!("vm-{}", vm.serial)
}

/// The text of each element of this name in a SOAP request.
fn texts(request: &Request, name: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(&request.body).unwrap();
    let named = document
        .descendants()
        .filter(|it| it.tag_name().name() == name);
    named
        .map(|it| it.text().unwrap_or_default().to_owned())
        .collect()
}

pub fn method(request: &Request) -> String {
    let Ok(document) = roxmltree::Document::parse(&request.body) else {
        return String::new();
    };
    let body = document.root_element().first_element_child().unwrap();
    body.first_element_child()
        .unwrap()
        .tag_name()
        .name()
        .to_owned()
}

impl Quirks {
    fn property(&self, vm: &Vm, path: &str) -> Option<String> {
        if let Some((_, value)) = self
            .properties
            .iter()
            .find(|(key, _)| **key == (vm.serial, path))
        {
            return value.clone();
        }
        let is_off = vm.power == Power::Off;
        Some(match path {
            "name" => vm.name.clone(),
            "config.uuid" | "summary.config.uuid" => vm.uuid().to_uppercase(),
            "config.instanceUuid" => vm.uuid().replace("1111", "5555"),
            "config.template" => "false".to_owned(),
            "config.createDate" => vm.created.to_string(),
            "runtime.connectionState" => "connected".to_owned(),
            "runtime.powerState" if vm.power == Power::Strange => "hovering".to_owned(),
            "runtime.powerState" => if is_off { "poweredOff" } else { "poweredOn" }.to_owned(),
            "disabledMethod" => format!(
                "<string>{}</string>",
                if is_off {
                    "PowerOffVM_Task"
                } else {
                    "Destroy_Task"
                }
            ),
            "config.hardware.device" => {
                let volume = if vm.has_foreign_disk {
                    disk("kubevols/pvc-1", "")
                } else {
                    String::new()
                };
                format!(
                    r#"<VirtualDevice xsi:type="VirtualCdrom"/>{}{volume}"#,
                    disk(&format!("{0}/{0}", vm.name), "")
                )
            }
            _ => return None,
        })
    }

    fn object(&self, vm: &Vm, paths: &[String]) -> String {
        let set = |path: &String| {
            Some(format!(
                "<propSet><name>{path}</name><val>{}</val></propSet>",
                self.property(vm, path)?
            ))
        };
        format!(
            "<objects><obj>{}</obj>{}</objects>",
            reference(vm),
            paths.iter().filter_map(set).collect::<String>()
        )
    }

    /// A token holds the offset and the paths.
    fn page(&self, world: &World, offset: usize, paths: &[String]) -> String {
        let (vms, next) = world.page(&world.vms, offset);
        let token = next
            .map(|next| format!("<token>{next} {}</token>", paths.join(" ")))
            .unwrap_or_default();
        let objects: String = vms.iter().map(|vm| self.object(vm, paths)).collect();
        if vms.is_empty() {
            String::new()
        } else {
            format!("<returnval>{token}{objects}</returnval>")
        }
    }

    fn task_info(&mut self, world: &mut World, index: usize) -> String {
        let (method, target, was_seen) = &mut self.tasks[index];
        let is_slow = self.destroys_slowly && method == "Destroy_Task";
        if !std::mem::replace(was_seen, true) || is_slow {
            return "<state>running</state>".to_owned();
        }
        let position = world
            .vms
            .iter()
            .position(|vm| reference(vm) == *target)
            .unwrap();
        let destroys = method == "Destroy_Task";
        let is_too_soon = destroys && world.vms[position].power != Power::Off;
        if let Some(kind) = self
            .task_fault
            .or(is_too_soon.then_some("InvalidPowerState"))
        {
            return format!(
                r#"<state>error</state><error><fault xsi:type="{kind}"/><localizedMessage>It went wrong.</localizedMessage></error>"#
            );
        }
        world.vms[position].power = Power::Off;
        if destroys {
            world.vms.remove(position);
        }
        "<state>success</state>".to_owned()
    }

    fn soap(&mut self, world: &mut World, request: &Request, method: &str) -> String {
        let first = |name: &str| texts(request, name).remove(0);
        let returned = |value: &str| format!("<returnval>{value}</returnval>");
        match method {
            "HasPrivilegeOnEntity" => {
                let is_held = !world.is_read_only
                    && first("sessionId") == "login-1"
                    && first("_this") == "AuthorizationManager";
                returned(&is_held.to_string()).repeat(texts(request, "privId").len())
            }
            "CreateContainerView" => returned("view-1"),
            "QueryEvents" => String::new(),
            "RetrievePropertiesEx" if texts(request, "path") == ["recentTask"] => String::new(),
            "RetrievePropertiesEx" if first("obj") == "view-1" => {
                self.page(world, 0, &texts(request, "pathSet"))
            }
            "RetrievePropertiesEx" if first("type") == "Task" => {
                let info = self.task_info(
                    world,
                    first("obj").trim_start_matches("task-").parse().unwrap(),
                );
                returned(&format!(
                    "<objects><propSet><name>info</name><val>{info}</val></propSet></objects>"
                ))
            }
            "RetrievePropertiesEx" => {
                let vms = world
                    .vms
                    .iter()
                    .filter(|vm| texts(request, "obj").contains(&reference(vm)));
                returned(
                    &vms.map(|vm| self.object(vm, &texts(request, "pathSet")))
                        .collect::<String>(),
                )
            }
            "ContinueRetrievePropertiesEx" => {
                let words: Vec<String> = first("token").split(' ').map(str::to_owned).collect();
                self.page(world, words[0].parse().unwrap(), &words[1..])
            }
            "FindAllByUuid" => {
                let path = if first("instanceUuid") == "true" {
                    "config.instanceUuid"
                } else {
                    "config.uuid"
                };
                let has_it = |vm: &&Vm| {
                    self.property(vm, path)
                        .is_some_and(|it| it.eq_ignore_ascii_case(&first("uuid")))
                };
                world
                    .vms
                    .iter()
                    .filter(has_it)
                    .map(|vm| returned(&reference(vm)))
                    .collect()
            }
            "PowerOffVM_Task" | "Destroy_Task" => {
                self.tasks.push((method.to_owned(), first("_this"), false));
                returned(&format!("task-{}", self.tasks.len() - 1))
            }
            _ => panic!("unexpected method {method}"),
        }
    }

    fn log_in(&mut self) -> String {
        let session = format!("session-{:08x}", fastrand::u32(..));
        self.sessions.insert(session.clone());
        session
    }

    fn rest(&mut self, world: &World, request: &Request) -> Reply {
        let (prefix, id_prefix, action) = if self.lacks_rest {
            ("/api/", "", "action")
        } else {
            ("/rest/com/vmware/", "id:", "~action")
        };
        let Some(path) = request.url.path().strip_prefix(prefix) else {
            return Reply::text(404, "");
        };
        let is_wrapped = !self.lacks_rest;
        let ok = |value: Value| {
            Reply::json(
                200,
                if is_wrapped {
                    json!({"value": value})
                } else {
                    value
                },
            )
        };
        let session = request.header("vmware-api-session-id");
        let basic = format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("lab:{PASSWORD}"))
        );
        match (
            request.method.as_str(),
            &path
                .trim_start_matches("cis/")
                .split('/')
                .collect::<Vec<_>>()[..],
        ) {
            _ if self.rejects_tagging_login => Reply::text(401, ""),
            ("POST", ["session"]) if request.header("authorization") == basic => {
                ok(json!(self.log_in()))
            }
            _ if !self.sessions.contains(session) => Reply::text(401, ""),
            ("DELETE", ["session"]) => ok(json!(self.sessions.remove(session))),
            _ if self.forbids_tags => Reply::text(403, ""),
            ("POST", _) if request.query(action).unwrap() == "list-attached-tags-on-objects" => {
                let attached = |object: &Value| {
                    let vm = world
                        .vms
                        .iter()
                        .find(|vm| object["id"] == reference(vm))
                        .unwrap();
                    let more = self
                        .more_marks
                        .iter()
                        .filter(|it| it.0 == vm.serial)
                        .map(|it| it.1);
                    let names = vm
                        .cluster
                        .as_deref()
                        .into_iter()
                        .chain(more)
                        .chain(["nightly"]);
                    json!({"object_id": object, "tag_ids": names.map(|name| format!("urn:{name}")).collect::<Vec<_>>()})
                };
                ok(request.json()["object_ids"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(attached)
                    .collect())
            }
            ("GET", ["tagging", kind, id]) => {
                match (*kind, id.strip_prefix(&format!("{id_prefix}urn:")).unwrap()) {
                    ("tag", "nightly") => {
                        ok(json!({"name": "nightly", "category_id": "urn:openshift-backup"}))
                    }
                    ("tag", name) => {
                        ok(json!({"name": name, "category_id": format!("urn:openshift-{name}")}))
                    }
                    (_, name) => ok(json!({"name": name})),
                }
            }
            _ => Reply::text(400, "unexpected request"),
        }
    }
}

impl VSphere {
    pub fn quirks(&self) -> MutexGuard<'_, Quirks> {
        self.0.lock().unwrap()
    }
}

impl Dialect for VSphere {
    fn objects(&self, _url: &str) -> Vec<Value> {
        vec![infrastructure("VSphere"), credentials(&[SERVER])]
    }

    fn cloud_settings(&self, url: &str) -> Value {
        json!({"vsphere": {"endpoints": {SERVER: url}}})
    }

    fn provider_spec(&self) -> Value {
        provider_spec(SERVER)
    }

    fn provider_id(&self, vm: &Vm) -> String {
        format!("vsphere://{}", vm.uuid())
    }

    fn classify(&self, request: &Request) -> Call {
        match method(request).as_str() {
            "Login" => Call::Login,
            "RetrievePropertiesEx" if texts(request, "obj") == ["view-1"] => Call::FirstPage,
            "ContinueRetrievePropertiesEx" => Call::LaterPage,
            "FindAllByUuid" => Call::Find,
            "PowerOffVM_Task" | "Destroy_Task" => Call::Write,
            _ => Call::Other,
        }
    }

    fn respond(&self, world: &mut World, request: &Request) -> Reply {
        let mut quirks = self.quirks();
        if request.url.path() != "/sdk" {
            return quirks.rest(world, request);
        }
        let session = request
            .header("cookie")
            .trim_start_matches("vmware_soap_session=")
            .trim_matches('"');
        match method(request).as_str() {
            method @ "RetrieveServiceContent" => response(
                method,
                "<returnval><rootFolder>group-d1</rootFolder><propertyCollector>propertyCollector</propertyCollector>\
                 <viewManager>ViewManager</viewManager><about><apiVersion>8.0.3.0</apiVersion></about>\
                 <sessionManager>SessionManager</sessionManager><searchIndex>SearchIndex</searchIndex>\
                 <authorizationManager>AuthorizationManager</authorizationManager></returnval>",
            ),
            "Login" if texts(request, "password") != [PASSWORD] => self.rejected(),
            method @ "Login" => response(method, "<returnval><key>login-1</key></returnval>")
                .header("Set-Cookie", "balancer=1")
                .header(
                    "Set-Cookie",
                    &format!(
                        "vmware_soap_session=\"{}\"; Path=/; HttpOnly",
                        quirks.log_in()
                    ),
                ),
            _ if !quirks.sessions.contains(session) => {
                fault("NotAuthenticated", "The session is not authenticated.")
            }
            method @ "Logout" => {
                quirks.sessions.remove(session);
                response(method, "")
            }
            method => response(method, &quirks.soap(world, request, method)),
        }
    }

    fn throttled(&self) -> Reply {
        Reply::text(503, "").header("Retry-After", "1")
    }

    fn lapsed(&self) -> Reply {
        withheld("NotAuthenticated")
    }

    fn rejected(&self) -> Reply {
        fault("InvalidLogin", &format!("{PASSWORD} is wrong"))
    }

    fn look_alikes(&self) -> Vec<Reply> {
        vec![
            fault(
                "ManagedObjectNotFound",
                "The object has already been deleted",
            ),
            fault(
                "NoPermission",
                "Permission to perform this operation was denied.",
            ),
            fault("NotAuthenticated", "The session is not authenticated."),
            envelope(200, ""),
            response("Logout", ""),
            response("FindAllByUuid", "<returnval/>"),
            response("FindAllByUuid", "<returnval>vm-0</returnval>"),
            Reply::text(200, "<a>".repeat(100_000)),
        ]
    }
}
