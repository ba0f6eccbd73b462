//! The sources that a pod's volumes and PersistentVolumes have in common.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use serde_json::Value;

use super::plugins;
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

/// Validates the lifetime of a token that a volume asks for.
pub(in crate::kinds) fn token_lifetime(seconds: Field) {
    seconds.at_least(600, "may not specify a duration less than 10 minutes");
    if seconds.number() > 1 << 32 {
        seconds.invalid("may not specify a duration larger than 2^32 seconds");
    }
}

/// Validates the source `name` of a volume. `persistent` is the name of a PersistentVolume, and
/// `None` for a pod's volume.
pub(in crate::kinds) fn check(volume: Field, name: &str, persistent: Option<&str>) {
    let source = volume.child(name);
    match name {
        "hostPath" | "local" => {
            if source.child("path").check_present() {
                no_backsteps(source.child("path"));
                source.child("type").optional_one_of(&HOST_PATH_TYPES);
            }
        }
        "nfs" => {
            source.require_all(&["server", "path"]);
            if !source.str("path").starts_with('/') {
                source.child("path").invalid("must be an absolute path");
            }
        }
        "gcePersistentDisk" => {
            plugins::check(name, volume.named("persistentDisk", &source), persistent)
        }
        _ => plugins::check(name, source, persistent),
    }
}

/// Warns of the deprecated sources in a volume, but for those that are `spared`.
pub(in crate::kinds) fn warn(holder: Field, spared: &[&str]) {
    for name in holder
        .map("")
        .keys()
        .filter(|name| !spared.contains(&name.as_str()))
    {
        let cited = if name == "storageos" {
            "storageOS"
        } else {
            name
        };
        holder.child(cited).warn(match name.as_str() {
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
