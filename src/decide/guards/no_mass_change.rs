use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::Read;
use crate::model::Guard;

const MOST_OBJECTS: usize = 3;
const MOST_PERCENT: usize = 20;

const MASS_CHANGE: Rule = Rule::hazard(
    "mass-change",
    "Check that the auditor reads the right cluster and account, then clear them by hand.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoMassChange,
    passes_when: "The candidates for the three opt-in fixes do not exceed both 3 and 20% of the Machines.",
    reads: &[Read::Lists],
    rules: &[MASS_CHANGE],
    test: Test::Anything(test),
};

/// Many objects that look abandoned at once point to a fault in what the auditor sees.
fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (candidates, machines) = (case.cluster.abandoned_count(), case.cluster.hosts.len());
    if candidates > MOST_OBJECTS && candidates * 100 > machines * MOST_PERCENT {
        objections.raise(
            &MASS_CHANGE,
            format!(
                "{candidates} objects look abandoned at once, in a cluster of {machines} Machines"
            ),
        );
    }
}
