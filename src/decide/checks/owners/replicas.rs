//! The causes that control planes and pools share.

use super::account;
use super::account::Account;
use super::cluster_stuck::lost_contact;
use super::trouble::{Test, Trouble, complaint};
use crate::decide::checks::causes::Row;
use crate::decide::join::{Cluster, Family};
use crate::model::{Cause, Kind, Node, Owner, Reason, Replicas, Severity, Timestamp, text};

pub const FAILURE: Row<Test> = Row(Cause("failed"), "It has a failure message.", failure);
pub const ROLLOUT: Row<Test> = Row(
    Cause("rollout"),
    "It has Machines that are out of date, or more than it wants, and none has been made or deleted since.",
    rollout,
);
pub const SHORT: Row<Test> = Row(
    Cause("short"),
    "It has fewer replicas than it wants, none that is ready, or more that are not ready than its Machines account for.",
    short,
);
pub const COMPLAINT: Row<Test> = Row(
    Cause("failed"),
    "It has some other bad condition.",
    complaint,
);

const UNINITIALIZED: &str = "node.cluster.x-k8s.io/uninitialized";

/// Its Cluster's own finding tells it: that is going, is out of reach, or is not up for it to join.
pub fn follows_its_cluster<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> bool {
    let Some(above) = cluster.cluster_above(family.owner) else {
        return family.hosts.iter().any(|host| host.cut_off().is_some());
    };
    let only_waits = || {
        account::of(cluster, family).is_none_or(|Account { said, .. }| match said.reason() {
            _ if said.is_wait => true,
            None => family.owner.is_pool(),
            Some(reason) => reason == Reason::ControlPlane,
        })
    };
    above.is_deleting()
        || lost_contact(above, &family.hosts).is_some()
        || (above.has_come_up == Some(false) && only_waits())
}

/// When it began to say that something is amiss or under way.
fn unsettled_since(owner: &Owner) -> Option<Timestamp> {
    let said = owner.statements.iter().filter(|said| !said.is_harmless());
    said.filter_map(|said| said.since).min()
}

fn counted(cluster: &Cluster<'_>, family: &Family<'_>, lead: &str) -> Trouble {
    let owner = family.owner;
    let summary = format!(
        "{lead} {}.",
        owner
            .count()
            .unwrap_or("an unknown number of replicas".to_owned())
    );
    let mut trouble = Trouble::new(summary, unsettled_since(owner)).by_steps(cluster, family);
    // It may have been scaled a moment ago.
    if owner.is_unseen && owner.replicas.present.is_some() && owner.complaints().next().is_none() {
        trouble.severity = Severity::Info;
    }
    trouble
}

fn failure<'a>(_: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let of_provider = family
        .beneath
        .iter()
        .map(|(owner, _)| *owner)
        .filter(|owner| owner.role == Kind::InfraOwners);
    std::iter::once(family.owner)
        .chain(of_provider)
        .find_map(Owner::failure)?;
    Some(Trouble::new(
        "It has failed.",
        unsettled_since(family.owner),
    ))
}

fn rollout<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let owner = family.owner;
    let Replicas {
        wanted, present, ..
    } = owner.replicas;
    // A Machine that is slow to go has a finding of its own.
    let is_shrinking = family.hosts.iter().any(|host| host.machine.is_deleting());
    let has_too_many = wanted.is_some() && present > wanted && !is_shrinking;
    if !owner.is_rolling_out && !has_too_many {
        return None;
    }
    let mut trouble = counted(cluster, family, "Its rollout has stopped at");
    let is_out_of_sight = family.hosts.is_empty()
        && account::of(cluster, family).is_none_or(|account| account.said.is_wait);
    if is_out_of_sight {
        trouble.summary =
            "Its rollout has not ended, and no Machine shows whether it moves.".to_owned();
        trouble.severity = Severity::Info;
    }
    Some(trouble)
}

fn short<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let owner = family.owner;
    let Replicas {
        wanted,
        present,
        ready,
    } = owner.replicas;
    let wanted = wanted.filter(|wanted| *wanted > 0)?;
    if present.is_none()
        && owner.is_unseen
        && owner.meta.created.is_some()
        && family.hosts.is_empty()
    {
        return Some(counted(
            cluster,
            family,
            "No controller has seen it, so it has",
        ));
    }
    let unready = wanted.saturating_sub(ready.unwrap_or(wanted)) as usize;
    // A few Machines that are not ready have findings of their own.
    let is_untold = ready == Some(0) || unready > family.unwell_hosts().count();
    if present.is_none_or(|present| present >= wanted) && !is_untold {
        return None;
    }
    let mut trouble = counted(cluster, family, "It has");
    let is_tainted = |node: &&&Node| node.taints.iter().any(|taint| taint.key == UNINITIALIZED);
    let tainted = text::list(
        cluster
            .strays
            .iter()
            .filter(is_tainted)
            .map(|node| &node.meta.name),
    );
    if !tainted.is_empty() {
        trouble.summary += &format!(
            " Node {tainted} keeps the taint {UNINITIALIZED}, which Cluster API takes off once it has matched the providerID."
        );
    }
    Some(trouble)
}
