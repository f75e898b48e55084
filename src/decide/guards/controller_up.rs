use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::declared::{Read, controller_queries};
use crate::model::{Age, Guard, Selection};

const UNREAD: Rule = Rule::unknown(
    "controller-unread",
    "Grant the read of its Deployment, or wait for the API server.",
);
const DOWN: Rule = Rule::hazard(
    "controller-down",
    "Bring the machine controller back. It may then finish by itself.",
);

const IDLE: Rule = Rule::hazard(
    "controller-idle",
    "Restart the machine controller. It may then finish by itself.",
)
.waivable();

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::ControllerUp,
    passes_when: "The machine controller's Deployment, if there is one, has an available replica and is not idle. Under Cluster API, so have the core's and the provider's.",
    reads: &[Read::Controller],
    rules: &[UNREAD, DOWN, IDLE],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (cluster, snapshot) = (case.cluster, case.cluster.snapshot);
    if let Some(machine) = case.target.host().map(|host| host.machine) {
        for provider in cluster
            .providers_of(machine)
            .filter(|provider| provider.available == 0)
        {
            objections.raise_about(
                &DOWN,
                &provider.meta.name,
                format!(
                    "Deployment {} has no available replica",
                    provider.meta.path()
                ),
            );
        }
        let neglect = cluster.neglect(machine.api());
        if let Some(neglect) =
            neglect.filter(|neglect| cluster.is_older(Some(neglect.since), Age::CONTROLLER_DOWN))
        {
            objections.raise_about(
                &IDLE,
                &neglect.controller.meta.name,
                format!(
                    "the machine controller runs, and has ignored Machine {}",
                    neglect.machine.meta.name
                ),
            );
        }
    }
    for query in controller_queries(case.cluster, case.target) {
        let name = match &query.selection {
            Selection::Named(name) => name,
            _ => "providers",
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
