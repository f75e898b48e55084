//! One cluster as the page's parts need it: its findings in groups, each joined to its host and given an anchor.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::anchor::anchor;
use crate::model::text::count;
use crate::model::time::human;
use crate::model::{
    Audited, ClusterResult, DEFAULT_NAMESPACE, Finding, HostRecords, Object, ObjectKind, Report,
    Timestamp,
};
use crate::report::groups::{Row, rows};
use crate::report::phrases::in_cluster;

pub struct Scene<'a> {
    pub name: &'a str,
    /// Set on a page of several clusters, to the anchor of this one's row.
    pub row: Option<String>,
    pub report: &'a Report,
    pub hosts: &'a [HostRecords],
    pub hidden: &'a [Finding],
    /// Worst first.
    pub faults: Vec<Row<'a>>,
    host_by_id: HashMap<&'a str, &'a HostRecords>,
    /// By MachineSet, the one zone that all its hosts are in.
    usual_zones: HashMap<&'a str, Option<&'a str>>,
    /// The ids of the objects whose findings are listed. None: all are.
    listed: Option<HashSet<&'a str>>,
}

/// Two clusters can share a name, but not a context or a file as well.
pub fn row_anchor(cluster: &ClusterResult) -> String {
    let context = cluster.context.as_deref().unwrap_or_default();
    let identity = [cluster.name(), &cluster.fallback_name, context];
    anchor("cluster", cluster.name(), &identity)
}

impl<'a> Scene<'a> {
    pub fn alone(audited: &'a Audited) -> Self {
        let Audited {
            report,
            hosts,
            hidden,
        } = audited;
        Self {
            name: match report.cluster.as_str() {
                "" => "Cluster",
                name => name,
            },
            row: None,
            listed: None,
            usual_zones: usual_zones(hosts),
            report,
            hosts,
            hidden,
            faults: rows(&report.findings),
            host_by_id: hosts
                .iter()
                .flat_map(|host| host.ids.iter().map(move |id| (id.as_str(), host)))
                .collect(),
        }
    }

    /// So that a page stays small, it lists the first few of each of the worst faults.
    pub fn abridged(self, most: usize) -> Self {
        const MOST_OF_A_FAULT: usize = 50;
        if self.report.findings.len() <= most {
            return self;
        }
        let members = self.faults.iter().flat_map(|fault| {
            fault
                .members
                .iter()
                .take(MOST_OF_A_FAULT.min(most.div_ceil(10)))
        });
        let ids = members.take(most).map(|finding| finding.object.id.as_str());
        Self {
            listed: Some(ids.collect()),
            ..self
        }
    }

    pub fn lists(&self, finding: &Finding) -> bool {
        let listed = self.listed.as_ref();
        listed.is_none_or(|ids| ids.contains(finding.object.id.as_str()))
    }

    pub fn in_fleet(cluster: &'a ClusterResult) -> Option<Self> {
        Some(Self {
            name: cluster.name(),
            row: Some(row_anchor(cluster)),
            ..Self::alone(cluster.audited()?)
        })
    }

    /// Its name, where the page has other clusters too.
    pub fn label(&self) -> Option<&str> {
        self.row.as_ref().map(|_| self.name)
    }

    pub fn host_of(&self, finding: &Finding) -> Option<&'a HostRecords> {
        self.host_by_id.get(finding.object.id.as_str()).copied()
    }

    /// A Machine that never got a VM has no zone of its own. It belongs where the rest of its MachineSet is, if they agree.
    pub fn zone_of(&self, host: &'a HostRecords) -> Option<&'a str> {
        let of_its_set = || *self.usual_zones.get(host.machine_set.as_deref()?)?;
        host.zone.as_deref().or_else(of_its_set)
    }

    /// Empty where nothing dates it.
    pub fn age(&self, since: Option<Timestamp>) -> String {
        let age = since.map(|since| self.report.now.duration_since(since));
        age.map(human).unwrap_or_default()
    }

    pub fn anchor_of(&self, finding: &Finding) -> String {
        // One run can tell of several fixes that it has made to one object.
        let past_fix = if finding.is_past {
            finding.fix.as_ref()
        } else {
            None
        };
        let past_fix = past_fix.map(|fix| format!("{} {}", fix.action, fix.status));
        let identity = [
            self.row.as_deref().unwrap_or_default(),
            &finding.object.id,
            &past_fix.unwrap_or_default(),
        ];
        anchor(finding.check, &finding.object.name, &identity)
    }

    pub fn anchor_of_fault(&self, fault: &Row<'_>) -> String {
        match (fault.members.len(), fault.namesakes_before) {
            (1, _) => self.anchor_of(fault.first),
            (_, 0) => self.anchor_of_group(fault),
            (_, number) => format!("{}_{number}", self.anchor_of_group(fault)),
        }
    }

    /// It names no member, so it outlasts each. A finding that stands alone has the one that its group would.
    pub fn anchor_of_group(&self, fault: &Row<'_>) -> String {
        let identity = [self.row.as_deref().unwrap_or_default(), &fault.identity];
        anchor("all", fault.first.check.0, &identity)
    }

    /// The zone or else the MachineSet that all the hosts of a group share, which is often its cause.
    pub fn place_of(&self, fault: &Row<'_>) -> Option<&'a str> {
        let shared = |of: fn(&HostRecords) -> Option<&str>| {
            let hosts = fault.members.iter().map(|finding| self.host_of(finding));
            let mut places: BTreeSet<_> = hosts.map(|host| host.and_then(of)).collect();
            if places.len() != 1 || fault.members.len() < 2 {
                return None;
            }
            places.pop_first()?
        };
        shared(|host| host.zone.as_deref()).or_else(|| shared(|host| host.machine_set.as_deref()))
    }
}

fn usual_zones(hosts: &[HostRecords]) -> HashMap<&str, Option<&str>> {
    let mut usual = HashMap::new();
    for host in hosts {
        if let (Some(set), Some(zone)) = (&host.machine_set, &host.zone) {
            let known = usual.entry(set.as_str()).or_insert(Some(zone.as_str()));
            *known = known.filter(|known| known == zone);
        }
    }
    usual
}

pub fn title(fault: &Row<'_>) -> String {
    match fault.members.len() {
        1 => object_name(&fault.first.object),
        number => count(number, &noun(fault.first.object.kind)),
    }
}

fn noun(kind: ObjectKind) -> String {
    match kind {
        ObjectKind::Instance => "VM".to_owned(),
        kind => kind.to_string(),
    }
}

pub fn object_name(object: &Object) -> String {
    let name = match object.kind {
        ObjectKind::Machine if object.namespace != DEFAULT_NAMESPACE => {
            format!("{}/{}", object.namespace, object.name)
        }
        // An infrastructure machine that has no Machine.
        ObjectKind::Resource if object.api.is_some() => {
            format!("{}/{}", object.namespace, object.name)
        }
        ObjectKind::Machine | ObjectKind::Scope | ObjectKind::Resource => object.name.clone(),
        kind => format!("{} {}", noun(kind), object.name),
    };
    in_cluster(object, name)
}
