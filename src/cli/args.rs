//! The commands and their flags.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueHint, builder::FalseyValueParser};
use understudy_harness::internal::{
    options::{DEFAULT_SEED, PauseAt, Shard, SnapshotMode, Time},
    scenario::parse_duration,
    suite::pause,
};

/// Replays YAML scenarios against a Kubernetes operator on a fake API, and searches for crash and
/// race bugs.
#[derive(Parser)]
#[command(
    name = "understudy",
    version,
    after_help = "Exit codes: 0 all passed, 1 a scenario failed, 2 unusable input or nothing ran."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios and compare their snapshots
    Run(RunArgs),
    /// Run scenarios, then again under every fault that their runs allow
    Explore {
        #[command(flatten)]
        search: SearchArgs,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Run a Go envtest suite on the fake API and on virtual time
    Envtest(super::envtest::Arguments),
    /// Join the JSON reports of an exploration's shards into one verdict and report
    Merge {
        /// What `explore --shard K/N --json FILE` wrote, for every K
        #[arg(value_name = "FILE", required = true)]
        shards: Vec<PathBuf>,
        #[command(flatten)]
        reports: Reports,
    },
    /// Validate scenarios without running them
    Check(Input),
    /// Write a project file and first scenarios for the operator in this folder
    Init(InitArgs),
    /// Write a scenario to start from
    New {
        /// `NAME` makes scenarios/NAME.yaml; a name that ends in .yaml is a path
        name: PathBuf,
    },
    /// Print the JSON Schema of a scenario, for editors
    Schema,
    /// List the built-in operator's stand-ins, with their state and calls
    StandIns,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct InitArgs {
    /// The command that starts the operator [default: worked out from the folder]
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandString)]
    pub operator: Option<String>,
    /// What the operator is installed with [default: worked out from the folder]
    #[arg(long, value_name = "PATH")]
    pub manifests: Vec<PathBuf>,
    /// The operator's Deployment, if the manifests have several
    #[arg(long, value_name = "NAME[/CONTAINER]")]
    pub deployment: Option<String>,
    /// Neither build nor run the operator, so that the scenarios expect nothing of it
    #[arg(long)]
    pub no_run: bool,
}

/// Which scenarios, for which operator.
#[derive(Args, Default)]
pub struct Input {
    /// Scenario files or folders [default: those of the project file, or ./scenarios]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Only scenarios with one of these tags
    #[arg(long = "tag", short, value_name = "T", value_delimiter = ',')]
    pub tags: Vec<String>,
    /// Only the Kth of N parts: of the scenarios, or for `explore` of their plans
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// The operator under test; a command runs through the shell with KUBECONFIG set [default:
    /// builtin]
    #[arg(long, value_name = "builtin|none|COMMAND", value_hint = ValueHint::CommandString)]
    pub operator: Option<String>,
    /// What the operator is installed with: a file, a folder, a kustomization or a Helm chart
    #[arg(long, value_name = "PATH")]
    pub manifests: Vec<PathBuf>,
    /// The operator's Deployment, if the manifests have several
    #[arg(long, value_name = "NAME[/CONTAINER]")]
    pub deployment: Option<String>,
    /// Leave a webhook of the manifests out; `*` stands for any text
    #[arg(long = "skip-webhook", value_name = "NAME")]
    pub skipped_webhooks: Vec<String>,
    /// A file or folder of CRDs to install
    #[arg(long, value_name = "PATH")]
    pub crds: Vec<PathBuf>,
    /// A file or folder with the Roles and ClusterRoles that the operator runs under
    #[arg(long, value_name = "PATH")]
    pub role: Vec<PathBuf>,
    /// The project file [default: the nearest understudy.yaml]
    #[arg(long, value_name = "FILE")]
    pub project: Option<PathBuf>,
    /// How many run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub input: Input,
    /// Chooses among the legal orders of concurrent work
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub seed: u64,
    /// `check` also fails a scenario that has no snapshot [default: compare those that exist]
    #[arg(long, value_name = "check|update|skip", value_parser = SnapshotMode::parse)]
    pub snapshots: Option<SnapshotMode>,
    /// Repeat a failing plan that `explore` saved
    #[arg(long, value_name = "FILE", conflicts_with = "watch")]
    pub replay: Option<PathBuf>,
    /// Run again whenever a file changes
    #[arg(long, short, conflicts_with = "pause")]
    pub watch: bool,
    /// Stop at a failure or after step N, with a kubeconfig to look around
    #[arg(long, value_name = "failure|N", value_parser = pause::parse)]
    pub pause: Option<PauseAt>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(Args)]
#[command(next_help_heading = "Real clusters and outside operators")]
pub struct ClusterArgs {
    /// Where the scenarios run
    #[arg(long, value_name = "fake|kind|KUBECONFIG-FILE", default_value = "fake", value_hint = ValueHint::FilePath)]
    pub cluster: String,
    /// The node image for `--cluster kind`
    #[arg(long, value_name = "IMAGE", env = "UNDERSTUDY_KIND_IMAGE")]
    pub kind_image: Option<String>,
    /// Go on although the cluster holds others' objects of the kinds under test
    #[arg(long, env = "UNDERSTUDY_SHARED_CLUSTER", value_parser = FalseyValueParser::new())]
    pub shared_cluster: bool,
    /// The operator's clock [default: virtual where that is sound, else real with a note]
    #[arg(long, value_name = "virtual|real", value_parser = Time::parse)]
    pub time: Option<Time>,
    /// On real time, skip a scenario that must wait longer than this [default: 60s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub wait_limit: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a page with a timeline for each scenario
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Write a Markdown table of results by flow and id
    #[arg(long, value_name = "FILE")]
    pub conformance: Option<PathBuf>,
    /// Write every request and answer as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Print GitHub annotations [default: when GITHUB_ACTIONS is true]
    #[arg(long)]
    pub github: bool,
    /// Print all that the runs reached and did not reach
    #[arg(long)]
    pub coverage: bool,
    /// Print no line for a scenario that passes
    #[arg(long, short)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct SearchArgs {
    /// The most faults in a plan
    #[arg(long, value_name = "N", default_value = "1")]
    pub depth: NonZeroUsize,
    /// Start no plan after this much real time in all
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub budget: Option<Duration>,
    /// The folder for the files of failing plans
    #[arg(long, value_name = "FOLDER", default_value = "replays")]
    pub replays: PathBuf,
    /// Run every plan in full, without the commit cache and without skipping equivalent ones
    #[arg(long)]
    pub no_shortcuts: bool,
}
