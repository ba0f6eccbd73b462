//! The status says done too early.
//!
//! The next reconcile believes it, and the work is never finished.

use std::sync::Arc;

use serde_json::json;

use crate::kit::{App, Cluster, Result, ensure};

/// Reports, then works.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().phase != "Ready" {
        cluster.set_status(&app, json!({"phase": "Ready"})).await?;
        ensure(&cluster.configs, json!({"metadata": app.child("config")})).await?;
    }
    Ok(())
}

/// Works, then reports.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().phase != "Ready" {
        ensure(&cluster.configs, json!({"metadata": app.child("config")})).await?;
        cluster.set_status(&app, json!({"phase": "Ready"})).await?;
    }
    Ok(())
}
