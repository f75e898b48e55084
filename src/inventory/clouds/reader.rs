//! Turns an adapter's pages and look-ups into answers that a decision can rely on.

use std::collections::HashSet;

use super::cloud::{Page, VmLister};
use crate::model::{Answer, CloudError, Instance, Inventory, Key};

const MAX_PAGES: usize = 2000;
const MAX_ITEMS: usize = 200_000;

/// Everything that could be read, and why that is not all.
pub(super) async fn read_pages<T, F>(
    fetch: impl Fn(Option<String>) -> F,
    id: impl Fn(&T) -> String,
) -> (Vec<T>, Option<CloudError>)
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let (mut items, mut ids, mut cursors) = (Vec::new(), HashSet::new(), HashSet::new());
    let (mut cursor, mut gap, mut totals) = (None, None, HashSet::new());
    loop {
        let page = match fetch(cursor.take()).await {
            Ok(page) => page,
            Err(error) => return (items, Some(error)),
        };
        items.extend(page.items.into_iter().filter(|item| ids.insert(id(item))));
        gap = gap.or(page.gap);
        totals.extend(page.total);
        let Some(next) = page.next else { break };
        if !cursors.insert(next.clone()) {
            return (items, Some(CloudError::incomplete("the cloud repeated a page's cursor")));
        }
        if cursors.len() >= MAX_PAGES || items.len() > MAX_ITEMS {
            let why = format!("the listing did not end within {MAX_PAGES} pages or {MAX_ITEMS} items");
            return (items, Some(CloudError::incomplete(why)));
        }
        cursor = Some(next);
    }
    // With paging by offset, a deletion between two pages skips a live VM.
    let miscount = totals.into_iter().find(|total| *total != items.len());
    let gap = gap.or(miscount.map(|total| format!("the cloud counted {total} but listed {}", items.len())));
    (items, gap.map(CloudError::incomplete))
}

/// A list that is of no use unless it is whole.
pub(super) async fn read_all<T, F>(
    fetch: impl Fn(Option<String>) -> F,
    id: impl Fn(&T) -> String,
) -> Result<Vec<T>, CloudError>
where
    F: Future<Output = Result<Page<T>, CloudError>>,
{
    let (items, error) = read_pages(fetch, id).await;
    error.map_or(Ok(items), Err)
}

async fn read_instances(cloud: &dyn VmLister, name: Option<&str>) -> (Vec<Instance>, Option<CloudError>) {
    let fetch = |cursor: Option<String>| async move { cloud.page(name, cursor.as_deref()).await };
    read_pages(fetch, |vm| format!("{} {}", vm.id, vm.incarnation)).await
}

/// The scope's VMs and resources.
pub async fn list(cloud: &dyn VmLister) -> Inventory {
    let (instances, error) = read_instances(cloud, None).await;
    let resources = match &error {
        None => cloud.resources().await,
        Some(error) => Err(error.clone()),
    };
    let (resources, resource_error) = match resources {
        Ok(resources) => (resources, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    Inventory {
        instances: instances.into(),
        error,
        resources: resources.into(),
        resource_error,
        ..Inventory::default()
    }
}

pub async fn look_up(cloud: &dyn VmLister, key: &Key) -> Answer {
    let found = match key {
        Key::Id(id) => cloud.find(id).await.and_then(|found| match found.iter().all(|vm| vm.id == *id) {
            true => Ok(found),
            false => Err(CloudError::incomplete("the cloud answered with another VM than the one asked for")),
        }),
        Key::Name(name) => match read_instances(cloud, Some(name)).await {
            (_, Some(error)) => Err(error),
            (found, None) => Ok(found.into_iter().filter(|vm| vm.name == *name).collect()),
        },
    };
    match found {
        Ok(found) if found.is_empty() => Answer::Absent,
        Ok(found) => Answer::Present(found),
        Err(error) => Answer::Unknown(error),
    }
}
