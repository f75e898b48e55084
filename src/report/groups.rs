//! One fault, one row: how the table and the page gather findings.

use std::collections::BTreeMap;
use std::collections::{BTreeSet, HashMap};

use crate::model::text::without_numbers;
use crate::model::{
    Action, Cause, Check, Finding, FixStatus, Guard, ObjectKind, Reason, Root, Severity,
};

/// Two findings with one reason are one fault. With no reason, two that read alike may be chance.
const SMALLEST_GROUP: usize = 3;
const SMALLEST_GROUP_WITH_REASON: usize = 2;
const MOST_SUMMARIES: usize = 3;

pub struct Row<'a> {
    /// The worst and oldest of its members.
    pub first: &'a Finding,
    pub members: Vec<&'a Finding>,
    /// The `state-stale` findings of its members that only repeat it.
    pub echoes: Vec<&'a Finding>,
    /// It stands under the root that explains it.
    pub follows: bool,
    /// What is wrong, whoever its members are and whatever their severity and their fix have come to.
    pub identity: String,
    /// How many rows before it have the same.
    pub namesakes_before: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct RowKey<'a> {
    kind: (Check, Cause, Severity, ObjectKind),
    what: What<'a>,
    root: Option<&'a str>,
    fix: Option<(Action, FixStatus, Vec<Guard>)>,
}

#[derive(PartialEq, Eq, Hash)]
enum What<'a> {
    /// Within one cluster: two workload clusters have two accounts.
    Reason(Reason, Option<&'a str>),
    Words(&'a str),
}

impl RowKey<'_> {
    fn identity(&self) -> String {
        let (check, cause, ..) = self.kind;
        match self.what {
            What::Reason(reason, cluster) => {
                format!("{check} {cause} {reason} {}", cluster.unwrap_or_default())
            }
            What::Words(words) => format!("{check} {cause} {words}"),
        }
    }
}

fn fault_of(finding: &Finding) -> RowKey<'_> {
    let what = match finding.reason {
        // A root is a story of its own.
        _ if finding.followers > 0 => What::Words(&finding.object.id),
        Some(reason) => What::Reason(reason, finding.object.cluster.as_deref()),
        // With no named blocker, only the very same words make it the same fault.
        None if finding.blocker.is_empty() => What::Words(&finding.summary),
        None => What::Words(&finding.blocker),
    };
    RowKey {
        kind: (
            finding.check,
            finding.cause,
            finding.severity,
            finding.object.kind,
        ),
        what,
        root: finding
            .caused_by
            .as_ref()
            .map(|root| root.object.id.as_str()),
        fix: finding
            .fix
            .as_ref()
            .map(|fix| (fix.action, fix.status, fix.held_by())),
    }
}

/// It says what state the VM is in, or that nothing follows it any more.
fn tells_the_vm_state(finding: &Finding) -> bool {
    matches!(
        finding.check,
        Check::FAILED
            | Check::INSTANCE_LOST
            | Check::INSTANCE_DOWN
            | Check::STUCK_PROVISIONING
            | Check::NODE_MISSING
    )
}

