//! Snapshots show each change of meaning, and mask what the cluster and the clock produced.

use std::fs;

use k8s_openapi::api::core::v1::{ConfigMap, Service};
use kube::Api;
use rstest::rstest;
use serde_json::{Value, json};
use understudy_harness::{
    Description, Harness, Stage, StandIn,
    internal::{options::SnapshotMode::Update, outcome::Verdict},
};

use crate::write;

fn snapshot(harness: &Harness, scenario: &str, seed: u64) -> String {
    let written = write(harness, &format!("description: A snapshot.\n{scenario}"));
    let outcome = written.run(harness, |options| {
        options.snapshots = Update;
        options.seed = seed;
    });
    assert!(
        matches!(outcome.verdict, Verdict::Passed),
        "{:?}",
        outcome.verdict
    );
    fs::read_to_string(written.folder.path().join("snapshots/case.snap")).unwrap()
}

fn of_given(object: &str) -> String {
    snapshot(
        &Harness::without_operator(),
        &format!("given: [{object}]\nsteps: [{{absent: cm/none}}]"),
        0,
    )
}

const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '@'}}";
const SERVICE: &str =
    "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {a: b}, @}}";
const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: i}], @}}";
const POD_WITH: &str = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: c, image: i}]}, @}";

#[rstest]
#[case::time(MAP, "2020-01-01T00:00:00Z", "2031-06-01T00:00:00Z")]
#[case::time_of_the_run(MAP, "2026-01-01T00:00:00Z", "2026-01-01T00:00:01Z")]
#[case::uuid(
    MAP,
    "11111111-1111-4111-8111-111111111111",
    "22222222-1111-4111-8111-111111111111"
)]
#[case::header(MAP, "authorization: enabled", "authorization: disabled")]
#[case::credential(MAP, "Authorization: Bearer one", "Authorization: Bearer two")]
#[case::node(MAP, "understudy-node-1", "understudy-node-2")]
#[case::node_port(
    SERVICE,
    "type: NodePort, ports: [{port: 1, nodePort: 30080}]",
    "type: NodePort, ports: [{port: 1}]"
)]
#[case::address(
    SERVICE,
    "ports: [{port: 1}], clusterIP: 10.96.0.7",
    "ports: [{port: 1}], clusterIP: 10.96.0.8"
)]
#[case::families(
    SERVICE,
    "ports: [{port: 1}], ipFamilyPolicy: PreferDualStack",
    "ports: [{port: 1}]"
)]
#[case::name(
    POD_WITH,
    "metadata: {name: a-bbbbb, generateName: a-}",
    "metadata: {name: a-ccccc, generateName: a-}"
)]
#[case::hash(
    POD_WITH,
    "metadata: {name: a, labels: {pod-template-hash: bbbbbb}}",
    "metadata: {name: a, labels: {pod-template-hash: cccccc}}"
)]
#[case::toleration(
    POD,
    "tolerations: [{key: node.kubernetes.io/x, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]",
    "tolerations: []"
)]
#[case::spread_selector(
    POD,
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]",
    "topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}]"
)]
#[case::selector(
    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {@}}",
    "selector: {}",
    ""
)]
#[case::node_status(
    "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {conditions: [{type: Ready, status: '@'}]}}",
    "True",
    "False"
)]
#[case::container_status(
    POD_WITH,
    "metadata: {name: a}, status: {phase: Running, containerStatuses: [{name: c, restartCount: 7}]}",
    "metadata: {name: a}, status: {phase: Running, containerStatuses: [{name: c, restartCount: 8}]}"
)]
#[case::annotation_of_a_controller(
    POD_WITH,
    "metadata: {name: a, annotations: {volume.kubernetes.io/storage-provisioner: a}}",
    "metadata: {name: a, annotations: {volume.kubernetes.io/storage-provisioner: b}}"
)]
#[case::emptied_secret(
    "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: '@'}}",
    "hunter2",
    ""
)]
fn a_change_to_a_given_object_shows(#[case] object: &str, #[case] one: &str, #[case] other: &str) {
    assert_ne!(
        of_given(&object.replace('@', one)),
        of_given(&object.replace('@', other))
    );
}

/// An operator that makes two Services, and copies what the cluster gave one of them.
fn chooser() -> Harness {
    Harness::new(|world| async move {
        let services = Api::<Service>::default_namespaced(world.client());
        let create = async |name: &str, address: Value, port: Value| {
            let spec = json!({"type": "NodePort", "clusterIP": address, "ports": [{"port": 1, "nodePort": port}]});
            let service =
                serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap();
            services
                .create(&Default::default(), &service)
                .await
                .unwrap()
        };
        create("chosen", json!("10.96.0.77"), json!(30077)).await;
        let drawn = json!(create("drawn", Value::Null, Value::Null).await);
        services.delete("drawn", &Default::default()).await.unwrap();
        create(
            "copy",
            drawn["spec"]["clusterIP"].clone(),
            drawn["spec"]["ports"][0]["nodePort"].clone(),
        )
        .await;
        let data = json!({
            "deadline": (world.clock().now() + jiff::SignedDuration::from_hours(90 * 24)).to_string(),
            "id": "11111111-1111-4111-8111-111111111111",
            "never": "2099-12-31T00:00:00Z",
            "now": world.clock().now().to_string(),
            "of": drawn["metadata"]["uid"],
        });
        let map =
            serde_json::from_value(json!({"metadata": {"name": "notes"}, "data": data})).unwrap();
        Api::<ConfigMap>::default_namespaced(world.client())
            .create(&Default::default(), &map)
            .await
            .unwrap();
        std::future::pending::<()>().await
    })
}

