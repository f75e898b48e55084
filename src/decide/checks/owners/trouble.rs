//! What the checks on owners share: which complaints count, and how a fault is dated and told.

use std::collections::BTreeSet;
use std::collections::HashMap;

use super::account;
use super::account::speakers;
use crate::decide::checks::causes::{Row, first_found};
use crate::decide::checks::draft::Draft;
use crate::decide::join::{Cluster, Family, Host};
use crate::model::{
    Advice, Age, Cause, Check, Command, Evaluation, Kind, Owner, Phase, ReadResult, Severity,
    Timestamp, text,
};

const STATEMENTS_TOLD: usize = 8;

/// A cause's test, which gives the fault's summary and its start.
pub type Test = for<'a> fn(&'a Cluster<'a>, &Family<'a>) -> Option<Trouble>;

pub struct Trouble {
    pub summary: String,
    pub since: Option<Timestamp>,
    /// When it last moved. The wait begins again from then.
    pub moved: Option<Timestamp>,
    pub severity: Severity,
}

impl Trouble {
    pub fn new(summary: impl Into<String>, since: Option<Timestamp>) -> Self {
        Self {
            summary: summary.into(),
            since,
            moved: None,
            severity: Severity::Warning,
        }
    }

    /// For what ends by steps, and is stuck only once those have stopped.
    pub fn by_steps(self, cluster: &Cluster<'_>, family: &Family<'_>) -> Self {
        let progress = speakers(family)
            .filter_map(|(owner, _)| owner.last_progress)
            .max();
        let is_waiting = family
            .hosts
            .iter()
            .any(|host| is_rightly_slow(cluster, host));
        Self {
            moved: family.last_change().max(progress),
            severity: if is_waiting {
                Severity::Info
            } else {
                self.severity
            },
            ..self
        }
    }
}

/// A drain, or the provisioning of a server, can take longer than an owner's age. Its Machine's own check allows for that.
fn is_rightly_slow(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    let machine = host.machine;
    if machine.is_deleting() {
        return !cluster.is_older(machine.meta.deleted, Age::WAITING_WARNING);
    }
    let is_joining = machine.node_ref.is_none() && machine.phase != Phase::Failed;
    host.metal.is_some()
        && is_joining
        && !cluster.is_older(machine.meta.created, Age::HOST_PROVISIONING)
}

pub fn deleting<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let owner = family.owner;
    let since = owner.meta.deleted?;
    let left = match (family.hosts.len(), family.beneath.last()) {
        (0, Some((deepest, _))) => format!("{} is still there", deepest.title()),
        (0, None) if owner.held_by.is_empty() => "it is still there".to_owned(),
        (0, None) => format!("finalizer {} holds it", text::list(&owner.held_by)),
        (count, _) => format!("it still has {}", text::count(count, "Machine")),
    };
    Some(
        Trouble::new(format!("It has been deleted, and {left}."), Some(since))
            .by_steps(cluster, family),
    )
}

/// A bad condition of its own, or of an object that its provider keeps for it. One that only adds up the trouble of
/// something beneath it is left to that.
pub fn complaint<'a>(cluster: &'a Cluster<'a>, family: &Family<'a>) -> Option<Trouble> {
    let is_its_own =
        |owner: &Owner| owner.role == Kind::InfraOwners || std::ptr::eq(owner, family.owner);
    let has_trouble_beneath = family.unwell_hosts().next().is_some()
        || family
            .beneath
            .iter()
            .any(|(owner, _)| !is_its_own(owner) && !owner.looks_well());
    // A Cluster has conditions that wait for a rollout, such as TopologyReconciled. The rollout is judged by itself.
    let is_rolling_out = family.beneath.iter().any(|(owner, _)| owner.is_rolling_out);
    let mut complaints = Vec::new();
    for (owner, _) in speakers(family).filter(|(owner, _)| is_its_own(owner)) {
        let may_be_an_echo = has_trouble_beneath && owner.role != Kind::InfraOwners;
        complaints.extend(
            owner
                .complaints()
                .filter(|said| !(may_be_an_echo && (said.is_summary() || is_rolling_out))),
        );
    }
    let first = complaints
        .into_iter()
        .min_by_key(|said| (said.is_harmless(), said.since.unwrap_or(Timestamp::MAX)))?;
    let summary = match first.topic.as_str() {
        "" => "It has failed.".to_owned(),
        topic => format!("Its condition {topic} stays bad."),
    };
    let severity = if first.is_harmless() {
        Severity::Info
    } else {
        Severity::Warning
    };
    let trouble = Trouble {
        severity,
        ..Trouble::new(summary, first.since)
    };
    Some(if first.is_wait {
        trouble.by_steps(cluster, family)
    } else {
        trouble
    })
}

