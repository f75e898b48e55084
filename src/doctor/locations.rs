//! Each place that holds VMs, tried in the order in which a fix would need it. The first failure ends the trial.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, stream};

use super::read_only::ReadOnlyClouds;
use crate::clouds::{self, DeleteRight, VmLister, reader};
use crate::decide::{self, LocationProof};
use crate::engine::{Collector, Reading};
use crate::model::{
    AUDITOR, Answer, Area, Cause, CloudError, CloudErrorKind, Instance, Inventory, Key, Probe,
    Purpose, Scope, text,
};

const AT_ONCE: usize = 4;
const STAGES: [(&str, Purpose); 7] = [
    ("trust", Purpose::Reporting),
    ("login", Purpose::Reporting),
    ("listing", Purpose::Reporting),
    ("location", Purpose::Reporting),
    ("look-up", Purpose::Reporting),
    ("not-found", Purpose::Reporting),
    ("delete", Purpose::Fixing),
];

const WRONG_PLACE: &str = "Check that the credentials and the Machines name the cluster's own project, account and region. If this one rightly holds no Ready Node, give the providerID of one of its VMs under witnesses in the config.";

pub async fn check(
    collector: &Collector,
    clouds: &ReadOnlyClouds,
    reading: &Reading,
) -> Vec<Probe> {
    let mut proofs: BTreeMap<&Scope, Vec<LocationProof<'_>>> = BTreeMap::new();
    for proof in reading
        .facts(&collector.policy)
        .flat_map(decide::location_proofs)
    {
        if let Some(scope) = &proof.inventory.scope {
            proofs.entry(scope).or_default().push(proof);
        }
    }
    if proofs.is_empty() {
        let why = match collector.policy.read_cloud {
            true => "no Machine names a cloud that can be read, so no VM is verified or deleted",
            false => "--no-cloud leaves the clouds unread",
        };
        return vec![Probe::new(Area::Cloud, "listing", "", Purpose::Reporting).skipped(why)];
    }
    let trials = proofs.iter().map(|(scope, proofs)| async move {
        let trial = Trial {
            scope,
            contacts: collector.clouds.meter.contacts(scope),
            proofs,
        };
        trial.run(clouds.lister(scope).as_deref()).await
    });
    stream::iter(trials).buffered(AT_ONCE).concat().await
}

struct Trial<'a> {
    scope: &'a Scope,
    /// The servers that answered, each with whether its certificate was verified.
    contacts: BTreeMap<String, bool>,
    /// One for each cluster that has the scope.
    proofs: &'a [LocationProof<'a>],
}

impl Trial<'_> {
    async fn run(&self, cloud: Option<&dyn VmLister>) -> Vec<Probe> {
        let Some(inventory) = self.proofs.first().map(|proof| proof.inventory) else {
            return Vec::new();
        };
        let stage = |(name, purpose): (&str, Purpose)| self.probe(name, purpose);
        let [trust, login, listing, location, look_up, not_found, delete] = STAGES.map(stage);
        let mut probes = vec![self.trust(trust, inventory.error.as_ref())];
        if let Some(error) = &inventory.error {
            probes.extend(self.blame(login, listing, inventory, error));
            return probes;
        }
        probes.push(login.passed(format!("with {}", inventory.origin)));
        probes.push(listing.passed(text::count(inventory.instances.len(), "VM")));
        probes.extend(self.optional_lists(inventory));
        probes.push(self.location(location));
        let trusted = self.proofs.iter().filter(|proof| proof.distrust.is_none());
        let witness = trusted.clone().find_map(|proof| proof.witness);
        let Some((cloud, witness)) = cloud.zip(witness) else {
            let rest = [look_up, not_found, delete];
            probes.extend(
                rest.map(|probe| probe.skipped("it needs a VM that is known to be this cluster's")),
            );
            return probes;
        };
        let gaps = &inventory.notes.unreachable_zones;
        probes.push(finds(look_up, cloud, witness, gaps).await);
        probes.push(denies(not_found, cloud, self.scope, witness, gaps).await);
        let worker = trusted.clone().find_map(|proof| proof.worker);
        probes.push(match worker {
            Some(vm) => may_delete(delete, cloud, vm).await,
            None => delete.skipped("it holds no healthy worker to ask about"),
        });
        probes
    }

    fn probe(&self, name: &str, purpose: Purpose) -> Probe {
        Probe::new(Area::Cloud, name, self.scope.to_string(), purpose)
    }

    fn trust(&self, probe: Probe, error: Option<&CloudError>) -> Probe {
        let provider = self.scope.location.provider;
        let unverified = self.contacts.iter().filter(|(_, verified)| !**verified);
        let unverified = text::list(unverified.map(|(server, _)| server));
        match error {
            Some(error) if error.kind == CloudErrorKind::Untrusted => probe.failed(
                &error.detail,
                format!(
                    "Give the CA that signed the server's certificate, or that very certificate, as clouds.{provider}.caFile in the config, or add it to the cluster's trusted CA bundle. The certificate must be within its dates, and name the host."
                ),
            ),
            _ if self.contacts.is_empty() => probe.skipped("no server answered"),
            _ if !unverified.is_empty() => probe.warning(
                format!("the credentials go to {unverified} with no certificate verified"),
                format!("Use an https endpoint, and set clouds.{provider}.caFile in the config, which overrides an insecure flag."),
            ),
            _ => probe.passed(text::list(self.contacts.keys())),
        }
    }

    /// Puts a listing's error at the stage where it arose.
    fn blame(
        &self,
        login: Probe,
        listing: Probe,
        inventory: &Inventory,
        error: &CloudError,
    ) -> Option<Probe> {
        let provider = self.scope.location.provider;
        let (probe, remedy) = match error.kind {
            CloudErrorKind::Untrusted => return None,
            CloudErrorKind::LoginRejected | CloudErrorKind::Credentials => (
                login,
                format!(
                    "Correct {}, or grant the privileges to audit in docs/providers/{provider}.md. Each run tries a rejected password once more, so do not repeat it unchanged.",
                    inventory.origin
                ),
            ),
            CloudErrorKind::NoSuchLocation => (
                listing,
                "Correct the group or project in the Machines or the credentials that name it.".to_owned(),
            ),
            CloudErrorKind::Unreachable | CloudErrorKind::NotSent => (
                listing,
                format!("Check the proxy and the firewall from where the auditor runs, or set clouds.{provider}.endpoints in the config."),
            ),
            CloudErrorKind::Throttled => (
                listing,
                "Find what is using the account's rate limit, and try again.".to_owned(),
            ),
            CloudErrorKind::Incomplete => (
                listing,
                "Check that the endpoint is the cloud's own, and that no part of the cloud is down.".to_owned(),
            ),
        };
        Some(probe.failed(&error.detail, remedy))
    }

    /// Without its marks no VM is deleted. The others cost only what they show.
    fn optional_lists(&self, inventory: &Inventory) -> Vec<Probe> {
        let provider = self.scope.location.provider;
        let grant = |cost: &str| {
            format!("{cost} Grant the privileges to audit in docs/providers/{provider}.md.")
        };
        let notes = &inventory.notes;
        let marks = notes.marks_error.as_ref().map(|error| {
            self.probe("marks", Purpose::Reporting)
                .failed(&error.detail, grant("No orphan is found without them."))
        });
        let power = notes.power_error.as_ref().map(|error| {
            self.probe("power-states", Purpose::Reporting)
                .warning(&error.detail, grant("Stopped VMs go unnoticed."))
        });
        let leftovers = inventory.resource_error.as_ref().map(|error| {
            let probe = self.probe("leftovers", Purpose::Fixing);
            match error.kind {
                CloudErrorKind::Credentials => probe.warning(
                    &error.detail,
                    grant("A fix leaves behind what it may not list."),
                ),
                _ => probe.failed(
                    &error.detail,
                    "Fixes wait until the ports, NICs and disks can be listed. Check that service's endpoint and certificate.",
                ),
            }
        });
        [marks, power, leftovers].into_iter().flatten().collect()
    }

    fn location(&self, probe: Probe) -> Probe {
        let mut mattering = self.proofs.iter().filter(|proof| proof.matters).peekable();
        if mattering.peek().is_none() {
            return probe.skipped("it holds no host of this cluster");
        }
        match mattering.find_map(|proof| proof.distrust.as_ref()) {
            None => probe.passed("it shows the VMs that the cluster runs on"),
            Some((Cause::UNPROVEN, why)) => probe.failed(why, WRONG_PLACE),
            Some((_, why)) => probe.failed(
                why,
                "Part of the cloud may be down, or hidden from these credentials. Nothing counts as gone until the listing is whole.",
            ),
        }
    }
}

