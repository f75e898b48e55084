//! The config file and the flags, validated once into a [`Policy`]. A flag wins over the file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::text::clip;

use super::arguments::{Fixing, Input};
use crate::clouds;
use crate::files::{read_small_file, yaml_error};
use crate::model::time::parse_duration;
use crate::model::{Age, CloudSettings, ClusterApiSettings, Failure, Invocation, Policy};

const LARGEST_FILE: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct File {
    ages: Option<BTreeMap<String, String>>,
    confirm_after: Option<String>,
    max_fixes: Option<usize>,
    max_fixes_per_hour: Option<usize>,
    max_lookups: Option<usize>,
    finding_events: Option<bool>,
    witnesses: Option<Vec<String>>,
    cloud_timeout: Option<String>,
    clouds: Option<BTreeMap<String, Option<CloudSettings>>>,
    bare_metal: Option<BareMetal>,
    cluster_api: Option<ClusterApiSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BareMetal {
    fix: bool,
}

pub fn policy(input: &Input, fixing: &Fixing) -> Result<Policy, Failure> {
    let mut policy = match &input.config {
        Some(path) => {
            read(path).map_err(|why| Failure::Input(format!("{}: {why}", path.display())))?
        }
        None => Policy::default(),
    };
    let connection = &input.connection;
    policy.namespace.clone_from(&connection.namespace);
    let path_text = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
    policy.invocation = Invocation {
        kubeconfig: path_text(&connection.kubeconfig),
        context: connection.contexts.first().cloned(),
        config: if input.from.is_empty() {
            path_text(&input.config)
        } else {
            None
        },
    };
    // The VMs of a file can have ids of any shape.
    let reads_a_cloud = input.inventory.is_none() && input.from.is_empty();
    if let Some(name) = policy
        .witnesses
        .iter()
        .find(|id| reads_a_cloud && !could_be_an_id(id))
    {
        return Err(Failure::Input(format!(
            "witnesses: {name:?} looks like a VM's name, which proves nothing; give its providerID"
        )));
    }
    policy
        .ages
        .extend(input.deleting_after.map(|age| (Age::STUCK_DELETING, age)));
    policy.read_cloud = !input.no_cloud;
    policy.read_workload_clusters = input.workload_clusters;
    policy.fixes = fixing.fix.clone().unwrap_or_default();
    policy.only.clone_from(&fixing.only);
    policy.selector.clone_from(&fixing.selector);
    policy.remember = fixing.remember;
    policy.confirm_after = fixing.confirm_after.unwrap_or(policy.confirm_after);
    policy.max_fixes = fixing.max_fixes.unwrap_or(policy.max_fixes);

    let (is_offline, is_fixing) = (!input.from.is_empty(), !policy.fixes.is_empty());
    let conflicts = [
        (
            is_offline && policy.keeps_ledger(),
            "--fix and --remember need a live cluster; --from only reads files",
        ),
        (
            is_fixing && input.inventory.is_some(),
            "--fix needs the live cloud; an --inventory file is never grounds for a write",
        ),
        (
            !is_offline && input.now.is_some(),
            "--now goes with --from; a live audit takes its time from the API server",
        ),
        (
            input.no_cloud && input.inventory.is_some(),
            "--no-cloud leaves the VMs out, so it cannot go with --inventory",
        ),
        (
            input.no_cloud && input.workload_clusters,
            "--workload-clusters reads Secrets, which --no-cloud forbids",
        ),
        (
            input.inventory_complete && input.inventory.is_none(),
            "--inventory-complete needs --inventory",
        ),
        (
            fixing.wait && !is_fixing,
            "--wait waits for fixes, so it needs --fix",
        ),
        (
            fixing.wait && (policy.max_fixes == 0 || policy.max_fixes_per_hour == 0),
            "--wait would never end with a budget of 0 fixes",
        ),
    ];
    match conflicts.into_iter().find(|(is_conflict, _)| *is_conflict) {
        Some((_, why)) => Err(Failure::Input(why.to_owned())),
        None => Ok(policy),
    }
}

fn read(path: &Path) -> Result<Policy, String> {
    let text = read_small_file(path, LARGEST_FILE).map_err(|error| error.to_string())?;
    let file = parse(&text)?;
    let defaults = Policy::default();
    let duration = |key: &str, text: Option<String>| {
        text.map(|text| parse_duration(&text).map_err(|why| format!("{key}: {why}")))
            .transpose()
    };

    let mut ages = BTreeMap::new();
    for (key, text) in file.ages.unwrap_or_default() {
        let age = key.parse().map_err(|why| format!("ages: {why}"))?;
        ages.insert(
            age,
            parse_duration(&text).map_err(|why| format!("ages.{key}: {why}"))?,
        );
    }
    let mut clouds = BTreeMap::new();
    for (key, settings) in file.clouds.unwrap_or_default() {
        let mut settings = settings.unwrap_or_default();
        if !settings.namespaces.is_empty() && settings.credentials_dir.is_none() {
            return Err(format!(
                "clouds.{key}.namespaces says where the auditor's own credentials apply, so it needs credentialsDir"
            ));
        }
        // Paths are taken from the config file's folder, as a kubeconfig's are.
        for named in [&mut settings.credentials_dir, &mut settings.ca_file]
            .into_iter()
            .flatten()
        {
            *named = path.parent().unwrap_or(Path::new("")).join(&*named);
        }
        clouds.insert(
            key.parse().map_err(|why| format!("clouds: {why}"))?,
            settings,
        );
    }
    let cloud_timeout =
        duration("cloudTimeout", file.cloud_timeout)?.unwrap_or(defaults.cloud_timeout);
    if cloud_timeout.is_zero() {
        return Err("cloudTimeout must be more than 0s".to_owned());
    }
    Ok(Policy {
        ages,
        fix_bare_metal: file.bare_metal.unwrap_or_default().fix,
        cluster_api: file.cluster_api.unwrap_or_default(),
        confirm_after: duration("confirmAfter", file.confirm_after)?
            .unwrap_or(defaults.confirm_after),
        max_fixes: file.max_fixes.unwrap_or(defaults.max_fixes),
        max_fixes_per_hour: file
            .max_fixes_per_hour
            .unwrap_or(defaults.max_fixes_per_hour),
        max_lookups: file.max_lookups.unwrap_or(defaults.max_lookups),
        finding_events: file.finding_events.unwrap_or_default(),
        witnesses: file
            .witnesses
            .unwrap_or_default()
            .iter()
            .map(|id| witness(id))
            .collect::<Result<_, _>>()?,
        cloud_timeout,
        clouds,
        ..defaults
    })
}

fn parse(text: &str) -> Result<File, String> {
    match serde_saphyr::from_multiple::<File>(text) {
        Ok(files) if files.len() > 1 => Err(
            "it has more than one YAML document; put every key into one, with no --- between"
                .to_owned(),
        ),
        Ok(mut files) => Ok(files.pop().unwrap_or_default()),
        Err(error) => {
            let why =
                yaml_error(&error).replace("invalid u64", "it must be a whole number, 0 or more,");
            Err(key_at_fault(text).map_or(why.clone(), |key| format!("{key}: {why}")))
        }
    }
}

fn key_at_fault(text: &str) -> Option<String> {
    let mut track = serde_path_to_error::Track::new();
    let _ = serde_saphyr::with_deserializer_from_str(text, |yaml| {
        File::deserialize(serde_path_to_error::Deserializer::new(yaml, &mut track))
    });
    let path = track.path().to_string();
    path.starts_with(char::is_alphabetic).then(|| clip(&path))
}

fn could_be_an_id(id: &str) -> bool {
    clouds::adapters().any(|adapter| (adapter.ids.fits)(id))
}

fn witness(provider_id: &str) -> Result<String, String> {
    clouds::split_provider_id(provider_id)
        .1
        .ok_or_else(|| format!("witnesses: {provider_id:?} is not a providerID"))
}
