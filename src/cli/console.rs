//! The terminal. Styles are kept only where it wants them, and a closed pipe ends no run.

use std::{
    collections::BTreeSet,
    io::{IsTerminal, Write},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use understudy_harness::internal::report;

pub fn out(styled: &str) {
    let _ = anstream::stdout().write_all(without_ci_commands(styled).as_bytes());
}

pub fn err(styled: &str) {
    let _ = anstream::stderr().write_all(without_ci_commands(styled).as_bytes());
}

/// Breaks up `##[` and `##vso[`, which GitHub Actions and Azure Pipelines read as commands anywhere
/// in a line.
fn without_ci_commands(text: &str) -> String {
    text.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// What is running: a bar on a terminal, and otherwise a line now and then.
pub struct Progress {
    bar: ProgressBar,
    running: Mutex<BTreeSet<String>>,
}

impl Progress {
    const HEARTBEAT: Duration = Duration::from_secs(30);

    /// Shows the progress of `total` scenarios while `work` runs, unless `hidden`.
    pub fn during<T>(total: usize, hidden: bool, work: impl FnOnce(&Self) -> T) -> T {
        let on_terminal = std::io::stderr().is_terminal();
        let bar = if hidden || !on_terminal {
            ProgressBar::hidden()
        } else {
            ProgressBar::no_length()
        };
        bar.set_length(total as u64);
        let style = ProgressStyle::with_template("{elapsed:>4} [{bar:24}] {pos}/{len} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        let progress = &Self {
            bar,
            running: Mutex::default(),
        };
        let (done, ticks) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let period = if on_terminal {
                Duration::from_millis(250)
            } else {
                Self::HEARTBEAT
            };
            scope.spawn(move || {
                while !hidden && ticks.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    progress.tick(on_terminal);
                }
                progress.bar.finish_and_clear();
            });
            let _ends_ticks = done;
            work(progress)
        })
    }

    fn tick(&self, on_terminal: bool) {
        let running = Vec::from_iter(self.running.lock().iter().cloned()).join(", ");
        if on_terminal {
            self.bar.set_message(running);
        } else {
            err(&format!(
                "{}/{} done; running {running}\n",
                self.bar.position(),
                self.bar.length().unwrap_or_default()
            ));
        }
    }

    /// Counts `work` as one scenario.
    pub fn track<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let name = report::printable(name).replace('\n', " ");
        self.running.lock().insert(name.clone());
        let result = work();
        self.running.lock().remove(&name);
        self.bar.inc(1);
        result
    }

    /// Prints a line above the bar.
    pub fn println(&self, styled: &str) {
        self.bar.suspend(|| out(&format!("{styled}\n")));
    }
}
