//! Runs and explores YAML scenarios against a Kubernetes operator, on a fake API and on virtual
//! time.
//!
//! A [`Harness`] starts your operator with a [`World`], which holds its client, clock and settings.
//! [`assert`](Harness::assert) replays scenario files, and [`explore`](Harness::explore) replays
//! them again under every crash, error and stale watch that they can meet.
//!
//! ```
//! use k8s_openapi::api::core::v1::ConfigMap;
//! use understudy_harness::Harness;
//!
//! /// An operator that makes sure of one ConfigMap.
//! async fn run(client: kube::Client) {
//!     let configs = kube::Api::<ConfigMap>::default_namespaced(client);
//!     let mut config = ConfigMap::default();
//!     config.metadata.name = Some("a".into());
//!     while configs.get("a").await.is_err() && configs.create(&Default::default(), &config).await.is_err() {
//!         tokio::time::sleep(std::time::Duration::from_secs(5)).await;
//!     }
//! }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("config.yaml");
//! std::fs::write(&path, "{description: The config is made., steps: [{expect: configmap/a}]}")?;
//! Harness::new(|world| run(world.client())).explore(&path);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A [`StandIn`] plays an outside system that keeps state. A [`Stage`] is for tests without YAML.
#![cfg_attr(
    not(feature = "internal"),
    allow(
        dead_code,
        unused_imports,
        reason = "some parts serve only the `understudy` command"
    )
)]

// Each module imports only those above it.
mod model;

mod scenario;

mod snapshot;

mod system;

mod install;

mod operator;

mod cluster;

mod services;

mod job;

mod engine;

mod play;

mod explore;

mod report;

mod suite;

mod api;

#[cfg(feature = "internal")]
pub mod internal;

#[cfg(feature = "test-runner")]
pub use api::TestRunner;
pub use api::{Exit, Harness, Stage, manifests};
pub use model::{
    Body, BoxError, Change, Fault, WallClock,
    stand_in::{Call, CallError, Description, StandIn, Trouble},
};
pub use operator::{Random, Service, Transport, World};
