//! The defaults of pods and pod templates.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/v1/defaults.go`.

use serde_json::{Value, json};

use super::image;
use crate::kinds::{resources, storage};
use crate::meta::json::Json;

pub(super) const CONTAINER_LISTS: [&str; 3] =
    ["initContainers", "containers", "ephemeralContainers"];
pub(super) const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// The annotations that once held init containers, and that the real server drops from a pod.
const RETIRED_ANNOTATIONS: [&str; 4] = [
    "pod.alpha.kubernetes.io/init-containers",
    "pod.alpha.kubernetes.io/init-container-statuses",
    "pod.beta.kubernetes.io/init-containers",
    "pod.beta.kubernetes.io/init-container-statuses",
];

/// Fills in the defaults that a pod gets beyond those of a template.
pub(super) fn pod(pod: &mut Value) {
    if let Some(Value::Object(annotations)) = pod.at_mut("metadata.annotations") {
        annotations.retain(|key, _| !RETIRED_ANNOTATIONS.contains(&key.as_str()));
    }
    let spec = pod.slot("spec");
    self::spec(spec);
    spec.fill("enableServiceLinks", true);
    if spec.int("terminationGracePeriodSeconds") < 0 {
        spec.put("terminationGracePeriodSeconds", 1);
    }
    let host_network = spec.flag("hostNetwork");
    for list in ["containers", "initContainers"] {
        for container in spec.list_mut(list) {
            request_limits(container.slot("resources"), |_| true);
            for port in container
                .list_mut("ports")
                .iter_mut()
                .filter(|_| host_network)
            {
                port.fill_zero("hostPort", port["containerPort"].clone());
            }
        }
    }
    if spec.has("resources.limits") || spec.has("resources.requests") {
        for (name, total) in resources::total(spec, "limits") {
            let is_stated = ["limits", "requests"]
                .iter()
                .any(|side| !spec["resources"][side][&name].is_null());
            if resources::is_huge_pages(&name) && !is_stated {
                spec.put_key("resources.limits", &name, total.to_string());
            }
        }
    }
    if !spec.map("resources.limits").is_empty() {
        for (name, total) in resources::total(spec, "requests") {
            if matches!(&*name, "cpu" | "memory") && spec["resources"]["requests"][&name].is_null()
            {
                spec.put_key("resources.requests", &name, total.to_string());
            }
        }
        request_limits(spec.slot("resources"), resources::is_pod_level);
    }
    if let Some(status) = pod.at_mut("status") {
        first_of_list(status, "podIP", "podIPs", |ip| json!({"ip": ip}), "ip");
    }
}

/// Keeps a single field and the list that succeeded it in step. Where they disagree, the single
/// field wins.
pub(in crate::kinds) fn first_of_list(
    holder: &mut Value,
    single: &str,
    list: &str,
    item: fn(&str) -> Value,
    key: &str,
) {
    let first = holder
        .list(list)
        .first()
        .map(|first| first.str(key).to_owned());
    match holder.str(single) {
        "" => holder.put(single, first),
        text if Some(text) != first.as_deref() => holder.put(list, vec![item(text)]),
        _ => {}
    }
}

fn request_limits(resources: &mut Value, applies: fn(&str) -> bool) {
    for (name, limit) in resources.map("limits").clone() {
        if applies(&name) && resources["requests"][&name].is_null() {
            resources.put_key("requests", &name, limit);
        }
    }
}

pub(in crate::kinds) fn spec(spec: &mut Value) {
    if !spec.has("serviceAccountName") && spec.has("serviceAccount") {
        spec.put("serviceAccountName", spec["serviceAccount"].clone());
    }
    spec.put("serviceAccount", spec.at("serviceAccountName").clone());
    spec.fill_zero("dnsPolicy", "ClusterFirst");
    spec.fill_zero("restartPolicy", "Always");
    spec.fill_zero("schedulerName", "default-scheduler");
    spec.fill("securityContext", json!({}));
    spec.fill("terminationGracePeriodSeconds", 30);
    resources::round(
        spec,
        &["overhead", "resources.limits", "resources.requests"],
    );
    for list in CONTAINER_LISTS {
        spec.list_mut(list).iter_mut().for_each(container);
    }
    spec.list_mut("volumes").iter_mut().for_each(volume);
}

