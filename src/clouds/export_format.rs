//! What a cloud says of its command-line tool's output.

use serde_json::Value;

use crate::model::Instance;

/// None for a VM that is listed although it no longer exists.
pub type ExportedVm = Result<Option<Instance>, String>;

#[derive(Clone, Copy)]
pub struct Format {
    pub command: &'static str,
    /// A field that only this format's rows have.
    pub telltale: &'static str,
    /// Takes a row and this cluster's name.
    pub read: fn(&Value, &str) -> ExportedVm,
}
