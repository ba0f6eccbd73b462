//! A write of a leader that has been replaced undoes its successor's work.
//!
//! The app's table is made empty, then loaded. Each turn reads the app afresh, so no cache is to
//! blame.

use std::sync::Arc;

use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};

use crate::kit::{App, Cluster, Result, ensure};

/// Applies the empty table over whatever is there, since only the leader writes.
pub async fn flawed(app: Arc<App>, cluster: Cluster) -> Result {
    let Some(app) = cluster.apps.get_opt(&app.name_any()).await? else {
        return Ok(());
    };
    if app.state().phase.is_empty() {
        let (manager, table) = (PatchParams::apply("gallery").force(), empty_table(&app));
        cluster
            .configs
            .patch(&table_name(&app), &manager, &Patch::Apply(table))
            .await?;
    }
    go_on(&app, &cluster).await
}

/// Creates the table, which the server refuses once there is one.
pub async fn repaired(app: Arc<App>, cluster: Cluster) -> Result {
    let Some(app) = cluster.apps.get_opt(&app.name_any()).await? else {
        return Ok(());
    };
    if app.state().phase.is_empty() {
        ensure(&cluster.configs, empty_table(&app)).await?;
    }
    go_on(&app, &cluster).await
}

fn table_name(app: &App) -> String {
    format!("{}-table", app.name_any())
}

fn empty_table(app: &App) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": app.child("table"), "data": {"rows": "none"}})
}

async fn go_on(app: &App, cluster: &Cluster) -> Result {
    let phase = match app.state().phase.as_str() {
        "" => "Loading",
        "Loading" => {
            let rows = Patch::Merge(json!({"data": {"rows": "loaded"}}));
            cluster
                .configs
                .patch(&table_name(app), &Default::default(), &rows)
                .await?;
            "Ready"
        }
        _ => return Ok(()),
    };
    let status = json!({"phase": phase});
    cluster.set_status(app, status).await.map(drop)
}
