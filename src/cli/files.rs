//! Passes over files: one for each cluster in them.

use super::arguments::Input;
use super::room::make_room_for_findings;
use super::session::inventory_file;
use super::view::View;
use crate::engine::{Pass, Reading};
use crate::files::MemoryBudget;
use crate::formats::snapshot::{Capture, Provenance};
use crate::model::text::list;
use crate::model::{
    ClusterResult, Failure, LedgerState, Policy, Report, SourceReport, SourceStatus,
};
use crate::offline::{self, Loaded};
use crate::report::{CAPTURE_TIME_SOURCE, FILES_SOURCE};

/// The clusters that `--from` names. There is at least one.
pub struct Files {
    clusters: Vec<Loaded>,
    kept: MemoryBudget,
}

pub struct FilePass {
    /// The file or folder that holds most of the cluster.
    pub path: String,
    pub pass: Pass,
    pub provenance: Provenance,
}

impl Files {
    pub fn load(input: &Input) -> Result<Self, Failure> {
        let mut kept = MemoryBudget::default();
        let clusters = offline::load(&input.from, &mut kept)?;
        let files = Self { clusters, kept };
        if files.are_several() && input.inventory.is_some() {
            return Err(files.too_many_for("--inventory"));
        }
        Ok(files)
    }

    pub fn are_several(&self) -> bool {
        self.clusters.len() > 1
    }

    pub fn too_many_for(&self, what: &str) -> Failure {
        let describe = |loaded: &Loaded| match loaded.capture.survey.audited.cluster_name() {
            name if name.is_empty() => loaded.path.clone(),
            name => format!("{name} in {}", loaded.path),
        };
        Failure::Input(format!(
            "{what} is for one cluster at a time, and these files are of {}: {}; pass one cluster's files to --from",
            self.clusters.len(),
            list(self.clusters.iter().map(describe))
        ))
    }

    /// `what` is the command that cannot take several.
    pub fn only_pass(
        mut self,
        what: &str,
        input: &Input,
        policy: &Policy,
    ) -> Result<FilePass, Failure> {
        let only = if self.are_several() {
            None
        } else {
            self.clusters.pop()
        };
        let only = only.ok_or_else(|| self.too_many_for(what))?;
        pass_over(only, input, policy, &mut self.kept)
    }

    pub fn passes(
        self,
        input: &Input,
        policy: &Policy,
    ) -> impl Iterator<Item = Result<FilePass, Failure>> {
        let Self { clusters, mut kept } = self;
        clusters
            .into_iter()
            .map(move |loaded| pass_over(loaded, input, policy, &mut kept))
    }

    pub fn fleet(
        self,
        input: &Input,
        policy: &Policy,
        view: &View,
    ) -> Result<Vec<ClusterResult>, Failure> {
        let result = |FilePass { path, pass, .. }| ClusterResult {
            fallback_name: path,
            context: None,
            outcome: Ok(view.of_pass(&pass, policy)),
        };
        self.passes(input, policy)
            .map(|pass| pass.map(result))
            .collect()
    }
}

fn pass_over(
    loaded: Loaded,
    input: &Input,
    policy: &Policy,
    kept: &mut MemoryBudget,
) -> Result<FilePass, Failure> {
    let Capture {
        now,
        mut survey,
        mut ledgers,
        mut provenance,
    } = loaded.capture;
    if let Some(file) = inventory_file(input) {
        let vms = file.read_beside(&survey, kept)?;
        crate::decide::share_file(&mut survey, &policy.witnesses, vms);
    } else if input.no_cloud {
        survey.set_inventories(Vec::new());
    }
    if let Some(ledgers) = &mut ledgers {
        ledgers.open_for(&survey);
    }
    let reading = Reading {
        survey,
        ledger_state: LedgerState {
            ledgers,
            ..LedgerState::default()
        },
        now: input.now.unwrap_or(now),
    };
    make_room_for_findings(&reading, policy, kept)?;
    let mut pass = Pass::offline(reading, policy);
    provenance.is_time_guessed &= input.now.is_none();
    tell_provenance(&mut pass.report, &provenance);
    Ok(FilePass {
        path: loaded.path,
        pass,
        provenance,
    })
}

fn tell_provenance(report: &mut Report, provenance: &Provenance) {
    if let Some(files) = &provenance.files {
        report.sources.push(SourceReport {
            hides_health: files.is_broken(),
            ..SourceReport::new(FILES_SOURCE, files.status, &files.detail)
        });
    }
    if provenance.is_time_guessed {
        let detail = "ages end at the newest timestamp in the files; set the time with --now";
        report.sources.push(SourceReport::new(
            CAPTURE_TIME_SOURCE,
            SourceStatus::Skipped,
            detail,
        ));
    }
}
