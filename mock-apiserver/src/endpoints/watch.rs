//! Watches.
//!
//! A watch is a cursor into its resource's history, moved on by whoever polls the response body. It
//! needs no task, and a thread only while a conversion webhook is called.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/watch.go` and
//! `k8s.io/apiserver/pkg/storage/cacher/cache_watcher.go`.

use std::collections::VecDeque;
use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::channel::oneshot;
use http::Response;
use jiff::Timestamp;
use serde_json::json;

use crate::cluster::Cluster;
use crate::cluster::registry::Target;
use crate::conversion::Converter;
use crate::endpoints::body::Body;
use crate::endpoints::pipeline::view::Presenter;
use crate::endpoints::pipeline::{Filter, Operation, too_new};
use crate::endpoints::request::Call;
use crate::endpoints::request::media::{self, JSON, PROTOBUF_STREAM, Syntax};
use crate::endpoints::request::options::{ListOptions, requested_revision};
use crate::endpoints::respond;
use crate::meta::selector::FieldSelector;
use crate::meta::status::{Result, Status};
use crate::schema::{encode, protobuf};
use crate::store::{Change, Commit, Cursor, Object};

/// The shortest that the real server keeps a watch that names no timeout.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);
const BOOKMARK_PERIOD: Duration = Duration::from_secs(60);
/// How long before its timeout a watch gets its last bookmark.
const LAST_BOOKMARK: Duration = Duration::from_secs(2);
/// How many commits a watch takes from the history at once.
const BATCH: usize = 64;

/// A change to an object, or its presence when the watch opened.
struct Transition {
    old: Option<Arc<Object>>,
    object: Arc<Object>,
    exists: bool,
}

enum Event {
    Object(&'static str, Arc<Object>),
    Unconverted(Transition),
    /// Another thread is calling the conversion webhook.
    Converting(oneshot::Receiver<Result<Option<Event>>>),
    Bookmark {
        revision: u64,
        ends_initial: bool,
    },
}

pub(crate) struct Watch {
    cluster: Cluster,
    presenter: Presenter,
    syntax: Syntax,
    filter: Filter,
    cursor: Arc<Cursor>,
    /// The revision at which the watch starts. Commits up to it are not sent.
    start: u64,
    queue: VecDeque<Event>,
    /// The revision that the client was last told of.
    told: u64,
    timer: Timer,
    ended: bool,
    /// Whether a poll may wait for a conversion webhook.
    pub blocks: bool,
}

pub(crate) fn open(
    call: &Call<'_>,
    operation: &Operation<'_>,
    presenter: Presenter,
    syntax: Syntax,
) -> Result<Response<Body>> {
    let options = ListOptions::read(call.query)?;
    let filter = Filter::new(
        operation,
        options.labels.clone(),
        fields(&options, operation.cx.name)?,
    )?;
    let resource = operation.cx.resource;
    if !resource.verbs.contains(&"watch") {
        return Err(Status::method_not_supported(resource.qualified(), "watch"));
    }
    if syntax == Syntax::Yaml {
        return Err(media::not_acceptable(format!(
            "only the following media types are accepted: {JSON};stream=watch, {PROTOBUF_STREAM}"
        )));
    }
    let wanted = requested_revision(options.resource_version).map_err(Status::untyped)?;
    let body = match Watch::new(operation, (presenter, syntax), filter, &options, wanted) {
        Ok(watch) => Body::watch(watch),
        Err(status) => Body::whole(error_event(syntax, &status)),
    };
    let media_type = if syntax == Syntax::Protobuf {
        PROTOBUF_STREAM
    } else {
        JSON
    };
    Ok(respond::with_type(200, media_type, body))
}

/// The field selector, or the name in a path under `/watch/`.
fn fields(options: &ListOptions<'_>, name: &str) -> Result<FieldSelector> {
    if name.is_empty() || options.fields.required("metadata.name") == Some(name) {
        Ok(options.fields.clone())
    } else if options.fields.is_empty() {
        Ok(FieldSelector::name(name))
    } else {
        Err(Status::bad_request(
            "fieldSelector metadata.name doesn't match requested name",
        ))
    }
}

impl Watch {
    fn new(
        operation: &Operation<'_>,
        (presenter, syntax): (Presenter, Syntax),
        filter: Filter,
        options: &ListOptions<'_>,
        wanted: u64,
    ) -> Result<Self> {
        let cluster = operation.cluster.clone();
        let resource = operation.target.storage.qualified();
        let initial = options.send_initial_events.unwrap_or(wanted == 0);
        let mut queue = VecDeque::new();
        let (start, cursor) = cluster.change(|state, _| {
            let store = &mut state.store;
            let start = if initial || wanted == 0 {
                operation.present(store).max(wanted)
            } else {
                wanted
            };
            let oldest = store.compacted(resource).max(store.opened);
            if start < oldest {
                return Err(Status::expired(format!(
                    "too old resource version: {start} ({oldest})"
                )));
            }
            if initial && start > store.revision {
                return Err(too_new(start, store.revision));
            }
            if let Some(collection) = store.collection(resource).filter(|_| initial) {
                filter.visit(collection, start, "", &mut |object| {
                    let found = Transition {
                        old: None,
                        object: object.clone(),
                        exists: true,
                    };
                    queue.extend(found.event(&filter, operation.target));
                    true
                });
            }
            Ok((start, store.subscribe(resource, &filter.namespace, start)))
        })?;
        if initial && options.bookmarks && options.send_initial_events.is_some() {
            queue.push_back(Event::Bookmark {
                revision: start,
                ends_initial: true,
            });
        }
        let timer = Timer::new(operation.cx.now, options);
        Ok(Self {
            cluster,
            presenter,
            syntax,
            filter,
            cursor,
            start,
            queue,
            told: start,
            timer,
            ended: false,
            blocks: true,
        })
    }

