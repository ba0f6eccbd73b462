//! Relays a watch from a cluster to the operator, so that the engine decides when events arrive.

use std::{
    collections::VecDeque,
    pin::Pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, Sleep},
};
use understudy_apiserver::Status;

use crate::model::{Body, BoxError, RequestSummary, json};

/// The watch timeout that kube-rs asks for by default.
const USUAL_TIMEOUT: Duration = Duration::from_secs(290);

/// What a fault does to the events of a watch, from the revision `from` on.
#[derive(Clone)]
pub(crate) enum Disruption {
    /// The events wait until `until`. `merge` names an object whose second event ends the wait, and
    /// the step that may cause that event.
    Lag {
        from: u64,
        until: Duration,
        merge: Option<(String, usize)>,
    },
    /// The events are lost, and the watch ends with 410, as it does when the server's history has
    /// been compacted.
    Cut { from: u64 },
}

/// The engine's end of a watch.
pub(crate) struct Watch {
    pub request: RequestSummary,
    /// What the watch selects, as [`RequestSummary::selection`] gives it.
    pub selection: String,
    /// Events that have come and are not yet delivered, a line each.
    pub queue: VecDeque<Bytes>,
    pub disruption: Option<Disruption>,
    upstream: Option<Body>,
    partial: BytesMut,
    sender: mpsc::UnboundedSender<Bytes>,
}

impl Watch {
    /// Returns the engine's and the operator's end of a watch. With `keeps_time`, the latter
    /// applies the watch's timeout.
    pub fn open(
        request: RequestSummary,
        selection: String,
        upstream: Body,
        keeps_time: bool,
    ) -> (Self, Body) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let seconds = request
            .parameter("timeoutSeconds")
            .and_then(|seconds| seconds.parse::<u32>().ok());
        let timeout = seconds
            .filter(|&seconds| keeps_time && seconds > 0)
            .map(|s| Duration::from_secs(s.into()));
        let renewable =
            timeout >= Some(USUAL_TIMEOUT) && request.parameter("allowWatchBookmarks").is_some();
        let start = request.parameter("resourceVersion");
        let events = Events {
            receiver,
            timeout,
            timer: None,
            renewable,
            start,
            last: None,
            bookmark: None,
        };
        (
            Self {
                request,
                selection,
                queue: VecDeque::new(),
                disruption: None,
                upstream: Some(upstream),
                partial: BytesMut::new(),
                sender,
            },
            events.boxed_unsync(),
        )
    }

    /// Takes what the cluster has sent. Returns how many events that added to the queue.
    pub fn receive(&mut self, waker: &Waker) -> usize {
        let before = self.queue.len();
        while let Some(upstream) = &mut self.upstream {
            match Pin::new(upstream).poll_frame(&mut Context::from_waker(waker)) {
                Poll::Pending => break,
                Poll::Ready(Some(Ok(frame))) => self.split(frame.into_data().unwrap_or_default()),
                Poll::Ready(_) => self.upstream = None,
            }
        }
        self.queue.len() - before
    }

    fn split(&mut self, mut data: Bytes) {
        while let Some(end) = std::io::BufRead::skip_until(&mut &data[..], b'\n')
            .ok()
            .filter(|&length| data[..length].ends_with(b"\n"))
        {
            let line = data.split_to(end);
            if self.partial.is_empty() {
                self.queue.push_back(line);
            } else {
                self.partial.extend_from_slice(&line);
                self.queue.push_back(self.partial.split().freeze());
            }
        }
        self.partial.extend_from_slice(&data);
    }

    /// Sends the operator the events that no disruption holds back. Returns whether there were any.
    pub fn deliver(&mut self, now: Duration) -> bool {
        let before = |from: u64| {
            let hindered = |line: &Bytes| {
                WatchEvent::parse(line).is_some_and(|event| event.revision() >= from)
            };
            self.queue
                .iter()
                .position(hindered)
                .unwrap_or(self.queue.len())
        };
        let mut count = usize::MAX;
        match self.disruption.take() {
            Some(Disruption::Cut { from }) => {
                self.queue.truncate(before(from));
                let status = Status::expired("too old resource version").to_json();
                self.queue
                    .push_back(line(&json!({"type": "ERROR", "object": status})));
                self.upstream = None;
            }
            Some(Disruption::Lag { from, until, merge }) if now < until => {
                let free = before(from);
                if !merge
                    .as_ref()
                    .is_some_and(|(object, _)| self.merge(free, object))
                {
                    count = free;
                    self.disruption = Some(Disruption::Lag { from, until, merge });
                }
            }
            _ => {}
        }
        let count = count.min(self.queue.len());
        self.queue
            .drain(..count)
            .for_each(|line| drop(self.sender.send(line)));
        count > 0
    }

    /// Replaces an object's events from `start` on by the one that a fresh list would imply, if
    /// there are several.
    fn merge(&mut self, start: usize, object: &str) -> bool {
        let about = |index: usize| {
            WatchEvent::parse(&self.queue[index]).filter(|event| event.key() == object)
        };
        let events: Vec<_> = (start..self.queue.len())
            .filter_map(|index| Some((index, about(index)?.kind)))
            .collect();
        let [(_, first), .., (end, last)] = events.as_slice() else {
            return false;
        };
        let mut merged = json::parse(&self.queue[*end]).unwrap_or_default();
        merged["type"] = match (first == "ADDED", last == "DELETED") {
            (true, true) => Value::Null,
            (true, false) => "ADDED".into(),
            (false, true) => "DELETED".into(),
            (false, false) => "MODIFIED".into(),
        };
        self.queue[*end] = line(&merged);
        let kept = usize::from(!merged["type"].is_null());
        events
            .iter()
            .rev()
            .skip(kept)
            .for_each(|(index, _)| drop(self.queue.remove(*index)));
        true
    }

    /// When the delayed events are due, if the watch lags.
    pub fn due(&self) -> Option<Duration> {
        if let Some(Disruption::Lag { until, .. }) = &self.disruption {
            Some(*until)
        } else {
            None
        }
    }

    pub fn is_over(&self) -> bool {
        self.sender.is_closed() || (self.upstream.is_none() && self.queue.is_empty())
    }
}

