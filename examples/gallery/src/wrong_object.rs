//! A status lands on another object of the same name.
//!
//! The app was deleted and made again while the controller worked, and the new one is called ready
//! with no config.

use std::sync::Arc;

use kube::{ResourceExt, api::Patch};
use serde_json::json;

use crate::kit::{App, Cluster, Result, ensure};

/// Writes the status by name alone.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().phase != "Ready" {
        configure(&app, &cluster).await?;
        let patch = Patch::Merge(json!({"status": {"phase": "Ready"}}));
        cluster
            .apps
            .patch_status(&app.name_any(), &Default::default(), &patch)
            .await?;
    }
    Ok(())
}

/// Names the resourceVersion that it read, so the write fails on any other object.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().phase != "Ready" {
        configure(&app, &cluster).await?;
        cluster.set_status(&app, json!({"phase": "Ready"})).await?;
    }
    Ok(())
}

async fn configure(app: &App, cluster: &Cluster) -> Result {
    ensure(
        &cluster.configs,
        json!({"metadata": app.child(&app.uid().unwrap_or_default())}),
    )
    .await
    .map(drop)
}