/// In the order of each row's first finding.
pub fn rows<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Row<'a>> {
    let findings: Vec<&Finding> = findings.into_iter().collect();
    let told = findings
        .iter()
        .filter(|finding| tells_the_vm_state(finding));
    let told: BTreeSet<&str> = told.map(|finding| finding.object.id.as_str()).collect();
    let is_echo = |finding: &&Finding| {
        finding.check == Check::STATE_STALE && told.contains(finding.object.id.as_str())
    };
    let (echoes, own): (Vec<&Finding>, Vec<&Finding>) = findings.into_iter().partition(is_echo);
    let mut echoes: HashMap<&str, &Finding> = echoes
        .into_iter()
        .map(|echo| (echo.object.id.as_str(), echo))
        .collect();

    let mut by_fault: HashMap<RowKey<'_>, Vec<&Finding>> = HashMap::new();
    for finding in &own {
        by_fault.entry(fault_of(finding)).or_default().push(finding);
    }
    let mut rows = Vec::new();
    let mut groups: HashMap<String, usize> = HashMap::new();
    for first in own {
        let fault = fault_of(first);
        let smallest = if first.reason.is_some() {
            SMALLEST_GROUP_WITH_REASON
        } else {
            SMALLEST_GROUP
        };
        let members = match by_fault.get(&fault) {
            Some(group) if group.len() >= smallest => by_fault.remove(&fault).unwrap_or_default(),
            Some(_) => vec![first],
            None => continue,
        };
        let repeated = members.iter().filter(|finding| tells_the_vm_state(finding));
        let echoes = repeated
            .filter_map(|finding| echoes.remove(finding.object.id.as_str()))
            .collect();
        let identity = fault.identity();
        let namesakes = groups.entry(identity.clone()).or_default();
        let namesakes_before = *namesakes;
        *namesakes += usize::from(members.len() > 1);
        rows.push(Row {
            identity,
            namesakes_before,
            first,
            members,
            echoes,
            follows: false,
        });
    }
    under_their_roots(rows)
}

/// A filter can have taken a root away. Its followers then stand by themselves.
fn under_their_roots(rows: Vec<Row<'_>>) -> Vec<Row<'_>> {
    let roots: BTreeSet<Root> = rows
        .iter()
        .filter(|row| row.first.followers > 0)
        .map(|row| row.first.as_root())
        .collect();
    let mut followers: BTreeMap<Root, Vec<Row<'_>>> = BTreeMap::new();
    let mut leaders = Vec::new();
    for row in rows {
        match row
            .first
            .caused_by
            .clone()
            .filter(|root| roots.contains(root))
        {
            Some(root) => followers.entry(root).or_default().push(Row {
                follows: true,
                ..row
            }),
            None => leaders.push(row),
        }
    }
    let mut rows = Vec::new();
    for leader in leaders {
        let its_own = followers.remove(&leader.first.as_root());
        rows.push(leader);
        rows.extend(its_own.into_iter().flatten());
    }
    rows
}

impl<'a> Row<'a> {
    /// One reason can have several errors behind it, such as two quotas. Those that differ only in ids are told once.
    pub fn summaries(&self) -> Vec<&'a str> {
        if self.first.reason.is_none() {
            return vec![&self.first.summary];
        }
        let mut told = BTreeSet::new();
        let gist = |finding: &Finding| {
            if finding.blocker.is_empty() {
                without_numbers(&finding.summary)
            } else {
                finding.blocker.clone()
            }
        };
        let different = self
            .members
            .iter()
            .filter(|finding| told.insert(gist(finding)));
        different
            .take(MOST_SUMMARIES)
            .map(|finding| finding.summary.as_str())
            .collect()
    }

    /// What its worst member hurts.
    pub fn impact_note(&self) -> Option<String> {
        let sentence = self.first.impact.as_ref()?.sentence()?;
        match self.members.len() {
            1 => Some(sentence),
            _ => (self.first.workloads_down() > 0)
                .then(|| format!("{}: {sentence}", self.first.object.name)),
        }
    }

    /// What is left to say of the findings that were folded in.
    pub fn echo_note(&self) -> Option<String> {
        let whose = match (self.echoes.len(), self.members.len()) {
            (0, _) => return None,
            (_, 1) => "Its recorded state is stale too".to_owned(),
            (stale, _) => format!("The recorded state of {stale} of them is stale too"),
        };
        let fixes = self.echoes.iter().filter_map(|echo| echo.fix.as_ref());
        let fixes: BTreeSet<String> = fixes
            .map(|fix| format!("{} ({})", fix.action, fix.status))
            .collect();
        Some(match Vec::from_iter(fixes).join(", ") {
            none if none.is_empty() => format!("{whose}."),
            fixes => format!("{whose}: {fixes}."),
        })
    }
}
