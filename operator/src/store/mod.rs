//! Object stores: reading a backup from S3, Azure, GCS or OSS, and managing S3 buckets.
//!
//! Credentials come from a Secret alone, never from the environment or a metadata service. No error
//! quotes a URL or a Secret's value.

mod aws_files;
mod azure;
mod bucket;
mod emptying;
mod exchange;
mod gcs;
mod listing;
mod s3;

use http::{Method, Response, header::CONTENT_LENGTH};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

pub(crate) use self::bucket::Tags;
pub(crate) use self::exchange::StoreError;
pub(crate) use self::s3::{Bucket, Credentials};
use crate::kit::{Context, Error, Result};
use crate::outside::Body;

/// Where a backup is. Each `path` is `<bucket>/<key>`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    S3 {
        path: String,
        endpoint: Option<String>,
        force_path_style: bool,
    },
    Abs {
        path: String,
    },
    Gcs {
        path: String,
    },
    Oss {
        path: String,
        endpoint: Option<String>,
    },
}

/// One object in a store.
pub(crate) struct Backup {
    context: Context,
    key: String,
    store: Store,
}

enum Store {
    S3(Bucket),
    Azure(azure::Container),
    Gcs(gcs::Bucket),
}

impl Backup {
    /// Checks the source and the Secret's keys. Sends nothing.
    pub(crate) fn new(context: &Context, source: &Source, secret: Option<&Secret>) -> Result<Self> {
        let (Source::S3 { path, .. }
        | Source::Abs { path }
        | Source::Gcs { path }
        | Source::Oss { path, .. }) = source;
        let halves = path
            .split_once('/')
            .filter(|(bucket, key)| !bucket.is_empty() && !key.is_empty());
        let (bucket, key) = halves.ok_or_else(|| Error::new("the path is not <bucket>/<key>"))?;
        if path.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err(Error::new(
                "a path with `.` or `..` in it cannot be put in a URL",
            ));
        }
        let keys = || {
            secret
                .map(Keys)
                .ok_or_else(|| Error::new("no secret is named"))
        };
        let store = match source {
            Source::S3 {
                endpoint,
                force_path_style,
                ..
            } => {
                let (credentials, region) = aws_files::read(keys()?)?;
                Store::S3(Bucket::new(
                    context,
                    bucket,
                    &region,
                    endpoint.as_deref(),
                    *force_path_style,
                    credentials,
                )?)
            }
            Source::Oss { endpoint, .. } => {
                Store::S3(Bucket::oss(context, bucket, endpoint.as_deref(), keys()?)?)
            }
            Source::Abs { .. } => Store::Azure(azure::Container::new(bucket, keys()?)?),
            Source::Gcs { .. } => Store::Gcs(gcs::Bucket::new(bucket, secret.map(Keys))?),
        };
        Ok(Self {
            context: context.clone(),
            key: key.into(),
            store,
        })
    }

    /// Succeeds if the object exists and may be read.
    pub(crate) async fn check(&self) -> Result<()> {
        self.send(Method::HEAD).await?;
        Ok(())
    }

    /// The object's length, if the store tells it, and its bytes as they arrive.
    pub(crate) async fn open(&self) -> Result<(Option<u64>, Body), StoreError> {
        let response = self.send(Method::GET).await?;
        let length = response
            .headers()
            .get(CONTENT_LENGTH)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        Ok((length, exchange::with_stall_limit(response.into_body())))
    }

    async fn send(&self, method: Method) -> Result<Response<Body>, StoreError> {
        let request = match &self.store {
            Store::S3(bucket) => return bucket.send(method, &self.key, &[], "").await,
            Store::Azure(container) => container.request(method, &self.key, self.context.now())?,
            Store::Gcs(bucket) => bucket.request(&self.context, method, &self.key).await?,
        };
        exchange::send(&self.context, request).await
    }
}

/// A Secret's values as text, without the line break that `echo` leaves.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'a>(pub &'a Secret);

impl<'a> Keys<'a> {
    pub(crate) fn optional(self, key: &str) -> Result<Option<&'a str>> {
        let Some(value) = self.0.data.as_ref().and_then(|data| data.get(key)) else {
            return Ok(None);
        };
        let text = str::from_utf8(&value.0).map_err(|_| self.fault(key, "is not text"))?;
        Ok(Some(text.trim()).filter(|text| !text.is_empty()))
    }

    pub(crate) fn required(self, key: &str) -> Result<&'a str> {
        self.optional(key)?
            .ok_or_else(|| self.fault(key, "is missing"))
    }

    /// The error for a way of signing in that is not implemented, which `key` asks for.
    pub(crate) fn unsupported(self, key: &str, way: &str) -> Error {
        self.fault(key, &format!("asks for {way}, which is not supported"))
    }

    pub(crate) fn fault(self, key: &str, what: &str) -> Error {
        Error::new(format!(
            "key {key} of Secret {}/{} {what}",
            self.0.namespace().unwrap_or_default(),
            self.0.name_any()
        ))
    }
}

#[cfg(test)]
fn secret(values: &[(&str, &str)]) -> Secret {
    let data = values.iter().map(|(key, value)| {
        (
            key.to_string(),
            k8s_openapi::ByteString(value.as_bytes().into()),
        )
    });
    let metadata = kube::api::ObjectMeta {
        namespace: Some("n".into()),
        name: Some("s".into()),
        ..Default::default()
    };
    Secret {
        metadata,
        data: Some(data.collect()),
        ..Default::default()
    }
}
