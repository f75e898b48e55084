//! XML replies, read by local names, and text made safe to put in a request.

use roxmltree::{Document, Node};

use super::http::Reply;
use crate::model::CloudError;

/// The parser recurses, so a deeper document could overflow the stack.
const DEEPEST: usize = 64;

/// The body, whatever the status. A parser's own message is left out, as it quotes what it read.
pub fn parse(reply: &Reply) -> Result<Document<'_>, CloudError> {
    let text = std::str::from_utf8(&reply.body)
        .ok()
        .filter(|text| is_shallow(text));
    text.and_then(|text| Document::parse(text.trim_start()).ok())
        .ok_or_else(|| unexpected(reply))
}

pub fn unexpected(reply: &Reply) -> CloudError {
    if reply.status.is_success() {
        reply.nonsense("the reply is not the expected XML")
    } else {
        reply.error()
    }
}

fn is_shallow(text: &str) -> bool {
    let (mut depth, mut rest) = (0usize, text);
    while let Some((_, tag)) = rest.split_once('<') {
        let mut inert = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")].into_iter();
        if let Some((inside, end)) =
            inert.find_map(|(start, end)| Some((tag.strip_prefix(start)?, end)))
        {
            rest = inside.split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let ends_tag = |c: char| {
            match quote {
                Some(open) if open == c => quote = None,
                None if matches!(c, '"' | '\'') => quote = Some(c),
                _ => {}
            }
            quote.is_none() && c == '>'
        };
        let Some((inside, after)) = tag.split_once(ends_tag) else {
            break;
        };
        depth = if inside.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!inside.ends_with('/'))
        };
        if depth > DEEPEST {
            return false;
        }
        rest = after;
    }
    true
}

pub fn children<'a, 'x>(
    node: Node<'a, 'x>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children()
        .filter(move |child| child.tag_name().name() == name)
}

pub fn at<'a, 'x>(node: Node<'a, 'x>, path: &[&'static str]) -> Option<Node<'a, 'x>> {
    path.iter()
        .try_fold(node, |node, name| children(node, name).next())
}

/// None when the element is missing or blank.
pub fn text_at<'a>(node: Node<'a, '_>, path: &[&'static str]) -> Option<&'a str> {
    at(node, path)?
        .text()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

pub fn owned_text(node: Node<'_, '_>, path: &[&'static str]) -> Option<String> {
    text_at(node, path).map(str::to_owned)
}

/// The elements of a list, whatever they are called. None where the list itself is missing.
pub fn items<'a, 'x>(
    node: Node<'a, 'x>,
    list: &'static str,
) -> Option<impl Iterator<Item = Node<'a, 'x>> + use<'a, 'x>> {
    at(node, &[list]).map(|list| list.children().filter(Node::is_element))
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_is_counted_through_look_alikes_of_an_end_tag() {
        for level in [
            "<a>",
            r#"<a b="/>">"#,
            "<a><!-- </a> -->",
            "<a><![CDATA[</a>]]>",
            "<a><?x </a>?>",
        ] {
            assert!(
                is_shallow(&level.repeat(DEEPEST)) && !is_shallow(&level.repeat(DEEPEST + 1)),
                "{level}"
            );
        }
        assert!(is_shallow(&"<a b='>'/><c>it's</c>".repeat(1000)));
    }

    #[test]
    fn escaped_text_comes_back_as_it_was() {
        let text = r#"</a>&amp;"'"#;
        let document = format!(r#"<a b="{0}">{0}</a>"#, escape(text));
        let document = Document::parse(&document).unwrap();
        assert_eq!(
            (
                document.root_element().attribute("b"),
                document.root_element().text()
            ),
            (Some(text), Some(text))
        );
    }
}
