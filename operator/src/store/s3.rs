//! Addresses and signs requests to one bucket of an S3-compatible store.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use md5::{Digest, Md5};
use parking_lot::Mutex;
pub(crate) use rusty_s3::Credentials;
use rusty_s3::UrlStyle;
use url::Url;

use super::exchange::{self, Refusal};
use super::{Keys, StoreError};
use crate::kit::{Context, Error, Result};
use crate::outside::Body;

const SIGNATURE_SECONDS: u64 = 900;

pub(crate) struct Bucket {
    context: Context,
    endpoint: Option<String>,
    path_style: bool,
    /// The bucket's address. It changes when the store says that the bucket is in another region.
    address: Mutex<rusty_s3::Bucket>,
    credentials: Credentials,
}

impl Bucket {
    /// Addresses an S3 bucket. Without an `endpoint`, the region's AWS endpoint is used.
    pub(crate) fn new(
        context: &Context,
        name: &str,
        region: &str,
        endpoint: Option<&str>,
        path_style: bool,
        credentials: Credentials,
    ) -> Result<Self> {
        let address = Mutex::new(address(name, region, endpoint, path_style)?);
        Ok(Self {
            context: context.clone(),
            endpoint: endpoint.map(String::from),
            path_style,
            address,
            credentials,
        })
    }

    /// Alibaba's OSS, through its S3-compatible interface.
    pub(super) fn oss(
        context: &Context,
        name: &str,
        endpoint: Option<&str>,
        keys: Keys<'_>,
    ) -> Result<Self> {
        let endpoint = endpoint
            .filter(|text| !text.is_empty())
            .unwrap_or("https://oss-cn-hangzhou.aliyuncs.com");
        let region = endpoint
            .split_once("oss-")
            .and_then(|(_, rest)| rest.split('.').next())
            .unwrap_or("cn-hangzhou");
        let credentials = Credentials::new(
            keys.required("accessKeyID")?,
            keys.required("accessKeySecret")?,
        );
        Self::new(
            context,
            name,
            region.trim_end_matches("-internal"),
            Some(endpoint),
            false,
            credentials,
        )
    }

    pub(super) fn region(&self) -> String {
        self.address.lock().region().to_owned()
    }

    /// Sends a request like [`send`](Self::send), and returns the text of the answer.
    pub(super) async fn call(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        body: &str,
    ) -> Result<String, StoreError> {
        exchange::text(self.send(method, key, query, body).await?).await
    }

    /// Sends a request for `key`, or for the bucket if that is empty. `query` must be sorted.
    ///
    /// A request that went to the wrong region is sent once more, to the right one. Only the
    /// region's name is taken from the answer, so a redirect cannot lead signed requests to a host
    /// of its choosing.
    pub(super) async fn send(
        &self,
        method: Method,
        key: &str,
        query: &[(&str, &str)],
        body: &str,
    ) -> Result<Response<Body>, StoreError> {
        let refusal =
            match exchange::ask(&self.context, self.request(&method, key, query, body)?).await? {
                Ok(response) => return Ok(response),
                Err(refusal) => refusal,
            };
        match self.true_region(&method, &refusal).await {
            Some(region) if self.move_to(&region) => {
                exchange::send(&self.context, self.request(&method, key, query, body)?).await
            }
            _ => Err(refusal.error),
        }
    }

    /// The bucket's region, if the refusal may be due to another one. Where the refusal names none,
    /// as that of a HEAD may not, the bucket is asked. This follows botocore's
    /// `S3RegionRedirectorv2`.
    async fn true_region(&self, method: &Method, refusal: &Refusal) -> Option<String> {
        let is_redirect = refusal.status.is_redirection();
        if !is_redirect && refusal.status != StatusCode::BAD_REQUEST {
            return None;
        }
        if refusal.region.is_some() || !(is_redirect || method == Method::HEAD) {
            return refusal.region.clone();
        }
        let answer = exchange::ask(
            &self.context,
            self.request(&Method::HEAD, "", &[], "").ok()?,
        )
        .await
        .ok()?;
        answer.map_or_else(
            |refusal| refusal.region,
            |response| exchange::bucket_region(&response),
        )
    }

    /// Addresses later requests to `region`, and tells whether that changes anything.
    fn move_to(&self, region: &str) -> bool {
        let mut present = self.address.lock();
        let endpoint = self
            .endpoint
            .as_deref()
            .filter(|endpoint| !is_public_aws(endpoint));
        let Ok(moved) = address(present.name(), region, endpoint, self.path_style) else {
            return false;
        };
        let differs = moved.region() != present.region() || moved.base_url() != present.base_url();
        *present = moved;
        differs
    }

