use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::machine_set_query;
use crate::decide::reads::declared::Read;
use crate::model::{Advice, Guard, Hold, Kind, Objection, Query, ReadResult};

const LIFT: &str = "Ask whoever set the hold, then remove the annotation.";
const NAMESPACE_UNREAD: Rule = Rule::unknown(
    "namespace-unread",
    "Grant the read of the namespace, or wait for the API server.",
);
const OWNER_UNREAD: Rule = Rule::unknown(
    "holds-unread",
    "The report's sources say which list failed. Grant it, or wait for the API server.",
);
const ON_NAMESPACE: Rule = Rule::hazard("namespace-held", LIFT);
const ON_MACHINE: Rule = Rule::hazard("machine-held", LIFT);
const ON_NODE: Rule = Rule::hazard("node-held", LIFT);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::NoHold,
    passes_when: "No `machine-auditor.io/hold` annotation is in force on the Machine, its copy in the other API, an object that it owns, \
                  its BareMetalHost, its MachineSet, its Cluster or its namespace, or on any Node that shares an identifier with it.",
    reads: &[
        Read::Machine,
        Read::Nodes,
        Read::Namespace,
        Read::MachineSet,
    ],
    rules: &[
        NAMESPACE_UNREAD,
        OWNER_UNREAD,
        ON_NAMESPACE,
        ON_MACHINE,
        ON_NODE,
    ],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let (cluster, target) = (case.cluster, case.target);
    let coverage = &cluster.snapshot.coverage;
    for namespace in target.namespaces(cluster) {
        if coverage.is_broken(&Query::named(Kind::Namespace, namespace)) {
            objections.raise_about(
                &NAMESPACE_UNREAD,
                namespace,
                "the namespace could not be read for a hold annotation",
            );
        }
    }
    if let Some(host) = target.host() {
        let is_broken = |kind: &Kind| coverage.of_kind(*kind).is_some_and(ReadResult::is_broken);
        let of_set = machine_set_query(host).filter(|query| coverage.is_broken(query));
        let of_metal = host.metal.map(|_| Kind::BareMetalHosts).filter(is_broken);
        for kind in of_set.map(|query| query.kind).into_iter().chain(of_metal) {
            let detail = format!("the {kind} could not be read for a hold annotation");
            objections.raise_about(&OWNER_UNREAD, &kind.to_string(), detail);
        }
    }
    for hold in target.holds(cluster) {
        objections.add(objection_to(&hold, target.name(), objections));
    }
}

fn objection_to(hold: &Hold, target_name: &str, objections: &Objections<'_>) -> Objection {
    let rule = match hold.kind.as_str() {
        "namespace" => &ON_NAMESPACE,
        "Node" => &ON_NODE,
        _ => &ON_MACHINE,
    };
    let holder = match hold.name == target_name || *rule == ON_NAMESPACE {
        true => format!("the {}", hold.kind),
        false => format!("{} {}", hold.kind, hold.name),
    };
    let detail = match hold.end() {
        Some(end) => format!("{holder} is on hold until {end}"),
        None => format!("{holder} has the hold annotation"),
    };
    Objection {
        remedy: Advice::to_run(
            "Ask whoever set the hold, then lift it",
            hold.command_to_lift(),
        ),
        ..objections.about(rule, &hold.name, detail)
    }
}
