//! The command line. Each flag also reads `MACHINE_AUDITOR_<FLAG>`, but for those that only `fix` and `history` have.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use strum::VariantArray;

use crate::model::time::{parse_duration, parse_time};
use crate::model::{Action, Check, Selector, Severity, SignedDuration, Timestamp, parse_word};
use crate::serve::Schedule;

const EXAMPLES: &str = "\
Examples:
  machine-auditor audit                            report on the current context's cluster
  machine-auditor audit --from must-gather.tar.gz  the same from a must-gather
  machine-auditor audit --all-contexts             a row for every cluster in the kubeconfig
  machine-auditor explain prod-x7k2p-worker-9qv4t  why one Machine is stuck, and what to do
  machine-auditor fix prod-x7k2p-worker-9qv4t      show the plan, ask, and see the fix through
  machine-auditor history --since 24h              what happened overnight
  machine-auditor doctor                           prove permissions, trust and guards
  machine-auditor audit --fix --wait               apply the safe fixes, and see them through
  machine-auditor serve --remember                 audit every 5 minutes and export /metrics

Exit codes: 0 the pass completed; 1 --fail-on matched; 2 bad usage or input;
3 Machines or Nodes could not be read, or a fix, the Lease, the ledger or the push failed.";

const FIX_EXIT_CODES: &str = "\
Exit codes: 0 all that the plan promised was seen to hold, or with --dry-run nothing holds it; 2 no such object or objection, \
or no terminal and no --yes; 3 some fix is held, failed, ran out of time or was stopped.";

const DOCTOR_EXIT_CODES: &str =
    "Exit codes: 0 no check failed; 1 a check failed; 2 bad usage or input.";

/// Compares Machines, Nodes and the cloud's VMs, says what is stuck and why, and applies the fixes it can prove safe.
#[derive(Parser)]
#[command(name = "machine-auditor", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The form of the log on stderr [default: json for serve away from a terminal, else text]
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        env = "MACHINE_AUDITOR_LOG_FORMAT",
        help_heading = "Log"
    )]
    pub log_format: Option<LogFormat>,
    /// Also log each request to a cloud
    #[arg(short, long, global = true, env = "MACHINE_AUDITOR_VERBOSE", value_parser = BoolishValueParser::new(), help_heading = "Log")]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one pass. It writes nothing anywhere without --fix or --remember
    #[command(after_help = EXAMPLES)]
    Audit {
        #[command(flatten)]
        audit: Audit,
        #[command(flatten)]
        clusters: Clusters,
        #[command(flatten)]
        filters: Filters,
    },
    /// Run a pass now and then on a schedule, and serve /metrics, /healthz, /readyz, /report.json and a status page
    #[command(mut_args = hide(&["from", "now", "output", "fail_on", "wait", "follow_up"]))]
    Serve {
        #[command(flatten)]
        audit: Audit,
        #[command(flatten)]
        listening: Listening,
    },
    /// Say what is wrong with an object, what that hurts, whether it will be healed, and what to do; or what a word means
    Explain {
        /// A Machine, Node, VM, pod, PersistentVolume or any owner of Machines; or a check, cause, fix, guard, objection or alert, such as stuck-deleting
        name: String,
        #[command(flatten)]
        input: Input,
    },
    /// Show one plan for some objects or a whole pool, whatever the age of their faults, ask, and see it through
    #[command(after_help = FIX_EXIT_CODES, mut_args = hide(&["from", "now", "inventory", "inventory_complete", "deleting_after"]))]
    Fix(Fix),
    /// Show the findings of the last 30 days, what ended each, and what the auditor has done
    History(History),
    /// Prove the permissions, the clouds and the guards before an incident needs them. It changes nothing
    #[command(after_help = DOCTOR_EXIT_CODES)]
    Doctor(Doctor),
    /// Print what a pass reads, without secrets, for a ticket or for a replay with --from
    Snapshot(Input),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct Connection {
    /// As for kubectl. In a pod with none, the pod's own account is used
    #[arg(long, value_name = "FILE", env = "MACHINE_AUDITOR_KUBECONFIG")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use. For audit it is repeatable, and gives a row for each
    #[arg(long = "context", value_name = "NAME", env = "MACHINE_AUDITOR_CONTEXT")]
    pub contexts: Vec<String>,
    /// The Machines' namespace [default: openshift-machine-api, and every namespace for Cluster API]
    #[arg(short, long, value_name = "NAME", env = "MACHINE_AUDITOR_NAMESPACE", value_parser = parse_namespace)]
    pub namespace: Option<String>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Input")]
pub struct Input {
    #[command(flatten)]
    pub connection: Connection,
    /// Audit files instead: a must-gather or any other folder or archive of objects, oc get -o yaml or json, a snapshot, or - for stdin. Repeatable
    #[arg(long, value_name = "PATH", env = "MACHINE_AUDITOR_FROM")]
    pub from: Vec<PathBuf>,
    /// Take the VMs from this file instead of the cloud
    #[arg(long, value_name = "FILE", env = "MACHINE_AUDITOR_INVENTORY")]
    pub inventory: Option<PathBuf>,
    /// Vouch that the inventory lists every VM, so that one missing from it is gone
    #[arg(long, env = "MACHINE_AUDITOR_INVENTORY_COMPLETE", value_parser = BoolishValueParser::new())]
    pub inventory_complete: bool,
    /// Read no cloud and no Secret
    #[arg(long, env = "MACHINE_AUDITOR_NO_CLOUD", value_parser = BoolishValueParser::new())]
    pub no_cloud: bool,
    /// Read the Nodes of Cluster API's workload clusters, through their kubeconfig Secrets
    #[arg(long, env = "MACHINE_AUDITOR_WORKLOAD_CLUSTERS", value_parser = BoolishValueParser::new())]
    pub workload_clusters: bool,
    /// With --from, the time to audit at [default: the capture time, else the newest timestamp in the input]
    #[arg(long, value_name = "TIME", env = "MACHINE_AUDITOR_NOW", value_parser = parse_time)]
    pub now: Option<Timestamp>,
    /// How long a deletion may take before it is stuck [default: 15m]
    #[arg(long, value_name = "DURATION", env = "MACHINE_AUDITOR_DELETING_AFTER", value_parser = parse_duration)]
    pub deleting_after: Option<SignedDuration>,
    /// A YAML file with the other ages, the limits, and the auditor's own cloud credentials
    #[arg(long, value_name = "FILE", env = "MACHINE_AUDITOR_CONFIG")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Fix {
    /// Machines, Nodes or VMs, by name or id; MachineSets, MachineDeployments or mhc/NAME; or one Cluster that is being deleted
    #[arg(required = true, value_name = "NAME")]
    pub names: Vec<String>,
    /// Take the risk that this objection names, and no other. It is recorded on the Machine. Repeatable
    #[arg(long, value_name = "ID")]
    pub waive: Vec<String>,
    /// Why the waived risks are acceptable, for the history
    #[arg(long, value_name = "TEXT", requires = "waive")]
    pub reason: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show the plan, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Give up on what is not done after this long. The same command then goes on
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_time_limit)]
    pub timeout: SignedDuration,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct History {
    /// Only what is about this object
    pub name: Option<String>,
    /// Only this last while, such as 24h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub since: Option<SignedDuration>,
    /// The form of the output
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "table",
        ignore_case = true
    )]
    pub output: HistoryFormat,
    /// Taken so that one set of flags serves every command. Nothing in it changes the history
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
#[command(mut_args = hide(&["from", "now", "inventory", "inventory_complete", "deleting_after"]))]
pub struct Doctor {
    /// The form of the output
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "table",
        ignore_case = true
    )]
    pub output: HistoryFormat,
    #[command(flatten)]
    pub input: Input,
}