fn evidence(family: &Family<'_>, way: &[String]) -> Vec<String> {
    let owner = family.owner;
    let mut lines = Vec::new();
    if !way.is_empty() {
        lines.push(format!(
            "The way down: {} > {}",
            owner.title(),
            way.join(" > ")
        ));
    }
    if owner.is_paused {
        lines.push("It is paused, so its controller leaves it alone.".to_owned());
    }
    let unwell = text::list(family.unwell_hosts().map(|host| &host.machine.meta.name));
    if !unwell.is_empty() {
        lines.push(format!("These Machines are not well: {unwell}."));
    }
    let mut told = BTreeSet::new();
    let said = speakers(family)
        .flat_map(|(owner, _)| owner.statements.iter().map(move |said| (owner, said)));
    let news = said
        .filter(|(_, said)| told.insert(said.quote()))
        .take(STATEMENTS_TOLD);
    lines.extend(news.map(|(owner, said)| format!("{} says {}", owner.title(), said.in_full())));
    lines
}

fn advice(family: &Family<'_>) -> Advice {
    let owner = family.owner;
    if owner.is_paused {
        return Advice::to_run(
            "Find out who paused it, and lift the pause once that work is done. To see it",
            owner.command("describe"),
        );
    }
    if let Some(host) = family
        .unwell_hosts()
        .min_by_key(|host| (!host.machine.control_plane, host.machine.meta.created))
    {
        return Advice::to_run(
            "It goes on by itself once its Machines are well, or gone. Start with this one",
            Command::auditor("explain").value(&host.object().full_name()),
        );
    }
    let deepest = speakers(family)
        .filter(|(owner, _)| !owner.looks_well())
        .last()
        .map_or(owner, |(owner, _)| owner);
    let words = match owner.is_deleting() {
        true => {
            "Remove what its provider cannot, and the deletion goes on by itself. Removing a finalizer would leave its resources in the cloud. For all that has been said"
        }
        false => {
            "Correct what is named, and its controller goes on by itself. If nothing is, read that controller's log. For all that has been said"
        }
    };
    Advice::to_run(words, deepest.command("describe"))
}

pub fn draft<'a>(
    cluster: &'a Cluster<'a>,
    family: &Family<'a>,
    check: Check,
    causes: &[Row<Test>],
    age: Age,
) -> Option<Draft> {
    let owner = family.owner;
    let (cause, trouble) = first_found(causes, |test| test(cluster, family))?;
    let (said, way) = account::of(cluster, family)
        // All that a cluster adds up is bad once it is out of reach.
        .filter(|account| cause != Cause::UNREACHABLE || !account.said.is_summary())
        .map(|account| (account.said, account.way))
        .unzip();
    let is_paused = owner.is_paused
        || cluster
            .cluster_above(owner)
            .is_some_and(|above| above.is_paused);
    let draft = Draft {
        severity: if is_paused {
            Severity::Info
        } else {
            trouble.severity
        },
        own_since: trouble.since,
        not_before: trouble.moved.max(owner.meta.created),
        age: Some(age),
        evidence: evidence(family, &way.unwrap_or_default()),
        advice: advice(family),
        ..Draft::new(check, cause, owner.object(), trouble.summary)
    };
    Some(draft.citing(said, cluster, None))
}

/// The faults of the owners that `is_wanted`. What HyperShift makes for a HostedCluster or a NodePool is not told
/// beside that object.
pub fn run<'a>(
    cluster: &'a Cluster<'a>,
    is_wanted: fn(&Owner) -> bool,
    diagnose: fn(&'a Cluster<'a>, &Family<'a>) -> Option<Draft>,
) -> Vec<Draft> {
    let is_any_cut_off = cluster.hosts.iter().any(|host| host.cut_off().is_some());
    let says_anything = |owner: &Owner| !owner.looks_well() || !owner.statements.is_empty();
    if !is_any_cut_off && !cluster.owners().any(says_anything) {
        return Vec::new();
    }
    let (mut drafts, mut told_above) = (Vec::new(), HashMap::new());
    for owner in cluster.owners().filter(|owner| is_wanted(owner)) {
        let family = cluster.family(owner);
        let Some(draft) = diagnose(cluster, &family) else {
            continue;
        };
        if owner.hosted_in.is_some() && draft.is_old_enough(cluster.facts) {
            told_above.extend(
                family
                    .beneath
                    .iter()
                    .map(|(owner, _)| (owner.object().id, draft.severity)),
            );
        }
        drafts.push(draft);
    }
    drafts.retain(|draft| told_above.get(&draft.object.id) < Some(&draft.severity));
    drafts
}

/// For a check on the owners of these kinds.
pub fn evaluation(cluster: &Cluster<'_>, kinds: &[Kind]) -> Evaluation {
    let coverage = &cluster.snapshot.coverage;
    let lists = || kinds.iter().filter_map(|kind| coverage.of_kind(*kind));
    if lists().any(ReadResult::is_broken)
        || cluster
            .unread_owners()
            .iter()
            .any(|kind| kinds.contains(kind))
    {
        Evaluation::LacksData
    } else if lists().any(ReadResult::is_whole) {
        Evaluation::Complete
    } else {
        Evaluation::NotApplicable
    }
}
