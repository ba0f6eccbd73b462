//! The sources that a pod's volumes and PersistentVolumes have in common.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use serde_json::Value;

use crate::kinds::field::Field;
use crate::meta::json::Json;
use crate::meta::names;

const HOST_PATH_TYPES: [&str; 8] = [
    "",
    "BlockDevice",
    "CharDevice",
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
];

/// Fills in the defaults of the sources that `holder` has as its fields.
pub(in crate::kinds) fn default(holder: &mut Value) {
    let mut fill = |source: &str, defaults: &[(&str, &str)]| {
        if let Some(source) = holder.at_mut(source) {
            defaults
                .iter()
                .for_each(|(name, value)| source.fill(name, *value));
        }
    };
    fill("hostPath", &[("type", "")]);
    fill("iscsi", &[("iscsiInterface", "default")]);
    fill(
        "rbd",
        &[
            ("pool", "rbd"),
            ("user", "admin"),
            ("keyring", "/etc/ceph/keyring"),
        ],
    );
    fill(
        "azureDisk",
        &[
            ("cachingMode", "ReadWrite"),
            ("kind", "Shared"),
            ("fsType", "ext4"),
        ],
    );
    fill(
        "scaleIO",
        &[("storageMode", "ThinProvisioned"), ("fsType", "xfs")],
    );
    holder.edit("azureDisk", |disk| disk.fill("readOnly", false));
}

/// The name under which the real server refuses a second source.
pub(in crate::kinds) fn cited_as(name: &str) -> &str {
    match name {
        "cephfs" => "cephFS",
        "downwardAPI" => "downwarAPI",
        other => other,
    }
}

pub(in crate::kinds) fn no_backsteps(path: Field) {
    if path.text().split('/').any(|part| part == "..") {
        path.invalid("must not contain '..'");
    }
}

pub(in crate::kinds) fn driver_name(name: Field) {
    name.require();
    name.at_most_bytes(63);
    name.invalid_each(names::dns_subdomain(&name.text().to_lowercase()));
}

/// Validates a volume's source. Of the in-tree plugins that no longer run, only the required fields
/// are checked.
pub(in crate::kinds) fn check(name: &str, source: Field) {
    let required = match name {
        "hostPath" | "local" => {
            if source.child("path").check_present() {
                no_backsteps(source.child("path"));
                source.child("type").optional_one_of(&HOST_PATH_TYPES);
            }
            return;
        }
        "nfs" => {
            source.require_all(&["server", "path"]);
            if !source.str("path").starts_with('/') {
                source.child("path").invalid("must be an absolute path");
            }
            return;
        }
        "fc" if source.has("targetWWNs") == source.has("wwids") => {
            return source
                .child("targetWWNs")
                .required("must specify either targetWWNs or wwids, but not both");
        }
        "flocker" if source.is_zero() => {
            return source.required("one of datasetName and datasetUUID is required");
        }
        "gcePersistentDisk" => "pdName",
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => "volumeID",
        "iscsi" => "targetPortal iqn",
        "glusterfs" => "endpoints path",
        "rbd" => "monitors image",
        "cephfs" => "monitors",
        "quobyte" => "registry volume",
        "flexVolume" => "driver",
        "azureFile" => "secretName shareName",
        "azureDisk" => "diskName diskURI",
        "vsphereVolume" => "volumePath",
        "photonPersistentDisk" => "pdID",
        "scaleIO" => "gateway system volumeName",
        "storageos" => "volumeName",
        _ => "",
    };
    required
        .split_whitespace()
        .for_each(|name| source.child(name).require());
}

pub(in crate::kinds) fn warn(holder: Field) {
    for name in holder.map("").keys() {
        holder.child(name).warn(match name.as_str() {
            "photonPersistentDisk" => "deprecated in v1.11, non-functional in v1.16+",
            "gitRepo" => "deprecated in v1.11, and disabled by default in v1.33+",
            "scaleIO" => "deprecated in v1.16, non-functional in v1.22+",
            "flocker" | "storageos" | "quobyte" => "deprecated in v1.22, non-functional in v1.25+",
            "glusterfs" => "deprecated in v1.25, non-functional in v1.26+",
            "cephfs" | "rbd" => "deprecated in v1.28, non-functional in v1.31+",
            _ => continue,
        });
    }
}
