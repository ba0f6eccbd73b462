//! The fake API, the operator under its shipped role, and a kubelet that runs each member's pod as
//! processes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use understudy_apiserver::{ApiServer, Controllers, Method, User};
use understudy_operator::{Operator, ROLE, Services};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_understudy-operator");
const SCYLLA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sidecar/scylla.py");
const SYSTEM: &str = "understudy-system";
const CORE: &str = "/api/v1/namespaces/default";
const CLUSTERS: &str = "/apis/scylla.scylladb.com/v1/namespaces/default/scyllaclusters";
/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct World {
    api: ApiServer,
    /// By the name of their pod.
    containers: BTreeMap<String, Container>,
    _runtime: Runtime,
    folder: TempDir,
}

struct Container {
    pod_uid: Value,
    sidecar: Child,
    probes: SocketAddr,
    is_stopping: bool,
}

impl Drop for Container {
    fn drop(&mut self) {
        _ = self.sidecar.kill();
        _ = self.sidecar.wait();
    }
}

fn racks(sizes: &[(&str, i32)]) -> Value {
    let rack = |(name, members): &(&str, i32)| json!({"name": name, "members": members, "storage": {"capacity": "1Gi"}, "resources": {"limits": {"cpu": "1500m"}}});
    sizes.iter().map(rack).collect()
}

/// A free port on a loopback address that nothing else uses, so that it stays free until a process
/// binds it.
fn free_address() -> SocketAddr {
    static COUNT: AtomicU8 = AtomicU8::new(2);
    let [.., high, low] = std::process::id().to_be_bytes();
    let ip = Ipv4Addr::new(127, high, low, COUNT.fetch_add(1, Ordering::Relaxed));
    TcpListener::bind((ip, 0)).unwrap().local_addr().unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap())
        .collect()
}

