//! What many clusters in one namespace cost the operator, and that a resync over them writes
//! nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rstest::rstest;
use serde::Deserialize;
use serde_json::{Value, json};
use understudy_harness::Harness;
use understudy_harness::internal::options::{Options, SnapshotMode};
use understudy_harness::internal::outcome::Verdict;
use understudy_operator::{Operator, Settings};

/// Clusters are applied this many to a step, which keeps a step under the harness's limit for a
/// restless operator.
const BATCH: usize = 250;

/// One kind of cluster.
struct Fleet {
    controller: &'static str,
    api_version: &'static str,
    kind: &'static str,
    spec: Value,
    /// The status of a cluster that is ready.
    ready: Value,
    /// The steps that play a cluster's sidecar.
    sidecar: Vec<Value>,
}

fn fleets() -> [Fleet; 3] {
    let patroni = |index: u8, role| {
        let selector = format!("apps.kubernetes.io/pod-index={index}");
        json!({"patch": "pods", "selector": selector, "with": {"metadata": {"labels": {"spilo-role": role}}}})
    };
    [
        Fleet {
            controller: "cluster-lifecycle",
            api_version: "acid.zalan.do/v1",
            kind: "postgresql",
            spec: json!({
                "teamId": "acid", "numberOfInstances": 2, "postgresql": {"version": "14"}, "volume": {"size": "1Gi"},
                "users": {"app": []}, "databases": {"shop": "app"},
            }),
            ready: json!({"PostgresClusterStatus": "Running"}),
            sidecar: vec![patroni(0, "master"), patroni(1, "replica")],
        },
        Fleet {
            controller: "member-replacement",
            api_version: "scylla.scylladb.com/v1",
            kind: "ScyllaCluster",
            spec: json!({
                "version": "4.4.2",
                "datacenter": {"name": "dc", "racks": [{"name": "a", "members": 3, "storage": {"capacity": "1Gi"}}]},
            }),
            ready: json!({"racks": {"a": {"readyMembers": 3}}}),
            sidecar: Vec::new(),
        },
        Fleet {
            controller: "etcd-cluster",
            api_version: "etcd.database.coreos.com/v1beta2",
            kind: "EtcdCluster",
            spec: json!({"size": 3}),
            ready: json!({"size": 3, "conditions": [{"type": "Available", "status": "True"}]}),
            sidecar: Vec::new(),
        },
    ]
}

impl Fleet {
    fn scenario(&self, count: usize) -> Value {
        let Self {
            controller,
            api_version,
            kind,
            spec,
            ready,
            sidecar,
        } = self;
        let name = |number| json!({"name": format!("acid-{number}")});
        let cluster = |number| json!({"apiVersion": api_version, "kind": kind, "metadata": name(number), "spec": spec});
        let clusters: Vec<_> = (0..count).map(cluster).collect();
        let mut steps: Vec<_> = clusters
            .chunks(BATCH)
            .map(|batch| json!({"apply": batch}))
            .collect();
        steps.extend(sidecar.iter().cloned());
        steps.extend([
            json!({"expect": kind, "to": {"status": ready}, "count": count, "within": "1m"}),
            // A restart and then a whole period: each reconciles every cluster.
            json!({"restart": "operator"}),
            json!({"expect": "requests", "when": {"verb": "write"}, "count": 0, "for": "11s"}),
        ]);
        json!({
            "description": "Many clusters turn ready, and a resync writes nothing.",
            "settings": {"controllers": [controller], "postgresResync": "10s"},
            "steps": steps,
        })
    }

    /// Runs the scenario, and returns how many requests the operator sent to the API.
    fn requests(&self, count: usize) -> usize {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("fleet.json");
        std::fs::write(&path, self.scenario(count).to_string()).unwrap();
        let sent = Arc::new(AtomicUsize::new(0));
        let harness = counting_harness(sent.clone());
        let scenario = harness
            .loader()
            .load(&path)
            .unwrap_or_else(|problems| panic!("{problems}"));
        let mut options = Options::default();
        options.snapshots = SnapshotMode::Skip;
        match harness.run(&scenario, &options).verdict {
            Verdict::Passed => sent.load(Ordering::Relaxed),
            verdict => panic!("{count} of {}: {verdict:?}", self.kind),
        }
    }
}

fn counting_harness(sent: Arc<AtomicUsize>) -> Harness {
    let harness = Harness::new(move |world| {
        let api = world.client();
        let sent = sent.clone();
        let counted = tower::service_fn(move |request| {
            sent.fetch_add(1, Ordering::Relaxed);
            let api = api.clone();
            async move { api.send(request).await }
        });
        let settings = Settings::deserialize(world.settings()).unwrap();
        Operator::new(
            kube::Client::new(counted, "default"),
            settings,
            super::services(&world),
        )
        .run()
    });
    let crds = understudy_operator::crds()
        .into_iter()
        .map(|crd| json!(crd));
    harness
        .crds(crds)
        .stand_in::<super::etcd::Etcd>("etcd")
        .stand_in::<super::sql::Postgres>("sql")
}

/// Asserts that requests grow linearly, with some slack: clusters that wait for a worker have their
/// changes merged.
fn assert_linear(kind: &str, (few, for_few): (usize, usize), (many, for_many): (usize, usize)) {
    assert!(
        for_many * few * 10 <= for_few * many * 12,
        "{kind}: {for_few} requests for {few}, {for_many} for {many}"
    );
}

#[test]
fn requests_grow_linearly_and_a_resync_writes_nothing() {
    for fleet in fleets() {
        assert_linear(fleet.kind, (2, fleet.requests(2)), (8, fleet.requests(8)));
    }
}

#[rstest]
#[ignore = "a benchmark: cargo test --lib thousand -- --ignored --nocapture --test-threads=1"]
fn a_thousand_clusters(#[values("postgresql", "ScyllaCluster", "EtcdCluster")] kind: &str) {
    let fleet = fleets()
        .into_iter()
        .find(|fleet| fleet.kind == kind)
        .unwrap();
    let [few, many] = [100, 1000].map(|count| {
        let before = cpu_seconds();
        let requests = fleet.requests(count);
        let took = cpu_seconds() - before;
        println!(
            "{count} of {kind}: {requests} requests, {} each, {took:.1} s of CPU",
            requests / count
        );
        (count, requests)
    });
    assert_linear(kind, few, many);
}

/// The processor time of this process, which holds the operator, the fake and the harness. It works
/// only on Linux.
fn cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let (_, after_the_name) = stat.rsplit_once(") ").unwrap();
    let user_and_system = after_the_name.split(' ').skip(11).take(2);
    user_and_system
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}
