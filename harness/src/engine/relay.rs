//! Relays a watch from a cluster to the operator, so that the engine decides when events arrive.

use std::{
    collections::VecDeque,
    pin::Pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use http_body::Body as _;
use http_body_util::BodyExt;
use serde::Deserialize;
use tokio::sync::mpsc;
use understudy_apiserver::Status;

use super::{
    outbox::Outbox,
    watch_body::{Message, Timeout, WatchBody, line},
};
use crate::model::{Body, RequestSummary, json};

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
    sender: mpsc::UnboundedSender<Message>,
    /// The highest revision among the events that the outbox has had to order.
    revision: u64,
    /// The watch's timeout and when it next runs out, if the engine measures it.
    timer: Option<(Duration, Duration)>,
}

impl Watch {
    /// Returns the engine's and the operator's end of a watch. The engine measures the timeout from
    /// `timed_from`; without that, the operator's end does.
    pub(super) fn open(
        request: RequestSummary,
        selection: String,
        upstream: Body,
        timeout: Option<Timeout>,
        timed_from: Option<Duration>,
    ) -> (Self, Body) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let timer = timeout
            .as_ref()
            .zip(timed_from)
            .map(|(timeout, now)| (timeout.after, now + timeout.after));
        let events = WatchBody::new(receiver, timeout, timed_from.is_none());
        (
            Self {
                request,
                selection,
                queue: VecDeque::new(),
                disruption: None,
                upstream: Some(upstream),
                partial: BytesMut::new(),
                sender,
                revision: 0,
                timer,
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
    pub(super) fn deliver(&mut self, now: Duration, outbox: &mut Outbox) -> bool {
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
                self.queue.push_back(line("ERROR", &status));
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
        for line in self.queue.drain(..count) {
            let revision = || {
                let own = WatchEvent::parse(&line).map_or(0, |event| event.revision());
                self.revision = self.revision.max(own);
                self.revision
            };
            let sender = self.sender.clone();
            let event = Message::Event(line.clone());
            outbox.event(revision, move || drop(sender.send(event)));
        }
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
        let kind = match (first == "ADDED", last == "DELETED") {
            (true, true) => None,
            (true, false) => Some("ADDED"),
            (false, true) => Some("DELETED"),
            (false, false) => Some("MODIFIED"),
        };
        if let Some(kind) = kind {
            let event = json::parse(&self.queue[*end]).unwrap_or_default();
            self.queue[*end] = line(kind, &event["object"]);
        }
        let kept = usize::from(kind.is_some());
        events
            .iter()
            .rev()
            .skip(kept)
            .for_each(|(index, _)| drop(self.queue.remove(*index)));
        true
    }

    /// Tells the operator's end if its timeout has run out. Returns whether it has.
    pub(super) fn time_out(&mut self, now: Duration) -> bool {
        let Some((timeout, due)) = self.timer.as_mut().filter(|(_, due)| *due <= now) else {
            return false;
        };
        *due = now + *timeout;
        self.sender.send(Message::TimedOut).is_ok()
    }

    /// When the delayed events are due, if the watch lags, and when its timeout is.
    pub fn due(&self) -> impl Iterator<Item = Duration> {
        let lag = match &self.disruption {
            Some(Disruption::Lag { until, .. }) => Some(*until),
            _ => None,
        };
        lag.into_iter().chain(self.timer.map(|(_, due)| due))
    }

    pub fn is_over(&self) -> bool {
        self.sender.is_closed() || (self.upstream.is_none() && self.queue.is_empty())
    }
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