    pub fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        loop {
            match self.poll_queue(cx) {
                Poll::Ready(Ok(None)) => {}
                Poll::Ready(Ok(line)) => return Poll::Ready(line),
                Poll::Ready(Err(status)) => {
                    self.queue = VecDeque::new();
                    self.ended = true;
                    return Poll::Ready(Some(error_event(self.syntax, &status)));
                }
                Poll::Pending => return Poll::Pending,
            }
            if self.ended {
                return Poll::Ready(None);
            }
            self.cursor.waker.register(cx.waker());
            match self.timer.poll(&self.cluster, cx) {
                Poll::Ready(Alarm::Timeout) => {
                    self.read();
                    self.ended = true;
                }
                Poll::Ready(Alarm::Bookmark { last }) => {
                    if let Some(revision) =
                        self.read().filter(|&revision| last || revision > self.told)
                    {
                        self.queue.push_back(Event::Bookmark {
                            revision,
                            ends_initial: false,
                        });
                    }
                }
                Poll::Pending if self.cursor.unread().is_some() => _ = self.read(),
                Poll::Pending if self.cursor.is_closed() => {
                    self.ended = self.cursor.unread().is_none()
                }
                Poll::Pending => return Poll::Pending,
            }
        }
    }

    /// Queues the next commits. Returns the store's revision if that leaves nothing unread.
    fn read(&mut self) -> Option<u64> {
        let state = self.cluster.state();
        let store = &state.store;
        let resource = self.presenter.target.storage.qualified();
        let Some(unread) = self.cursor.unread() else {
            return Some(store.revision.max(self.start));
        };
        if unread <= store.compacted(resource) {
            self.ended = true;
            return None;
        }
        let mut history = store
            .collection(resource)
            .into_iter()
            .flat_map(|collection| collection.since(unread - 1));
        let commits: Vec<Arc<Commit>> = history.by_ref().take(BATCH).cloned().collect();
        let next = history.next().map(|commit| commit.object.revision);
        self.cursor.set_unread(next);
        let caught_up = next.is_none().then_some(store.revision.max(self.start));
        drop(history);
        drop(state);
        let fresh = commits
            .iter()
            .filter(|commit| commit.object.revision > self.start);
        let target = &self.presenter.target;
        self.queue
            .extend(fresh.filter_map(|commit| Transition::of(commit).event(&self.filter, target)));
        caught_up
    }

    /// The frame of the first queued event, or `None` if the queue is empty.
    fn poll_queue(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        let (kind, json) = loop {
            let next = match self.queue.pop_front() {
                None => return Poll::Ready(Ok(None)),
                Some(Event::Object(kind, object)) => {
                    self.told = self.told.max(object.revision);
                    break (kind, self.presenter.object(&object, self.cluster.now())?);
                }
                Some(Event::Bookmark {
                    revision,
                    ends_initial,
                }) => {
                    self.told = revision;
                    let bookmark = self.bookmark(revision, ends_initial);
                    break (
                        "BOOKMARK",
                        self.presenter.value(bookmark, self.cluster.now())?,
                    );
                }
                Some(Event::Unconverted(transition)) => self.convert(transition)?,
                Some(Event::Converting(mut receiver)) => match Pin::new(&mut receiver).poll(cx) {
                    Poll::Ready(converted) => converted.map_err(Status::internal)??,
                    Poll::Pending => {
                        self.queue.push_front(Event::Converting(receiver));
                        return Poll::Pending;
                    }
                },
            };
            if let Some(event) = next {
                self.queue.push_front(event);
            }
        };
        self.presenter.columns = false;
        Poll::Ready(Ok(Some(frame(self.syntax, kind, &json))))
    }

    fn convert(&self, transition: Transition) -> Result<Option<Event>> {
        let cluster = self.cluster.clone();
        let target = self.presenter.target.clone();
        let filter = self.filter.clone();
        let convert = move || {
            transition.convert(
                Converter {
                    cluster: &cluster,
                    target: &target,
                },
                &filter,
            )
        };
        if self.blocks {
            return convert();
        }
        let (sender, receiver) = oneshot::channel();
        std::thread::Builder::new()
            .spawn(move || _ = sender.send(convert()))
            .map_err(Status::internal)?;
        Ok(Some(Event::Converting(receiver)))
    }

