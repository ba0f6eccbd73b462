//! A run that makes or repairs the namespace and the bucket. Each step is a no-op once it is done.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use serde_json::json;

use super::bucket::{Found, find_to_create};
use super::decide::is_forced;
use super::decide::ownership::{self, Holdings, Owner};
use super::decide::status::{Stage, failure};
use super::reconcile::{Change, Halt, Reconcile};
use super::resource::{
    BUCKET_DELETED, LastError, NamespaceCluster, OPERATION, OWNER, ROLE, ROLE_LABEL,
};
use super::seed::Account;
use crate::kit::{Error, Key, Kube, owner};
use crate::store::Bucket;

const NAMESPACE_LIMIT: Duration = Duration::from_secs(30);

/// Where an object's holdings are.
struct Target {
    holdings: Holdings,
    bucket: Bucket,
    cluster: Kube,
    which_cluster: NamespaceCluster,
}

impl Target {
    async fn open(reconcile: &Reconcile<'_>) -> Result<Self, LastError> {
        let invalid = |why| failure("validate the object", why);
        let binding = ownership::check(&reconcile.object).map_err(invalid)?;
        let holdings = Holdings::of(&Key::of(&reconcile.object), &binding).map_err(invalid)?;
        let account = Account::read(reconcile.context, &binding.seed)
            .await
            .map_err(|unread| unread.failure)?;
        let bucket = account.bucket(reconcile.context, &holdings.bucket)?;
        let (which_cluster, cluster) = account.cluster(reconcile.context).await?;
        Ok(Self {
            holdings,
            bucket,
            cluster,
            which_cluster,
        })
    }
}

/// Makes or repairs the namespace and the bucket. Each step reads before it reports, so that its
/// status carries its claim. A failed read fails that step.
pub(super) async fn run(reconcile: &mut Reconcile<'_>) -> Result<(), Halt> {
    let was_forced = is_forced(&reconcile.object);
    let target = Target::open(reconcile).await;
    if let Ok(target) = &target {
        reconcile.claims.namespace = Some(target.which_cluster);
    }
    reconcile.report(Stage::Started).await?;
    let target = target?;
    namespace(reconcile, &target).await?;

    let was_claimed = reconcile.claims.bucket == Some(true);
    let found = find_to_create(&target.bucket, &target.holdings, reconcile.claims).await;
    if let Ok(found) = &found {
        reconcile.claims.bucket = Some(!matches!(found, Found::Foreign(_)));
    }
    reconcile.report(Stage::DeployingBucket).await?;
    // A note that was copied from another object would let the deletion skip the bucket.
    if reconcile.object.annotations().contains_key(BUCKET_DELETED) {
        reconcile
            .write(Change::Annotate(BUCKET_DELETED, None))
            .await?;
    }
    let found = match found? {
        Found::Absent => create_bucket(reconcile, &target, was_claimed).await?,
        found => found,
    };
    tag_bucket(&target, found).await?;
    reconcile.report(Stage::Reconciled).await?;
    // A request that came in the middle of the run is left for a run of its own.
    if was_forced && is_forced(&reconcile.object) {
        reconcile.write(Change::Annotate(OPERATION, None)).await?;
    }
    Ok(())
}

async fn namespace(reconcile: &Reconcile<'_>, target: &Target) -> Result<(), Halt> {
    let Holdings {
        namespace: name,
        mark,
        ..
    } = &target.holdings;
    let marks = json!({"metadata": {"name": name, "labels": {ROLE_LABEL: ROLE}, "annotations": {OWNER: mark}}});
    let retry = |error: Error| {
        reconcile.retry_within(
            NAMESPACE_LIMIT,
            target.holdings.namespace_failure("create", error),
        )
    };

    let namespace = match target.cluster.get::<Namespace>(&Key::cluster(name)).await {
        Ok(Some(namespace)) => namespace,
        Ok(None) => {
            reconcile.confirm().await?;
            target.cluster.create_or_get(&marks).await.map_err(retry)?.0
        }
        Err(error) if error.code().is_none() => {
            return Err(failure("reach the Seed cluster", error).into());
        }
        Err(error) => return Err(retry(error)),
    };
    if owner::is_deleting(&namespace) {
        return Err(retry(Error::new("it is terminating")));
    }
    if let Owner::Other(whose) = target.holdings.owner_of_namespace(&namespace) {
        return Err(target.holdings.namespace_failure("create", whose).into());
    }
    if !target.holdings.is_marked(&namespace) {
        target
            .cluster
            .patch(&namespace, marks)
            .await
            .map_err(retry)?;
    }
    Ok(())
}

/// Creates the bucket. Returns what S3 says afterwards, since somebody else of this account may
/// have made the bucket a moment sooner. `was_claimed` tells whether an earlier run may have made
/// it.
async fn create_bucket(
    reconcile: &mut Reconcile<'_>,
    target: &Target,
    was_claimed: bool,
) -> Result<Found, Halt> {
    reconcile.confirm().await?;
    let created = target.bucket.create().await;
    let may_be_ours = created
        .as_ref()
        .map_or_else(|error| !error.made_no_bucket(), |is_new| *is_new);
    reconcile.claims.bucket = Some(was_claimed || may_be_ours);
    created.map_err(target.holdings.refused("create"))?;
    let found = match find_to_create(&target.bucket, &target.holdings, reconcile.claims).await? {
        Found::Absent if reconcile.claims.bucket == Some(false) => {
            Found::Foreign("it exists, and its tags cannot be read".into())
        }
        found => found,
    };
    reconcile.claims.bucket = Some(!matches!(found, Found::Foreign(_)));
    Ok(found)
}

async fn tag_bucket(target: &Target, found: Found) -> Result<(), Halt> {
    let tags = match found {
        // A new bucket can take a moment to show. Tagging it fails if it is not there.
        Found::Absent => Default::default(),
        Found::Ours(tags) => tags,
        Found::Foreign(whose) => {
            return Err(
                failure(&format!("create bucket {}", target.holdings.bucket), whose).into(),
            );
        }
    };
    if let Some(tags) = target.holdings.retag(&tags) {
        target
            .bucket
            .set_tags(&tags)
            .await
            .map_err(target.holdings.refused("tag"))?;
    }
    Ok(())
}
