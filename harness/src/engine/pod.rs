//! Keeps the operator's pod in step with its cluster.

use std::sync::Arc;

use http::Method;
use serde_json::Value;

use super::{Engine, Flow, tracked::TrackedCluster};
use crate::{
    install::{Container, Pod, sandbox_obstacle},
    model::{
        Change,
        json::{self, items, meta},
        outcome::{FailureKind, Verdict},
    },
    operator::driver::{Ports, Program},
};

impl Engine<'_> {
    /// Makes the pods of a command that has manifests.
    pub(super) fn open_pods(&mut self) -> Flow {
        let Some(installation) = &self.job.wiring.installation else {
            return Ok(());
        };
        for object in &installation.objects {
            if object["kind"] == "Secret" {
                self.history.secrets.learn(object);
            } else if object["kind"] == "Namespace" {
                let name = meta(object, "name").to_owned();
                self.clusters[0].namespaces.insert(name);
            }
        }
        if matches!(self.job.wiring.program, Program::Command(_)) {
            let workload = &installation.workload;
            let path = format!("/api/v1/namespaces/{}/pods", workload.namespace());
            let pods = self.clusters[0].send(Method::GET, &path, None);
            let pods = pods.unwrap_or_default();
            let mut made = items(&pods["items"])
                .iter()
                .filter(|pod| workload.includes(pod));
            let first = made
                .next()
                .cloned()
                .unwrap_or_else(|| workload.unscheduled_pod());
            let others = (1..self.scenario.replicas).map(|index| {
                made.next().cloned().unwrap_or_else(|| {
                    let mut copy = first.clone();
                    let name = format!("{}-{}", meta(&first, "name"), index + 1);
                    copy["metadata"]["name"] = name.into();
                    copy
                })
            });
            let objects = [first.clone()].into_iter().chain(others);
            let pods = objects
                .map(|object| Pod::new(installation.clone(), object, &self.job.wiring.folder));
            let pods: Result<_, _> = pods.collect();
            self.pods = pods.map_err(|error| self.unstartable(&error.to_string()))?;
        }
        Ok(())
    }

    /// What the pod gives a life that starts now.
    pub(super) fn container(&mut self, replica: usize) -> Flow<Option<Arc<Container>>> {
        let Some(pod) = self.pods.get_mut(replica) else {
            return Ok(None);
        };
        let namespace = pod.installation.workload.namespace().to_owned();
        let container =
            pod.container(&|kind, name| find(&self.clusters[0], &namespace, kind, name));
        Ok(Some(Arc::new(
            container.map_err(|why| self.unstartable(&why))?,
        )))
    }

    /// Passes a change of the scenario's cluster on to the pod's volumes and to the webhooks' routes.
    pub(super) fn follow(&mut self, change: &Change) -> Flow {
        self.webhooks.observe(change);
        self.has_new_secrets |= change.kind() == "Secret";
        let Some(pod) = self.pods.first() else {
            return Ok(());
        };
        let namespace = meta(change.object(), "namespace");
        if !matches!(change.kind(), "Secret" | "ConfigMap")
            || !json::group(change.object()).is_empty()
            || namespace != pod.installation.workload.namespace()
        {
            return Ok(());
        }
        let refreshed = self.pods.iter_mut().try_for_each(|pod| {
            pod.refresh(&|kind, name| find(&self.clusters[0], namespace, kind, name))
        });
        refreshed.map_err(|error| {
            let message = format!("the operator's volumes cannot be written: {error}");
            Verdict::Refused(self.failure(FailureKind::Setup, message))
        })
    }

    /// What the pod lacks on this machine, and how to do without.
    pub fn pod_notes(&self) -> Vec<String> {
        let files = self.pods.first().and_then(|_| sandbox_obstacle()).map(|why| {
            format!(
                "the operator has no files of its own, because {why}. It can write to the machine, and finds its volumes only through its arguments, its variables and $TMPDIR. Allow unprivileged user namespaces, or point it at those"
            )
        });
        let shares_ports = !self.pods.is_empty() && matches!(self.webhooks.ports, Ports::Shared);
        let ports = shares_ports.then(|| {
            "the operator has no ports of its own, because this machine allows neither tracing nor seccomp notifications. It can dial the addresses of pods and Services, and fixed ports need `--jobs 1`".to_owned()
        });
        files.into_iter().chain(ports).collect()
    }

    /// The advice for a command that exits as it starts.
    pub(super) fn advice_on_starting(&self) -> Option<String> {
        if !matches!(self.job.wiring.program, Program::Command(_)) {
            return None;
        }
        Some(match self.pods.first() {
            Some(pod) => format!(
                "it ran as in the pod of the Deployment {}; to replace the pod's arguments, give the command of `--operator` some of its own",
                pod.installation.workload.name()
            ),
            None => "if it needs the arguments, variables, files or certificates of its pod, give its Deployment with `--manifests`".into(),
        })
    }

    fn unstartable(&self, why: &str) -> Verdict {
        let message = format!("the operator's pod cannot start: {why}");
        Verdict::Refused(self.failure(FailureKind::Setup, message))
    }
}

fn find(cluster: &TrackedCluster, namespace: &str, kind: &str, name: &str) -> Option<Arc<Value>> {
    let plural = kind.to_lowercase() + "s";
    let path = format!("/api/v1/namespaces/{namespace}/{plural}/{name}");
    let found = cluster.send(Method::GET, &path, None).ok();
    found.filter(|object| object["kind"] == kind)
}
