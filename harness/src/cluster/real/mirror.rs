//! Watches a real cluster on behalf of all its runs, one watch for each resource that any of them
//! uses.

use std::{
    collections::BTreeMap,
    pin::Pin,
    sync::{Arc, OnceLock, Weak},
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt};
use http::{Method, Request, Response};
use http_body::Body as _;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use understudy_apiserver::Status;

use super::{
    collection::Collection,
    connection::{Connection, request},
};
use crate::{
    model::{
        Body, BoxError,
        json::{self, meta},
    },
    system::{WakeUp, io::Task},
};

/// How long a watch that was opened again gets to bring what it missed.
const CATCHING_UP: Duration = Duration::from_millis(250);

/// The lines of a watch.
pub(super) struct Lines(Body, BytesMut);

impl Lines {
    pub fn of(body: Body) -> Self {
        Self(body, BytesMut::new())
    }
}

impl Stream for Lines {
    type Item = Result<Bytes, BoxError>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(end) = self.1.iter().position(|byte| *byte == b'\n') {
                return Poll::Ready(Some(Ok(self.1.split_to(end + 1).freeze())));
            }
            match ready!(Pin::new(&mut self.0).poll_frame(context)) {
                Some(Ok(frame)) => self
                    .1
                    .extend_from_slice(&frame.into_data().unwrap_or_default()),
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => return Poll::Ready(None),
            }
        }
    }
}

/// A commit, under its names in the cluster.
#[derive(Clone)]
pub(super) struct Event {
    pub collection: Arc<Collection>,
    pub version: u64,
    pub deleted: bool,
    pub object: Arc<Value>,
}

/// Holds a run's commits until it takes them.
pub(super) struct Inbox {
    /// Whether the run may care about the objects of a namespace.
    wants: Box<dyn Fn(&str) -> bool + Send + Sync>,
    events: Mutex<Vec<Event>>,
    arrived: Condvar,
    /// Why commits may be missing from the inbox.
    pub gap: OnceLock<String>,
    wake_up: WakeUp,
}

impl Inbox {
    /// Takes the events, in the order of their commits even if they came by different watches.
    pub fn take(&self) -> Vec<Event> {
        let mut events = std::mem::take(&mut *self.events.lock());
        events.sort_by_key(|event| event.version);
        events
    }

    pub fn wait(&self, limit: Duration) {
        self.arrived
            .wait_while_for(&mut self.events.lock(), |events| events.is_empty(), limit);
    }
}

struct Watch {
    task: Task,
    outage: Arc<Mutex<Option<Outage>>>,
}

/// The latest period in which a watch was not open.
struct Outage {
    cause: String,
    reopened: Option<Instant>,
}

pub(super) struct Mirror {
    connection: Connection,
    /// The watches, by resource. `None` is for a resource that cannot be watched, such as a review.
    watches: Mutex<BTreeMap<String, Option<Watch>>>,
    inboxes: Arc<Mutex<Vec<Weak<Inbox>>>>,
}

pub(super) fn version_of(object: &Value) -> u64 {
    meta(object, "resourceVersion").parse().unwrap_or_default()
}

impl Mirror {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            watches: Mutex::default(),
            inboxes: Arc::default(),
        }
    }

    pub fn subscribe(
        &self,
        wake_up: WakeUp,
        wants: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox {
            wants: Box::new(wants),
            events: Mutex::default(),
            arrived: Condvar::new(),
            gap: OnceLock::new(),
            wake_up,
        });
        let mut inboxes = self.inboxes.lock();
        inboxes.retain(|inbox| inbox.strong_count() > 0);
        inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    /// Makes sure that every commit from now on is seen. Returns whether the resource can be
    /// watched.
    pub fn follow(&self, collection: &Collection) -> Result<bool, String> {
        let mut watches = self.watches.lock();
        match watches.get(&collection.id()) {
            Some(None) => return Ok(false),
            Some(Some(watch)) if !watch.task.is_finished() => return Ok(true),
            _ => {}
        }
        let watch = match self.connection.get(&(collection.path("", "") + "?limit=1")) {
            Ok(list) if version_of(&list) > 0 => {
                let watcher = Watcher {
                    connection: self.connection.clone(),
                    collection: Arc::new(collection.clone()),
                    version: version_of(&list),
                    inboxes: self.inboxes.clone(),
                    outage: Arc::default(),
                };
                Some(Watch {
                    outage: watcher.outage.clone(),
                    task: Task::spawn(watcher.run()),
                })
            }
            Err(status) if status.code == 404 => return Ok(false),
            Err(status) if status.code != 405 => {
                return Err(format!(
                    "{} cannot be listed: {}",
                    collection.plural, status.message
                ));
            }
            _ => None,
        };
        Ok(watches
            .entry(collection.id())
            .insert_entry(watch)
            .get()
            .is_some())
    }

    /// Why commits may be failing to arrive just now.
    pub fn outage(&self) -> Option<String> {
        self.watches.lock().iter().find_map(|(id, watch)| {
            let outage = watch
                .as_ref()
                .filter(|watch| !watch.task.is_finished())?
                .outage
                .lock();
            let outage = outage
                .as_ref()
                .filter(|it| it.reopened.is_none_or(|at| at.elapsed() < CATCHING_UP))?;
            Some(format!(
                "its watch of {} failed: {}",
                id.trim_end_matches('.'),
                outage.cause
            ))
        })
    }

    /// Stops following a resource whose CRD has been replaced.
    pub fn forget(&self, id: &str) {
        self.watches.lock().remove(id);
    }
}

