//! Kubernetes objects in memory, for tests whose subject is a cloud. It has no roles, no admission and no pages.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::objects::Edit;
use super::server::{Reply, Request, Server};

/// Each group, with its version.
const GROUPS: [(&str, &str); 7] = [
    ("apps", "v1"),
    ("certificates.k8s.io", "v1"),
    ("config.openshift.io", "v1"),
    ("coordination.k8s.io", "v1"),
    ("machine.openshift.io", "v1beta1"),
    ("policy", "v1"),
    ("storage.k8s.io", "v1"),
];
const MACHINE_API: [(&str, &str); 2] = [("Machine", "machines"), ("MachineSet", "machinesets")];

/// The resource, the namespace and the name.
type Key = (String, String, String);

#[derive(Default)]
struct Store {
    objects: BTreeMap<Key, Value>,
    version: u64,
}

pub fn serve() -> Server {
    let store = Mutex::new(Store::default());
    Server::start(move |request| store.lock().unwrap().answer(request))
}

fn status(code: u16, reason: &str) -> Reply {
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason});
    Reply::json(code, status)
}

fn now() -> Value {
    jiff::Timestamp::now().strftime("%FT%TZ").to_string().into()
}

fn discover(group: &str, wants_resources: bool) -> Reply {
    let Some((_, version)) = GROUPS.iter().find(|(known, _)| *known == group) else {
        return status(404, "NotFound");
    };
    let group_version = format!("{group}/{version}");
    if !wants_resources {
        let versions = [json!({"groupVersion": group_version, "version": version})];
        return Reply::json(200, json!({"name": group, "versions": versions}));
    }
    let resource = |(kind, name)| json!({"kind": kind, "name": name, "singularName": "", "namespaced": true, "verbs": []});
    let resources = MACHINE_API.map(resource);
    Reply::json(
        200,
        json!({"groupVersion": group_version, "resources": resources}),
    )
}

fn is_selected(object: &Value, selector: Option<&str>) -> bool {
    let Some((field, wanted)) = selector.and_then(|selector| selector.split_once('=')) else {
        return true;
    };
    let pointer = format!("/{}", field.trim_end_matches('!').replace('.', "/"));
    object
        .pointer(&pointer)
        .is_some_and(|value| value == wanted)
        != field.ends_with('!')
}

/// None if one of its tests fails. As in Kubernetes, a test for null passes on a field that is absent.
fn apply_json_patch(mut object: Value, operations: &Value) -> Option<Value> {
    for operation in operations.as_array()? {
        let path = operation["path"].as_str()?;
        if operation["op"] == "test" {
            if *object.pointer(path).unwrap_or(&Value::Null) != operation["value"] {
                return None;
            }
            continue;
        }
        let (parent, key) = path.rsplit_once('/')?;
        let key = key.replace("~1", "/").replace("~0", "~");
        match (operation["op"].as_str()?, object.pointer_mut(parent)?) {
            ("add", Value::Object(fields)) => drop(fields.insert(key, operation["value"].clone())),
            ("remove", Value::Object(fields)) => drop(fields.remove(&key)?),
            ("remove", Value::Array(items)) => drop(items.remove(key.parse().ok()?)),
            other => panic!("{other:?}"),
        }
    }
    Some(object)
}

impl Store {
    fn answer(&mut self, request: &Request) -> Reply {
        let segments = request.segments();
        let path = match segments.as_slice() {
            ["apis", group] => return discover(group, false),
            ["apis", group, _] => return discover(group, true),
            ["api", _, path @ ..] | ["apis", _, _, path @ ..] => path,
            _ => return status(404, "NotFound"),
        };
        let (namespace, path) = match path {
            ["namespaces", namespace, path @ ..] if !path.is_empty() => (*namespace, path),
            _ => ("", path),
        };
        let key = |name: &str| (path[0].to_owned(), namespace.to_owned(), name.to_owned());
        match (request.method.as_str(), path) {
            ("POST", ["selfsubjectaccessreviews"]) => {
                Reply::json(201, json!({"status": {"allowed": true}}))
            }
            ("POST", ["selfsubjectreviews"]) => {
                Reply::json(201, json!({"status": {"userInfo": {"username": "admin"}}}))
            }
            ("POST", [_]) => {
                let object = request.json();
                let uid = uuid::Uuid::from_u128(fastrand::u128(..)).to_string();
                let name = object["metadata"]["name"].as_str().unwrap_or(&uid);
                self.create(key(name), &uid, object.clone())
            }
            ("GET", [resource]) => {
                let selector = request.query("fieldSelector");
                let items =
                    self.objects
                        .iter()
                        .filter(|((its_resource, its_namespace, _), object)| {
                            its_resource == resource
                                && ["", its_namespace].contains(&namespace)
                                && is_selected(object, selector.as_deref())
                        });
                let items: Vec<&Value> = items.map(|(_, object)| object).collect();
                Reply::json(200, json!({"metadata": {}, "items": items}))
            }
            (_, [_, name, ..]) => self.answer_about(key(name), request),
            _ => status(405, "MethodNotAllowed"),
        }
    }

    fn create(&mut self, key: Key, uid: &str, mut object: Value) -> Reply {
        use base64::prelude::{BASE64_STANDARD, Engine};
        if self.objects.contains_key(&key) {
            return status(409, "AlreadyExists");
        }
        if let Some(Value::Object(plain)) = object.as_object_mut().unwrap().remove("stringData") {
            for (name, text) in plain {
                object["data"][name] = BASE64_STANDARD.encode(text.as_str().unwrap()).into();
            }
        }
        let metadata =
            json!({"name": key.2, "uid": uid, "generation": 1, "creationTimestamp": now()});
        self.save(key, object.with(json!({"metadata": metadata})))
    }

    fn answer_about(&mut self, key: Key, request: &Request) -> Reply {
        let Some(mut object) = self.objects.get(&key).cloned() else {
            return status(404, "NotFound");
        };
        let body = request.json();
        let stated =
            [&body["metadata"], &body["preconditions"]].map(|part| &part["resourceVersion"]);
        if stated
            .iter()
            .any(|version| !version.is_null() && **version != object["metadata"]["resourceVersion"])
        {
            return status(409, "Conflict");
        }
        if request.method == "GET" || request.query("dryRun").is_some() {
            return Reply::json(200, object);
        }
        match request.method.as_str() {
            "PUT" => object = body,
            "DELETE" => object["metadata"]["deletionTimestamp"] = now(),
            _ if body.is_object() => object = object.with(body),
            _ => match apply_json_patch(object, &body) {
                Some(patched) => object = patched,
                None => return status(422, "Invalid"),
            },
        }
        self.save(key, object)
    }

    fn save(&mut self, key: Key, mut object: Value) -> Reply {
        self.version += 1;
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = self.version.to_string().into();
        if metadata.get("deletionTimestamp").is_some()
            && metadata.pointer("/finalizers/0").is_none()
        {
            self.objects.remove(&key);
        } else {
            self.objects.insert(key, object.clone());
        }
        Reply::json(200, object)
    }
}
