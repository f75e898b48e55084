//! What each MachineHealthCheck does next if a Machine changes. The two APIs' controllers agree on all of it.
//!
//! A check stops while too many of its Machines are unhealthy, and acts on every one of them as soon as few enough are.

use super::cluster::Cluster;
use super::host::Host;
use super::tally::Tally;
use super::target::Target;
use crate::model::{HealthCheck, Kind, Node, Phase, Query, ReadResult};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// It becomes healthy, or it goes.
    StopsCounting,
    /// The same happens to it, and to every other Machine that a person has asked about.
    StopsCountingWithBatch,
    /// It becomes healthy, and so do the other unhealthy Machines, one after another.
    RecoversWithOthers,
    /// It is, or becomes, unhealthy.
    Sickens,
}

pub struct Forecast<'c, 'a> {
    pub check: &'a HealthCheck,
    /// Too many or too few of its Machines are unhealthy for it to act now.
    pub is_stopped: bool,
    /// It acts after the change.
    pub acts: bool,
    cluster: &'c Cluster<'a>,
    changed: &'c Host<'a>,
    tally: &'c Tally,
}

impl<'c, 'a> Forecast<'c, 'a> {
    pub fn wakes(&self) -> bool {
        self.is_stopped && self.acts
    }

    /// The other unhealthy hosts that live, may live, or hold something.
    pub fn victims(&self) -> impl Iterator<Item = &'c Host<'a>> {
        let hosts = self.tally.victims.iter();
        hosts
            .filter_map(|index| self.cluster.hosts.get(*index))
            .filter(|host| !std::ptr::eq(*host, self.changed))
    }
}

impl<'a> Cluster<'a> {
    /// One for each health check that selects the host.
    pub fn forecast<'c>(&'c self, host: &'c Host<'a>, change: Change) -> Vec<Forecast<'c, 'a>> {
        let checks = self.snapshot.health_checks.iter().zip(&self.tallies);
        checks
            .filter(|(check, _)| watches(check, host))
            .map(|(check, tally)| {
                let tally = tally.get_or_init(|| self.tally(check));
                let counts_now = self.is_unhealthy(check, host);
                Forecast {
                    check,
                    is_stopped: is_stopped(check, tally),
                    acts: !check.paused && acts_after(check, tally, host, counts_now, change),
                    cluster: self,
                    changed: host,
                    tally,
                }
            })
            .collect()
    }

    /// The unhealthy hosts with something to lose that the check would remediate, if it acted now.
    pub fn victims_of(&self, check: &HealthCheck) -> Vec<&Host<'a>> {
        let checks = self.snapshot.health_checks.iter().zip(&self.tallies);
        checks
            .filter(|(its, _)| its.api == check.api && its.meta.path() == check.meta.path())
            .flat_map(|(its, tally)| &tally.get_or_init(|| self.tally(its)).victims)
            .filter_map(|index| self.hosts.get(*index))
            .collect()
    }

    /// Those of its victims that are off, and whose disks the cloud's listing does not show.
    pub fn victims_with_unread_disks(&self, check: &HealthCheck) -> Vec<&Host<'a>> {
        let mut victims = self.victims_of(check);
        victims.retain(|host| {
            host.seen().is_some_and(|seen| seen.is_powered_off()) && host.foreign_disks().is_none()
        });
        victims
    }

    /// The health checks of its namespace were asked for, and not given.
    pub fn lacks_health_checks_of(&self, host: &Host<'a>) -> bool {
        let (coverage, namespace) = (&self.snapshot.coverage, &host.machine.meta.namespace);
        let kind = host.machine.api().row().health_checks;
        // One that could not be read again is no longer in the snapshot, so only its query still tells of it.
        let is_lost = |(query, result): (&Query, &ReadResult)| {
            query.kind == kind && query.namespace.as_ref() == Some(namespace) && result.is_broken()
        };
        coverage.is_broken(&Query::all(kind).within(namespace)) || coverage.iter().any(is_lost)
    }

    /// Each health check that selects the host, by name.
    pub fn health_check_queries(&self, host: &Host<'a>) -> Vec<Query> {
        let checks = self.snapshot.health_checks.iter();
        checks
            .filter(|check| watches(check, host))
            .map(HealthCheck::query)
            .collect()
    }

    /// Another host that a health check which was not read could destroy.
    pub fn likely_victim_beside(&self, host: &Host<'a>) -> Option<&Host<'a>> {
        let indexes = self.likely_victims.get_or_init(|| {
            let is_likely = |host: &Host<'a>| {
                host.may_be_unhealthy()
                    && !host.machine.is_deleting()
                    && self.has_something_to_lose(host)
            };
            indexes_where(&self.hosts, is_likely)
        });
        let (api, namespace) = (host.machine.api(), &host.machine.meta.namespace);
        let mut likely = indexes.iter().filter_map(|index| self.hosts.get(*index));
        likely.find(|other| {
            !std::ptr::eq(*other, host)
                && other.machine.api() == api
                && other.machine.meta.namespace == *namespace
        })
    }

    fn tally(&self, check: &HealthCheck) -> Tally {
        let is_unhealthy = |host: &Host<'a>| watches(check, host) && self.is_unhealthy(check, host);
        let is_victim = |host: &Host<'a>| {
            let machine = host.machine;
            let can_be_remediated = machine.has_controller_owner || check.external_remediation;
            is_unhealthy(host)
                && !machine.is_deleting()
                && can_be_remediated
                && self.has_something_to_lose(host)
        };
        let count = |test: &dyn Fn(&Host<'a>) -> bool| {
            self.hosts.iter().filter(|other| test(other)).count()
        };
        Tally {
            selected: count(&|host| watches(check, host)),
            unhealthy: count(&is_unhealthy),
            passing: count(&|host| is_unhealthy(host) && is_passing(host)),
            asked: count(&|host| {
                is_unhealthy(host)
                    && !is_passing(host)
                    && self.is_in_a_persons_hands(&host.object())
            }),
            victims: indexes_where(&self.hosts, is_victim),
        }
    }

    fn is_unhealthy(&self, check: &HealthCheck, host: &Host<'a>) -> bool {
        let machine = host.machine;
        if machine.is_condemned() || machine.is_deleting() || check.condemns_machine(machine) {
            return true;
        }
        let Some(node) = self.node_of_reference(host) else {
            return host.nodes_known || host.may_be_unhealthy();
        };
        // A paused check leaves its old verdict on a Machine that has recovered, and judges anew before it acts.
        check.condemns_node(node) || (machine.has_failed_health_check() && !check.paused)
    }

    /// A health check goes by the name in `nodeRef`, whichever VM that Node is on.
    fn node_of_reference(&self, host: &Host<'a>) -> Option<&'a Node> {
        self.node_named(&host.machine.node_ref.as_ref()?.name)
    }

    /// Only a host that is known to be off or gone, with no hold and no data on it, has nothing to lose.
    fn has_something_to_lose(&self, host: &Host<'a>) -> bool {
        let matches = self.matches_of_host(host);
        if matches.show_life() || !Target::Machine(host).holds(self).is_empty() {
            return true;
        }
        match host.seen() {
            Some(seen) => !seen.is_powered_off() || self.may_hold_data(host),
            None => !matches.vms.is_empty() || !self.is_without_vm(host),
        }
    }

    fn may_hold_data(&self, host: &Host<'a>) -> bool {
        host.foreign_disks().is_none_or(|disks| !disks.is_empty())
            || host.seen().is_some_and(|seen| seen.instance.protected)
            || !self.volumes_of(host).is_empty()
            || !self.local_volumes_of(host).is_empty()
            || self
                .snapshot
                .coverage
                .is_broken(&Query::all(Kind::PersistentVolumes))
    }

    /// A pool that has lost hundreds of VMs is past the cap on look-ups, and there the listing must do.
    fn is_without_vm(&self, host: &Host<'a>) -> bool {
        let is_past_the_cap = self.snapshot.unread.contains(&host.machine.meta.key());
        let is_believed =
            self.scope_of(host).is_some_and(|view| view.is_trusted()) && !host.lacks_proof;
        host.vm_is_absent() || (is_past_the_cap && is_believed)
    }
}

