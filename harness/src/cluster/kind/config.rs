//! What is handed to kubeadm and kubectl inside the node.

use serde_json::{Value, json};
use understudy_yaml as yaml;

use super::API_PORT;

const POD_SUBNET: &str = "10.244.0.0/16";
/// The phases of `kubeadm init` that need a kubelet, or the Node that it registers.
const KUBELET_PHASES: [&str; 6] = [
    "kubelet-start",
    "wait-control-plane",
    "upload-config/kubelet",
    "mark-control-plane",
    "kubelet-finalize",
    "addon",
];

pub(super) fn documents(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{object:#}\n"))
        .collect()
}

/// The documents of kubeadm's configuration, for Kubernetes 1.31 and later.
pub(super) fn kubeadm_config(
    name: &str,
    version: &str,
    address: &str,
    has_kubelet: bool,
) -> [Value; 4] {
    // The preflight checks would pull images that the node has.
    let skipped: Vec<_> = ["preflight"]
        .iter()
        .chain(if has_kubelet {
            &[][..]
        } else {
            &KUBELET_PHASES
        })
        .collect();
    [
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
            "kubernetesVersion": version, "clusterName": name, "controlPlaneEndpoint": format!("{address}:{API_PORT}"),
            "apiServer": {"certSANs": ["localhost", "127.0.0.1"]},
            "networking": {"podSubnet": POD_SUBNET, "serviceSubnet": "10.96.0.0/16"},
        }),
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration", "skipPhases": skipped,
            "timeouts": {"kubernetesAPICall": "4m"},
            "localAPIEndpoint": {"advertiseAddress": address, "bindPort": API_PORT},
            "nodeRegistration": {
                "criSocket": "unix:///run/containerd/containerd.sock",
                "kubeletExtraArgs": [{"name": "node-ip", "value": address}],
            },
        }),
        json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "cgroupDriver": "systemd", "cgroupRoot": "/kubelet", "failSwapOn": false,
            // The disk is the host's, which the kubelet should not try to free.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
        }),
        json!({
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration",
            "mode": "iptables", "iptables": {"minSyncPeriod": "1s"},
            // The size of the connection table is shared with the host.
            "conntrack": {"maxPerCore": 0},
        }),
    ]
}

/// The image's network plug-in, with the two blanks that kind fills in.
pub(super) fn network_manifest(template: &str, endpoint: &str) -> Result<Vec<Value>, String> {
    let text = template
        .replace("{{ .PodSubnet }}", POD_SUBNET)
        .replace("{{.PodSubnet}}", POD_SUBNET);
    let nodes = yaml::parse(&text)
        .map_err(|error| format!("the image's network manifest is unreadable: {error}"))?;
    let mut objects: Vec<_> = nodes
        .iter()
        .map(|node| node.to_json())
        .filter(Value::is_object)
        .collect();
    let patched = |object: &&mut Value| {
        object["kind"] == "DaemonSet" && text.contains("would you kindly patch this file")
    };
    for set in objects.iter_mut().filter(patched) {
        if let Some(Value::Array(variables)) =
            set.pointer_mut("/spec/template/spec/containers/0/env")
        {
            variables.push(json!({"name": "CONTROL_PLANE_ENDPOINT", "value": endpoint}));
        }
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_network_manifest_gets_its_subnet_and_endpoint() {
        let template = "# would you kindly patch this file\n---\nkind: DaemonSet\nspec:\n  template:\n    spec:\n      \
                        containers:\n      - env:\n        - name: POD_SUBNET\n          value: {{ .PodSubnet }}\n";
        let objects = network_manifest(template, "172.17.0.2:6443").unwrap();
        assert_eq!(
            objects[0]["spec"]["template"]["spec"]["containers"][0]["env"],
            json!([
                {"name": "POD_SUBNET", "value": POD_SUBNET},
                {"name": "CONTROL_PLANE_ENDPOINT", "value": "172.17.0.2:6443"},
            ])
        );
    }
}
