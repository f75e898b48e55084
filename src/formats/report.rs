//! The JSON and YAML report, version 1.

use serde::Serialize;

use crate::model::{
    self, Action, Api, Cause, Check, Evaluation, FixStatus, Guard, Health, Nature, ObjectKind,
    Reason, Severity, SourceStatus, Timestamp,
};

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    schema_version: u32,
    now: Timestamp,
    cluster: &'a str,
    health: Health,
    /// The names of the sources without which it cannot be `well`.
    unseen: Vec<&'a str>,
    sources: Vec<Source<'a>>,
    checks: Vec<Evaluated>,
    findings: Vec<Finding<'a>>,
    recent: Vec<Recent<'a>>,
}

#[derive(Serialize)]
struct Recent<'a> {
    object: Object<'a>,
    check: Check,
    cause: Cause,
    since: Option<Timestamp>,
}

#[derive(Serialize)]
struct Source<'a> {
    name: &'a str,
    status: SourceStatus,
    detail: &'a str,
}

#[derive(Serialize)]
struct Evaluated {
    name: Check,
    evaluated: bool,
    applies: bool,
}

#[derive(Serialize)]
struct Root<'a> {
    check: Check,
    object: Object<'a>,
}

#[derive(Serialize)]
struct Impact<'a> {
    pods: usize,
    volumes: usize,
    workloads: Vec<Workload<'a>>,
}

#[derive(Serialize)]
struct Workload<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    ready: Option<usize>,
    wanted: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding<'a> {
    check: Check,
    cause: Cause,
    reason: Option<Reason>,
    severity: Severity,
    object: Object<'a>,
    since: Option<Timestamp>,
    summary: &'a str,
    evidence: &'a [String],
    advice: String,
    fix: Option<Fix<'a>>,
    caused_by: Option<Root<'a>>,
    impact: Option<Impact<'a>>,
}

#[derive(Serialize)]
struct Object<'a> {
    kind: ObjectKind,
    namespace: &'a str,
    name: &'a str,
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    api: Option<Api>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fix<'a> {
    action: Action,
    status: FixStatus,
    held_by: Vec<Guard>,
    detail: &'a str,
    objections: Vec<Objection<'a>>,
}

#[derive(Serialize)]
struct Objection<'a> {
    id: &'a str,
    guard: Guard,
    subject: &'a str,
    kind: Nature,
    detail: &'a str,
    remedy: String,
    waivable: bool,
    waived: bool,
}

impl<'a> From<&'a model::Report> for Report<'a> {
    fn from(report: &'a model::Report) -> Self {
        let source = |source: &'a model::SourceReport| Source {
            name: &source.name,
            status: source.status,
            detail: &source.detail,
        };
        Self {
            schema_version: VERSION,
            now: report.now,
            cluster: &report.cluster,
            health: report.health(),
            unseen: report.unseen().map(|source| source.name.as_str()).collect(),
            sources: report.sources.iter().map(source).collect(),
            checks: report
                .checks
                .iter()
                .map(|&(name, evaluation)| Evaluated {
                    name,
                    evaluated: evaluation == Evaluation::Complete,
                    applies: evaluation != Evaluation::NotApplicable,
                })
                .collect(),
            findings: report.findings.iter().map(Finding::from).collect(),
            recent: report
                .recent
                .iter()
                .map(|recent| Recent {
                    object: Object::from(&recent.object),
                    check: recent.check,
                    cause: recent.cause,
                    since: recent.since,
                })
                .collect(),
        }
    }
}

impl<'a> From<&'a model::Object> for Object<'a> {
    fn from(object: &'a model::Object) -> Self {
        Self {
            kind: object.kind,
            namespace: &object.namespace,
            name: &object.name,
            id: &object.id,
            api: object.api,
            cluster: object.cluster.as_deref(),
        }
    }
}

impl<'a> From<&'a model::Finding> for Finding<'a> {
    fn from(finding: &'a model::Finding) -> Self {
        Self {
            check: finding.check,
            cause: finding.cause,
            reason: finding.reason,
            severity: finding.severity,
            object: Object::from(&finding.object),
            since: finding.since,
            summary: &finding.summary,
            evidence: &finding.evidence,
            advice: finding.advice.to_string(),
            fix: finding.fix.as_ref().map(Fix::from),
            caused_by: finding.caused_by.as_ref().map(|root| Root {
                check: root.check,
                object: Object::from(&root.object),
            }),
            impact: finding.impact.as_ref().map(Impact::from),
        }
    }
}

impl<'a> From<&'a model::Fix> for Fix<'a> {
    fn from(fix: &'a model::Fix) -> Self {
        let objections = fix.objections().map(|(guard, objection)| Objection {
            id: &objection.id,
            guard,
            subject: &objection.subject,
            kind: objection.nature,
            detail: &objection.detail,
            remedy: objection.remedy.to_string(),
            waivable: objection.waivable,
            waived: objection.is_waived,
        });
        Self {
            action: fix.action,
            status: fix.status,
            held_by: fix.held_by(),
            detail: &fix.detail,
            objections: objections.collect(),
        }
    }
}

impl<'a> From<&'a model::Impact> for Impact<'a> {
    fn from(impact: &'a model::Impact) -> Self {
        let workload = |workload: &'a model::Workload| {
            let (ready, wanted) = workload.readiness.unzip();
            Workload {
                kind: &workload.kind,
                namespace: &workload.namespace,
                name: &workload.name,
                ready,
                wanted,
            }
        };
        Self {
            pods: impact.pods,
            volumes: impact.volumes,
            workloads: impact.workloads.iter().map(workload).collect(),
        }
    }
}
