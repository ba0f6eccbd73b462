//! The paths that name no resource: discovery, version, health and OpenAPI.

mod aggregated;
mod groups;

use http::header::HOST;
use http::{Method, Response};
use serde_json::{Value, json};

use crate::cluster::registry::Registry;
use crate::endpoints::body::Body;
use crate::endpoints::request::Call;
use crate::endpoints::request::media::{self, Syntax};
use crate::endpoints::respond;
use crate::meta::status::{Result, Status};
use crate::schema::encode;
use crate::schema::types::Type;

const HEALTH_CHECKS: [&str; 6] = [
    "ping",
    "log",
    "etcd",
    "etcd-readiness",
    "informer-sync",
    "shutdown",
];

pub(crate) fn answer(call: &Call<'_>) -> Result<Response<Body>> {
    let segments: Vec<&str> = call.info.path.trim_matches('/').split('/').collect();
    let registry = &call.cluster.state().registry.clone();
    let document = match segments[..] {
        ["api" | "apis"]
            if let Some(response) = aggregated::answer(call, registry, segments[0]) =>
        {
            return Ok(response);
        }
        ["api"] => Some(json!({
            "kind": "APIVersions",
            "versions": ["v1"],
            "serverAddressByClientCIDRs": [{"clientCIDR": "0.0.0.0/0", "serverAddress": call.header(HOST)}],
        })),
        ["api", version] => {
            Some(groups::resource_list(registry, "", version).ok_or_else(|| Status::generic(404))?)
        }
        ["apis"] => Some(groups::group_list(registry)),
        ["apis", group] => groups::group(registry, group),
        ["apis", group, version] => match groups::resource_list(registry, group, version) {
            None if Registry::is_builtin_group(group) => return Err(Status::generic(404)),
            list => list,
        },
        ["openapi", ref path @ ..] => {
            return crate::endpoints::openapi::answer(call, registry, path);
        }
        ["version"] => Some(version()),
        [""] => Some(paths(registry)),
        [probe @ ("healthz" | "livez" | "readyz"), ref check @ ..] => {
            return Ok(health(call, probe, check));
        }
        ["metrics" | "debug" | "logs" | "openid" | ".well-known", ..] => {
            return Err(Status::unimplemented(&call.info.path));
        }
        _ => None,
    };
    let Some(document) = document else {
        return Ok(respond::page_not_found());
    };
    if call.method != Method::GET && !matches!(segments[..], ["apis"] | ["apis", _]) {
        return Err(Status::generic(405));
    }
    let (syntax, _) = media::negotiate(call, false)?;
    let is_kind = document.get("kind").is_some();
    let json = match segments[..] {
        ["version"] => encode::value(&Type::well_known("pkg.version.Info"), &document),
        _ => encode::object(&document),
    };
    let syntax = match syntax {
        Syntax::Protobuf if !is_kind => Syntax::Json,
        _ => syntax,
    };
    Ok(respond::encoded(200, syntax, respond::document(json)))
}

fn version() -> Value {
    json!({
        "major": "1",
        "minor": "34",
        "emulationMajor": "1",
        "emulationMinor": "34",
        "minCompatibilityMajor": "1",
        "minCompatibilityMinor": "33",
        "gitVersion": "v1.34.3",
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": "",
        "compiler": concat!("understudy-apiserver ", env!("CARGO_PKG_VERSION")),
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64")),
    })
}

fn paths(registry: &Registry) -> Value {
    let fixed = [
        "/api",
        "/api/v1",
        "/apis",
        "/healthz",
        "/livez",
        "/openapi/v2",
        "/openapi/v3",
        "/readyz",
        "/version",
    ];
    let mut paths: std::collections::BTreeSet<String> = fixed.map(str::to_owned).into();
    for target in registry
        .all()
        .filter(|target| !target.resource.group.is_empty())
    {
        paths.extend([
            format!("/apis/{}", target.resource.group),
            format!("/apis/{}", target.api_version),
        ]);
    }
    json!({"paths": paths})
}

fn health(call: &Call<'_>, probe: &str, check: &[&str]) -> Response<Body> {
    match check {
        [] if call.query.get("verbose").is_some() => {
            let lines: String = HEALTH_CHECKS
                .iter()
                .map(|check| format!("[+]{check} ok\n"))
                .collect();
            respond::text(200, format!("{lines}{probe} check passed\n"))
        }
        [] => respond::text(200, "ok"),
        [check] if HEALTH_CHECKS.contains(check) => respond::text(200, "ok"),
        _ => respond::page_not_found(),
    }
}