pub(crate) fn line(event: &Value) -> Bytes {
    format!("{event}\n").into()
}

/// What identifies a watch event.
#[derive(Deserialize)]
pub(crate) struct WatchEvent {
    #[serde(rename = "type")]
    pub kind: String,
    pub object: EventObject,
}

#[derive(Deserialize)]
pub(crate) struct EventObject {
    pub metadata: EventMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct EventMetadata {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
}

impl WatchEvent {
    /// Parses a line of a watch. Returns `None` for a bookmark or an error.
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(line)
            .ok()
            .filter(|event| !event.object.metadata.name.is_empty())
    }

    pub fn revision(&self) -> u64 {
        self.object
            .metadata
            .resource_version
            .parse()
            .unwrap_or_default()
    }

    pub fn key(&self) -> String {
        format!(
            "{}/{}",
            self.object.metadata.namespace, self.object.metadata.name
        )
    }
}

/// The operator's end of a watch.
///
/// On virtual time, a watch with the usual timeout is kept open by a bookmark where a server would
/// end it. Otherwise a scenario that lets a week pass would spend its time on two thousand
/// reconnects for each watch.
struct Events {
    receiver: mpsc::UnboundedReceiver<Bytes>,
    timeout: Option<Duration>,
    timer: Option<Pin<Box<Sleep>>>,
    renewable: bool,
    /// The resourceVersion that the watch started from.
    start: Option<String>,
    last: Option<Bytes>,
    bookmark: Option<Bytes>,
}

impl Events {
    fn bookmark(&mut self) -> Option<Bytes> {
        if self.bookmark.is_none() && self.renewable {
            let last = self
                .last
                .as_deref()
                .and_then(json::parse)
                .unwrap_or_default();
            let version = last["object"]["metadata"]["resourceVersion"]
                .as_str()
                .or(self.start.as_deref())?;
            let object = json!({"apiVersion": "v1", "kind": "Bookmark", "metadata": {"resourceVersion": version}});
            self.bookmark = Some(line(&json!({"type": "BOOKMARK", "object": object})));
        }
        self.bookmark.clone()
    }
}

impl http_body::Body for Events {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        if let Poll::Ready(line) = this.receiver.poll_recv(context) {
            this.last = line.clone();
            this.bookmark = None;
            return Poll::Ready(line.map(|line| Ok(Frame::data(line))));
        }
        let Some(timeout) = this.timeout else {
            return Poll::Pending;
        };
        let timer = this
            .timer
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(timeout)));
        std::task::ready!(timer.as_mut().poll(context));
        timer.as_mut().reset(Instant::now() + timeout);
        Poll::Ready(this.bookmark().map(|line| Ok(Frame::data(line))))
    }
}
