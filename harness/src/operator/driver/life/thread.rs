//! An in-process operator on a thread and a runtime of its own, with real timers and sockets.

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{runtime::Builder, sync::oneshot};

use super::{Life, activity};
use crate::{
    model::outcome::Death,
    operator::{World, driver::Launch},
    system::{WakeUp, panics::Catcher},
};

/// How long a crash waits for the operator's sockets to close. A task that never yields is left
/// behind.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

pub(in crate::operator::driver) struct Thread {
    parked: Arc<AtomicBool>,
    /// The thread's `/proc` folder, which shows whether it has been woken and still waits for a
    /// core.
    folder: Arc<OnceLock<Option<PathBuf>>>,
    panics: Catcher,
    error: Arc<Mutex<Option<Death>>>,
    stop: Option<oneshot::Sender<()>>,
    stopped: mpsc::Receiver<()>,
}

impl Thread {
    pub fn start(launch: Launch, world: World, wake_up: WakeUp) -> Result<Self, String> {
        let parked = Arc::<AtomicBool>::default();
        let panics = Catcher::default();
        let error = Arc::<Mutex<Option<Death>>>::default();
        let parking = parked.clone();
        let waking = parked.clone();
        let catcher = panics.clone();
        let alarm = wake_up.clone();
        let for_blocking_threads = panics.clone();
        let runtime = Builder::new_current_thread()
            .enable_all()
            .on_thread_start(move || for_blocking_threads.watch_this_thread())
            .on_thread_park(move || {
                parking.store(true, SeqCst);
                if catcher.has_caught() {
                    alarm.signal();
                }
            })
            .on_thread_unpark(move || waking.store(false, SeqCst))
            .build()
            .map_err(|error| error.to_string())?;
        let (stop, told_to_stop) = oneshot::channel();
        let (done, stopped) = mpsc::channel::<()>();
        let catcher = panics.clone();
        let outcome = error.clone();
        let folder = Arc::new(OnceLock::new());
        let own_folder = folder.clone();
        let live = move || {
            own_folder.get_or_init(activity::this_thread);
            catcher.watch_this_thread();
            let _logging = world.logs.capture();
            runtime.spawn(async move {
                if let Err(why) = launch(world).await {
                    *outcome.lock() = Some(Death::of_error(&why));
                    wake_up.signal();
                }
            });
            let _ = runtime.block_on(told_to_stop);
            runtime.shutdown_background();
            drop(done);
        };
        let thread = std::thread::Builder::new()
            .name("operator".into())
            .stack_size(16 << 20);
        thread.spawn(live).map_err(|error| error.to_string())?;
        Ok(Self {
            parked,
            folder,
            panics,
            error,
            stop: Some(stop),
            stopped,
        })
    }
}

impl Life for Thread {
    fn is_busy(&mut self) -> bool {
        self.folder
            .get()
            .and_then(Option::as_deref)
            .is_some_and(activity::has_work)
            || !self.parked.load(SeqCst)
    }

    fn ended(&mut self) -> Option<Death> {
        self.panics.take().or_else(|| self.error.lock().take())
    }

    fn must_connect(&self) -> bool {
        false
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self.stopped.recv_timeout(SHUTDOWN_TIMEOUT);
    }
}
