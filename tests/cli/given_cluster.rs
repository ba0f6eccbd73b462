//! `--cluster KUBECONFIG-FILE`, with the fake on a socket as somebody's cluster, and
//! `--cluster kind` without Docker.
//!
//! `ci/real-cluster` and `ci/kind` run on the real things.

use std::{collections::BTreeSet, net::Ipv4Addr};

use rstest::rstest;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use understudy_apiserver::{ApiServer, Controllers, Method};

use crate::{
    folder::{BINARY, Folder, PASSING, Ran, failing},
    signals::{Running, eventually},
};

pub const CATS: &str = "/apis/example.com/v1/namespaces/default/cats";

/// Takes a name in `default`, a cluster-wide name, a Node, a volume and a CRD.
pub const GREEDY: &str = "\
description: A pod runs, beside a cat that nobody lets go.
crds: ../cat-crd.json
given:
  - {apiVersion: example.com/v1, kind: Cat, metadata: {name: tom, finalizers: [example.com/hold]}}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec: {containers: [{name: c, image: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
steps:
  - {expect: pod/a, to: {metadata: {namespace: default}, status: {phase: Running}}}
  - {expect: cats, count: 1}
";

pub fn cat_crd() -> Value {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "cats.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Cat", "plural": "cats"}, "versions": [version]},
    })
}

struct Cluster {
    server: ApiServer,
    /// Has the cluster's kubeconfig as `config`.
    folder: Folder,
    _serving: Runtime,
}

impl Cluster {
    fn start() -> Self {
        let server = ApiServer::builder()
            .controllers(Controllers::ControlPlane)
            .build()
            .unwrap();
        let runtime = Runtime::new().unwrap();
        let listener = runtime
            .block_on(server.listen((Ipv4Addr::LOCALHOST, 0).into()))
            .unwrap();
        let folder = Folder::new()
            .with("config", listener.kubeconfig())
            .with("cat-crd.json", cat_crd().to_string());
        runtime.spawn(listener.serve());
        Self {
            server,
            folder,
            _serving: runtime,
        }
    }

    fn create(&self, path: &str, object: Value) {
        self.server.send(Method::POST, path, Some(&object)).unwrap();
    }

    /// Every object, whole.
    fn contents(&self) -> BTreeSet<String> {
        self.server
            .everything()
            .iter()
            .map(|(_, object)| String::from_utf8_lossy(&object.json).into())
            .collect()
    }
}

#[test]
fn runs_are_isolated_match_the_fake_and_leave_nothing_behind() {
    let cluster = Cluster::start();
    cluster.create(
        "/api/v1/namespaces/default/configmaps",
        json!({"metadata": {"name": "a"}, "data": {"whose": "mine"}}),
    );
    let (folder, before) = (&cluster.folder, cluster.contents());
    for (name, scenario) in [("a", GREEDY), ("b", GREEDY), ("c", PASSING), ("d", PASSING)] {
        folder.write(&format!("scenarios/{name}.yaml"), scenario);
    }
    folder.run("--snapshots update").exits(0);
    folder.write(
        "scenarios/e.yaml",
        failing().replace("to:", "within: 1ms\n    to:"),
    );
    folder
        .run("--cluster config --jobs 5 --snapshots check")
        .exits(1)
        .ends_with("4 passed, 1 failed, 0 skipped");
    assert_eq!(cluster.contents(), before);
}

#[test]
fn an_interrupt_cleans_up() {
    let cluster = Cluster::start();
    let before = cluster.contents();
    cluster
        .folder
        .write("scenarios/a.yaml", format!("{GREEDY}  - advance: 50s\n"));
    let running = Running::start(
        &cluster.folder,
        &["run", "--operator", "none", "--cluster", "config"],
    );
    eventually(|| {
        cluster
            .contents()
            .iter()
            .any(|object| object.contains(r#""phase":"Running""#))
    });
    assert_eq!(running.end(Signal::INT), Some(130));
    assert_eq!(cluster.contents(), before);
}

#[test]
fn others_objects_of_the_kinds_under_test_are_refused_until_told_to_go_on() {
    let cluster = Cluster::start();
    cluster.create(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
        cat_crd(),
    );
    cluster.create(
        CATS,
        json!({"apiVersion": "example.com/v1", "kind": "Cat", "metadata": {"name": "felix"}}),
    );
    let before = cluster.contents();
    cluster.folder.write("scenarios/a.yaml", GREEDY);
    cluster
        .folder
        .run("--cluster config")
        .exits(2)
        .says("default/felix")
        .says("--shared-cluster");
    cluster
        .folder
        .run("--cluster config --shared-cluster")
        .exits(0);
    assert_eq!(cluster.contents(), before);
}

#[test]
fn others_cluster_wide_objects_are_left_alone() {
    let cluster = Cluster::start();
    cluster.create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        json!({"metadata": {"name": "theirs"}}),
    );
    let before = cluster.contents();
    let scenario = "description: It deletes.\nsteps: [{delete: clusterrole/theirs}, {absent: clusterrole/theirs}]";
    cluster.folder.write("scenarios/a.yaml", scenario);
    cluster
        .folder
        .run("--cluster config")
        .exits(1)
        .says("not this run's");
    assert_eq!(cluster.contents(), before);
}

#[rstest]
#[case::second_cluster("clusters: [far]", "a second cluster")]
#[case::kubelet("kubelet: real", "a real kubelet")]
fn what_the_cluster_cannot_do_is_skipped_with_the_reason(#[case] key: &str, #[case] reason: &str) {
    let cluster = Cluster::start();
    cluster
        .folder
        .write("scenarios/a.yaml", format!("{key}\n{PASSING}"));
    cluster
        .folder
        .run("--cluster config")
        .exits(2)
        .says(reason)
        .ends_with("0 passed, 0 failed, 1 skipped");
}

#[test]
fn the_default_kubeconfig_is_never_read() {
    let cluster = Cluster::start();
    let (folder, revision) = (&cluster.folder, cluster.server.revision());
    folder.write(".kube/config", folder.read("config"));
    folder.write("empty", "");
    folder.write("scenarios/a.yaml", PASSING);
    for (choice, code) in [("fake", 0), ("empty", 2)] {
        let mut run = folder.command(BINARY);
        run.env("HOME", folder.path(""))
            .env("KUBECONFIG", folder.path("config"));
        Ran::from(
            run.args(["run", "--operator", "none", "--cluster", choice])
                .output()
                .unwrap(),
        )
        .exits(code);
    }
    assert_eq!(cluster.server.revision(), revision);
}

#[test]
fn a_cluster_that_does_not_answer_is_refused() {
    let Cluster {
        folder,
        _serving: serving,
        ..
    } = Cluster::start();
    drop(serving);
    folder
        .with("scenarios/a.yaml", PASSING)
        .run("--cluster config")
        .exits(2)
        .says("the cluster of config cannot be used");
}

#[cfg(feature = "kind")]
#[test]
fn kind_without_docker_gives_one_sentence() {
    let folder = Folder::new().with("scenarios/a.yaml", PASSING);
    let mut run = folder.command(BINARY);
    run.env(
        "DOCKER_HOST",
        format!("unix://{}", folder.path("no.sock").display()),
    );
    let output = run
        .args(["run", "--operator", "none", "--cluster", "kind"])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stderr)
            .trim()
            .lines()
            .count(),
        1
    );
    Ran::from(output).exits(2).says("needs Docker");
}
