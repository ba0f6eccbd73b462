//! Validation of the in-tree volume plugins, most of which no longer run.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::sync::LazyLock;

use regex::Regex;

use crate::kinds::field::Field;
use crate::meta::json::Json;
use crate::meta::names;

pub(in crate::kinds) const LONG_PORTAL: &str = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 \
    characters if iscsi.initiatorName is specified.";

/// Validates a plugin's source. `persistent` is the name of a PersistentVolume, and `None` for a
/// pod's volume.
pub(super) fn check(name: &str, source: Field, persistent: Option<&str>) {
    let require_secret = || {
        let parts = &["name", "namespace"][..if persistent.is_some() { 2 } else { 1 }];
        source.if_set("secretRef", |secret| secret.require_all(parts));
    };
    match name {
        "gcePersistentDisk" => disk(source, "pdName"),
        "awsElasticBlockStore" => disk(source, "volumeID"),
        "iscsi" => iscsi(source, persistent),
        "fc" => fibre_channel(source),
        "quobyte" => quobyte(source),
        "glusterfs" => {
            source.require_all(&["endpoints", "path"]);
            source.if_set("endpointsNamespace", |namespace| match namespace.text() {
                "" => namespace
                    .invalid("if the endpointnamespace is set, it must be a valid namespace name"),
                _ => namespace.syntax(names::dns_label),
            });
        }
        "flocker" => flocker(source),
        "rbd" => source.require_all(&["monitors", "image"]),
        "cinder" => {
            source.child("volumeID").require();
            require_secret();
        }
        "cephfs" => source.child("monitors").require(),
        "flexVolume" => flex(source),
        "azureFile" => {
            source.require_all(&["secretName", "shareName"]);
            source.if_set("secretNamespace", |namespace| namespace.require());
        }
        "azureDisk" => azure_disk(source),
        "vsphereVolume" => source.child("volumePath").require(),
        "photonPersistentDisk" => source.child("pdID").require(),
        "portworxVolume" => source.child("volumeID").require(),
        "scaleIO" => source.require_all(&["gateway", "system", "volumeName"]),
        "storageos" => {
            source.child("volumeName").required_syntax(names::dns_label);
            source
                .child("volumeNamespace")
                .optional_syntax(names::dns_label);
            require_secret();
        }
        _ => {}
    }
}

fn disk(source: Field, id: &str) {
    source.child(id).require();
    source.if_filled("partition", |partition| partition.between(1, 255));
}

fn iscsi(source: Field, persistent: Option<&str>) {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"^(iqn.*)?iqn\.[0-9]{4}-[0-9]{2}\.[[:alnum:].-]+:[^,;*&$|\s]+$|^eui.[[:alnum:]]{16}$|^naa.[[:alnum:]]{32}$",
        )
        .expect("the pattern is valid")
    });
    let check_name = |name: Field| match name.text().get(..3) {
        _ if NAME.is_match(name.text()) => {}
        Some("iqn" | "eui" | "naa") => name.invalid("must be valid format"),
        _ if persistent.is_some() => name.invalid("must be valid format"),
        _ => name.invalid("must be valid format starting with iqn, eui, or naa"),
    };
    source.child("targetPortal").require();
    if persistent.is_some_and(|volume| has_long_portal(source, volume)) {
        source
            .named("targetportal", &source["targetPortal"])
            .invalid(LONG_PORTAL);
    }
    if source.child("iqn").check_present() {
        check_name(source.child("iqn"));
    }
    source.child("lun").between(0, 255);
    match source.opt("secretRef") {
        None if source.flag("chapAuthDiscovery") || source.flag("chapAuthSession") => {
            source.child("secretRef").required("")
        }
        Some(secret) if persistent.is_some() => secret.child("name").require(),
        _ => {}
    }
    if source.has("initiatorName") {
        check_name(source.named("initiatorname", &source["initiatorName"]));
    }
}

/// Whether an iSCSI source and its volume's name would make too long an interface name.
pub(in crate::kinds) fn has_long_portal(source: Field, volume: &str) -> bool {
    source.has("initiatorName") && volume.len() + 1 + source.str("targetPortal").len() > 64
}

fn fibre_channel(source: Field) {
    let targets = source.child("targetWWNs");
    match (source.has("targetWWNs"), source.has("wwids")) {
        (false, false) => {
            return targets.required("must specify either targetWWNs or wwids, but not both");
        }
        (false, true) => return,
        (true, true) => targets.invalid("targetWWNs and wwids can not be specified simultaneously"),
        (true, false) => {}
    }
    match source.child("lun") {
        lun if lun.is_null() => lun.required("lun is required if targetWWNs is specified"),
        lun => lun.between(0, 255),
    }
}

fn quobyte(source: Field) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    let is_pair = |pair: &&str| match pair.rsplit_once(':') {
        Some((host, _)) => !host.contains(':') || host.starts_with('[') && host.ends_with(']'),
        None => false,
    };
    let registry = source.child("registry");
    if registry.is_zero() {
        registry.required(PAIRS);
    } else if source.str("tenant").len() > 64 {
        source
            .child("tenant")
            .required("must be a UUID and may not exceed a length of 64 characters");
    } else {
        let faults = registry.text().split(',').filter(|pair| !is_pair(pair));
        faults.for_each(|_| registry.invalid(PAIRS));
    }
    source.child("volume").require();
}

fn flocker(source: Field) {
    match (source.has("datasetName"), source.has("datasetUUID")) {
        (false, false) => source.required("one of datasetName and datasetUUID is required"),
        (true, true) => source.invalid_as(
            "resource",
            "datasetName and datasetUUID can not be specified simultaneously",
        ),
        _ => {}
    }
    if source.str("datasetName").contains('/') {
        source.child("datasetName").invalid("must not contain '/'");
    }
}

fn flex(source: Field) {
    source.child("driver").require();
    for (key, option) in source.entries("options") {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default()).to_lowercase();
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            option.invalid_as(key, "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn azure_disk(source: Field) {
    source.require_all(&["diskName", "diskURI"]);
    source
        .child("cachingMode")
        .optional_one_of(&["None", "ReadOnly", "ReadWrite"]);
    source
        .child("kind")
        .optional_one_of(&["Dedicated", "Managed", "Shared"]);
    let (start, form) = match source.str("kind") {
        "Managed" => (
            "/subscriptions/",
            "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        ),
        _ => (
            "https://",
            "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd",
        ),
    };
    if source.has("kind") && !source.str("diskURI").starts_with(start) {
        source.child("diskURI").one_of(&[form]);
    }
}
