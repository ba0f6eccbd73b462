//! A run that removes the bucket, then the namespace. Each step is a no-op once it is done, and needs the Seed only
//! for what it has still to reach through it.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use super::bucket::{Found, find};
use super::decide::ownership::{Binding, Claims, Holdings, Owner};
use super::decide::status::{Moment, failure};
use super::resource::{BUCKET_DELETED, LastError, NamespaceCluster};
use super::run::{Change, Halt, Run};
use super::seed::{self, Account};
use crate::kit::{Deletion, Error, Event, Key, Kube, owner};
use crate::store::Bucket;

const DELETE_LIMIT: Duration = Duration::from_secs(30);
const WAIT_LIMIT: Duration = Duration::from_secs(900);

pub(super) async fn run(run: &mut Run<'_>) -> Result<(), Halt> {
    run.report(Moment::DeletionStarted).await?;
    match Binding::bound(&run.object) {
        Ok(binding) => {
            // Nothing was ever made under a name that is invalid.
            if let Ok(holdings) = Holdings::of(&Key::of(&run.object), &binding) {
                bucket(run, &binding.seed, &holdings).await?;
                run.report(Moment::DeletingNamespace).await?;
                namespace(run, &binding.seed, &holdings).await?;
            }
        }
        Err(_) if run.claims == Claims::NOTHING => {}
        Err(why) => return Err(failure("validate the object", why).into()),
    }
    run.report(Moment::Deleted).await
}

async fn bucket(run: &mut Run<'_>, seed: &str, holdings: &Holdings) -> Result<(), Halt> {
    if run.object.annotations().get(BUCKET_DELETED).is_some_and(|note| note == "true") {
        return Ok(());
    }
    match find_bucket(run, seed, holdings).await {
        Err(failure) if run.claims.bucket == Some(false) => {
            tracing::info!(cause = failure.description, "the object has no bucket, so its deletion goes on without S3");
            return Ok(());
        }
        Err(failure) => return Err(failure.into()),
        Ok((_, Found::Foreign(whose))) => {
            leave(run, holdings, &whose).await;
            run.claims.bucket = Some(false);
            return Ok(());
        }
        Ok((_, Found::Absent)) => {}
        Ok((bucket, Found::Ours(_))) => {
            run.claims.bucket = Some(true);
            run.confirm().await?;
            let emptied = bucket.empty().await.map_err(holdings.refused("empty"))?;
            bucket.delete().await.map_err(|error| match emptied.unlisted {
                Some(cause) if error.code == "BucketNotEmpty" => {
                    holdings.refused("list the versions and uploads of")(cause)
                }
                _ => holdings.refused("delete")(error),
            })?;
        }
    }
    run.write(Change::Annotate(BUCKET_DELETED, Some("true"))).await.map_err(|halt| match halt {
        Halt::Unrecorded(error) => failure("note that the bucket is deleted", error).into(),
        other => other,
    })
}

async fn find_bucket(run: &Run<'_>, seed: &str, holdings: &Holdings) -> Result<(Bucket, Found), LastError> {
    let account = Account::read(run.context, seed).await.map_err(|unread| unread.failure)?;
    let bucket = account.bucket(run.context, &holdings.bucket)?;
    let found = find(&bucket, holdings, run.claims).await?;
    Ok((bucket, found))
}

async fn namespace(run: &mut Run<'_>, seed: &str, holdings: &Holdings) -> Result<(), Halt> {
    let Some(cluster) = cluster(run, seed, holdings).await? else { return Ok(()) };
    let Some(namespace) = read_namespace(&cluster, holdings).await? else { return Ok(()) };
    if let Owner::Other(whose) = holdings.owner_of_namespace(&namespace) {
        // During the wait, another owner's namespace only shows that ours is gone.
        if !Moment::AwaitingNamespace.is_reached(&run.object) {
            leave(run, holdings, &whose).await;
        }
        return Ok(());
    }
    if !owner::is_deleting(&namespace) {
        run.confirm().await?;
        let deleted = cluster.delete(&namespace, Deletion { unchanged: true, ..Deletion::default() }).await;
        deleted.map_err(|error| run.retry_within(DELETE_LIMIT, holdings.namespace_failure("delete", error)))?;
    }
    run.report(Moment::AwaitingNamespace).await?;
    Err(run.retry_within(WAIT_LIMIT, holdings.namespace_failure("delete", "it is still terminating")))
}

/// The cluster in which to look for the namespace, or `None` if there is none to look for.
async fn cluster(run: &mut Run<'_>, seed: &str, holdings: &Holdings) -> Result<Option<Kube>, LastError> {
    let garden = run.context.kube.clone();
    let recorded = run.claims.namespace;
    if recorded == Some(NamespaceCluster::Garden) {
        return Ok(Some(garden));
    }
    let reached = match Account::read(run.context, seed).await {
        Ok(account) => account.cluster(run.context).await,
        // With neither a record nor a Secret, only the garden cluster can ever be searched.
        Err(unread) if unread.is_missing && recorded.is_none() => {
            let found = read_namespace(&garden, holdings).await?;
            if found.is_some_and(|namespace| holdings.owner_of_namespace(&namespace) == Owner::Ours) {
                run.claims.namespace = Some(NamespaceCluster::Garden);
                return Ok(Some(garden));
            }
            let message = format!(
                "Did not look for namespace {} outside this cluster. {}",
                holdings.namespace, unread.failure.description
            );
            run.context.event_once(&run.object, Event::warning("DeleteError", message)).await;
            return Ok(None);
        }
        Err(unread) => Err(unread.failure),
    };
    match (recorded, reached) {
        (Some(NamespaceCluster::None), Err(_)) => Ok(None),
        (Some(NamespaceCluster::Seed), Ok((NamespaceCluster::Garden, _))) => {
            Err(seed::unusable(seed, &Error::new("its Secret has no kubeconfig for the cluster of the namespace")))
        }
        (_, reached) => {
            let (which, cluster) = reached?;
            run.claims.namespace = recorded.or(Some(which));
            Ok(Some(cluster))
        }
    }
}

async fn read_namespace(cluster: &Kube, holdings: &Holdings) -> Result<Option<Namespace>, LastError> {
    cluster.get(&Key::cluster(&holdings.namespace)).await.map_err(|error| holdings.namespace_failure("read", error))
}

/// The bucket and the namespace of one other owner give the same text, and so one event.
async fn leave(run: &Run<'_>, holdings: &Holdings, whose: &str) {
    let message = format!("Left the bucket or namespace of {} in place: {whose}.", holdings.bucket);
    run.context.event_once(&run.object, Event::warning("DeleteError", message)).await;
}
