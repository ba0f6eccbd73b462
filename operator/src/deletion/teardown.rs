//! A run that removes the bucket, then the namespace. Each step is a no-op once it is done, and
//! needs the Seed only for what it has still to reach through it.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use super::bucket::{Found, find};
use super::decide::ownership::{Binding, Claims, Holdings, Owner};
use super::decide::status::{Stage, failure};
use super::reconcile::{Change, Halt, Reconcile};
use super::resource::{BUCKET_DELETED, LastError, NamespaceCluster};
use super::seed::{self, Account};
use crate::kit::{Deletion, Error, Event, Key, Kube, owner};
use crate::store::Bucket;

const DELETE_LIMIT: Duration = Duration::from_secs(30);
const WAIT_LIMIT: Duration = Duration::from_secs(900);

pub(super) async fn run(reconcile: &mut Reconcile<'_>) -> Result<(), Halt> {
    reconcile.report(Stage::DeletionStarted).await?;
    match Binding::bound(&reconcile.object) {
        Ok(binding) => {
            // Nothing was ever made under a name that is invalid.
            if let Ok(holdings) = Holdings::of(&Key::of(&reconcile.object), &binding) {
                bucket(reconcile, &binding.seed, &holdings).await?;
                reconcile.report(Stage::DeletingNamespace).await?;
                namespace(reconcile, &binding.seed, &holdings).await?;
            }
        }
        Err(_) if reconcile.claims == Claims::NOTHING => {}
        Err(why) => return Err(failure("validate the object", why).into()),
    }
    reconcile.report(Stage::Deleted).await
}

async fn bucket(
    reconcile: &mut Reconcile<'_>,
    seed: &str,
    holdings: &Holdings,
) -> Result<(), Halt> {
    if reconcile
        .object
        .annotations()
        .get(BUCKET_DELETED)
        .is_some_and(|note| note == "true")
    {
        return Ok(());
    }
    match find_bucket(reconcile, seed, holdings).await {
        Err(failure) if reconcile.claims.bucket == Some(false) => {
            tracing::info!(
                cause = failure.description,
                "the object has no bucket, so its deletion goes on without S3"
            );
            return Ok(());
        }
        Err(failure) => return Err(failure.into()),
        Ok((_, Found::Foreign(whose))) => {
            leave(reconcile, holdings, &whose).await;
            reconcile.claims.bucket = Some(false);
            return Ok(());
        }
        Ok((_, Found::Absent)) => {}
        Ok((bucket, Found::Ours(_))) => {
            reconcile.claims.bucket = Some(true);
            reconcile.confirm().await?;
            let emptied = bucket.empty().await.map_err(holdings.refused("empty"))?;
            bucket
                .delete()
                .await
                .map_err(|error| match emptied.unlisted {
                    Some(cause) if error.code == "BucketNotEmpty" => {
                        holdings.refused("list the versions and uploads of")(cause)
                    }
                    _ => holdings.refused("delete")(error),
                })?;
        }
    }
    reconcile
        .write(Change::Annotate(BUCKET_DELETED, Some("true")))
        .await
        .map_err(|halt| match halt {
            Halt::Unrecorded(error) => failure("note that the bucket is deleted", error).into(),
            other => other,
        })
}

async fn find_bucket(
    reconcile: &Reconcile<'_>,
    seed: &str,
    holdings: &Holdings,
) -> Result<(Bucket, Found), LastError> {
    let account = Account::read(reconcile.context, seed)
        .await
        .map_err(|unread| unread.failure)?;
    let bucket = account.bucket(reconcile.context, &holdings.bucket)?;
    let found = find(&bucket, holdings, reconcile.claims).await?;
    Ok((bucket, found))
}

async fn namespace(
    reconcile: &mut Reconcile<'_>,
    seed: &str,
    holdings: &Holdings,
) -> Result<(), Halt> {
    let Some(cluster) = cluster(reconcile, seed, holdings).await? else {
        return Ok(());
    };
    let Some(namespace) = read_namespace(&cluster, holdings).await? else {
        return Ok(());
    };
    if let Owner::Other(whose) = holdings.owner_of_namespace(&namespace) {
        // During the wait, another owner's namespace only shows that ours is gone.
        if !Stage::AwaitingNamespace.is_reached(&reconcile.object) {
            leave(reconcile, holdings, &whose).await;
        }
        return Ok(());
    }
    if !owner::is_deleting(&namespace) {
        reconcile.confirm().await?;
        let deleted = cluster
            .delete(
                &namespace,
                Deletion {
                    unchanged: true,
                    ..Deletion::default()
                },
            )
            .await;
        deleted.map_err(|error| {
            reconcile.retry_within(DELETE_LIMIT, holdings.namespace_failure("delete", error))
        })?;
    }
    reconcile.report(Stage::AwaitingNamespace).await?;
    Err(reconcile.retry_within(
        WAIT_LIMIT,
        holdings.namespace_failure("delete", "it is still terminating"),
    ))
}

/// The cluster in which to look for the namespace, or `None` if there is none to look for.
async fn cluster(
    reconcile: &mut Reconcile<'_>,
    seed: &str,
    holdings: &Holdings,
) -> Result<Option<Kube>, LastError> {
    let garden = reconcile.context.kube.clone();
    let recorded = reconcile.claims.namespace;
    if recorded == Some(NamespaceCluster::Garden) {
        return Ok(Some(garden));
    }
    let reached = match Account::read(reconcile.context, seed).await {
        Ok(account) => account.cluster(reconcile.context).await,
        // With neither a record nor a Secret, only the garden cluster can ever be searched.
        Err(unread) if unread.is_missing && recorded.is_none() => {
            let found = read_namespace(&garden, holdings).await?;
            if found.is_some_and(|namespace| holdings.owner_of_namespace(&namespace) == Owner::Ours)
            {
                reconcile.claims.namespace = Some(NamespaceCluster::Garden);
                return Ok(Some(garden));
            }
            let message = format!(
                "Did not look for namespace {} outside this cluster. {}",
                holdings.namespace, unread.failure.description
            );
            reconcile
                .context
                .event_once(&reconcile.object, Event::warning("DeleteError", message))
                .await;
            return Ok(None);
        }
        Err(unread) => Err(unread.failure),
    };
    match (recorded, reached) {
        (Some(NamespaceCluster::None), Err(_)) => Ok(None),
        (Some(NamespaceCluster::Seed), Ok((NamespaceCluster::Garden, _))) => Err(seed::unusable(
            seed,
            &Error::new("its Secret has no kubeconfig for the cluster of the namespace"),
        )),
        (_, reached) => {
            let (which, cluster) = reached?;
            reconcile.claims.namespace = recorded.or(Some(which));
            Ok(Some(cluster))
        }
    }
}

async fn read_namespace(
    cluster: &Kube,
    holdings: &Holdings,
) -> Result<Option<Namespace>, LastError> {
    cluster
        .get(&Key::cluster(&holdings.namespace))
        .await
        .map_err(|error| holdings.namespace_failure("read", error))
}

/// Tells that another owner's holdings are left alone. The bucket and the namespace of one other
/// owner give the same text, and so one event.
async fn leave(reconcile: &Reconcile<'_>, holdings: &Holdings, whose: &str) {
    let message = format!(
        "Left the bucket or namespace of {} in place: {whose}.",
        holdings.bucket
    );
    reconcile
        .context
        .event_once(&reconcile.object, Event::warning("DeleteError", message))
        .await;
}
