use super::trouble::Test;
use super::{replicas, trouble};
use crate::decide::checks::causes::{Row, meanings};
use crate::decide::checks::definition::CheckDefinition;
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Family};
use crate::decide::reads::declared::Read;
use crate::model::time::minutes;
use crate::model::{Age, Cause, Check, Kind, Owner, Replicas};

const CHECK: Check = Check("pool-stuck");
const AGE: Age = Age::new("pool-stuck", minutes(30));

const CAUSES: &[Row<Test>] = &[
    Row(
        Cause("deleting"),
        "It has a `deletionTimestamp`.",
        trouble::deleting,
    ),
    replicas::FAILURE,
    replicas::ROLLOUT,
    replicas::SHORT,
    replicas::COMPLAINT,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A MachineDeployment, a MachinePool or a NodePool is not as it should be. One that is scaled to zero is well. \
           A rollout that moves is never stuck, and one that has no Machines to show whether it moves is `info`. The other rules of `control-plane-stuck` apply too.",
    ages: &[AGE],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[Read::Events],
    exclusive: false,
    evaluation: |cluster| {
        trouble::evaluation(
            cluster,
            &[
                Kind::MachineDeployments,
                Kind::MachinePools,
                Kind::NodePools,
            ],
        )
    },
    run: |cluster| trouble::run(cluster, Owner::is_pool, diagnose),
};

fn diagnose<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Draft> {
    let owner = family.owner;
    let Replicas {
        wanted, present, ..
    } = owner.replicas;
    let is_scaled_to_zero = wanted == Some(0) && present <= wanted && !owner.is_deleting();
    if is_scaled_to_zero || replicas::follows_its_cluster(cluster, family) {
        return None;
    }
    trouble::draft(cluster, family, CHECK, CAUSES, AGE)
}