/// Keeps one watch open.
struct Watcher {
    connection: Connection,
    collection: Arc<Collection>,
    version: u64,
    inboxes: Arc<Mutex<Vec<Weak<Inbox>>>>,
    outage: Arc<Mutex<Option<Outage>>>,
}

impl Watcher {
    /// Watches, and reconnects as needed, until the resource is no longer served.
    async fn run(mut self) {
        loop {
            let ended = self.watch().await;
            *self.outage.lock() = Some(Outage {
                cause: ended.message,
                reopened: None,
            });
            if matches!(ended.code, 404 | 405 | 410) {
                match self.list().await {
                    Ok(list) if matches!(list.status().as_u16(), 404 | 405) => return,
                    // The server can no longer say what happened. Later runs need only what happens
                    // from now on.
                    Ok(list) if ended.code == 410 => {
                        self.version = self
                            .version
                            .max(version_of(&json::parse(list.body()).unwrap_or_default()));
                        lose_track(&self.inboxes, &self.collection);
                    }
                    _ => {}
                }
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn list(&self) -> Result<Response<Bytes>, String> {
        self.connection
            .clone()
            .fetch(self.request("limit=1")?)
            .await
    }

    fn request(&self, query: &str) -> Result<Request<Bytes>, String> {
        request(
            Method::GET,
            &format!("{}?{query}", self.collection.path("", "")),
            &Value::Null,
        )
    }

    /// Delivers the commits of one request, and tells why it ended.
    async fn watch(&mut self) -> Status {
        let query = format!(
            "watch=true&allowWatchBookmarks=true&resourceVersion={}",
            self.version
        );
        let mut lines =
            match async { self.connection.clone().stream(self.request(&query)?).await }.await {
                Ok(response) if response.status().is_success() => Lines::of(response.into_body()),
                Ok(response) => return Status::generic(response.status().as_u16()),
                Err(cause) => return Status::untyped(cause),
            };
        if let Some(outage) = &mut *self.outage.lock() {
            outage.reopened = Some(Instant::now());
        }
        while let Some(Ok(line)) = lines.next().await {
            let mut event = json::parse(&line).unwrap_or_default();
            let object = Arc::new(event["object"].take());
            self.version = self.version.max(version_of(&object));
            match json::text(&event["type"]) {
                "ERROR" => return Status::from_json(&object),
                "BOOKMARK" => {}
                kind => {
                    let collection = self.collection.clone();
                    let event = Event {
                        collection,
                        version: self.version,
                        deleted: kind == "DELETED",
                        object,
                    };
                    deliver(&self.inboxes, &event);
                }
            }
        }
        Status::untyped("the connection closed")
    }
}

/// Tells the runs under way that commits may be missing from their inboxes.
fn lose_track(inboxes: &Mutex<Vec<Weak<Inbox>>>, collection: &Collection) {
    for inbox in inboxes.lock().iter().filter_map(Weak::upgrade) {
        inbox
            .gap
            .get_or_init(|| format!("its watch of {} fell too far behind", collection.plural));
        inbox.wake_up.signal();
    }
}

fn deliver(inboxes: &Mutex<Vec<Weak<Inbox>>>, event: &Event) {
    let inboxes: Vec<_> = inboxes.lock().iter().filter_map(Weak::upgrade).collect();
    for inbox in inboxes
        .iter()
        .filter(|inbox| (inbox.wants)(meta(&event.object, "namespace")))
    {
        inbox.events.lock().push(event.clone());
        inbox.arrived.notify_all();
        inbox.wake_up.signal();
    }
}
