//! The finalizer is removed before its clean-up.
//!
//! Once the finalizer is gone so is the app, and nothing is left to say that its record must go
//! too.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use crate::kit::{App, Cluster, Result, ensure, remove};

/// Lets the app go, then cleans up.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if !app.is_deleting() {
        return register(&app, &cluster).await;
    }
    cluster.set_finalizer(&app, false).await?;
    remove(&cluster.configs, &app.name_any()).await
}

/// Cleans up, then lets the app go.
pub async fn repaired(cached: Arc<App>, cluster: Cluster) -> Result {
    let Some(app) = cluster.apps.get_opt(&cached.name_any()).await? else {
        return Ok(());
    };
    if !app.is_deleting() {
        return register(&app, &cluster).await;
    }
    remove(&cluster.configs, &app.name_any()).await?;
    cluster.set_finalizer(&app, false).await
}

/// The record has no owner, like anything that lives outside the cluster.
async fn register(app: &App, cluster: &Cluster) -> Result {
    cluster.set_finalizer(app, true).await?;
    ensure(
        &cluster.configs,
        json!({"metadata": {"name": app.name_any()}}),
    )
    .await
    .map(drop)
}
