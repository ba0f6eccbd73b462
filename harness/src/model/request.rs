//! What a request asks for, in the terms that scenarios match on.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{HeaderMap, Method, Request, header};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use understudy_cel::Val;
use understudy_yaml as yaml;

use super::{
    json::{self, items, meta},
    stand_in::Call,
};

/// A request of the harness's own to a cluster. A `PATCH` is sent as a merge patch.
pub(crate) fn json_request(
    user_agent: &str,
    method: Method,
    path: &str,
    body: Option<&Value>,
) -> http::Result<Request<Bytes>> {
    let content_type = if method == Method::PATCH {
        "application/merge-patch+json"
    } else {
        "application/json"
    };
    Request::builder()
        .method(method)
        .uri(path)
        .header(header::USER_AGENT, user_agent)
        .header(header::CONTENT_TYPE, content_type)
        .body(body.map(Value::to_string).unwrap_or_default().into())
}

/// Whether a request comes from client-go, which names Go's platform in its user agent.
pub(crate) fn is_from_go(request: &Request<Bytes>) -> bool {
    let agent = request.headers().get(header::USER_AGENT);
    agent
        .and_then(|agent| agent.to_str().ok())
        .is_some_and(|agent| agent.contains(" (linux/amd64) "))
}

/// A request to a cluster, or a call to a service.
#[derive(Clone, Debug, Default)]
pub(crate) struct RequestSummary {
    pub cluster: usize,
    /// The cluster's name, which is empty for the scenario's own.
    pub cluster_name: String,
    /// The mock or stand-in that is called, or `None` for a request to a cluster.
    pub service: Option<Arc<str>>,
    pub verb: String,
    pub group: String,
    pub version: String,
    /// The plural in the path, which is empty for discovery and for services.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Value,
    /// The body as it was sent, if the request came over HTTP.
    pub bytes: Bytes,
    pub writes: bool,
    pub derived: Derived,
}

/// What is worked out from a request at most once. A clone starts without it, since it may be changed.
#[derive(Debug, Default)]
pub(crate) struct Derived {
    for_cel: OnceLock<Val>,
    /// The key by which waiting requests are sorted.
    pub order: OnceLock<String>,
    /// A hash of what the request is counted for in the search for a hot loop.
    pub subject: OnceLock<u64>,
}

impl Clone for Derived {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl RequestSummary {
    pub fn of_api(cluster: usize, request: &Request<Bytes>) -> Self {
        let mut summary = Self {
            cluster,
            ..Self::of_http(request)
        };
        let path: Vec<_> = request
            .uri()
            .path()
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let (group, version, rest) = match path.as_slice() {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] => (*group, *version, rest),
            _ => ("", "", &[][..]),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => ("", rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let segment = |index| {
            rest.get(index)
                .map(|text: &&str| percent_decode_str(text).decode_utf8_lossy().into())
        };
        summary.group = group.into();
        summary.version = version.into();
        summary.namespace = namespace.into();
        summary.resource = segment(0).unwrap_or_default();
        summary.name = segment(1).unwrap_or_default();
        summary.subresource = segment(2).unwrap_or_default();
        summary.verb = summary.rbac_verb(request.method()).into();
        summary.body = api_body(request);
        if summary.name.is_empty() && summary.verb == "create" {
            summary.name = meta(&summary.body, "name").into();
        }
        // A review changes nothing, though it is sent with POST.
        summary.writes = request.method() != Method::GET && !summary.resource.ends_with("reviews");
        if summary.is_exec() {
            summary.read_exec_options();
        }
        summary
    }

    /// Makes an `exec` the same `create` in either protocol, with its options as the body.
    fn read_exec_options(&mut self) {
        let query = form_urlencoded::parse(self.query.as_bytes());
        let command: Vec<_> = query
            .filter(|(key, _)| key == "command")
            .map(|(_, word)| word)
            .collect();
        let container = self.parameter("container").unwrap_or_default();
        self.body = json!({"command": command, "container": container});
        self.verb = "create".into();
        self.writes = true;
    }

    pub fn of_call(service: Arc<str>, call: Call, request: Option<&Request<Bytes>>) -> Self {
        let body = match request {
            Some(request) if call.body.is_null() => json::body_value(request.body()),
            _ => call.body,
        };
        let http = request.map(Self::of_http).unwrap_or_default();
        Self {
            service: Some(service),
            verb: call.verb,
            name: call.name,
            writes: call.writes,
            body,
            ..http
        }
    }

    fn of_http(request: &Request<Bytes>) -> Self {
        Self {
            method: request.method().as_str().into(),
            path: request.uri().path().into(),
            query: request.uri().query().unwrap_or_default().into(),
            headers: request.headers().clone(),
            bytes: request.body().clone(),
            ..Self::default()
        }
    }

    fn rbac_verb(&self, method: &Method) -> &'static str {
        let collection = self.name.is_empty() && !self.resource.is_empty();
        match *method {
            Method::POST => "create",
            Method::PUT => "update",
            Method::PATCH => "patch",
            Method::DELETE if collection => "deletecollection",
            Method::DELETE => "delete",
            _ if !collection => "get",
            _ if self.flag("watch") => "watch",
            _ => "list",
        }
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
    }

    /// Whether a boolean parameter is on.
    pub fn flag(&self, name: &str) -> bool {
        self.parameter(name)
            .is_some_and(|on| on != "0" && !on.eq_ignore_ascii_case("false"))
    }

