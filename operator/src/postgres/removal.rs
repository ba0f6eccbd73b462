//! Deletes a cluster. It needs only the manifest's metadata, and finds the children through live
//! lists.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Endpoints, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::core::PartialObjectMeta;

use super::decide::ownership::{Workload, is_ours};
use super::decide::status;
use super::resource::{FINALIZER, Manifest, selector};
use crate::kit::{Context, Deletion, Error, Event, Key, Next, Object, Result, owner, workload};

/// How many sweeps a deletion takes: one for the workload, one for the rest, and one that finds
/// nothing.
const MOST_SWEEPS: usize = 3;

pub(super) async fn run(context: &Context, manifest: &Manifest) -> Result<Next> {
    if !manifest
        .finalizers()
        .iter()
        .any(|finalizer| finalizer == FINALIZER)
    {
        return Ok(Next::Idle);
    }
    context
        .event_once(
            manifest,
            Event::normal("Delete", "Started deletion of cluster resources"),
        )
        .await;
    let manifest = &show(context, manifest, status::deletion_fault(manifest)).await;
    let outcome = remove(context, manifest).await;
    match &outcome {
        Err(error) if !error.is_conflict() => {
            context
                .event(manifest, Event::warning("Delete", error.to_string()))
                .await;
            show(context, manifest, Some(error.to_string())).await;
        }
        Ok(Next::After(_)) => _ = show(context, manifest, None).await,
        _ => {}
    }
    outcome
}

/// Shows the deletion in the status, and returns the manifest as it now is. A deletion goes on
/// whether or not its status can be written.
async fn show(context: &Context, manifest: &Manifest, fault: Option<String>) -> Manifest {
    let written = context
        .kube
        .set_status(manifest, &status::deleting(manifest, fault))
        .await;
    written.unwrap_or_else(|_| manifest.clone())
}

async fn remove(context: &Context, manifest: &Manifest) -> Result<Next> {
    if is_orphaning(context, manifest).await? {
        let kept =
            "The manifest was deleted without its dependents, so the cluster and its data stay";
        context
            .event_once(manifest, Event::normal("Orphaned", kept))
            .await;
        return release(context, manifest).await;
    }
    for _ in 0..MOST_SWEEPS {
        let mut sweep = Sweep {
            context,
            key: Key::of(manifest),
            owner: owner::reference(manifest),
            found: Found::Nothing,
            error: None,
        };
        sweep.everything().await?;
        sweep.error.map_or(Ok(()), Err)?;
        match sweep.found {
            Found::Nothing => return release(context, manifest).await,
            Found::Terminating => break,
            Found::Deleted => {}
        }
    }
    Ok(Next::After(context.settings.postgres_ready_check))
}

async fn release(context: &Context, manifest: &Manifest) -> Result<Next> {
    let removed = context.kube.remove_finalizer(manifest, FINALIZER).await;
    removed
        .map(|()| Next::Idle)
        .map_err(|error| error.during("cannot remove the finalizer"))
}

/// Whether the deletion asked for the children to stay. The garbage collector removes the finalizer
/// `orphan` once it has removed their owner references, so after that the only sign is a built
/// cluster whose children have no owner.
async fn is_orphaning(context: &Context, manifest: &Manifest) -> Result<bool> {
    if manifest
        .finalizers()
        .iter()
        .any(|finalizer| finalizer == "orphan")
    {
        return Ok(true);
    }
    if manifest.status.postgres_version.is_none() {
        return Ok(false);
    }
    let set = has_controller::<StatefulSet>(context, manifest).await?;
    if set == Some(true) {
        return Ok(false);
    }
    let service = has_controller::<Service>(context, manifest).await?;
    Ok(service.or(set) == Some(false))
}

/// Whether the manifest controls the child that has its name. `None` if the cluster has no such
/// child.
async fn has_controller<K: Object>(context: &Context, manifest: &Manifest) -> Result<Option<bool>> {
    let child = context.kube.get::<K>(&Key::of(manifest)).await?;
    let child = child
        .filter(|child| is_ours(child, &owner::reference(manifest)) && !owner::is_deleting(child));
    Ok(child.map(|child| owner::controller(&child).is_some()))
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
    /// The first failure that let the sweep go on to other children.
    error: Option<Error>,
}

impl Sweep<'_> {
    async fn everything(&mut self) -> Result<()> {
        let manifest = &self.owner.clone();
        let set = self.context.kube.get::<StatefulSet>(&self.key).await?;
        if let Some(set) = set.as_ref().filter(|set| is_ours(*set, manifest)) {
            self.delete(set).await;
        }
        // A StatefulSet that stays would make its pods again.
        if self.error.is_some() {
            return Ok(());
        }
        let pods = self.list::<Pod>().await?;
        let workload = Workload {
            manifest,
            set: set.as_ref(),
            pods: &pods,
        };
        for pod in pods.iter().filter(|pod| workload.owns_pod(pod)) {
            self.delete(pod).await;
        }
        // While Patroni runs, it writes its Endpoints and its Service again.
        if self.found != Found::Nothing {
            return Ok(());
        }
        self.delete_all::<PersistentVolumeClaim>(|claim| workload.owns_claim(claim))
            .await;
        self.delete_all::<Secret>(|child| is_ours(child, manifest))
            .await;
        self.delete_all::<PodDisruptionBudget>(|child| is_ours(child, manifest))
            .await;
        self.delete_all::<RoleBinding>(|child| is_ours(child, manifest))
            .await;
        self.delete_all::<Role>(|child| is_ours(child, manifest))
            .await;
        self.delete_all::<Service>(|child| is_ours(child, manifest))
            .await;
        self.delete_all::<Endpoints>(|child| is_ours(child, manifest))
            .await;
        Ok(())
    }

    async fn list<K: Object>(&self) -> Result<Vec<K>> {
        // The API server would refuse the selector, and nothing can have such a label.
        if !workload::is_label_value(&self.key.name) {
            return Ok(Vec::new());
        }
        let listed = self
            .context
            .kube
            .list(&self.key.namespace, &selector(&self.key.name))
            .await;
        listed.map_err(|error| error.during(format!("cannot list the {}", K::plural(&()))))
    }

    async fn delete_all<K>(&mut self, is_due: impl Fn(&PartialObjectMeta<K>) -> bool)
    where
        PartialObjectMeta<K>: Object,
    {
        match self.list().await {
            Ok(children) => {
                for child in children.iter().filter(|child| is_due(child)) {
                    self.delete(child).await;
                }
            }
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    async fn delete<K: Object>(&mut self, child: &K) {
        if owner::is_deleting(child) {
            self.found = self.found.max(Found::Terminating);
            return;
        }
        self.found = Found::Deleted;
        if let Err(error) = self.context.kube.delete(child, Deletion::default()).await {
            self.error.get_or_insert(error.during(format!(
                "cannot delete {} {}",
                K::kind(&()),
                child.name_any()
            )));
        }
    }
}
