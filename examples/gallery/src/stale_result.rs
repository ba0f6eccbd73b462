//! The result of an earlier run is accepted.
//!
//! A pod must check each version before the app is ready. The last version's pod has succeeded
//! already.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use crate::kit::{App, Cluster, Result, ensure, remove};

/// Uses one name for every version's pod, and counts on having deleted the last.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().version == app.spec.version {
        return check(&app, &cluster, "check").await;
    }
    cluster
        .set_status(
            &app,
            json!({"phase": "Checking", "version": app.spec.version}),
        )
        .await?;
    remove(&cluster.pods, &format!("{}-check", app.name_any())).await
}

/// Puts the version in the pod's name.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    if app.state().version == app.spec.version {
        return check(&app, &cluster, &format!("check-{}", app.spec.version)).await;
    }
    cluster
        .set_status(
            &app,
            json!({"phase": "Checking", "version": app.spec.version}),
        )
        .await
        .map(drop)
}

async fn check(app: &App, cluster: &Cluster, suffix: &str) -> Result {
    if app.state().phase == "Ready" {
        return Ok(());
    }
    let mut metadata = app.child(suffix);
    metadata["labels"] = json!({"version": app.spec.version});
    let spec =
        json!({"restartPolicy": "Never", "containers": [{"name": "check", "image": "check:1"}]});
    let pod = ensure(&cluster.pods, json!({"metadata": metadata, "spec": spec})).await?;
    if pod.status.and_then(|status| status.phase).as_deref() == Some("Succeeded") {
        cluster.set_status(app, json!({"phase": "Ready"})).await?;
    }
    Ok(())
}
