//! Reads a restore's backup: to prove it before the cluster is deleted, and again for each seed
//! pod.

use bytes::Bytes;
use futures::stream;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use k8s_openapi::api::core::v1::Secret;
use tower::BoxError;

use super::decide::admit::{self, Location, Refusal};
use super::resource::{ProvenBackup, Restore};
use super::snapshot::{Identity, Scan};
use crate::kit::{Context, Error, Key, Result};
use crate::outside::Body;
use crate::store::{Backup, StoreError};

/// What S3, OSS and Azure answer for an object that must be thawed first, which takes hours.
const ARCHIVED: [&str; 3] = ["InvalidObjectState", "BlobArchived", "BlobBeingRehydrated"];
/// How many tries check that the object exists first. The refusal of a HEAD has no body, so later
/// tries go straight to the GET, whose refusal gives the restore's reason the store's own code.
const TRIES_WITH_HEAD: u32 = 4;
const CHANGED: &str = "it has changed since the restore checked it";

/// Reads the backup at `location` through. Only a whole etcd snapshot passes. `failures` tries came
/// before this one.
pub(super) async fn prove(
    context: &Context,
    restore: &Restore,
    location: &Location,
    failures: u32,
) -> Result<ProvenBackup, Refusal> {
    let backup = find(context, restore, location)
        .await
        .map_err(|error| for_now(location, error))?;
    if failures < TRIES_WITH_HEAD {
        backup
            .check()
            .await
            .map_err(|error| for_now(location, error))?;
    }
    let Identity { size, hash } = identify(&backup, location).await?;
    Ok(ProvenBackup {
        source: restore.raw_spec(),
        size,
        hash,
    })
}

/// Reads a proven backup through again. Only the same snapshot passes.
pub(super) async fn confirm(
    context: &Context,
    restore: &Restore,
    proven: &ProvenBackup,
) -> Result<(), Refusal> {
    let location = admit::proven_location(proven).map_err(Refusal::Final)?;
    let backup = find(context, restore, &location)
        .await
        .map_err(|error| for_now(&location, error))?;
    let found = identify(&backup, &location).await?;
    if found.hash == proven.hash {
        Ok(())
    } else {
        Err(Refusal::Final(unreadable(&location, CHANGED)))
    }
}

async fn identify(backup: &Backup, location: &Location) -> Result<Identity, Refusal> {
    let flawed = |flaw| Refusal::Final(unreadable(location, flaw));
    let refused = |error: StoreError| {
        if ARCHIVED.contains(&error.code.as_str()) {
            Refusal::Final(unreadable(
                location,
                format!("it is archived, and must be thawed first ({error})"),
            ))
        } else {
            for_now(location, error)
        }
    };
    let (_, mut body) = backup.open().await.map_err(refused)?;
    let mut scan = Scan::default();
    while let Some(frame) = body.frame().await {
        let frame = frame
            .map_err(|error| for_now(location, format!("the download was cut short: {error}")))?;
        scan.feed(&frame.into_data().unwrap_or_default())
            .map_err(flawed)?;
    }
    scan.finish().map_err(flawed)
}

/// The bytes that were proven. If the store gives others, the body ends with an error before its
/// last chunk.
pub(super) async fn open(
    context: &Context,
    restore: &Restore,
    proven: &ProvenBackup,
) -> Result<Body, String> {
    let location = admit::proven_location(proven)?;
    let backup = find(context, restore, &location)
        .await
        .map_err(|error| unreadable(&location, error))?;
    let (length, body) = backup
        .open()
        .await
        .map_err(|error| unreadable(&location, error))?;
    if length.is_some_and(|length| length != proven.size) {
        return Err(unreadable(&location, CHANGED));
    }
    Ok(verified(
        body,
        Identity {
            size: proven.size,
            hash: proven.hash.clone(),
        },
    ))
}

/// The backup at `location`, with the credentials in its secret.
async fn find(context: &Context, restore: &Restore, location: &Location) -> Result<Backup> {
    let secret = match &location.secret {
        None => None,
        Some(name) => {
            let secret = context
                .kube
                .get::<Secret>(&Key::of(restore).sibling(name))
                .await?;
            Some(secret.ok_or_else(|| Error::new(format!("secret {name:?} not found")))?)
        }
    };
    Backup::new(context, &location.source, secret.as_ref())
}

fn for_now(location: &Location, why: impl std::fmt::Display) -> Refusal {
    Refusal::Temporary(unreadable(location, why))
}

fn unreadable(location: &Location, why: impl std::fmt::Display) -> String {
    format!("failed to read backup file({}): {why}", location.path)
}

fn verified(body: Body, expected: Identity) -> Body {
    let relay = Relay {
        body,
        room: expected.size,
        expected,
        scan: Scan::default(),
        held: Bytes::new(),
    };
    let frames = stream::try_unfold(Some(relay), |relay| async move {
        let Some(relay) = relay else {
            return Ok::<_, BoxError>(None);
        };
        let (bytes, rest) = relay.advance().await?;
        Ok(Some((Frame::data(bytes), rest)))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// Passes a body on one chunk late, so that a reader never has all of a backup that turns out to be
/// another.
struct Relay {
    body: Body,
    expected: Identity,
    /// How many bytes are still to come.
    room: u64,
    scan: Scan,
    held: Bytes,
}

impl Relay {
    /// The next chunk to pass on, and the relay unless that was the last.
    async fn advance(mut self) -> Result<(Bytes, Option<Self>), BoxError> {
        while let Some(frame) = self.body.frame().await {
            let bytes = frame?.into_data().unwrap_or_default();
            if !bytes.is_empty() {
                self.room = self.room.checked_sub(bytes.len() as u64).ok_or(CHANGED)?;
                self.scan.feed(&bytes).map_err(|_| CHANGED)?;
                return Ok((std::mem::replace(&mut self.held, bytes), Some(self)));
            }
        }
        if self.scan.finish() == Ok(self.expected) {
            Ok((self.held, None))
        } else {
            Err(CHANGED.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::snapshot::example;
    use super::*;
    use crate::kit::hex;

    /// What a reader gets of `file` when `example(1)` was proven, and whether the body ends without
    /// an error.
    async fn relayed(file: Vec<u8>) -> (Vec<u8>, bool) {
        let chunks: Vec<_> = file
            .chunks(520)
            .map(|chunk| Ok(Frame::data(Bytes::copy_from_slice(chunk))))
            .collect();
        let expected = Identity {
            size: 2080,
            hash: hex(&example(1)[2048..]),
        };
        let mut body = verified(
            StreamBody::new(stream::iter(chunks)).boxed_unsync(),
            expected,
        );
        let mut received = Vec::new();
        while let Some(frame) = body.frame().await {
            let Ok(frame) = frame else {
                return (received, false);
            };
            received.extend(frame.into_data().unwrap());
        }
        (received, true)
    }

    #[tokio::test]
    async fn only_the_proven_snapshot_arrives_whole() {
        assert_eq!(relayed(example(1)).await, (example(1), true));
        for other in [
            example(2),
            [example(2), example(2)].concat(),
            example(1)[..2000].to_vec(),
            vec![],
        ] {
            let (received, is_complete) = relayed(other).await;
            assert!(!is_complete && received.len() < 2080);
        }
    }
}
