//! A claim is deleted by name, from a stale view.
//!
//! After a switch to a lagging API server, the cache shows the app as it was when it had no
//! storage.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::json;

use crate::kit::{App, Cluster, Result, ensure, remove};

/// Trusts its cache.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    if app.spec.storage {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        ensure(
            &cluster.claims,
            json!({"metadata": app.child("data"), "spec": spec}),
        )
        .await
        .map(drop)
    } else {
        remove(&cluster.claims, &format!("{}-data", app.name_any())).await
    }
}

/// Reads the app afresh before it acts.
pub async fn repaired(cached: Arc<App>, cluster: Cluster) -> Result {
    match cluster.apps.get_opt(&cached.name_any()).await? {
        Some(app) => flawed(Arc::new(app), cluster).await,
        None => Ok(()),
    }
}
