//! Reading a request: its options, its media types and its body.

pub(crate) mod body;
pub(crate) mod media;
pub(crate) mod options;

use std::cell::RefCell;

use http::{HeaderMap, Method};

use crate::cluster::Cluster;
use crate::meta::query::Query;
use crate::meta::request_info::RequestInfo;
use crate::meta::user::User;

/// An authenticated request.
pub(crate) struct Call<'a> {
    pub cluster: &'a Cluster,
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
        self.headers
            .get(name)
            .and_then(|value| str::from_utf8(value.as_bytes()).ok())
            .unwrap_or_default()
    }
}
