//! Runs and explores YAML scenarios against a Kubernetes operator, on a fake API and on virtual time.
//!
//! A [`Harness`] starts your operator with a [`World`], which holds its client, clock and settings.
//! [`assert`](Harness::assert) replays scenario files, and [`explore`](Harness::explore) replays them again under
//! every crash, error and stale watch that they can meet.
//!
//! ```
//! use k8s_openapi::api::core::v1::ConfigMap;
//! use understudy_harness::Harness;
//!
//! /// An operator that makes sure of one ConfigMap.
//! async fn run(client: kube::Client) {
//!     let (configs, mut config) = (kube::Api::<ConfigMap>::default_namespaced(client), ConfigMap::default());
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

mod access;
mod body;
mod election;
mod explore;
mod gate;
mod harness;
mod json;
mod logs;
mod memo;
mod panics;
mod real;
mod rig;
mod run;
mod secrets;
mod services;
mod shapes;
mod simulated;
mod snapshot;
mod stage;
mod stand_in;
mod supplied;
mod world;

// What the `understudy` command needs. None of it is covered by the crate's version.
#[doc(hidden)]
pub mod options;
#[doc(hidden)]
pub mod outcome;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod suite;

pub use body::{Body, BoxError};
pub use gate::Transport;
pub use harness::{Exit, Harness, manifests};
pub use stage::{Fault, Stage};
pub use stand_in::{Call, CallError, Change, Description, Service, StandIn, Trouble};
pub use world::{Random, WallClock, World};
