//! The fleet dashboard's values, and its links.

use super::clusters::{ThreeClusters, checks_not_run};
use super::panels::{ALL, Panels};
use crate::deployment::pod::{items, text};
use crate::support::dump::minutes_ago;

/// The label by which the table joins its columns.
const ROW: &[&str] = &["auditor"];

pub fn assert_values(clusters: &ThreeClusters) {
    let ThreeClusters {
        shop, pay, calm, ..
    } = clusters;
    let mut panels = Panels::of("fleet", clusters, [ALL, ALL]);
    panels.is("Clusters seen", 3);
    panels.is("Not well", 3);
    panels.is("With a critical finding", 1);
    panels.is("With a warning", 2);
    panels.is("Not reporting", 2);

    panels.shows("Clusters: Critical", ROW, ["shop 0", "pay 1", "calm 0"]);
    panels.shows("Clusters: Warning", ROW, ["shop 1", "pay 12", "calm 0"]);
    let oldest = [
        format!("shop {}", clusters.age(&shop.findings()[0]["since"])),
        format!("pay {}", clusters.age(&minutes_ago(200).into())),
    ];
    panels.shows("Clusters: Oldest", ROW, oldest);
    panels.shows("Clusters: Fixes held", ROW, ["shop 1", "pay 0", "calm 0"]);
    panels.shows("Clusters: Unreadable", ROW, ["shop 0", "pay 0", "calm 1"]);
    let reports = [("shop", shop), ("pay", pay), ("calm", calm)];
    let not_run = reports.map(|(name, report)| format!("{name} {}", checks_not_run(report)));
    panels.shows("Clusters: Checks not run", ROW, not_run);
    panels.shows("Clusters: Fixes made", ROW, ["shop 4"]);
    panels.shows(
        "Clusters: Latest pass",
        ROW,
        ["shop 1", "pay 1", "calm 1", "unknown 0"],
    );
    let ages = reports.map(|(name, report)| format!("{name} {}", clusters.age(&report.0["now"])));
    panels.shows(
        "Clusters: Report age",
        ROW,
        [&ages[..], &["unknown -1".to_owned()]].concat(),
    );

    panels.shows(
        "Findings by cluster",
        &["cluster", "cluster_name"],
        ["shop 1", "pay 13"],
    );
    let by_check = [
        "drain-stuck 1",
        "failed 1",
        "machineset-short 1",
        "node-not-ready 1",
        "remediation-stopped 1",
        "stuck-deleting 2",
    ];
    panels.shows("Clusters by check", &["check"], by_check);
    panels.assert_nothing_is_unchecked();
    Panels::of("fleet", clusters, ["shop", ALL]).is("Not reporting", 0);
}

pub fn assert_each_row_leads_to_its_own_overview(clusters: &ThreeClusters) {
    let mut panels = Panels::of("fleet", clusters, [ALL, ALL]);
    let table = items(&panels.dashboard["panels"]).find(|it| it["title"] == "Clusters");
    let link = "/fieldConfig/overrides/0/properties/0/value/0/url";
    let url = text(table.unwrap().pointer(link).unwrap());
    let overview = super::dashboard("overview");
    assert!(url.starts_with(&format!("/d/{}?", text(&overview["uid"]))));
    for name in ["cluster", "cluster_name"] {
        assert!(url.contains(&format!("&var-{name}=${{__data.fields.{name}:")));
    }

    let rows = panels.answer("Clusters: Report age", &["cluster", "cluster_name"]);
    let warnings = |row: &String| {
        let mut values = row.split(' ').map(|it| if it == "All" { ALL } else { it });
        let choice = [(); 2].map(|()| values.next().unwrap());
        let shown = Panels::of("overview", clusters, choice).answer("Warning", &[]);
        format!("{}: {}", choice.join(" "), shown.concat())
    };
    assert_eq!(
        rows.iter().map(warnings).collect::<Vec<_>>(),
        [".* calm: 0", ".* pay: 12", ".* unknown: ", "shop .*: 1"]
    );
}

pub fn assert_a_silent_cluster_keeps_its_row(clusters: &ThreeClusters) {
    let mut panels = Panels::of("fleet", clusters, ["shop", ALL]);
    let age = clusters.age(&clusters.shop.0["now"]);
    panels.shows("Clusters: Report age", ROW, [format!("shop {age}")]);
    panels.shows("Clusters: Critical", ROW, [""; 0]);
    panels.is("Clusters seen", 1);
    panels.is("Not reporting", 1);
    panels.is("Not well", 1);
}
