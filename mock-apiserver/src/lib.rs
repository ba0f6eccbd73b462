#![doc = include_str!("../README.md")]

mod auth;
mod body;
mod bootstrap;
mod clock;
mod crd;
mod discovery;
mod fields;
mod json;
mod kinds;
mod openapi;
mod patch;
mod pipeline;
mod random;
mod registry;
mod request;
mod respond;
mod router;
mod selector;
mod server;
mod tls;
mod user;
mod watch;
mod webhook;

// For the harness, like `internal`.
#[doc(hidden)]
pub mod cel;
#[doc(hidden)]
pub mod controllers;
#[doc(hidden)]
pub mod error;
#[doc(hidden)]
pub mod resource;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod store;
#[doc(hidden)]
pub mod yaml;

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
    pub use crate::kinds::quantity::{Quantity, canonical as canonical_quantity};
    pub use crate::request::RequestInfo;
    pub use crate::resource::{Resource, split_api_version};
    pub use crate::selector::{FieldSelector, LabelSelector};
    pub use crate::server::{ControllerApi, Effects};
    pub use crate::store::{Change, Commit, Feed, Object};
}
