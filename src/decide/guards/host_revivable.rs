use super::definition::{GuardDefinition, Objections, Rule, Test};
use super::revivable::{NO_READY_NODE, OTHER_FAILURE, RELAPSED, REPLACE, test_history};
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::{Guard, HostStage, Kind};

const UNLISTED: Rule = Rule::unknown(
    "host-unread",
    "Let the auditor list BareMetalHosts, as the shipped read role does.",
);
const OTHER_HOST: Rule = Rule::hazard("not-the-recorded-host", REPLACE);
const NOT_PROVISIONED: Rule = Rule::hazard("host-not-provisioned", REPLACE);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::HostRevivable,
    passes_when: "The Machine failed on one missed look-up, and has not relapsed twice. Its BareMetalHost has the recorded UID, names it as its \
        consumer and is `provisioned`. Its Node is Ready, with the same providerID.",
    reads: &[Read::Machine, Read::Nodes, Read::MetalHosts],
    rules: &[
        OTHER_FAILURE,
        UNLISTED,
        OTHER_HOST,
        NOT_PROVISIONED,
        NO_READY_NODE,
        RELAPSED,
    ],
    test: Test::Machine(test),
};

fn test<'a>(cluster: &Cluster<'a>, host: &'a Host<'a>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    test_history(cluster, machine, objections);
    if !cluster.snapshot.has_all(Kind::BareMetalHosts) {
        objections.raise(&UNLISTED, "the BareMetalHosts were not all read");
    }
    let recorded_uid = machine.metal.as_ref().and_then(|claim| claim.uid.as_ref());
    match host
        .own_metal_host()
        .filter(|record| recorded_uid == Some(&record.meta.uid))
    {
        None => objections.raise(
            &OTHER_HOST,
            "no host with the recorded UID names it as its consumer",
        ),
        Some(record) if record.meta.deleted.is_some() => {
            objections.raise(&NOT_PROVISIONED, "its host is being deleted")
        }
        Some(record) if record.stage != HostStage::Provisioned => objections.raise(
            &NOT_PROVISIONED,
            format!("its host is {}", record.state_text()),
        ),
        Some(_) => {}
    }
    if !host
        .node
        .is_some_and(|node| node.ready && node.provider_id == machine.provider_id)
    {
        objections.raise(&NO_READY_NODE, "no Ready Node has the Machine's providerID");
    }
}
