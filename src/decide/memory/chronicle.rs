//! What one look adds to the history of findings: those that have begun, and those that have ended.

use std::collections::{HashMap, HashSet};

use crate::model::time::whole_seconds;
use crate::model::{
    Check, End, Ender, Event, Finding, HISTORY_KEPT_FOR, History, Object, ObjectKind, PastFinding,
    Policy, Recent, Report, Survey, Word, text,
};

const MOST_FINDINGS: usize = 600;
const MOST_OPEN: usize = 300;
/// So that the followers of one outage leave room for the next root.
const MOST_OPEN_WITH_FOLLOWERS: usize = 150;
const LONGEST_SUMMARY: usize = 200;

/// A health check can delete such a Machine before its fault is old enough to count.
const OF_A_DYING_HOST: [Check; 4] = [
    Check::NODE_NOT_READY,
    Check::INSTANCE_DOWN,
    Check::INSTANCE_LOST,
    Check::NODE_MISSING,
];

pub struct Look<'a> {
    pub report: &'a Report,
    pub survey: &'a Survey,
    pub policy: &'a Policy,
}

impl Look<'_> {
    pub fn cluster(&self) -> String {
        let name = self.survey.audited.workload_name();
        name.map(ToString::to_string).unwrap_or_default()
    }

    /// `events` are any beside those that the look has read.
    pub fn enter(&self, history: &mut History, events: &[Event]) {
        let events = || {
            self.survey
                .snapshots()
                .flat_map(|snapshot| &snapshot.events)
                .chain(events)
        };
        let remediations: Vec<&Event> = events()
            .filter(|event| event.remediation().is_some())
            .collect();
        self.end_findings(history, &remediations);
        self.begin_findings(history);
        self.enter_unseen_deletions(history, &remediations);
        let now = self.report.now;
        history.findings.retain(|_, past| {
            past.end
                .as_ref()
                .is_none_or(|end| now.duration_since(end.at) < HISTORY_KEPT_FOR)
        });
        history.shed_findings(history.findings.len().saturating_sub(MOST_FINDINGS));
    }

    /// By id, whether each Machine is deleting.
    fn machines(&self) -> HashMap<String, bool> {
        self.survey
            .machines()
            .map(|machine| (machine.meta.key(), machine.is_deleting()))
            .collect()
    }

    fn end_findings(&self, history: &mut History, remediations: &[&Event]) {
        let (report, cluster) = (self.report, self.cluster());
        let is_its = |past: &PastFinding| {
            past.is_open()
                && past.cluster == cluster
                && (past.namespace.is_empty() || self.policy.covers(&past.namespace))
        };
        if !history.findings.values().any(is_its) {
            return;
        }
        let found = report
            .open_findings()
            .map(|finding| (finding.check.0, finding.object.id.as_str()));
        let young = report
            .recent
            .iter()
            .map(|fault| (fault.check.0, fault.object.id.as_str()));
        let standing: HashSet<(&str, &str)> = found.chain(young).collect();
        let machines = self.machines();
        let has_whole_lists = self.survey.has_whole_lists();
        let steps = &history.steps;
        history.findings.retain(|_, past| {
            if !is_its(past) || standing.contains(&(past.check.as_str(), past.id.as_str())) {
                return true;
            }
            let is_deleted = past.kind.is(ObjectKind::Machine)
                && machines
                    .get(&past.id)
                    .map_or(has_whole_lists, |is_deleting| *is_deleting);
            let next = report
                .open_findings()
                .find(|finding| finding.object.id == past.id);
            // Silence ends a finding only where its check had its data.
            if !is_deleted && next.is_none() && !self.can_tell(past) {
                return true;
            }
            let fix = steps
                .iter()
                .rfind(|step| step.id == past.id && step.is_a_fix() && step.at >= past.began);
            let remediation = remediations
                .iter()
                .find(|event| is_about(event, past))
                .filter(|_| is_deleted && past.check != Check::STUCK_DELETING.0);
            let (by, detail) = match (fix, remediation, next) {
                (Some(step), ..) => (Ender::Auditor, format!("{}, as {}", step.action, step.by)),
                (_, Some(event), _) => (Ender::HealthCheck, health_check_of(event)),
                _ if is_deleted => (Ender::Deletion, String::new()),
                (.., Some(next)) => (
                    Ender::AnotherFinding,
                    format!("{}/{}", next.check, next.cause),
                ),
                _ if past.severity.is_none() => return false,
                _ => (Ender::Unknown, String::new()),
            };
            past.end = Some(End {
                at: report.now,
                by: by.into(),
                detail,
            });
            true
        });
    }

    fn can_tell(&self, past: &PastFinding) -> bool {
        let is_unread = self
            .survey
            .snapshots()
            .any(|snapshot| snapshot.unread.contains(&past.id));
        !is_unread && self.report.unevaluated().all(|check| check.0 != past.check)
    }

    fn begin_findings(&self, history: &mut History) {
        let open = history.findings.iter().filter(|(_, past)| past.is_open());
        let mut open: HashMap<(String, String), String> = open
            .map(|(key, past)| ((past.check.clone(), past.id.clone()), key.clone()))
            .collect();
        let found = self
            .report
            .open_findings()
            .map(|finding| (self.of_finding(finding), finding.caused_by.is_none()));
        let young = self
            .report
            .recent
            .iter()
            .filter(|fault| OF_A_DYING_HOST.contains(&fault.check));
        for (new, is_root) in found.chain(young.map(|fault| (self.of_young(fault), false))) {
            let identity = (new.check.clone(), new.id.clone());
            let room = if is_root {
                MOST_OPEN
            } else {
                MOST_OPEN_WITH_FOLLOWERS
            };
            match open
                .get(&identity)
                .and_then(|key| history.findings.get_mut(key))
            {
                // A summary can hold an age, and that alone is not worth a write.
                Some(known)
                    if new.severity > known.severity
                        || (new.severity.is_some() && new.cause != known.cause) =>
                {
                    (known.cause, known.summary) = (new.cause, new.summary);
                    known.severity = new.severity.max(known.severity.take());
                }
                None if open.len() < room => {
                    // One that has ended and come back is dated by the same timestamp.
                    let began = if history.findings.contains_key(&new.key()) {
                        self.report.now
                    } else {
                        new.began
                    };
                    let new = PastFinding { began, ..new };
                    open.insert(identity, new.key());
                    history.findings.insert(new.key(), new);
                }
                Some(_) | None => {}
            }
        }
    }

    /// Only its Event is left of a Machine that fell ill and was replaced between two passes.
    fn enter_unseen_deletions(&self, history: &mut History, remediations: &[&Event]) {
        if remediations.is_empty() {
            return;
        }
        let machines = self.machines();
        for event in remediations {
            let is_known = history.findings.values().any(|past| {
                is_about(event, past)
                    && past
                        .end
                        .as_ref()
                        .is_none_or(|end| end.by.is(Ender::HealthCheck))
            });
            let Some(at) = event
                .last_seen
                .map(whole_seconds)
                .filter(|_| !is_known && !machines.contains_key(&event.about.key()))
            else {
                continue;
            };
            let object = Object {
                id: event.about.key(),
                ..Object::of(ObjectKind::Machine, &event.about)
            };
            let past = PastFinding {
                summary: text::cut(&event.message, LONGEST_SUMMARY),
                began: at,
                end: Some(End {
                    at,
                    by: Ender::HealthCheck.into(),
                    detail: health_check_of(event),
                }),
                ..self.about(&object)
            };
            history.findings.insert(past.key(), past);
        }
    }

    fn about(&self, object: &Object) -> PastFinding {
        PastFinding {
            cluster: self.cluster(),
            kind: object.kind.into(),
            namespace: object.namespace.clone(),
            name: object.name.clone(),
            id: object.id.clone(),
            check: String::new(),
            cause: String::new(),
            severity: None,
            summary: String::new(),
            began: self.report.now,
            end: None,
        }
    }

    fn of_young(&self, fault: &Recent) -> PastFinding {
        PastFinding {
            check: fault.check.to_string(),
            cause: fault.cause.to_string(),
            began: fault.since.unwrap_or(self.report.now),
            ..self.about(&fault.object)
        }
    }

    fn of_finding(&self, finding: &Finding) -> PastFinding {
        PastFinding {
            check: finding.check.to_string(),
            cause: finding.cause.to_string(),
            severity: Some(Word::from(finding.severity)),
            summary: text::cut(&finding.summary, LONGEST_SUMMARY),
            began: finding.since.unwrap_or(self.report.now),
            ..self.about(&finding.object)
        }
    }
}

fn is_about(event: &Event, past: &PastFinding) -> bool {
    let about = &event.about;
    (&about.namespace, &about.name) == (&past.namespace, &past.name)
        && (about.uid.is_empty() || about.uid == past.id)
}

fn health_check_of(event: &Event) -> String {
    let name = event
        .remediation()
        .and_then(|remediation| remediation.health_check);
    text::clip(name.unwrap_or_default())
}
