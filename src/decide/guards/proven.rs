use super::definition::{Case, GuardDefinition, Objections, Rule, Test};
use crate::decide::join::{ScopeView, Target, UNPROVEN_LOCATION};
use crate::decide::reads::declared::Read;
use crate::model::{CloudErrorKind, Guard};

const UNREAD: Rule = Rule::unknown(
    "location-unread",
    "Make the cloud readable. A cloud-unreadable finding, if there is one, says how.",
);
const UNPROVEN: Rule = Rule::unknown(
    UNPROVEN_LOCATION,
    "Check that this is the cluster's own account and region. If it rightly holds no Ready Node, give the providerID of one of its VMs under witnesses in the config.",
)
.waivable();
const LEFTOVERS_UNLISTED: Rule = Rule::unknown(
    "leftovers-unlisted",
    "Wait for the cloud to list its ports, NICs and disks again.",
);

pub const DEFINITION: GuardDefinition = GuardDefinition {
    guard: Guard::Proven,
    passes_when: "The scope's listing is complete, and shows the VM of a Ready Node or a witness. It may miss the VMs of a tenth of the Ready Nodes, or of one, for up to 2m. \
                  To be believed about an absence, it also shows the VM of a Machine that names the same credentials. In a Cluster's own scope, any VM that a Machine recorded will do, or a proof that the ledger remembers.",
    reads: &[Read::Lists, Read::Witness],
    rules: &[UNREAD, UNPROVEN, LEFTOVERS_UNLISTED],
    test: Test::Anything(test),
};

fn test(case: &Case<'_>, objections: &mut Objections<'_>) {
    let scopes = case.target.scopes(case.cluster);
    if scopes.is_empty() {
        objections.raise(&UNREAD, "its cloud was not read");
    }
    for view in scopes {
        let name = view.inventory.name();
        if let Some((cause, _)) = &view.proof.distrust {
            let rule = if view.is_only_unproven() {
                &UNPROVEN
            } else {
                &UNREAD
            };
            objections.raise_about(rule, &name, format!("{name} is unreadable ({cause})"));
        }
        if matches!(case.target, Target::Machine(host) if host.lacks_proof) {
            let detail =
                format!("{name} shows no VM of any Machine that names the same credentials");
            objections.raise_about(&UNPROVEN, &name, detail);
        }
        if view.is_trusted() || view.is_only_unproven() {
            await_leftovers(case, view, objections);
        }
    }
}

/// Going ahead in an outage would leak the leftovers. A missing permission will not mend itself, so it holds nothing.
fn await_leftovers(case: &Case<'_>, view: &ScopeView<'_>, objections: &mut Objections<'_>) {
    if !case.step_reads.contains(&Read::Leftovers) {
        return;
    }
    let Some(host) = case.target.host() else {
        return;
    };
    let mut errors = host
        .machine
        .vm
        .leftovers
        .iter()
        .filter_map(|(kind, _)| view.inventory.error_in(*kind));
    if let Some(error) = errors.find(|error| error.kind != CloudErrorKind::Credentials) {
        objections.raise(
            &LEFTOVERS_UNLISTED,
            format!("its leftovers could not be listed: {error}"),
        );
    }
}
