//! What all controllers share.
//!
//! A controller declares its [`Watches`] and gives them a reconcile function, which observes (from
//! a [`Cache`], or live through [`Kube`] before anything that cannot be undone), decides in a pure
//! function, and writes through [`Kube`], whose every write carries preconditions. A reconcile
//! keeps its progress in the cluster and never sleeps: it returns [`Next`].
//!
//! Every controller's folder has the same four parts: `mod.rs` declares the watches, `resource.rs`
//! defines the custom resource, `decide/` holds the pure functions, and `reconcile.rs` reads and
//! writes.

mod api;
mod cache;
pub(crate) mod conditions;
mod custom;
mod error;
mod events;
mod feed;
pub(crate) mod merge;
pub(crate) mod owner;
pub(crate) mod pods;
pub(crate) mod quantity;
mod raw;
mod retry;
#[cfg(test)]
pub(crate) mod testing;
mod unmodelled;
mod watches;
pub(crate) mod workload;

use std::sync::Arc;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

pub(crate) use self::api::{Deletion, Key, Kube, Object};
pub(crate) use self::cache::Cache;
pub(crate) use self::custom::{Custom, keep_unknown_fields};
pub(crate) use self::error::{Error, Result};
pub(crate) use self::events::Event;
pub(crate) use self::retry::{Next, Policy, retry_conflicts};
pub(crate) use self::unmodelled::{Opaque, Unmodelled};
pub(crate) use self::watches::{ReconcileRequest, Scope, Watches};
use crate::metrics::Metrics;
use crate::{Services, Settings};

/// What every reconcile can reach.
#[derive(Clone)]
pub(crate) struct Context {
    pub kube: Kube,
    pub settings: Arc<Settings>,
    pub services: Arc<Services>,
    pub metrics: Arc<Metrics>,
}

impl Context {
    pub(crate) fn now(&self) -> Timestamp {
        (self.services.clock)()
    }

    pub(crate) fn etcd(&self) -> Arc<dyn crate::outside::etcd::Etcd> {
        (self.services.etcd)(self.kube.client.clone())
    }
}

/// `time` as the API stores it: RFC 3339 in whole seconds.
pub(crate) fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of `data` in lower-case hexadecimal.
pub(crate) fn sha256(data: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(data))
}
