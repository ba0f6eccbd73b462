//! Tells from a URL which bucket, key and operation a request means, for all four kinds of store.

use bytes::Bytes;
use http::{Method, Request};
use percent_encoding::percent_decode_str;

const OWN_HOST: &str = "s3.mock.test";
const TOKEN_HOST: &str = "oauth2.googleapis.com";

pub(super) fn is_store(host: &str) -> bool {
    let clouds = [
        ".amazonaws.com",
        ".amazonaws.com.cn",
        ".aliyuncs.com",
        ".googleapis.com",
        ".s3.mock.test",
    ];
    clouds.iter().any(|suffix| host.ends_with(suffix)) || host.contains(".blob.core.")
}

pub(super) struct Route {
    pub verb: &'static str,
    pub bucket: String,
    pub key: String,
    pub host: String,
    query: Vec<(String, String)>,
}

impl Route {
    pub(super) fn of(request: &Request<Bytes>) -> Self {
        let host = request.uri().host().unwrap_or(OWN_HOST);
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        let path = path.strip_prefix('/').unwrap_or(&path);
        let hosted = host
            .split_once('.')
            .filter(|(_, rest)| rest.starts_with("s3.") || rest.starts_with("oss-"));
        let (bucket, key) = hosted
            .map(|(bucket, _)| (bucket, path))
            .or(path.split_once('/'))
            .unwrap_or((path, ""));
        let query =
            url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let mut route = Self {
            verb: "",
            bucket: bucket.into(),
            key: key.into(),
            host: host.into(),
            query: query.into_owned().collect(),
        };
        route.verb = if host == TOKEN_HOST {
            "get-token"
        } else {
            route.verb(request.method())
        };
        route
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    /// The region that an S3 request is signed for.
    pub(super) fn region(&self) -> Option<&str> {
        self.parameter("X-Amz-Credential")?.rsplit('/').nth(2)
    }

    fn verb(&self, method: &Method) -> &'static str {
        let has = |name| self.parameter(name).is_some();
        match (method.as_str(), self.key.is_empty()) {
            ("HEAD", false) => "head-object",
            ("HEAD", true) => "head-bucket",
            ("GET", false) => "get-object",
            ("GET", true) if has("tagging") => "get-tags",
            ("PUT", true) if has("tagging") => "put-tags",
            ("GET", true) if has("list-type") => "list-objects",
            ("GET", true) if has("versions") => "list-versions",
            ("GET", true) if has("uploads") => "list-uploads",
            ("POST", true) if has("delete") => "delete-objects",
            ("DELETE", false) if has("uploadId") => "abort-upload",
            ("DELETE", false) => "delete-objects",
            ("PUT", true) => "create-bucket",
            ("DELETE", true) => "delete-bucket",
            _ => "unknown",
        }
    }
}
