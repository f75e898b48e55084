use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use super::life::{self, ADDRESS_IN_USE, ELSEWHERE, NODE_READY, OTHER_VM, PORT_UP, TOO_MANY};
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::{ClusterState, Guard, Reason, State};

const NO_SUCCESSOR: Rule = Rule::hazard(
    "no-successor",
    "Nothing would make another Machine. Put its MachineSet right first, or save the Machine and delete it by hand.",
);
const MAY_LIVE: Rule = Rule::hazard(
    "vm-may-live",
    "Look at the VM in the cloud. Only one that is gone, powered off or in error is replaced.",
)
.with_vm();
const WOULD_FAIL: Rule = Rule::hazard(
    "next-would-fail",
    "Put right what the error names first. If you already have, waive this.",
)
.waivable();

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Replaceable,
    passes_when: "The Machine's MachineSet exists, is not paused, and would make another. Any VM of it is powered off or in error, and nothing that shares an identifier with it shows a sign of life. \
        Unless it once had a Node, or a younger Machine of the MachineSet is healthy, two more things hold. It did not fail for a reason that the next would meet too, \
        such as a quota or its spec, and it is not itself a replacement that never worked.",
    reads: &[
        Read::Lists,
        Read::Machine,
        Read::MachineSet,
        Read::Nodes,
        Read::Vm,
        Read::Lookalikes,
    ],
    rules: &[
        NO_SUCCESSOR,
        MAY_LIVE,
        WOULD_FAIL,
        NODE_READY,
        OTHER_VM,
        ELSEWHERE,
        PORT_UP,
        ADDRESS_IN_USE,
        TOO_MANY,
    ],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    let Some(host) = case.target.host() else {
        return objections.raise(&NO_SUCCESSOR, "it is no Machine");
    };
    if let Some(why) = why_no_successor(cluster, host) {
        objections.raise(&NO_SUCCESSOR, why);
    }
    if let Some(why) = why_next_would_fail(cluster, host, case.reason) {
        objections.raise(&WOULD_FAIL, why);
    }
    // With no VM in sight, the guard `gone` looks for signs of life.
    if let Some(seen) = host.seen() {
        if !seen.is_powered_off() && seen.state() != State::Error {
            objections.raise(
                &MAY_LIVE,
                format!("the VM is {}", seen.instance.state_text()),
            );
        }
        let matches = cluster.matches_of_host(host);
        life::test_kubelets(&matches, None, objections);
        life::test_living_vms(&matches, objections);
        life::test_other_locations(cluster, host, objections);
    }
}

fn why_no_successor(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<String> {
    let machine = host.machine;
    let Some(name) = &machine.owner else {
        return Some("no MachineSet owns it".to_owned());
    };
    let mut sets = cluster.snapshot.machine_sets.iter();
    let Some(set) = sets.find(|set| {
        set.api == machine.api()
            && set.meta.namespace == machine.meta.namespace
            && set.meta.name == *name
    }) else {
        return Some(format!(
            "its owner, {name}, is not among the MachineSets that were read"
        ));
    };
    let members = cluster.members_of(&machine.meta.namespace, name);
    let living = members
        .iter()
        .filter(|member| !member.machine.is_deleting())
        .count();
    if set.meta.deleted.is_some()
        || machine
            .chain()
            .is_some_and(|chain| chain.cluster != ClusterState::Living)
    {
        Some(format!("MachineSet {name} is on its way out"))
    } else if let Some(said) = set.hold.as_ref().or(set.refusal.as_ref()) {
        Some(format!(
            "MachineSet {name} makes no Machine now: {}",
            said.quote()
        ))
    } else if living > set.wanted as usize {
        Some(format!("MachineSet {name} has more Machines than it wants"))
    } else {
        None
    }
}

fn why_next_would_fail(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    reason: Option<Reason>,
) -> Option<String> {
    let machine = host.machine;
    let siblings = cluster.members_of(&machine.meta.namespace, machine.owner.as_ref()?);
    let is_proof = |sibling: &&Host<'_>| {
        sibling.is_well() && sibling.machine.meta.created > machine.meta.created
    };
    if machine.node_ref.is_some() || siblings.iter().any(is_proof) {
        return None;
    }
    if let Some(reason) = reason
        .filter(|reason| !matches!(reason, Reason::HostDown | Reason::Spot | Reason::CloudBusy))
    {
        return Some(format!(
            "it failed for the reason {reason}, which the next Machine would meet too"
        ));
    }
    let replacements = cluster.replacements();
    let earlier = replacements.iter().find(|it| {
        it.successor
            .is_some_and(|successor| std::ptr::eq(successor.machine, machine))
    })?;
    Some(format!(
        "it replaced Machine {}, and has never worked either",
        earlier.name
    ))
}
