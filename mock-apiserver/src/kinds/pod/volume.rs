//! Validation of a pod's volumes.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::downward;
use crate::kinds::field::Field;
use crate::kinds::{metadata, storage};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::quote;

/// The sources of a volume, in the order in which the real server takes the first for its type and
/// refuses the others.
const SOURCES: &str = "emptyDir hostPath gitRepo gcePersistentDisk awsElasticBlockStore secret nfs iscsi glusterfs \
    flocker persistentVolumeClaim rbd cinder cephfs quobyte downwardAPI fc flexVolume configMap azureFile \
    vsphereVolume photonPersistentDisk portworxVolume azureDisk storageos projected scaleIO csi ephemeral";

/// Validates a pod's volumes, and returns the valid ones. `pod_name` is empty in a template.
pub(super) fn all<'a>(spec: Field<'a>, pod_name: &str) -> Vec<&'a Value> {
    let mut valid: Vec<&Value> = Vec::new();
    let generated = |volume: &Value| format!("{pod_name}-{}", volume.str("name"));
    for (volume, value) in spec.each("volumes").zip(spec.value.list("volumes")) {
        let before = volume.error_count();
        source(volume);
        if volume.has("ephemeral") && !pod_name.is_empty() && !volume.str("name").is_empty() {
            for fault in names::dns_subdomain(&generated(value)) {
                volume.child("name").invalid(format_args!(
                    "PVC name {}: {fault}",
                    quote(&generated(value))
                ));
            }
        }
        volume.child("name").required_syntax(names::dns_label);
        if valid.iter().any(|other| other["name"] == volume["name"]) {
            volume.child("name").duplicate(volume.str("name"));
        }
        if volume.error_count() == before {
            valid.push(value);
        }
        if let Some(claim) = volume
            .opt("persistentVolumeClaim.claimName")
            .filter(|_| !pod_name.is_empty())
            && spec
                .list("volumes")
                .iter()
                .any(|other| other.has("ephemeral") && generated(other) == claim.text())
        {
            claim.invalid("must not reference a PVC that gets created for an ephemeral volume");
        }
    }
    valid
}

fn source(volume: Field) {
    let count = volume.map("").keys().filter(|key| *key != "name").count();
    let mut given = SOURCES
        .split(' ')
        .filter_map(|name| Some((name, volume.opt(name)?)))
        .take(count);
    let Some((name, source)) = given.next() else {
        return volume.required("must specify a volume type");
    };
    match name {
        "emptyDir" if source.quantity("sizeLimit").is_negative() => {
            source
                .child("sizeLimit")
                .forbidden("SizeLimit field must be a valid resource quantity");
        }
        "gitRepo" => {
            source.child("repository").require();
            descending_path(source.child("directory"));
        }
        "secret" | "configMap" => {
            source
                .child(if name == "secret" {
                    "secretName"
                } else {
                    "name"
                })
                .require();
            mode(source.child("defaultMode"));
            source.each("items").for_each(key_to_path);
        }
        "persistentVolumeClaim" => source.child("claimName").require(),
        "downwardAPI" => {
            mode(source.child("defaultMode"));
            source
                .list("items")
                .iter()
                .for_each(|file| downward_file(source.holding(file)));
        }
        "projected" => projected(source),
        "csi" => {
            storage::source::driver_name(source.child("driver"));
            if let Some(secret) = source.opt("nodePublishSecretRef") {
                secret.child("name").require();
                source
                    .named("name", &secret["name"])
                    .optional_syntax(names::dns_subdomain);
            }
        }
        "ephemeral" => ephemeral(source),
        _ => storage::source::check(volume, name, None),
    }
    let check_portal = |name: &str, source: Field| {
        if name == "iscsi" && storage::plugins::has_long_portal(source, volume.str("name")) {
            volume.child("name").invalid(storage::plugins::LONG_PORTAL);
        }
    };
    check_portal(name, source);
    for (name, source) in given {
        volume
            .child(storage::source::cited_as(name))
            .forbidden("may not specify more than 1 volume type");
        check_portal(name, source);
    }
}

fn ephemeral(source: Field) {
    let Some(template) = source.opt("volumeClaimTemplate") else {
        return source.child("volumeClaimTemplate").required("");
    };
    metadata::of_template(template.child("metadata"));
    storage::claim::check_spec(template.child("spec"));
}

fn mode(mode: Field) {
    if !(0..=0o777).contains(&mode.number()) {
        mode.invalid("must be a number between 0 and 0777 (octal), both inclusive");
    }
}

/// Requires a relative path that stays inside its volume.
pub(super) fn descending_path(path: Field) {
    if path.text().starts_with('/') {
        path.invalid("must be a relative path");
    }
    storage::source::no_backsteps(path);
}

fn file_path(path: Field) {
    path.require();
    descending_path(path);
    if path.text().starts_with("..") && !path.text().starts_with("../") {
        path.invalid("must not start with '..'");
    }
}

fn key_to_path(item: Field) {
    item.child("key").require();
    file_path(item.child("path"));
    mode(item.child("mode"));
}

fn downward_file(file: Field) {
    file_path(file.child("path"));
    match (file.opt("fieldRef"), file.opt("resourceFieldRef")) {
        (Some(field), resource) => {
            downward::field(field, downward::VOLUME_FIELDS);
            if resource.is_some() {
                file.invalid_as(
                    "resource",
                    "fieldRef and resourceFieldRef can not be specified simultaneously",
                );
            }
        }
        (None, Some(resource)) => downward::resource(resource, true),
        (None, None) => file.required("one of fieldRef and resourceFieldRef is required"),
    }
    mode(file.child("mode"));
}

fn projected(volume: Field) {
    mode(volume.child("defaultMode"));
    let mut paths = BTreeSet::new();
    let mut claim = |file: &Value, shown: &str| {
        if file.has("path")
            && !file.str("path").is_empty()
            && !paths.insert(file.str("path").to_owned())
        {
            volume.invalid_as(shown, "conflicting duplicate paths");
        }
    };
    for source in volume.each("sources") {
        for projection in ["secret", "configMap"]
            .into_iter()
            .filter_map(|name| source.opt(name))
        {
            projection.child("name").require();
            for item in projection.each("items") {
                key_to_path(item);
                claim(&item, projection.str("name"));
            }
        }
        for file in source.list("downwardAPI.items") {
            downward_file(source.named("downwardAPI", file));
            claim(file, file.str("path"));
        }
        if let Some(token) = source.opt("serviceAccountToken") {
            storage::source::token_lifetime(token.child("expirationSeconds"));
            match token.filled("path") {
                None => volume.child("path").required(""),
                Some(path) => file_path(volume.named("path", &path)),
            }
        }
        if source.map("").len() > 1 {
            source.forbidden("may not specify more than 1 volume type per source");
        }
    }
}
