//! Joins a cluster's findings into stories: what explains each, and what it hurts. No write rests on any of it.

use crate::decide::join::Cluster;
use crate::model::Finding;

pub mod impact;
mod roots;

pub fn tell(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let outages = cluster.outages();
    impact::weigh(cluster, &outages, findings);
    roots::suspect(cluster, &outages, findings);
}
