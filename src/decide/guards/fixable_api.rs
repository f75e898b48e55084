use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Target;
use crate::decide::reads::Read;
use crate::model::Guard;

const NO_FIXES: Rule = Rule::hazard("api-has-no-fixes", "Follow the finding's advice by hand.");

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::FixableApi,
    passes_when: "The object belongs to the audited cluster, and to an API that the auditor has fixes for.",
    reads: &[Read::Machine, Read::Nodes],
    rules: &[NO_FIXES],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let api = match case.target {
        Target::Node(node) => node.api(),
        target => target.host().map(|host| host.machine.api()),
    };
    if let Some(api) = api.filter(|api| !api.has_fixes()) {
        objections.raise(&NO_FIXES, format!("it belongs to {}", api.title()));
    } else if case.cluster.snapshot.is_workload() {
        objections.raise(&NO_FIXES, "it belongs to a workload cluster");
    }
}
