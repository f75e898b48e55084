//! Asks the person, and records the risks that they take.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};

use super::preview::Preview;
use crate::cli::arguments;
use crate::cli::session::print;
use crate::decide::PODS_REMAIN;
use crate::engine::Auditor;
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
    preview: &Preview,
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
    Approval::new(&preview.id, fix, waivers, signature)
}

async fn store(auditor: &Auditor, preview: &Preview, approval: &Approval) -> Result<(), Failure> {
    let machine = preview
        .machine()
        .ok_or_else(|| Failure::Input("only a Machine can carry a waiver".to_owned()))?;
    let stored = auditor.collector.api.approve(machine, approval).await;
    stored.map_err(|error| {
        Failure::Runtime(format!("cannot record the waiver on the Machine: {error}"))
    })
}

pub async fn record(
    auditor: &Auditor,
    preview: &Preview,
    fix: &Fix,
    arguments: &arguments::Fix,
    waivers: &BTreeSet<String>,
) -> Result<(), Failure> {
    store(
        auditor,
        preview,
        &approval_of(auditor, preview, fix, arguments, waivers).await,
    )
    .await
}

/// For a person with no way to the cloud: the daemon judges whether each objection stands, and may be waived.
pub async fn hand_over(
    auditor: &Auditor,
    preview: &Preview,
    arguments: &arguments::Fix,
    waivers: &BTreeSet<String>,
) -> Result<(), Failure> {
    let Some(id) = preview.machine().and_then(|machine| machine.vm.id.clone()) else {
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
    let mut approval = approval_of(auditor, preview, &fix, arguments, waivers).await;
    if waivers.iter().any(|id| id.starts_with(PODS_REMAIN)) {
        approval.risks.extend(preview.pod_risks());
    }
    store(auditor, preview, &approval).await?;
    Err(Failure::Runtime("the waiver is recorded, and the fix is left to the scheduled auditor; machine-auditor history will show it".to_owned()))
}
