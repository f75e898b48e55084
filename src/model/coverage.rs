//! What was asked of a cluster, and how well it answered. What was not read whole is never taken for empty.

use std::collections::{BTreeMap, BTreeSet};

use super::vocabulary::{Kind, SourceStatus};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub kind: Kind,
    /// None: every namespace, or a kind that has none.
    pub namespace: Option<String>,
    pub selection: Selection,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    All,
    Named(String),
    /// The pods of one Node.
    OnNode(String),
    /// One of the kinds that each provider adds: `Kind`, or `Kind.group` outside the usual group.
    OfKind(String),
    /// One object of such a kind, by its kind and name.
    OneOfKind(String, String),
    /// Any few, to get a head start on their clouds.
    Sample,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self::select(kind, Selection::All)
    }

    pub fn named(kind: Kind, name: &str) -> Self {
        Self::select(kind, Selection::Named(name.to_owned()))
    }

    pub fn of_kind(group: Kind, kind: &str) -> Self {
        Self::select(group, Selection::OfKind(kind.to_owned()))
    }

    pub fn pods_on(node: &str) -> Self {
        Self::select(Kind::Pods, Selection::OnNode(node.to_owned()))
    }

    pub fn select(kind: Kind, selection: Selection) -> Self {
        Self {
            kind,
            namespace: None,
            selection,
        }
    }

    pub fn within(self, namespace: &str) -> Self {
        Self {
            namespace: Some(namespace.to_owned()),
            ..self
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ReadResult {
    pub status: SourceStatus,
    pub detail: String,
}

impl ReadResult {
    pub fn new(status: SourceStatus, detail: impl Into<String>) -> Self {
        Self {
            status,
            detail: detail.into(),
        }
    }

    pub fn complete() -> Self {
        Self::new(SourceStatus::Complete, "")
    }

    pub fn not_served() -> Self {
        Self::new(SourceStatus::Skipped, "not on this cluster")
    }

    pub fn not_collected() -> Self {
        Self::new(SourceStatus::Skipped, "not collected")
    }

    pub fn switched_off() -> Self {
        Self::new(SourceStatus::Skipped, "the read role does not allow it")
    }

    pub fn is_not_served(&self) -> bool {
        *self == Self::not_served()
    }

    pub fn is_whole(&self) -> bool {
        self.status == SourceStatus::Complete
    }

    /// Reading was tried and went wrong, wholly or in part.
    pub fn is_broken(&self) -> bool {
        matches!(self.status, SourceStatus::Failed | SourceStatus::Incomplete)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Coverage(BTreeMap<Query, ReadResult>);

impl Coverage {
    pub fn record(&mut self, query: Query, result: ReadResult) {
        self.0.insert(query, result);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Query, &ReadResult)> {
        self.0.iter()
    }

    /// The result of this query, or else of the narrowest one that includes it.
    pub fn result(&self, query: &Query) -> Option<&ReadResult> {
        let whole_namespace = || Query {
            selection: Selection::All,
            ..query.clone()
        };
        self.0
            .get(query)
            .or_else(|| self.0.get(&whole_namespace()))
            .or_else(|| self.0.get(&Query::all(query.kind)))
    }

    /// This very query was made, and not only a wider one.
    pub fn has(&self, query: &Query) -> bool {
        self.0.contains_key(query)
    }

    pub fn is_whole(&self, query: &Query) -> bool {
        self.result(query).is_some_and(ReadResult::is_whole)
    }

    pub fn is_broken(&self, query: &Query) -> bool {
        self.result(query).is_some_and(ReadResult::is_broken)
    }

    pub fn has_broken(&self, kind: Kind) -> bool {
        self.of_kind(kind).is_some_and(ReadResult::is_broken)
    }

    /// How the queries for a kind went, taken together: one bad read outweighs any number of good ones.
    pub fn of_kind(&self, kind: Kind) -> Option<&ReadResult> {
        let queries = self
            .0
            .range(Query::all(kind)..)
            .take_while(|(query, _)| query.kind == kind);
        queries
            .map(|(_, result)| result)
            .min_by_key(|result| (!result.is_broken(), !result.is_whole()))
    }

    /// Why a read of a Machine or a Node has gone wrong since `earlier`.
    pub fn essential_failure_since(&self, earlier: &Self) -> Option<String> {
        let mut broken = self
            .0
            .iter()
            .filter(|(query, result)| query.kind.is_essential() && result.is_broken());
        let (query, result) = broken.find(|(query, _)| !earlier.is_broken(query))?;
        Some(format!(
            "cannot read {} again: {}",
            query.kind, result.detail
        ))
    }

    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.0.keys().map(|query| query.kind).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_covers_the_narrower_ones_and_never_a_wider() {
        let mut coverage = Coverage::default();
        coverage.record(
            Query::all(Kind::Machines).within("a"),
            ReadResult::complete(),
        );
        coverage.record(Query::all(Kind::Pods), ReadResult::complete());
        coverage.record(
            Query::pods_on("n"),
            ReadResult::new(SourceStatus::Failed, "no"),
        );

        assert!(coverage.is_whole(&Query::named(Kind::Machines, "m").within("a")));
        assert!(!coverage.is_whole(&Query::all(Kind::Machines).within("b")));
        assert!(!coverage.is_whole(&Query::all(Kind::Machines)));
        assert!(
            coverage.is_whole(&Query::pods_on("m")) && coverage.is_broken(&Query::pods_on("n"))
        );
        assert!(
            coverage.of_kind(Kind::Pods).unwrap().is_broken()
                && coverage.of_kind(Kind::Nodes).is_none()
        );
    }
}