const OPAQUE_PROXY: &str =
    "Grant the read of a single VM, and check that no proxy replaces the cloud's own replies.";

async fn finds(
    probe: Probe,
    cloud: &dyn VmLister,
    vm: &Instance,
    gaps: &BTreeSet<String>,
) -> Probe {
    let keys = [
        ("id", Key::Id(vm.id.clone())),
        ("name", Key::Name(vm.name.clone())),
    ];
    for (by, key) in keys {
        let why = match reader::look_up(cloud, &key, gaps).await {
            Answer::Present(found) if found.iter().any(|other| other.is_same_vm(vm)) => continue,
            Answer::Present(_) | Answer::Absent => {
                "the cloud lists it, and does not find it".to_owned()
            }
            Answer::Unknown(error) => error.detail,
        };
        return probe.failed(format!("{} by its {by}: {why}", vm.name), OPAQUE_PROXY);
    }
    probe.passed(format!("{} was found by its id and by its name", vm.name))
}

/// A release rests on the cloud's own word that a VM does not exist.
async fn denies(
    probe: Probe,
    cloud: &dyn VmLister,
    scope: &Scope,
    vm: &Instance,
    gaps: &BTreeSet<String>,
) -> Probe {
    let name = format!("{AUDITOR}-doctor-{:08x}", fastrand::u32(..));
    let Some(adapter) = clouds::adapter(scope.location.provider) else {
        return probe.skipped("there is no adapter for it");
    };
    let keys = [
        ("id", Key::Id((adapter.ids.unused)(&vm.id, &name))),
        ("name", Key::Name(name)),
    ];
    for (by, key) in keys {
        let why = match reader::look_up(cloud, &key, gaps).await {
            Answer::Absent => continue,
            Answer::Present(_) => "the cloud found one".to_owned(),
            Answer::Unknown(error) => error.detail,
        };
        return probe.failed(
            format!("a VM with a made-up {by}: {why}"),
            format!("No VM can be proved gone. {OPAQUE_PROXY}"),
        );
    }
    probe.passed("the cloud says that a made-up VM does not exist")
}

async fn may_delete(probe: Probe, cloud: &dyn VmLister, vm: &Instance) -> Probe {
    let page = "the cloud's page under docs/providers";
    match cloud.right_to_delete(vm).await {
        Ok(DeleteRight::Granted(how)) => probe.passed(how),
        Ok(DeleteRight::Unknown(why)) => probe.skipped(why),
        Ok(DeleteRight::Refused(why)) => probe.failed(
            why,
            format!(
                "These credentials are read-only. Grant the privileges to fix, which are on {page}."
            ),
        ),
        Err(error) => probe.warning(
            format!("the cloud did not say: {error}"),
            format!("Compare the credentials' privileges with {page}."),
        ),
    }
}
