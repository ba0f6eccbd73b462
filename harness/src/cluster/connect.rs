//! From the value of `--cluster` to a real cluster that is ready for runs.

use std::{
    io::Write,
    path::Path,
    sync::{Arc, Once, Weak},
};

use parking_lot::Mutex;
use tokio::signal::unix::{SignalKind, signal};

use super::Provider;
#[cfg(feature = "kube")]
use super::{kubeconfig, real::RealCluster};
use crate::system::{io, leftovers, undo::shut_down};

/// How to get and use a real cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// The node image for kind.
    #[cfg_attr(not(feature = "kind"), allow(dead_code))]
    pub image: Option<String>,
    /// Whether to go on although the cluster holds others' objects of the kinds under test.
    pub shared: bool,
}

/// The cluster that `--cluster` names: `fake` (which is `None`), `kind`, or a kubeconfig file.
/// Dropping it removes all that it made.
#[cfg(feature = "kube")]
pub(crate) fn connect(
    choice: &str,
    settings: &Settings,
) -> Result<Option<Arc<dyn Provider>>, String> {
    let cluster = match choice {
        "fake" => return Ok(None),
        "kind" => start_kind(settings)?,
        file => RealCluster::connect(kubeconfig::read(Path::new(file))?, settings.shared, None)
            .map_err(|cause| format!("the cluster of {file} cannot be used: {cause}"))?,
    };
    Ok(Some(Arc::new(cluster)))
}

#[cfg(not(feature = "kube"))]
pub(crate) fn connect(choice: &str, _: &Settings) -> Result<Option<Arc<dyn Provider>>, String> {
    match choice {
        "fake" => Ok(None),
        _ => Err(
            "this build cannot use a real cluster: enable the `kube` feature of \
            understudy-harness, or run the operator's binary with `understudy run --cluster`"
                .into(),
        ),
    }
}

#[cfg(feature = "kind")]
fn start_kind(settings: &Settings) -> Result<RealCluster, String> {
    let (kubeconfig, container) = super::kind::start(
        settings
            .image
            .as_deref()
            .unwrap_or(super::kind::DEFAULT_IMAGE),
    )?;
    RealCluster::connect(kubeconfig, false, Some(container))
        .map_err(|cause| format!("kind cannot be used: {cause}"))
}

#[cfg(all(feature = "kube", not(feature = "kind")))]
fn start_kind(_: &Settings) -> Result<RealCluster, String> {
    Err("this build cannot start kind: enable the `kind` feature".into())
}

/// Connects to a cluster for tests, which share one and have no `main` to clean up in.
///
/// A kubeconfig's cluster is cleaned up whenever no test is using it. kind's container ends with
/// the process.
pub(crate) fn connect_for_tests(choice: &str) -> Result<Option<Arc<dyn Provider>>, String> {
    static IN_USE: Mutex<Option<Weak<dyn Provider>>> = Mutex::new(None);
    static KEPT: Mutex<Option<Result<Arc<dyn Provider>, String>>> = Mutex::new(None);
    let mut in_use = IN_USE.lock();
    if let Some(known) = in_use
        .as_ref()
        .and_then(Weak::upgrade)
        .map(Ok)
        .or_else(|| KEPT.lock().clone())
    {
        return known.map(Some);
    }
    if choice != "fake" {
        clean_up_on_signals();
    }
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let shared =
        variable("UNDERSTUDY_SHARED_CLUSTER").is_some_and(|value| value != "0" && value != "false");
    let cluster = connect(
        choice,
        &Settings {
            image: variable("UNDERSTUDY_KIND_IMAGE"),
            shared,
        },
    );
    *in_use = cluster.iter().flatten().next().map(Arc::downgrade);
    if choice == "kind" {
        *KEPT.lock() = cluster.clone().transpose();
    }
    cluster
}

fn clean_up_on_signals() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let _inside = io::runtime().enter();
        let [Ok(mut interrupts), Ok(mut terminations)] =
            [SignalKind::interrupt(), SignalKind::terminate()].map(signal)
        else {
            return;
        };
        tokio::spawn(async move {
            let mut next_signal = async || {
                tokio::select! {
                    _ = interrupts.recv() => SignalKind::interrupt(),
                    _ = terminations.recv() => SignalKind::terminate(),
                }
            };
            let first = next_signal().await;
            tokio::select! {
                _ = tokio::task::spawn_blocking(shut_down) => {}
                _ = next_signal() => {}
            }
            // libtest would hide `eprintln!`.
            leftovers::take_all()
                .inspect(|message| drop(writeln!(std::io::stderr(), "error: {message}")));
            std::process::exit(128 + first.as_raw_value());
        });
    });
}
