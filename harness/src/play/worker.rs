//! Runs each job on a worker thread, and fails it if the operator blocks that thread for ever.

use std::{
    cell::Cell,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use super::Player;
use crate::{
    engine::{Engine, never_pauses},
    job::Job,
    model::{
        outcome::{Cause, Death, Failure, FailureKind, Outcome, Verdict},
        secrets::Secrets,
    },
    operator::driver::{Program, Watchdog},
    scenario::{Action, Kubelet},
    snapshot::supplied::Supplied,
    system::panics::Catcher,
};

/// The stack size of a worker thread. The futures of an unoptimized operator are large.
const STACK: usize = 8 << 20;

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The worker that runs this thread's jobs. It is reused for its warm stack and its
    /// [`memo`](crate::model::memo).
    static WORKER: Cell<Option<Sender<Task>>> = const { Cell::new(None) };
}

fn start_worker() -> io::Result<Sender<Task>> {
    let (sender, tasks) = mpsc::channel::<Task>();
    let thread = std::thread::Builder::new()
        .name("scenario".into())
        .stack_size(STACK);
    thread.spawn(move || tasks.into_iter().for_each(|task| task()))?;
    Ok(sender)
}

/// Plays a job as it is written.
pub(crate) fn play(job: &Arc<Job>) -> Outcome {
    execute(job, |player| (player.play(true), ())).0
}

/// Opens a job, and hands its player to `play`. What `play` returns beside the outcome is missing
/// if the run never began or was aborted.
pub(crate) fn execute<T: Send + 'static>(
    job: &Arc<Job>,
    play: impl FnOnce(Player<'_>) -> (Outcome, T) + Send + 'static,
) -> (Outcome, Option<T>) {
    if let Some(reason) = skip_reason(job) {
        return (Verdict::Skipped(reason).into(), None);
    }
    let watchdog = Arc::<Watchdog>::default();
    let (sender, receiver) = mpsc::channel();
    let shared_job = job.clone();
    let shared_watchdog = watchdog.clone();
    let broken = |why: String| {
        (
            Verdict::Refused(Failure::new(FailureKind::Setup, &job.scenario.at, why)).into(),
            None,
        )
    };
    let worker = match WORKER.take().map_or_else(start_worker, Ok) {
        Ok(worker) => worker,
        Err(error) => return broken(format!("no thread could be started for the run: {error}")),
    };
    let _ = worker.send(Box::new(move || {
        let result = run_here(&shared_job, play, shared_watchdog);
        // A real cluster is cleaned up when the last job goes, and the process does not wait for
        // this thread.
        drop(shared_job);
        let _ = sender.send(result);
    }));
    let mut last = None;
    let mut stuck = 0;
    loop {
        match receiver.recv_timeout(Duration::from_secs(1)) {
            Ok(result) => {
                WORKER.set(Some(worker));
                return result;
            }
            Err(RecvTimeoutError::Disconnected) => {
                return broken("the run's thread ended without a result".into());
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
        let reading = watchdog.reading();
        stuck = if reading.is_some() && reading == last {
            stuck + 1
        } else {
            0
        };
        last = reading;
        if stuck > Watchdog::PATIENCE + 1 {
            // The operator ignores the interrupt, so it never yields. A thread cannot be killed,
            // and is left behind.
            return (Verdict::Failed(never_pauses(&job.scenario.at)).into(), None);
        } else if stuck >= Watchdog::PATIENCE {
            watchdog.interrupt();
        }
    }
}

fn run_here<T>(
    job: &Job,
    play: impl FnOnce(Player<'_>) -> (Outcome, T),
    watchdog: Arc<Watchdog>,
) -> (Outcome, Option<T>) {
    let panics = Catcher::install();
    let run = AssertUnwindSafe(|| match Engine::open(job, watchdog, &panics) {
        Ok(engine) => {
            let (outcome, rest) = play(Player::new(engine));
            (outcome, Some(rest))
        }
        Err(verdict) => (verdict.into(), None),
    });
    catch_unwind(run).unwrap_or_else(|payload| {
        let secrets = payload
            .downcast::<Secrets>()
            .map_or_else(|_| Supplied::of(&job.scenario).secrets, |seen| *seen);
        let mut death = panics
            .take()
            .unwrap_or_else(|| Death::new(Cause::Unspecified, "panicked"));
        death.words = secrets.scrub(&death.words).into_owned();
        (
            Verdict::Failed(death.into_failure("a stand-in or the harness", &job.scenario.at))
                .into(),
            None,
        )
    })
}

/// Why the scenario cannot run here, if it cannot. A scenario is skipped before it starts, or not
/// at all.
fn skip_reason(job: &Job) -> Option<String> {
    let scenario = &job.scenario;
    let waits = scenario.steps.iter().filter_map(|step| match &step.action {
        Action::Advance(duration) => Some(*duration),
        Action::Expect(expect) => expect.lasting,
        _ => None,
    });
    let wait = waits.fold(Duration::ZERO, Duration::saturating_add);
    if scenario.kubelet == Kubelet::Real && job.options.cluster.is_none() {
        Some("it needs a real kubelet".to_owned())
    } else if job.options.cluster.is_some() && job.wiring.installation.is_some() {
        Some("manifests need the fake; on a real cluster, use `--crds` and `--role`".to_owned())
    } else if job.options.cluster.is_some() && !scenario.clusters.is_empty() {
        Some("it needs a second cluster".to_owned())
    } else if matches!(job.wiring.program, Program::Command(_))
        && scenario
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::Call(_)))
    {
        Some("`call` needs an operator in process".to_owned())
    } else if !matches!(job.wiring.program, Program::Command(_))
        && scenario.actions().any(|action| {
            matches!(
                action,
                Action::Start {
                    command: Some(_),
                    ..
                }
            )
        })
    {
        Some("`command` needs an operator in another process".to_owned())
    } else {
        let limit = job.timing().wait_limit.filter(|&limit| wait > limit)?;
        Some(format!(
            "it waits {wait:?} on real time, and the limit is {limit:?}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        job::{Options, Wiring},
        scenario::Loader,
        snapshot::SnapshotMode,
    };

    #[test]
    fn a_finished_job_belongs_to_its_caller_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("empty.yaml");
        std::fs::write(
            &path,
            "{description: A namespace is there., steps: [{expect: namespace/default}]}",
        )
        .unwrap();
        let wiring = Wiring::default();
        let scenario = Loader::new(&wiring.catalogue)
            .load(&path)
            .map_err(|problems| problems.to_string())
            .unwrap();
        let options = Options {
            snapshots: SnapshotMode::Skip,
            ..Options::default()
        };
        let job = Job::new(&wiring, &scenario, &options);
        // The order of the two threads varies.
        for _ in 0..500 {
            play(&job);
            assert_eq!(Arc::strong_count(&job), 1);
        }
    }
}
