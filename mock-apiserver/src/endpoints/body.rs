//! Response bodies.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

use crate::endpoints::watch::Watch;

/// The body of a response: complete, or the stream of a watch, with one event in each frame.
pub struct Body(Content);

enum Content {
    Whole(Bytes),
    Watch(Box<Watch>),
}

impl Body {
    /// The whole body, unless it is a watch.
    pub fn bytes(&self) -> Option<&Bytes> {
        match &self.0 {
            Content::Whole(bytes) => Some(bytes),
            Content::Watch(_) => None,
        }
    }

    /// Makes a watch call its conversion webhook on another thread than the one that polls it.
    pub(crate) fn never_blocking(mut self) -> Self {
        if let Content::Watch(watch) = &mut self.0 {
            watch.blocks = false;
        }
        self
    }

    pub(crate) fn whole(bytes: impl Into<Bytes>) -> Self {
        Self(Content::Whole(bytes.into()))
    }

    pub(crate) fn watch(watch: Watch) -> Self {
        Self(Content::Watch(Box::new(watch)))
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut self.0 {
            Content::Whole(bytes) => {
                Poll::Ready((!bytes.is_empty()).then(|| std::mem::take(bytes)))
            }
            Content::Watch(watch) => watch.poll_event(cx),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        self.bytes().is_some_and(Bytes::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        self.bytes().map_or_else(SizeHint::default, |bytes| {
            SizeHint::with_exact(bytes.len() as u64)
        })
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes() {
            Some(bytes) => bytes.fmt(f),
            None => f.write_str("<watch>"),
        }
    }
}
