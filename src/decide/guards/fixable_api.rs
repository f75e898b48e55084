use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Target;
use crate::decide::reads::declared::Read;
use crate::model::Guard;

const NO_FIXES: Rule = Rule::hazard("api-has-no-fixes", "Follow the finding's advice by hand.");

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::FixableApi,
    passes_when: "The object belongs to OpenShift's Machine API. Or the fix finishes the deletion of a Cluster API Machine, in a namespace that the config lists under `clusterApi.fix`.",
    reads: &[Read::Machine, Read::Nodes],
    rules: &[NO_FIXES],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    match case.target {
        Target::Machine(host)
            if cluster.policy.may_finish(host.machine) && case.action.ends_a_deletion() => {}
        Target::Vm(view, _) if view.is_of_one_cluster() => {
            objections.raise(&NO_FIXES, "it was found with a Cluster's credentials")
        }
        target => {
            let api = match target {
                Target::Node(node) => node.api(),
                _ => target.host().map(|host| host.machine.api()),
            };
            if let Some(api) = api.filter(|api| !api.is_openshift()) {
                objections.raise(&NO_FIXES, format!("it belongs to {}", api.row().title));
            } else if cluster.snapshot.is_workload() {
                objections.raise(&NO_FIXES, "it belongs to a workload cluster");
            }
        }
    }
}
