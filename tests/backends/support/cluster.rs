//! The real control plane, with the shipped manifests installed, seen from one namespace.

use std::process::Command;
use std::sync::Once;

use serde_json::{Value, json};

use super::{eventually, output, provided};

pub struct Cluster {
    pub namespace: String,
}

impl Cluster {
    /// Makes `namespace`, which must be this test's alone.
    pub fn new(namespace: &str) -> Self {
        static INSTALL: Once = Once::new();
        let cluster = Self {
            namespace: namespace.into(),
        };
        INSTALL.call_once_force(|_| {
            let system = Self {
                namespace: "understudy-system".into(),
            };
            let deploy = concat!(env!("CARGO_MANIFEST_DIR"), "/operator/deploy");
            for file in ["crds.yaml", "namespace.yaml"] {
                system.kubectl(&["apply", "--server-side", "-f", &format!("{deploy}/{file}")]);
            }
            system.kubectl(&["apply", "--server-side", "-k", deploy]);
            system.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]);
        });
        cluster.kubectl(&["create", "namespace", namespace]);
        cluster
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        output(self.command().args(arguments), "").unwrap()
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        output(
            self.command().args(["apply", "-f", "-"]),
            &object.to_string(),
        )
        .unwrap();
    }

    /// A merge patch; one that has a `status` goes to that subresource.
    #[track_caller]
    pub fn patch(&self, target: &str, patch: &Value) {
        let subresource = format!(
            "--subresource={}",
            if patch.get("status").is_some() {
                "status"
            } else {
                ""
            }
        );
        self.kubectl(&[
            "patch",
            target,
            "--type=merge",
            &subresource,
            "-p",
            &patch.to_string(),
        ]);
    }

    /// `kind/name`, or null if there is none; or the list of a `kind`.
    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        serde_json::from_str(&self.kubectl(&["get", target, "--ignore-not-found", "-o", "json"]))
            .unwrap_or_default()
    }

    /// Waits until the value at a JSON pointer into `target` is `wanted`.
    #[track_caller]
    pub fn wait_for(&self, target: &str, pointer: &str, wanted: impl Into<Value>) {
        let wanted = wanted.into();
        eventually(&format!("{target} has {pointer} = {wanted}"), || {
            self.get(target).pointer(pointer) == Some(&wanted)
        });
    }

    /// A kubeconfig with the rights of the shipped service account, and no others.
    pub fn operator_kubeconfig(&self) -> Value {
        self.kubeconfig_of("understudy-system", "understudy-operator")
    }

    /// A kubeconfig with the rights of a service account, and no others.
    pub fn kubeconfig_of(&self, namespace: &str, account: &str) -> Value {
        let token = self.kubectl(&["create", "token", account, "--namespace", namespace]);
        let mut config: Value =
            serde_json::from_str(&self.kubectl(&["config", "view", "--flatten", "-o", "json"]))
                .unwrap();
        config["users"][0]["user"] = json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = namespace.into();
        config
    }

    fn command(&self) -> Command {
        let mut command = Command::new("kubectl");
        command.args([
            "--kubeconfig",
            &provided("BACKENDS_KUBECONFIG"),
            "--namespace",
            &self.namespace,
        ]);
        command
    }
}
