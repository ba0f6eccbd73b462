//! A hot loop.
//!
//! Each failure is counted in the status, and each change of the status starts the next try at
//! once.

use std::sync::Arc;

use serde_json::json;

pub use crate::early_status::repaired;
use crate::kit::{App, Cluster, Result, create};

/// Takes "already exists" for a failure. Its twin accepts that, and leaves real failures to a
/// delayed retry.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().phase == "Ready" {
        return Ok(());
    }
    let status = match create(&cluster.configs, json!({"metadata": app.child("config")})).await {
        Ok(_) => json!({"phase": "Ready", "note": ""}),
        Err(_) => json!({"note": (app.state().note.parse().unwrap_or(0) + 1).to_string()}),
    };
    cluster.set_status(&app, status).await.map(drop)
}
