use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use super::life::{self, ADDRESS_IN_USE, ELSEWHERE, NODE_READY, OTHER_VM, PORT_UP, TOO_MANY};
use crate::decide::join::{Cluster, Host, Target, Vm};
use crate::decide::reads::declared::Read;
use crate::model::Action;
use crate::model::time::human;
use crate::model::{Age, Cleanup, Guard, Key, Node, Provider};

pub(super) const NOT_KNOWN_GONE: Rule = Rule::unknown(
    "not-known-gone",
    "Make the cloud readable, so that it can confirm that the VM is gone.",
);
pub(super) const NAMESAKE: Rule = Rule::hazard(
    "vm-has-its-name",
    "Find out in the cloud whether that VM is this host under a new id.",
)
.with_vm();
pub(super) const NAME_UNCHECKED: Rule = Rule::unknown(
    "name-unchecked",
    "Wait for the cloud to answer a search by name.",
);
pub(super) const IN_FLIGHT: Rule =
    Rule::unknown("create-in-flight", "Wait until the Machine is old enough.");
pub(super) const PORTS_UNLISTED: Rule = Rule::unknown(
    "ports-unlisted",
    "Wait for the cloud to list its ports again.",
);
const REFERENCED: Rule = Rule::hazard(
    "machine-names-node",
    "Repair or delete that Machine first. A health check deletes a Machine whose Node has gone.",
);
const STILL_ATTACHED: Rule = Rule::hazard(
    "leftover-attached",
    "Check that the VM is gone, and not only out of the credentials' sight. If it is gone, detach or delete the leftover.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Gone,
    passes_when: "No scope has the VM, and none that could have it is in an outage. A direct look-up got the cloud's own not-found. No VM shares an identifier with the host, \
                  no kubelet that does still reports, and no such port is up. With no id, the Machine is also too old for a create to be in flight, except for `replace`.",
    reads: &[
        Read::Lists,
        Read::Machine,
        Read::Nodes,
        Read::Vm,
        Read::Namesakes,
        Read::Lookalikes,
        Read::Leftovers,
        Read::Witness,
    ],
    rules: &[
        NOT_KNOWN_GONE,
        NAMESAKE,
        NAME_UNCHECKED,
        ELSEWHERE,
        NODE_READY,
        OTHER_VM,
        PORT_UP,
        PORTS_UNLISTED,
        ADDRESS_IN_USE,
        TOO_MANY,
        REFERENCED,
        IN_FLIGHT,
        STILL_ATTACHED,
    ],
    test: Test::Anything(test),
};

pub(super) fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (cluster, target) = (case.cluster, case.target);
    let is_absent = match target {
        // What says that it lives all the same is an objection of its own, below.
        Target::Machine(host) => host.vm_is_absent() || host.is_out_of_sight,
        Target::Node(node) => matches!(cluster.vm_of_stray(node), Vm::Absent),
        Target::Vm(..) | Target::HealthCheck(_) => false,
        Target::Leftovers { cleanup, .. } => target.scopes(cluster).iter().any(|view| {
            !view.shows(&cleanup.instance)
                && view
                    .doubt_about(&Key::Id(cleanup.instance.clone()))
                    .is_none()
        }),
    };
    if !is_absent {
        objections.raise(&NOT_KNOWN_GONE, "the VM is not known to be gone");
    }
    match target {
        Target::Machine(host) => {
            test_name(case, host.machine.vm.provider, objections);
            life::test_other_locations(cluster, host, objections);
            test_life(case, objections);
            // The controller itself sees to the VM of a Machine that is only deleted.
            if case.action != Action::Replace {
                test_create_in_flight(cluster, host, objections);
            }
        }
        Target::Node(node) => {
            test_name(case, cluster.provider_of(node), objections);
            test_life(case, objections);
            test_references(case, node, objections);
        }
        Target::Leftovers {
            cleanup,
            is_vm_known_deleted: false,
            ..
        } => test_attachments(case, cleanup, objections),
        // The leftovers belong to one VM that the auditor deleted, and only that VM's absence matters.
        Target::Leftovers { .. } | Target::Vm(..) | Target::HealthCheck(_) => {}
    }
}

/// A cleanup has no second sighting, so it must not take a VM that has only gone out of sight for a deleted one.
fn test_attachments(case: &Case<'_>, cleanup: &Cleanup, objections: &mut Objections<'_>) {
    let resources = case
        .target
        .scopes(case.cluster)
        .into_iter()
        .flat_map(|view| view.inventory.resources.iter());
    for resource in resources.filter(|resource| cleanup.resources.contains(&resource.id)) {
        if resource.attached_to.as_ref() == Some(&cleanup.instance) {
            objections.raise_about(
                &STILL_ATTACHED,
                &resource.id,
                format!("{} is still attached to it", resource.name),
            );
        }
    }
}

/// A VM that was restored or moved can come back under a new id.
fn test_name(case: &Case<'_>, provider: Option<Provider>, objections: &mut Objections<'_>) {
    let name = case.target.vm_name();
    for vm in case.cluster.namesakes(provider, name) {
        objections.raise_about(&NAMESAKE, &vm.id, format!("VM {} has its name", vm.id));
    }
    for view in case.target.scopes(case.cluster) {
        if let Some(doubt) = case.target.doubt_about(view, &Key::Name(name.to_owned())) {
            objections.raise(&NAME_UNCHECKED, doubt);
        }
    }
}

fn test_life(case: &Case<'_>, objections: &mut Objections<'_>) {
    let matches = case.target.matches(case.cluster);
    life::test_kubelets(&matches, None, objections);
    life::test_any_vm(&matches, objections);
    let scopes = case.target.scopes(case.cluster);
    if scopes
        .iter()
        .any(|view| view.inventory.has_lost_its_ports())
    {
        objections.raise(
            &PORTS_UNLISTED,
            "the ports were not listed, and one may be up on the VM",
        );
    }
}

fn test_references(case: &Case<'_>, node: &Node, objections: &mut Objections<'_>) {
    for host in case.target.hosts_like_it(case.cluster) {
        let machine = host.machine;
        if machine
            .node_ref
            .as_ref()
            .is_some_and(|linked| linked.name == node.meta.name)
        {
            let path = machine.meta.path();
            objections.raise_about(
                &REFERENCED,
                &path,
                format!("the nodeRef of Machine {path} names it"),
            );
        }
    }
}

fn test_create_in_flight(cluster: &Cluster<'_>, host: &Host<'_>, objections: &mut Objections<'_>) {
    let created = host.machine.meta.created;
    let is_settled = created.is_some() && cluster.is_older(created, Age::CREATE_IN_FLIGHT);
    if host.vm_id.is_none() && !is_settled {
        let wait = human(cluster.policy.age(Age::CREATE_IN_FLIGHT));
        objections.raise(
            &IN_FLIGHT,
            format!("no id was recorded and the Machine is under {wait} old, so a create may be in flight"),
        );
    }
}