fn container(container: &mut Value) {
    if container.str("imagePullPolicy").is_empty() {
        let policy = if image::is_latest(container.str("image")) {
            "Always"
        } else {
            "IfNotPresent"
        };
        container.put("imagePullPolicy", policy);
    }
    container.fill_zero("terminationMessagePath", "/dev/termination-log");
    container.fill_zero("terminationMessagePolicy", "File");
    container
        .list_mut("ports")
        .iter_mut()
        .for_each(|port| port.fill_zero("protocol", "TCP"));
    for variable in container.list_mut("env") {
        variable.edit("valueFrom", downward);
    }
    resources::round(container, &["resources.limits", "resources.requests"]);
    for path in PROBES {
        let Some(probe) = container.at_mut(path) else {
            continue;
        };
        for (name, value) in [
            ("timeoutSeconds", 1),
            ("periodSeconds", 10),
            ("successThreshold", 1),
            ("failureThreshold", 3),
        ] {
            probe.fill_zero(name, value);
        }
        probe.edit("grpc", |grpc| grpc.fill("service", ""));
        handler(probe);
    }
    for path in ["lifecycle.postStart", "lifecycle.preStop"] {
        container.edit(path, handler);
    }
}

fn handler(handler: &mut Value) {
    if let Some(request) = handler.at_mut("httpGet") {
        request.fill_zero("path", "/");
        request.fill_zero("scheme", "HTTP");
    }
}

fn downward(source: &mut Value) {
    source.edit("fieldRef", |reference| {
        reference.fill_zero("apiVersion", "v1")
    });
}

fn volume(volume: &mut Value) {
    if volume.map("").keys().all(|key| key == "name") {
        volume.put("emptyDir", json!({}));
    }
    for name in ["secret", "configMap", "downwardAPI", "projected"] {
        volume.edit(name, |source| source.fill("defaultMode", 0o644));
    }
    volume
        .list_mut("downwardAPI.items")
        .iter_mut()
        .for_each(downward);
    for source in volume.list_mut("projected.sources") {
        source
            .list_mut("downwardAPI.items")
            .iter_mut()
            .for_each(downward);
        source.edit("serviceAccountToken", |token| {
            token.fill("expirationSeconds", 3600)
        });
    }
    volume.edit(
        "ephemeral.volumeClaimTemplate.spec",
        storage::claim::default_spec,
    );
    storage::source::default(volume);
}

/// Removes the fields whose feature gates are off in a default cluster.
pub(in crate::kinds) fn drop_gated(spec: &mut Value) {
    spec.remove("hostnameOverride");
    for list in CONTAINER_LISTS {
        for container in spec.list_mut(list) {
            container.remove("restartPolicyRules");
            if list != "initContainers" || container.str("restartPolicy") != "Always" {
                container.remove("restartPolicy");
            }
            if !container.remove("lifecycle.stopSignal").is_null()
                && container.map("lifecycle").is_empty()
            {
                container.remove("lifecycle");
            }
            container
                .list_mut("env")
                .iter_mut()
                .for_each(|variable| variable.unset("valueFrom.fileKeyRef"));
        }
    }
    drop_image_volumes(spec);
    for volume in spec.list_mut("volumes") {
        for source in volume.list_mut("projected.sources") {
            source.remove("clusterTrustBundle");
            source.remove("podCertificate");
        }
    }
}

/// Removes the image volumes, whose feature gate is off, and their mounts.
fn drop_image_volumes(spec: &mut Value) {
    let images = spec
        .list("volumes")
        .iter()
        .filter(|volume| volume.has("image"));
    for name in Vec::from_iter(images.map(|volume| volume["name"].clone())) {
        spec.retain("volumes", |volume| volume["name"] != name);
        for list in CONTAINER_LISTS {
            for container in spec.list_mut(list) {
                container.retain("volumeMounts", |mount| mount["name"] != name);
            }
        }
    }
}