    /// Signs with Signature V4.
    fn request(
        &self,
        method: &Method,
        key: &str,
        query: &[(&str, &str)],
        body: &str,
    ) -> Result<Request<Bytes>, StoreError> {
        let address = self.address.lock();
        let verb = match *method {
            Method::HEAD => rusty_s3::Method::Head,
            Method::PUT => rusty_s3::Method::Put,
            Method::POST => rusty_s3::Method::Post,
            Method::DELETE => rusty_s3::Method::Delete,
            _ => rusty_s3::Method::Get,
        };
        let digest = (!body.is_empty()).then(|| BASE64_STANDARD.encode(Md5::digest(body)));
        let headers = digest.as_deref().map(|digest| ("content-md5", digest));
        let url = rusty_s3::signing::sign(
            &SystemTime::from(self.context.now())
                .try_into()
                .map_err(StoreError::local)?,
            verb,
            locate(&address, key),
            self.credentials.key(),
            self.credentials.secret(),
            self.credentials.token(),
            address.region(),
            SIGNATURE_SECONDS,
            query.iter().copied(),
            headers.into_iter(),
        );
        let mut request = Request::builder().method(method).uri(url.as_str());
        if let Some((name, value)) = headers {
            request = request.header(name, value);
        }
        Ok(request.body(body.to_owned().into())?)
    }
}

/// The URL of `key`, or of the bucket. A bucket's own path is `/BUCKET`, with no slash after it, as
/// AWS's command line sends it.
fn locate(bucket: &rusty_s3::Bucket, key: &str) -> Url {
    let mut url = bucket.object_url(key);
    if key.is_empty() && url.path() != "/" {
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
    }
    url
}

/// Whether `endpoint` is `s3.amazonaws.com` or one region's form of it, which serves no other
/// region's buckets.
fn is_public_aws(endpoint: &str) -> bool {
    let host = endpoint
        .split_once("://")
        .map_or(endpoint, |(_, host)| host)
        .trim_end_matches('/');
    let service = host.trim_end_matches(".cn").strip_suffix(".amazonaws.com");
    let region = service.and_then(|service| service.strip_prefix("s3"));
    region.is_some_and(|region| !region.trim_start_matches('.').contains('.'))
}

fn address(
    name: &str,
    region: &str,
    endpoint: Option<&str>,
    path_style: bool,
) -> Result<rusty_s3::Bucket> {
    if region.is_empty()
        || !region
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Err(Error::new(format!("{region:?} is not a region")));
    }
    let endpoint = match endpoint.filter(|text| !text.is_empty()) {
        Some(text) if text.contains("://") => text.to_owned(),
        Some(host) => format!("https://{host}"),
        None if region.starts_with("cn-") => format!("https://s3.{region}.amazonaws.com.cn"),
        None => format!("https://s3.{region}.amazonaws.com"),
    };
    let endpoint = Url::parse(&endpoint)
        .map_err(|error| Error::new(format!("the endpoint is no URL: {error}")))?;
    // Only a plain label can go in front of a host name: a dot would not match the wildcard
    // certificate.
    let is_label = name
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let style = if path_style || !is_label || endpoint.domain().is_none() {
        UrlStyle::Path
    } else {
        UrlStyle::VirtualHost
    };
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
    #[case(
        "b",
        Some("http://127.0.0.1:9000"),
        false,
        "http://127.0.0.1:9000/b/k%20%3F"
    )]
    #[case(
        "x@y#",
        Some("http://store.test"),
        false,
        "http://store.test/x%40y%23/k%20%3F"
    )]
    fn names_stay_text_in_the_url(
        #[case] name: &str,
        #[case] endpoint: Option<&str>,
        #[case] path_style: bool,
        #[case] url: &str,
    ) {
        assert_eq!(
            address(name, "eu-west-1", endpoint, path_style)
                .unwrap()
                .object_url("k ?")
                .as_str(),
            url
        );
    }

    #[rstest]
    #[case(true, "", "http://store.test/b")]
    #[case(false, "", "http://b.store.test/")]
    #[case(true, "k/", "http://store.test/b/k/")]
    fn only_a_bucket_loses_its_last_slash(
        #[case] path_style: bool,
        #[case] key: &str,
        #[case] url: &str,
    ) {
        let bucket = address("b", "eu-west-1", Some("http://store.test"), path_style).unwrap();
        assert_eq!(locate(&bucket, key).as_str(), url);
    }

    #[rstest]
    #[case("s3.amazonaws.com", true)]
    #[case("https://s3.eu-west-1.amazonaws.com/", true)]
    #[case("https://s3.cn-north-1.amazonaws.com.cn", true)]
    #[case("https://s3-fips.us-east-1.amazonaws.com", false)]
    #[case("https://bucket.vpce-1.s3.us-east-1.vpce.amazonaws.com", false)]
    #[case("http://s3.store.test", false)]
    fn only_a_public_endpoint_gives_way_to_another_regions(
        #[case] endpoint: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_public_aws(endpoint), expected);
    }

    #[test]
    fn a_region_cannot_choose_the_host() {
        assert_eq!(
            address("b", "x.test/", None, false)
                .unwrap_err()
                .to_string(),
            r#""x.test/" is not a region"#
        );
    }
}
