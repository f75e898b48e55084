//! What is around every page: its policy, its style and its script.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use crate::model::AUDITOR;
use crate::model::text::printable;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const REFRESH_SECONDS: u32 = 30;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    /// The daemon serves it, and it may ask the daemon for a newer copy of itself.
    Status,
}

pub fn page(kind: Kind, subject: &str, body: Markup) -> String {
    let refresh = (kind == Kind::Status).then_some(REFRESH_SECONDS);
    let title = format!("{} {AUDITOR}", printable(subject));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy(kind));
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if let Some(seconds) = refresh {
                    noscript { meta http-equiv="refresh" content=(seconds * 2); }
                }
                title { (title.trim_start()) }
                // Without one, a browser asks the server for /favicon.ico.
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body data-refresh=[refresh] {
                p.notice.pinned #stale role="alert" hidden { "The auditor does not answer, so this page may be out of date." }
                main { (PreEscaped(printable(&body.0))) }
                script { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.0 + "\n"
}

fn policy(kind: Kind) -> String {
    // A browser reads every line ending as one newline before it takes the hash.
    let script = SCRIPT.replace("\r\n", "\n");
    let hash = BASE64_STANDARD.encode(digest(&SHA256, script.as_bytes()));
    let connect = match kind {
        Kind::File => "'none'",
        Kind::Status => "'self'",
    };
    format!(
        "default-src 'none'; script-src 'sha256-{hash}'; style-src 'unsafe-inline'; img-src data:; \
         connect-src {connect}; base-uri 'none'; form-action 'none'"
    )
}
