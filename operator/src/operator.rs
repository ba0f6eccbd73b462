//! Starts the chosen controllers.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all};

use crate::installed::Installed;
use crate::kit::{Context, Kube};
use crate::{ControllerName, Services, Settings};

/// The operator, ready to run.
#[derive(Clone)]
pub struct Operator {
    context: Context,
}

impl Operator {
    /// Sends nothing until [`run`](Self::run) is polled.
    pub fn new(client: kube::Client, settings: Settings, services: Services) -> Self {
        let context = Context {
            kube: Kube::new(client),
            settings: Arc::new(settings),
            services: Arc::new(services),
            metrics: Arc::default(),
        };
        Self { context }
    }

    /// Runs the controllers until the future is dropped, which is safe at any point: progress is
    /// kept in the cluster.
    pub async fn run(self) {
        let chosen = self.context.settings.controllers.iter();
        join_all(chosen.map(|name| start(*name, self.context.clone()))).await;
    }

    /// As [`run`](Self::run), but each controller runs only while the cluster has its CRDs.
    pub async fn run_where_installed(self) {
        let context = &self.context;
        let follow = |name: ControllerName| async move {
            let installed = Installed::new(name, context.kube.clone());
            loop {
                installed.becomes(true).await;
                tracing::info!(controller = ?name, "starting, as its CRDs exist");
                tokio::select! {
                    () = start(name, context.clone()) => return,
                    () = installed.becomes(false) => tracing::info!(controller = ?name, "stopped, as its CRDs are gone"),
                }
            }
        };
        join_all(context.settings.controllers.iter().copied().map(follow)).await;
    }

    /// The HTTP service from which seed pods fetch backups. The setting `backupEndpoint` tells them
    /// where it is.
    pub fn backup_endpoint(&self) -> crate::BackupEndpoint {
        crate::BackupEndpoint::new(self.context.clone())
    }

    /// The controllers' metrics in the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        self.context.metrics.render()
    }
}

fn start(name: ControllerName, context: Context) -> BoxFuture<'static, ()> {
    match name {
        ControllerName::Restore => Box::pin(crate::restore::run(context)),
        ControllerName::EtcdCluster => Box::pin(crate::etcd_cluster::run(context)),
        ControllerName::UpgradeBackup => Box::pin(crate::upgrade_backup::run(context)),
        ControllerName::MemberReplacement => Box::pin(crate::scylla::run(context)),
        ControllerName::ClusterLifecycle => Box::pin(crate::postgres::run(context)),
        ControllerName::Deletion => Box::pin(crate::deletion::run(context)),
    }
}
