//! Asks S3 whose an object's bucket is.

use super::decide::ownership::{Claims, Holdings, Owner, UNMARKED};
use super::resource::LastError;
use crate::store::{Bucket, Tags};

/// What S3 says of the bucket.
pub(super) enum Found {
    Absent,
    Ours(Tags),
    /// The bucket is somebody else's, and the text says whose.
    Foreign(String),
}

pub(super) async fn find(
    bucket: &Bucket,
    holdings: &Holdings,
    claims: Claims,
) -> Result<Found, LastError> {
    let tags = bucket.tags().await.map_err(holdings.refused("check"))?;
    judge(bucket, holdings, claims, tags).await
}

/// Looks for the bucket before creating it. A 404 without S3's code is reason enough to create the
/// bucket, though no proof that it was deleted.
pub(super) async fn find_to_create(
    bucket: &Bucket,
    holdings: &Holdings,
    claims: Claims,
) -> Result<Found, LastError> {
    let tags = match bucket.tags().await {
        Err(error) if error.code == "Not Found" => None,
        answer => answer.map_err(holdings.refused("check"))?,
    };
    judge(bucket, holdings, claims, tags).await
}

async fn judge(
    bucket: &Bucket,
    holdings: &Holdings,
    claims: Claims,
    tags: Option<Tags>,
) -> Result<Found, LastError> {
    let Some(tags) = tags else {
        return Ok(Found::Absent);
    };
    Ok(match holdings.owner_of_bucket(&tags, claims) {
        Owner::Ours => Found::Ours(tags),
        Owner::OursIfEmpty if bucket.is_empty().await.map_err(holdings.refused("list"))? => {
            Found::Ours(tags)
        }
        Owner::OursIfEmpty => Found::Foreign(format!("{UNMARKED} and is not empty")),
        Owner::Other(whose) => Found::Foreign(whose),
    })
}
