//! What a file is, when it is not Kubernetes objects, and how to make one that is.

use serde_json::Value;

use super::typing::text_at;
use crate::model::text::clip;

pub const SAVE: &str = "oc get machines.machine.openshift.io,nodes -A -o yaml > cluster.yaml (for Cluster API, machines.cluster.x-k8s.io)";

const LISTS_VMS: &str = "it lists VMs; pass it with --inventory";

/// A refusal gives its cause first, and then its advice.
pub fn cause_of(refusal: &str) -> &str {
    refusal.split("; ").next().unwrap_or(refusal)
}

pub fn table() -> String {
    format!(
        "it is a table, which lacks most fields; save the objects with -o yaml or -o json: {SAVE}"
    )
}

pub fn empty() -> String {
    format!("it is empty, so the command that made it may have failed; run: {SAVE}")
}

pub fn unedited(what: &str) -> String {
    format!("{what}; save it again, unedited: {SAVE}")
}

pub fn not_objects() -> String {
    format!("it is not Kubernetes objects; save those with: {SAVE}")
}

/// What kubectl said in place of some objects, if this line is that.
pub fn error_in(line: &str) -> Option<String> {
    let openings = [
        "error: ",
        "Error from server",
        "Unable to connect to the server",
        "The connection to the server",
    ];
    openings
        .iter()
        .any(|opening| line.starts_with(opening))
        .then(|| clip(line))
}

pub fn failed_command(error: &str) -> String {
    format!("it is an error message, not Kubernetes objects ({error}); mend that, and run: {SAVE}")
}

/// From a line that is no part of any document.
pub fn of_line(line: &str) -> Option<String> {
    let mut words = line.split_whitespace();
    let lower = line.trim_start().to_ascii_lowercase();
    Some(
        if matches!(words.next(), Some("NAME" | "NAMESPACE" | "LAST")) && words.next().is_some() {
            table()
        } else if line.starts_with("Name:  ") {
            format!(
                "it is the output of describe, which leaves out fields that the checks need; use get -o yaml: {SAVE}"
            )
        } else if let Some(error) = error_in(line) {
            failed_command(&error)
        } else if line.starts_with("No resources found") {
            format!("it says that no resources were found; look in every namespace: {SAVE}")
        } else if lower.starts_with("<!doctype html") || lower.starts_with("<html") {
            "it is a web page, perhaps a login page that came in place of the file; download it again".to_owned()
        } else if lower.starts_with("{\\rtf") {
            format!("it is rich text; save the output straight to a file: {SAVE}")
        } else if line.starts_with("version https://git-lfs") {
            "it is a Git LFS pointer; fetch the file itself: git lfs pull".to_owned()
        } else {
            return None;
        },
    )
}

/// From the start of a file in which no object could be read.
pub fn of_unread_head(head: &str) -> Option<String> {
    let line = head.lines().find(|line| line.contains("apiVersion"))?;
    if line.contains("\x1b[") {
        Some(
            r"it has a terminal's colour codes; take them out: sed 's/\x1b\[[0-9;]*m//g' FILE"
                .to_owned(),
        )
    } else if line.contains(":\u{a0}") {
        Some(
            r"its spaces have become non-breaking ones; put them back: sed 's/\xc2\xa0/ /g' FILE"
                .to_owned(),
        )
    } else if line.starts_with('>') {
        Some("it is quoted as in a mail; take the marks out: sed -E 's/^>+ ?//' FILE".to_owned())
    } else {
        None
    }
}

/// Somebody tried to save objects in this file, though none can be read as it stands.
pub fn was_meant_to_hold_objects(head: &str) -> bool {
    let is_a_kind = |line: &str| line.ends_with("kind: Machine") || line.ends_with("kind: Node");
    let is_refusal = head.starts_with("Error from server");
    is_refusal || of_unread_head(head).is_some() || head.lines().any(is_a_kind)
}

/// A template, or an abridged example in a note, is no valid YAML, and must not pass for a broken dump. A dump's
/// scripts can have such braces too.
pub fn of_template(path: &str, head: &str) -> Option<String> {
    let has_action = |line: &str| {
        ["{{", "{%"]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
            || line.contains(": {{")
    };
    let what = if head.lines().any(has_action) {
        "a template"
    } else if path.ends_with(".md") {
        "a note"
    } else {
        return None;
    };
    let is_from_a_server = ["uid", "resourceVersion", "creationTimestamp"]
        .iter()
        .any(|field| {
            head.contains(&format!("{field}: ")) || head.contains(&format!("\"{field}\""))
        });
    (!is_from_a_server)
        .then(|| format!("it is {what}, and not what a cluster holds; save that with: {SAVE}"))
}

/// Watches, Ansible and Rancher's API each put the objects in a field of their own, and so does a label in a ticket.
pub fn of_wrapper(document: &Value) -> Option<String> {
    let is_object = |value: &Value| {
        let has = |key: &str| value.get(key).is_some();
        has("apiVersion") && has("kind") && (has("metadata") || has("items"))
    };
    let mut fields = document.as_object()?.iter();
    let (field, _) = fields.find(|(_, value)| is_object(value.get(0).unwrap_or(value)))?;
    let is_word = field.bytes().all(|byte| byte.is_ascii_alphabetic());
    let field = clip(field);
    Some(match is_word {
        true => {
            format!("its objects are within the field {field}; take them out: jq .{field} FILE")
        }
        false => {
            format!("an object is indented under {field:?}; give each object lines of its own")
        }
    })
}

/// From a well-formed document that is no object.
pub fn of_document(document: &Value) -> Option<String> {
    let has = |key: &str| document.get(key).is_some();
    Some(match text_at(document, &["kind"]) {
        "Table" => table(),
        "Status" => failed_command(&clip(text_at(document, &["message"]))),
        _ if has("instances") || has("Reservations") => LISTS_VMS.to_owned(),
        _ if has("schemaVersion") && (has("findings") || has("clusters")) => {
            "it is a report, which holds no objects; for a file that can be audited again, run: machine-auditor snapshot".to_owned()
        }
        _ => return None,
    })
}

/// From an item that is no object. These fields are in what OpenStack's, Google's and Azure's tools print.
pub fn of_item(item: &Value) -> Option<String> {
    let is_vm = ["ID", "selfLink", "resourceGroup"]
        .iter()
        .any(|key| item.get(key).is_some());
    is_vm.then(|| LISTS_VMS.to_owned())
}
