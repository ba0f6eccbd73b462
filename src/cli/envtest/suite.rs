//! Running the user's command with the stand-ins, on virtual time if that can be had.

use std::{
    cmp::Reverse,
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    io::{self, ErrorKind},
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    sync::mpsc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2},
    iterator::{SignalsInfo, exfiltrator::WithOrigin},
    low_level::siginfo::Origin,
};
use understudy_harness::internal::options::Time;
use understudy_supervisor::{Clock, Outcome, SpawnError, Supervisor};

use super::{
    assets::{self, Folder, Options},
    expiry,
};
use crate::cli::{console, interrupt};

/// How late a timer may fire, so that a runtime's many short sleeps take one step of the clock.
const SLACK: Duration = Duration::from_millis(1);
/// For how long a peer must have held the clock back to be named.
const NOTABLE: Duration = Duration::from_secs(1);
const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

type Signals = SignalsInfo<WithOrigin>;

/// How a command ended.
struct End {
    status: ExitStatus,
    virtual_time: Option<Duration>,
    notes: Vec<String>,
}

/// Runs the command, and gives the exit code that a shell would.
pub fn run(
    program: &OsStr,
    arguments: &[OsString],
    time: Option<Time>,
    options: Options,
) -> Result<u8> {
    let began = Instant::now();
    // A signal that is ignored here stays so in the command.
    let wanted = PASSED_ON
        .into_iter()
        .filter(|&it| !interrupt::is_ignored(it));
    let mut signals = Signals::new(wanted).context("cannot handle signals")?;
    let mut options = Options {
        is_virtual: time != Some(Time::Real),
        former_assets: env::var_os(assets::VARIABLE).and_then(|it| std::path::absolute(it).ok()),
        ..options
    };
    let (end, folder) = loop {
        let folder = Folder::temporary(&options)?;
        let command = command(program, arguments, &folder);
        let result = if options.is_virtual {
            on_virtual_time(command, &folder, &mut signals)
        } else {
            on_real_time(command, &mut signals).map_err(SpawnError::Command)
        };
        match result {
            Ok(end) => break (end, folder),
            Err(SpawnError::Unavailable(why)) if time.is_some() => {
                bail!("virtual time cannot be had: {why}")
            }
            Err(SpawnError::Unavailable(why)) => {
                say(&format!("running on real time, since {why}"));
                options.is_virtual = false;
            }
            Err(SpawnError::Command(error)) => {
                say(&format!("cannot run {}: {error}", program.display()));
                let is_missing = error.kind() == ErrorKind::NotFound;
                return Ok(if is_missing { 127 } else { 126 });
            }
        }
    };
    for line in folder.reports().iter().chain(&end.notes) {
        say(line);
    }
    let real = seconds(began.elapsed());
    say(&match end.virtual_time {
        Some(time) => format!("{} of virtual time in {real} of real time", seconds(time)),
        None => format!("{real} of real time"),
    });
    let by_signal = end.status.signal().map(|signal| 128 + signal);
    Ok(end.status.code().or(by_signal).unwrap_or(1) as u8)
}

fn command(program: &OsStr, arguments: &[OsString], folder: &Folder) -> Command {
    let mut command = Command::new(program);
    let folder = folder.path();
    // envtest prefers `TEST_ASSET_…` to the folder, which many a Makefile sets for itself. With
    // `USE_EXISTING_CLUSTER` it would start nothing, and use the developer's own cluster.
    command
        .args(arguments)
        .env(assets::VARIABLE, folder)
        .env("TEST_ASSET_KUBE_APISERVER", folder.join(assets::API_SERVER))
        .env("TEST_ASSET_ETCD", folder.join(assets::ETCD))
        .env_remove("USE_EXISTING_CLUSTER");
    command
}

fn on_virtual_time(
    command: Command,
    folder: &Folder,
    signals: &mut Signals,
) -> Result<End, SpawnError> {
    let clock = Clock::starting_at(SystemTime::now()).map_err(SpawnError::Unavailable)?;
    let mut supervisor = Supervisor::new(&clock).map_err(SpawnError::Unavailable)?;
    supervisor.await_input();
    let mut handshakes = expiry::Requests::listen(folder);
    let tree = supervisor.spawn(command)?;
    let (sender, received) = mpsc::channel();
    let (waker, listening) = (supervisor.waker(), signals.handle());
    let mut waited = BTreeMap::<String, Duration>::new();
    let status = thread::scope(|scope| {
        scope.spawn(move || {
            for origin in signals.forever().filter(is_for_us_alone) {
                _ = sender.send(origin.signal);
                waker.wake_by_ref();
            }
        });
        let status = loop {
            let step = Instant::now();
            if let Outcome::Outside(peer) = supervisor.run_on(SLACK) {
                // A long step was mostly the command's own work.
                *waited.entry(peer).or_default() += step.elapsed().min(NOTABLE / 100);
                if let Some(handshakes) = &mut handshakes {
                    handshakes.serve(&mut supervisor, &clock);
                }
            }
            for signal in received.try_iter() {
                supervisor.signal(tree, signal);
            }
            if let Some(status) = supervisor.exit_status(tree) {
                break status;
            }
        };
        listening.close();
        status
    });
    let mut waited = Vec::from_iter(waited);
    waited.sort_by_key(|&(_, time)| Reverse(time));
    let waits = waited.iter().filter(|&&(_, time)| time >= NOTABLE).take(3);
    let waits = waits.map(|(peer, time)| {
        let time = seconds(*time);
        format!("the clock went at real speed for {time}, while {peer} could answer")
    });
    let caveats = supervisor.caveats().into_iter();
    let caveats = caveats.map(|why| format!("some work kept the real clock, since {why}"));
    Ok(End {
        status,
        virtual_time: Some(clock.elapsed()),
        notes: waits.chain(caveats).collect(),
    })
}

fn on_real_time(mut command: Command, signals: &mut Signals) -> io::Result<End> {
    signals.add_signal(SIGCHLD)?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(End {
                status,
                virtual_time: None,
                notes: Vec::new(),
            });
        }
        for origin in signals.wait().filter(is_for_us_alone) {
            if let Some(signal) = Signal::from_named_raw(origin.signal)
                && signal != Signal::CHILD
            {
                _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// A terminal sends Ctrl-C to the command too, and Ginkgo takes a second one to mean "skip the
/// clean-up".
fn is_for_us_alone(origin: &Origin) -> bool {
    let has_sender = origin.process.as_ref().is_some_and(|it| it.pid != 0);
    has_sender || ![SIGINT, SIGQUIT].contains(&origin.signal)
}

fn say(line: &str) {
    console::err(&format!("understudy envtest: {line}\n"));
}

fn seconds(time: Duration) -> String {
    format!("{:.1} s", time.as_secs_f64())
}
