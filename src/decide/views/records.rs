//! Each host's Machine, Node and VM side by side, for `explain` and the HTML page.

use std::collections::BTreeSet;
use std::collections::HashMap;

use crate::decide::checks::node_state;
use crate::decide::facts::Facts;
use crate::decide::join::{Cluster, Host, Metal, Vm, join};
use crate::model::{Column, HostRecords, HostState, Machine, Node, Phase, Timestamp, text};

pub fn host_records(facts: Facts<'_>) -> Vec<HostRecords> {
    let cluster = &join(facts);
    let with_machine = cluster.reported_hosts().map(|host| of_host(cluster, host));
    let strays = cluster.strays.iter().map(|node| {
        let vm = cluster.vm_of_stray(node);
        HostRecords {
            namespace: cluster.node_object(node).namespace,
            name: node.meta.name.clone(),
            ids: vec![node.meta.key()],
            machine_set: None,
            zone: node.zone().map(str::to_owned),
            workload_cluster: node.cluster.clone(),
            is_control_plane: node.control_plane,
            state: readiness(node),
            machine: nothing("none"),
            node: node_column(node),
            timeline: timeline(node_moments(Some(node)).into_iter().chain(vm_moment(&vm))),
            vm: vm_column(&vm),
            is_metal: false,
        }
    });
    let unclaimed = cluster
        .unclaimed_vms()
        .into_iter()
        .map(|(_, seen)| HostRecords {
            namespace: cluster
                .snapshot
                .workload_name()
                .map(|name| name.namespace.clone())
                .unwrap_or_default(),
            name: seen.instance.name.clone(),
            ids: vec![seen.instance.id.clone()],
            machine_set: None,
            zone: None,
            workload_cluster: None,
            is_control_plane: false,
            state: HostState::Unknown,
            machine: nothing("none"),
            node: nothing("none"),
            vm: vm_column(&Vm::Present(seen)),
            is_metal: false,
            timeline: timeline(vm_moment(&Vm::Present(seen))),
        });
    with_machine.chain(strays).chain(unclaimed).collect()
}

type Moment = (Option<Timestamp>, String);

fn timeline(moments: impl IntoIterator<Item = Moment>) -> Vec<(Timestamp, String)> {
    let mut dated: Vec<(Timestamp, String)> = moments
        .into_iter()
        .filter_map(|(time, what)| Some((time?, what)))
        .collect();
    // Of what was said again and again, the last time is enough.
    dated.sort_by_key(|(time, _)| *time);
    let last: HashMap<String, Timestamp> = dated
        .iter()
        .map(|(time, what)| (what.clone(), *time))
        .collect();
    dated.retain(|(time, what)| last.get(what) == Some(time));
    dated.dedup();
    dated
}

fn of_host(cluster: &Cluster<'_>, host: &Host<'_>) -> HostRecords {
    let machine = host.machine;
    let own = [
        (machine.meta.created, "Machine created"),
        (machine.failed_since, "Machine failed"),
        (machine.meta.deleted, "Machine's deletion requested"),
        (machine.drained_at, "drain finished or skipped"),
    ];
    let events = cluster.events_about(machine).into_iter().map(|event| {
        (
            event.last_seen,
            format!("Event {}: {}", event.reason, event.message),
        )
    });
    let statements = machine
        .statements
        .iter()
        .chain(machine.reported_unready())
        .map(|said| {
            let who = if said.by.is_empty() {
                "The Machine"
            } else {
                &said.by
            };
            (
                said.since,
                format!("{who} has said since: {}", said.in_full()),
            )
        });
    let attempts = cluster
        .memory
        .record(&machine.meta.key())
        .into_iter()
        .flat_map(|record| &record.attempts)
        .map(|(step, attempt)| {
            let outcome = attempt
                .error
                .as_ref()
                .map(|error| format!(": {error}"))
                .unwrap_or_default();
            (
                Some(attempt.at),
                format!("{} asked to {step}{outcome}", attempt.action),
            )
        });
    let moments = own.map(|(time, what)| (time, what.to_owned())).into_iter();
    let own_host = host.own_metal_host();
    let of_metal = own_host.into_iter().flat_map(|own| {
        [
            (own.provisioning_began, "host began provisioning"),
            (own.deprovisioning_began, "host began deprovisioning"),
        ]
    });
    let moments = moments.chain(of_metal.map(|(time, what)| (time, what.to_owned())));
    let no_node = match &machine.node_ref {
        _ if !host.nodes_known => nothing("not collected"),
        Some(node) => Column {
            name: node.name.clone(),
            ..nothing("missing")
        },
        None => nothing("none"),
    };
    HostRecords {
        namespace: machine.meta.namespace.clone(),
        name: machine.meta.name.clone(),
        ids: std::iter::once(machine.meta.key())
            .chain(
                own_host
                    .into_iter()
                    .flat_map(|own| [own.object().id, own.meta.name.clone()]),
            )
            .chain(machine.vm.id.clone())
            .collect(),
        machine_set: machine.machine_set.clone(),
        zone: host.zone().map(str::to_owned),
        workload_cluster: machine.workload_cluster(),
        is_control_plane: machine.control_plane,
        state: state_of(host),
        machine: machine_column(machine),
        node: host.node.map_or(no_node, node_column),
        vm: host.metal.map_or_else(|| own_vm_column(host), metal_column),
        is_metal: host.metal.is_some(),
        timeline: timeline(
            moments
                .chain(vm_moment(&host.vm))
                .chain(node_moments(host.node))
                .chain(statements)
                .chain(events)
                .chain(attempts),
        ),
    }
}

