//! Lists from a real API server. They are handed over object by object, so no page outlives its reading.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList, ListMeta};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::client::{Client, ESSENTIAL_DEADLINE, READ_DEADLINE};
use super::documents::ReadError;
use super::kinds;
use super::objects::Wanted;
use super::paths::{self, escape};
use crate::model::{Kind, Query, Selection, text};
use crate::progress;

const PAGE_SIZE: usize = 500;
const UNTRUSTED_PAGE_SIZE: usize = 100;
const MOST_UNTRUSTED_OBJECTS: usize = 20_000;
/// For the plain JSON that is kept of one list.
const MOST_UNTRUSTED_MIB: usize = 64;
const SAMPLE_SIZE: usize = 20;
const MAX_PAGES: usize = 2000;
const LIST_RESTARTS: u32 = 2;

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
    metadata: ListMeta,
}

/// An estimate of the bytes that it takes as a `Value`, which can be a hundred times its length.
fn weight_when_parsed(json: &[u8]) -> usize {
    let weight_of = |pair: &[u8]| match pair {
        b"{}" => 1,
        [b'{', _] => 640,
        [b'[', _] => 128,
        [b',', _] => 64,
        _ => 1,
    };
    json.windows(2).map(weight_of).sum()
}

impl Client {
    /// The API version and plural to list. Discovery is open to everyone, so unlike a list it tells
    /// a kind that is not served from one that is forbidden.
    async fn locate(&self, query: &Query) -> Result<(String, String), ReadError> {
        let info = kinds::info(query.kind);
        if info.group.is_empty() {
            return Ok(("v1".to_owned(), info.plural.to_owned()));
        }
        if let Selection::OfKind(kind) | Selection::OneOfKind(kind, _) = &query.selection {
            let (kind, group) = kind.split_once('.').unwrap_or((kind, info.group));
            return self.locate_kind(group, kind).await;
        }
        let group: APIGroup = self.read_json(&format!("/apis/{}", info.group)).await?;
        let served = |wanted: &&str| {
            group
                .versions
                .iter()
                .find(|version| version.version == *wanted)
        };
        let version = info
            .versions
            .iter()
            .find_map(served)
            .ok_or_else(|| match query.kind {
                Kind::ClusterApiMachines => ReadError::Failed(format!(
                    "{} is served in no version that this release knows",
                    info.group
                )),
                _ => ReadError::NotFound,
            })?;
        Ok((version.group_version.clone(), info.plural.to_owned()))
    }

    async fn locate_kind(&self, group: &str, kind: &str) -> Result<(String, String), ReadError> {
        let group = escape(group);
        let versions = self
            .read_json::<APIGroup>(&format!("/apis/{group}"))
            .await?
            .versions;
        for version in &versions {
            let served: APIResourceList = self
                .read_json(&format!("/apis/{group}/{}", escape(&version.version)))
                .await?;
            let mut resources = served.resources.into_iter();
            if let Some(resource) =
                resources.find(|resource| resource.kind == kind && !resource.name.contains('/'))
            {
                return Ok((version.group_version.clone(), resource.name));
            }
        }
        Err(ReadError::NotFound)
    }

    /// A consistent read, never one from a cache that may lag. `add` gets each object's JSON.
    pub async fn list<L: Default>(
        &self,
        query: &Query,
        add: impl Fn(&mut L, &[u8]),
    ) -> Result<L, ReadError> {
        let (api_version, plural) = self.locate(query).await?;
        let namespace = query.namespace.as_deref().unwrap_or_default();
        let selecting = |field: &str, value: &str| self.parameters(Some((field, value)));
        let parameters = match &query.selection {
            Selection::Named(name) if kinds::is_listed_by_name(query.kind) => {
                selecting("metadata.name", name)
            }
            Selection::OneOfKind(_, name) => selecting("metadata.name", name),
            Selection::Named(name) => {
                let mut listing = L::default();
                add(
                    &mut listing,
                    &self
                        .read(&paths::item(&api_version, namespace, &plural, name))
                        .await?,
                );
                return Ok(listing);
            }
            Selection::Sample => format!("limit={SAMPLE_SIZE}"),
            Selection::OnNode(node) => selecting("spec.nodeName", node),
            _ if query.kind == Kind::Events => selecting("involvedObject.kind!", "Pod"),
            _ if query.kind == Kind::Providers => format!(
                "{}&labelSelector={}",
                self.parameters(None),
                escape(kinds::PROVIDER_LABEL)
            ),
            Selection::All | Selection::OfKind(_) => self.parameters(None),
        };
        let first_page = format!(
            "{}?{parameters}",
            paths::collection(&api_version, namespace, &plural)
        );
        let is_essential = query.kind.is_essential() && query.selection == Selection::All;
        self.read_pages(
            &query.kind.to_string(),
            query.selection == Selection::Sample,
            &first_page,
            if is_essential {
                ESSENTIAL_DEADLINE
            } else {
                READ_DEADLINE
            },
            add,
        )
        .await
    }

