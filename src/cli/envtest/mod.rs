//! `understudy envtest`: Go's envtest suites, unchanged, on the fake.
//!
//! envtest starts `etcd` and `kube-apiserver` from a folder. In ours they are links to this
//! program, which goes by the name that it is started under. They are children of the suite, so
//! they share its clock.

mod apiserver;
mod assets;
mod etcd;
mod expiry;
mod flags;
mod kubectl;
mod settings;
mod storage;
mod suite;

use std::{env, ffi::OsString, panic, path::Path, process::ExitCode};

use assets::{Folder, Options};
use clap::{Args, ValueEnum, ValueHint};
use serde::{Deserialize, Serialize};
use understudy_harness::internal::{options::Time, scenario::Problem};

use super::{print, refusal};

#[derive(Args)]
#[command(
    after_help = "For example: go test -exec 'understudy envtest --' ./...\nExits with the command's status."
)]
pub struct Arguments {
    /// The command's clock [default: virtual where it can be had]
    #[arg(long, value_name = "virtual|real", value_parser = Time::parse, conflicts_with = "assets")]
    time: Option<Time>,
    /// Which of the cluster's own controllers run
    #[arg(long, value_enum, default_value_t)]
    controllers: Controllers,
    /// The seed of uids, generated names and latency
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "assets")]
    seed: u64,
    /// Print a folder for KUBEBUILDER_ASSETS, and run nothing
    #[arg(long, conflicts_with = "command")]
    assets: bool,
    /// The suite, or a command that runs suites
    #[arg(
        required_unless_present = "assets",
        trailing_var_arg = true,
        value_hint = ValueHint::CommandWithArguments
    )]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, ValueEnum)]
enum Controllers {
    /// The API server alone, as under envtest
    #[default]
    None,
    /// What kube-controller-manager does
    ControlPlane,
    /// Also stand-ins for the scheduler, kubelet and volume provisioner
    All,
}

pub fn main(arguments: Arguments) -> Result<u8, Problem> {
    let options = Options {
        controllers: arguments.controllers,
        seed: arguments.seed,
        ..Options::default()
    };
    let result = match arguments.command.split_first() {
        Some((program, rest)) => suite::run(program, rest, arguments.time, options),
        None => match Folder::lasting(&options) {
            Ok(folder) => return print(&format!("{}\n", folder.path().display())),
            Err(error) => Err(error),
        },
    };
    result.map_err(|error| refusal(format!("{error:#}")))
}

/// Plays one of envtest's programs, if this process was started under its name.
pub fn stand_in() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let program = arguments.next()?;
    let program = Path::new(&program);
    let name = program.file_name()?.to_str()?;
    let play = match name {
        assets::API_SERVER => apiserver::main,
        assets::ETCD => etcd::main,
        assets::KUBECTL => kubectl::main,
        _ => return None,
    };
    let folder = Folder::of(program);
    // A suite sees a panic only as a request that fails.
    let (reports, speaker) = (Folder::of(program), name.to_owned());
    panic::set_hook(Box::new(move |panic| {
        reports.report(&format!("{speaker}: {panic}"));
    }));
    Some(match play(&folder, arguments.collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            folder.report(&format!("{name}: {error:#}"));
            ExitCode::FAILURE
        }
    })
}
