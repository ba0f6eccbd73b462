//! Files as people and their tools save them give the snapshot of a clean one.

use rstest::rstest;

use crate::folder::Folder;

const SCENARIO: &str = "\
description: Crème brûlée.
given:
  - fixtures/mes données.yaml
steps:
  - expect: configmap/a
    to: {immutable: true, data: {text: \"é\\nb\\n\"}}
";

const MANIFEST: &str = "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
immutable: true
data:
  text: |
    é
    b
";

fn snapshot(name: &str, scenario: impl AsRef<[u8]>, manifest: impl AsRef<[u8]>) -> String {
    let folder = Folder::new()
        .with(name, scenario)
        .with("fixtures/mes données.yaml", manifest);
    folder
        .run(". --snapshots update")
        .exits(0)
        .ends_with("1 passed, 0 failed, 0 skipped");
    let snapshot = folder.read("snapshots/a.snap");
    snapshot
        .splitn(3, "---\n")
        .nth(2)
        .expect("an insta header")
        .into()
}

fn clean() -> String {
    snapshot("a.yaml", SCENARIO, MANIFEST)
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[rstest]
#[case::crlf(|text: &str| text.replace('\n', "\r\n").into())]
#[case::byte_order_mark(|text: &str| format!("\u{feff}{text}").into())]
#[case::powershell(|text: &str| utf16(text, u16::to_le_bytes))]
#[case::utf16_big_endian(|text: &str| utf16(text, u16::to_be_bytes))]
#[case::document_marks(|text: &str| format!("---\n# Source: chart/a.yaml\n---\n{text}---\n\n---\n...\n").into())]
#[case::backslashes(|text: &str| text.replace("fixtures/", "fixtures\\").into())]
fn both_files_may_be_saved_with(#[case] save: fn(&str) -> Vec<u8>) {
    assert_eq!(snapshot("a.yml", save(SCENARIO), save(MANIFEST)), clean());
}

#[rstest]
#[case::yes(MANIFEST.replace("true", "yes"))]
#[case::merge_key(MANIFEST.replace("  name: a", "  <<: {name: a}"))]
#[case::list(format!("apiVersion: v1\nkind: List\nitems:\n- {}", MANIFEST.replace('\n', "\n  ")))]
#[case::kubectl_get(MANIFEST.replace("  name: a", SERVER_FIELDS))]
fn a_manifest_may_be_written_with(#[case] manifest: String) {
    assert_eq!(snapshot("a.yaml", SCENARIO, manifest), clean());
}

const SERVER_FIELDS: &str = r#"  name: a
  namespace: default
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  creationTimestamp: "2024-05-01T10:00:00Z"
  managedFields: [{manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]
  resourceVersion: "4711"
  uid: 0b0c4a2e-6a3f-4d53-9c0f-2f6d3f0f8f11"#;

#[test]
fn a_scenario_may_be_json_or_use_anchors() {
    let json = r#"{"$schema": "s.json", "description": "Crème brûlée.", "given": ["fixtures"], "steps": [{"expect": "cm/a"}]}"#;
    assert_eq!(snapshot("a.json", json, MANIFEST), clean());
    let anchors = format!(
        "x-a: &a {{expect: configmap/a}}\n{}",
        SCENARIO.replace("expect: configmap/a", "<<: *a")
    );
    assert_eq!(snapshot("a.yaml", anchors, MANIFEST), clean());
}

#[test]
fn what_another_cluster_assigned_is_assigned_again() {
    let dump = "\
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Service
  metadata: {name: s, uid: u1, resourceVersion: '1'}
  spec: {clusterIP: 172.20.0.9, clusterIPs: [172.20.0.9], ports: [{port: 80}]}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: j, uid: u2, resourceVersion: '2'}
  spec:
    selector: {matchLabels: &labels {batch.kubernetes.io/controller-uid: u2}}
    template: {metadata: {labels: *labels}, spec: &pod {restartPolicy: Never, containers: [{name: c, image: a}]}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: j-abcde
    labels: *labels
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: u2, controller: true}]
  spec: *pod
";
    let scenario = "description: The Job keeps its pod.\ngiven: _dump.yaml\n\
                    steps: [{expect: svc/s}, {expect: pods, count: 1}, {expect: job/j, to: {status: {active: 1}}}]";
    Folder::new()
        .with("a.yaml", scenario)
        .with("_dump.yaml", dump)
        .run("a.yaml")
        .exits(0);
}
