//! A model of OpenShift's MachineHealthCheck controller, after its source.

use super::truth::Truth;
use super::world::World;
use crate::model::*;

pub const NAME: &str = "workers";
const TIMEOUT: SignedDuration = time::minutes(5);
const STARTUP_TIMEOUT: SignedDuration = time::minutes(10);

impl Truth {
    fn watched(&self) -> impl Iterator<Item = &Machine> {
        let machines = self.machines.iter();
        machines.filter(|it| !it.control_plane && it.meta.namespace == DEFAULT_NAMESPACE)
    }

    fn referenced_node(&self, machine: &Machine) -> Option<&Node> {
        let name = &machine.node_ref.as_ref()?.name;
        self.nodes.iter().find(|node| node.meta.name == *name)
    }

    fn counts_as_unhealthy(&self, machine: &Machine) -> bool {
        machine.is_deleting()
            || machine.phase == Phase::Failed
            || !self.referenced_node(machine).is_some_and(|node| node.ready)
    }

    pub fn unhealthy(&self) -> Vec<&Machine> {
        self.watched()
            .filter(|machine| self.counts_as_unhealthy(machine))
            .collect()
    }

    /// Whether it would act with this many unhealthy Machines.
    pub fn health_check_allows(&self, unhealthy: usize) -> bool {
        let Some(check) = self.health_check.as_ref().filter(|check| !check.paused) else {
            return false;
        };
        match check.limit.unwrap().most {
            Amount::Count(most) => unhealthy <= most as usize,
            Amount::Percent(percent) => {
                unhealthy * 100 <= percent as usize * self.watched().count()
            }
        }
    }

    fn has_timed_out(&self, machine: &Machine, now: Timestamp) -> bool {
        let is_past = |since: Option<Timestamp>, timeout| {
            since.is_none_or(|since| now.duration_since(since) > timeout)
        };
        match (self.referenced_node(machine), &machine.node_ref) {
            _ if machine.phase == Phase::Failed => true,
            (Some(node), _) => is_past(node.ready_changed, TIMEOUT),
            (None, Some(_)) => true,
            (None, None) => is_past(machine.meta.created, STARTUP_TIMEOUT),
        }
    }
}

impl World {
    /// It selects every worker.
    pub fn add_health_check(&mut self, most: Amount) {
        let not_control_plane = Expression::DoesNotExist("control-plane".to_owned());
        self.truth.health_check = Some(HealthCheck {
            meta: Meta {
                namespace: DEFAULT_NAMESPACE.to_owned(),
                name: NAME.to_owned(),
                ..Meta::default()
            },
            selector: Selector(vec![not_control_plane]),
            limit: Some(UnhealthyLimit::at_most(most)),
            unhealthy_conditions: ["False", "Unknown"]
                .map(|status| ("Ready".to_owned(), status.to_owned()))
                .to_vec(),
            ..HealthCheck::default()
        });
    }

    pub fn pause_health_check(&mut self, is_paused: bool) {
        if let Some(check) = &mut self.truth.health_check {
            (check.paused, check.own_pause) = (is_paused, None);
        }
    }

    pub fn run_health_check(&mut self) {
        let truth = &self.truth;
        if truth.controller_is_down || truth.health_check.as_ref().is_none_or(|it| it.paused) {
            return;
        }
        let unhealthy = truth.unhealthy();
        let (count, is_allowed) = (unhealthy.len(), truth.health_check_allows(unhealthy.len()));
        let doomed: Vec<String> = unhealthy
            .into_iter()
            .filter(|it| is_allowed && !it.is_deleting() && truth.has_timed_out(it, self.now))
            .map(|it| it.meta.name.clone())
            .collect();
        let check = self.truth.health_check.as_mut().unwrap();
        (check.short_circuited, check.counted_unhealthy) = (!is_allowed, Some(count as u32));
        for name in doomed {
            self.note(format!("MachineHealthCheck deletes {name}"));
            self.delete_machine(&name, SignedDuration::ZERO);
        }
    }
}
