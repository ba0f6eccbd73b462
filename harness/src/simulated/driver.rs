//! An operator on virtual time.
//!
//! Each life has a paused single-threaded runtime of its own, which runs only while the runner lends it its thread.
//! A crash drops that runtime, and with it every task that the operator spawned.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use futures::task::AtomicWaker;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    runtime::{Builder, Handle, Runtime},
    time::Instant,
};

use crate::{
    WallClock, World,
    gate::Bell,
    panics::Catcher,
    rig::{Clock, Launch, Lifetime, Settling},
};

/// When every virtual run starts: 2026-01-01T00:00:00Z.
pub(crate) const EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

/// Lets another thread see that the operator keeps the runner's thread, and ask for it back.
#[derive(Default)]
pub(crate) struct Pulse {
    /// Rises whenever all of the operator's tasks wait.
    beats: AtomicU64,
    in_operator: AtomicBool,
    interrupted: AtomicBool,
    runner: AtomicWaker,
}

impl Pulse {
    /// A number that stays the same while the operator runs without a pause; `None` while it does not run.
    pub fn reading(&self) -> Option<u64> {
        self.in_operator.load(Relaxed).then(|| self.beats.load(Relaxed))
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
        self.runner.wake();
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }
}

/// The elapsed time: what earlier lives used, and what the present one's runtime has counted.
#[derive(Default)]
struct Time {
    before: Duration,
    life: Option<(Handle, Instant)>,
}

impl Time {
    fn elapsed(&self) -> Duration {
        let lived = self.life.as_ref().map(|(runtime, born)| {
            let _inside = runtime.enter();
            born.elapsed()
        });
        self.before + lived.unwrap_or_default()
    }
}

pub(crate) struct Simulation {
    launch: Option<Launch>,
    runtime: Option<Runtime>,
    time: Arc<Mutex<Time>>,
    bell: Bell,
    pulse: Arc<Pulse>,
    /// Set by the runner when it wants its thread back at the next pause, and cleared at that pause.
    awaiting_idle: Arc<AtomicBool>,
    panics: Catcher,
    error: Arc<Mutex<Option<String>>>,
}

impl Simulation {
    pub fn new(launch: Option<Launch>, bell: Bell, pulse: Arc<Pulse>, panics: Catcher) -> Self {
        let (time, awaiting_idle, error) = Default::default();
        Self { launch, runtime: None, time, bell, pulse, awaiting_idle, panics, error }
    }

    /// Runs the operator until `done` completes.
    fn lend_thread(&self, runtime: &Runtime, done: impl Future<Output = ()>) {
        let mut done = pin!(done);
        self.pulse.beats.fetch_add(1, Relaxed);
        self.pulse.in_operator.store(true, Relaxed);
        runtime.block_on(poll_fn(|context| {
            self.pulse.runner.register(context.waker());
            if self.pulse.is_interrupted() { Poll::Ready(()) } else { done.as_mut().poll(context) }
        }));
        self.pulse.in_operator.store(false, Relaxed);
    }
}

impl Clock for Simulation {
    fn elapsed(&self) -> Duration {
        self.time.lock().elapsed()
    }

    fn wall(&self) -> WallClock {
        let time = self.time.clone();
        WallClock::new(move || EPOCH.checked_add(time.lock().elapsed()).unwrap_or(Timestamp::MAX))
    }

    fn wait(&mut self, until: Duration) {
        let left = until.saturating_sub(self.elapsed());
        let Some(runtime) = &self.runtime else {
            self.time.lock().before += left;
            return;
        };
        self.lend_thread(runtime, async {
            let _ = tokio::time::timeout(left, poll_fn(|context| self.bell.poll_rung(context))).await;
        });
    }

    fn wait_limit(&self) -> Option<Duration> {
        None
    }
}

impl Settling for Simulation {
    fn run_until_idle(&mut self) {
        let Some(runtime) = &self.runtime else { return };
        self.awaiting_idle.store(true, Relaxed);
        let idle = poll_fn(|_| if self.awaiting_idle.load(Relaxed) { Poll::Pending } else { Poll::Ready(()) });
        self.lend_thread(runtime, idle);
    }

    fn at_rest(&mut self) -> bool {
        true
    }
}

impl Lifetime for Simulation {
    fn start(&mut self, world: World) -> Result<(), String> {
        let Some(launch) = self.launch.clone() else { return Ok(()) };
        let (pulse, awaiting_idle) = (self.pulse.clone(), self.awaiting_idle.clone());
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .on_thread_park(move || {
                pulse.beats.fetch_add(1, Relaxed);
                if awaiting_idle.swap(false, Relaxed) {
                    pulse.runner.wake();
                }
            })
            .build()
            .map_err(|error| error.to_string())?;
        let born = {
            let _inside = runtime.enter();
            Instant::now()
        };
        self.time.lock().life = Some((runtime.handle().clone(), born));
        let (error, bell) = (self.error.clone(), self.bell.clone());
        runtime.spawn(async move {
            if let Err(why) = launch(world).await {
                *error.lock() = Some(format!("ended with an error: {why}"));
                bell.ring();
            }
        });
        self.runtime = Some(runtime);
        Ok(())
    }

    fn kill(&mut self) {
        let before = self.elapsed();
        *self.time.lock() = Time { before, life: None };
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        // A real crash runs no destructors, so what they do here is no fault of the operator's.
        self.panics.take();
    }

    fn died(&mut self) -> Option<String> {
        self.panics.take().or_else(|| self.error.lock().take())
    }
}
