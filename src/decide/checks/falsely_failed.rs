use super::advice::{evidence_of_illness, severity_of_loss};
use super::causes::{HostTest, NOT_READ, Row, first_cause, meanings};
use super::definition::{CheckDefinition, READS_OF_ILLNESS, needs_machines_and_nodes};
use super::draft::Draft;
use super::metal::loss;
use crate::decide::advice::way_past::fix_command;
use crate::decide::fixes;
use crate::decide::join::{Cluster, Host};
use crate::model::{Action, Advice, Cause, Check, MetalHost, Phase, State};

const CLEAR_OR_REPLACE: &str =
    "clear the failure from its status, or drain the Node and replace it when it suits you.";

const CAUSES: &[Row<HostTest>] = &[
    loss::REPLACED,
    loss::REASSIGNED,
    loss::GONE,
    Row(
        Cause::INSTANCE_RUNNING,
        "The cloud shows its VM running, or its BareMetalHost is its own and in service.",
        |_, host| {
            host.own_metal_host().is_some_and(MetalHost::is_in_service)
                || host.vm_state() == Some(State::Running)
        },
    ),
    NOT_READ,
];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: Check::FALSELY_FAILED,
    when: "A Machine is Failed, but its Node is Ready and its VM is not known to be down or gone. \
           One missed look-up fails a Machine for good, and a MachineHealthCheck then destroys a healthy host. On the control plane it is `critical`.",
    ages: &[],
    causes: || meanings(CAUSES),
    fixes: &[Action::Revive],
    reads: READS_OF_ILLNESS,
    exclusive: true,
    evaluation: needs_machines_and_nodes,
    run: |cluster| {
        cluster
            .living()
            .filter(|host| applies(host))
            .filter_map(|host| diagnose(cluster, host))
            .collect()
    },
};

pub fn applies(host: &Host<'_>) -> bool {
    let is_down = host
        .seen()
        .is_some_and(|seen| seen.state().is_down() || seen.state() == State::Deleting);
    host.machine.phase == Phase::Failed && host.node_is_ready() && !host.vm_is_absent() && !is_down
}

fn diagnose(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Draft> {
    let cause = first_cause(CAUSES, |test| test(cluster, host))?;
    let sign_of_life = match (cause, host.metal) {
        (Cause::INSTANCE_RUNNING, Some(_)) => "its host is in service and ",
        (Cause::INSTANCE_RUNNING, None) => "its VM is running and ",
        _ => "",
    };
    let mut summary = format!("It is marked Failed, but {sign_of_life}its Node is Ready.");
    let lost = loss::of(host);
    summary.extend(lost.iter().map(|loss| format!(" {loss}.")));
    let (proposal, then) = match host.metal {
        Some(_) if lost.is_some() => (
            None,
            "drain the Node and replace it when it suits you. Its controller would fail it again.",
        ),
        _ => (Some(fixes::revive(cluster, host)), CLEAR_OR_REPLACE),
    };
    let (then, way) = if host.machine.control_plane && lost.is_none() {
        let command = fix_command(&host.object(), cluster.policy);
        let is_offered = cluster.is_in_a_persons_hands(&host.object());
        let way = (!is_offered).then(|| {
            Advice::to_run(
                "No daemon revives the control plane, but a person may",
                command,
            )
        });
        (
            "clear the failure from its status. Its etcd member needs no replacing.",
            way,
        )
    } else {
        (then, None)
    };
    Some(Draft {
        severity: severity_of_loss(host.machine),
        own_since: host.machine.failed_since,
        evidence: evidence_of_illness(cluster, host),
        advice: Advice::new(format!(
            "Do not delete it: the host is alive. With any MachineHealthCheck that selects it paused, {then}"
        )).and(way.unwrap_or_default()),
        proposal,
        ..Draft::about(host, Check::FALSELY_FAILED, cause, summary)
    })
}
