use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::model::Guard;

const UNUSABLE: Rule = Rule::unknown(
    "ledger-unusable",
    "Grant access to the ledger and the Lease, or delete a ledger that is damaged or another cluster's.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Ledger,
    passes_when: "The ledger can be read and written, is not from a newer release, and belongs to this cluster.",
    reads: &[],
    rules: &[UNUSABLE],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    // A fix that is off needs no ledger.
    if case.cluster.policy.fixes.contains(&case.action)
        && let Some(error) = case.cluster.memory.error
    {
        objections.raise(&UNUSABLE, error);
    }
}
