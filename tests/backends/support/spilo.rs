//! Plays the kubelet and the Spilo image: a real Patroni with a real PostgreSQL for each pod of a
//! cluster.
//!
//! A pod's own variables configure its Patroni as `configure_spilo.py` would, on a loopback
//! address.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::postgres::server_user;
use super::{Cluster, Process, free_ports, provided};

/// The place of one pod: a Node with an address and a disk, which outlast the pod.
pub struct Node {
    pub name: String,
    pub address: String,
    pub port: u16,
    pod: String,
    api_port: u16,
    // Declared before the disk, so that it stops first.
    running: Option<Container>,
    disk: TempDir,
}

struct Container {
    process: Process,
    is_stopping: bool,
}

impl Node {
    pub fn new(cluster: &Cluster, pod: &str, address: &str) -> Self {
        let name = format!("{}-{pod}", cluster.namespace);
        cluster.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}));
        let [port, api_port] = free_ports();
        let disk = tempfile::tempdir().unwrap();
        chown(&disk, server_user(), server_user()).unwrap();
        Self {
            name,
            address: address.into(),
            port,
            pod: pod.into(),
            api_port,
            running: None,
            disk,
        }
    }

    /// Starts the pod if it is new, and stops and removes it if it is being deleted.
    pub fn sync(&mut self, cluster: &Cluster, pods: &Value) {
        let mut pods = pods["items"].as_array().into_iter().flatten();
        let Some(pod) = pods.find(|pod| pod["metadata"]["name"] == *self.pod) else {
            return;
        };
        let Some(container) = &mut self.running else {
            return self.start(cluster, pod);
        };
        if container.process.child.try_wait().unwrap().is_some() {
            assert!(
                container.is_stopping,
                "the Patroni of {} ended by itself",
                self.pod
            );
            cluster.kubectl(&[
                "delete",
                "pod",
                &self.pod,
                "--force",
                "--grace-period=0",
                "--wait=false",
            ]);
            self.running = None;
        } else if pod["metadata"]["deletionTimestamp"].is_string() {
            assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"], 300);
            assert_ne!(
                pod["metadata"]["labels"]["spilo-role"], "master",
                "{} was deleted as the master",
                self.pod
            );
            container.stop();
        }
    }

    fn start(&mut self, cluster: &Cluster, pod: &Value) {
        let folder = tempfile::tempdir().unwrap();
        chown(&folder, server_user(), server_user()).unwrap();
        let write = |name: &str, content: Value| {
            let path = folder.path().join(name);
            fs::write(&path, content.to_string()).unwrap();
            chown(&path, server_user(), server_user()).unwrap();
            path
        };
        let target = json!({"kind": "Node", "name": self.name});
        let binding = json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": self.pod}, "target": target});
        cluster.kubectl(&[
            "create",
            "--validate=false",
            "-f",
            write("binding", binding).to_str().unwrap(),
        ]);

        let kubeconfig = cluster.kubeconfig_of(
            &cluster.namespace,
            pod["spec"]["serviceAccountName"].as_str().unwrap(),
        );
        let mut patroni = Command::new(provided("BACKENDS_PATRONI"));
        patroni
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", folder.path())
            .env("TMPDIR", folder.path());
        patroni.env("KUBECONFIG", write("kubeconfig", kubeconfig));
        patroni.arg(write(
            "patroni.yml",
            self.configuration(&variables(cluster, pod)),
        ));
        if let Some(user) = server_user() {
            patroni.uid(user).gid(user);
        }
        self.running = Some(Container {
            process: Process::start(&mut patroni, folder),
            is_stopping: false,
        });
        let status =
            json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
        cluster.patch(&format!("pod/{}", self.pod), &json!({"status": status}));
    }

    fn configuration(&self, variables: &BTreeMap<String, String>) -> Value {
        let parsed = |name: &str| serde_json::from_str::<Value>(&variables[name]).unwrap();
        let login = |role: &str| {
            let [user, password] =
                ["PGUSER", "PGPASSWORD"].map(|prefix| &variables[&format!("{prefix}_{role}")]);
            json!({"username": user, "password": password})
        };
        let api = format!("{}:{}", self.address, self.api_port);
        let server = format!("{}:{}", self.address, self.port);
        assert_eq!(variables["DCS_ENABLE_KUBERNETES_API"], "true");
        let mut configuration = json!({
            "scope": variables["SCOPE"],
            "name": self.pod,
            "kubernetes": {
                "context": "",
                "namespace": variables["POD_NAMESPACE"],
                "labels": parsed("KUBERNETES_LABELS"),
                "scope_label": variables["KUBERNETES_SCOPE_LABEL"],
                "role_label": variables["KUBERNETES_ROLE_LABEL"],
                "leader_label_value": "master",
                "use_endpoints": true,
                // Kubernetes refuses a loopback address in Endpoints. Nothing connects to this one.
                "pod_ip": self.address.replace("127.0.0.", "192.0.2."),
                "ports": [{"name": "postgresql", "port": 5432}],
            },
            "restapi": {"listen": api, "connect_address": api},
            "watchdog": {"mode": "off"},
            "bootstrap": {"dcs": {"postgresql": {"use_pg_rewind": true, "use_slots": true}}},
            "postgresql": {
                "listen": server,
                "connect_address": server,
                "bin_dir": provided("BACKENDS_POSTGRES"),
                "data_dir": self.disk.path().join("data"),
                "authentication": {"superuser": login("SUPERUSER"), "replication": login("STANDBY")},
                "basebackup": {"checkpoint": "fast"},
                "parameters": {"unix_socket_directories": self.disk.path()},
            },
        });
        json_patch::merge(&mut configuration, &parsed("SPILO_CONFIGURATION"));
        configuration
    }
}

/// The variables of the pod's container, but for its address.
fn variables(cluster: &Cluster, pod: &Value) -> BTreeMap<String, String> {
    let value = |variable: &Value| {
        let source = &variable["valueFrom"];
        if let Some(secret) = source["secretKeyRef"]["name"].as_str() {
            return Some(secret_value(
                cluster,
                secret,
                source["secretKeyRef"]["key"].as_str()?,
            ));
        }
        let field = source["fieldRef"]["fieldPath"]
            .as_str()
            .map(|path| path.split('.').fold(pod, |it, key| &it[key]));
        field
            .unwrap_or(&variable["value"])
            .as_str()
            .map(String::from)
    };
    let listed = pod["spec"]["containers"][0]["env"]
        .as_array()
        .unwrap()
        .iter();
    listed
        .filter_map(|variable| Some((variable["name"].as_str()?.into(), value(variable)?)))
        .collect()
}

pub fn secret_value(cluster: &Cluster, secret: &str, key: &str) -> String {
    let stored = cluster.get(&format!("secret/{secret}"));
    String::from_utf8(
        BASE64_STANDARD
            .decode(stored["data"][key].as_str().unwrap())
            .unwrap(),
    )
    .unwrap()
}

impl Container {
    fn stop(&mut self) {
        if !std::mem::replace(&mut self.is_stopping, true) {
            _ = kill_process(Pid::from_child(&self.process.child), Signal::TERM);
        }
    }
}

impl Drop for Container {
    /// Patroni stops its Postgres on SIGTERM. A kill would leave that running.
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while matches!(self.process.child.try_wait(), Ok(None)) && Instant::now() < deadline {
            self.stop();
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
