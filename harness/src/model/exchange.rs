//! A request together with its answer and its effect.

use std::sync::Arc;

use super::{Change, Fault, RequestSummary, election};

/// A request and what became of it.
#[derive(Clone)]
pub(crate) struct Exchange {
    pub request: Arc<RequestSummary>,
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub fault: Option<Fault>,
    /// What the request did to the object that it names.
    pub change: Option<Change>,
}

impl Exchange {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Whether the history keeps the exchange: a write, or a read that went wrong in a way that
    /// explains a failure.
    pub fn is_noteworthy(&self) -> bool {
        let trouble = self.fault.is_some() || self.code == 403 || !(200..500).contains(&self.code);
        trouble || (self.request.writes && !election::is_request(&self.request))
    }
}
