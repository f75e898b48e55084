//! The lines with which a document begins and ends, and what a terminal prints between two.

use super::indented::Edges;
use super::lines::{is_dash, is_elision, is_fence, split_key};

pub const LOG_START: &str = "==== START logs for ";
pub const LOG_END: &str = "==== END logs for ";
/// The last is a snapshot's.
pub const SIGNS_OF_OBJECTS: [&str; 3] = ["apiVersion", "metadata", "schemaVersion"];

pub fn is_marker(line: &str) -> bool {
    let rest = line.strip_prefix("---").or(line.strip_prefix("..."));
    rest.is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

/// A marker after which the document before it cannot go on.
pub fn closes_document(line: &str) -> bool {
    line.starts_with("---") && !is_elision(line)
}

pub fn is_warning(line: &str) -> bool {
    line.starts_with("Warning: ") || line.starts_with("WARNING: ")
}

/// A prompt with its command, or what kubectl says beside its output.
pub fn is_from_terminal(line: &str) -> bool {
    let openings = [
        "$ ",
        "+ ",
        "➜ ",
        "❯ ",
        "oc ",
        "kubectl ",
        "error: ",
        "Error from server",
        "No resources found",
        "Cluster info dumped",
        LOG_START,
    ];
    let is_prompt = || {
        let Some((prompt, command)) = line.split_once(['$', '#', '%', '>']) else {
            return false;
        };
        let is_kubectl = command.starts_with(" oc ") || command.starts_with(" kubectl ");
        let is_idle = command.trim().is_empty() && !prompt.starts_with('-');
        let is_shell = command.starts_with(' ')
            && (prompt.contains('@') || prompt.contains("sh-"))
            && !line.starts_with('-');
        (is_kubectl || is_idle || is_shell) && !prompt.contains(": ") && !prompt.contains('"')
    };
    openings.iter().any(|opening| line.starts_with(opening)) || is_warning(line) || is_prompt()
}

/// Whether a line at the left margin ends the YAML document before it. A garbled line does not: it is an error.
fn ends_yaml(line: &str) -> bool {
    is_marker(line) || is_fence(line) || is_from_terminal(line) || line.starts_with('{')
}

fn interrupts_yaml(line: &str) -> bool {
    let start = line.trim_start();
    let is_an_end = line.is_empty()
        || closes_document(line)
        || is_fence(start)
        || is_from_terminal(start)
        || opens_yaml(start)
        || opens_brackets(start);
    !is_an_end || is_warning(start) || is_elision(start)
}

pub const YAML_EDGES: Edges = Edges {
    ends: ends_yaml,
    interrupts: interrupts_yaml,
};

/// Surely enough to be believed among prose.
pub fn begins_object(start: &str) -> bool {
    start.starts_with("apiVersion:")
        || start == "{\n"
        || opens_brackets(start) && start.contains("\"apiVersion\"")
}

pub fn opens_brackets(start: &str) -> bool {
    let is_array = |rest: &str| {
        rest.trim_start()
            .chars()
            .next()
            .is_none_or(|next| "{[]\"".contains(next))
    };
    start.starts_with('{') || start.strip_prefix('[').is_some_and(is_array)
}

/// Kubernetes writes no field with a capital, and `describe` and prose write few without.
pub fn opens_yaml(start: &str) -> bool {
    let is_field = |(key, _): (&str, &str)| !key.starts_with(char::is_uppercase);
    is_dash(start) || split_key(start).is_some_and(is_field)
}
