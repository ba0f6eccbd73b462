//! An operator on virtual time.
//!
//! Each life has a paused single-threaded runtime of its own, which runs only when the engine calls
//! the driver. A crash drops that runtime, and with it every task that the operator spawned.

mod signals;
mod sockets;

use std::{
    future::poll_fn,
    io,
    pin::pin,
    sync::{
        Arc, OnceLock,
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

use self::{signals::FatalSignals, sockets::Sockets};
use super::{BURST_LATENCY, Driver, Launch};
use crate::{
    model::{
        WallClock,
        outcome::{Cause, Death},
    },
    operator::World,
    system::{WakeUp, panics::Catcher},
};

/// When every virtual run starts: 2026-01-01T00:00:00Z.
pub(crate) const EPOCH: Timestamp = Timestamp::constant(1_767_225_600, 0);

const NEEDS_REAL_IO: &str = "run its binary with `Harness::command`, which keeps virtual time, or \
    use `Harness::real_time`";

/// Lets another thread see that the operator blocks the engine's thread, and interrupt it.
#[derive(Default)]
pub(crate) struct Watchdog {
    /// A counter that rises whenever all of the operator's tasks wait.
    beats: AtomicU64,
    in_operator: AtomicBool,
    interrupted: AtomicBool,
    engine: AtomicWaker,
}

impl Watchdog {
    /// How many seconds of real time the operator may run without a pause before it is interrupted.
    pub const PATIENCE: u32 = 10;

    /// A number that stays the same while the operator runs without a pause; `None` while it does
    /// not run.
    pub fn reading(&self) -> Option<u64> {
        self.in_operator
            .load(Relaxed)
            .then(|| self.beats.load(Relaxed))
    }

    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
        self.engine.wake();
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

pub(super) struct Simulation {
    launch: Option<Launch>,
    has_io: bool,
    runtime: Option<Runtime>,
    time: Arc<Mutex<Time>>,
    wake_up: WakeUp,
    watchdog: Arc<Watchdog>,
    /// Set when the engine wants control back as soon as all tasks wait, and cleared when they do.
    awaiting_idle: Arc<AtomicBool>,
    panics: Catcher,
    error: Arc<Mutex<Option<Death>>>,
    signals: FatalSignals,
    /// Whether the present life has been idle, and so has had time to install its signal handlers.
    has_started_up: bool,
}

impl Simulation {
    pub fn new(
        launch: Option<Launch>,
        has_io: bool,
        wake_up: WakeUp,
        watchdog: Arc<Watchdog>,
        panics: Catcher,
    ) -> Self {
        Self {
            launch,
            has_io: has_io && Sockets::can_be_watched(),
            runtime: None,
            time: Arc::default(),
            wake_up,
            watchdog,
            awaiting_idle: Arc::default(),
            panics,
            error: Arc::default(),
            signals: FatalSignals::default(),
            has_started_up: false,
        }
    }

    /// A paused runtime for one life. It has I/O, which signal handlers need, only where the life
    /// can be ended for using a socket.
    fn build_runtime(&self) -> io::Result<Runtime> {
        let watchdog = self.watchdog.clone();
        let awaiting_idle = self.awaiting_idle.clone();
        let error = self.error.clone();
        let wake_up = self.wake_up.clone();
        let sockets = Arc::new(OnceLock::new());
        let watched = sockets.clone();
        let mut builder = Builder::new_current_thread();
        builder
            .enable_time()
            .start_paused(true)
            .on_thread_park(move || {
                watchdog.beats.fetch_add(1, Relaxed);
                if watched.get().is_some_and(Sockets::any) {
                    error.lock().get_or_insert_with(death_by_socket);
                    wake_up.signal();
                }
                if awaiting_idle.swap(false, Relaxed) {
                    watchdog.engine.wake();
                }
            });
        if !self.has_io {
            return builder.build();
        }
        let runtime = builder.enable_io().max_io_events_per_tick(8).build()?;
        let _ = sockets.set(Sockets::of(&runtime)?);
        Ok(runtime)
    }

    /// Runs the operator until `done` completes.
    fn lend_thread(&self, runtime: &Runtime, done: impl Future<Output = ()>) {
        let mut done = pin!(done);
        self.watchdog.beats.fetch_add(1, Relaxed);
        self.watchdog.in_operator.store(true, Relaxed);
        runtime.block_on(poll_fn(|context| {
            self.watchdog.engine.register(context.waker());
            if self.watchdog.is_interrupted() {
                Poll::Ready(())
            } else {
                done.as_mut().poll(context)
            }
        }));
        self.watchdog.in_operator.store(false, Relaxed);
    }
}

impl Driver for Simulation {
    fn elapsed(&self) -> Duration {
        self.time.lock().elapsed()
    }

    fn wall(&self) -> WallClock {
        let time = self.time.clone();
        WallClock::new(move || {
            EPOCH
                .checked_add(time.lock().elapsed())
                .unwrap_or(Timestamp::MAX)
        })
    }

    fn wait(&mut self, until: Duration) {
        let left = until.saturating_sub(self.elapsed());
        let Some(runtime) = &self.runtime else {
            self.time.lock().before += left;
            return;
        };
        self.lend_thread(runtime, async {
            let _ = tokio::time::timeout(
                left,
                poll_fn(|context| self.wake_up.poll_signalled(context)),
            )
            .await;
        });
    }

    fn run_until_idle(&mut self) {
        let Some(runtime) = &self.runtime else { return };
        self.awaiting_idle.store(true, Relaxed);
        let idle = poll_fn(|_| {
            if self.awaiting_idle.load(Relaxed) {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        });
        self.lend_thread(runtime, idle);
        if !std::mem::replace(&mut self.has_started_up, true) {
            self.signals.restore();
        }
    }

    fn idle_until(&mut self) -> Option<Duration> {
        self.runtime.is_none().then_some(Duration::MAX)
    }

    fn at_rest(&mut self) -> bool {
        true
    }

    fn note_burst(&mut self) {
        if let Some(runtime) = &self.runtime {
            self.lend_thread(runtime, tokio::time::advance(BURST_LATENCY));
        }
    }

    fn start(&mut self, world: World) -> Result<(), String> {
        let Some(launch) = self.launch.clone() else {
            return Ok(());
        };
        let runtime = self
            .build_runtime()
            .map_err(|error| format!("cannot get a runtime: {error}"))?;
        if self.has_io {
            self.signals = FatalSignals::note();
        }
        self.has_started_up = false;
        let born = {
            let _inside = runtime.enter();
            Instant::now()
        };
        self.time.lock().life = Some((runtime.handle().clone(), born));
        let error = self.error.clone();
        let wake_up = self.wake_up.clone();
        runtime.spawn(async move {
            if let Err(why) = launch(world).await {
                *error.lock() = Some(Death::of_error(&why));
                wake_up.signal();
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
        self.signals = FatalSignals::default();
        // A real crash runs no destructors, so a panic in one is not the operator's failure. If the
        // run itself is unwinding, the panic that was caught is its cause, and is kept.
        if !std::thread::panicking() {
            self.panics.take();
        }
    }

    fn died(&mut self) -> Option<Death> {
        let mut death = self.panics.take().or_else(|| self.error.lock().take())?;
        // Tokio panics with this text when a runtime without I/O is asked for a socket or a signal.
        if death.words.contains("IO is disabled") {
            death.help = Some(NEEDS_REAL_IO);
        }
        Some(death)
    }
}

fn death_by_socket() -> Death {
    let words =
        "opened a socket or started a process, which virtual time does not wait for in process";
    Death {
        help: Some(NEEDS_REAL_IO),
        ..Death::new(Cause::Unspecified, words)
    }
}
