//! The terminal. Styles are kept only where it wants them, and a closed pipe ends no run.

use std::{
    collections::BTreeSet,
    env,
    io::{IsTerminal, Write},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use understudy_harness::internal::{
    options::PlanCount,
    report::{self, Results},
};

use super::args::Reports;

pub fn out(styled: &str) {
    let _ = anstream::stdout().write_all(without_ci_commands(styled).as_bytes());
}

pub fn err(styled: &str) {
    let _ = anstream::stderr().write_all(without_ci_commands(styled).as_bytes());
}

/// Prints what follows the lines of the scenarios: failures, notes, coverage and the tally.
pub fn print(results: &Results, flags: &Reports, explored: bool) {
    let mut text: String = results.cases.iter().map(report::details).collect();
    text += &report::notes(results);
    // After a failure, its explanation is what should be on the screen.
    if flags.coverage || (!flags.quiet && results.exit_code() == 0) {
        text += &report::coverage(results, flags.coverage);
    }
    if flags.github || env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        text += &report::annotations(results);
    }
    out(&text);
    for problem in &results.problems {
        err(&(report::problem(problem) + "\n"));
    }
    let gap = if results.cases.is_empty() { "" } else { "\n" };
    out(&format!("{gap}{}", report::summary(results, explored)));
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
    /// The plans of the searches, if there are any.
    pub plans: Arc<PlanCount>,
    /// The real time after which no plan starts.
    budget: Option<Duration>,
}

impl Progress {
    const HEARTBEAT: Duration = Duration::from_secs(30);

    /// Shows the progress of `total` scenarios while `work` runs, unless `hidden`.
    pub fn during<T>(
        total: usize,
        hidden: bool,
        budget: Option<Duration>,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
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
            plans: Arc::default(),
            budget,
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
        let scenarios = self.bar.length().unwrap_or_default();
        let (done, all) = self.plans.done_of(scenarios as usize);
        let plans = plans_and_time_left(done, all, self.bar.elapsed(), self.budget);
        if on_terminal {
            self.bar.set_message(plans + &running);
        } else {
            err(&format!(
                "{}/{scenarios} done; {plans}running {running}\n",
                self.bar.position()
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

/// The start of a progress line, such as `40/160 plans, about 3 minutes left; `. It is empty while
/// no plan is known.
fn plans_and_time_left(
    done: usize,
    all: usize,
    elapsed: Duration,
    budget: Option<Duration>,
) -> String {
    if all == 0 {
        return String::new();
    }
    let at_this_pace = (done > 0).then(|| elapsed.mul_f64((all - done) as f64 / done as f64));
    let of_the_budget = budget.map(|budget| budget.saturating_sub(elapsed));
    let left = at_this_pace.into_iter().chain(of_the_budget).min();
    let left = left.map(|left| format!(", about {} left", HumanDuration(left)));
    format!("{done}/{all} plans{}; ", left.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_from_the_pace_and_ends_with_the_budget() {
        let minutes = Duration::from_mins;
        for (done, all, budget, line) in [
            (0, 0, None, ""),
            (0, 160, None, "0/160 plans; "),
            (40, 160, None, "40/160 plans, about 6 minutes left; "),
            (
                40,
                160,
                Some(minutes(5)),
                "40/160 plans, about 3 minutes left; ",
            ),
        ] {
            assert_eq!(plans_and_time_left(done, all, minutes(2), budget), line);
        }
    }
}
