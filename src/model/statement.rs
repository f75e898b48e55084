//! What a controller or a cloud has said is wrong.

use jiff::Timestamp;

use super::quote::end_of_error;
use super::reason_shapes::{names_a_failure, words_of};
use super::vocabulary::Reason;

/// One condition, Event or fault.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statement {
    /// The kind and name of the object that says it. Empty for the object that it is about.
    pub by: String,
    /// How many links of the owner chain lie between those two. The further, the nearer to the cloud.
    pub depth: u32,
    /// A condition's type. Empty for anything else.
    pub topic: String,
    /// The one word that its author gave as the reason.
    pub code: String,
    /// Whole, and perhaps empty.
    pub words: String,
    /// When it began to be said, where that is known.
    pub since: Option<Timestamp>,
    /// It says that something is awaited, and not that something failed.
    pub is_wait: bool,
    /// It can explain a fault, and shows none by itself.
    pub is_aside: bool,
}

/// The conditions that only add up what other objects say.
const SUMMARIES: [&str; 16] = [
    "Ready",
    "Available",
    "Resized",
    "InfrastructureReady",
    "ReplicasReady",
    "MachineSetReady",
    "MachinesReady",
    "AllMachinesReady",
    "AllNodesHealthy",
    "ControlPlaneReady",
    "ControlPlaneAvailable",
    "ControlPlaneMachinesReady",
    "WorkersAvailable",
    "WorkerMachinesReady",
    "BootstrapReady",
    "BootstrapConfigReady",
];
/// How the conditions end that can stay unmet on a host that does all its work.
const HARMLESS: [&str; 6] = [
    "ClusterModulesAvailable",
    "LiveMigratable",
    "Upgradeable",
    "PowerOffSucceeded",
    "CertificatesAboutToExpire",
    "ModelUpdated",
];
/// A controller that cannot reach the workload cluster gives one of these as the reason for all that it cannot see.
const CUT_OFF: [&str; 4] = [
    "ConnectionDown",
    "RemoteConnectionFailed",
    "NodeInspectionFailed",
    "ProbeFailed",
];

impl Statement {
    pub fn of_words(words: &str) -> Self {
        Self {
            words: words.to_owned(),
            ..Self::default()
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        Reason::find_in(&self.words)
            .or_else(|| Reason::find_in(&self.code))
            .map(|(reason, _)| reason)
            .or_else(|| Reason::of_code(&self.code))
    }

    /// It shows a fault by itself.
    pub fn is_complaint(&self) -> bool {
        !self.is_aside && !self.is_about_the_connection()
    }

    pub fn is_about_the_connection(&self) -> bool {
        self.topic == "RemoteConnectionProbe" || CUT_OFF.contains(&self.code.as_str())
    }

    pub fn is_summary(&self) -> bool {
        SUMMARIES.contains(&self.topic.as_str())
    }

    pub fn is_harmless(&self) -> bool {
        HARMLESS.iter().any(|ending| self.topic.ends_with(ending))
    }

    /// Its reason is a step, such as ScalingUp or Deleting, and no fault.
    fn tells_of_a_step(&self) -> bool {
        let first = words_of(&self.code).next().unwrap_or_default();
        let is_step =
            first.ends_with("ing") || self.code.ends_with("InProgress") || self.code == "Deleted";
        is_step && !names_a_failure(&self.code) && !self.words.contains("blocked")
    }

    /// Of two statements about one fault, the greater is the one to quote.
    pub fn specificity(&self) -> impl Ord + use<> {
        let reason = self.reason();
        // Every link waits for bootstrap data, whatever holds that up.
        let is_echo = self.is_wait && reason == Some(Reason::Bootstrap);
        let has_words =
            !self.words.is_empty() && !self.words.starts_with("Please check controller logs");
        let is_fault = !self.is_harmless() && !self.tells_of_a_step();
        (
            !self.is_wait,
            !is_echo,
            reason.is_some(),
            is_fault,
            has_words,
            self.depth,
            !self.is_summary(),
            self.since,
        )
    }

    /// All of it, for the evidence.
    pub fn in_full(&self) -> String {
        let parts = [&self.topic, &self.code, &self.words]
            .into_iter()
            .filter(|part| !part.is_empty());
        parts.map(String::as_str).collect::<Vec<_>>().join(": ")
    }

    /// The end of a wrapped error, where the cloud's own words are, short enough for a row.
    pub fn quote(&self) -> String {
        match (self.words.as_str(), self.code.as_str()) {
            ("", "") => format!("{} is not met", self.topic),
            ("", code) => end_of_error(code),
            (words, _) => end_of_error(words),
        }
    }
}
