use super::advice::{evidence_of_illness, replace, vm_line};
use super::causes::{NOT_READ_MEANING, Row, first_cause, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_nodes};
use super::draft::{Draft, ManualStep};
use crate::decide::join::{Cluster, Host, Seen, Vm};
use crate::model::VmDeed;
use crate::model::time::minutes;
use crate::model::{Advice, Age, Cause, Check, Command, Node, Phase, Reason, State, Statement};

const AGE: Age = Age::new("node-not-ready", minutes(10));

type Test = fn(Option<State>) -> bool;

const CAUSES: &[Row<Test>] = &[
    Row(
        Cause::INSTANCE_RUNNING,
        "The cloud shows its VM running, so the fault is in the host or its network.",
        |state| state == Some(State::Running),
    ),
    Row(
        Cause::INSTANCE_DOWN,
        "It has no Machine, or one in an unknown phase, and the cloud shows its VM stopped or in error.",
        |state| state.is_some_and(State::is_down),
    ),
    Row(Cause::UNVERIFIED, NOT_READ_MEANING, |_| true),
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::NODE_NOT_READY,
    when: "A Running Machine's Node is not Ready, and its VM is not known to be down or gone. Where the Nodes were not read, \
        the Machine's own conditions are used instead. A Node with no Machine that is no `orphan-node` is reported too. \
        While an update is rebooting the Node, `update-reboot` applies, and while a bare-metal host is being remediated or serviced, `waiting-critical`.",
    ages: &[AGE, Age::UPDATE_REBOOT, Age::WAITING_CRITICAL],
    causes: || meanings(CAUSES),
    fixes: &[],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_nodes,
    run: |cluster| {
        let is_running =
            |host: &&Host<'_>| matches!(host.machine.phase, Phase::Running | Phase::Unknown);
        let hosts = cluster
            .living()
            .filter(is_running)
            .filter(|host| host.has_unready_node() || is_missing_under_repair(cluster, host));
        let strays = cluster
            .strays
            .iter()
            .filter(|node| !node.ready && is_nobodys(cluster, node));
        hosts
            .map(|host| of_host(cluster, host))
            .chain(strays.map(|node| of_stray(cluster, node)))
            .collect()
    },
};

/// Remediation deletes the Node, so only the ledger can say for how long that has been missing.
fn is_missing_under_repair(cluster: &Cluster<'_>, host: &Host<'_>) -> bool {
    host.is_under_repair() && host.lost_its_node() && cluster.memory.recording
}

/// A Machine that it looks like has a finding of its own, which names it.
fn is_nobodys(cluster: &Cluster<'_>, node: &Node) -> bool {
    let is_in_scope = node
        .machine
        .as_ref()
        .is_none_or(|machine| cluster.policy.covers(&machine.path.namespace));
    is_in_scope && !cluster.was_left_by_teardown(node) && !cluster.resembles_unlinked_machine(node)
}

fn cause(seen: Option<Seen<'_>>) -> Cause {
    let state = seen.map(|seen| seen.state());
    first_cause(CAUSES, |test| test(state)).unwrap_or(Cause::UNVERIFIED)
}

fn of_host(cluster: &Cluster<'_>, host: &Host<'_>) -> Draft {
    let cause = cause(host.seen());
    let vm = match host.recorded_as_down() {
        Some(state) => format!(" Its Machine records its VM as {}.", state.text),
        None if cause == Cause::INSTANCE_RUNNING => " Its VM runs.".to_owned(),
        None => String::new(),
    };
    let draft = Draft {
        age: Some(AGE),
        evidence: evidence_of_illness(cluster, host),
        manual: replace(host, "If it cannot be brought back, replace it. "),
        ..Draft::about(host, Check::NODE_NOT_READY, cause, "")
    };
    let mut draft = match (host.node, host.machine.reported_unready()) {
        (Some(node), _) => describe(cluster, node, draft),
        (None, said) => Draft {
            summary: "Its Node is not Ready, by the Machine's own account.".to_owned(),
            own_since: said.and_then(|said| said.since),
            ..draft
        }
        .citing(
            said.map(|said| Statement {
                is_wait: true,
                ..said.clone()
            }),
            cluster,
            None,
        ),
    };
    if host.node.is_some_and(|node| node.unreachable) {
        draft.advice = draft.advice.and(
            host.in_cloud()
                .hint(VmDeed::ShowConsole, "To see the console"),
        );
    }
    if host.is_under_repair() {
        draft.summary =
            "Its host is being remediated or serviced, and has not come back.".to_owned();
        draft.age = Some(Age::WAITING_CRITICAL);
    }
    draft.summary += &vm;
    draft.reason = draft
        .reason
        .or(host.recorded_as_down().map(|_| Reason::HostDown));
    let is_silent = host
        .node
        .is_none_or(|node| node.unreachable || node.is_reclaimed);
    if is_silent && cause != Cause::INSTANCE_RUNNING {
        draft.noting_a_reclaim(cluster, host)
    } else {
        draft
    }
}

