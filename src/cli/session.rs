//! What the subcommands share: reaching a cluster or its files, and printing.

use std::io::Write;
use std::sync::Arc;

use super::arguments::{Connection, Fixing, Input};
use super::config;
use crate::clouds;
use crate::engine::{Auditor, Collector, Pass};
use crate::inventory::InventoryFile;
use crate::kube;
use crate::kube::Client;
use crate::model::{AUDITOR, Failure, Policy};
use crate::stop::Stop;

pub async fn connect(connection: &Connection) -> Result<Client, Failure> {
    if connection.contexts.len() > 1 {
        return Err(Failure::Input(
            "only audit takes several contexts; pass --context once".to_owned(),
        ));
    }
    let context = connection.contexts.first().map(String::as_str);
    kube::connect(connection.kubeconfig.as_deref(), context).await
}

/// A reader that stops early, as `head` does, is no failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Failure::Runtime(
            format!("cannot write the result: {error}"),
        )),
        _ => Ok(()),
    }
}

pub fn inventory_file(input: &Input) -> Option<InventoryFile> {
    input.inventory.clone().map(|path| InventoryFile {
        path,
        is_complete: input.inventory_complete,
    })
}

pub async fn live_auditor(input: &Input, policy: Policy) -> Result<Auditor, Failure> {
    let api = connect(&input.connection).await?;
    Ok(auditor_on(Arc::new(api), input, policy, Stop::on_signal()?))
}

pub fn auditor_on(api: Arc<Client>, input: &Input, policy: Policy, stop: Stop) -> Auditor {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| AUDITOR.to_owned());
    Auditor {
        collector: Collector::new(api, policy, Box::new(clouds::open), inventory_file(input)),
        holder: format!("{host}_{:08x}", fastrand::u32(..)),
        stop,
    }
}

/// The policy of a pass that writes nothing.
pub fn reading_policy(input: &Input, explained: Option<&str>) -> Result<Policy, Failure> {
    Ok(Policy {
        explained: Vec::from_iter(explained.map(str::to_owned)),
        ..config::policy(input, &Fixing::default())?
    })
}

/// One pass over a live cluster.
pub async fn look(input: &Input, policy: &Policy) -> Result<Pass, Failure> {
    let auditor = live_auditor(input, policy.clone()).await?;
    let pass = auditor.pass().await;
    auditor.close().await;
    pass
}
