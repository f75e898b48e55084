//! The API's paths.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// `api_version` as an object states it: `v1` or `group/version`. `namespace` is empty for all, or for none.
pub fn collection(api_version: &str, namespace: &str, plural: &str) -> String {
    let root = match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    };
    match namespace {
        "" => format!("{root}/{}", escape(plural)),
        _ => format!("{root}/namespaces/{}/{}", escape(namespace), escape(plural)),
    }
}

pub fn item(api_version: &str, namespace: &str, plural: &str, name: &str) -> String {
    format!(
        "{}/{}",
        collection(api_version, namespace, plural),
        escape(name)
    )
}

/// One path segment or query value, whatever a Machine put in it.
pub fn escape(text: &str) -> String {
    let is_only_dots = text.bytes().all(|byte| byte == b'.');
    utf8_percent_encode(
        text,
        if is_only_dots {
            NON_ALPHANUMERIC
        } else {
            RESERVED
        },
    )
    .to_string()
}