#[test]
fn an_operators_constants_show_and_its_copies_of_what_was_drawn_do_not() {
    let objects = |seed| {
        snapshot(&chooser(), "steps: [{expect: cm/notes}]", seed)
            .split_once("# objects")
            .unwrap()
            .1
            .to_owned()
    };
    let shown = objects(0);
    for part in [
        "10.96.0.77",
        "nodePort: 30077",
        "11111111-1111",
        "2099-12-31",
        "deadline: <time>",
        "now: <time>",
        "of: <uid-1>",
    ] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
    assert_eq!(shown, objects(1));
}

#[test]
fn keys_that_are_masked_alike_all_stay() {
    let scenario = "
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]
steps:
  - {patch: cm/a, with: {data: {\"2026-01-02_00000${1}\": x, \"2026-01-02_00000${2}\": z}}}
  - expect: cm/a";
    let shown = snapshot(&Harness::without_operator(), scenario, 0);
    assert!(
        shown.contains("<time>: x") && shown.contains("<time> (2): z"),
        "{shown}"
    );
}

#[tokio::test]
async fn a_stage_shows_what_it_was_given() {
    let stage = Stage::new();
    let spec = json!({"type": "NodePort", "clusterIP": "10.96.0.7", "ports": [{"port": 1, "nodePort": 30080}]});
    let metadata = json!({"name": "a", "annotations": {"at": "2026-01-02T00:00:00Z"}});
    stage.given(json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
    let shown = stage.snapshot();
    assert!(
        ["10.96.0.7", "30080", "2026-01-02"]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown}"
    );
}

/// A stand-in that panics with the state that it is asked to take.
struct Fragile;

impl StandIn for Fragile {
    fn describe() -> Description {
        Description::new("It panics")
    }

    fn start(state: &Value) -> Result<Self, String> {
        assert!(state["word"].is_null(), "cannot take {state}");
        Ok(Self)
    }

    fn state(&self) -> Value {
        json!({})
    }
}

#[test]
fn a_stand_ins_panic_shows_no_secret() {
    let harness = Harness::without_operator().stand_in::<Fragile>("fragile");
    let scenario = r#"
description: The value is drawn during the run.
given: [secret.yaml]
steps:
  - {patch: secret/token, with: {stringData: {password: "${'CAN' + 'ARY-123'}"}}}
  - {set: fragile, with: {word: "${'CAN' + 'ARY-123'}"}}
  - absent: cm/a"#;
    let verdict = write(&harness, scenario).run(&harness, |_| {}).verdict;
    let message = &verdict.failure().unwrap().message;
    assert!(
        message.contains("cannot take") && !message.contains("CANARY"),
        "{message}"
    );
}

#[rstest]
fn failed_cel_shows_no_value_of_a_secret(
    #[values("self.?data.orValue({})", "self['data']")] data: &str,
) {
    let harness = Harness::without_operator();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {user: CANARY}}";
    let scenario = format!(
        "{{description: A., given: [{secret}], steps: [{{expect: secret/a, cel: \"{data} == {{}}\"}}]}}"
    );
    let verdict = write(&harness, &scenario).run(&harness, |_| {}).verdict;
    assert_eq!(
        verdict.failure().unwrap().mismatches[0].actual,
        r#"{"user":"<secret>"}"#
    );
}

#[test]
fn a_snapshot_leaves_out_what_the_cluster_makes_unasked() {
    let scenario = "
x-pod: &pod {metadata: {labels: {app: a}}, spec: {containers: &containers [{name: c, image: i}]}}
given:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: other}}
  - {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {app: a}, clusterIP: None}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: *pod}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: a}
    spec: {schedule: '@hourly', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: *containers}}}}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: a}
    aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}]}
steps:
  - {expect: pods, count: 2, within: 1h}
  - {expect: endpoints/a, to: {subsets: [{}]}}
  - {expect: endpointslices, selector: kubernetes.io/service-name=a}
  - {expect: other/serviceaccount/default}
  - {expect: other/configmap/kube-root-ca.crt}
  - {expect: clusterrole/a, cel: size(self.rules) > 0}
";
    let text = snapshot(&Harness::without_operator(), scenario, 0);
    let titles: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with([' ', '#']) && line.contains('/'))
        .collect();
    let mut titles: Vec<_> = titles
        .iter()
        .filter_map(|line| line.split(':').next())
        .collect();
    titles.sort_unstable();
    assert_eq!(
        titles,
        [
            "clusterrole/a",
            "cronjob/a",
            "daemonset/a",
            "namespace/other",
            "node/a",
            "service/a"
        ]
    );
    for filled_in in ["status:", "rules:", "taints:"] {
        assert!(!text.contains(filled_in), "{text}");
    }
}
