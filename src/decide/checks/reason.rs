//! Why a host is in trouble: the most specific thing that anything along its owner chain has said.

use super::draft::Draft;
use crate::decide::join::{Cluster, Host};
use crate::model::Timestamp;
use crate::model::time::{after, minutes};
use crate::model::{Advice, Command, Event, Machine, Reason, SignedDuration, Statement, text};

/// A controller that still fails repeats its Event well within this.
const EVENT_STAYS_CURRENT: SignedDuration = minutes(30);
/// Past the end of any owner chain.
const DEPTH_OF_THE_CLOUD: u32 = 9;

/// The statement to quote for a Machine that has never had a VM that worked.
pub fn of_creation(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Statement> {
    of_failed_operation(host, None).or_else(|| most_specific(statements(cluster, host, &|_| true)))
}

/// For one that has got past that, so that an error from back then is not blamed.
pub fn of_later_life(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Statement> {
    most_specific(statements(cluster, host, &|event| {
        is_current(cluster, event)
    }))
}

pub fn is_current(cluster: &Cluster<'_>, event: &Event) -> bool {
    event
        .last_seen
        .is_none_or(|seen| after(seen, EVENT_STAYS_CURRENT) >= cluster.now)
}

/// For a deletion that has reached its VM.
pub fn of_deletion(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Statement> {
    let deleted = host.machine.meta.deleted;
    let is_since_deletion = |event: &Event| event.last_seen.is_none() || event.last_seen >= deleted;
    let mut said = statements(cluster, host, &|event| {
        is_since_deletion(event) && !event.reason.contains("Drain")
    });
    said.retain(|said| {
        let is_repeated_event = said.topic.is_empty() && said.since.is_some();
        let can_block_it = said
            .reason()
            .is_none_or(|reason| !reason.is_about_creation());
        // A condition about credentials keeps its old time, however many deletions it then stops.
        let is_standing = matches!(said.reason(), Some(Reason::Credentials | Reason::CloudBusy));
        let is_about_it =
            said.since >= deleted || is_standing || (is_repeated_event && can_block_it);
        is_about_it && !said.is_wait && !said.words.is_empty()
    });
    of_failed_operation(host, deleted).or_else(|| most_specific(said))
}

/// A controller often says only that it waits for the task that has failed.
fn of_failed_operation(host: &Host<'_>, since: Option<Timestamp>) -> Option<Statement> {
    let operation = host
        .failed_operation()
        .filter(|operation| operation.at >= since)?;
    Some(Statement {
        by: "The cloud".to_owned(),
        depth: DEPTH_OF_THE_CLOUD,
        since: operation.at,
        ..Statement::of_words(&operation.in_words())
    })
}

fn most_specific(statements: Vec<Statement>) -> Option<Statement> {
    // Of equals, the first.
    statements
        .into_iter()
        .rev()
        .max_by_key(Statement::specificity)
}

fn statements(
    cluster: &Cluster<'_>,
    host: &Host<'_>,
    is_wanted: &dyn Fn(&Event) -> bool,
) -> Vec<Statement> {
    let machine = host.machine;
    let mut said: Vec<Statement> = machine
        .error
        .iter()
        .map(|error| Statement::of_words(error))
        .collect();
    said.extend(machine.statements.iter().cloned());
    let latest = |events: Vec<&Event>| {
        let complaints = events
            .into_iter()
            .filter(|event| event.warning && is_wanted(event) && !is_of_a_health_check(event));
        complaints
            .max_by_key(|event| event.last_seen)
            .map(Event::statement)
    };
    said.extend(latest(cluster.events_about(machine)));
    for link in machine.links() {
        let event = latest(cluster.events_of(&link.kind, &machine.meta.namespace, &link.name));
        said.extend(event.map(|said| Statement {
            by: format!("{} {}", link.kind, link.name),
            depth: link.depth,
            ..said
        }));
    }
    let fault = host.seen().and_then(|seen| seen.instance.fault.as_deref());
    said.extend(fault.map(|fault| Statement {
        by: "The cloud".to_owned(),
        depth: DEPTH_OF_THE_CLOUD,
        ..Statement::of_words(fault)
    }));
    said
}

/// It tells what is to become of a Machine, and not why that is ill.
fn is_of_a_health_check(event: &Event) -> bool {
    event.reason.starts_with("Remediation") || event.remediation().is_some()
}

impl Draft {
    /// Adds a statement's quote to the summary, the whole of it to the evidence, and its reason to the finding.
    pub(super) fn citing(
        mut self,
        said: Option<Statement>,
        cluster: &Cluster<'_>,
        machine: Option<&Machine>,
    ) -> Self {
        let Some(said) = said else { return self };
        let quote = said.quote();
        let who = if said.by.is_empty() {
            "Its controller"
        } else {
            &said.by
        };
        if !self.summary.contains(&quote) {
            let stop = if self.summary.ends_with(['.', '…']) {
                ""
            } else {
                "."
            };
            self.summary = format!("{}{stop} {who} says: {quote}", self.summary);
        }
        if said.words.is_empty() || !self.evidence.iter().any(|line| line.contains(&said.words)) {
            self.evidence.push(format!("{who} says {}", said.in_full()));
        }
        if self.blocker.is_empty() && !said.is_wait {
            self.blocker = text::without_numbers(&quote);
        }
        match said.reason() {
            Some(reason) if self.reason.is_none() => self.because(reason, cluster, machine),
            _ => self,
        }
    }

    /// Sets the reason, and its remedy.
    pub(super) fn because(
        mut self,
        reason: Reason,
        cluster: &Cluster<'_>,
        machine: Option<&Machine>,
    ) -> Self {
        if reason == Reason::ControlPlane
            && let Some(awaited) = machine.and_then(|machine| awaited_machine(cluster, machine))
        {
            self.summary = format!(
                "It waits for control-plane Machine {awaited}. {}",
                self.summary
            );
            self.manual = None;
            self.advice = Advice::to_run(
                "Start with that Machine",
                Command::auditor("explain").value(awaited),
            );
        } else {
            // The next Machine would fail alike.
            self.manual.take_if(|_| reason == Reason::CloudController);
            self.remedy = remedy(reason, &self.object.namespace, machine);
        }
        Self {
            reason: Some(reason),
            ..self
        }
    }

    /// Adds why the cloud ended its VM, where the cloud says.
    pub(super) fn citing_last_words(mut self, cluster: &Cluster<'_>, host: &Host<'_>) -> Self {
        let id = host.vm_id.or(host.machine.recorded_vm_id());
        let mut notes = cluster.scopes.iter().map(|view| &view.inventory.notes);
        let Some(words) = notes.find_map(|notes| notes.last_words.get(id?)) else {
            return self;
        };
        let said = Statement {
            by: "The cloud".to_owned(),
            ..Statement::of_words(words)
        };
        if host.machine.node_ref.is_none() && !host.machine.interruptible {
            self.advice = Advice::new(
                "Its VM died at launch, so a replacement will fail too until what the cloud names is put right.",
            );
        }
        self.citing(Some(said), cluster, Some(host.machine))
    }

    /// For a host whose VM is gone or off.
    pub(super) fn noting_a_reclaim(mut self, cluster: &Cluster<'_>, host: &Host<'_>) -> Self {
        let fault = host.seen().and_then(|seen| seen.instance.fault.as_deref());
        let is_said = fault
            .and_then(Reason::find_in)
            .is_some_and(|(reason, _)| reason == Reason::Spot);
        let words = if is_said || host.node.is_some_and(|node| node.is_reclaimed) {
            "The cloud has reclaimed this spot VM."
        } else if host.machine.interruptible {
            "It is a spot VM, so the cloud has most likely reclaimed it."
        } else {
            return self;
        };
        self.summary = format!("{words} {}", self.summary);
        self.because(Reason::Spot, cluster, Some(host.machine))
    }
}

/// The oldest of its cluster's control-plane Machines that is not well.
fn awaited_machine<'a>(cluster: &Cluster<'a>, waiting: &Machine) -> Option<&'a str> {
    let is_awaited = |host: &&Host<'a>| {
        let machine = host.machine;
        machine.control_plane && machine.cluster == waiting.cluster && !host.is_well()
    };
    let oldest = cluster
        .living()
        .filter(is_awaited)
        .min_by_key(|host| host.machine.meta.created)?;
    Some(oldest.machine.meta.name.as_str()).filter(|name| *name != waiting.meta.name)
}

