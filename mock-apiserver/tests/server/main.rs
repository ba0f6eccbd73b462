//! What recorded cases cannot show: the binary, sockets, webhooks, time, load and bad input.

mod admission;
mod bad_input;
#[cfg(unix)]
mod binary;
mod clusters;
mod controllers;
mod conversion;
mod expansion;
mod fuzz;
mod sockets;
#[path = "../support/mod.rs"]
mod support;
mod text;
mod watches;
mod web_pages;
mod webhooks;

use bytes::Bytes;
use http::Request;
use serde_json::{Value, json};
use support::Result;
use support::load::MAPS;
use understudy_apiserver::{ApiServer, Controllers, Method, Status};

fn api_only() -> ApiServer {
    ApiServer::builder()
        .controllers(Controllers::None)
        .build()
        .unwrap()
}

fn post(server: &ApiServer, path: &str, body: Value) -> Result<Value, Status> {
    server.send(Method::POST, path, Some(&body))
}

fn patch(server: &ApiServer, path: &str, body: Value) -> Result<Value, Status> {
    server.send(Method::PATCH, path, Some(&body))
}

fn get(server: &ApiServer, path: &str) -> Result<Value, Status> {
    server.send(Method::GET, path, None)
}

fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

/// Sends any bytes, and returns the code and the text of the answer.
fn raw(
    server: &ApiServer,
    method: &str,
    path: &str,
    media_type: &str,
    body: impl Into<Bytes>,
) -> (u16, String) {
    let request = Request::builder()
        .method(method)
        .uri(path)
        .header("content-type", media_type)
        .body(body.into());
    let response = server.handle(request.unwrap());
    (
        response.status().as_u16(),
        String::from_utf8_lossy(response.body().bytes().unwrap()).into(),
    )
}

const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";

/// A definition whose objects may hold anything.
fn widgets() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn widget(name: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}})
}
