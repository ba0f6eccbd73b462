//! The thread on which a tracer lives.
//!
//! The kernel ties tracees to one thread. This one starts no other children, so it can wait for any
//! child of its own without reaping somebody else's, and it answers stops while the caller does
//! other things.

use std::{
    sync::{Arc, mpsc},
    task::Waker,
    thread::{self, JoinHandle},
    time::Duration,
};

use super::{
    Page,
    tracer::{Signals, Tracer},
};
use crate::Unavailable;

const GONE: &str = "the tracer's thread has panicked";

/// Something to do on the tracer's thread, or nothing, to end it.
type Job = Option<Box<dyn FnOnce(&mut Tracer) + Send>>;

/// The way to the tracer's thread.
#[derive(Clone)]
pub struct Jobs {
    queue: mpsc::Sender<Job>,
    signals: Arc<Signals>,
}

pub struct TracerThread {
    jobs: Jobs,
    thread: Option<JoinHandle<()>>,
}

impl TracerThread {
    pub fn start(page: Arc<Page>) -> Result<Self, Unavailable> {
        let (jobs, queue) = mpsc::channel();
        let (started, start) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("tracer".into())
            .spawn(move || match Tracer::new(page) {
                Ok(tracer) => {
                    let _ = started.send(Ok(tracer.signals()));
                    serve(tracer, &queue);
                }
                Err(why) => drop(started.send(Err(why))),
            });
        let thread = thread.map_err(|cause| Unavailable::Refused {
            what: "a thread",
            cause,
        })?;
        Ok(Self {
            jobs: Jobs {
                queue: jobs,
                signals: start.recv().expect(GONE)?,
            },
            thread: Some(thread),
        })
    }

    pub fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tracer) -> T + Send + 'static,
    ) -> T {
        self.jobs.call(job).expect(GONE)
    }

    pub fn waker(&self) -> Waker {
        self.jobs.signals.clone().into()
    }

    pub fn jobs(&self) -> Jobs {
        self.jobs.clone()
    }
}

impl Jobs {
    /// Returns nothing if the thread has ended.
    pub fn call<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Tracer) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, result) = mpsc::sync_channel(1);
        self.send(Some(Box::new(move |tracer| drop(reply.send(job(tracer))))));
        result.recv().ok()
    }

    fn send(&self, job: Job) {
        if self.queue.send(job).is_ok() {
            self.signals.alarm.set(Some(Duration::ZERO));
        }
    }
}

impl Drop for TracerThread {
    fn drop(&mut self) {
        self.jobs.send(None);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(mut tracer: Tracer, queue: &mpsc::Receiver<Job>) {
    loop {
        match tracer.idle_until(|| queue.try_recv().ok()) {
            Some(job) => job(&mut tracer),
            None => return tracer.kill_all(),
        }
    }
}
