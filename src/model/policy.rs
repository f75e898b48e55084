//! The validated settings that a pass obeys.

use super::ledger::Grounds;
use super::ledger::SightingKey;
use super::machine::Machine;
use super::namespaces::Namespaces;
use super::scope::Scope;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Deserialize;

use jiff::{SignedDuration, Timestamp};

use super::api::DEFAULT_NAMESPACE;
use super::command::Invocation;
use super::names::{Age, Provider};
use super::selector::Selector;
use super::step::StepId;
use super::time::minutes;
use super::vocabulary::Action;
use super::wanted::is_meant;

/// The Nodes whose pods one pass reads.
pub const MAX_POD_LISTS: usize = 100;

#[derive(Debug, Clone)]
pub struct Policy {
    /// Report only on the Machines of this namespace.
    pub namespace: Option<String>,
    pub ages: BTreeMap<Age, SignedDuration>,
    /// The fixes that are switched on.
    pub fixes: BTreeSet<Action>,
    /// They apply to Machines on bare metal too.
    pub fix_bare_metal: bool,
    pub cluster_api: ClusterApiSettings,
    pub only: Vec<String>,
    /// The objects that `explain` or `fix` was asked about. Their faults are told whatever their age.
    pub explained: Vec<String>,
    /// Present under `fix`.
    pub by_hand: Option<ByHand>,
    pub invocation: Invocation,
    pub selector: Option<Selector>,
    pub remember: bool,
    /// The longest gap between two passes, for an auditor that runs unattended and keeps the ledger.
    pub schedule: Option<SignedDuration>,
    /// Leave an Event on each Machine with a finding, once an hour.
    pub finding_events: bool,
    pub confirm_after: SignedDuration,
    /// The schedule's shortest gap between two passes, which is what "a pass" means in the budget.
    pub interval: SignedDuration,
    /// A gap between passes longer than this voids the sightings before it.
    pub forget_after: SignedDuration,
    pub max_fixes: usize,
    pub max_fixes_per_hour: usize,
    pub max_lookups: usize,
    /// Ids of VMs known to exist, for a scope that holds no Ready Node.
    pub witnesses: Vec<String>,
    pub read_cloud: bool,
    pub read_workload_clusters: bool,
    pub cloud_timeout: SignedDuration,
    pub clouds: BTreeMap<Provider, CloudSettings>,
}

/// A person is fixing some objects.
#[derive(Debug, Clone, Default)]
pub struct ByHand {
    /// Tries from before this do not make them wait.
    pub began: Timestamp,
    /// The objections that they propose to waive. This serves only to show them the plan: a write needs an `Approval`.
    pub proposed_waivers: BTreeSet<String>,
    /// By object id, the steps of the plan that they said yes to.
    pub agreed_steps: BTreeMap<String, BTreeSet<StepId>>,
    /// What this run's earlier looks saw, and since when. A daemon with another config can clear the ledger's sightings.
    pub sightings: BTreeMap<SightingKey, (Grounds, Timestamp)>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            namespace: None,
            ages: BTreeMap::new(),
            fixes: BTreeSet::new(),
            fix_bare_metal: false,
            cluster_api: ClusterApiSettings::default(),
            only: Vec::new(),
            explained: Vec::new(),
            by_hand: None,
            invocation: Invocation::default(),
            interval: minutes(5),
            selector: None,
            remember: false,
            schedule: None,
            finding_events: false,
            confirm_after: minutes(2),
            forget_after: minutes(90),
            max_fixes: 5,
            max_fixes_per_hour: 20,
            max_lookups: 100,
            witnesses: Vec::new(),
            read_cloud: true,
            read_workload_clusters: false,
            cloud_timeout: SignedDuration::from_secs(20),
            clouds: BTreeMap::new(),
        }
    }
}

impl Policy {
    pub fn age(&self, age: Age) -> SignedDuration {
        self.ages.get(&age).copied().unwrap_or(age.default)
    }

    /// A person has asked about the object of this name or id.
    pub fn names(&self, namespace: &str, name: &str) -> bool {
        self.only.iter().any(|only| is_meant(only, namespace, name))
            || self.explains(namespace, name)
    }

    pub fn explains(&self, namespace: &str, name: &str) -> bool {
        self.explained
            .iter()
            .any(|asked| is_meant(asked, namespace, name))
    }

