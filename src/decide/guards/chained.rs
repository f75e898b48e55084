use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{NextPart, next_part};
use crate::decide::reads::declared::Read;
use crate::model::{Action, Chain, ClusterState, Defect, Guard, Part};

const UNREAD: Rule = Rule::unknown(
    "chain-unread",
    "The report's sources say which list failed. Grant it, or wait for the API server.",
);
const NOT_OWNED: Rule = Rule::hazard(
    "part-not-owned",
    "Find out which Machine owns that object. The auditor follows a reference only if an owner reference confirms it.",
);
const IDS_DISAGREE: Rule = Rule::hazard(
    "ids-disagree",
    "Find out in the cloud which VM belongs to this Machine, and finish by hand.",
)
.with_vm();
const MOVING: Rule = Rule::hazard(
    "being-moved",
    "Finish the move. The VM now belongs to the other management cluster.",
);
const IN_POOL: Rule = Rule::hazard(
    "in-pool",
    "Act on the cloud's group, which the Machine only mirrors.",
);
const CLUSTER_MISSING: Rule = Rule::hazard(
    "cluster-missing",
    "Check that no other management cluster has the Cluster, then delete the VM by hand.",
)
.with_vm();
const LEAF_NOT_DELETING: Rule = Rule::hazard(
    "leaf-not-deleting",
    "Clear what holds the deletion at an earlier step, or bring the provider back. Until then the provider could make the VM again.",
);
const NO_NEXT_PART: Rule = Rule::hazard(
    "part-not-ours-to-move",
    "Read that object's conditions, and the log of the controller that acts on it.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Chained,
    passes_when: "The Machine, its infrastructure machine and any OpenStackServer or VSphereVM were all read, belong to a known provider, own each other by UID and record the same VM. \
                  None is marked for `clusterctl move` or belongs to a pool. To delete the VM, the provider's object is being deleted and the Cluster exists. \
                  To remove a finalizer, its object is being deleted, or no controller will ever delete it.",
    reads: &[Read::Machine],
    rules: &[
        UNREAD,
        NOT_OWNED,
        IDS_DISAGREE,
        MOVING,
        IN_POOL,
        CLUSTER_MISSING,
        LEAF_NOT_DELETING,
        NO_NEXT_PART,
    ],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let Some((machine, chain)) = case
        .target
        .host()
        .and_then(|host| Some((host.machine, host.machine.chain()?)))
    else {
        return objections.raise(&UNREAD, "its provider is not one that the auditor knows");
    };
    for (defect, detail) in &chain.defects {
        let rule = match defect {
            Defect::Unread => &UNREAD,
            Defect::NotOwned => &NOT_OWNED,
            Defect::IdsDisagree => &IDS_DISAGREE,
            Defect::Moving => &MOVING,
            Defect::InPool => &IN_POOL,
        };
        objections.raise(rule, detail);
    }
    match (case.action, next_part(machine, chain)) {
        (Action::DeleteInstance, _) => test_leaf(chain, objections),
        (Action::ReleaseFinalizer, NextPart::Wait(why)) => objections.raise(&NO_NEXT_PART, why),
        _ => {}
    }
}

fn test_leaf(chain: &Chain, objections: &mut Objections<'_>) {
    if chain.cluster == ClusterState::Missing {
        objections.raise(
            &CLUSTER_MISSING,
            "its Cluster is gone, as after a move or a restore",
        );
    }
    if !chain.leaf().is_some_and(Part::is_deleting) {
        let leaf = chain
            .leaf()
            .map_or("the object that guards the VM".to_owned(), Part::title);
        objections.raise(&LEAF_NOT_DELETING, format!("{leaf} is not being deleted"));
    }
}
