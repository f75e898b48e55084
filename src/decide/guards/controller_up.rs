use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::{Read, controller_query};
use crate::model::{CONTROLLER_NAME, Guard};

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
    if snapshot.coverage.is_broken(&controller_query(case.cluster)) {
        objections.raise_about(
            &UNREAD,
            CONTROLLER_NAME,
            "the machine controller's Deployment could not be read",
        );
    }
    if snapshot
        .controller
        .as_ref()
        .is_some_and(|controller| controller.available == 0)
    {
        objections.raise_about(
            &DOWN,
            CONTROLLER_NAME,
            "the machine controller has no available replica",
        );
    }
}