    /// Under `fix`, only what its plan showed. Taking back a skipped drain or the auditor's own pause needs nobody's consent.
    pub fn allows_step(&self, object_id: &str, step: &StepId) -> bool {
        let is_agreed = |by_hand: &ByHand| {
            by_hand
                .agreed_steps
                .get(object_id)
                .is_some_and(|steps| steps.contains(step))
        };
        matches!(step, StepId::RestoreDrain | StepId::LiftPause { .. })
            || self.by_hand.as_ref().is_none_or(is_agreed)
    }

    /// None as soon as any fix is switched on.
    pub fn proposed_waivers(&self) -> Option<&BTreeSet<String>> {
        if !self.fixes.is_empty() {
            return None;
        }
        Some(&self.by_hand.as_ref()?.proposed_waivers)
    }

    /// The config has each workload cluster of this namespace read with credentials of its own, under a Lease of its own.
    pub fn manages(&self, namespace: &str) -> bool {
        let has_own_credentials = self
            .clouds
            .values()
            .any(|cloud| cloud.namespaces.include(namespace));
        let is_asked_for = self.cluster_api.discover_credentials
            || self.cluster_api.fix.include(namespace)
            || has_own_credentials;
        is_asked_for && self.read_cloud && self.covers(namespace)
    }

    pub fn may_manage_any_namespace(&self) -> bool {
        self.cluster_api.discover_credentials
            || !self.cluster_api.fix.is_empty()
            || self
                .clouds
                .values()
                .any(|cloud| !cloud.namespaces.is_empty())
    }

    /// The fixes that end a deletion apply to it, once they are switched on.
    pub fn may_finish(&self, machine: &Machine) -> bool {
        let is_asked_for = self.cluster_api.fix.include(&machine.meta.namespace);
        machine.api().is_openshift() || (machine.chain().is_some() && is_asked_for)
    }

    /// What a fix left in this scope may be deleted.
    pub fn may_clean_up(&self, scope: &Scope) -> bool {
        scope.identity().is_none() || self.cluster_api.fix.include(&scope.credential.namespace)
    }

    pub fn finishes_without_nodes(&self) -> bool {
        self.cluster_api.fix_unreachable
    }

    pub fn deletes_in_teardown(&self) -> bool {
        self.cluster_api.fix_teardown
    }

    pub fn keeps_ledger(&self) -> bool {
        self.remember || !self.fixes.is_empty()
    }

    /// Where the Machine API's objects are read.
    pub fn machine_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE)
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace
            .as_deref()
            .is_none_or(|only| only == namespace)
    }
}

/// One entry of the config file's `clouds`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CloudSettings {
    /// The auditor's own credentials: a mounted Secret, with the keys of the Machine API's.
    pub credentials_dir: Option<PathBuf>,
    /// URLs by service, in place of the cloud's defaults.
    pub endpoints: BTreeMap<String, String>,
    pub ca_file: Option<PathBuf>,
    /// The scope of Machines that name none.
    pub account: String,
    pub region: String,
    /// The namespaces whose Cluster API Machines may be fixed with the auditor's own credentials.
    pub namespaces: Namespaces,
    /// Whoever can write in those namespaces may have any VM deleted that these credentials can delete.
    pub trust_namespaces: bool,
    /// Where the Cluster API provider's controller runs, if not in its usual namespace.
    pub controller_namespace: String,
}

/// The config file's `clusterApi`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ClusterApiSettings {
    pub discover_credentials: bool,
    pub fix: Namespaces,
    pub fix_unreachable: bool,
    pub fix_teardown: bool,
    /// A kubeconfig or an endpoint that a namespace names may lead to any address. None: as the API server's own does.
    pub trust_addresses: Option<bool>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Provider;
    use crate::model::scope::{ClusterIdentity, Credential, CredentialSource, Location};

    #[test]
    fn a_clusters_leftovers_go_only_while_its_namespace_may_be_fixed() {
        let scope = |namespace: &str, source| Scope {
            location: Location {
                provider: Provider("openstack"),
                account: String::new(),
                region: String::new(),
            },
            credential: Credential {
                namespace: namespace.to_owned(),
                source,
            },
        };
        let of_cluster = CredentialSource::OfCluster(ClusterIdentity {
            cluster: "shop".to_owned(),
            name: "cloud".to_owned(),
            is_shared: false,
        });
        let mut policy = Policy::default();
        policy.cluster_api.fix = vec!["listed".to_owned()].try_into().unwrap();
        assert!(policy.may_clean_up(&scope("listed", of_cluster.clone())));
        assert!(!policy.may_clean_up(&scope("unlisted", of_cluster)));
        assert!(policy.may_clean_up(&scope(DEFAULT_NAMESPACE, CredentialSource::Own)));
    }
}
