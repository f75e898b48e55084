use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::life::{self, ADDRESS_IN_USE, OTHER_VM, PORT_UP, TOO_MANY};
use crate::decide::join::{Cluster, Host, Metal};
use crate::decide::reads::declared::Read;
use crate::model::{Guard, HostStage, Kind, Machine, MetalHost};

const BY_HAND: &str =
    "Confirm at the server that it is off, or wiped, before you remove the finalizer by hand.";
const UNLISTED: Rule = Rule::unknown(
    "hosts-unlisted",
    "Let the auditor list BareMetalHosts in every namespace, as the shipped read role does.",
);
const STILL_NAMED: Rule = Rule::hazard(
    "host-names-machine",
    "Let the controller release the host. Never clear a host's consumerRef by hand.",
);
const UNIDENTIFIED: Rule = Rule::unknown("former-host-unknown", BY_HAND);
const NOT_WIPED: Rule = Rule::hazard("former-host-may-run", BY_HAND);
const NODE_READY: Rule = Rule::hazard(
    "host-node-ready",
    "Find out which server that Node is on now.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::HostReleased,
    passes_when: "A whole list of BareMetalHosts has none that names the Machine as its consumer or owner. Its former host, by UID, is available, \
        free of errors, wiped and off, or has been provisioned for another since the deletion. No kubelet that shares an identifier with it still reports.",
    reads: &[Read::Machine, Read::Nodes, Read::MetalHosts],
    rules: &[
        UNLISTED,
        STILL_NAMED,
        UNIDENTIFIED,
        NOT_WIPED,
        NODE_READY,
        ADDRESS_IN_USE,
        OTHER_VM,
        PORT_UP,
        TOO_MANY,
    ],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &Cluster<'a>, host: &'a Host<'a>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    if !cluster.snapshot.has_all(Kind::BareMetalHosts) {
        objections.raise(&UNLISTED, "the BareMetalHosts were not all read");
    }
    for record in cluster
        .snapshot
        .metal_hosts
        .iter()
        .filter(|record| names(record, machine))
    {
        objections.raise_about(
            &STILL_NAMED,
            &record.meta.name,
            format!("host {} still names it", record.meta.name),
        );
    }
    // Metal3's providerID has only the host's name, so the ledger learns its UID while the two are linked.
    let learned_uid = || {
        cluster
            .memory
            .record(&machine.meta.key())?
            .learned_id
            .as_ref()
    };
    let claimed_uid = machine.metal.as_ref().and_then(|claim| claim.uid.as_ref());
    let recorded_uid = claimed_uid.or_else(learned_uid);
    match host.metal {
        Some(Metal::Reassigned(former)) if recorded_uid == Some(&former.meta.uid) => {
            if !is_wiped_and_off(former) && !was_provisioned_again(former, machine) {
                objections.raise(
                    &NOT_WIPED,
                    format!(
                        "its former host is {}, and is not known to be wiped and to stay off",
                        former.state_text()
                    ),
                );
            }
        }
        _ => objections.raise(
            &UNIDENTIFIED,
            "no released host has the UID that the Machine recorded",
        ),
    }
    let matches = cluster.matches_of_host(host);
    for matched in matches
        .nodes
        .iter()
        .filter(|matched| matched.found.kubelet_reports())
    {
        let name = &matched.found.meta.name;
        life::raise(
            &NODE_READY,
            matched,
            name,
            format!("the kubelet of Node {name} still reports"),
            objections,
        );
    }
    life::test_living_vms(&matches, objections);
}

/// By name alone, whatever the kind: any likeness holds the fix.
fn names(record: &MetalHost, machine: &Machine) -> bool {
    let namespace = &machine.meta.namespace;
    let mut names: Vec<String> = machine.links().into_iter().map(|link| link.name).collect();
    names.push(machine.meta.name.clone());
    let is_consumer = record
        .consumer
        .as_ref()
        .is_some_and(|consumer| consumer.namespace == *namespace && names.contains(&consumer.name));
    is_consumer
        || (record.meta.namespace == *namespace
            && names.iter().any(|name| record.owners.contains(name)))
}

/// `available` alone does not show that the old system has stopped, or that it cannot boot again.
fn is_wiped_and_off(former: &MetalHost) -> bool {
    let was_wiped = former.is_wiped_between_uses && former.deprovisioning_began.is_some();
    let stays_off = former.power() == Some(false) && !former.wanted_on;
    former.stage == HostStage::Available && former.error.is_none() && was_wiped && stays_off
}

fn was_provisioned_again(former: &MetalHost, machine: &Machine) -> bool {
    let began_since = former
        .provisioning_began
        .zip(machine.meta.deleted)
        .is_some_and(|(began, deleted)| began > deleted);
    former.stage == HostStage::Provisioned && former.consumer.is_some() && began_since
}
