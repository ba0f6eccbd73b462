//! S3's operations on a bucket.

use std::collections::BTreeMap;

use http::Method;
use quick_xml::escape::escape;
use serde::Deserialize;

use super::{Bucket, StoreError, exchange::parse};

pub(crate) type Tags = BTreeMap<String, String>;
type Result<T> = std::result::Result<T, StoreError>;

pub(super) const XMLNS: &str = r#"xmlns="http://s3.amazonaws.com/doc/2006-03-01/""#;

impl Bucket {
    /// The bucket's tags, or `None` if S3 says that there is no such bucket. Only the owning
    /// account may ask.
    pub(crate) async fn tags(&self) -> Result<Option<Tags>> {
        match self.call(Method::GET, "", &[("tagging", "")], "").await {
            Err(error) if error.is_no_such_bucket() => Ok(None),
            Err(error) if error.code.starts_with("NoSuchTagSet") => Ok(Some(Tags::new())),
            answer => {
                let tagging: Tagging = parse(&answer?)?;
                Ok(Some(
                    tagging
                        .tag_set
                        .tag
                        .into_iter()
                        .map(|tag| (tag.key, tag.value))
                        .collect(),
                ))
            }
        }
    }

    /// Replaces all tags.
    pub(crate) async fn set_tags(&self, tags: &Tags) -> Result<()> {
        let tag = |(key, value)| {
            format!(
                "<Tag><Key>{}</Key><Value>{}</Value></Tag>",
                escape(key),
                escape(value)
            )
        };
        let body = format!(
            "<Tagging {XMLNS}><TagSet>{}</TagSet></Tagging>",
            tags.iter().map(tag).collect::<String>()
        );
        self.call(Method::PUT, "", &[("tagging", "")], &body)
            .await
            .map(drop)
    }

    /// Makes the bucket, which S3 keeps private. Returns false if S3 says that this account has it
    /// already.
    pub(crate) async fn create(&self) -> Result<bool> {
        let body = match self.region().as_str() {
            // S3 refuses its default region as a constraint.
            "us-east-1" => String::new(),
            region => format!(
                "<CreateBucketConfiguration {XMLNS}><LocationConstraint>{region}</LocationConstraint></CreateBucketConfiguration>"
            ),
        };
        match self.call(Method::PUT, "", &[], &body).await {
            Err(error) if error.code == "BucketAlreadyOwnedByYou" => Ok(false),
            answer => answer.map(|_| true),
        }
    }

    /// Deletes the empty bucket. One that is gone counts as deleted.
    pub(crate) async fn delete(&self) -> Result<()> {
        match self.call(Method::DELETE, "", &[], "").await {
            Err(error) if error.is_no_such_bucket() => Ok(()),
            answer => answer.map(drop),
        }
    }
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
    tag: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_has_no_tags_and_a_web_page_is_no_answer() {
        assert!(
            parse::<Tagging>("<ListBucketResult><Name>b</Name></ListBucketResult>")
                .unwrap()
                .tag_set
                .tag
                .is_empty()
        );
        assert!(parse::<Tagging>("<html><body>Welcome</body></html>").is_err());
    }
}
