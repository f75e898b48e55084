use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::Target;
use crate::decide::reads::declared::Read;
use crate::model::{Action, Guard, Kind, Query};

const LIST_INCOMPLETE: Rule = Rule::unknown(
    "list-incomplete",
    "The report's sources say why the list failed. Grant the read, or wait for the API server.",
);
const OWNERS_UNLISTED: Rule = Rule::unknown(
    "owners-unlisted",
    "Let the auditor list Machines in every namespace, as the shipped read role does.",
);
const MALFORMED: Rule = Rule::unknown(
    "machine-malformed",
    "Correct the Machine's provider fields.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::WholeLists,
    passes_when: "Machines and Nodes were listed whole in this pass, and the Machine itself could be read. \
                  To delete a VM that has no Machine, the Machines of every namespace were listed. A teardown, and some releases under Cluster API, need no Nodes.",
    reads: &[Read::Lists, Read::Machine],
    rules: &[LIST_INCOMPLETE, OWNERS_UNLISTED, MALFORMED],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let cluster = case.cluster;
    let needs_no_nodes = case.target.host().is_some_and(|host| match case.action {
        Action::DeleteInstance => cluster.is_in_teardown(host),
        action => action.is_release() && cluster.does_without_nodes(host),
    });
    if let Some(kind) = cluster
        .partial_list()
        .filter(|kind| !(*kind == Kind::Nodes && needs_no_nodes))
    {
        let what = if kind == Kind::Nodes {
            "Nodes"
        } else {
            "Machines"
        };
        objections.raise_about(
            &LIST_INCOMPLETE,
            &kind.to_string(),
            format!("the {what} were not all read"),
        );
    }
    if matches!(case.target, Target::Vm(..)) && !cluster.knows_every_owner() {
        objections.raise(
            &OWNERS_UNLISTED,
            "a Machine in a namespace that was not read may claim the VM",
        );
    }
    let Target::Machine(host) = case.target else {
        return;
    };
    let machine = host.machine;
    if let Some(why) = &machine.unreadable {
        objections.raise(&MALFORMED, format!("the Machine is malformed: {why}"));
    }
    let claims = Query::all(Kind::IpClaims).within(&machine.meta.namespace);
    let needs_claims = machine.vm.has_ip_claims && case.step_reads.contains(&Read::IpClaims);
    if needs_claims && cluster.snapshot.coverage.is_broken(&claims) {
        objections.raise_about(
            &LIST_INCOMPLETE,
            &claims.kind.to_string(),
            "its IP claims could not be listed",
        );
    }
}
