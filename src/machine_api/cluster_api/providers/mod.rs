//! The table of Cluster API's providers: each one's objects, what they say of a VM, and how it finds its credentials.

mod aws;
mod azure;
mod finder;
mod gcp;
mod kubevirt;
mod nutanix;
mod openstack;
mod row;
mod vsphere;

pub use finder::{Finder, GIVE_OWN, INFRASTRUCTURE_GROUP, Login};
pub use row::{CloudRow, Described, Place, Row, site_of};

use crate::machine_api::metal::claim::METAL3_MACHINE;
use crate::model::VmFacts;

/// Its hosts are no VMs, and need no credentials.
const METAL3: Row = Row {
    kind: METAL3_MACHINE,
    leaf: None,
    finalizers: &["metal3machine.infrastructure.cluster.x-k8s.io"],
    claim_finalizer: None,
    id_fields: &[],
    site_fields: &[],
    describe: |_| Ok(VmFacts::default()),
    cloud: None,
};

pub static TABLE: [&Row; 8] = [
    &aws::ROW,
    &azure::ROW,
    &gcp::ROW,
    &vsphere::ROW,
    &openstack::ROW,
    &nutanix::ROW,
    &kubevirt::ROW,
    &METAL3,
];

/// By the kind of its infrastructure machine, or of its leaf.
pub fn row_of(kind: &str) -> Option<&'static Row> {
    TABLE
        .into_iter()
        .find(|row| row.kind == kind || row.leaf == Some(kind))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
