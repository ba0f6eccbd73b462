//! Deletes a cluster. It needs only the manifest's metadata, and finds the children through live lists.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Endpoints, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::core::PartialObjectMeta;

use super::decide::ownership::{Workload, is_ours};
use super::resource::{FINALIZER, Manifest, selector};
use crate::kit::{Context, Deletion, Event, Key, Next, Object, Result, owner, workload};

/// The workload, the rest, and a look that finds nothing.
const MOST_SWEEPS: usize = 3;

pub(super) async fn run(context: &Context, manifest: &Manifest) -> Result<Next> {
    if !manifest.finalizers().iter().any(|finalizer| finalizer == FINALIZER) {
        return Ok(Next::Idle);
    }
    context.event_once(manifest, Event::normal("Delete", "Started deletion of cluster resources")).await;
    let outcome = remove(context, manifest).await;
    if let Some(error) = outcome.as_ref().err().filter(|error| !error.is_conflict()) {
        context.event(manifest, Event::warning("Delete", error.to_string())).await;
    }
    outcome
}

async fn remove(context: &Context, manifest: &Manifest) -> Result<Next> {
    for _ in 0..MOST_SWEEPS {
        let mut sweep =
            Sweep { context, key: Key::of(manifest), owner: owner::reference(manifest), found: Found::Nothing };
        sweep.everything().await?;
        match sweep.found {
            Found::Nothing => {
                let removed = context.kube.remove_finalizer(manifest, FINALIZER).await;
                return removed.map(|()| Next::Idle).map_err(|error| error.during("cannot remove the finalizer"));
            }
            Found::Terminating => break,
            Found::Deleted => {}
        }
    }
    Ok(Next::After(context.settings.postgres_ready_check))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Nothing,
    Terminating,
    Deleted,
}

struct Sweep<'a> {
    context: &'a Context,
    key: Key,
    owner: OwnerReference,
    found: Found,
}

impl Sweep<'_> {
    async fn everything(&mut self) -> Result<()> {
        let manifest = &self.owner.clone();
        let set = self.context.kube.get::<StatefulSet>(&self.key).await?;
        if let Some(set) = set.as_ref().filter(|set| is_ours(*set, manifest)) {
            self.delete(set).await?;
        }
        let pods = self.list::<Pod>().await?;
        let workload = Workload { manifest, set: set.as_ref(), pods: &pods };
        for pod in pods.iter().filter(|pod| workload.owns_pod(pod)) {
            self.delete(pod).await?;
        }
        // While Patroni runs, it writes its Endpoints and its Service again.
        if self.found != Found::Nothing {
            return Ok(());
        }
        for claim in self.list::<PartialObjectMeta<PersistentVolumeClaim>>().await? {
            if workload.owns_claim(&claim) {
                self.delete(&claim).await?;
            }
        }
        self.delete_all::<PartialObjectMeta<Secret>>().await?;
        self.delete_all::<PodDisruptionBudget>().await?;
        self.delete_all::<Service>().await?;
        self.delete_all::<Endpoints>().await
    }

    async fn list<K: Object>(&self) -> Result<Vec<K>> {
        // The API server would refuse the selector, and nothing can have such a label.
        if !workload::is_label_value(&self.key.name) {
            return Ok(Vec::new());
        }
        let listed = self.context.kube.list(&self.key.namespace, &selector(&self.key.name)).await;
        listed.map_err(|error| error.during(format!("cannot list the {}", K::plural(&()))))
    }

    async fn delete_all<K: Object>(&mut self) -> Result<()> {
        for child in self.list::<K>().await? {
            if is_ours(&child, &self.owner) {
                self.delete(&child).await?;
            }
        }
        Ok(())
    }

    async fn delete<K: Object>(&mut self, child: &K) -> Result<()> {
        if owner::is_deleting(child) {
            self.found = self.found.max(Found::Terminating);
            return Ok(());
        }
        self.found = Found::Deleted;
        let deleted = self.context.kube.delete(child, Deletion::default()).await;
        deleted.map(drop).map_err(|error| error.during(format!("cannot delete {} {}", K::kind(&()), child.name_any())))
    }
}