fn readiness(node: &Node) -> HostState {
    if node.ready {
        HostState::Ready
    } else {
        HostState::NotReady
    }
}

fn state_of(host: &Host<'_>) -> HostState {
    let machine = host.machine;
    let is_joining = matches!(
        machine.phase,
        Phase::None | Phase::Provisioning | Phase::Provisioned
    );
    match host.node {
        _ if machine.is_deleting() => HostState::Changing,
        Some(node) => readiness(node),
        None if is_joining => HostState::Changing,
        None if host.nodes_known => HostState::NotReady,
        None => HostState::Unknown,
    }
}

fn node_moments(node: Option<&Node>) -> Vec<Moment> {
    let Some(node) = node else { return Vec::new() };
    let change = if node.ready {
        "Node became Ready"
    } else {
        "Node stopped being Ready"
    };
    vec![
        (node.meta.created, "Node registered".to_owned()),
        (node.ready_changed, change.to_owned()),
    ]
}

fn vm_moment(vm: &Vm<'_>) -> Option<Moment> {
    let Vm::Present(seen) = vm else { return None };
    Some((seen.instance.created, "VM created".to_owned()))
}

fn nothing(state: &str) -> Column {
    Column {
        state: state.to_owned(),
        ..Column::default()
    }
}

/// `label: values` for each label that has any.
fn facts<const N: usize>(pairs: [(&str, Vec<&str>); N]) -> Vec<String> {
    let filled = pairs.into_iter().filter(|(_, values)| !values.is_empty());
    filled
        .map(|(label, values)| format!("{label}: {}", text::list(values)))
        .collect()
}

fn some(value: &Option<String>) -> Vec<&str> {
    value.iter().map(String::as_str).collect()
}

fn all(values: &[String]) -> Vec<&str> {
    values.iter().map(String::as_str).collect()
}

fn machine_column(machine: &Machine) -> Column {
    Column {
        name: machine.meta.name.clone(),
        state: match machine.phase {
            _ if machine.is_deleting() => Phase::Deleting.to_string(),
            Phase::None => "no phase".to_owned(),
            phase => phase.to_string(),
        },
        facts: facts([
            ("namespace", vec![&machine.meta.namespace]),
            ("providerID", some(&machine.provider_id)),
            (
                "recorded state",
                machine.shown_state().into_iter().collect(),
            ),
            ("MachineSet", some(&machine.machine_set)),
            (
                "hooks",
                machine.hooks().map(|hook| hook.name.as_str()).collect(),
            ),
            ("finalizers", all(&machine.finalizers)),
            ("error", some(&machine.error)),
        ]),
    }
}

fn node_column(node: &Node) -> Column {
    Column {
        name: node.meta.name.clone(),
        state: node_state(node),
        facts: facts([
            ("providerID", some(&node.provider_id)),
            ("addresses", all(&node.addresses)),
            ("volumes", all(&node.volumes)),
            (
                "taints",
                Vec::from_iter(
                    node.taints
                        .iter()
                        .map(|taint| taint.key.as_str())
                        .collect::<BTreeSet<_>>(),
                ),
            ),
            ("managed by", some(&node.managed_by)),
        ]),
    }
}

fn metal_column(metal: Metal<'_>) -> Column {
    let (host, state) = match metal {
        Metal::Unread => return nothing("not collected"),
        Metal::Unassigned => return nothing("none"),
        Metal::Gone => return nothing("no record"),
        Metal::Its(host) => (host, host.state_text()),
        Metal::Reassigned(host) => (host, format!("no longer its own: {}", host.state_text())),
        Metal::Replaced(host) => (host, format!("made again: {}", host.state_text())),
    };
    Column {
        name: host.meta.name.clone(),
        state,
        facts: facts([
            ("UID", vec![&host.meta.uid]),
            (
                "consumer",
                host.consumer
                    .iter()
                    .map(|consumer| consumer.name.as_str())
                    .collect(),
            ),
            (
                "online",
                vec![if host.wanted_on { "true" } else { "false" }],
            ),
            ("reboot asked by", some(&host.reboot_request)),
            (
                "error",
                host.error
                    .iter()
                    .flat_map(|error| [error.kind.as_str(), &error.words])
                    .collect(),
            ),
        ]),
    }
}

fn own_vm_column(host: &Host<'_>) -> Column {
    let mut column = vm_column(&host.vm);
    let withheld = host.activity().and_then(|activity| activity.error.as_ref());
    column.facts.extend(
        host.hypervisor()
            .map(|hypervisor| format!("hypervisor: {}", hypervisor.name)),
    );
    column
        .facts
        .extend(withheld.map(|error| format!("activity not read: {error}")));
    column
}

fn vm_column(vm: &Vm<'_>) -> Column {
    let instance = match vm {
        Vm::Present(seen) => seen.instance,
        Vm::Absent => return nothing("absent"),
        Vm::Unknown(why) => {
            return Column {
                facts: vec![why.clone()],
                ..nothing("unknown")
            };
        }
    };
    let mark = match (&instance.other_cluster, instance.owned) {
        (Some(other), _) => other.as_str(),
        (None, Some(true)) => "this cluster's",
        (None, Some(false)) => "none",
        (None, None) => "not read",
    };
    let disks = instance
        .data_disks
        .as_ref()
        .map(|disks| disks.iter().map(|disk| disk.name.as_str()).collect());
    Column {
        name: instance.name.clone(),
        state: instance.state_text(),
        facts: facts([
            ("id", vec![&instance.id]),
            ("mark", vec![mark]),
            ("data disks", disks.unwrap_or(vec!["not read"])),
            ("fault", some(&instance.fault)),
        ]),
    }
}
