//! Which scopes a pass reads.

use std::collections::BTreeSet;

use crate::model::{Policy, Provider, Scope, Snapshot};
use crate::provider;

fn has_own_credentials(policy: &Policy, provider: Provider) -> bool {
    policy.clouds.get(&provider).is_some_and(|settings| settings.credentials_dir.is_some())
}

/// With the auditor's own credentials, Machines that differ only in their Secret share a scope.
fn with_own_credentials(policy: &Policy, scope: Scope) -> Scope {
    match policy.clouds.get(&scope.provider).filter(|_| has_own_credentials(policy, scope.provider)) {
        Some(settings) => {
            let or = |named: String, configured: &String| if named.is_empty() { configured.clone() } else { named };
            Scope {
                namespace: policy.machine_namespace().to_owned(),
                secret: String::new(),
                account: or(scope.account, &settings.account),
                region: or(scope.region, &settings.region),
                ..scope
            }
        }
        None => scope,
    }
}

/// Settles each Machine's scope. A Cluster API Machine names no Secret, so it has one only if the config gives credentials.
pub fn of_machines(snapshot: &mut Snapshot, policy: &Policy) -> BTreeSet<Scope> {
    let mut scopes = BTreeSet::new();
    for machine in &mut snapshot.machines {
        let vm = &mut machine.vm;
        let implied = || {
            let provider =
                vm.provider.filter(|it| machine.cluster_api.is_some() && has_own_credentials(policy, *it))?;
            let (account, region) = (provider::row(provider)?.place_of)(vm.id.as_deref()?);
            Some(Scope { provider, namespace: String::new(), secret: String::new(), account, region })
        };
        vm.scope = vm.scope.clone().or_else(implied).map(|scope| with_own_credentials(policy, scope));
        if let Some(scope) = vm.scope.as_ref().filter(|scope| !scopes.contains(*scope)) {
            scopes.insert(scope.clone());
        }
    }
    scopes
}

/// The places that Infrastructure names and no Machine does.
pub fn of_infrastructure(snapshot: &Snapshot, policy: &Policy, known: &BTreeSet<Scope>) -> Vec<Scope> {
    let Some((infrastructure, row)) =
        snapshot.infrastructure.as_ref().and_then(|it| Some((it, provider::row(it.provider?)?)))
    else {
        return Vec::new();
    };
    let anywhere = [Default::default()];
    let places = if infrastructure.places.is_empty() { anywhere.as_slice() } else { &infrastructure.places };
    let is_covered = |account: &str| {
        let mut scopes = known.iter().filter(|scope| scope.provider == row.provider);
        scopes.any(|scope| account.is_empty() || scope.account.is_empty() || scope.account == account)
    };
    let uncovered = places.iter().filter(|(account, _)| !is_covered(account));
    let scopes = uncovered.map(|(account, region)| Scope {
        provider: row.provider,
        namespace: policy.machine_namespace().to_owned(),
        secret: row.default_secret.to_owned(),
        account: account.clone(),
        region: region.clone(),
    });
    scopes.map(|scope| with_own_credentials(policy, scope)).collect()
}
