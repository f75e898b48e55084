//! Inputs at and past each limit. `tests/benchmark limits` runs them at full size, and measures their time and memory.

use serde_json::{Value, json};

use super::layouts;
use super::saving::*;
use crate::support::dump::{Dump, deleted, list};
use crate::support::objects::{Edit, budget, pod};

const MIB: usize = 1 << 20;

/// The example, and after it a pod with this YAML for its annotations.
fn with_annotations(annotations: &str) -> String {
    format!(
        "{}---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: extra\n  annotations:\n{annotations}",
        yaml()
    )
}

fn aliases(count: usize, of: &str) -> String {
    let uses: String = (0..count)
        .map(|number| format!("    a{number}: *text\n"))
        .collect();
    with_annotations(&format!("    first: &text {of}\n{uses}"))
}

/// An xz file with the size of its dictionary changed, and its header's checksum to match.
fn declaring_dictionary(mut xz: Vec<u8>, code: u8) -> Vec<u8> {
    let (start, checksum) = (12, 12 + 4 * usize::from(xz[12]));
    let filter = xz[start..]
        .windows(2)
        .position(|bytes| bytes == [0x21, 1])
        .unwrap();
    xz[start + filter + 2] = code;
    let mut crc = flate2::Crc::new();
    crc.update(&xz[start..checksum]);
    xz[checksum..checksum + 4].copy_from_slice(&crc.sum().to_le_bytes());
    xz
}

#[test]
fn aliases_are_limited_by_what_they_expand_to_and_not_by_their_number() {
    for count in [150, 5000] {
        assert_eq!(
            from(aliases(count, "short")).report().lines(),
            from(yaml()).report().lines()
        );
    }
    from(gzip(aliases(990, &"x".repeat(MIB / 4)).as_bytes())).fails(2, &["aliases", "64 MiB"]);
}

#[test]
fn one_object_is_limited_in_size_values_and_depth() {
    let text = |length: usize| with_annotations(&format!("    text: {}\n", "x".repeat(length)));
    from(text(2 * MIB)).ok();
    from(text(16 * MIB)).fails(2, &["the object at line", "16 MiB"]);

    let with_data = |kind: &str, data: String| {
        format!(
            "{}{{\"apiVersion\": \"v1\", \"kind\": \"{kind}\", \"metadata\": {{\"name\": \"a\"}}, \"data\": {data}}}",
            list(&objects())
        )
    };
    let zeros = format!("[{}0]", "0,".repeat(300_000));
    from(with_data("Node", zeros.clone())).fails(2, &["250000 values"]);
    // What no check reads is not built in memory.
    from(with_data("ConfigMap", zeros)).ok();
    from(with_data(
        "ConfigMap",
        format!("\"{}\"", "x".repeat(16 * MIB)),
    ))
    .fails(2, &["16 MiB"]);
    let nested = |depth: usize| with_data("Node", "[".repeat(depth) + &"]".repeat(depth));
    from(nested(90)).ok();
    from(nested(110)).fails(2, &["100 levels"]);
}

#[test]
fn an_object_past_a_limit_costs_a_bundle_only_that_file() {
    let mut files = layouts::inspect(&objects());
    let huge = pod("huge", "w").with(json!({"spec": {"args": vec![0; 300_000]}}));
    files.push(file("namespaces/default/core/pods.yaml", huge.to_string()));
    let report = from_folder(&files).report();
    assert!(
        detail(&report, "pods").contains("over the limit"),
        "{report:?}"
    );
    assert_eq!(report.findings().len(), 7);
}

#[test]
fn an_xz_dictionary_is_limited() {
    let (as_of_xz_9, three_gib) = (28, 39);
    let packed = xz(yaml().as_bytes());
    assert_eq!(
        from(declaring_dictionary(packed.clone(), as_of_xz_9)).report(),
        from(yaml()).report()
    );
    from(declaring_dictionary(packed, three_gib)).fails(2, &["dictionary", "128 MiB", "xz -d"]);
}

#[test]
fn archives_and_their_headers_are_limited() {
    let wrap = |bytes: Vec<u8>| tar(&[file("inner.tar", bytes)]);
    let bundle = tar(&layouts::inspect(&objects()));
    from(wrap(wrap(bundle.clone()))).ok();
    from(wrap(wrap(wrap(bundle)))).fails(2, &["3 archives within each other"]);
    from(tar(&[file("a/".repeat(40_000) + "a.yaml", yaml())])).fails(2, &["header", "64 KiB"]);
}

#[test]
fn an_inventory_may_be_larger_than_any_object() {
    let inventory: Value = serde_json::from_slice(&std::fs::read(INVENTORY).unwrap()).unwrap();
    let audit = |inventory: &Value| {
        with_file(
            "--inventory",
            inventory.to_string(),
            &["--from=examples/cluster.yaml"],
        )
    };
    let foreign = |number| json!({"id": format!("id-{number}"), "name": "other", "state": "running", "owned": false, "notes": "x".repeat(10_000)});
    let mut large = inventory.clone();
    large["instances"]
        .as_array_mut()
        .unwrap()
        .extend((0..2000).map(foreign));
    assert_eq!(
        audit(&large).report().findings(),
        audit(&inventory).report().findings()
    );
}

#[test]
fn more_faults_than_there_is_memory_to_report_are_refused() {
    let orphan = |number| json!({"id": format!("id-{number}"), "name": format!("orphan-{number}"), "state": "running", "owned": true});
    let mut dump = Dump::new();
    dump.vms.as_mut().unwrap().extend((0..36_000).map(orphan));
    dump.run(&["audit"])
        .fails(2, &["36000 findings", "640 MiB"]);
}

#[test]
fn among_thousands_of_pods_and_budgets_the_one_that_blocks_is_found() {
    let mut dump = Dump::new().without_cloud().machine(deleted(60));
    for number in 0..2500 {
        let (name, labels) = (format!("db-{number}"), json!({"shard": number.to_string()}));
        let allowed = i32::from(number != 1234);
        dump = dump
            .and(pod(&name, "w").with(json!({"metadata": {"labels": labels}})))
            .and(budget(&name).with(json!({"spec": {"selector": {"matchLabels": labels}}, "status": {"disruptionsAllowed": allowed}})));
    }
    dump.audit().says(
        "stuck-deleting",
        &["Pod default/db-1234 can never be evicted under PodDisruptionBudget default/db-1234 "],
    );
}