impl World {
    /// The cluster `db`, with Alternator and these racks in the datacenter `dc`.
    pub fn new(sizes: &[(&str, i32)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let builder = ApiServer::builder().controllers(Controllers::ControlPlane);
        let builder = understudy_operator::crds()
            .iter()
            .fold(builder, |builder, crd| builder.crd(json!(crd)));
        let builder = builder
            .object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM}}));
        let role: Vec<Value> = serde_saphyr::from_multiple(ROLE).unwrap();
        let api = role
            .into_iter()
            .fold(builder, |builder, object| builder.object(object))
            .build()
            .unwrap();

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let as_member = api.as_user(User::service_account("default", "db-member"));
            let listener = as_member
                .listen((Ipv4Addr::LOCALHOST, 0).into())
                .await
                .unwrap();
            fs::write(folder.path().join("kubeconfig"), listener.kubeconfig()).unwrap();
            tokio::spawn(listener.serve());
            let client = api
                .as_user(User::service_account(SYSTEM, "understudy-operator"))
                .client();
            let settings =
                serde_json::from_value(json!({"controllers": ["member-replacement"]})).unwrap();
            tokio::spawn(Operator::new(client, settings, Services::real()).run());
        });

        let datacenter = json!({"name": "dc", "racks": racks(sizes)});
        let cluster = json!({
            "apiVersion": "scylla.scylladb.com/v1", "kind": "ScyllaCluster", "metadata": {"name": "db"},
            "spec": {"version": "4.4.2", "alternator": {"port": 8000}, "datacenter": datacenter},
        });
        api.send(Method::POST, CLUSTERS, Some(&cluster)).unwrap();
        Self {
            api,
            containers: BTreeMap::new(),
            _runtime: runtime,
            folder,
        }
    }

    /// As [`new`](Self::new), once every member is ready.
    pub fn running(sizes: &[(&str, i32)]) -> Self {
        let mut world = Self::new(sizes);
        world.await_ready(sizes);
        world
    }

    pub fn resize(&self, sizes: &[(&str, i32)]) {
        let patch = json!({"spec": {"datacenter": {"racks": racks(sizes)}}});
        self.api
            .send(Method::PATCH, &format!("{CLUSTERS}/db"), Some(&patch))
            .unwrap();
    }

    /// An object such as `services/db-client`, or null.
    pub fn get(&self, path: &str) -> Value {
        self.api
            .send(Method::GET, &format!("{CORE}/{path}"), None)
            .unwrap_or_default()
    }

    pub fn delete(&self, path: &str) {
        self.api
            .send(Method::DELETE, &format!("{CORE}/{path}"), None)
            .unwrap();
    }

    pub fn label(&self, member: &str, key: &str, value: Option<&str>) {
        let patch = json!({"metadata": {"labels": {key: value}}});
        self.api
            .send(
                Method::PATCH,
                &format!("{CORE}/services/{member}"),
                Some(&patch),
            )
            .unwrap();
    }

    pub fn address(&self, member: &str) -> String {
        self.get(&format!("services/{member}"))["spec"]["clusterIP"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// What the stand-ins know of each other, by address.
    pub fn nodes(&self) -> BTreeMap<String, Value> {
        let text = fs::read(self.folder.path().join("network.json"));
        text.map(|text| serde_json::from_slice(&text).unwrap())
            .unwrap_or_default()
    }

    /// Makes every `bootstrap` or `decommission` stream until the returned file is removed.
    pub fn hold(&self, streaming: &str) -> PathBuf {
        let path = self.folder.path().join(format!("hold-{streaming}"));
        fs::write(&path, "").unwrap();
        path
    }

    /// The folder of the member's present claim, with its `disk`.
    pub fn node(&self, member: &str) -> PathBuf {
        let claim = self.get(&format!("persistentvolumeclaims/data-{member}"));
        let node = self
            .folder
            .path()
            .join(claim["metadata"]["uid"].as_str().unwrap_or("none"));
        for part in ["disk", "config"] {
            fs::create_dir_all(node.join(part)).unwrap();
        }
        node
    }

    /// Whether the member's sidecar has been started, and answers this probe with a page that
    /// contains `text`.
    pub fn probe_says(&self, member: &str, path: &str, text: &str) -> bool {
        let fetch = |address| {
            let mut socket = TcpStream::connect(address)?;
            write!(socket, "GET {path} HTTP/1.0\r\n\r\n")?;
            let mut page = String::new();
            socket.read_to_string(&mut page).map(|_| page)
        };
        self.containers
            .get(member)
            .is_some_and(|container| fetch(container.probes).is_ok_and(|page| page.contains(text)))
    }

    /// Signals a sidecar and waits for its end. The container is started again at the next wait.
    pub fn signal(&mut self, member: &str, signal: Signal) -> ExitStatus {
        let mut container = self.containers.remove(member).unwrap();
        kill_process(Pid::from_child(&container.sidecar), signal).unwrap();
        container.sidecar.wait().unwrap()
    }

    pub fn await_ready(&mut self, sizes: &[(&str, i32)]) {
        self.until("every member is ready", |world| {
            let cluster = world
                .api
                .send(Method::GET, &format!("{CLUSTERS}/db"), None)
                .unwrap();
            sizes.iter().all(|(name, members)| {
                let rack = &cluster["status"]["racks"][name];
                rack["members"] == *members
                    && rack["readyMembers"] == *members
                    && rack["conditions"].is_null()
            })
        });
    }

    /// Plays the kubelet until `holds`.
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            let log = || fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            assert!(
                Instant::now() < deadline,
                "never came true: {what}\n{:#?}\n{}",
                self.nodes(),
                log()
            );
            self.sync_pods();
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn sync_pods(&mut self) {
        let pods = self.get("pods")["items"].as_array().cloned().unwrap();
        // The pods are bound to no node, so a deleted one is gone at once. Its processes must end
        // before the next start.
        for container in self.containers.values_mut() {
            if !container.is_stopping
                && pods
                    .iter()
                    .all(|pod| pod["metadata"]["uid"] != container.pod_uid)
            {
                container.is_stopping = true;
                kill_process(Pid::from_child(&container.sidecar), Signal::TERM).unwrap();
            }
        }
        self.containers
            .retain(|_, container| container.sidecar.try_wait().unwrap().is_none());
        for pod in &pods {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let claim = self.get(&format!("persistentvolumeclaims/data-{name}"));
            let has_disk = !claim.is_null() && claim["metadata"]["deletionTimestamp"].is_null();
            if !self.containers.contains_key(name) && has_disk {
                let container = self.start(name, pod);
                self.containers.insert(name.into(), container);
            }
            if self
                .containers
                .get(name)
                .is_some_and(|container| !container.is_stopping)
            {
                self.report_readiness(name, pod);
            }
        }
    }

    fn report_readiness(&self, name: &str, pod: &Value) {
        let path = pod["spec"]["containers"][0]["readinessProbe"]["httpGet"]["path"]
            .as_str()
            .unwrap();
        let ready = if self.probe_says(name, path, " 200 ") {
            "True"
        } else {
            "False"
        };
        if pod["status"]["conditions"][0]["status"] != ready {
            let status =
                json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]});
            let patch = json!({"metadata": {"uid": pod["metadata"]["uid"]}, "status": status});
            // The pod may have gone meanwhile.
            _ = self.api.send(
                Method::PATCH,
                &format!("{CORE}/pods/{name}/status"),
                Some(&patch),
            );
        }
    }

    /// Runs the pod's command with the pod's arguments. Only paths and listening addresses are the
    /// test's own.
    fn start(&self, name: &str, pod: &Value) -> Container {
        let scylla = &pod["spec"]["containers"][0];
        let command = texts(&scylla["command"]);
        let installer = texts(&pod["spec"]["initContainers"][0]["args"]);
        assert_eq!(
            Path::new(command[0]),
            Path::new(installer[1]).join("understudy-operator")
        );
        assert_eq!(
            scylla["env"][0]["valueFrom"]["fieldRef"]["fieldPath"],
            "metadata.name"
        );
        let arguments = texts(&scylla["args"]);
        let (own, passed_on) = arguments.split_at(
            arguments
                .iter()
                .position(|argument| *argument == "--")
                .unwrap(),
        );

        let node = self.node(name);
        let probes = free_address();
        let rest = free_address();
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.folder.path().join("log"))
            .unwrap();
        let mut sidecar = Command::new(PROGRAM);
        sidecar.args(&command[1..]).args(own);
        sidecar.args([
            format!("--probe-address={probes}"),
            format!("--rest-address={rest}"),
        ]);
        sidecar
            .args(["--entrypoint", SCYLLA])
            .arg("--data-dir")
            .arg(node.join("disk"));
        sidecar
            .arg("--config-dir")
            .arg(node.join("config"))
            .args(passed_on);
        sidecar
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        sidecar.env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        sidecar.env(scylla["env"][0]["name"].as_str().unwrap(), name);
        sidecar
            .env("WORLD", self.folder.path())
            .env("NODE", &node)
            .env("REST_ADDRESS", rest.to_string());
        let sidecar = sidecar
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        Container {
            pod_uid: pod["metadata"]["uid"].clone(),
            sidecar,
            probes,
            is_stopping: false,
        }
    }
}
