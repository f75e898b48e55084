use super::trouble::Test;
use super::{replicas, trouble};
use crate::decide::checks::causes::{Row, meanings};
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Family};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{Advice, Age, Check, Kind, Owner};

const CHECK: Check = Check("control-plane-stuck");
const AGE: Age = Age::new("control-plane-stuck", minutes(30));

const CAUSES: &[Row<Test>] = &[
    replicas::FAILURE,
    replicas::ROLLOUT,
    replicas::SHORT,
    replicas::COMPLAINT,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A control plane of any kind, or an active ControlPlaneMachineSet, is not as it should be. A rollout that moves is never stuck. \
           It is left to `cluster-stuck` while its Cluster is deleting or unreachable, or is not up and it only waits. It is `info` in the cases in which that check is.",
    ages: &[AGE],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[Read::Events],
    exclusive: false,
    evaluation: |cluster| {
        trouble::evaluation(
            cluster,
            &[Kind::ControlPlanes, Kind::ControlPlaneMachineSets],
        )
    },
    run: |cluster| trouble::run(cluster, Owner::is_control_plane, diagnose),
};

fn diagnose<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Draft> {
    if replicas::follows_its_cluster(cluster, family) {
        return None;
    }
    let mut draft = trouble::draft(cluster, family, CHECK, CAUSES, AGE)?;
    if !family.hosts.is_empty() {
        draft.advice = Advice::new(
            "Delete none of its Machines until you know that etcd keeps its quorum without it.",
        )
        .and(draft.advice);
    }
    Some(draft)
}
