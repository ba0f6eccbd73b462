//! The operator as a deployed program: election, health, metrics, logs and stopping.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Cluster, Etcd, Operator, S3, eventually};

const RESTORE: &str = "etcdrestore/example";

#[test]
#[ignore = "needs a control plane and SeaweedFS; ci/backends runs it"]
fn a_second_replica_finishes_the_restore_of_a_killed_leader() {
    let (cluster, s3) = (Cluster::new("failover"), S3::start());
    s3.curl("backups", &["-X", "PUT"]).unwrap();
    s3.upload(
        "backups/etcd.db",
        &Etcd::snapshot(tempfile::tempdir().unwrap().path()),
    );
    let flags = [
        "--controllers=restore",
        "--leader-elect",
        "--lease-name=failover",
        "--lease-seconds=10",
    ];
    let mut leader = Operator::start(&cluster, &flags);
    eventually("the first replica leads", || leader.leads());
    let second = Operator::start(&cluster, &flags);

    // The finalizer stops the restore at its most dangerous point: the cluster is deleted and not
    // yet made again.
    cluster.apply(&json!({
        "apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster",
        "metadata": {"name": "example", "finalizers": ["example.com/hold"]}, "spec": {"size": 3, "version": "3.4.16"},
    }));
    let old = cluster.get("etcdcluster/example");
    cluster.apply(&S3::aws_secret());
    cluster.apply(&s3.restore("example", "backups/etcd.db"));
    eventually("the cluster is deleted", || {
        cluster.get("etcdcluster/example")["metadata"]["deletionTimestamp"].is_string()
    });
    assert!(!second.leads());
    assert!(
        !second
            .page("/metrics")
            .unwrap()
            .contains("understudy_passes_total{")
    );

    leader.process.child.kill().unwrap();
    cluster.patch(
        "etcdcluster/example",
        &json!({"metadata": {"finalizers": null}}),
    );
    cluster.wait_for("pods", "/items/0/kind", "Pod");
    let seed = format!(
        "pod/{}",
        cluster.get("pods")["items"][0]["metadata"]["name"]
            .as_str()
            .unwrap()
    );
    cluster.patch(&seed, &json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}));
    cluster.wait_for(RESTORE, "/status/succeeded", true);

    let new = cluster.get("etcdcluster/example");
    assert_ne!(new["metadata"]["uid"], old["metadata"]["uid"]);
    assert_eq!(
        (&new["spec"]["size"], &new["spec"]["version"]),
        (&json!(3), &json!("3.4.16"))
    );
    assert_ne!(new["spec"]["paused"], true);
    assert!(second.leads());
    assert!(
        second
            .page("/metrics")
            .unwrap()
            .contains(r#"understudy_passes_total{controller="restore",result="success"}"#)
    );
}

#[test]
#[ignore = "needs a control plane; ci/backends runs it"]
fn sigterm_stops_it_cleanly_and_frees_the_lease() {
    let cluster = Cluster::new("sigterm");
    let mut operator = Operator::start(
        &cluster,
        &[
            "--leader-elect",
            "--lease-name=sigterm",
            "--lease-seconds=600",
        ],
    );
    eventually("it leads", || operator.leads());
    assert_eq!(operator.page("/healthz").unwrap(), "ok\n");

    kill_process(Pid::from_child(&operator.process.child), Signal::TERM).unwrap();
    assert_eq!(operator.process.child.wait().unwrap().code(), Some(0));
    let lines: Vec<Value> = operator
        .process
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "stopped" && line["level"] == "INFO")
    );

    let next = Operator::start(&cluster, &["--leader-elect", "--lease-name=sigterm"]);
    eventually(
        "the next one leads, long before the lease would run out",
        || next.leads(),
    );
}