    fn bookmark(&self, revision: u64, ends_initial: bool) -> serde_json::Value {
        let target = &self.presenter.target;
        let metadata = json!({"resourceVersion": revision.to_string()});
        let mut object = json!({"apiVersion": *target.api_version, "kind": target.resource.kind, "metadata": metadata});
        if ends_initial {
            object["metadata"]["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        // Go converts a zero object, in which these fields are no pointers.
        match (
            target.resource.group.as_str(),
            target.resource.kind.as_str(),
        ) {
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet") => {
                object["spec"]["replicas"] = 0.into()
            }
            ("apps", "DaemonSet") => {
                object["metadata"]["annotations"]["deprecated.daemonset.template.generation"] =
                    "0".into();
            }
            _ => {}
        }
        if !target.resource.custom {
            target.resource.schema.normalize(&mut object);
        }
        object
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let resource = self.presenter.target.storage.qualified();
        self.cluster.change(|state, _| {
            state
                .store
                .unsubscribe(resource, &self.filter.namespace, &self.cursor)
        });
    }
}

impl Transition {
    fn of(commit: &Commit) -> Self {
        Self {
            old: commit.old.clone(),
            object: commit.object.clone(),
            exists: commit.change != Change::Deleted,
        }
    }

    /// What this means to a watch: an object that enters its selector is added, one that leaves it
    /// deleted.
    fn select(self, filter: &Filter) -> Option<Event> {
        let Self {
            old,
            object,
            exists,
        } = self;
        match (
            old.filter(|old| filter.selects(old)),
            exists && filter.selects(&object),
        ) {
            (None, false) => None,
            (None, true) => Some(Event::Object("ADDED", object)),
            (Some(_), true) => Some(Event::Object("MODIFIED", object)),
            (Some(old), false) if exists => {
                Some(Event::Object("DELETED", Arc::new(old.at(object.revision))))
            }
            (Some(_), false) => Some(Event::Object("DELETED", object)),
        }
    }

    /// The event to queue. Where a webhook converts the objects, selectors have to wait for it.
    fn event(self, filter: &Filter, target: &Target) -> Option<Event> {
        let is_ready = || {
            self.old
                .iter()
                .chain([&self.object])
                .all(|it| target.serves_verbatim(it))
        };
        if !target.has_conversion_webhook() || is_ready() {
            return self.select(filter);
        }
        filter
            .reaches(&self.object)
            .then_some(Event::Unconverted(self))
    }

    fn convert(mut self, converter: Converter<'_>, filter: &Filter) -> Result<Option<Event>> {
        self.object = converter.cached(&self.object)?;
        if let Some(old) = self.old.as_mut().filter(|_| !filter.is_empty()) {
            *old = converter.cached(old)?;
        }
        Ok(self.select(filter))
    }
}

fn frame(syntax: Syntax, kind: &str, object: &[u8]) -> Bytes {
    if syntax == Syntax::Protobuf {
        return protobuf::watch_frame(kind, object).into();
    }
    [
        br#"{"type":""#,
        kind.as_bytes(),
        br#"","object":"#,
        object.trim_ascii_end(),
        b"}\n",
    ]
    .concat()
    .into()
}

fn error_event(syntax: Syntax, status: &Status) -> Bytes {
    frame(syntax, "ERROR", &encode::object(&status.to_json()))
}

enum Alarm {
    Bookmark { last: bool },
    Timeout,
}

/// The bookmarks and the timeout of one watch, as times since it opened.
struct Timer {
    opened: Timestamp,
    timeout: Duration,
    bookmarks: bool,
    /// When the last alarm was due.
    passed: Duration,
    /// The wait for the next alarm. The first poll makes it, so that it belongs to the poller's
    /// runtime.
    sleep: Option<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Timer {
    fn new(opened: Timestamp, options: &ListOptions<'_>) -> Self {
        let timeout = match options.timeout_seconds {
            0 => DEFAULT_TIMEOUT,
            seconds => Duration::from_secs(seconds.clamp(0, i32::MAX.into()) as u64),
        };
        Self {
            opened,
            timeout,
            bookmarks: options.bookmarks,
            passed: Duration::ZERO,
            sleep: None,
        }
    }

    fn poll(&mut self, cluster: &Cluster, cx: &mut Context<'_>) -> Poll<Alarm> {
        let last_bookmark = self.timeout.saturating_sub(LAST_BOOKMARK);
        let bookmark = self.bookmarks && self.passed < last_bookmark;
        let due = if bookmark {
            (self.passed + BOOKMARK_PERIOD).min(last_bookmark)
        } else {
            self.timeout
        };
        let sleep = self.sleep.get_or_insert_with(|| {
            let elapsed =
                Duration::try_from(cluster.now().duration_since(self.opened)).unwrap_or_default();
            match due.saturating_sub(elapsed.max(self.passed)) {
                Duration::ZERO => Box::pin(std::future::ready(())),
                left => cluster.shared.clock.sleep(left),
            }
        });
        std::task::ready!(sleep.as_mut().poll(cx));
        self.passed = due;
        self.sleep = None;
        Poll::Ready(if bookmark {
            Alarm::Bookmark {
                last: due == last_bookmark,
            }
        } else {
            Alarm::Timeout
        })
    }
}
