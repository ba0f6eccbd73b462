//! Addresses and signs requests to one bucket of an S3-compatible store.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, Request};
use md5::{Digest, Md5};
pub(crate) use rusty_s3::Credentials;
use rusty_s3::UrlStyle;
use url::Url;

use super::{Keys, StoreError};
use crate::kit::{Context, Error, Result};

const SIGNATURE_SECONDS: u64 = 900;

pub(crate) struct Bucket {
    pub(super) context: Context,
    pub(super) address: rusty_s3::Bucket,
    credentials: Credentials,
}

impl Bucket {
    /// Without an `endpoint`, the region's AWS endpoint is used.
    pub(crate) fn new(
        context: &Context,
        name: &str,
        region: &str,
        endpoint: Option<&str>,
        path_style: bool,
        credentials: Credentials,
    ) -> Result<Self> {
        Ok(Self { context: context.clone(), address: address(name, region, endpoint, path_style)?, credentials })
    }

    /// Alibaba's OSS, through its S3-compatible interface.
    pub(super) fn oss(context: &Context, name: &str, endpoint: Option<&str>, keys: Keys<'_>) -> Result<Self> {
        let endpoint = endpoint.filter(|text| !text.is_empty()).unwrap_or("https://oss-cn-hangzhou.aliyuncs.com");
        let region = endpoint.split_once("oss-").and_then(|(_, rest)| rest.split('.').next()).unwrap_or("cn-hangzhou");
        let credentials = Credentials::new(keys.required("accessKeyID")?, keys.required("accessKeySecret")?);
        Self::new(context, name, region.trim_end_matches("-internal"), Some(endpoint), false, credentials)
    }

    /// A request for `key`, or for the bucket if that is empty, signed with Signature V4. `query` must be sorted.
    pub(super) fn request(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        body: String,
    ) -> Result<Request<Bytes>, StoreError> {
        let verb = match method {
            Method::HEAD => rusty_s3::Method::Head,
            Method::PUT => rusty_s3::Method::Put,
            Method::POST => rusty_s3::Method::Post,
            Method::DELETE => rusty_s3::Method::Delete,
            _ => rusty_s3::Method::Get,
        };
        let digest = (!body.is_empty()).then(|| BASE64_STANDARD.encode(Md5::digest(&body)));
        let headers = digest.as_deref().map(|digest| ("content-md5", digest));
        let url = rusty_s3::signing::sign(
            &SystemTime::from(self.context.now()).try_into().map_err(StoreError::local)?,
            verb,
            locate(&self.address, key),
            self.credentials.key(),
            self.credentials.secret(),
            self.credentials.token(),
            self.address.region(),
            SIGNATURE_SECONDS,
            query.iter().copied(),
            headers.into_iter(),
        );
        let mut request = Request::builder().method(method).uri(url.as_str());
        if let Some((name, value)) = headers {
            request = request.header(name, value);
        }
        Ok(request.body(body.into())?)
    }
}

/// A bucket's own path is `/BUCKET`, with no slash after it, as AWS's command line sends it.
fn locate(bucket: &rusty_s3::Bucket, key: &str) -> Url {
    let mut url = bucket.object_url(key);
    if key.is_empty() && url.path() != "/" {
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
    }
    url
}

fn address(name: &str, region: &str, endpoint: Option<&str>, path_style: bool) -> Result<rusty_s3::Bucket> {
    if region.is_empty() || !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        return Err(Error::new(format!("{region:?} is not a region")));
    }
    let endpoint = match endpoint.filter(|text| !text.is_empty()) {
        Some(text) if text.contains("://") => text.to_owned(),
        Some(host) => format!("https://{host}"),
        None if region.starts_with("cn-") => format!("https://s3.{region}.amazonaws.com.cn"),
        None => format!("https://s3.{region}.amazonaws.com"),
    };
    let endpoint = Url::parse(&endpoint).map_err(|error| Error::new(format!("the endpoint is no URL: {error}")))?;
    // Only a plain label can go in front of a host name: a dot would not match the wildcard certificate.
    let is_label = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let style =
        if path_style || !is_label || endpoint.domain().is_none() { UrlStyle::Path } else { UrlStyle::VirtualHost };
    rusty_s3::Bucket::new(endpoint, style, name.to_owned(), region.to_owned())
        .map_err(|error| Error::new(format!("the endpoint is unusable: {error}")))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("b", None, false, "https://b.s3.eu-west-1.amazonaws.com/k%20%3F")]
    #[case("b.c", None, false, "https://s3.eu-west-1.amazonaws.com/b.c/k%20%3F")]
    #[case("b", Some("http://store.test"), true, "http://store.test/b/k%20%3F")]
    #[case("b", Some("store.test"), false, "https://b.store.test/k%20%3F")]
    #[case("b", Some("http://127.0.0.1:9000"), false, "http://127.0.0.1:9000/b/k%20%3F")]
    #[case("x@y#", Some("http://store.test"), false, "http://store.test/x%40y%23/k%20%3F")]
    fn names_stay_text_in_the_url(
        #[case] name: &str,
        #[case] endpoint: Option<&str>,
        #[case] path_style: bool,
        #[case] url: &str,
    ) {
        assert_eq!(address(name, "eu-west-1", endpoint, path_style).unwrap().object_url("k ?").as_str(), url);
    }

    #[rstest]
    #[case(true, "", "http://store.test/b")]
    #[case(false, "", "http://b.store.test/")]
    #[case(true, "k/", "http://store.test/b/k/")]
    fn only_a_bucket_loses_its_last_slash(#[case] path_style: bool, #[case] key: &str, #[case] url: &str) {
        let bucket = address("b", "eu-west-1", Some("http://store.test"), path_style).unwrap();
        assert_eq!(locate(&bucket, key).as_str(), url);
    }

    #[test]
    fn a_region_cannot_choose_the_host() {
        assert_eq!(address("b", "x.test/", None, false).unwrap_err().to_string(), r#""x.test/" is not a region"#);
    }
}
