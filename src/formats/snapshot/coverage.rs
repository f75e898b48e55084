//! The stored form of what was asked of a cluster.

use crate::formats::stored::{stored_enum, stored_struct};
use crate::model::{self, Kind, SourceStatus};

stored_struct!(ReadResult for model::ReadResult {
    status: SourceStatus,
    detail: String,
});

stored_struct!(Query {
    home: String,
    kind: Kind,
    namespace: Option<String>,
    selection: Selection,
    result: ReadResult,
});

stored_enum!(Selection for model::Selection, "camelCase" {
    All,
    Named(name: String),
    OnNode(node: String),
    OfKind(kind: String),
    OneOfKind(kind: String, name: String),
    Sample,
});