    pub fn is_exec(&self) -> bool {
        self.reaches_a_container() && self.subresource == "exec"
    }

    /// Whether the request is an `exec`, or for a pod's log.
    pub fn reaches_a_container(&self) -> bool {
        matches!(self.subresource.as_str(), "exec" | "log")
            && self.resource == "pods"
            && self.group.is_empty()
    }

    pub fn is_event(&self) -> bool {
        self.resource == "events" && matches!(self.group.as_str(), "" | "events.k8s.io")
    }

    /// Whether the write is to fail if the object has changed since it was read.
    pub fn carries_resource_version(&self) -> bool {
        self.verb != "create"
            && (!meta(&self.body, "resourceVersion").is_empty()
                || self.body["preconditions"]["resourceVersion"].is_string()
                || items(&self.body)
                    .iter()
                    .any(|operation| operation["path"] == "/metadata/resourceVersion"))
    }

    pub fn is_deletecollection(&self) -> bool {
        self.service.is_none() && self.verb == "deletecollection"
    }

    pub fn has_verb(&self, verb: &str) -> bool {
        verb == self.verb
            || (verb == "write" && self.writes)
            || (verb == "get" && self.method == "GET" && self.is_exec())
            || (self.service.is_some() && verb.eq_ignore_ascii_case(&self.method))
    }

    /// The request as CEL sees it.
    pub fn for_cel(&self) -> Val {
        self.derived
            .for_cel
            .get_or_init(|| Val::from(&self.to_json()))
            .clone()
    }

    fn to_json(&self) -> Value {
        let query: serde_json::Map<_, _> = form_urlencoded::parse(self.query.as_bytes())
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        let headers = self.headers.keys().map(|name| {
            let values = self.headers.get_all(name).iter();
            let values: Vec<_> = values
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect();
            (name.as_str(), values.join(", "))
        });
        json!({
            "body": if self.body.is_null() { json!({}) } else { self.body.clone() },
            "group": self.group,
            "headers": headers.collect::<Value>(),
            "method": self.method,
            "name": self.name,
            "namespace": self.namespace,
            "path": self.path,
            "query": query,
            "resource": self.resource,
            "service": self.service.as_deref().unwrap_or_default(),
            "subresource": self.subresource,
            "verb": self.verb,
        })
    }

    /// What is asked for, without the verb: `configmaps/a`, `other/widgets/b/status`, `s3 bucket`.
    pub fn object(&self, home: &str) -> String {
        if self.service.is_some() {
            return self.name.clone();
        }
        if self.resource.is_empty() {
            return self.path.clone();
        }
        let name = if self.is_event() { "" } else { &self.name };
        let mut object = json::qualified(&self.resource, &self.namespace, name, home);
        if !self.subresource.is_empty() {
            object = format!("{object}/{}", self.subresource);
        }
        if self.cluster > 0 {
            object = format!("{object} in {}", self.cluster_name);
        }
        object
    }

    /// The request in a few words, such as `create configmaps/a` or `s3 put /bucket`.
    pub fn words(&self, home: &str) -> String {
        let words = format!(
            "{} {} {}",
            self.service.as_deref().unwrap_or_default(),
            self.verb,
            self.object(home)
        );
        words.trim().to_owned()
    }

    /// What a list or a watch selects; equal for a watch and the list that it follows.
    pub fn selection(&self, home: &str) -> String {
        let selectors = ["labelSelector", "fieldSelector"]
            .into_iter()
            .filter_map(|name| self.parameter(name));
        selectors
            .filter(|selector| !selector.is_empty())
            .fold(self.object(home), |all, one| format!("{all} ({one})"))
    }
}

fn api_body(request: &Request<Bytes>) -> Value {
    if request.body().is_empty() {
        return Value::Null;
    }
    json::parse(request.body())
        .or_else(|| Some(yaml::parse_body(request.body()).ok()?.value))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(method: &str, uri: &str, body: &'static str) -> RequestSummary {
        RequestSummary::of_api(
            0,
            &Request::builder()
                .method(method)
                .uri(uri)
                .body(Bytes::from(body))
                .unwrap(),
        )
    }

    #[test]
    fn requests_get_the_verbs_of_rbac() {
        for (method, uri, words) in [
            ("GET", "/api/v1/pods?watch=true", "watch pods"),
            (
                "GET",
                "/api/v1/namespaces/x/pods?watch=false",
                "list x/pods",
            ),
            ("GET", "/api/v1/namespaces/x", "get namespaces/x"),
            (
                "PUT",
                "/api/v1/namespaces/x/finalize",
                "update namespaces/x/finalize",
            ),
            (
                "PATCH",
                "/apis/a.b/v1/namespaces/default/widgets/a%3Ab/status",
                "patch widgets/a:b/status",
            ),
            (
                "DELETE",
                "/api/v1/namespaces/default/pods",
                "deletecollection pods",
            ),
            ("GET", "/apis/apps/v1", "get /apis/apps/v1"),
        ] {
            assert_eq!(summary(method, uri, "").words("default"), words);
        }
    }

    #[test]
    fn a_create_is_named_by_its_body() {
        assert_eq!(
            summary(
                "POST",
                "/api/v1/namespaces/x/pods",
                r#"{"metadata":{"name":"p"}}"#
            )
            .name,
            "p"
        );
    }
}
