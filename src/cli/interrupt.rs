//! Handles Ctrl-C and other signals: starts nothing more, cleans up, and exits.

use std::{
    fs, process,
    sync::atomic::{AtomicI32, Ordering},
    thread,
    time::Duration,
};

use futures::future::select_all;
use parking_lot::Mutex;
use tokio::signal::unix::{Signal, SignalKind, signal};
use understudy_harness::internal::{report, suite};

use super::{console, refusal};

/// How long scenarios in flight get to end by themselves, so that none stops halfway through
/// writing a snapshot.
const GRACE: Duration = Duration::from_secs(1);

static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// The exit code that a shell expects after the signal, if one has come.
pub fn exit_code() -> Option<u8> {
    Some(SIGNAL.load(Ordering::SeqCst))
        .filter(|number| *number != 0)
        .map(|number| 128 + number as u8)
}

/// Whether a signal is ignored, as SIGHUP is under `nohup`. It can be found out only on Linux.
pub fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// Takes over SIGINT, SIGTERM and, unless it is ignored, SIGHUP.
pub fn install() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if !is_ignored(SignalKind::hangup().as_raw_value()) {
        kinds.push(SignalKind::hangup());
    }
    let mut signals: Vec<Signal> =
        runtime.block_on(async { kinds.iter().copied().map(signal).collect::<Result<_, _>>() })?;
    thread::spawn(move || {
        let mut next_signal = || {
            runtime
                .block_on(select_all(signals.iter_mut().map(|it| Box::pin(it.recv()))))
                .1
        };
        SIGNAL.store(kinds[next_signal()].as_raw_value(), Ordering::SeqCst);
        console::err("\ninterrupted; cleaning up, which a second interrupt ends\n");
        thread::spawn(|| {
            suite::shut_down();
            thread::sleep(GRACE);
            exit()
        });
        next_signal();
        exit()
    });
    Ok(())
}

/// Ends the process after an interrupt, and names what is left in a real cluster.
pub fn exit() -> ! {
    static EXITING: Mutex<()> = Mutex::new(());
    let _alone = EXITING.lock();
    if let Some(message) = suite::take_leftovers() {
        console::err(&(report::problem(&refusal(message)) + "\n"));
    }
    process::exit(exit_code().unwrap_or_default().into())
}
