//! The overview's values. What is not written out here is taken from the clusters' JSON reports.

use std::collections::BTreeMap;

use super::clusters::{ThreeClusters, checks_not_run, second};
use super::panels::{ALL, Panels};
use crate::deployment::pod::{items, text};
use crate::support::run::Report;

const CLUSTER: [&str; 2] = ["cluster", "cluster_name"];

pub fn assert_values(clusters: &ThreeClusters) {
    let mut panels = Panels::of("overview", clusters, [ALL, ALL]);
    let reports = [
        ("shop", &clusters.shop),
        ("pay", &clusters.pay),
        ("calm", &clusters.calm),
    ];

    panels.is("Auditors", 3);
    panels.is("Oldest report", clusters.age(&clusters.pay.0["now"]));
    panels.is("Latest pass", 0);
    panels.is("Critical", 1);
    panels.is("Warning", 13);
    let not_run = reports.iter().map(|(_, report)| checks_not_run(report));
    panels.is("Checks not run", not_run.sum::<usize>());

    assert_findings(&mut panels, clusters, &reports);
    assert_fixes(&mut panels);

    panels.is("The three inventories: Machines", 2 + 8 + 2);
    panels.is("The three inventories: Nodes", 1 + 6 + 2);
    panels.is("The three inventories: VMs", 2 + 5 + 2);
    panels.shows(
        "Machines by phase",
        &["phase"],
        ["Deleting 2", "Failed 2", "Running 8"],
    );
    panels.shows("Nodes by readiness", &["ready"], ["false 4", "true 5"]);

    let sources = reports.iter().flat_map(|(cluster, report)| {
        let read = items(&report.0["sources"]).filter(|it| it["status"] != "skipped");
        read.map(move |it| {
            format!(
                "{cluster} {} {}",
                text(&it["name"]),
                u8::from(it["status"] == "complete")
            )
        })
    });
    panels.shows("Sources", &["cluster", "cluster_name", "source"], sources);
    let exported = |name: &str| {
        let mut lines = clusters.metrics.lines();
        let line = lines.find(|line| line.starts_with(&format!("machine_auditor_{name}")));
        line.unwrap().rsplit(' ').next().unwrap()
    };
    let requests = format!("openstack answered {}", exported("cloud_requests"));
    panels.shows(
        "Cloud requests a pass",
        &["provider", "outcome"],
        [requests],
    );
    let durations = panels.answer("Pass duration", &CLUSTER);
    assert_eq!(durations.len(), 4);
    assert_eq!(
        durations[2],
        format!("shop {}", exported("pass_duration_seconds"))
    );
    panels.assert_nothing_is_unchecked();

    let mut shop = Panels::of("overview", clusters, ["shop", ALL]);
    shop.is("Latest pass", 1);
    shop.is("Oldest report", clusters.age(&clusters.shop.0["now"]));
    // What could not be checked, or has no history, is never shown as a zero.
    let mut calm = Panels::of("overview", clusters, [ALL, "calm"]);
    calm.is("Nodes not Ready", 0);
    for name in [
        "Remediation stopped",
        "Fixes made",
        "Mean time to heal",
        "Time to heal",
    ] {
        calm.shows(name, &[], [""; 0]);
    }
}

fn assert_findings(panels: &mut Panels<'_>, clusters: &ThreeClusters, reports: &[(&str, &Report)]) {
    let mut rows = Vec::new();
    let mut longest: BTreeMap<String, i64> = BTreeMap::new();
    for (cluster, report) in reports {
        for finding in report.findings() {
            let since = Some(&finding["since"]).filter(|since| !since.is_null());
            let kind = format!("{} {}", text(&finding["check"]), text(&finding["cause"]));
            let name = text(&finding["object"]["name"]);
            let reason = finding["reason"].as_str().map(|it| format!(" {it}"));
            let age = since.map_or(-1, |since| clusters.age(since));
            rows.push(format!(
                "{cluster} {name} {kind}{} {age}",
                reason.unwrap_or_default()
            ));
            if let Some(since) = since {
                let known = longest.entry(kind).or_default();
                *known = (second(&report.0["now"]) - second(since)).max(*known);
            }
        }
    }
    let columns = [
        "cluster",
        "cluster_name",
        "name",
        "check",
        "cause",
        "reason",
    ];
    panels.shows("Findings", &columns, rows);
    let longest = longest.iter().map(|(kind, age)| format!("{kind} {age}"));
    panels.shows("Longest stuck, by cause", &["check", "cause"], longest);
    panels.shows("Findings by reason", &["reason"], ["quota 2"]);
    let by_check = [
        "drain-stuck 1",
        "failed 2",
        "machineset-short 4",
        "node-not-ready 3",
        "remediation-stopped 2",
        "stuck-deleting 2",
    ];
    panels.shows("Findings by check", &["check"], by_check);
    panels.is("Nodes not Ready", 3);
    panels.is("MachineSets short", 4);
    panels.is("Remediation stopped", 2);
    panels.is("Drains stuck", 1);
    panels.is("Remediation loops", 0);
    panels.is("Certificates pending", 0);
    panels.is("Machines degraded", 0);

    // None of the three clusters has these.
    for name in [
        "Clusters stuck",
        "Control planes stuck",
        "Pools stuck",
        "Controllers down",
    ] {
        panels.shows(name, &[], [""; 0]);
    }
    panels.is("Not well", 4);
}

/// The seven fixes from before the first scrape are not of this time range, and the restart loses none of the rest.
fn assert_fixes(panels: &mut Panels<'_>) {
    panels.is("Fixes made", 4);
    panels.is("Steps failed", 2);
    panels.is("Mean time to heal", 1800);
    panels.is("Time to heal", 1800);
    panels.is("Healed within 30 minutes", 0.75);
    let made = [
        "delete-instance failed 2",
        "release-finalizer applied 3",
        "revive applied 1",
    ];
    panels.shows("Fixes over time", &["action", "result"], made);
    let held = ["shop delete-instance no-hold 1"];
    panels.shows(
        "Held fixes",
        &["cluster", "cluster_name", "fix", "held_by"],
        held,
    );
}
