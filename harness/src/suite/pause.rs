//! Pausing a run at the terminal, for `--pause`.

use std::{
    io::{self, Write},
    sync::Arc,
};

use crate::{
    job::{Pause, PauseAt, Paused},
    report,
};

/// Reads the value of `--pause`.
pub fn parse(text: &str) -> Result<PauseAt, String> {
    match text {
        "failure" => Ok(PauseAt::Failure),
        _ => text
            .parse()
            .map(PauseAt::Step)
            .map_err(|_| "expected `failure` or the number of a step".into()),
    }
}

/// A pause that lasts until a line, or the end, is read from standard input.
pub fn at_terminal(at: PauseAt) -> Pause {
    let wait = move |paused: &Paused<'_>| {
        let reason = match (paused.failure, at) {
            (Some(failure), _) => format!("at {}: {}", failure.at, failure.message),
            (None, PauseAt::Step(step)) => format!("after step {step}"),
            (None, PauseAt::Failure) => "at the failure".into(),
        };
        let kubeconfig = report::shell_word(&paused.kubeconfig.to_string_lossy());
        let text =
            format!("paused {reason}\n  export KUBECONFIG={kubeconfig}\nPress Enter to go on.");
        let _ = writeln!(io::stderr(), "{}", report::printable(&text));
        let _ = io::stdin().read_line(&mut String::new());
    };
    Pause {
        at,
        wait: Arc::new(wait),
    }
}