/// Commands share groups of flags, and the help of each leaves out those that do nothing for it.
fn hide(unused: &'static [&'static str]) -> impl Fn(clap::Arg) -> clap::Arg {
    |flag| {
        let is_unused = unused.contains(&flag.get_id().as_str());
        flag.hide(is_unused)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Serving")]
pub struct Listening {
    /// The address to listen on
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:9797",
        env = "MACHINE_AUDITOR_LISTEN"
    )]
    pub listen: SocketAddr,
    /// Let other hosts read the status page and /report.json, with no login
    #[arg(long, env = "MACHINE_AUDITOR_OPEN_PAGE", value_parser = BoolishValueParser::new())]
    pub open_page: bool,
    /// Serve the metrics over TLS, with tls.crt and tls.key of this folder, and only to a token that may get /metrics
    #[arg(long, value_name = "FOLDER", env = "MACHINE_AUDITOR_METRICS_TLS")]
    pub metrics_tls: Option<PathBuf>,
    /// With --metrics-tls, the address for the metrics
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:9798",
        env = "MACHINE_AUDITOR_METRICS_LISTEN"
    )]
    pub metrics_listen: SocketAddr,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum HistoryFormat {
    Table,
    Json,
}

#[derive(Args)]
#[group(skip)]
pub struct Audit {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub fixing: Fixing,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(next_help_heading = "Many clusters")]
pub struct Clusters {
    /// Read every cluster in the kubeconfig, side by side, and give a row for each
    #[arg(long, env = "MACHINE_AUDITOR_ALL_CONTEXTS", value_parser = BoolishValueParser::new())]
    pub all_contexts: bool,
    /// With several contexts, how long each may take
    #[arg(long, value_name = "DURATION", default_value = "2m", env = "MACHINE_AUDITOR_CONTEXT_TIMEOUT", value_parser = parse_time_limit)]
    pub context_timeout: SignedDuration,
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Show only the findings of this check. Repeatable
    #[arg(
        long,
        value_name = "NAME",
        env = "MACHINE_AUDITOR_CHECK",
        value_delimiter = ','
    )]
    pub check: Vec<Check>,
    /// Show only the findings that are this severe or worse: info, warning or critical
    #[arg(long, value_name = "SEVERITY", env = "MACHINE_AUDITOR_SEVERITY", value_parser = parse_word::<Severity>)]
    pub severity: Option<Severity>,
    /// Show only the findings about this MachineSet and its Machines. Repeatable
    #[arg(long, value_name = "NAME", env = "MACHINE_AUDITOR_MACHINESET", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    pub machineset: Vec<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Fixes")]
