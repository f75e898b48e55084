use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::reads::Read;
use crate::model::time::parse_rfc3339;
use crate::model::{Advice, Command, Guard, HOLD_ANNOTATION, Kind, Objection, Query};

const LIFT: &str = "Ask whoever set the hold, then remove the annotation.";
const NAMESPACE_UNREAD: Rule = Rule::unknown(
    "namespace-unread",
    "Grant the read of the namespace, or wait for the API server.",
);
const ON_NAMESPACE: Rule = Rule::hazard("namespace-held", LIFT);
const ON_MACHINE: Rule = Rule::hazard("machine-held", LIFT);
const ON_NODE: Rule = Rule::hazard("node-held", LIFT);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoHold,
    passes_when: "No `machine-auditor.io/hold` annotation is in force on the Machine, its Node or its namespace.",
    reads: &[Read::Machine, Read::Nodes, Read::Namespace],
    rules: &[NAMESPACE_UNREAD, ON_NAMESPACE, ON_MACHINE, ON_NODE],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (cluster, target) = (case.cluster, case.target);
    let namespace = target.namespace(cluster);
    if cluster
        .snapshot
        .coverage
        .is_broken(&Query::named(Kind::Namespace, namespace))
    {
        objections.raise_about(
            &NAMESPACE_UNREAD,
            namespace,
            "the namespace could not be read for a hold annotation",
        );
    }
    let mut judge = |rule: &Rule, holder: &str, name: &str, hold: &str, annotate: Command| {
        let detail = match parse_rfc3339(hold) {
            Some(end) if end <= cluster.now => return,
            Some(end) => format!("the {holder} is on hold until {end}"),
            // A ticket number or a bare date still shows that somebody wants it left alone.
            None => format!("the {holder} has the hold annotation"),
        };
        let lift = annotate.value(&format!("{HOLD_ANNOTATION}-"));
        let remedy = Advice::to_run("Ask whoever set the hold, then lift it", lift);
        objections.add(Objection {
            remedy,
            ..objections.about(rule, name, detail)
        });
    };
    if let Some(hold) = cluster.snapshot.namespace_holds.get(namespace) {
        judge(
            &ON_NAMESPACE,
            "namespace",
            namespace,
            hold,
            Command::oc("annotate namespace").value(namespace),
        );
    }
    if let Some(machine) = target.host().map(|host| host.machine)
        && let Some(hold) = &machine.hold
    {
        judge(
            &ON_MACHINE,
            "Machine",
            &machine.meta.name,
            hold,
            machine.command("annotate"),
        );
    }
    for node in target.nodes(cluster) {
        if let Some(hold) = &node.hold {
            judge(
                &ON_NODE,
                "Node",
                &node.meta.name,
                hold,
                Command::oc("annotate node").value(&node.meta.name),
            );
        }
    }
}