fn indexes_where<'a>(hosts: &[Host<'a>], test: impl Fn(&Host<'a>) -> bool) -> Vec<usize> {
    let numbered = hosts.iter().enumerate();
    numbered
        .filter(|(_, host)| test(host))
        .map(|(index, _)| index)
        .collect()
}

fn watches(check: &HealthCheck, host: &Host<'_>) -> bool {
    let machine = host.machine;
    check.selects(machine) && !machine.skips_remediation() && !machine.is_stand_in()
}

fn is_passing(host: &Host<'_>) -> bool {
    let machine = host.machine;
    machine.is_deleting() || (machine.node_ref.is_none() && machine.phase != Phase::Failed)
}

/// Its status can lag its Machines, and the lists can lag its status, so either is believed.
fn is_stopped(check: &HealthCheck, tally: &Tally) -> bool {
    let is_outside_limit = check.limit.is_some_and(|limit| {
        tally.unhealthy < limit.least as usize || tally.unhealthy > limit.most_of(tally.selected)
    });
    check.short_circuited || is_outside_limit
}

fn acts_after(
    check: &HealthCheck,
    tally: &Tally,
    host: &Host<'_>,
    counts_now: bool,
    change: Change,
) -> bool {
    let Some(limit) = check.limit else {
        return change != Change::Sickens || !check.short_circuited;
    };
    let (least, most) = (limit.least as usize, limit.most_of(tally.selected));
    let counted = check.counted_unhealthy.map(|count| count as usize);
    let fewest = tally.unhealthy.min(counted.unwrap_or(usize::MAX));
    let has_enough = tally.unhealthy.max(counted.unwrap_or(0)) > least;
    match change {
        Change::Sickens if counts_now => !is_stopped(check, tally),
        Change::Sickens => (least..=most).contains(&(tally.unhealthy + 1)),
        // Its count does not move.
        Change::StopsCounting | Change::StopsCountingWithBatch if !counts_now => {
            !is_stopped(check, tally)
        }
        Change::StopsCounting => {
            let leaving = tally.passing + usize::from(!is_passing(host));
            has_enough && fewest.saturating_sub(leaving) <= most
        }
        Change::StopsCountingWithBatch => {
            has_enough && fewest.saturating_sub(tally.passing + tally.asked) <= most
        }
        Change::RecoversWithOthers => counts_now && has_enough && most > 0 && tally.unhealthy > 1,
    }
}
