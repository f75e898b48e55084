use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::declared::Read;
use crate::model::Action;
use crate::model::text;
use crate::model::{Guard, Objection};

const BY_HAND: &str = "The control plane is left to a person. Remove a host of it only by the procedure for replacing an etcd member.";
const MACHINE: Rule = Rule::hazard("control-plane-machine", BY_HAND);
const NAME: Rule = Rule::hazard("control-plane-name", BY_HAND);
const TAG: Rule = Rule::hazard("control-plane-tag", BY_HAND);
const ROLE: Rule = Rule::hazard("control-plane-node", BY_HAND);

const WORKERS_REMAIN: Rule = Rule::hazard(
    "workers-remain",
    "Finish the Cluster's workers first, since their drains need its control plane.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NotControlPlane,
    passes_when: "There is no sign of the control plane in the Machine's labels or owner, the Node's role, or the VM's name or tags. \
        A person, and no daemon, may revive a control-plane Machine, and may finish one whose whole Cluster is being deleted, after its workers.",
    reads: &[Read::Machine, Read::Namespace, Read::Nodes, Read::Vm],
    rules: &[MACHINE, NAME, TAG, ROLE, WORKERS_REMAIN],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (cluster, target) = (case.cluster, case.target);
    let persons_own = target
        .host()
        .filter(|host| host.machine.control_plane && cluster.is_in_a_persons_hands(&host.object()));
    match persons_own {
        Some(_) if case.action == Action::Revive => return,
        Some(host) if case.action.ends_a_deletion() && cluster.is_cluster_going(host) => {
            let workers = cluster
                .reported_hosts()
                .filter(|other| !other.machine.control_plane);
            let names = text::list(workers.map(|worker| &worker.machine.meta.name));
            if !names.is_empty() {
                objections.raise(
                    &WORKERS_REMAIN,
                    format!("its Cluster still has the worker {names}"),
                );
            }
            return;
        }
        Some(_) | None => {}
    }
    if target
        .host()
        .is_some_and(|host| host.machine.control_plane && cluster.is_cluster_going(host))
    {
        return objections.add(Objection {
            remedy: "Its Cluster is being deleted, so a person may finish it with machine-auditor fix, after the workers.".into(),
            ..objections.about_target(&MACHINE, "it is a control-plane Machine")
        });
    }
    let vm = target.seen().map(|seen| seen.instance);
    let says_so = |name: &str| {
        let own_part = name.strip_prefix(cluster.name.as_str()).unwrap_or(name);
        own_part.split(['-', '.']).any(|word| word == "master")
            || own_part.contains("control-plane")
    };
    if target.host().is_some_and(|host| host.machine.control_plane) {
        objections.raise(&MACHINE, "it is a control-plane Machine");
    }
    if says_so(target.vm_name()) || vm.is_some_and(|vm| says_so(&vm.name)) {
        objections.raise(&NAME, "its name is that of a control-plane host");
    }
    if vm.is_some_and(|vm| vm.control_plane) {
        objections.raise(&TAG, "its VM is tagged as control plane");
    }
    for node in target
        .nodes(cluster)
        .into_iter()
        .filter(|node| node.control_plane)
    {
        objections.raise_about(&ROLE, &node.meta.name, "its Node has a control-plane role");
    }
}
