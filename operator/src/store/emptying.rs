//! Deletes what an S3 bucket holds.

use http::Method;
use quick_xml::escape::escape;
use serde::Deserialize;

use super::bucket::XMLNS;
use super::exchange::parse;
use super::listing::{Cursor, Entry, Listing};
use super::{Bucket, StoreError};

/// What emptying a bucket could not do.
#[derive(Default)]
pub(crate) struct Emptied {
    /// Why versions or uploads could not be listed. Many stores and roles allow neither, and most
    /// buckets have none, so this matters only if the bucket then proves not to be empty.
    pub unlisted: Option<StoreError>,
    /// The first entry that the store refused to delete.
    refused: Option<StoreError>,
}

impl Bucket {
    /// Whether the bucket has no object, and no version or upload that may be listed.
    pub(crate) async fn is_empty(&self) -> Result<bool, StoreError> {
        for listing in [Listing::Objects, Listing::Versions, Listing::Uploads] {
            match self.page(listing, &Cursor::new(), "1").await {
                Ok(page) if page.entries.is_empty() => {}
                Ok(_) => return Ok(false),
                Err(error) if listing != Listing::Objects && error.is_unavailable() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    /// Deletes every object, version, delete marker and upload. One that the store refuses to
    /// delete fails the call, after all the others have gone. A bucket that is gone counts as
    /// empty.
    ///
    /// Objects go by key first, which needs no right to versions.
    pub(crate) async fn empty(&self) -> Result<Emptied, StoreError> {
        let mut emptied = Emptied::default();
        for listing in [Listing::Objects, Listing::Versions, Listing::Uploads] {
            match self.delete_pages(listing, &mut emptied).await {
                Err(error) if error.is_no_such_bucket() => return Ok(Emptied::default()),
                outcome => outcome?,
            }
        }
        emptied.refused.take().map_or(Ok(emptied), Err)
    }

    async fn delete_pages(
        &self,
        listing: Listing,
        emptied: &mut Emptied,
    ) -> Result<(), StoreError> {
        let mut cursor = Cursor::new();
        loop {
            let page = match self.page(listing, &cursor, "1000").await {
                Err(error) if listing != Listing::Objects && error.is_unavailable() => {
                    emptied.unlisted.get_or_insert(error);
                    return Ok(());
                }
                page => page?,
            };
            let (singles, batch): (Vec<_>, Vec<_>) = page
                .entries
                .iter()
                .partition(|entry| needs_own_request(entry));
            let refusal = self.delete_batch(&batch).await?;
            emptied.refused = emptied.refused.take().or(refusal);
            for entry in singles {
                let refusal = self.delete_single(entry).await?;
                emptied.refused = emptied.refused.take().or(refusal);
            }
            if page.next.is_empty() || page.next == cursor {
                return Ok(());
            }
            cursor = page.next;
        }
    }

    /// Returns the first refusal, which comes in a 200 answer.
    async fn delete_batch(&self, entries: &[&Entry]) -> Result<Option<StoreError>, StoreError> {
        if entries.is_empty() {
            return Ok(None);
        }
        let object = |entry: &&Entry| {
            let version = entry
                .version_id
                .as_ref()
                .map(|id| format!("<VersionId>{}</VersionId>", escape(id)));
            format!(
                "<Object><Key>{}</Key>{}</Object>",
                escape(&entry.key),
                version.unwrap_or_default()
            )
        };
        let body = format!(
            "<Delete {XMLNS}>{}<Quiet>true</Quiet></Delete>",
            String::from_iter(entries.iter().map(object))
        );
        let result: DeleteResult = parse(
            &self
                .call(Method::POST, "", &[("delete", "")], &body)
                .await?,
        )?;
        Ok(result.error.into_iter().next())
    }

    /// Returns the store's refusal, if it answered with one.
    async fn delete_single(&self, entry: &Entry) -> Result<Option<StoreError>, StoreError> {
        // A URL resolves `..`, so the request would be for another key, or another bucket.
        if entry.key.is_empty()
            || entry
                .key
                .split('/')
                .any(|segment| matches!(segment, "." | ".."))
        {
            return Ok(Some(StoreError::local(format!(
                "the key {:?} cannot be put in a URL",
                entry.key
            ))));
        }
        let ids = [
            ("uploadId", &entry.upload_id),
            ("versionId", &entry.version_id),
        ];
        let query: Vec<_> = ids
            .iter()
            .filter_map(|(name, id)| Some((*name, id.as_deref()?)))
            .collect();
        match self.call(Method::DELETE, &entry.key, &query, "").await {
            Err(error) if error.code.is_empty() => Err(error),
            answer => Ok(answer
                .err()
                .filter(|error| !error.code.starts_with("NoSuch"))),
        }
    }
}

/// An upload has no batch form, and a key that XML cannot carry would spoil its whole batch.
fn needs_own_request(entry: &Entry) -> bool {
    entry.upload_id.is_some()
        || entry
            .key
            .chars()
            .any(|c| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DeleteResult {
    #[serde(default)]
    error: Vec<StoreError>,
}
