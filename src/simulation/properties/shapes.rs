//! Whatever shape its CRD allows, an object is read. A side field of any other shape costs only that field.

use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::apis::{self, Parsed};
use crate::kube::kinds;
use crate::model::Kind;

/// A value with every field that the schema has.
fn fill(name: &str, schema: &Value) -> Value {
    if let Some(first) = schema["enum"].get(0) {
        return first.clone();
    }
    match (schema["type"].as_str(), name) {
        (Some("object"), _) => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            let more = Some(&schema["additionalProperties"]).filter(|it| it.is_object());
            fields
                .map(|(name, schema)| (name.clone(), fill(name, schema)))
                .chain(more.map(|schema| ("key".to_owned(), fill("key", schema))))
                .collect()
        }
        (Some("array"), _) => json!([fill(name, &schema["items"])]),
        (Some("boolean"), _) => json!(true),
        (Some("integer" | "number") | None, _) => json!(1),
        _ if schema["format"] == "date-time" => json!("2026-01-05T10:00:00Z"),
        (_, "operator") => json!("In"),
        _ => json!("text"),
    }
}

/// Why the object, or what it says of its VM, was not read.
fn fault_in(kind: Kind, object: &Value) -> Option<String> {
    match apis::parse(kind, object) {
        Err(error) => Some(error.to_string()),
        Ok(Some(Parsed::Link(link))) => link.known?.vm.err(),
        Ok(_) => None,
    }
}

fn crd_files(folder: PathBuf) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                crd_files(path)
            } else {
                vec![path]
            }
        })
        .filter(|path| path.to_string_lossy().ends_with(".crd.yaml"))
        .collect()
}

#[test]
fn an_object_with_every_field_of_upstreams_crd_is_read() {
    let Some(folder) = std::env::var_os("LAB_CRDS") else {
        let _ = writeln!(
            std::io::stderr(),
            "SKIPPED the objects that fill upstream's CRDs: LAB_CRDS is not set"
        );
        return;
    };
    let (mut faults, mut count) = (Vec::new(), 0);
    for path in crd_files(folder.into()) {
        let crd: Value = serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        let [group, name] = ["/spec/group", "/spec/names/kind"]
            .map(|it| crd.pointer(it).unwrap().as_str().unwrap());
        let versions = crd["spec"]["versions"].as_array().unwrap();
        for version in versions.iter().filter(|it| it["served"] == true) {
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap());
            let Some(kind) = kinds::of_object(&api_version, name) else {
                continue;
            };
            let mut object = fill("", &version["schema"]["openAPIV3Schema"]);
            (object["apiVersion"], object["kind"]) = (json!(api_version), json!(name));
            object["metadata"] = json!({"name": "cluster", "namespace": "fleet"});
            faults
                .extend(fault_in(kind, &object).map(|why| format!("{name} {api_version}: {why}")));
            count += 1;
        }
    }
    println!("{count} kinds and versions");
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_side_field_of_any_shape_costs_only_itself() {
    let of_any_provider = [
        "addresses",
        "phase",
        "nodeRef",
        "lastUpdated",
        "conditions",
        "v1beta2",
        "deprecated",
        "failureReason",
    ];
    let cases: [(Kind, &[&str]); 7] = [
        (Kind::InfraMachines, &of_any_provider),
        (Kind::BootstrapConfigs, &of_any_provider),
        (
            Kind::ClusterApiMachines,
            &["addresses", "failureReason", "failureMessage"],
        ),
        (
            Kind::Machines,
            &["addresses", "errorReason", "errorMessage", "providerStatus"],
        ),
        (Kind::MachineSets, &["errorMessage"]),
        (Kind::Nodes, &["addresses", "nodeInfo"]),
        (Kind::BareMetalHosts, &["errorMessage", "errorCount"]),
    ];
    for (kind, fields) in cases {
        for field in fields {
            for shape in [
                json!(-7),
                json!("text"),
                json!([[1]]),
                json!({"conditions": 1}),
            ] {
                let object = json!({"kind": "VSphereVM", "metadata": {"name": "w"}, "status": {*field: shape}});
                assert_eq!(fault_in(kind, &object), None, "{object}");
            }
        }
    }
    let status = json!({"phase": {"step": 1}, "failureMessage": "no room"});
    let object = json!({"kind": "OtherMachine", "metadata": {"name": "w"}, "status": status});
    let Ok(Some(Parsed::Link(link))) = apis::parse(Kind::InfraMachines, &object) else {
        panic!("it was not read");
    };
    assert_eq!(link.statements[0].words, "no room");
}
