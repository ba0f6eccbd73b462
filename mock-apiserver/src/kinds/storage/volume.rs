//! PersistentVolumes.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/persistentvolume/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use serde_json::{Value, json};

use super::{VOLUME_MODES, source};
use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, Revalidation, SentStatus};
use crate::kinds::pod::{scheduling, warnings};
use crate::kinds::{internal_types, resources};
use crate::meta::clock::format_time;
use crate::meta::json::{Json, same};
use crate::meta::names;
use crate::meta::status::{FieldError, Result};
use crate::strategy::Context;

const SOURCES: &str = "hostPath gcePersistentDisk awsElasticBlockStore glusterfs flocker nfs rbd quobyte cephfs iscsi \
    cinder fc flexVolume azureFile vsphereVolume photonPersistentDisk portworxVolume azureDisk scaleIO local storageos csi";
const SINCE: &str = "status.lastPhaseTransitionTime";

pub(in crate::kinds) static VOLUME: Kind = Kind {
    default: |volume| {
        volume.fill_zero("status.phase", "Pending");
        let spec = volume.slot("spec");
        spec.fill_zero("persistentVolumeReclaimPolicy", "Retain");
        spec.fill("volumeMode", "Filesystem");
        default_sources(spec);
    },
    admit: |cx, volume, old| {
        if old.is_none() {
            super::add_finalizer(cx, volume, "kubernetes.io/pv-protection");
        }
        Ok(())
    },
    status: SentStatus::Ignored,
    prepare,
    validate: |volume| spec(volume.child("spec"), volume.str("metadata.name")),
    plain_metadata_update: Some(""),
    revalidation: Revalidation::TwiceFirst,
    validate_update: update,
    warn,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

/// Fills in the defaults that a VolumeAttachment's inline volume gets too.
pub(super) fn default_sources(spec: &mut Value) {
    resources::round(spec, &["capacity"]);
    source::default(spec);
}

fn prepare(cx: &Context<'_>, volume: &mut Value, old: Option<&Value>) -> Result<()> {
    match old {
        None => volume.put(
            "status",
            json!({"phase": "Pending", "lastPhaseTransitionTime": format_time(cx.now)}),
        ),
        Some(old) if volume.at("status.phase") == old.at("status.phase") => {
            volume.fill(SINCE, old.at(SINCE).clone())
        }
        Some(old) if !volume.has(SINCE) || volume.at(SINCE) == old.at(SINCE) => {
            volume.put(SINCE, format_time(cx.now))
        }
        Some(_) => {}
    }
    Ok(())
}

fn spec(spec: Field, name: &str) {
    spec.child("accessModes").require();
    super::access_modes(spec);
    let capacity = spec.child("capacity");
    capacity.require();
    if !capacity.has("storage") || capacity.map("").len() > 1 {
        capacity.report(FieldError::not_supported(
            capacity,
            capacity.value,
            &["storage"],
        ));
    }
    for (_, amount) in capacity.entries("") {
        super::non_negative(amount);
        super::positive(amount);
    }
    let policy = spec.child("persistentVolumeReclaimPolicy");
    policy.one_of(&["Delete", "Recycle", "Retain"]);
    if let Some(affinity) = spec.opt("nodeAffinity") {
        match affinity.opt("required") {
            Some(required) => scheduling::node_selector(required),
            None => affinity
                .child("required")
                .required("must specify required node constraints"),
        }
    }
    sources(spec, name);
    if policy.text() == "Recycle"
        && spec.has("hostPath")
        && spec.str("hostPath.path").trim_matches('/').is_empty()
    {
        policy.forbidden("may not be 'recycle' for a hostPath mount of '/'");
    }
    spec.child("storageClassName")
        .optional_syntax(names::dns_subdomain);
    spec.child("volumeMode").one_of(&VOLUME_MODES);
    attributes_class(spec);
}

/// Validates the volume that a VolumeAttachment holds in place of a name.
pub(super) fn inline_spec(spec: Field) {
    const CONTEXT: &str = "in the context of inline volumes";
    let forbid = |name| spec.forbid(name, format_args!("may not be specified {CONTEXT}"));
    forbid("claimRef");
    forbid("capacity");
    if !spec.has("csi") {
        spec.child("csi")
            .required(format_args!("has to be specified {CONTEXT}"));
    }
    spec.child("accessModes").require();
    super::access_modes(spec);
    if spec["persistentVolumeReclaimPolicy"] != "Retain" {
        spec.forbid(
            "persistentVolumeReclaimPolicy",
            format_args!("may only be Retain {CONTEXT}"),
        );
    }
    forbid("nodeAffinity");
    sources(spec, "");
    forbid("storageClassName");
    if spec["volumeMode"] != "Filesystem" {
        spec.forbid(
            "volumeMode",
            format_args!("may not specify volumeMode other than Filesystem {CONTEXT}"),
        );
    }
}

fn attributes_class(spec: Field) {
    if let Some(class) = spec.opt("volumeAttributesClassName") {
        if class.is_zero() {
            class.required("an empty string is disallowed")
        } else {
            class.syntax(names::dns_subdomain)
        }
        if !spec.has("csi") {
            spec.child("csi")
                .required("has to be specified when using volumeAttributesClassName");
        }
    }
}

fn sources(spec: Field, volume: &str) {
    if !SOURCES.split(' ').any(|name| spec.has(name)) {
        spec.required("must specify a volume type");
    }
    for (index, name) in SOURCES.split(' ').filter(|name| spec.has(name)).enumerate() {
        // The real server accepts a flexVolume beside an earlier source.
        if index > 0 && name != "flexVolume" {
            spec.child(source::cited_as(name))
                .forbidden("may not specify more than 1 volume type");
        } else if name == "csi" {
            csi(spec.child(name));
        } else {
            source::check(spec, name, Some(volume));
            if name == "local" && !spec.has("nodeAffinity") {
                spec.child("nodeAffinity")
                    .required("Local volume requires node affinity");
            }
        }
    }
}

fn csi(csi: Field) {
    source::driver_name(csi.child("driver"));
    csi.child("volumeHandle").require();
    let secrets = [
        "controllerPublishSecretRef",
        "controllerExpandSecretRef",
        "nodePublishSecretRef",
        "nodeExpandSecretRef",
    ];
    for secret in secrets.into_iter().filter_map(|name| csi.opt(name)) {
        secret.child("name").required_syntax(names::dns_subdomain);
        secret.child("namespace").required_syntax(names::dns_label);
    }
}

fn update(volume: Field, old: &Value) {
    let spec = volume.child("spec");
    let old = &old["spec"];
    let mut new = spec.value.clone();
    if !old.has("csi.controllerExpandSecretRef") {
        new.remove("csi.controllerExpandSecretRef");
    }
    if SOURCES.split(' ').any(|name| !same(&new[name], &old[name])) {
        let diff = internal_types::diff("PersistentVolumeSource", old, &new);
        let source = spec.child("persistentvolumesource");
        source.forbidden(format_args!("{source} is immutable after creation\n{diff}"));
    }
    let top = volume.holding(&spec);
    top.immutable("volumeMode", old);
    if old.has("nodeAffinity") && !is_renamed(&spec["nodeAffinity"], &old["nodeAffinity"]) {
        let shown = internal_types::dump("VolumeNodeAffinity", &spec["nodeAffinity"]);
        top.child("nodeAffinity").invalid_text(
            shown,
            "field is immutable, except for updating from beta label to GA",
        );
    }
    if old.has("volumeAttributesClassName") && !spec.has("volumeAttributesClassName") {
        spec.child("volumeAttributesClassName")
            .forbidden("update from non-nil value to nil is forbidden");
    }
}

/// Whether an affinity is the old one, but for beta labels that now have their final names.
fn is_renamed(affinity: &Value, old: &Value) -> bool {
    const TERMS: &str = "required.nodeSelectorTerms";
    let mut renamed = old.clone();
    for (before, term) in renamed.list_mut(TERMS).iter_mut().zip(affinity.list(TERMS)) {
        let requirements = before.list_mut("matchExpressions").iter_mut();
        for (before, requirement) in requirements.zip(term.list("matchExpressions")) {
            let successor = match before.str("key") {
                "beta.kubernetes.io/arch" => "kubernetes.io/arch",
                "beta.kubernetes.io/os" => "kubernetes.io/os",
                "beta.kubernetes.io/instance-type" => "node.kubernetes.io/instance-type",
                "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
                "failure-domain.beta.kubernetes.io/zone" => "topology.kubernetes.io/zone",
                _ => continue,
            };
            if requirement["key"] == successor {
                before.put("key", successor);
            }
        }
    }
    same(affinity, &renamed)
}

fn warn(volume: Field, _: Option<&Value>) {
    let spec = volume.child("spec");
    super::warn_of_class_annotation(volume);
    if spec["persistentVolumeReclaimPolicy"] == "Recycle" {
        spec.child("persistentVolumeReclaimPolicy").warn(
            "The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.",
        );
    }
    spec.each("nodeAffinity.required.nodeSelectorTerms")
        .for_each(warnings::node_term);
    source::warn(spec, &["flocker", "quobyte"]);
}
