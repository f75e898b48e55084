//! The replies of AWS's Query APIs.

use roxmltree::{Document, Node};

use crate::model::{Trouble, TroubleKind};
use crate::provider::http::Reply;

pub fn child<'a, 'x>(node: Node<'a, 'x>, path: &str) -> Option<Node<'a, 'x>> {
    path.split('/').try_fold(node, |node, name| node.children().find(|it| it.tag_name().name() == name))
}

pub fn text(node: Node<'_, '_>, path: &str) -> Option<String> {
    child(node, path).map(|it| it.text().unwrap_or_default().to_owned())
}

/// None where the list itself is missing.
pub fn items<'a, 'x>(node: Node<'a, 'x>, path: &str) -> Option<impl Iterator<Item = Node<'a, 'x>> + use<'a, 'x>> {
    child(node, path).map(|list| list.children().filter(Node::is_element))
}

fn document(reply: &Reply) -> Option<Document<'_>> {
    crate::provider::xml::parse(reply).ok()
}

/// What `read` finds in the successful reply to `action`.
pub fn result<T>(reply: &Reply, action: &str, read: impl FnOnce(Node<'_, '_>) -> Option<T>) -> Result<T, Trouble> {
    if !reply.status.is_success() {
        return Err(trouble(reply, reply.trouble().kind));
    }
    let document = document(reply);
    let root = document.as_ref().map(Document::root_element);
    root.filter(|root| root.tag_name().name().strip_suffix("Response") == Some(action))
        .and_then(read)
        .ok_or_else(|| reply.nonsense(&format!("the reply is not a whole answer to {action}")))
}

pub struct Fault {
    pub code: String,
    pub message: String,
}

pub fn fault(reply: &Reply) -> Option<Fault> {
    let document = Some(reply).filter(|reply| !reply.status.is_success()).and_then(document)?;
    let error = document.descendants().find(|it| it.tag_name().name() == "Error")?;
    Some(Fault { code: text(error, "Code")?, message: text(error, "Message").unwrap_or_default() })
}

pub fn has_code(reply: &Reply, codes: &[&str]) -> bool {
    fault(reply).is_some_and(|fault| codes.contains(&fault.code.as_str()))
}

/// In AWS's own words, without the markup.
pub fn trouble(reply: &Reply, kind: TroubleKind) -> Trouble {
    match fault(reply) {
        Some(Fault { code, message }) => Trouble { kind, ..reply.nonsense(&format!("{code}: {message}")) },
        None => reply.trouble_of(kind),
    }
}
