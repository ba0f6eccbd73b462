//! A resource's paths and operations.

use serde_json::{Map, Value, json};

use super::types::Components;
use crate::meta::version::api_version;
use crate::store::resource::Resource;

const WRITE: &[&str] = &["dryRun", "fieldManager", "fieldValidation"];
const PATCH: &[&str] = &["dryRun", "fieldManager", "fieldValidation", "force"];
const DELETE: &[&str] = &[
    "dryRun",
    "gracePeriodSeconds",
    "orphanDependents",
    "propagationPolicy",
];
const LIST: &[&str] = &[
    "allowWatchBookmarks",
    "continue",
    "fieldSelector",
    "labelSelector",
    "limit",
    "resourceVersion",
    "resourceVersionMatch",
    "sendInitialEvents",
    "timeoutSeconds",
    "watch",
];
const PATCH_TYPES: [&str; 4] = [
    "apply-patch+yaml",
    "json-patch+json",
    "merge-patch+json",
    "strategic-merge-patch+json",
];

/// The path of a resource's group and version: `/api/v1` or `/apis/GROUP/VERSION`.
pub(super) fn root(resource: &Resource) -> String {
    format!(
        "/{}/{}",
        if resource.group.is_empty() {
            "api"
        } else {
            "apis"
        },
        resource.api_version()
    )
}

pub(super) fn of(resource: &Resource, components: &mut Components) -> Map<String, Value> {
    let everywhere = format!("{}/{}", root(resource), resource.plural);
    let collection = resource.path("{namespace}", "");
    let own = (&*resource.group, &*resource.version, &*resource.kind);
    let mut paths = Map::new();
    let mut add = |path: String, verb: &str, body: (&str, &str, &str)| {
        let Some((method, operation)) = operation(resource, verb, body, components) else {
            return;
        };
        let names = ["name", "namespace"]
            .into_iter()
            .filter(|name| path.contains(&format!("{{{name}}}")));
        let parameters: Value = names.map(|name| parameter(name, "path")).collect();
        paths
            .entry(path)
            .or_insert_with(|| json!({"parameters": parameters}))[method] = operation;
    };
    for &verb in resource.verbs {
        let on_collection = matches!(verb, "create" | "deletecollection" | "list");
        add(
            if on_collection {
                collection.clone()
            } else {
                format!("{collection}/{{name}}")
            },
            verb,
            own,
        );
        if verb == "list" {
            add(everywhere.clone(), verb, own);
        }
    }
    for subresource in &resource.subresources {
        for verb in subresource.verbs {
            add(
                format!("{collection}/{{name}}/{}", subresource.name),
                verb,
                subresource.body.unwrap_or(own),
            );
        }
    }
    paths
}

/// The HTTP method of a verb, and its description. `None` for a watch, which is a parameter of a
/// list.
fn operation(
    resource: &Resource,
    verb: &str,
    (group, version, kind): (&str, &str, &str),
    components: &mut Components,
) -> Option<(&'static str, Value)> {
    let (method, action, parameters) = match verb {
        "get" => ("get", "get", &[][..]),
        "list" => ("get", "list", LIST),
        "create" => ("post", "post", WRITE),
        "update" => ("put", "put", WRITE),
        "patch" => ("patch", "patch", PATCH),
        "delete" | "deletecollection" => ("delete", verb, DELETE),
        _ => return None,
    };
    let answer = match verb {
        "list" => components.kind(&api_version(group, version), &resource.list_kind),
        "delete" | "deletecollection" => components.kind("v1", "Status"),
        _ => components.kind(&api_version(group, version), kind),
    }?;
    let content = |types: &[&str], schema: &Value| -> Value {
        types
            .iter()
            .map(|name| (format!("application/{name}"), json!({"schema": schema})))
            .collect()
    };
    let mut operation = json!({
        "parameters": Value::from_iter(parameters.iter().map(|name| parameter(name, "query"))),
        "responses": {"200": {"description": "OK", "content": content(&["json", "yaml"], &answer)}},
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": {"group": group, "version": version, "kind": kind},
    });
    let body = match verb {
        "create" | "update" => content(&["json", "yaml"], &answer),
        "patch" => content(
            &PATCH_TYPES[..if resource.custom { 3 } else { 4 }],
            &json!({"type": "object"}),
        ),
        _ => return Some((method, operation)),
    };
    operation["requestBody"] = json!({"content": body, "required": true});
    Some((method, operation))
}

fn parameter(name: &str, place: &str) -> Value {
    let kind = match name {
        "allowWatchBookmarks" | "force" | "orphanDependents" | "sendInitialEvents" | "watch" => {
            "boolean"
        }
        "gracePeriodSeconds" | "limit" | "timeoutSeconds" => "integer",
        _ => "string",
    };
    json!({"name": name, "in": place, "required": place == "path", "schema": {"type": kind}})
}
