//! S3's operations on a bucket.

use std::collections::BTreeMap;

use http::Method;
use percent_encoding::percent_decode_str;
use quick_xml::escape::escape;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Bucket, StoreError, exchange};

pub(crate) type Tags = BTreeMap<String, String>;
type Result<T> = std::result::Result<T, StoreError>;

const XMLNS: &str = r#"xmlns="http://s3.amazonaws.com/doc/2006-03-01/""#;
const NO_SUCH_BUCKET: &str = "NoSuchBucket";

impl Bucket {
    /// The bucket's tags, or `None` if S3 says that there is no such bucket. Only the owning account may ask.
    pub(crate) async fn tags(&self) -> Result<Option<Tags>> {
        match self.call(Method::GET, &[("tagging", "")], String::new()).await {
            Err(error) if error.code == NO_SUCH_BUCKET => Ok(None),
            Err(error) if error.code.starts_with("NoSuchTagSet") => Ok(Some(Tags::new())),
            answer => {
                let tagging: Tagging = parse(&answer?)?;
                Ok(Some(tagging.tag_set.tag.into_iter().map(|tag| (tag.key, tag.value)).collect()))
            }
        }
    }

    /// Replaces all tags.
    pub(crate) async fn set_tags(&self, tags: &Tags) -> Result<()> {
        let tag = |(key, value)| format!("<Tag><Key>{}</Key><Value>{}</Value></Tag>", escape(key), escape(value));
        let body = format!("<Tagging {XMLNS}><TagSet>{}</TagSet></Tagging>", tags.iter().map(tag).collect::<String>());
        self.call(Method::PUT, &[("tagging", "")], body).await.map(drop)
    }

    /// Makes the bucket, which S3 keeps private. One that this account has already is no error.
    pub(crate) async fn create(&self) -> Result<()> {
        let body = match self.address.region() {
            // S3 refuses its default region as a constraint.
            "us-east-1" => String::new(),
            region => format!(
                "<CreateBucketConfiguration {XMLNS}><LocationConstraint>{region}</LocationConstraint></CreateBucketConfiguration>"
            ),
        };
        ignoring("BucketAlreadyOwnedByYou", self.call(Method::PUT, &[], body).await)
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        Ok(self.page(None, "1").await?.contents.is_empty())
    }

    /// Deletes every object, a page at a time. A bucket that is gone counts as empty.
    pub(crate) async fn empty(&self) -> Result<()> {
        ignoring(NO_SUCH_BUCKET, self.delete_pages().await)
    }

    /// Deletes the empty bucket. One that is gone counts as deleted.
    pub(crate) async fn delete(&self) -> Result<()> {
        ignoring(NO_SUCH_BUCKET, self.call(Method::DELETE, &[], String::new()).await)
    }

    async fn delete_pages(&self) -> Result<()> {
        let mut token = None;
        loop {
            let page = self.page(token.as_deref(), "1000").await?;
            if !page.contents.is_empty() {
                self.delete_keys(&page).await?;
            }
            match page.next_continuation_token {
                Some(next) if page.is_truncated && token.as_ref() != Some(&next) => token = Some(next),
                _ => return Ok(()),
            }
        }
    }

    async fn delete_keys(&self, page: &Page) -> Result<()> {
        let objects: String = page.keys().map(|key| format!("<Object><Key>{}</Key></Object>", escape(key))).collect();
        let body = format!("<Delete {XMLNS}>{objects}<Quiet>true</Quiet></Delete>");
        let result: DeleteResult = parse(&self.call(Method::POST, &[("delete", "")], body).await?)?;
        result.error.into_iter().next().map_or(Ok(()), Err)
    }

    async fn page(&self, token: Option<&str>, size: &str) -> Result<Page> {
        let mut query = Vec::from_iter(token.map(|token| ("continuation-token", token)));
        query.extend([("encoding-type", "url"), ("list-type", "2"), ("max-keys", size)]);
        parse(&self.call(Method::GET, &query, String::new()).await?)
    }

    async fn call(&self, method: Method, query: &[(&str, &str)], body: String) -> Result<String> {
        exchange::text(exchange::send(&self.context, self.request(method, "", query, body)?).await?).await
    }
}

fn ignoring<T>(code: &str, answer: Result<T>) -> Result<()> {
    answer.map(drop).or_else(|error| if error.code == code { Ok(()) } else { Err(error) })
}

/// Any of S3's documents will do, as some stores answer a request for tags with a listing. Another server's will not.
fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    const MARKS: [&str; 5] = ["<Tagging", "<TagSet", "<ListBucket", "<IsTruncated", "<Delete"];
    if !MARKS.iter().any(|mark| text.contains(*mark)) {
        return Err(StoreError::local("the answer is not S3's"));
    }
    quick_xml::de::from_str(text).map_err(|error| StoreError::local(format!("the answer is not S3's: {error}")))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tagging {
    #[serde(default)]
    tag_set: TagSet,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagSet {
    #[serde(default)]
    tag: Vec<Entry>,
}

/// A tag, or a listed object.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
    #[serde(default)]
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    is_truncated: bool,
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

impl Page {
    fn keys(&self) -> impl Iterator<Item = String> {
        self.contents.iter().map(|entry| match self.encoding_type.as_deref() {
            Some("url") => percent_decode_str(&entry.key.replace('+', " ")).decode_utf8_lossy().into_owned(),
            _ => entry.key.clone(),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DeleteResult {
    #[serde(default)]
    error: Vec<StoreError>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_decoded_only_if_the_store_encoded_them() {
        let keys = |extra: &str| {
            let page = format!("<R><IsTruncated>false</IsTruncated><Contents><Key>a+%2B</Key></Contents>{extra}</R>");
            parse::<Page>(&page).unwrap().keys().collect::<Vec<_>>()
        };
        assert_eq!(keys("<EncodingType>url</EncodingType>"), ["a +"]);
        assert_eq!(keys(""), ["a+%2B"]);
    }

    #[test]
    fn a_bare_listing_has_no_keys_and_no_tags() {
        let listing = "<ListBucketResult><Name>b</Name></ListBucketResult>";
        assert!(parse::<Page>(listing).unwrap().contents.is_empty());
        assert!(parse::<Tagging>(listing).unwrap().tag_set.tag.is_empty());
    }

    #[test]
    fn a_web_page_is_not_an_empty_bucket() {
        assert!(parse::<Page>("<html><body>Welcome</body></html>").is_err());
        assert!(parse::<Tagging>("<html><body>Welcome</body></html>").is_err());
    }
}
