//! A child is made twice through `generateName`.
//!
//! If the name that the server drew never reaches the status, the next try cannot know that the
//! child exists.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use crate::kit::{App, Cluster, Result, create, ensure};

/// Lets the server name the child.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().note.is_empty() {
        let child = create(
            &cluster.configs,
            json!({"metadata": {"generateName": "child-"}}),
        )
        .await?;
        cluster
            .set_status(&app, json!({"phase": "Ready", "note": child.name_any()}))
            .await?;
    }
    Ok(())
}

/// Names the child after the app, so a second try finds the first.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().note.is_empty() {
        let child = ensure(&cluster.configs, json!({"metadata": app.child("child")})).await?;
        cluster
            .set_status(&app, json!({"phase": "Ready", "note": child.name_any()}))
            .await?;
    }
    Ok(())
}
