use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use super::ours::was_made_by;
use crate::decide::reads::declared::Read;
use crate::model::{Action, Guard};

const NOT_ITS_SCOPE: Rule = Rule::hazard(
    "credentials-not-bound",
    "In the config, discover each Cluster's credentials, or list this namespace beside the auditor's own.",
);
const NOT_PROVABLY_ITS: Rule = Rule::hazard(
    "shared-credentials",
    "Check that the VM is this Machine's, and delete it by hand. The auditor then finishes the rest.",
).with_vm();

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::WithinNamespace,
    passes_when: "The VM is looked for with credentials that serve the Machine's own Cluster. To delete it with credentials that other namespaces \
                  can use too, the VM itself records that it was made for this namespace's object. No waiver applies, since the namespace's owner could write one.",
    reads: &[Read::Machine, Read::Vm],
    rules: &[NOT_ITS_SCOPE, NOT_PROVABLY_ITS],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let Some(host) = case.target.host() else {
        return objections.raise(&NOT_ITS_SCOPE, "it has no Machine");
    };
    let machine = host.machine;
    let scope = case
        .cluster
        .scope_of(host)
        .and_then(|view| view.inventory.scope.as_ref());
    let Some(scope) = scope
        .filter(|scope| scope.cluster().is_some() && scope.cluster() == machine.workload_cluster())
    else {
        return objections.raise(&NOT_ITS_SCOPE, "no credentials are bound to its Cluster");
    };
    let is_made_for_it = host
        .seen()
        .is_some_and(|seen| was_made_by(seen.instance, machine));
    if case.action == Action::DeleteInstance && scope.is_shared() && !is_made_for_it {
        objections.raise(
            &NOT_PROVABLY_ITS,
            "other namespaces share its credentials, and nothing on the VM names this one",
        );
    }
}
