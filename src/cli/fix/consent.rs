//! Asks the person, and records the risks that they take.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};

use super::preview::machine_of;
use crate::cli::arguments;
use crate::cli::session::print;
use crate::decide::PODS_REMAIN;
use crate::engine::Auditor;
use crate::engine::Batch;
use crate::model::Machine;
use crate::model::Pod;
use crate::model::text::{clip, list, printable};
use crate::model::time::{hours, human, whole_seconds};
use crate::model::{
    Action, Approval, Failure, Fix, FixStatus, Signature, SignedDuration, VmIdentity,
};

/// Long enough for a daemon on an hourly schedule to see it twice.
const APPROVAL_LASTS: SignedDuration = hours(4);

pub async fn ask(
    auditor: &Auditor,
    arguments: &arguments::Fix,
    question: &str,
) -> Result<(), Failure> {
    if arguments.yes {
        return print("\n");
    }
    if !std::io::stdin().is_terminal() {
        return Err(Failure::Input(
            "there is no terminal to ask on; pass --yes to go ahead".to_owned(),
        ));
    }
    let _ = write!(std::io::stderr(), "\n{question} [y/N] ");
    let read_line = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()?.ok());
    let answer = auditor
        .stop
        .interrupts(read_line)
        .await?
        .ok()
        .flatten()
        .unwrap_or_default();
    match answer.trim().to_ascii_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::Runtime("nothing was changed".to_owned())),
    }
}

async fn approval_of(
    auditor: &Auditor,
    machine: &Machine,
    fix: &Fix,
    arguments: &arguments::Fix,
    waivers: &BTreeSet<String>,
) -> Approval {
    let api = &auditor.collector.api;
    let by = api.whoami().await.or_else(|| std::env::var("USER").ok());
    let signature = Signature {
        by: by.unwrap_or_else(|| "somebody".to_owned()),
        reason: clip(arguments.reason.as_deref().unwrap_or("no reason was given")),
        at: whole_seconds(api.now()),
        lasts: APPROVAL_LASTS,
    };
    Approval::new(&machine.meta.key(), fix, waivers, signature)
}

async fn store(auditor: &Auditor, machine: &Machine, approval: &Approval) -> Result<(), Failure> {
    let stored = auditor.collector.api.approve(machine, approval).await;
    stored.map_err(|error| {
        Failure::Runtime(format!("cannot record the waiver on the Machine: {error}"))
    })
}

/// Each Machine gets only the waivers that its own plan shows.
pub async fn record(
    auditor: &Auditor,
    batch: &Batch,
    arguments: &arguments::Fix,
    waivers: &BTreeSet<String>,
) -> Result<(), Failure> {
    for member in batch.members.iter().filter(|member| member.promise.is_ok()) {
        let waived = |fix: &Fix| -> BTreeSet<String> {
            let objections = fix
                .objections()
                .filter(|(_, objection)| objection.is_waived && waivers.contains(&objection.id));
            objections
                .map(|(_, objection)| objection.id.clone())
                .collect()
        };
        let fix = batch
            .pass
            .fixes_of(&member.id)
            .find(|fix| !waived(fix).is_empty());
        if let Some((fix, machine)) = fix.zip(machine_of(batch, member)) {
            // One Machine's plan can rest on a waiver that has changed its diagnosis, and is no objection any more.
            let ids = if batch.members.len() == 1 {
                waivers.clone()
            } else {
                waived(fix)
            };
            store(
                auditor,
                machine,
                &approval_of(auditor, machine, fix, arguments, &ids).await,
            )
            .await?;
        }
    }
    Ok(())
}

/// For a person with no way to the cloud: the daemon judges whether each objection stands, and may be waived.
pub async fn hand_over(
    auditor: &Auditor,
    batch: &Batch,
    machine: &Machine,
    arguments: &arguments::Fix,
    waivers: &BTreeSet<String>,
) -> Result<(), Failure> {
    let Some(id) = machine.vm.id.clone() else {
        return Err(Failure::Runtime(
            "the Machine recorded no VM, so a waiver can be tied to one only by reading the cloud"
                .to_owned(),
        ));
    };
    let offer = format!(
        "The cloud cannot be read from here. An auditor that can, and that runs with --fix, may delete VM {id} and \
         release the Machine within the next {}, in spite of {}.",
        human(APPROVAL_LASTS),
        list(waivers)
    );
    print(&format!("\n{}\n", printable(&offer)))?;
    if arguments.dry_run {
        return Err(Failure::Runtime(
            "this was a dry run, and nothing was changed".to_owned(),
        ));
    }
    ask(auditor, arguments, "Record that waiver?").await?;
    let fix = Fix {
        action: Action::DeleteInstance,
        status: FixStatus::Held,
        detail: String::new(),
        until: None,
        verdicts: Vec::new(),
        vm: VmIdentity {
            id,
            incarnation: String::new(),
        },
        steps: Vec::new(),
    };
    let mut approval = approval_of(auditor, machine, &fix, arguments, waivers).await;
    if waivers.iter().any(|id| id.starts_with(PODS_REMAIN)) {
        let is_on_its_node = |pod: &&Pod| {
            machine
                .node_ref
                .as_ref()
                .is_some_and(|node| node.name == pod.node)
        };
        approval.risks.extend(
            batch
                .pass
                .reading
                .survey
                .audited
                .pods
                .iter()
                .filter(is_on_its_node)
                .map(Pod::risk),
        );
    }
    store(auditor, machine, &approval).await?;
    Err(Failure::Runtime("the waiver is recorded, and the fix is left to the scheduled auditor; machine-auditor history will show it".to_owned()))
}
