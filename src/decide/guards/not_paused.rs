use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::declared::Read;
use crate::model::Guard;

const PAUSED: Rule = Rule::hazard("paused", "Ask whoever paused it, then remove the pause.");
const MIRRORED: Rule = Rule::hazard(
    "mirrored",
    "Let the migration end, or work on the copy that is authoritative.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NotPaused,
    passes_when: "The Machine is not paused or migrating. If it is mirrored in both APIs, it has settled in Cluster API.",
    reads: &[Read::Machine],
    rules: &[PAUSED, MIRRORED],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let Some(host) = case.target.host() else {
        return;
    };
    if let Some(why) = &host.machine.paused {
        objections.raise(&PAUSED, format!("it is paused: {why}"));
    }
    if host.machine.is_mirror_in_doubt() {
        objections.raise(
            &MIRRORED,
            "it is mirrored in the other API, or about to move there",
        );
    }
}
