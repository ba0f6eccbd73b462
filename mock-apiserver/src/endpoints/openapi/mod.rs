//! The OpenAPI documents that kubectl and helm read to validate, patch and explain objects.
//!
//! Built-in types come from the generated table, which has no descriptions. Version 2 is what
//! kubectl falls back on to validate a `List`; it holds the built-in types and no paths.

mod paths;
mod types;
mod v2;

use http::header::ACCEPT;
use http::{Method, Response};
use serde_json::{Map, Value, json};

use self::types::Components;
use crate::cluster::registry::{DEFINITIONS, Registry};
use crate::endpoints::body::Body;
use crate::endpoints::request::{Call, media};
use crate::endpoints::respond;
use crate::meta::json::Json;
use crate::meta::status::{Result, Status};
use crate::store::resource::Resource;

const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";

/// Answers a request for an OpenAPI document. `path` is what follows `/openapi`.
pub(crate) fn answer(
    call: &Call<'_>,
    registry: &Registry,
    path: &[&str],
) -> Result<Response<Body>> {
    if call.method != Method::GET {
        return Err(Status::generic(405));
    }
    let accept = call.header(ACCEPT);
    let wants_protobuf = accept.contains("proto-openapi") && !accept.contains("json");
    let document = match *path {
        ["v2"] if wants_protobuf => {
            return Ok(respond::with_type(
                200,
                V2_PROTOBUF,
                Body::whole(v2::protobuf()),
            ));
        }
        ["v2"] => Some(v2::document()),
        ["v3", ..] if wants_protobuf => {
            return Err(media::not_acceptable(Status::unimplemented(
                "OpenAPI v3 in protobuf",
            )));
        }
        ["v3"] => Some(index(registry)),
        ["v3", "api", version] => group_version(call, registry, "", version),
        ["v3", "apis", group, version] => group_version(call, registry, group, version),
        _ => None,
    };
    Ok(document.map_or_else(respond::page_not_found, |document| {
        respond::with_type(200, media::JSON, Body::whole(document.to_string()))
    }))
}

fn info() -> Value {
    json!({"title": "Kubernetes", "version": "1.34"})
}

fn index(registry: &Registry) -> Value {
    let entry = |resource: &Resource| {
        let root = paths::root(resource);
        (
            root[1..].to_owned(),
            json!({"serverRelativeURL": format!("/openapi/v3{root}")}),
        )
    };
    json!({"paths": registry.all().map(|target| entry(&target.resource)).collect::<Map<_, _>>()})
}

fn group_version(
    call: &Call<'_>,
    registry: &Registry,
    group: &str,
    version: &str,
) -> Option<Value> {
    let mut components = Components::v3();
    let mut all = Map::new();
    for resource in registry
        .in_group(group)
        .map(|target| &*target.resource)
        .filter(|resource| resource.version == version)
    {
        if resource.custom {
            let definition = call
                .cluster
                .object(DEFINITIONS, "", &resource.qualified().to_string())?
                .value();
            components.add_custom(
                resource,
                definition
                    .find("spec.versions", "name", version)
                    .at("schema.openAPIV3Schema"),
            );
        }
        all.extend(paths::of(resource, &mut components));
    }
    (!all.is_empty()).then(
        || json!({"openapi": "3.0.0", "info": info(), "paths": all, "components": {"schemas": components.schemas}}),
    )
}
