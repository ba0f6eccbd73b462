//! From an HTTP request to its answer. [`router::answer`] is the way in.

pub(crate) mod body;
mod discovery;
mod openapi;
pub(crate) mod pipeline;
mod request;
pub(crate) mod respond;
pub(crate) mod router;
mod watch;
