//! A cluster's health, which every form of a report shows. It is earned: silence alone is `unknown`.

use super::report::{Report, SourceReport};
use super::vocabulary::{Health, Severity};

impl Report {
    /// A filter does not change it.
    pub fn health(&self) -> Health {
        if self.worst() >= Some(Severity::Warning) {
            Health::Ill
        } else if self.unseen().next().is_some() || self.census.hosts_down > 0 {
            Health::Unknown
        } else {
            Health::Well
        }
    }

    /// The severity of the worst open finding, shown or not.
    pub fn worst(&self) -> Option<Severity> {
        let shown = self.open_findings().map(|finding| finding.severity);
        shown.max().max(self.worst_hidden)
    }

    /// What a `well` would have to rest on, and was not read.
    pub fn unseen(&self) -> impl Iterator<Item = &SourceReport> {
        self.sources.iter().filter(|source| source.hides_health)
    }
}
