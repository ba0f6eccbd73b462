//! How long the drivers that cannot see into an operator wait for it, and what they say when they
//! stop waiting.

use std::time::Duration;

use crate::{
    model::outcome::{Cause, Death},
    system::undo::{self, INTERRUPTED},
};

/// How long a busy operator may take to connect, as when `cargo run` compiles it.
pub(super) const LONGEST_START: Duration = Duration::from_secs(600);

/// How long nothing must happen before an operator counts as at rest.
pub(super) fn quiet(is_command: bool) -> Duration {
    let usual = if is_command { 300 } else { 150 };
    Duration::from_millis(number_in("UNDERSTUDY_QUIET_MS").unwrap_or(usual).into())
}

/// How often a traced operator may wake without work before its timers become coarse.
pub(super) fn exact_wake_ups() -> u32 {
    number_in("UNDERSTUDY_EXACT_WAKEUPS").unwrap_or(8000)
}

/// How long an idle operator may take to connect on real time, if the user has said so.
pub(super) fn to_connect() -> Option<Duration> {
    number_in("UNDERSTUDY_CONNECT_SECONDS").map(|seconds| Duration::from_secs(seconds.into()))
}

fn number_in(variable: &str) -> Option<u32> {
    std::env::var(variable).ok()?.parse().ok()
}

pub(super) fn never_connected(age: Duration) -> Death {
    let seconds = age.as_secs();
    Death::new(
        Cause::Unspecified,
        format!("was still running after {seconds}s, but never connected to $KUBECONFIG"),
    )
}

/// The end of every operator once this process has been told to stop.
pub(super) fn interruption() -> Option<Death> {
    undo::is_stopping()
        .then(|| Death::new(Cause::Unspecified, format!("was stopped: {INTERRUPTED}")))
}
