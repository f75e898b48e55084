//! What was read and what was passed over, for the report or for a refusal.

use std::collections::BTreeSet;

use super::clues::{SAVE, cause_of};
use super::paths;
use crate::files::Size;
use crate::model::text::{clip, count, list, non_empty};
use crate::model::{ReadResult, SourceStatus};

const MOST_REMEMBERED: usize = 1000;
const MOST_KINDS_NAMED: usize = 20;

/// Files that were of no use, each with its cause.
#[derive(Default)]
pub struct Unused(Vec<(String, String)>);

impl Unused {
    pub fn add(&mut self, path: &str, why: &str) {
        if self.0.len() < MOST_REMEMBERED {
            self.0.push((clip(path), clip(cause_of(why))));
        }
    }

    fn told(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let wanted = self.0.iter().filter(|(path, _)| is_wanted(path));
        non_empty(Some(list(
            wanted.map(|(path, cause)| format!("{path} ({cause})")),
        )))
    }
}

#[derive(Default)]
pub struct Tally {
    /// The files that had something for the checks.
    pub read: usize,
    passed_over: usize,
    bytes_passed_over: u64,
    /// Within the files that were read.
    pub foreign_documents: usize,
    unread_kinds: BTreeSet<String>,
    /// The hosts of another API that were seen.
    pub unaudited: Option<String>,
    /// What may have held objects of any kind, and is not in the audit.
    pub lost: Unused,
    /// What somebody may have taken for objects.
    pub near_misses: Unused,
}

impl Tally {
    pub fn pass_over(&mut self, size: u64) {
        self.passed_over += 1;
        self.bytes_passed_over = self.bytes_passed_over.saturating_add(size);
    }

    pub fn note_unread_kinds(&mut self, kinds: BTreeSet<String>) {
        let room = MOST_KINDS_NAMED.saturating_sub(self.unread_kinds.len());
        self.unread_kinds.extend(kinds.into_iter().take(room));
    }

    fn what_was_passed_over(&self) -> Option<String> {
        let files = format!(
            "{} ({}) of logs and other data",
            count(self.passed_over, "file"),
            Size(self.bytes_passed_over)
        );
        let documents = format!(
            "{} with no Kubernetes object",
            count(self.foreign_documents, "document")
        );
        match (self.passed_over, self.foreign_documents) {
            (0, 0) => None,
            (_, 0) => Some(format!("passed over {files}")),
            (0, _) => Some(format!("passed over {documents}")),
            _ => Some(format!("passed over {files}, and {documents}")),
        }
    }

    /// For the cluster at `path`, one of those at `paths`. None where there is nothing to say.
    pub fn result(
        &self,
        path: &str,
        paths: &[String],
        doubt: Option<String>,
    ) -> Option<ReadResult> {
        let is_near = |lost: &str| {
            let holds = |folder: &str, path: &str| {
                path.strip_prefix(folder)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            let nearest =
                paths::ancestors(lost).find(|folder| paths.iter().any(|path| holds(folder, path)));
            nearest.is_none_or(|folder| holds(folder, path))
        };
        let lost = self
            .lost
            .told(is_near)
            .map(|lost| format!("left out {lost}"));
        let in_all = if paths.len() > 1 {
            "for all the clusters, "
        } else {
            ""
        };
        let is_whole = lost.is_none() && doubt.is_none();
        let said: Vec<String> = [
            self.what_was_passed_over(),
            self.what_is_not_audited(),
            lost,
            doubt,
        ]
        .into_iter()
        .flatten()
        .collect();
        let status = if is_whole {
            SourceStatus::Complete
        } else {
            SourceStatus::Incomplete
        };
        (!said.is_empty()).then(|| {
            ReadResult::new(
                status,
                format!(
                    "{in_all}read {}; {}",
                    count(self.read, "file"),
                    said.join("; ")
                ),
            )
        })
    }

    fn what_is_not_audited(&self) -> Option<String> {
        self.unaudited
            .as_ref()
            .map(|hosts| format!("the {hosts} are not audited"))
    }

    pub fn why_nothing_was_found(&self) -> String {
        if let Some(unaudited) = self.what_is_not_audited() {
            return format!(
                "{unaudited}: the auditor reads OpenShift's Machine API and Cluster API"
            );
        }
        let kinds = (!self.unread_kinds.is_empty())
            .then(|| format!("it holds {}", list(&self.unread_kinds)));
        let unusable = [&self.lost, &self.near_misses].map(|files| {
            files
                .told(|_| true)
                .map(|files| format!("could not use {files}"))
        });
        let said = [kinds, self.what_was_passed_over()]
            .into_iter()
            .chain(unusable)
            .flatten();
        let said: String = said.map(|said| format!("; {said}")).collect();
        format!("there are no Machines and no Nodes in it{said}; save them with: {SAVE}")
    }
}