fn of_stray(cluster: &Cluster<'_>, node: &Node) -> Draft {
    let vm = cluster.vm_of_stray(node);
    let seen = match vm {
        Vm::Present(seen) => Some(seen),
        Vm::Absent | Vm::Unknown(_) => None,
    };
    let owner = node
        .managed_by
        .as_ref()
        .map(|manager| format!("It is managed by {manager}."));
    let removal = Advice::to_run(
        "If its host is gone for good, remove it",
        Command::beside_nodes("delete node").value(&node.meta.name),
    );
    let draft = Draft {
        reason: seen
            .filter(|seen| seen.state().is_down())
            .map(|_| Reason::HostDown),
        evidence: std::iter::once(vm_line(&vm)).chain(owner).collect(),
        manual: if seen.is_none() {
            ManualStep::DeleteNode.by(removal)
        } else {
            None
        },
        ..Draft::new(
            Check::NODE_NOT_READY,
            cause(seen),
            cluster.node_object(node),
            "",
        )
    };
    describe(cluster, node, draft)
}

/// Fills in what the Node itself shows.
fn describe(cluster: &Cluster<'_>, node: &Node, mut draft: Draft) -> Draft {
    let name = &node.meta.name;
    let request = cluster
        .snapshot
        .pending_csrs
        .iter()
        .rfind(|csr| csr.node == *name && !csr.is_serving);
    let words = node.complaint.as_deref().filter(|words| !words.is_empty());
    let complaint = words.map(Statement::of_words);
    let (mut summary, advice) = match (request, complaint) {
        (Some(csr), _) => (
            format!(
                "The Node is not Ready, and its kubelet's CSR {} has not been approved, as after its certificate has expired.",
                csr.name
            ),
            Advice::to_run(
                "If the request is genuine",
                Command::beside_nodes("adm certificate approve").value(&csr.name),
            ),
        ),
        (None, Some(complaint)) if !node.unreachable => (
            format!(
                "The Node is not Ready. Its kubelet says: {}.",
                complaint.quote().trim_end_matches('.')
            ),
            Advice::to_run(
                "Its kubelet runs, so start with what it reports",
                Command::beside_nodes("describe node").value(name),
            ),
        ),
        _ if node.unreachable => (
            "The Node is unreachable: its kubelet has stopped reporting.".to_owned(),
            Advice::new(
                "Read the host's console, and check its way to the API server. A reboot often ends it.",
            ),
        ),
        _ => (
            "The Node is not Ready.".to_owned(),
            Advice::to_run(
                "See why",
                Command::beside_nodes("describe node").value(name),
            ),
        ),
    };
    // A Node that was already dead when its update began is not rebooting, and its drain never ends.
    let reboot = node
        .update
        .as_ref()
        .filter(|update| update.drain_error.is_none() && !was_dead_before_its_update(node));
    if let Some(update) = reboot {
        summary += &format!(" An update by {} is under way on it.", update.by);
    }
    if node.is_uninitialized() {
        summary += " It still has the uninitialized taint, which a cloud controller takes off.";
        draft.reason = draft.reason.or(Some(Reason::CloudController));
    }
    draft
        .evidence
        .extend(words.map(|words| format!("The Node's Ready condition: {words}")));
    Draft {
        summary,
        own_since: node.unready_since(),
        age: Some(if reboot.is_some() {
            Age::UPDATE_REBOOT
        } else {
            AGE
        }),
        advice,
        ..draft
    }
}

fn was_dead_before_its_update(node: &Node) -> bool {
    node.unready_since()
        .zip(node.cordoned_at)
        .is_some_and(|(unready, cordoned)| unready < cordoned)
}
