//! Runs each job on another thread, and watches it for an operator that never gives the thread back.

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

use super::{Job, Run};
use crate::{
    explore::Probe,
    outcome::{Failure, FailureKind, Outcome, Verdict},
    panics::Catcher,
    scenario::Location,
    simulated::Pulse,
};

/// How many seconds of real time the operator may run without a pause before it is interrupted.
const PATIENCE: u32 = 10;

/// The futures of an unoptimized operator are large.
const STACK: usize = 8 << 20;

type Task = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The thread that runs this one's jobs. It is kept for its warm stack and its [`memo`](crate::memo).
    static WORKER: Cell<Option<Sender<Task>>> = const { Cell::new(None) };
}

fn start_worker() -> io::Result<Sender<Task>> {
    let (sender, tasks) = mpsc::channel::<Task>();
    let thread = std::thread::Builder::new().name("scenario".into()).stack_size(STACK);
    thread.spawn(move || tasks.into_iter().for_each(|task| task()))?;
    Ok(sender)
}

/// Runs a job, under `probe` if it is given, and hands the probe back with what it saw.
pub(crate) fn execute(job: &Arc<Job>, probe: Option<Probe>) -> (Outcome, Option<Probe>) {
    let pulse = Arc::<Pulse>::default();
    let (sender, receiver) = mpsc::channel();
    let (shared_job, shared_pulse) = (job.clone(), pulse.clone());
    let broken = |why: String| (Verdict::Refused(Failure::new(FailureKind::Setup, &job.scenario.at, why)).into(), None);
    let worker = match WORKER.take().map_or_else(start_worker, Ok) {
        Ok(worker) => worker,
        Err(error) => return broken(format!("no thread could be started for the run: {error}")),
    };
    let _ = worker.send(Box::new(move || {
        let result = run_here(&shared_job, probe, shared_pulse);
        // A real cluster is cleaned up when the last job goes, and the process does not wait for this thread.
        drop(shared_job);
        let _ = sender.send(result);
    }));
    let (mut last, mut stuck) = (None, 0);
    loop {
        match receiver.recv_timeout(Duration::from_secs(1)) {
            Ok(result) => {
                WORKER.set(Some(worker));
                return result;
            }
            Err(RecvTimeoutError::Disconnected) => return broken("the run's thread ended without a result".into()),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let reading = pulse.reading();
        stuck = if reading.is_some() && reading == last { stuck + 1 } else { 0 };
        last = reading;
        if stuck > PATIENCE + 1 {
            // It does not even yield. A thread cannot be killed, so it is left behind.
            return (Verdict::Failed(never_pauses(&job.scenario.at)).into(), None);
        } else if stuck >= PATIENCE {
            pulse.interrupt();
        }
    }
}

pub(super) fn never_pauses(at: &Location) -> Box<Failure> {
    let message = format!("the operator never comes to rest: it ran for {PATIENCE}s without waiting for anything");
    Failure::new(FailureKind::Restless, at, message)
        .with_help("look for a loop that awaits nothing, or for a blocking call")
}

fn run_here(job: &Job, probe: Option<Probe>, pulse: Arc<Pulse>) -> (Outcome, Option<Probe>) {
    let panics = Catcher::install();
    let run = AssertUnwindSafe(|| match Run::open(job, pulse, panics.clone()) {
        Ok(mut run) => {
            run.probe = probe;
            let (Ok(verdict) | Err(verdict)) = run.play();
            (run.finish(verdict), run.probe.take())
        }
        Err(verdict) => (verdict.into(), probe),
    });
    catch_unwind(run).unwrap_or_else(|_| {
        let message = format!("a stand-in or the harness {}", panics.take().unwrap_or_else(|| "panicked".into()));
        (Verdict::Failed(Failure::new(FailureKind::Died, &job.scenario.at, message)).into(), None)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Harness,
        options::{Options, SnapshotMode},
        scenario::Loader,
    };

    #[test]
    fn a_finished_job_belongs_to_its_caller_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("empty.yaml");
        std::fs::write(&path, "{description: A namespace is there., steps: [{expect: namespace/default}]}").unwrap();
        let harness = Harness::without_operator();
        let scenario = Loader::new(&harness).load(&path).map_err(|problems| problems.to_string()).unwrap();
        let options = Options { snapshots: SnapshotMode::Skip, ..Options::default() };
        let job = Arc::new(Job { harness, scenario, options, origins: Vec::new() });
        // The order of the two threads varies.
        for _ in 0..500 {
            execute(&job, None);
            assert_eq!(Arc::strong_count(&job), 1);
        }
    }
}