    pub async fn objects(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, ReadError> {
        let (api_version, plural) = self.locate_kind(wanted.group, wanted.kind).await?;
        let parameters = self.parameters(wanted.name.map(|name| ("metadata.name", name)));
        let first_page = format!(
            "{}?{parameters}",
            paths::collection(&api_version, wanted.namespace, &plural)
        );
        let is_too_much = |weight: usize| self.is_untrusted && weight > MOST_UNTRUSTED_MIB << 20;
        let add = |(all, weight): &mut (Vec<Value>, usize), json: &[u8]| {
            *weight = weight.saturating_add(weight_when_parsed(json));
            if !is_too_much(*weight) {
                all.push(serde_json::from_slice(json).unwrap_or_default());
            }
        };
        let (all, weight) = self
            .read_pages(&plural, false, &first_page, READ_DEADLINE, add)
            .await?;
        match is_too_much(weight) {
            true => Err(ReadError::Failed(format!(
                "its {plural} would take over {MOST_UNTRUSTED_MIB} MiB"
            ))),
            false => Ok(all),
        }
    }

    fn parameters(&self, selector: Option<(&str, &str)>) -> String {
        let limit = if self.is_untrusted {
            UNTRUSTED_PAGE_SIZE
        } else {
            PAGE_SIZE
        };
        let Some((field, value)) = selector else {
            return format!("limit={limit}");
        };
        let value = value
            .replace('\\', r"\\")
            .replace(',', r"\,")
            .replace('=', r"\=");
        format!(
            "limit={limit}&fieldSelector={}",
            escape(&format!("{field}={value}"))
        )
    }

    async fn read_pages<L: Default>(
        &self,
        what: &str,
        is_one_page_enough: bool,
        first_page: &str,
        deadline: Duration,
        add: impl Fn(&mut L, &[u8]),
    ) -> Result<L, ReadError> {
        let (mut listing, mut count) = (L::default(), 0);
        let (mut path, mut restarts) = (first_page.to_owned(), 0);
        for _ in 0..MAX_PAGES {
            let reply = self.send_read(&path, deadline).await?;
            // The token has expired. Going on from a newer version could skip an object, so the list begins again.
            if reply.status == StatusCode::GONE && restarts < LIST_RESTARTS {
                (listing, count, path, restarts) =
                    (L::default(), 0, first_page.to_owned(), restarts + 1);
                continue;
            }
            let body = match self.body_of(reply) {
                // Only the first page can say that the kind is not served.
                Err(ReadError::NotFound) if path != first_page => {
                    return Err(ReadError::Failed(
                        "a page of the list is missing".to_owned(),
                    ));
                }
                read => read?,
            };
            let page: Page<'_> = serde_json::from_slice(&body).map_err(|_| self.nonsense())?;
            count += page.items.len();
            if self.is_untrusted && count > MOST_UNTRUSTED_OBJECTS {
                return Err(ReadError::Failed(format!(
                    "it has over {MOST_UNTRUSTED_OBJECTS} {what}"
                )));
            }
            page.items
                .into_iter()
                .for_each(|item| add(&mut listing, item.get().as_bytes()));
            progress::show(|| format!("Reading {what}: {count}"));
            match text::non_empty(page.metadata.continue_) {
                Some(token) if !is_one_page_enough => {
                    path = format!("{first_page}&continue={}", escape(&token))
                }
                _ => return Ok(listing),
            }
        }
        Err(ReadError::Failed(format!(
            "the list did not end within {MAX_PAGES} pages"
        )))
    }
}