fn remedy(reason: Reason, namespace: &str, machine: Option<&Machine>) -> Advice {
    match reason {
        Reason::Credentials => Advice::to_run(
            "Restore or correct the credentials that the error names, or grant what it lacks. To see which Secrets exist",
            Command::beside_machines_in(namespace, "get secrets"),
        ),
        Reason::Quota => "Raise that quota in the cloud, or free some of it. A new Machine would fail in the same way until then.".into(),
        Reason::Capacity => "Wait for the cloud to have room, or use another size or zone. On your own hosts, free memory or storage.".into(),
        Reason::Spec => machine.map_or("Correct what the error names in the Machines' template.".into(), Machine::spec_remedy),
        Reason::NoHost => "Add a host that the Machine's selector matches, or scale its MachineSet down.".into(),
        Reason::Bootstrap => "See that its user data Secret or bootstrap config exists, and what the bootstrap controller says of it.".into(),
        Reason::ControlPlane => "Nothing is wrong with it yet. See why its cluster's control plane is not up.".into(),
        Reason::CloudController => Advice::to_run(
            "Do not replace the host: the next would be the same. Run a cloud controller, or have the kubelet set the providerID. To see whether one runs",
            Command::beside_nodes("get pods -A -o wide"),
        ),
        Reason::Spot => "Nobody did this, and it will happen again. Have a MachineHealthCheck replace spot Machines, or use other capacity.".into(),
        Reason::CloudBusy => "See the cloud's status and rate limits, and the controller's way to it. The controller tries again by itself.".into(),
        Reason::InUse => "Find what still uses the resource that the error names, and remove or detach that. The controller tries again by itself.".into(),
Reason::AlreadyExists => "Find whose the resource of that name is. If it was left behind, remove it; otherwise use another name. The controller tries again by itself.".into(),
Reason::NoAddress => "See that its network's DHCP server answers, or that its IP pool has a free address. It goes on by itself once it has one.".into(),
Reason::HostDown => Advice::default(),
    }
}
