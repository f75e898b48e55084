use super::causes::{Row, first_cause, meanings};
use super::definition::CheckDefinition;
use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::decide::reads::declared::controller_query;
use crate::model::time::minutes;
use crate::model::{
    Advice, Age, Cause, Check, Command, Controller, Evaluation, Kind, Object, ObjectKind,
};

const CHECK: Check = Check("controller-down");
const SCALED_DOWN: Cause = Cause("scaled-down");
const AGE: Age = Age::new("controller-down", minutes(10));

type Test = fn(&Controller) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(
        Cause("unavailable"),
        "It wants replicas, and none is available.",
        |controller| controller.wanted > 0 && controller.available == 0,
    ),
    Row(SCALED_DOWN, "It is scaled to zero.", |controller| {
        controller.available == 0
    }),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "The machine controller's Deployment exists and has no available replica. Every fix that depends on it is held from the first moment. A hosted cluster has two such Deployments, in its own namespace.",
    ages: &[AGE],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation,
    run: |cluster| {
        let controllers = cluster.snapshot.controllers.iter();
        controllers.filter_map(diagnose).collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    let coverage = &cluster.snapshot.coverage;
    if !cluster.snapshot.is_workload() {
        return Evaluation::complete_if(coverage.is_whole(&controller_query(cluster)));
    }
    let read = coverage.of_kind(Kind::Controller);
    read.map_or(Evaluation::NotApplicable, |read| {
        Evaluation::complete_if(read.is_whole())
    })
}

fn diagnose(controller: &Controller) -> Option<Draft> {
    let meta = &controller.meta;
    let cause = first_cause(CAUSES, |test| test(controller))?;
    let (summary, advice) = if cause == SCALED_DOWN {
        let advice =
            "Somebody may have done it on purpose, for maintenance. Ask before you scale it up.";
        (
            "The machine controller is scaled to zero.",
            Advice::new(advice),
        )
    } else {
        let advice = Advice::to_run(
            "See why its pod does not run",
            Command::beside_machines_in(&meta.namespace, "get pods"),
        );
        ("The machine controller has no available replica.", advice)
    };
    let object = Object {
        namespace: meta.namespace.clone(),
        ..Object::new(ObjectKind::Controller, &meta.name, meta.key())
    };
    Some(Draft {
        own_since: controller.unavailable_since,
        age: Some(AGE),
        evidence: vec!["No Machine is created, updated or deleted until it runs.".to_owned()],
        advice,
        ..Draft::new(CHECK, cause, object, summary)
    })
}
