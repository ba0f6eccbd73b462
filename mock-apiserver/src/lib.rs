//! A fake Kubernetes API server that is checked against the real one.
#![allow(dead_code)]

mod auth;
mod body;
mod bootstrap;
mod discovery;
mod json;
mod openapi;
mod pipeline;
mod random;
mod registry;
mod request;
mod respond;
mod router;
mod selector;
mod tls;
mod watch;
mod webhook;
#[doc(hidden)]
pub mod cel;
mod clock;
#[doc(hidden)]
pub mod controllers;
#[doc(hidden)]
pub mod crd;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod fields;
#[doc(hidden)]
pub mod kinds;
#[doc(hidden)]
pub mod patch;
#[doc(hidden)]
pub mod resource;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod schema;
mod server;
#[doc(hidden)]
pub mod store;
mod user;

pub use body::Body;
pub use clock::Clock;
#[doc(inline)]
pub use error::Status;
pub use http::Method;
pub use jiff::Timestamp;
pub use server::{ApiServer, Builder, Controllers, Listener};
pub use user::User;

/// What the harness needs and users do not. Not covered by semantic versioning.
#[doc(hidden)]
pub mod internal {
    pub use crate::clock::format_time;
    pub use crate::error::{FieldError, Qualified};
    pub use crate::resource::{Resource, split_api_version};
    pub use crate::request::RequestInfo;
    pub use crate::selector::{FieldSelector, LabelSelector};
    pub use crate::server::ControllerApi;
    pub use crate::store::{Change, Commit, Feed, Object};
}
#[doc(hidden)]
pub mod yaml;
