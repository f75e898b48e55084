//! Which scopes a pass reads.

use std::collections::BTreeSet;

use crate::clouds;
use crate::model::{
    CloudSettings, Credential, CredentialSource, Location, Machine, Policy, Provider, Scope,
    Snapshot,
};

/// The settings of a provider for which the auditor has its own credentials.
fn own_settings(policy: &Policy, provider: Provider) -> Option<&CloudSettings> {
    policy
        .clouds
        .get(&provider)
        .filter(|settings| settings.credentials_dir.is_some())
}

/// The auditor's own credentials take the place of any Secret, so Machines that differ only in that share a scope.
fn own_scope(policy: &Policy, location: &Location) -> Option<Scope> {
    let settings = own_settings(policy, location.provider)?;
    let or = |named: &String, configured: &String| {
        if named.is_empty() {
            configured.clone()
        } else {
            named.clone()
        }
    };
    Some(Scope {
        location: Location {
            provider: location.provider,
            account: or(&location.account, &settings.account),
            region: or(&location.region, &settings.region),
        },
        credential: Credential {
            namespace: policy.machine_namespace().to_owned(),
            source: CredentialSource::Own,
        },
    })
}

/// A Cluster API Machine names no Secret, so unless its Cluster has been given a scope, it has one only if the config gives credentials.
fn scope_of(machine: &Machine, policy: &Policy) -> Option<Scope> {
    if let Some(named) = &machine.vm.scope {
        if named.identity().is_some() {
            return Some(named.clone());
        }
        return Some(own_scope(policy, &named.location).unwrap_or_else(|| named.clone()));
    }
    if machine.cluster_api().is_none() || policy.manages(&machine.meta.namespace) {
        return None;
    }
    let provider = machine.vm.provider?;
    let (account, region) = (clouds::adapter(provider)?.place_of)(machine.vm.id.as_deref()?);
    own_scope(
        policy,
        &Location {
            provider,
            account,
            region,
        },
    )
}

/// Settles each Machine's scope, and gives those that are no Cluster's own.
pub fn of_machines(snapshot: &mut Snapshot, policy: &Policy) -> BTreeSet<Scope> {
    let mut scopes = BTreeSet::new();
    for machine in &mut snapshot.machines {
        let scope = scope_of(machine, policy);
        let named = std::mem::replace(&mut machine.vm.scope, scope);
        if named.is_some() && named != machine.vm.scope {
            machine.vm.named_scope = named.map(Box::new);
        }
        if let Some(scope) = machine
            .vm
            .scope
            .as_ref()
            .filter(|scope| scope.identity().is_none() && !scopes.contains(*scope))
        {
            scopes.insert(scope.clone());
        }
    }
    scopes
}

/// The places that Infrastructure names and no Machine does.
pub fn of_infrastructure(
    snapshot: &Snapshot,
    policy: &Policy,
    known: &BTreeSet<Scope>,
) -> Vec<Scope> {
    let Some(infrastructure) = &snapshot.infrastructure else {
        return Vec::new();
    };
    let Some(adapter) = infrastructure
        .provider
        .and_then(clouds::adapter)
        .filter(|adapter| !adapter.default_secret.is_empty())
    else {
        return Vec::new();
    };
    let anywhere = [Default::default()];
    let places = if infrastructure.places.is_empty() {
        anywhere.as_slice()
    } else {
        &infrastructure.places
    };
    let mut scopes = Vec::new();
    for (account, region) in places {
        let in_any_region = Location {
            provider: adapter.provider,
            account: account.clone(),
            region: String::new(),
        };
        if known
            .iter()
            .any(|scope| scope.location.may_overlap(&in_any_region))
        {
            continue;
        }
        let location = Location {
            region: region.clone(),
            ..in_any_region
        };
        let source = CredentialSource::Secret(adapter.default_secret.to_owned());
        let credential = Credential {
            namespace: policy.machine_namespace().to_owned(),
            source,
        };
        scopes.push(own_scope(policy, &location).unwrap_or(Scope {
            location,
            credential,
        }));
    }
    scopes
}
