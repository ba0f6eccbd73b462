//! Reading a request: what its URL asks for, its options, its media types and its body.

pub(crate) mod body;
mod info;
pub(crate) mod media;
pub(crate) mod options;
mod query;

use std::cell::RefCell;

use http::{HeaderMap, Method};
pub use info::RequestInfo;
pub(crate) use query::Query;

use crate::{ApiServer, User};

/// The largest body that the server reads.
pub(crate) const BODY_LIMIT: usize = 3 << 20;

/// An authenticated request.
pub(crate) struct Call<'a> {
    pub server: &'a ApiServer,
    pub user: &'a User,
    pub method: &'a Method,
    pub info: &'a RequestInfo,
    pub query: &'a Query<'a>,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    pub warnings: &'a RefCell<Vec<String>>,
}

impl Call<'_> {
    /// A header's first value, or the empty string.
    pub fn header(&self, name: http::HeaderName) -> &str {
        self.headers.get(name).and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
    }
}
