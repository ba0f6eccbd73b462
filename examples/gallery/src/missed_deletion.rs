//! A clean-up is skipped because the deletion was never observed.
//!
//! A watch that is cut lists again, and a list does not say what has gone.

use std::time::Duration;

use futures::StreamExt;
use kube::{
    ResourceExt,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde_json::json;

pub use crate::early_finalizer::repaired;
use crate::kit::{App, Cluster, Result, ensure, remove};

/// Acts on each event until it succeeds, but has no finalizer. Its twin keeps the app until the
/// record is gone.
pub async fn flawed(cluster: Cluster) {
    let mut events = watcher(cluster.apps.clone(), Default::default())
        .default_backoff()
        .boxed();
    while let Some(event) = events.next().await {
        while let Ok(event) = &event
            && handle(event, &cluster).await.is_err()
        {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

async fn handle(event: &Event<App>, cluster: &Cluster) -> Result {
    match event {
        Event::Apply(app) | Event::InitApply(app) => ensure(
            &cluster.configs,
            json!({"metadata": {"name": app.name_any()}}),
        )
        .await
        .map(drop),
        Event::Delete(app) => remove(&cluster.configs, &app.name_any()).await,
        Event::Init | Event::InitDone => Ok(()),
    }
}
