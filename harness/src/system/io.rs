//! The runtimes that do real I/O, and how synchronous code waits for them.

use std::{
    hash::{BuildHasher, RandomState},
    io,
    sync::{LazyLock, mpsc},
    thread,
    time::{Duration, Instant},
};

use regex::Regex;
use tokio::{
    runtime::{Handle, Runtime},
    sync::oneshot,
    task::AbortHandle,
};
use understudy_supervisor::OwnThread;

/// The runtime that all runs share.
pub(crate) fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .worker_threads(2)
            .thread_name("understudy-io")
            .enable_all()
            .build()
            .expect("threads can be started")
    });
    &RUNTIME
}

/// A runtime on one thread of its own. Its tasks end when this is dropped.
pub(crate) struct IoThread {
    pub runtime: Handle,
    pub thread: OwnThread,
    _alive: oneshot::Sender<()>,
}

impl IoThread {
    pub fn start() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let handle = runtime.handle().clone();
        let (alive, dropped) = oneshot::channel();
        let (started, start) = mpsc::channel();
        thread::Builder::new()
            .name("understudy-ports".into())
            .spawn(move || {
                let _ = started.send(OwnThread::current());
                let _ = runtime.block_on(dropped);
            })?;
        Ok(Self {
            runtime: handle,
            thread: start.recv().map_err(io::Error::other)?,
            _alive: alive,
        })
    }
}

/// Runs a future on the I/O runtime. Unlike `block_on`, this may be called from within another
/// runtime.
pub(crate) fn wait_for<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime().spawn(async move { sender.send(future.await) });
    receiver.recv().expect("I/O tasks do not panic")
}

/// Runs a future that is not `Send` on a thread of its own, and waits for its result.
#[cfg(feature = "kind")]
pub(crate) fn wait_on_a_thread<T: Send>(work: impl AsyncFnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(|| runtime().block_on(work())).join())
        .expect("I/O tasks do not panic")
}

/// A task that ends when this is dropped.
pub(crate) struct Task(AbortHandle);

impl Task {
    pub fn spawn(future: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(runtime().spawn(future).abort_handle())
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Calls `done` at growing intervals until it returns true or `limit` has passed. Returns its last
/// answer.
pub(crate) fn poll(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    let mut pause = Duration::from_millis(5);
    while !done() {
        if start.elapsed() >= limit {
            return false;
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(250));
    }
    true
}

/// A name that no other process picks. It does not come from the seed, which they may share.
pub(crate) fn unique_name() -> String {
    format!(
        "us{:06x}",
        RandomState::new().hash_one(std::process::id()) & 0xff_ffff
    )
}

/// Whether a name was made from a [`unique_name`], by this process or another.
pub(crate) fn is_unique_name(name: &str) -> bool {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(understudy-)?us[0-9a-f]{6}\d*-").expect("the pattern is valid")
    });
    FORM.is_match(name)
}
