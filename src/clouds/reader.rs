//! Turns an adapter's pages and look-ups into answers that a decision can rely on.

use std::collections::{BTreeSet, HashSet};

use super::cloud::{Page, Resources, VmLister};
use crate::model::{Answer, CloudError, Instance, Inventory, Key, ListingNotes, text};

const MAX_PAGES: usize = 2000;
const MAX_ITEMS: usize = 200_000;

/// One walk through a list's pages.
struct Walk<T> {
    items: Vec<T>,
    notes: ListingNotes,
    /// The size of the whole list, as each page stated it.
    totals: Vec<usize>,
    error: Option<CloudError>,
}

impl<T> Walk<T> {
    fn miscount(&self) -> Option<usize> {
        self.totals
            .iter()
            .copied()
            .find(|total| *total != self.items.len())
    }

    /// With paging by offset, a deletion between two pages skips a live item. An addition can only hide itself.
    fn has_only_grown(&self) -> bool {
        self.totals.is_sorted()
            && self
                .totals
                .first()
                .is_some_and(|first| *first <= self.items.len())
    }
}

async fn walk<T, F>(fetch: impl Fn(Option<String>) -> F, id: impl Fn(&T) -> String) -> Walk<T>
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let (mut items, mut notes, mut totals) = (Vec::new(), ListingNotes::default(), Vec::new());
    let (mut ids, mut cursors) = (HashSet::new(), HashSet::new());
    let (mut cursor, mut gap) = (None, None);
    let error = loop {
        let page = match fetch(cursor.take()).await {
            Ok(page) => page,
            Err(error) => break Some(error),
        };
        let count_before = items.len();
        items.extend(page.items.into_iter().filter(|item| ids.insert(id(item))));
        notes.extend(page.notes);
        gap = gap.or(page.gap);
        totals.extend(page.total);
        let Some(next) = page.next else {
            break gap.map(CloudError::incomplete);
        };
        let is_going_round = page.total.is_some() && items.len() == count_before;
        if !cursors.insert(next.clone()) || is_going_round {
            break Some(CloudError::incomplete("the cloud repeated a page"));
        }
        if cursors.len() >= MAX_PAGES || items.len() > MAX_ITEMS {
            break Some(CloudError::incomplete(format!(
                "the listing did not end within {MAX_PAGES} pages or {MAX_ITEMS} items"
            )));
        }
        cursor = Some(next);
    };
    Walk {
        items,
        notes,
        totals,
        error,
    }
}

/// Everything that could be read, and why that is not all. A list that changed on the way is read a second time.
async fn read_pages<T, F>(
    notes: &mut ListingNotes,
    fetch: impl Fn(Option<String>) -> F,
    id: impl Fn(&T) -> String,
) -> (Vec<T>, Option<CloudError>)
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let mut read = walk(&fetch, &id).await;
    if read.error.is_none() && read.miscount().is_some() {
        read = walk(&fetch, &id).await;
    }
    let listed = read.items.len();
    let miscount = match read.miscount() {
        Some(total) if !read.has_only_grown() => Some(CloudError::incomplete(format!(
            "the cloud counted {total} but listed {listed}"
        ))),
        _ => None,
    };
    notes.extend(read.notes);
    (read.items, read.error.or(miscount))
}

/// A list that is of no use unless it is whole.
pub(super) async fn read_all<T, F>(
    fetch: impl Fn(Option<String>) -> F,
    id: impl Fn(&T) -> String,
) -> Result<Vec<T>, CloudError>
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let (items, error) = read_pages(&mut ListingNotes::default(), fetch, id).await;
    error.map_or(Ok(items), Err)
}

async fn read_instances(
    cloud: &dyn VmLister,
    name: Option<&str>,
    notes: &mut ListingNotes,
) -> (Vec<Instance>, Option<CloudError>) {
    let fetch = |cursor: Option<String>| async move { cloud.page(name, cursor.as_deref()).await };
    read_pages(notes, fetch, |vm| format!("{} {}", vm.id, vm.incarnation)).await
}

/// The scope's VMs and resources.
pub async fn list(cloud: &dyn VmLister) -> Inventory {
    let mut notes = ListingNotes::default();
    let (instances, error) = read_instances(cloud, None, &mut notes).await;
    let Resources {
        found,
        listed_kinds,
        error: resource_error,
    } = match &error {
        None => cloud.resources().await,
        Some(error) => Resources::failed(error.clone()),
    };
    Inventory {
        instances: instances.into(),
        error,
        resources: found.into(),
        resource_error,
        listed_kinds,
        notes,
        ..Inventory::default()
    }
}

/// `known_gaps` are the zones that the scope's listing left out. Whether they matter is judged there.
pub async fn look_up(cloud: &dyn VmLister, key: &Key, known_gaps: &BTreeSet<String>) -> Answer {
    let mut notes = ListingNotes::default();
    let found = match key {
        Key::Id(id) => {
            cloud
                .find(id)
                .await
                .and_then(|found| match found.iter().all(|vm| vm.id == *id) {
                    true => Ok(found),
                    false => Err(CloudError::incomplete(
                        "the cloud answered with another VM than the one asked for",
                    )),
                })
        }
        Key::Name(name) => match read_instances(cloud, Some(name), &mut notes).await {
            (_, Some(error)) => Err(error),
            _ if !notes.unreachable_zones.is_subset(known_gaps) => {
                Err(CloudError::incomplete(format!(
                    "the cloud could not reach {}",
                    text::list(&notes.unreachable_zones)
                )))
            }
            (found, None) => Ok(found.into_iter().filter(|vm| vm.name == *name).collect()),
        },
    };
    match found {
        Ok(found) if found.is_empty() => Answer::Absent,
        Ok(found) => Answer::Present(found),
        Err(error) => Answer::Unknown(error),
    }
}
