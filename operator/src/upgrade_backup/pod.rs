//! The pod that takes the backup, with the node's own script.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use crate::Settings;

pub(super) const NAMESPACE: &str = "openshift-etcd";
pub(super) const NAME: &str = "cluster-backup";
/// The key of the request that the pod answers.
pub(super) const REQUEST: &str = "understudy.dev/upgrade-request";

const PATH_VARIABLE: &str = "CLUSTER_BACKUP_PATH";
const BACKUPS: (&str, &str) = ("etc-kubernetes-cluster-backup", "/etc/kubernetes/cluster-backup");
/// What the script needs of the node: each volume's name, its path there, and its path in the container.
const HOST_PATHS: [(&str, &str, &str); 5] = [
    ("usr-local-bin", "/usr/local/bin", "/usr/local/bin"),
    (BACKUPS.0, BACKUPS.1, BACKUPS.1),
    ("static-pod-dir", "/etc/kubernetes/manifests", "/etc/kubernetes/manifests"),
    ("resources-dir", "/etc/kubernetes/static-pod-resources", "/etc/kubernetes/static-pod-resources"),
    ("cert-dir", "/etc/kubernetes/static-pod-resources/etcd-certs", "/etc/kubernetes/static-pod-certs"),
];
const SCRIPT: &str =
    "#!/bin/sh\nset -exuo pipefail\n\n/usr/local/bin/cluster-backup.sh --force ${CLUSTER_BACKUP_PATH}\n";

pub(super) fn build(settings: &Settings, key: &str, node: &str, now: Timestamp) -> Value {
    let mount = |name, path| json!({"name": name, "mountPath": path});

    let mut verify = container("verify-storage", &settings.operator_image, "5m", "50Mi");
    verify["command"] = json!(["cluster-etcd-operator", "verify", "backup-storage"]);
    verify["volumeMounts"] = json!([
        mount(BACKUPS.0, BACKUPS.1),
        mount("etcd-client", "/var/run/secrets/etcd-client"),
        mount("etcd-ca", "/var/run/configmaps/etcd-ca"),
    ]);

    let directory = format!("{}/upgrade-backup-{}", BACKUPS.1, now.strftime("%Y-%m-%d_%H%M%S"));
    let mut backup = container(NAME, &settings.etcd_image, "10m", "80Mi");
    backup["command"] = json!(["/bin/sh", "-c", SCRIPT]);
    backup["env"] = json!([{"name": PATH_VARIABLE, "value": directory}]);
    backup["volumeMounts"] = HOST_PATHS.iter().map(|(name, _, path)| mount(name, path)).collect();

    let mut volumes = HOST_PATHS.map(|(name, path, _)| json!({"name": name, "hostPath": {"path": path}})).to_vec();
    volumes.push(json!({"name": "etcd-client", "secret": {"secretName": "etcd-client"}}));
    volumes.push(json!({"name": "etcd-ca", "configMap": {"name": "etcd-ca-bundle"}}));
    json!({
        "metadata": {"namespace": NAMESPACE, "name": NAME, "labels": {"app": NAME}, "annotations": {REQUEST: key}},
        "spec": {
            "nodeName": node,
            "nodeSelector": {"node-role.kubernetes.io/master": ""},
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "restartPolicy": "Never",
            "hostNetwork": true,
            "initContainers": [verify],
            "containers": [backup],
            "volumes": volumes,
        },
    })
}

fn container(name: &str, image: &str, cpu: &str, memory: &str) -> Value {
    json!({
        "name": name,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {"privileged": true},
        "resources": {"requests": {"cpu": cpu, "memory": memory}},
    })
}

/// Where the pod writes its backup.
pub(super) fn directory(pod: &Pod) -> Option<&str> {
    let mut variables = pod.spec.as_ref()?.containers.iter().flat_map(|container| container.env.iter().flatten());
    variables.find(|variable| variable.name == PATH_VARIABLE)?.value.as_deref()
}

/// The pod's node, or nothing.
pub(super) fn node(pod: &Pod) -> &str {
    pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).unwrap_or_default()
}
