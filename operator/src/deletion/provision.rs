//! A run that makes or repairs the namespace and the bucket. Each step is a no-op once it is done.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use serde_json::json;

use super::decide::is_forced;
use super::decide::ownership::{self, Holdings, Owner};
use super::decide::status::{Moment, failure};
use super::resource::{BUCKET_DELETED, OPERATION, OWNER, ROLE, ROLE_LABEL};
use super::run::{Change, Halt, Run};
use super::seed::{Found, Site};
use crate::kit::{Error, Key, owner};

const NAMESPACE_LIMIT: Duration = Duration::from_secs(30);

pub(super) async fn run(run: &mut Run<'_>) -> Result<(), Halt> {
    let (binding, was_forced) = (ownership::check(&run.object), is_forced(&run.object));
    run.report(Moment::Started).await?;
    let invalid = |why| failure("validate the object", why);
    let binding = binding.map_err(invalid)?;
    let holdings = Holdings::of(&Key::of(&run.object), &binding).map_err(invalid)?;
    let site = Site::open(run.context, &binding.seed, holdings).await?;

    namespace(run, &site).await?;
    run.report(Moment::DeployingBucket).await?;
    // A note that was copied from another object would let the deletion skip the bucket.
    if run.object.annotations().contains_key(BUCKET_DELETED) {
        run.write(Change::Annotate(BUCKET_DELETED, None)).await?;
    }
    bucket(run, &site).await?;
    run.report(Moment::Reconciled).await?;
    // A request that came in the middle of the run is left for a run of its own.
    if was_forced && is_forced(&run.object) {
        run.write(Change::Annotate(OPERATION, None)).await?;
    }
    Ok(())
}

async fn namespace(run: &Run<'_>, site: &Site) -> Result<(), Halt> {
    let Holdings { namespace: name, mark, .. } = &site.holdings;
    let marks = json!({"metadata": {"name": name, "labels": {ROLE_LABEL: ROLE}, "annotations": {OWNER: mark}}});
    let retry = |error: Error| run.retry_within(NAMESPACE_LIMIT, site.namespace_failure("create", error));

    let namespace = match site.cluster.get::<Namespace>(&Key::cluster(name)).await {
        Ok(Some(namespace)) => namespace,
        Ok(None) => {
            run.confirm().await?;
            site.cluster.create_or_get(&marks).await.map_err(retry)?.0
        }
        Err(error) if error.code().is_none() => return Err(failure("reach the Seed cluster", error).into()),
        Err(error) => return Err(retry(error)),
    };
    if owner::is_deleting(&namespace) {
        return Err(retry(Error::new("it is terminating")));
    }
    if let Owner::Other(whose) = site.holdings.owner_of_namespace(&namespace) {
        return Err(site.namespace_failure("create", whose).into());
    }
    if !site.holdings.is_marked(&namespace) {
        site.cluster.patch(&namespace, marks).await.map_err(retry)?;
    }
    Ok(())
}

async fn bucket(run: &Run<'_>, site: &Site) -> Result<(), Halt> {
    let mut found = site.find_bucket_to_create().await?;
    if matches!(found, Found::Absent) {
        run.confirm().await?;
        site.bucket.create().await.map_err(site.refused("create"))?;
        // Creating also succeeds on a bucket that this account made a moment ago for another owner.
        found = site.find_bucket_to_create().await?;
    }
    let tags = match found {
        // A new bucket can take a moment to show. Tagging it fails if it is not there.
        Found::Absent => Default::default(),
        Found::Ours(tags) => tags,
        Found::Foreign(whose) => return Err(failure(&format!("create bucket {}", site.holdings.bucket), whose).into()),
    };
    if let Some(tags) = site.holdings.retag(&tags) {
        site.bucket.set_tags(&tags).await.map_err(site.refused("tag"))?;
    }
    Ok(())
}
