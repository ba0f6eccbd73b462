//! S3's three listings of what a bucket holds, a page at a time.

use http::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{Bucket, StoreError, exchange::parse};

/// One kind of a bucket's contents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Listing {
    Objects,
    /// Every version of every object, and the delete markers.
    Versions,
    /// Multipart uploads that were neither completed nor aborted.
    Uploads,
}

/// An object, a version or an upload.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Entry {
    pub key: String,
    pub version_id: Option<String>,
    pub upload_id: Option<String>,
}

/// The query parameters that ask for a page. The first page has none.
pub(super) type Cursor = Vec<(&'static str, String)>;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Page {
    pub entries: Vec<Entry>,
    /// The cursor of the next page, which is empty on the last.
    pub next: Cursor,
}

impl Bucket {
    pub(super) async fn page(
        &self,
        listing: Listing,
        cursor: &Cursor,
        size: &str,
    ) -> Result<Page, StoreError> {
        let mut query = match listing {
            Listing::Objects => vec![("list-type", "2"), ("max-keys", size)],
            Listing::Versions => vec![("versions", ""), ("max-keys", size)],
            Listing::Uploads => vec![("uploads", ""), ("max-uploads", size)],
        };
        query.push(("encoding-type", "url"));
        query.extend(cursor.iter().map(|(name, value)| (*name, value.as_str())));
        query.sort_unstable();
        Page::read(&self.call(Method::GET, "", &query, "").await?)
    }
}

/// A listing's XML. Versions and delete markers alternate freely in a listing, so its elements are
/// read as one sequence.
#[derive(Deserialize)]
struct Document {
    #[serde(default, rename = "$value")]
    elements: Vec<Element>,
}

#[derive(Deserialize, PartialEq)]
enum Element {
    #[serde(
        rename = "Contents",
        alias = "Version",
        alias = "DeleteMarker",
        alias = "Upload"
    )]
    Entry(Entry),
    IsTruncated(bool),
    EncodingType(String),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    NextUploadIdMarker(String),
    #[serde(other)]
    Other,
}

impl Page {
    fn read(text: &str) -> Result<Self, StoreError> {
        let Document { elements } = parse(text)?;
        let is_truncated = elements.contains(&Element::IsTruncated(true));
        let is_encoded = elements.contains(&Element::EncodingType("url".into()));
        let decode = |key: String| {
            if is_encoded {
                percent_decode_str(&key.replace('+', " "))
                    .decode_utf8_lossy()
                    .into_owned()
            } else {
                key
            }
        };
        let mut page = Self::default();
        for element in elements {
            match element {
                Element::Entry(entry) => page.entries.push(Entry {
                    key: decode(entry.key),
                    ..entry
                }),
                Element::NextContinuationToken(token) => {
                    page.next.push(("continuation-token", token))
                }
                Element::NextKeyMarker(key) => page.next.push(("key-marker", decode(key))),
                Element::NextVersionIdMarker(id) => page.next.push(("version-id-marker", id)),
                Element::NextUploadIdMarker(id) => page.next.push(("upload-id-marker", id)),
                Element::IsTruncated(_) | Element::EncodingType(_) | Element::Other => {}
            }
        }
        page.next
            .retain(|(_, value)| is_truncated && !value.is_empty());
        Ok(page)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_decoded_only_if_the_store_encoded_them() {
        let key = |extra: &str| {
            let page = format!(
                "<R><IsTruncated>false</IsTruncated><Contents><Key>a+%2B</Key></Contents>{extra}</R>"
            );
            Page::read(&page).unwrap().entries.remove(0).key
        };
        assert_eq!(key("<EncodingType>url</EncodingType>"), "a +");
        assert_eq!(key(""), "a+%2B");
    }

    #[test]
    fn versions_and_delete_markers_may_alternate() {
        let entry = |kind: &str, id: &str| {
            format!(
                "<{kind}><Key>k</Key><VersionId>{id}</VersionId><Owner><ID>o</ID></Owner></{kind}>"
            )
        };
        let entries = [
            entry("Version", "3"),
            entry("DeleteMarker", "2"),
            entry("Version", "null"),
        ]
        .concat();
        let page = Page::read(&format!(
            "<ListVersionsResult><Name>b</Name><Prefix/><NextKeyMarker>k%2B</NextKeyMarker>{entries}\
             <CommonPrefixes><Prefix>p</Prefix></CommonPrefixes><NextVersionIdMarker>null</NextVersionIdMarker>\
             <IsTruncated>true</IsTruncated><EncodingType>url</EncodingType></ListVersionsResult>"
        ))
        .unwrap();
        let ids: Vec<_> = page
            .entries
            .iter()
            .filter_map(|entry| entry.version_id.as_deref())
            .collect();
        assert_eq!(ids, ["3", "2", "null"]);
        assert_eq!(
            page.next,
            [
                ("key-marker", "k+".to_owned()),
                ("version-id-marker", "null".to_owned())
            ]
        );
    }

    #[test]
    fn the_markers_of_a_last_page_ask_for_no_other() {
        let text = "<ListMultipartUploadsResult><NextKeyMarker>k</NextKeyMarker><NextUploadIdMarker/>\
            <IsTruncated>false</IsTruncated></ListMultipartUploadsResult>";
        assert_eq!(Page::read(text).unwrap(), Page::default());
    }

    #[test]
    fn a_bare_listing_is_empty_and_a_web_page_is_no_listing() {
        assert_eq!(
            Page::read("<ListBucketResult><Name>b</Name></ListBucketResult>").unwrap(),
            Page::default()
        );
        assert!(Page::read("<html><body>Welcome</body></html>").is_err());
    }
}
