//! The spec is lost between a delete and a create.
//!
//! A new version replaces the user's immutable config with a copy. In between, its content is in
//! memory alone.

use std::sync::Arc;

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::kit::{App, Cluster, Result, create, ensure, remove};

/// Deletes the config, then makes its copy.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    let Some(old) = cluster.configs.get_opt(&app.name_any()).await? else {
        return Ok(());
    };
    let data = old.data.unwrap_or_default();
    if data["version"] != app.spec.version {
        remove(&cluster.configs, &app.name_any()).await?;
        create(&cluster.configs, config(&app, &data["settings"])).await?;
    }
    Ok(())
}

/// Saves the content in the app's status first.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    let saved = app.state().note;
    match cluster
        .configs
        .get_opt(&app.name_any())
        .await?
        .and_then(|old| old.data)
    {
        Some(data) if data["version"] == app.spec.version => return Ok(()),
        Some(data) if data["settings"] != saved => {
            return cluster
                .set_status(&app, json!({"note": data["settings"]}))
                .await
                .map(drop);
        }
        Some(_) => remove(&cluster.configs, &app.name_any()).await?,
        None if saved.is_empty() => return Ok(()),
        None => {}
    }
    ensure(&cluster.configs, config(&app, &saved))
        .await
        .map(drop)
}

fn config(app: &App, settings: &str) -> Value {
    let data = json!({"version": app.spec.version, "settings": settings});
    json!({"metadata": {"name": app.name_any()}, "immutable": true, "data": data})
}
