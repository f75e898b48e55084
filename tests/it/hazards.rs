//! Ordinary situations that look safe to a careless guard.

use serde_json::{Value, json};

use crate::support::dump::{Dump, deleted, drained};
use crate::support::objects::*;

const HOLD: &str = "machine-auditor.io/hold";

/// Nothing keeps `w`'s VM from being deleted.
fn ripe(dump: Dump) -> Dump {
    dump.machine(deleted(30)).machine(drained()).node(cordoned())
}

#[test]
fn a_hold_ends_only_at_a_full_rfc_3339_time() {
    let with_hold = |value: &str| ripe(Dump::new()).machine(annotated(HOLD, value)).audit().fixes();
    let no_times = [
        "20240517",
        "03981105",
        "2026-01-05",
        "2026-01-05 09:00:00",
        "2026-01-05T09:00:00",
        "2026-01-05T09Z",
        "20260105T090000Z",
    ];
    for value in no_times.into_iter().chain(["2026-01-05T09:00Z", "2026-01-05T10:00:01Z", "2026-01-05T09:30:00-01:00"])
    {
        assert_eq!(with_hold(value), ["w delete-instance held no-hold"], "{value}");
    }
    for value in ["2026-01-05T10:00:00Z", "2026-01-05T10:59:59.5+01:00"] {
        assert_eq!(with_hold(value), ["w delete-instance ready"], "{value}");
    }
}

fn pinned_volume(key: &str, value: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "data"},
        "spec": {"csi": {"driver": "example.com"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}},
        "status": {"phase": "Bound"},
    })
}

#[test]
fn a_local_volume_is_found_by_any_name_of_a_host_whose_node_is_gone() {
    let unbound = pinned_volume("kubernetes.io/hostname", "db-1").with(json!({"status": {"phase": "Released"}}));
    for addresses in [json!([{"type": "Hostname", "address": "db-1"}]), json!([])] {
        let status = json!({"status": {"nodeRef": {"name": "db-1.corp.example"}, "addresses": addresses}});
        let report = ripe(Dump::new()).without("Node").machine(status).and(unbound.clone()).audit();
        assert_eq!(report.fixes(), ["w delete-instance held no-data"]);
    }
}
