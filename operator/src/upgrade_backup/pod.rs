//! The pod that takes the backup, with the node's own script.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Container, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::Settings;
use crate::etcd_cluster::given;

pub(super) const NAMESPACE: &str = "openshift-etcd";
pub(super) const NAME: &str = "cluster-backup";
/// The pod's name while another's pod holds [`NAME`] that nobody will remove.
pub(super) const SPARE_NAME: &str = "understudy-cluster-backup";
/// The key of the request that the pod answers. Only a pod that has it is ours.
pub(super) const REQUEST: &str = "understudy.dev/upgrade-request";

/// The images that the settings named when the pod was made, if any.
const IMAGES: &str = "understudy.dev/chosen-images";
const VERIFY: &str = "verify-storage";
const PATH_VARIABLE: &str = "CLUSTER_BACKUP_PATH";
const BACKUPS: (&str, &str) = (
    "etc-kubernetes-cluster-backup",
    "/etc/kubernetes/cluster-backup",
);
/// What the script needs of the node: each volume's name, its path there, and its path in the
/// container.
const HOST_PATHS: [(&str, &str, &str); 5] = [
    ("usr-local-bin", "/usr/local/bin", "/usr/local/bin"),
    (BACKUPS.0, BACKUPS.1, BACKUPS.1),
    (
        "static-pod-dir",
        "/etc/kubernetes/manifests",
        "/etc/kubernetes/manifests",
    ),
    (
        "resources-dir",
        "/etc/kubernetes/static-pod-resources",
        "/etc/kubernetes/static-pod-resources",
    ),
    (
        "cert-dir",
        "/etc/kubernetes/static-pod-resources/etcd-certs",
        "/etc/kubernetes/static-pod-certs",
    ),
];
const SCRIPT: &str = "#!/bin/sh\nset -exuo pipefail\n\n/usr/local/bin/cluster-backup.sh --force ${CLUSTER_BACKUP_PATH}\n";

/// Fails unless the folder `$2` has room for twice the file `$1`, which is the rule of OpenShift's
/// own check.
const DISK_CHECK: &str = r#"set -eu
size=`stat -c %s "$1"`
blocks=`stat -f -c %a "$2"`
block=`stat -f -c %S "$2"`
if [ `expr $blocks \* $block / 2` -lt $size ]; then
  echo "$2 has no room for twice the $size bytes of $1" >&2
  exit 1
fi
"#;
const DATA: &str = "/var/lib/etcd";