pub struct Fixing {
    /// Apply fixes. Bare, or "default": delete-instance, skip-drain, release-finalizer, mark-unknown, revive. Opt-in: mark-failed, delete-node, delete-orphan, mark-out-of-service, replace, nudge, pause-health-check
    #[arg(long, value_name = "LIST", env = "MACHINE_AUDITOR_FIX", num_args = 0..=1, require_equals = true, default_missing_value = "default", value_parser = parse_fixes)]
    pub fix: Option<BTreeSet<Action>>,
    /// Fix only the object of this name. Repeatable
    #[arg(
        long,
        value_name = "NAME",
        env = "MACHINE_AUDITOR_ONLY",
        value_delimiter = ','
    )]
    pub only: Vec<String>,
    /// Fix only the Machines with these labels
    #[arg(
        short = 'l',
        long,
        value_name = "SELECTOR",
        env = "MACHINE_AUDITOR_SELECTOR"
    )]
    pub selector: Option<Selector>,
    /// Look again until no fix is pending. serve always does
    #[arg(long, env = "MACHINE_AUDITOR_WAIT", value_parser = BoolishValueParser::new())]
    pub wait: bool,
    /// After the pass, look again whenever a fix could move on, for at most this long and never into the next run of --schedule
    #[arg(long, value_name = "DURATION", env = "MACHINE_AUDITOR_FOLLOW_UP", value_parser = parse_duration)]
    pub follow_up: Option<SignedDuration>,
    /// Keep the ledger without fixing, so that every finding has an age
    #[arg(long, env = "MACHINE_AUDITOR_REMEMBER", value_parser = BoolishValueParser::new())]
    pub remember: bool,
    /// The least time between the two sightings that a fix needs [default: 2m]
    #[arg(long, value_name = "DURATION", env = "MACHINE_AUDITOR_CONFIRM_AFTER", value_parser = parse_duration)]
    pub confirm_after: Option<SignedDuration>,
    /// The most Machines that one pass deletes or releases [default: 5]
    #[arg(long, value_name = "COUNT", env = "MACHINE_AUDITOR_MAX_FIXES")]
    pub max_fixes: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The form of the report on stdout
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "table",
        env = "MACHINE_AUDITOR_OUTPUT",
        ignore_case = true
    )]
    pub output: Format,
    /// Exit with 1 if a finding is this severe or worse: info, warning or critical
    #[arg(long, value_name = "SEVERITY", env = "MACHINE_AUDITOR_FAIL_ON", value_parser = parse_word::<Severity>)]
    pub fail_on: Option<Severity>,
    /// Push the metrics to this Pushgateway
    #[arg(
        long,
        value_name = "URL",
        env = "MACHINE_AUDITOR_PUSH_GATEWAY",
        hide_env_values = true
    )]
    pub push_gateway: Option<String>,
    /// The cluster's name at the gateway. With it, even a run that cannot reach the API server shows under that name
    #[arg(long, value_name = "NAME", env = "MACHINE_AUDITOR_PUSH_AS", value_parser = NonEmptyStringValueParser::new())]
    pub push_as: Option<String>,
    /// When serve runs a pass, in CronJob syntax and UTC. For audit, how often it is being run, which the metrics pass on to the alerts
    #[arg(
        long,
        value_name = "CRON",
        default_value = "*/5 * * * *",
        env = "MACHINE_AUDITOR_SCHEDULE"
    )]
    pub schedule: Schedule,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Yaml,
    Html,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// `true` and `false` are for the environment variable.
fn parse_fixes(text: &str) -> Result<BTreeSet<Action>, String> {
    let mut fixes = BTreeSet::new();
    for word in text.split(',').map(|word| word.trim().to_ascii_lowercase()) {
        match word.as_str() {
            "default" | "true" | "1" => {
                fixes.extend(Action::VARIANTS.iter().filter(|action| !action.is_opt_in()))
            }
            "" | "false" | "0" => {}
            word => drop(fixes.insert(parse_word(word)?)),
        }
    }
    Ok(fixes)
}

fn parse_time_limit(text: &str) -> Result<SignedDuration, String> {
    match parse_duration(text)? {
        SignedDuration::ZERO => Err("it must be more than 0s".to_owned()),
        limit => Ok(limit),
    }
}

fn parse_namespace(text: &str) -> Result<String, String> {
    let is_valid = !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if is_valid {
        Ok(text.to_owned())
    } else {
        Err("a namespace has only lower-case letters, digits and hyphens".to_owned())
    }
}
