//! The replies of AWS's Query APIs.

use roxmltree::{Document, Node};

use crate::clouds::http::Reply;
use crate::clouds::xml::{self, owned_text};
use crate::model::{CloudError, CloudErrorKind};

fn document(reply: &Reply) -> Option<Document<'_>> {
    xml::parse(reply).ok()
}

/// What `read` finds in the successful reply to `action`.
pub fn result<T>(
    reply: &Reply,
    action: &str,
    read: impl FnOnce(Node<'_, '_>) -> Option<T>,
) -> Result<T, CloudError> {
    if !reply.status.is_success() {
        return Err(error(reply, reply.error().kind));
    }
    let document = document(reply);
    let root = document.as_ref().map(Document::root_element);
    root.filter(|root| root.tag_name().name().strip_suffix("Response") == Some(action))
        .and_then(read)
        .ok_or_else(|| reply.nonsense(&format!("the reply is not a whole answer to {action}")))
}

pub struct ErrorReply {
    pub code: String,
    pub message: String,
}

pub fn fault(reply: &Reply) -> Option<ErrorReply> {
    let document = Some(reply)
        .filter(|reply| !reply.status.is_success())
        .and_then(document)?;
    let error = document
        .descendants()
        .find(|element| element.tag_name().name() == "Error")?;
    Some(ErrorReply {
        code: owned_text(error, &["Code"])?,
        message: owned_text(error, &["Message"]).unwrap_or_default(),
    })
}

pub fn has_code(reply: &Reply, codes: &[&str]) -> bool {
    fault(reply).is_some_and(|fault| codes.contains(&fault.code.as_str()))
}

/// In AWS's own words, without the markup.
pub fn error(reply: &Reply, kind: CloudErrorKind) -> CloudError {
    match fault(reply) {
        Some(ErrorReply { code, message }) => CloudError {
            kind,
            ..reply.nonsense(&format!("{code}: {message}"))
        },
        None => reply.error_of(kind),
    }
}
