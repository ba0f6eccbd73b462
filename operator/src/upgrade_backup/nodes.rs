//! Which node takes the backup: the first with a healthy member, after the one that failed last.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::json;

use super::decide;
use super::pod::{self, NAMESPACE};
use super::reconcile::Reconcile;
use crate::kit::{Error, Result, pods};
use crate::outside::etcd::{self, within};

const ETCD_PODS: &str = "app=etcd";
const LAST_FAILED_NODE: &str = "understudy.dev/last-failed-backup-node";
/// How many reconciles in a row may fail before the backup goes on without the record of the last
/// failed node.
const MOST_FAILURES: u32 = 8;
const ETCD_TIME_LIMIT: Duration = Duration::from_secs(15);

impl Reconcile {
    /// The etcd pod on the node that is to take the backup.
    pub(super) async fn healthy_member(&self) -> Result<Pod> {
        let etcd_pods = self.context.kube.list(NAMESPACE, ETCD_PODS).await?;
        let candidates =
            decide::candidates(etcd_pods, self.unless_lasting(self.last_failed_node())?);
        let cluster = etcd::Cluster {
            namespace: NAMESPACE.into(),
            name: None,
            endpoints: candidates
                .iter()
                .filter(|pod| pods::is_running(pod))
                .filter_map(client_url)
                .collect(),
            credentials: Some(etcd::Credentials::OpenShift),
        };
        let mut lookups = Vec::new();
        for candidate in candidates {
            let node = pod::node(&candidate);
            let health = async {
                let member =
                    within(ETCD_TIME_LIMIT, self.members.find_member(&cluster, node)).await?;
                within(ETCD_TIME_LIMIT, self.members.is_healthy(&cluster, &member)).await
            };
            match health.await {
                Ok(true) => return Ok(candidate),
                Ok(false) => {}
                Err(error) => lookups.push(format!("node {node}: {error}")),
            }
        }
        Err(decide::no_node(&lookups))
    }

    /// Ignores a lasting failure to read or write the record of the last failed node. The record
    /// only makes the nodes take turns, so the backup can go on without it.
    pub(super) fn unless_lasting<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        if self.failures < MOST_FAILURES {
            outcome
        } else {
            Ok(outcome.unwrap_or_default())
        }
    }

    pub(super) fn last_failed_node(&self) -> Result<Option<&str>> {
        let etcd = self.etcd.as_ref().map_err(Error::clone)?.as_ref();
        Ok(etcd
            .and_then(|etcd| etcd.annotations().get(LAST_FAILED_NODE))
            .map(String::as_str))
    }

    pub(super) async fn record_node(&self, node: &str) -> Result<()> {
        if let (true, Ok(Some(etcd))) = (self.last_failed_node()? != Some(node), &self.etcd) {
            self.context
                .kube
                .patch(
                    etcd,
                    json!({"metadata": {"annotations": {LAST_FAILED_NODE: node}}}),
                )
                .await?;
        }
        Ok(())
    }
}

fn client_url(pod: &Pod) -> Option<String> {
    let ip: IpAddr = pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?;
    Some(format!("https://{}", SocketAddr::new(ip, 2379)))
}
