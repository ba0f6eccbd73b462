//! The cluster that the command line describes.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use understudy_apiserver::ApiServer;
use understudy_yaml as yaml;

use crate::Result;
use crate::arguments::Arguments;

pub fn start(arguments: &Arguments) -> Result<ApiServer> {
    let mut builder = ApiServer::builder()
        .seed(arguments.seed)
        .controllers(arguments.controllers);
    if let Some(zone) = &arguments.time_zone {
        builder = builder.time_zone(zone);
    }
    for (token, user) in &arguments.token {
        builder = builder.token(token, user.clone());
    }
    for (namespace, name, address) in &arguments.webhook_service {
        builder = builder.webhook_service(namespace, name, *address);
    }
    let server = builder.build()?;
    let mut objects = Vec::new();
    for path in &arguments.crds {
        let found = read(path)?
            .into_iter()
            .filter(|(_, object)| object["kind"] == "CustomResourceDefinition");
        let found: Vec<_> = found.collect();
        if found.is_empty() {
            return Err(format!("{}: no CustomResourceDefinition is here", path.display()).into());
        }
        objects.extend(found);
    }
    for path in &arguments.load {
        objects.extend(read(path)?);
    }
    // What other objects need comes first, and webhooks last, since nothing serves them yet.
    objects.sort_by_key(
        |(_, object)| match object["kind"].as_str().unwrap_or_default() {
            "CustomResourceDefinition"
            | "Namespace"
            | "PriorityClass"
            | "StorageClass"
            | "RuntimeClass" => 0,
            "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 2,
            _ => 1,
        },
    );
    for (file, object) in &objects {
        let kind = object["kind"].as_str().unwrap_or("object");
        let name = &object["metadata"]["name"];
        load(&server, object)
            .map_err(|error| format!("{}: {kind} {name}: {error}", file.display()))?;
    }
    Ok(server)
}

fn read(path: &Path) -> Result<Vec<(PathBuf, Value)>> {
    let mut objects = Vec::new();
    for file in yaml::manifest_files(path)? {
        objects.extend(
            yaml::read_objects(&file)?
                .into_iter()
                .map(|object| (file.clone(), object)),
        );
    }
    Ok(objects)
}

/// Stores an object, first making its namespace if need be.
fn load(server: &ApiServer, object: &Value) -> Result<Value> {
    match server.load(object) {
        Err(status) if status.code == 404 && status.message.starts_with("namespaces ") => {
            server.load(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": object["metadata"]["namespace"]}}))?;
            Ok(server.load(object)?)
        }
        outcome => Ok(outcome?),
    }
}