/// The backup pod for the node of `etcd_pod`. It runs that pod's images, unless the settings name
/// others.
pub(super) fn build(
    settings: &Settings,
    name: &str,
    key: &str,
    etcd_pod: &Pod,
    now: Timestamp,
) -> Value {
    let mount = |name, path| json!({"name": name, "mountPath": path});
    let host_path = |name, path| json!({"name": name, "hostPath": {"path": path}});
    let own_image =
        image(etcd_pod, "etcd").or_else(|| containers(etcd_pod).next()?.image.as_deref());
    let etcd_image = given(&settings.etcd_image)
        .or(own_image)
        .unwrap_or_default();
    // From OpenShift 4.9 on, this container of every etcd pod runs the image of OpenShift's etcd
    // operator.
    let operator_image = given(&settings.operator_image).or(image(etcd_pod, "etcd-readyz"));

    let mut volumes = HOST_PATHS
        .map(|(name, path, _)| host_path(name, path))
        .to_vec();
    let mut verify = container(VERIFY, operator_image.unwrap_or(etcd_image), "5m", "50Mi");
    if operator_image.is_some() {
        verify["command"] = json!(["cluster-etcd-operator", "verify", "backup-storage"]);
        verify["volumeMounts"] = json!([
            mount(BACKUPS.0, BACKUPS.1),
            mount("etcd-client", "/var/run/secrets/etcd-client"),
            mount("etcd-ca", "/var/run/configmaps/etcd-ca"),
        ]);
        volumes.push(json!({"name": "etcd-client", "secret": {"secretName": "etcd-client"}}));
        volumes.push(json!({"name": "etcd-ca", "configMap": {"name": "etcd-ca-bundle"}}));
    } else {
        verify["command"] = json!([
            "/bin/sh",
            "-c",
            DISK_CHECK,
            VERIFY,
            format!("{DATA}/member/snap/db"),
            BACKUPS.1
        ]);
        verify["volumeMounts"] = json!([mount(BACKUPS.0, BACKUPS.1), {"name": "data-dir", "mountPath": DATA, "readOnly": true}]);
        volumes.push(host_path("data-dir", DATA));
    }

    let directory = format!(
        "{}/upgrade-backup-{}",
        BACKUPS.1,
        now.strftime("%Y-%m-%d_%H%M%S")
    );
    let mut backup = container(NAME, etcd_image, "10m", "80Mi");
    backup["command"] = json!(["/bin/sh", "-c", SCRIPT]);
    backup["env"] = json!([{"name": PATH_VARIABLE, "value": directory}]);
    backup["volumeMounts"] = HOST_PATHS
        .iter()
        .map(|(name, _, path)| mount(name, path))
        .collect();

    let mut annotations = json!({REQUEST: key});
    if let Some(images) = chosen_images(settings) {
        annotations[IMAGES] = images.into();
    }
    json!({
        "metadata": {"namespace": NAMESPACE, "name": name, "labels": {"app": NAME}, "annotations": annotations},
        "spec": {
            "nodeName": node(etcd_pod),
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

fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(|spec| {
        spec.containers
            .iter()
            .chain(spec.init_containers.iter().flatten())
    })
}

fn image<'a>(pod: &'a Pod, container: &str) -> Option<&'a str> {
    given(&containers(pod).find(|it| it.name == container)?.image)
}

pub(super) fn is_ours(pod: &Pod) -> bool {
    pod.annotations().contains_key(REQUEST)
}

/// Whether the settings for images have changed since the pod was made. The record of them counts
/// where there is one, since an admission webhook may have rewritten the pod's images.
pub(super) fn has_outdated_images(pod: &Pod, settings: &Settings) -> bool {
    let differs = |container, chosen| {
        given(chosen).is_some_and(|chosen| image(pod, container) != Some(chosen))
    };
    match pod.annotations().get(IMAGES) {
        Some(recorded) => Some(recorded) != chosen_images(settings).as_ref(),
        None => differs(NAME, &settings.etcd_image) || differs(VERIFY, &settings.operator_image),
    }
}

fn chosen_images(settings: &Settings) -> Option<String> {
    let images = [&settings.etcd_image, &settings.operator_image].map(given);
    images
        .iter()
        .any(Option::is_some)
        .then(|| images.map(Option::unwrap_or_default).join(","))
}

/// Where the pod writes its backup.
pub(super) fn directory(pod: &Pod) -> Option<&str> {
    let mut variables = pod
        .spec
        .as_ref()?
        .containers
        .iter()
        .flat_map(|container| container.env.iter().flatten());
    variables
        .find(|variable| variable.name == PATH_VARIABLE)?
        .value
        .as_deref()
}

/// The pod's node, or nothing.
pub(super) fn node(pod: &Pod) -> &str {
    pod.spec
        .as_ref()
        .and_then(|spec| spec.node_name.as_deref())
        .unwrap_or_default()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::process::Command;

    use super::DISK_CHECK;

    #[test]
    fn the_disk_check_wants_room_for_the_database() {
        let check = |file: &str, folder: &str| {
            Command::new("/bin/sh")
                .args(["-c", DISK_CHECK, "check", file, folder])
                .output()
                .unwrap()
        };
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
        assert!(check(file, env!("CARGO_MANIFEST_DIR")).status.success());
        assert!(
            !check("no-such-file", env!("CARGO_MANIFEST_DIR"))
                .status
                .success()
        );
        // This file system has no free blocks.
        let full = check(file, "/proc");
        assert!(!full.status.success());
        assert!(String::from_utf8_lossy(&full.stderr).contains("has no room"));
    }
}
