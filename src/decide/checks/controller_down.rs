use std::collections::BTreeSet;

use super::definition::CheckDefinition;
use super::draft::Draft;
use crate::decide::join::Cluster;
use crate::decide::reads::declared::controller_query;
use crate::model::{
    Advice, Age, Api, Cause, Check, Command, Controller, Evaluation, Event, Kind, Object,
    ObjectKind, Query, ReadResult, Statement, Timestamp, text,
};

use strum::VariantArray;

const CHECK: Check = Check::CONTROLLER_DOWN;
const SCALED_DOWN: Cause = Cause("scaled-down");
const UNAVAILABLE: Cause = Cause("unavailable");
const WEBHOOK: Cause = Cause("webhook");

/// How the API server begins to say that it could not reach a webhook. The webhook's name follows.
const WEBHOOK_ERRORS: [&str; 2] = ["failed calling webhook ", "conversion webhook for "];

pub const DEFINITION: CheckDefinition = CheckDefinition {
    check: CHECK,
    when: "A controller that Machines depend on does not work: OpenShift's, a hosted cluster's two, or Cluster API's core or any of its providers, which are found by the label `cluster.x-k8s.io/provider`. \
           While one that acts on a Machine has no available replica, every fix that depends on it is held from the first moment.",
    ages: &[Age::CONTROLLER_DOWN],
    causes: || {
        vec![
            (UNAVAILABLE, "It wants replicas, and none is available."),
            (SCALED_DOWN, "It is scaled to zero."),
            (
                Cause::IDLE,
                "It runs, and has ignored a new or a deleted Machine, and has acted on no other since.",
            ),
            (
                WEBHOOK,
                "A condition or an Event says that the API server cannot call a webhook.",
            ),
        ]
    },
    fixes: &[],
    reads: &[],
    exclusive: false,
    evaluation,
    run: |cluster| {
        let snapshot = cluster.snapshot;
        // Every workload cluster has the same providers.
        let providers = snapshot
            .providers
            .iter()
            .filter(|_| !snapshot.is_workload());
        let down = snapshot
            .controllers
            .iter()
            .chain(providers)
            .filter_map(of_deployment);
        let idle = Api::VARIANTS
            .iter()
            .filter_map(|api| of_neglect(cluster, *api));
        down.chain(idle).chain(of_webhooks(cluster)).collect()
    },
};

fn evaluation(cluster: &Cluster<'_>) -> Evaluation {
    let snapshot = cluster.snapshot;
    let is_whole = |list: &ReadResult| Evaluation::complete_if(list.is_whole());
    if snapshot.is_workload() {
        return snapshot
            .coverage
            .of_kind(Kind::Controller)
            .map_or(Evaluation::NotApplicable, is_whole);
    }
    let lists = [
        (Api::MachineApi, controller_query(cluster)),
        (Api::ClusterApi, Query::all(Kind::Providers)),
    ];
    let needed = lists.iter().filter(|(api, _)| cluster.uses(*api));
    needed
        .map(|(_, query)| Evaluation::complete_if(snapshot.coverage.is_whole(query)))
        .max()
        .unwrap_or(Evaluation::NotApplicable)
}

fn draft(controller: &Controller, cause: Cause, what: &str) -> Draft {
    let object = controller.object();
    Draft {
        age: Some(Age::CONTROLLER_DOWN),
        evidence: vec![
            "No Machine that depends on it is created, updated or deleted until it works."
                .to_owned(),
        ],
        ..Draft::new(
            CHECK,
            cause,
            object,
            format!("{} {what}.", controller.title()),
        )
    }
}

fn of_deployment(controller: &Controller) -> Option<Draft> {
    let (cause, what, advice) = match (controller.available, controller.wanted) {
        (1.., _) => return None,
        (0, 0) => (
            SCALED_DOWN,
            "is scaled to zero",
            Advice::new(
                "Somebody may have done it on purpose, for maintenance. Ask before you scale it up.",
            ),
        ),
        (0, 1..) => (
            UNAVAILABLE,
            "has no available replica",
            Advice::to_run(
                "See why its pod does not run",
                Command::beside_machines_in(&controller.meta.namespace, "get pods"),
            ),
        ),
    };
    Some(Draft {
        own_since: controller.unavailable_since,
        advice,
        ..draft(controller, cause, what)
    })
}

fn of_neglect(cluster: &Cluster<'_>, api: Api) -> Option<Draft> {
    let neglect = cluster.neglect(api)?;
    let (meta, machine) = (&neglect.controller.meta, neglect.machine);
    let work = if machine.is_deleting() {
        "deletion"
    } else {
        "creation"
    };
    let what = format!(
        "runs, and has done nothing since the {work} of Machine {}",
        machine.meta.name
    );
    let deployment = format!("deploy/{}", meta.name);
    let command = |words| Command::beside_machines_in(&meta.namespace, words).value(&deployment);
    let advice = Advice::to_run(
        "See whether it leads, and what it did last",
        command("logs").words("--all-containers --tail=20"),
    )
    .and(Advice::to_run(
        "If its log is still, restart it",
        command("rollout restart"),
    ));
    Some(Draft {
        own_since: Some(neglect.since),
        advice,
        ..draft(neglect.controller, Cause::IDLE, &what)
    })
}

fn webhook_in(words: &str) -> Option<&str> {
    let (_, rest) = WEBHOOK_ERRORS
        .iter()
        .find_map(|error| words.split_once(error))?;
    rest.trim_start_matches(['"', '\\'])
        .split(['"', '\\', ',', ' '])
        .next()
}

fn of_webhooks(cluster: &Cluster<'_>) -> Vec<Draft> {
    let snapshot = cluster.snapshot;
    let of_machines = cluster
        .reported_hosts()
        .flat_map(|host| &host.machine.statements);
    let of_owners = cluster.owners().flat_map(|owner| &owner.statements);
    let of_sets = snapshot.machine_sets.iter().flat_map(|set| &set.refusal);
    let conditions = of_machines
        .chain(of_owners)
        .chain(of_sets)
        .filter(|said| webhook_in(&said.words).is_some());
    // An Event outlasts its cause, so only one that is still being repeated counts.
    let is_repeated = |event: &&Event| {
        !cluster.is_older(event.last_seen, Age::CONTROLLER_DOWN)
            && webhook_in(&event.message).is_some()
    };
    let events = snapshot
        .events
        .iter()
        .filter(is_repeated)
        .map(Event::statement);
    let mut said: Vec<Statement> = conditions.cloned().chain(events).collect();
    said.sort_by_key(|said| said.since.unwrap_or(Timestamp::MAX));
    let mut told = BTreeSet::new();
    let diagnose = |said: Statement| {
        let name = text::clip(webhook_in(&said.words)?);
        let object = Object::new(ObjectKind::Controller, &name, format!("webhook/{name}"));
        told.insert(name).then(|| Draft {
            own_since: said.since,
            age: Some(Age::CONTROLLER_DOWN),
            evidence: vec![said.in_full()],
            advice: Advice::to_run(
                "Bring back the pod behind the Service that the error names, or renew its certificate. The controllers then try again by themselves. To see the webhooks",
                Command::beside_machines("get mutatingwebhookconfigurations,validatingwebhookconfigurations")),
            ..Draft::new(CHECK, WEBHOOK, object, format!("The API server cannot call this webhook: {}", said.quote()))
        })
    };
    said.into_iter().filter_map(diagnose).collect()
}
