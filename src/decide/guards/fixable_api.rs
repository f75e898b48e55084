use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Target;
use crate::decide::reads::declared::Read;
use crate::model::Guard;

const NO_FIXES: Rule = Rule::hazard("api-has-no-fixes", "Follow the finding's advice by hand.");

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::FixableApi,
    passes_when: "The object belongs to OpenShift's Machine API. Or the fix is one that Cluster API has, and the object is in a namespace that the config lists under `clusterApi.fix`.",
    reads: &[Read::Machine, Read::Nodes],
    rules: &[NO_FIXES],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    match case.target {
        Target::Machine(host)
            if cluster.policy.may_finish(host.machine) && case.action.applies_to_cluster_api() => {}
        Target::HealthCheck(check)
            if check.api.is_openshift()
                || cluster
                    .policy
                    .cluster_api
                    .fix
                    .include(&check.meta.namespace) => {}
        Target::HealthCheck(_) => objections.raise(
            &NO_FIXES,
            "the config does not list its namespace under clusterApi.fix",
        ),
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
