use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::declared::{Read, controller_queries};
use crate::model::{Guard, Selection};

const UNREAD: Rule = Rule::unknown(
    "controller-unread",
    "Grant the read of its Deployment, or wait for the API server.",
);
const DOWN: Rule = Rule::hazard(
    "controller-down",
    "Bring the machine controller back. It may then finish by itself.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::ControllerUp,
    passes_when: "The machine controller's Deployment, if there is one, has an available replica.",
    reads: &[Read::Controller],
    rules: &[UNREAD, DOWN],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let snapshot = case.cluster.snapshot;
    for query in controller_queries(case.cluster, case.target) {
        let Selection::Named(name) = &query.selection else {
            continue;
        };
        if snapshot.coverage.is_broken(&query) {
            objections.raise_about(
                &UNREAD,
                name,
                "the machine controller's Deployment could not be read",
            );
        }
        if snapshot
            .controllers
            .iter()
            .any(|controller| controller.meta.name == *name && controller.available == 0)
        {
            objections.raise_about(
                &DOWN,
                name,
                "the machine controller has no available replica",
            );
        }
    }
}
