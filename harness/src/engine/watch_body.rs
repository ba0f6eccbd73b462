//! The operator's end of a watch, and its timeout.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use http_body::Frame;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc,
    time::{Instant, Sleep},
};

use crate::{
    model::{BoxError, RequestSummary, json},
    scenario::Kind,
};

/// The watch timeout that kube-rs asks for by default. client-go's is longer.
const USUAL_TIMEOUT: Duration = Duration::from_secs(290);

/// The timeout that a watch asks for.
///
/// On virtual time, a watch with the usual timeout is kept open by a bookmark where a server would
/// end it. Otherwise a scenario that lets a week pass would spend its time on two thousand
/// reconnects for each watch.
pub(super) struct Timeout {
    pub after: Duration,
    /// The object of a bookmark, at the watch's first resourceVersion, if one may renew the watch.
    bookmark: Option<Value>,
}

impl Timeout {
    pub fn of(request: &RequestSummary, kind: Option<&Kind>) -> Option<Self> {
        let seconds: u32 = request.parameter("timeoutSeconds")?.parse().ok()?;
        let after = Duration::from_secs(seconds.into());
        let allows_bookmarks = request
            .parameter("allowWatchBookmarks")
            .is_some_and(|allows| !allows.eq_ignore_ascii_case("false"));
        let bookmark = (after >= USUAL_TIMEOUT && allows_bookmarks).then(|| {
            let group = &request.group;
            let api_version = format!("{group}/{}", request.version);
            json!({
                "apiVersion": api_version.trim_start_matches('/'),
                "kind": kind.map_or("Bookmark", |kind| &kind.kind),
                "metadata": {"resourceVersion": request.parameter("resourceVersion")},
            })
        });
        (seconds > 0).then_some(Self { after, bookmark })
    }

    pub fn is_renewable(&self) -> bool {
        self.bookmark.is_some()
    }
}

/// What the engine sends to the operator's end of a watch.
pub(super) enum Message {
    /// One line of the watch.
    Event(Bytes),
    TimedOut,
}

pub(super) struct WatchBody {
    receiver: mpsc::UnboundedReceiver<Message>,
    timeout: Option<Timeout>,
    /// Whether the timeout is measured here, on the runtime that polls this body.
    keeps_time: bool,
    timer: Option<Pin<Box<Sleep>>>,
    last: Option<Bytes>,
    /// The bookmark that follows `last`, once it has been made.
    bookmark: Option<Bytes>,
}

impl WatchBody {
    pub fn new(
        receiver: mpsc::UnboundedReceiver<Message>,
        timeout: Option<Timeout>,
        keeps_time: bool,
    ) -> Self {
        Self {
            receiver,
            timeout,
            keeps_time,
            timer: None,
            last: None,
            bookmark: None,
        }
    }

    /// The line that renews the watch, or `None` if it must end.
    fn bookmark(&mut self) -> Option<Bytes> {
        if self.bookmark.is_none() {
            let mut object = self.timeout.as_ref()?.bookmark.clone()?;
            if let Some(last) = self.last.as_deref().and_then(json::parse) {
                object["metadata"]["resourceVersion"] =
                    last["object"]["metadata"]["resourceVersion"].clone();
            }
            object["metadata"]["resourceVersion"].as_str()?;
            self.bookmark = Some(line("BOOKMARK", &object));
        }
        self.bookmark.clone()
    }

    fn poll_timer(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some(timeout) = self.timeout.as_ref().filter(|_| self.keeps_time) else {
            return Poll::Pending;
        };
        let timer = self
            .timer
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(timeout.after)));
        ready!(timer.as_mut().poll(context));
        timer.as_mut().reset(Instant::now() + timeout.after);
        Poll::Ready(())
    }
}

impl http_body::Body for WatchBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        let line = match this.receiver.poll_recv(context) {
            Poll::Ready(None) => None,
            Poll::Ready(Some(Message::Event(line))) => {
                this.bookmark = None;
                Some(this.last.insert(line).clone())
            }
            Poll::Ready(Some(Message::TimedOut)) => this.bookmark(),
            Poll::Pending => {
                ready!(this.poll_timer(context));
                this.bookmark()
            }
        };
        Poll::Ready(line.map(|line| Ok(Frame::data(line))))
    }
}

/// An event as the real server writes it, with its type first.
pub(super) fn line(kind: &str, object: &Value) -> Bytes {
    format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n").into()
}
