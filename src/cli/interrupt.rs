//! Ctrl-C and its kin: start nothing more, clean up, and leave.

use std::{
    process,
    sync::atomic::{AtomicI32, Ordering},
    thread,
    time::Duration,
};

use futures::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};
use understudy_harness::suite;

use super::console;

/// How long scenarios in flight get to end by themselves, so that none stops halfway through writing a snapshot.
const GRACE: Duration = Duration::from_secs(1);

static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// The exit code that a shell expects after the signal, if one has come.
pub fn exit_code() -> Option<u8> {
    Some(SIGNAL.load(Ordering::SeqCst)).filter(|number| *number != 0).map(|number| 128 + number as u8)
}

/// Takes over SIGINT, SIGTERM and SIGHUP.
pub fn install() -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let mut signals: Vec<Signal> =
        runtime.block_on(async { kinds.into_iter().map(signal).collect::<Result<_, _>>() })?;
    thread::spawn(move || {
        let (_, index, _) = runtime.block_on(select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))));
        SIGNAL.store(kinds[index].as_raw_value(), Ordering::SeqCst);
        console::err("\ninterrupted\n");
        suite::shut_down();
        thread::sleep(GRACE);
        process::exit(exit_code().unwrap_or_default().into());
    });
    Ok(())
}
