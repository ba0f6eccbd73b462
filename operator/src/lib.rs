//! Five Kubernetes controllers that keep data safe under crashes and stale caches.
//!
//! The operator receives its client and everything outside the cluster from its caller:
//!
//! ```no_run
//! use understudy_operator::{Operator, Services, Settings};
//!
//! # async fn run(client: kube::Client) {
//! Operator::new(client, Settings::default(), Services::real()).run().await;
//! # }
//! ```

#![allow(
    clippy::duplicated_attributes,
    reason = "it takes two printer columns of one type for a repeat"
)]

mod deletion;
mod election;
mod etcd_cluster;
mod installed;
mod kit;
mod metrics;
mod operator;
pub mod outside;
mod postgres;
mod restore;
mod scylla;
mod settings;
mod store;
mod upgrade_backup;

pub use election::Election;
pub use installed::crds;
pub use operator::Operator;
pub use outside::Services;
pub use restore::BackupEndpoint;
pub use scylla::sidecar;
pub use settings::{ControllerName, Settings};

/// The manifest of the role that the operator is deployed with.
pub const ROLE: &str = include_str!("../deploy/rbac.yaml");
