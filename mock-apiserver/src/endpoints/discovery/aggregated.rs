//! Discovery with one document for all groups.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/discovery/aggregated/handler.go`.

use http::header::{ETAG, HeaderValue, IF_NONE_MATCH, VARY};
use http::{Method, Response};
use serde_json::{Value, json};

use super::groups;
use crate::cluster::registry::{Registry, Target};
use crate::endpoints::body::Body;
use crate::endpoints::request::Call;
use crate::endpoints::request::media::{self, Clause};
use crate::endpoints::respond;
use crate::meta::json::without_empty;
use crate::schema::{encode, protobuf};

const JSON: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const PROTOBUF: &str =
    "application/vnd.kubernetes.protobuf;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The answer to `/api` or `/apis`, if the client prefers the aggregated form.
pub(super) fn answer(call: &Call<'_>, registry: &Registry, root: &str) -> Option<Response<Body>> {
    let clauses = media::accepted(call);
    let form = |clause: &Clause<'_>| ["g", "v", "as"].map(|name| clause.parameter(name).to_owned());
    let aggregated = ["apidiscovery.k8s.io", "v2", "APIGroupDiscoveryList"];
    let chosen =
        (clauses.iter()).find(|clause| form(clause) == aggregated || form(clause) == [""; 3])?;
    if call.method != Method::GET || form(chosen) != aggregated {
        return None;
    }
    let names = if root == "api" {
        vec![""]
    } else {
        groups::names(registry)
    };
    let items: Vec<Value> = names
        .into_iter()
        .map(|name| group(registry, name))
        .collect();
    let list = json!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items});
    let json = respond::document(encode::object(&list));
    let hash = call
        .cluster
        .shared
        .random
        .hash(&[&String::from_utf8_lossy(&json)]);
    let tag = format!("\"{hash:016X}\"");
    let mut response = if call.header(IF_NONE_MATCH) == tag {
        respond::with_type(304, JSON, Body::whole(""))
    } else if chosen.media_type == media::PROTOBUF {
        respond::with_type(200, PROTOBUF, Body::whole(protobuf::transcode(&json)))
    } else {
        respond::with_type(200, JSON, Body::whole(json))
    };
    response.headers_mut().insert(ETAG, tag.parse().ok()?);
    response
        .headers_mut()
        .insert(VARY, HeaderValue::from_static("Accept"));
    Some(response)
}

fn group(registry: &Registry, name: &str) -> Value {
    let version = |version| {
        let resources: Value = groups::resources(registry, name, version)
            .map(resource)
            .collect();
        json!({"version": version, "resources": resources, "freshness": "Current"})
    };
    let versions: Value = groups::versions(registry, name)
        .into_iter()
        .map(version)
        .collect();
    json!({"metadata": without_empty(json!({"name": name})), "versions": versions})
}

fn resource(target: &Target) -> Value {
    let resource = &target.resource;
    // The real server leaves out the group and version of a built-in kind where they are the
    // document's own.
    let own = if resource.custom {
        (resource.group.as_str(), resource.version.as_str())
    } else {
        ("", "")
    };
    let kind = |(group, version): (&str, &str), kind: &str| json!({"group": group, "version": version, "kind": kind});
    let subresources = resource.subresources.iter().map(|subresource| {
        let response = match subresource.body {
            Some((group, version, body)) if group != resource.group => kind((group, version), body),
            Some((.., body)) => kind(own, body),
            None => kind(own, &resource.kind),
        };
        json!({"subresource": subresource.name, "responseKind": response, "verbs": subresource.verbs})
    });
    without_empty(json!({
        "resource": resource.plural,
        "responseKind": kind(own, &resource.kind),
        "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": resource.singular,
        "verbs": groups::verbs(target),
        "shortNames": resource.short_names,
        "categories": resource.categories,
        "subresources": Value::from_iter(subresources),
    }))
}
