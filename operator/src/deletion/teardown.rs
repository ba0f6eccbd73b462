//! A run that removes the bucket, then the namespace. Each step is a no-op once it is done.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;

use super::decide::ownership::{Binding, Holdings, Owner};
use super::decide::status::{Moment, failure};
use super::resource::BUCKET_DELETED;
use super::run::{Change, Halt, Run};
use super::seed::{Found, Site};
use crate::kit::{Deletion, Event, Key, owner};

const DELETE_LIMIT: Duration = Duration::from_secs(30);
const WAIT_LIMIT: Duration = Duration::from_secs(900);

pub(super) async fn run(run: &mut Run<'_>) -> Result<(), Halt> {
    run.report(Moment::DeletionStarted).await?;
    let binding = Binding::bound(&run.object).map_err(|why| failure("validate the object", why))?;
    // Nothing was ever made under a name that is invalid.
    if let Ok(holdings) = Holdings::of(&Key::of(&run.object), &binding) {
        let site = Site::open(run.context, &binding.seed, holdings).await?;
        bucket(run, &site).await?;
        run.report(Moment::DeletingNamespace).await?;
        namespace(run, &site).await?;
    }
    run.report(Moment::Deleted).await
}

async fn bucket(run: &mut Run<'_>, site: &Site) -> Result<(), Halt> {
    if run.object.annotations().get(BUCKET_DELETED).is_some_and(|note| note == "true") {
        return Ok(());
    }
    match site.find_bucket().await? {
        Found::Foreign(whose) => {
            leave(run, site, &whose).await;
            return Ok(());
        }
        Found::Absent => {}
        Found::Ours(_) => {
            run.confirm().await?;
            site.bucket.empty().await.map_err(site.refused("empty"))?;
            site.bucket.delete().await.map_err(site.refused("delete"))?;
        }
    }
    run.write(Change::Annotate(BUCKET_DELETED, Some("true"))).await
}

async fn namespace(run: &mut Run<'_>, site: &Site) -> Result<(), Halt> {
    let found = site.cluster.get::<Namespace>(&Key::cluster(&site.holdings.namespace)).await;
    let Some(namespace) = found.map_err(|error| site.namespace_failure("read", error))? else { return Ok(()) };
    if let Owner::Other(whose) = site.holdings.owner_of_namespace(&namespace) {
        // During the wait, another owner's namespace only shows that ours is gone.
        if !Moment::AwaitingNamespace.is_reached(&run.object) {
            leave(run, site, &whose).await;
        }
        return Ok(());
    }
    if !owner::is_deleting(&namespace) {
        run.confirm().await?;
        let deleted = site.cluster.delete(&namespace, Deletion { unchanged: true, ..Deletion::default() }).await;
        deleted.map_err(|error| run.retry_within(DELETE_LIMIT, site.namespace_failure("delete", error)))?;
    }
    run.report(Moment::AwaitingNamespace).await?;
    Err(run.retry_within(WAIT_LIMIT, site.namespace_failure("delete", "it is still terminating")))
}

/// The bucket and the namespace of one other owner give the same text, and so one event.
async fn leave(run: &Run<'_>, site: &Site, whose: &str) {
    let message = format!("Left the bucket or namespace of {} in place: {whose}.", site.holdings.bucket);
    run.context.event_once(&run.object, Event::warning("DeleteError", message)).await;
}
