//! The JSON and YAML report on several clusters, version 1.

use serde::Serialize;

use super::report::Report;
use crate::model;
use crate::model::Health;

const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fleet<'a> {
    schema_version: u32,
    clusters: Vec<Cluster<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cluster<'a> {
    Read {
        context: Option<&'a str>,
        #[serde(flatten)]
        report: Report<'a>,
    },
    Unread {
        cluster: &'a str,
        context: Option<&'a str>,
        health: Health,
        error: &'a str,
    },
}

impl<'a> From<&'a model::Fleet> for Fleet<'a> {
    fn from(fleet: &'a model::Fleet) -> Self {
        Self {
            schema_version: VERSION,
            clusters: fleet.clusters.iter().map(Cluster::from).collect(),
        }
    }
}

impl<'a> From<&'a model::ClusterResult> for Cluster<'a> {
    fn from(result: &'a model::ClusterResult) -> Self {
        let context = result.context.as_deref();
        match &result.outcome {
            Ok(audited) => Self::Read {
                context,
                report: Report::from(&audited.report),
            },
            Err(error) => Self::Unread {
                cluster: result.name(),
                context,
                health: result.health(),
                error,
            },
        }
    }
}
