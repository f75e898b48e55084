//! Cluster API's providers: those of the clouds, and Metal3.

use crate::apis::metal::claim::METAL3_MACHINE;
use crate::clouds::{self, Row};
use crate::model::VmFacts;

/// Its hosts are no VMs, and need no credentials.
static METAL3: Row = Row {
    kind: METAL3_MACHINE,
    leaf: None,
    finalizers: &["metal3machine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &[],
    site_fields: &[],
    describe: |_| Ok(VmFacts::default()),
    cloud: None,
};

pub fn rows() -> impl Iterator<Item = &'static Row> {
    let of_clouds = clouds::adapters().filter_map(|adapter| adapter.cluster_api.as_ref());
    of_clouds.chain([&METAL3])
}

/// By the kind of its infrastructure machine, or of its leaf.
pub fn row_of(kind: &str) -> Option<&'static Row> {
    rows().find(|row| row.kind == kind || row.leaf == Some(kind))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::clouds::Described;

    #[test]
    fn what_a_provider_would_delete_and_the_auditor_leaves_is_named() {
        let volumes = json!({"rootVolume": {"sizeGiB": 9}, "additionalBlockDevices": [
            {"name": "etcd", "storage": {"type": "Volume"}}, {"name": "scratch", "storage": {"type": "Local"}},
        ]});
        let extras = json!({"elasticIpPool": {}, "dynamicHostAllocation": {}});
        for (kind, id, spec, expected) in [
            (
                "AWSMachine",
                None,
                extras,
                "its Elastic IP, its dedicated host",
            ),
            ("AWSMachine", None, json!({}), ""),
            (
                "AzureMachine",
                None,
                json!({"dataDisks": [{"nameSuffix": "etcd"}]}),
                "data disk w_etcd",
            ),
            (
                "OpenStackServer",
                None,
                volumes.clone(),
                "volume w-etcd, volume w-root",
            ),
            ("OpenStackServer", Some("made"), volumes, ""),
        ] {
            let object = Described {
                is_leaf: true,
                namespace: "fleet",
                name: "w",
                uid: "",
                owner: "w",
                id,
                spec: &spec,
            };
            let facts = (row_of(kind).unwrap().describe)(&object).unwrap();
            assert_eq!(facts.left_behind.join(", "), expected);
        }
    }
}
