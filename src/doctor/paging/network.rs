//! Whether the NetworkPolicies of the auditor's namespace admit the scrape.

use serde_json::Value;

use super::objects::{
    Installed, items_at, labels_of, list, namespace_of, probe, selector, text_at,
};
use crate::kube::{Document, Objects};
use crate::model::{AUDITOR, Expression, Labels, Probe};

/// The chart's ports, by name and number.
const PORTS: [(&str, u64); 2] = [("http", 9797), ("https", 9798)];

/// A rule can go by what `doctor` cannot see, such as the scraper's address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Admits {
    No,
    Perhaps,
    Yes,
}

struct Scraper<'a> {
    namespace: &'a str,
    /// None where the account may not read that namespace.
    namespace_labels: Option<Labels>,
    port: &'a str,
}

pub async fn check(api: &dyn Objects, installed: &Installed, server: &Value) -> Probe {
    let probe = probe("network");
    let Some(scrape) = &installed.scrape else {
        return probe.skipped("the auditor is not scraped");
    };
    let policies = match list(api, "networking.k8s.io", "NetworkPolicy", AUDITOR).await {
        Ok(policies) => policies,
        Err(why) => return probe.skipped(why),
    };
    let namespace = namespace_of(server);
    let stored = api.get(Document::Namespace, "", namespace).await;
    let scraper = Scraper {
        namespace,
        namespace_labels: stored.ok().as_ref().map(labels_of),
        port: text_at(scrape, "/spec/endpoints/0/port"),
    };
    let verdicts = policies
        .iter()
        .filter(|policy| isolates_the_auditor(policy))
        .map(|policy| scraper.by_policy(policy));
    match verdicts.max() {
        None => probe.passed("no NetworkPolicy limits who may reach the auditor"),
        Some(Admits::Yes) => {
            probe.passed(format!("a NetworkPolicy admits the namespace {namespace}"))
        }
        Some(Admits::Perhaps) => probe
            .skipped("a NetworkPolicy goes by addresses or labels that cannot be seen from here"),
        Some(Admits::No) => probe.failed(
            format!("no NetworkPolicy admits the namespace {namespace}"),
            format!("Add {namespace} to the chart's value networkPolicy.fromNamespaces."),
        ),
    }
}

fn one_label(key: &str, value: &str) -> Labels {
    [(key.to_owned(), value.to_owned())].into_iter().collect()
}

fn isolates_the_auditor(policy: &Value) -> bool {
    let pod = one_label("app.kubernetes.io/name", AUDITOR);
    selector(policy, "/spec/podSelector").is_none_or(|pods| pods.matches(&pod))
        && items_at(policy, "/spec/policyTypes")
            .iter()
            .any(|kind| kind == "Ingress")
}

/// An empty list of ports or of peers stands for all.
fn best_of(entries: &[Value], admits: impl Fn(&Value) -> Admits) -> Admits {
    entries.iter().map(admits).max().unwrap_or(Admits::Yes)
}

impl Scraper<'_> {
    fn by_policy(&self, policy: &Value) -> Admits {
        let by_rule = |rule: &Value| {
            let port = best_of(items_at(rule, "/ports"), |port| self.by_port(port));
            port.min(best_of(items_at(rule, "/from"), |peer| self.by_peer(peer)))
        };
        items_at(policy, "/spec/ingress")
            .iter()
            .map(by_rule)
            .max()
            .unwrap_or(Admits::No)
    }

    fn by_port(&self, entry: &Value) -> Admits {
        let Some((name, number)) = PORTS.into_iter().find(|(name, _)| *name == self.port) else {
            return Admits::Perhaps;
        };
        let is_it = match entry.get("port") {
            None => true,
            Some(Value::String(named)) => named == name,
            Some(first) => {
                let last = entry.get("endPort").unwrap_or(first);
                (first.as_u64()..=last.as_u64()).contains(&Some(number))
            }
        };
        if is_it && text_at(entry, "/protocol") == "TCP" {
            Admits::Yes
        } else {
            Admits::No
        }
    }

    fn by_peer(&self, peer: &Value) -> Admits {
        if peer.get("ipBlock").is_some() {
            return Admits::Perhaps;
        }
        let of_pods = match selector(peer, "/podSelector") {
            Some(pods) if !pods.is_empty() => Admits::Perhaps,
            _ => Admits::Yes,
        };
        of_pods.min(self.by_namespace(peer))
    }

    fn by_namespace(&self, peer: &Value) -> Admits {
        const NAME: &str = "kubernetes.io/metadata.name";
        let is_admitted = match (selector(peer, "/namespaceSelector"), &self.namespace_labels) {
            (None, _) => self.namespace == AUDITOR,
            (Some(namespaces), Some(labels)) => namespaces.matches(labels),
            (Some(namespaces), None) if namespaces.0.iter().all(|term| key_of(term) == NAME) => {
                namespaces.matches(&one_label(NAME, self.namespace))
            }
            (Some(_), None) => return Admits::Perhaps,
        };
        if is_admitted { Admits::Yes } else { Admits::No }
    }
}

fn key_of(term: &Expression) -> &str {
    match term {
        Expression::In(key, _) | Expression::NotIn(key, _) => key,
        Expression::Equal(key, _) | Expression::NotEqual(key, _) => key,
        Expression::Exists(key) | Expression::DoesNotExist(key) => key,
    }
}
