//! The metrics that count up. They come from the history, so that they survive a restart and a CronJob.

use strum::VariantArray;

use crate::model::{Action, HEAL_BUCKETS, History, StepResult};

const FIXES: &str = "machine_auditor_fixes_total";
const HEALS: &str = "machine_auditor_heal_duration_seconds";

/// Written out here, since the client library cannot start a histogram from stored counts. Every label is a fixed word.
pub fn of_history(history: &History) -> String {
    let mut text = format!(
        "# HELP {FIXES} Fixes made or asked for, and steps that failed.\n# TYPE {FIXES} counter\n"
    );
    for action in Action::VARIANTS {
        for result in StepResult::VARIANTS {
            let key = ((*action).into(), (*result).into());
            let count = history.totals.get(&key).unwrap_or(&0);
            text += &format!("{FIXES}{{action=\"{action}\",result=\"{result}\"}} {count}\n");
        }
    }
    let heals = &history.heals;
    text += &format!(
        "# HELP {HEALS} How long a fault had lasted when its first fix was made.\n# TYPE {HEALS} histogram\n"
    );
    for (index, bound) in HEAL_BUCKETS.iter().enumerate() {
        text += &format!(
            "{HEALS}_bucket{{le=\"{bound}\"}} {}\n",
            heals.within.get(index).unwrap_or(&0)
        );
    }
    text += &format!("{HEALS}_bucket{{le=\"+Inf\"}} {}\n", heals.count);
    text + &format!(
        "{HEALS}_sum {}\n{HEALS}_count {}\n",
        heals.seconds, heals.count
    )
}
