use super::definition::{GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{Cluster, Host};
use crate::decide::reads::declared::Read;
use crate::model::Guard;

const NOT_DELETING: Rule =
    Rule::hazard("not-deleting", "Delete the Machine first, if it should go.");
const NO_FINALIZER: Rule = Rule::hazard(
    "no-finalizer",
    "Its controller has finished. Find the owner of any finalizer that is left.",
);
const HOOK: Rule = Rule::hazard(
    "lifecycle-hook",
    "Ask the hook's owner why it has not removed it.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Releasable,
    passes_when: "The Machine is being deleted, holds its controller's finalizer, and has no lifecycle hook.",
    reads: &[Read::Machine],
    rules: &[NOT_DELETING, NO_FINALIZER, HOOK],
    test: Test::Machine(test),
};

fn test(_: &Cluster<'_>, host: &Host<'_>, objections: &mut Objections<'_>) {
    let machine = host.machine;
    if !machine.is_deleting() {
        objections.raise(&NOT_DELETING, "nobody has deleted the Machine");
    }
    if !machine.holds_own_finalizer {
        objections.raise(
            &NO_FINALIZER,
            format!("it does not hold {}'s finalizer", machine.api().row().title),
        );
    }
    for hook in machine.hooks() {
        objections.raise_about(
            &HOOK,
            &hook.name,
            format!("it has lifecycle hook {}", hook.name),
        );
    }
}
