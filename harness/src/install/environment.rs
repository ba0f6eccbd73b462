//! A container's environment and arguments, with the downward API.
//!
//! Follows `pkg/kubelet/kubelet_pods.go`, `pkg/fieldpath/fieldpath.go` and
//! `third_party/forked/golang/expansion/expand.go`.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde_json::Value;
use understudy_apiserver::internal::Quantity;

use super::Lookup;
use crate::model::json::{self, items, text};

pub(super) type Variables = BTreeMap<String, String>;

/// The keys and values of a Secret or a ConfigMap.
pub(super) fn entries(object: &Value) -> BTreeMap<String, Vec<u8>> {
    let of = |field: &str, is_encoded: bool| {
        let map = object[field].as_object().into_iter().flatten();
        map.map(move |(key, value)| {
            let bytes = if is_encoded {
                BASE64_STANDARD.decode(text(value)).unwrap_or_default()
            } else {
                text(value).into()
            };
            (key.clone(), bytes)
        })
    };
    (of("data", object["kind"] == "Secret").chain(of("binaryData", true))).collect()
}

/// The variables of a container. The error says what the kubelet would wait for.
pub(super) fn variables(
    pod: &Value,
    container: &Value,
    lookup: Lookup<'_>,
) -> Result<Variables, String> {
    let read = |kind: &str, reference: &Value| {
        let name = text(&reference["name"]);
        match lookup(kind, name) {
            Some(object) => Ok(entries(&object)),
            None if reference["optional"] == true => Ok(BTreeMap::new()),
            None => Err(format!("the {kind} {name}")),
        }
    };
    let lossy = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let mut variables = Variables::new();
    for source in items(&container["envFrom"]) {
        for (kind, field) in [("ConfigMap", "configMapRef"), ("Secret", "secretRef")] {
            if source[field].is_object() {
                let prefix = text(&source["prefix"]);
                let found = read(kind, &source[field])?.into_iter();
                variables
                    .extend(found.map(|(key, value)| (format!("{prefix}{key}"), lossy(value))));
            }
        }
    }
    for variable in items(&container["env"]) {
        let from = &variable["valueFrom"];
        let keyed = [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")];
        let value = match keyed.into_iter().find(|(_, field)| from[field].is_object()) {
            Some((kind, field)) => {
                let reference = &from[field];
                let (name, key) = (text(&reference["name"]), text(&reference["key"]));
                match read(kind, reference)?.remove(key) {
                    Some(value) => lossy(value),
                    None if reference["optional"] == true => continue,
                    None => return Err(format!("the key {key} in the {kind} {name}")),
                }
            }
            None if from.is_object() => downward(pod, container, from),
            None => expand(text(&variable["value"]), &variables),
        };
        variables.insert(text(&variable["name"]).to_owned(), value);
    }
    Ok(variables)
}

/// The value of the `fieldRef` or the `resourceFieldRef` in `source`.
pub(super) fn downward(pod: &Value, container: &Value, source: &Value) -> String {
    let path = text(&source["fieldRef"]["fieldPath"]);
    if path.is_empty() {
        return resource(pod, container, &source["resourceFieldRef"]);
    } else if ["status.podIP", "status.hostIP"].contains(&path.trim_end_matches('s')) {
        // The process is on loopback, and may not dial the address that the cluster gave its pod.
        return "127.0.0.1".into();
    }
    let (path, key) = path.split_once("['").unwrap_or((path, ""));
    let field = path.split('.').fold(pod, |field, name| &field[name]);
    match (field.as_object(), key.strip_suffix("']")) {
        (_, Some(key)) => text(&field[key]).to_owned(),
        (Some(map), None) => {
            let entries = json::sorted(map).into_iter();
            let lines: Vec<_> = entries
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            lines.join("\n")
        }
        (None, None) => text(field).to_owned(),
    }
}

fn resource(pod: &Value, container: &Value, reference: &Value) -> String {
    let mut containers = items(&pod["spec"]["containers"]).iter();
    let named = containers.find(|other| other["name"] == reference["containerName"]);
    let resources = &named.unwrap_or(container)["resources"];
    let (sort, name) = text(&reference["resource"])
        .split_once('.')
        .unwrap_or_default();
    let millis = |value: &Value| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        text.parse::<Quantity>()
            .ok()
            .map(|amount| i128::from(amount.millis()))
    };
    let amount = millis(&resources[sort][name]).or_else(|| millis(&resources["limits"][name]));
    // Without a limit, a container may have all of its node.
    let amount = amount.unwrap_or(match (sort, name) {
        ("requests", _) => 0,
        (_, "cpu") => 4_000,
        _ => (16 << 30) * 1000,
    });
    let divisor = millis(&reference["divisor"]).filter(|&divisor| divisor > 0);
    let divisor = divisor.unwrap_or(1000).unsigned_abs();
    amount.unsigned_abs().div_ceil(divisor).to_string()
}

/// Replaces each `$(NAME)` that is known. `$$` stands for `$`.
pub(super) fn expand(text: &str, variables: &Variables) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let reference = after
            .strip_prefix('(')
            .and_then(|after| after.split_once(')'));
        rest = if let Some((name, after)) = reference {
            let value = variables.get(name).cloned();
            expanded.push_str(&value.unwrap_or_else(|| format!("$({name})")));
            after
        } else {
            expanded.push('$');
            after.strip_prefix('$').unwrap_or(after)
        };
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;

    #[test]
    fn variables_come_from_literals_objects_and_the_pod() {
        let pod = json!({"metadata": {"name": "a-1", "labels": {"x.io/y": "z"}}});
        let from = |name: &str, source: Value| json!({"name": name, "valueFrom": source});
        let mut container = json!({
            "resources": {"limits": {"cpu": "1500m", "memory": "1Gi"}},
            "envFrom": [{"prefix": "S_", "secretRef": {"name": "s"}}],
            "env": [
                from("POD", json!({"fieldRef": {"fieldPath": "metadata.name"}})),
                from("LABEL", json!({"fieldRef": {"fieldPath": "metadata.labels['x.io/y']"}})),
                from("CPUS", json!({"resourceFieldRef": {"resource": "limits.cpu"}})),
                from("MIB", json!({"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}})),
                from("NONE", json!({"secretKeyRef": {"name": "s", "key": "no", "optional": true}})),
                {"name": "TEXT", "value": "$(POD) $$(POD) $(NONE) $(S_k) $"},
            ],
        });
        let lookup = |kind: &str, name: &str| {
            let secret = json!({"kind": "Secret", "data": {"k": "dg=="}});
            ((kind, name) == ("Secret", "s")).then(|| Arc::new(secret))
        };
        assert_eq!(
            json!(variables(&pod, &container, &lookup).unwrap()),
            json!({"POD": "a-1", "LABEL": "z", "CPUS": "2", "MIB": "1024", "S_k": "v", "TEXT": "a-1 $(POD) $(NONE) v $"})
        );
        container["envFrom"] = json!([{"configMapRef": {"name": "s"}}]);
        let missing = variables(&pod, &container, &lookup).unwrap_err();
        assert_eq!(missing, "the ConfigMap s");
    }
}
