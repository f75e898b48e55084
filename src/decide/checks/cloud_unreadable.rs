use super::causes::{Row, meanings};
use super::definition::CheckDefinition;
use super::draft::Draft;
use crate::decide::join::ScopeView;
use crate::model::{Cause, Check, CloudErrorKind, Evaluation};

/// The join decides which applies, because the guards need that too. So each row has advice in place of a test.
const CAUSES: &[Row<&str>] = &[
    Row(
        Cause::CREDENTIALS,
        "The credentials are missing, rejected, or lack a permission.",
        "Correct the credentials. After a rejected password the auditor waits until they change, or for an hour, so as not to lock the account.",
    ),
    Row(
        Cause::UNREACHABLE,
        "The endpoint does not answer, or answers with errors.",
        "Check the endpoint, the proxy and the trusted CA from where the auditor runs. The machine controller may be cut off too.",
    ),
    Row(
        Cause::THROTTLED,
        "The cloud's rate limit is used up.",
        "Find what is using the account's rate limit, which the machine controller shares, or audit less often.",
    ),
    Row(
        Cause::INCOMPLETE,
        "The listing has gaps, or a reply makes no sense.",
        "Part of the cloud may be down. Nothing counts as gone until the listing is whole again.",
    ),
    Row(
        Cause::UNPROVEN,
        "It does not exist, shows no VM of a Ready Node, or keeps missing one: it may be the wrong account or region.",
        "Check that this is the cluster's own account and region. If it rightly holds no Ready Node, give the providerID of one of its VMs under witnesses in the config.",
    ),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::CLOUD_UNREADABLE,
    when: "A scope's answers cannot be trusted. No VM in it counts as gone, and no fix runs there.",
    ages: &[],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation: |cluster| {
        if cluster.scopes.is_empty() {
            Evaluation::NotApplicable
        } else {
            Evaluation::Complete
        }
    },
    run: |cluster| {
        cluster
            .scopes
            .iter()
            .filter(|view| view.proof.matters)
            .filter_map(diagnose)
            .collect()
    },
};

fn diagnose(view: &ScopeView<'_>) -> Option<Draft> {
    let (cause, why) = view.proof.distrust.as_ref()?;
    let inventory = view.inventory;
    let is_nowhere = inventory
        .error
        .as_ref()
        .is_some_and(|error| error.kind == CloudErrorKind::NoSuchLocation);
    let advice = if is_nowhere {
        "Correct the group or project in the Machines that name it. Only those Machines are held."
    } else if *cause == Cause::INCOMPLETE && view.is_file() {
        "If the file lists every VM of the account, pass --inventory-complete."
    } else {
        let row = CAUSES.iter().find(|Row(known, ..)| known == cause);
        row.map_or("", |Row(.., advice)| advice)
    };
    let object = view.object();
    Some(Draft {
        evidence: vec![format!("Read with {}.", inventory.origin)],
        advice: advice.into(),
        ..Draft::new(
            Check::CLOUD_UNREADABLE,
            *cause,
            object,
            format!("Its VMs cannot be verified: {why}"),
        )
    })
}
