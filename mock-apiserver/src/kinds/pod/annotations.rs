//! The annotations of a pod that stand for fields, or that the cluster acts on.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/core/pod/strategy.go`.

use serde_json::{Value, json};

use super::defaults::CONTAINER_LISTS;
use super::{containers, scheduling, volume};
use crate::kinds::field::Field;
use crate::meta::json::Json;
use crate::meta::status::quote;
use crate::schema::Document;
use crate::strategy::Context;

pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";
pub(in crate::kinds) const APP_ARMOR_PREFIX: &str =
    "container.apparmor.security.beta.kubernetes.io/";
pub(in crate::kinds) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(in crate::kinds) const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const APP_ARMOR: &str = "securityContext.appArmorProfile";
const SECCOMP: &str = "securityContext.seccompProfile";
const USE_APP_ARMOR_FIELD: &str =
    "deprecated since v1.30; use the \"appArmorProfile\" field instead";

pub(super) fn check(annotations: Field, spec: Field) {
    for (key, annotation) in annotations.entries("") {
        let value = annotation.text();
        if key == MIRROR && !spec.has("nodeName") {
            annotation.invalid("must set spec.nodeName if mirror pod annotation is set");
        } else if key == TOLERATIONS && !value.is_empty() {
            match Document::parse(value.as_bytes()) {
                Ok(parsed) => scheduling::tolerations(annotations.named(key, &parsed.value)),
                Err(why) => annotations.invalid_as(key, why),
            }
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            if value.parse::<i32>().is_err()
                || value.starts_with('+')
                || value.starts_with('0') && value != "0"
            {
                annotation.invalid("must be a 32bit integer");
            }
        } else if key == POD_SECCOMP || key.starts_with(SECCOMP_PREFIX) {
            let field = annotations.named(key, &annotation);
            match value.strip_prefix("localhost/") {
                Some(path) => volume::descending_path(field.holding(&path.into())),
                None if ["runtime/default", "docker/default", "unconfined"].contains(&value) => {}
                None => field.invalid("must be a valid seccomp profile"),
            }
        } else if let Some(name) = key.strip_prefix(APP_ARMOR_PREFIX) {
            if !containers(&spec).any(|container| container.str("name") == name) {
                annotation.invalid_as(name, "container not found");
            }
            if !["", "runtime/default", "unconfined"].contains(&value)
                && !value.starts_with("localhost/")
            {
                annotation.invalid(format_args!(
                    "invalid AppArmor profile name: {}",
                    quote(value)
                ));
            }
        }
    }
}

/// Checks that the annotations of a pod or template name the same profiles as its fields.
pub(super) fn match_fields(pod: Field) {
    let spec = pod.child("spec");
    let annotation = |prefix: &str, name: &str| {
        pod.at("metadata.annotations")[format!("{prefix}{name}")].as_str()
    };
    matches_profile("seccomp", annotation(POD_SECCOMP, ""), spec.child(SECCOMP));
    for container in containers(&spec) {
        let named = annotation(SECCOMP_PREFIX, container.str("name"));
        matches_profile("seccomp", named, container.child(SECCOMP));
    }
    for container in containers(&spec).filter(|_| spec.str("os.name") != "windows") {
        let profile = container
            .opt(APP_ARMOR)
            .unwrap_or(container.named(APP_ARMOR, spec.at(APP_ARMOR)));
        matches_profile(
            "apparmor",
            annotation(APP_ARMOR_PREFIX, container.str("name")),
            profile,
        );
    }
}

fn matches_profile(what: &str, annotation: Option<&str>, profile: Field) {
    let Some(annotation) = annotation else { return };
    let (name, part) = match (profile.str("type"), annotation.strip_prefix("localhost/")) {
        ("Unconfined", _) if annotation == "unconfined" => return,
        ("RuntimeDefault", _) if annotation == "runtime/default" => return,
        ("RuntimeDefault", _) if (what, annotation) == ("seccomp", "docker/default") => return,
        ("Localhost", Some(path)) if profile["localhostProfile"] == path => return,
        ("Localhost", Some(_)) => ("localhostProfile", "profile"),
        ("Unconfined" | "RuntimeDefault" | "Localhost", _) => ("type", "type"),
        _ => return,
    };
    profile.child(name).forbidden(format_args!(
        "{what} {part} in annotation and field must match"
    ));
}

/// Gives a new pod's containers the AppArmor profiles that its annotations name.
pub(super) fn copy_app_armor(cx: &Context<'_>, pod: &mut Value) {
    let annotations = pod.at("metadata.annotations").clone();
    let spec = pod.slot("spec");
    if annotations.is_null() || spec.str("os.name") == "windows" {
        return;
    }
    let shared = spec.at(APP_ARMOR).clone();
    for list in CONTAINER_LISTS {
        for container in spec.list_mut(list) {
            let key = format!("{APP_ARMOR_PREFIX}{}", container.str("name"));
            let Some(value) = annotations[&key]
                .as_str()
                .filter(|_| !container.has(APP_ARMOR))
            else {
                continue;
            };
            let profile = match (value, value.strip_prefix("localhost/")) {
                ("runtime/default", _) => json!({"type": "RuntimeDefault"}),
                ("unconfined", _) => json!({"type": "Unconfined"}),
                (_, Some(path)) if !path.is_empty() && path.trim() == path => {
                    json!({"type": "Localhost", "localhostProfile": path})
                }
                _ => Value::Null,
            };
            if profile != shared || profile.is_null() {
                container.put(APP_ARMOR, profile);
                cx.warn(format!(
                    "metadata.annotations[{key}]: {USE_APP_ARMOR_FIELD}"
                ));
            }
        }
    }
}

/// Warns of a seccomp annotation that no field goes with. `holder` is a pod's spec or a container.
pub(super) fn warn_of_seccomp(pod: Field, holder: &Value, key: &str) {
    let annotation = pod.key("metadata.annotations", key);
    if !annotation.is_null() && !holder.has(SECCOMP) {
        annotation.warn("non-functional in v1.27+; use the \"seccompProfile\" field instead");
    }
}

/// Warns of the annotations of a container that no field goes with.
pub(super) fn warn_of_container(pod: Field, container: &Value) {
    if !pod.has("metadata.annotations") {
        return;
    }
    let name = container.str("name");
    warn_of_seccomp(pod, container, &format!("{SECCOMP_PREFIX}{name}"));
    let key = format!("{APP_ARMOR_PREFIX}{name}");
    let annotation = pod.key("metadata.annotations", &key);
    let is_template = !pod.has("kind");
    if is_template
        && !annotation.is_null()
        && !container.has(APP_ARMOR)
        && !pod["spec"].has(APP_ARMOR)
    {
        annotation.warn(USE_APP_ARMOR_FIELD);
    }
}
