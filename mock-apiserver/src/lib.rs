#![doc = include_str!("../README.md")]
#![cfg_attr(
    not(feature = "internal"),
    allow(dead_code, unused_imports, reason = "`internal` is their only user")
)]

// The layers, from the bottom up. Each imports only those that are listed before it, and
// `ci/layers` finds any cycle.

// Statuses, JSON, names, quantities, selectors, users and the clock.
mod meta;

// What each kind's objects look like: decoding, patches and field ownership.
mod schema;

// Stored objects and their history.
mod store;

// What a kind's rules are, and the view of the cluster that they get.
mod strategy;

// The rules of the built-in kinds.
mod kinds;

// The rules of CustomResourceDefinitions and custom resources.
mod crd;

// The state of one cluster: its store, and the resources that it serves.
mod cluster;

// Authentication and RBAC.
mod auth;

// The client that calls webhooks.
mod webhook;

// Objects in other versions than the stored one.
mod conversion;

// Admission webhooks and validating policies.
mod admission;

// From an HTTP request to its answer.
mod endpoints;

// The cluster's own controllers, and stand-ins for its nodes.
mod controllers;

// The public handle, its builder and its listener.
mod server;

#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod internal;

pub use endpoints::body::Body;
pub use http::Method;
pub use jiff::Timestamp;
pub use meta::clock::Clock;
pub use meta::status::Status;
pub use meta::user::User;
pub use server::{ApiServer, Builder, Controllers, Listener};
