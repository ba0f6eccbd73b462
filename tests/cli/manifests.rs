//! `--manifests`, with `podded.py` as the operator.

use rstest::rstest;

use crate::folder::{CATS, Folder, PASSING};

pub const MANIFESTS: &str = include_str!("podded.yaml");
pub const OPERATOR: &str = include_str!("podded.py");

const CREATES: &str = "\
description: A cat passes the webhook, and gets its config.
steps:
  - apply: {apiVersion: example.com/v1, kind: Cat, metadata: {name: a}}
  - {expect: cat/a, to: {metadata: {labels: {name: tom}}}}
  - {expect: configmap/a, to: {data: {pod: cats, colour: red}}}
";

fn project(manifests: &str, scenario: &str) -> Folder {
    Folder::new()
        .with(
            "understudy.yaml",
            "operator: python3 -S podded.py\nmanifests: deploy",
        )
        .with("podded.py", OPERATOR)
        .with("deploy/crd.yaml", CATS)
        .with("deploy/operator.yaml", manifests)
        .with("scenarios/a.yaml", scenario)
}

#[rstest]
fn runs_with_one_fixed_port_go_side_by_side(#[values("run -j2", "run -j2 --time real")] run: &str) {
    let folder = project(MANIFESTS, CREATES).with("scenarios/b.yaml", CREATES);
    folder
        .understudy(&format!("{run} --snapshots update --html a.html"))
        .exits(0)
        .ends_with("2 passed, 0 failed, 0 skipped");
    assert!(
        folder
            .read("a.html")
            .contains("webhook name.example.com: create cat/a: patched")
    );
    let snapshot = folder.read("snapshots/a.snap");
    let titles = snapshot
        .lines()
        .filter(|line| line.contains('/') && line.ends_with([':', '}']));
    let titles: Vec<_> = titles.filter_map(|line| line.split(':').next()).collect();
    assert_eq!(titles, ["cat/a", "configmap/a", "secret/a"], "{snapshot}");
}

#[test]
fn given_objects_pass_the_webhook_volumes_follow_and_a_stop_takes_the_webhook_down() {
    let scenario = "\
description: The pod's whole life.
given: {apiVersion: example.com/v1, kind: Cat, metadata: {name: old}}
steps:
  - {expect: cat/old, to: {metadata: {labels: {name: tom}}}}
  - {expect: requests, when: {verb: create, resource: configmaps}, count: 1}
  - apply: {apiVersion: example.com/v1, kind: Cat, metadata: {name: dog}}
    refused: {message: no dogs}
  - {patch: cats/configmap/names, with: {data: {colour: blue}}}
  - delete: configmap/old
  - {expect: configmap/old, to: {data: {colour: blue}}}
  - stop: operator
  - apply: &new {apiVersion: example.com/v1, kind: Cat, metadata: {name: new}}
    refused: {code: 500, message: no endpoints available}
  - start: operator
  - apply: *new
";
    project(MANIFESTS, scenario).understudy("run").exits(0);
}

#[test]
fn the_operator_has_the_rights_of_its_service_account_alone() {
    let unbound = MANIFESTS.replace(
        "name: keeper, namespace: cats}]",
        "name: other, namespace: cats}]",
    );
    project(&unbound, CREATES)
        .understudy("run")
        .exits(1)
        .says("403");
}

#[test]
#[ignore = "it needs unprivileged user namespaces, so ci/go runs it"]
fn the_pod_has_credentials_and_leaves_no_file() {
    let folder = project(
        &MANIFESTS.replace("args: [", "args: [--in-cluster, "),
        CREATES,
    );
    folder
        .understudy("run")
        .exits(0)
        .never_says("no files of its own");
    assert!(!folder.path("left-behind").exists());
    assert!(!std::fs::exists("/etc/cats").unwrap());
}

#[rstest]
#[case(
    "apps/v1\nkind: Deployment",
    "apps/v1\nkind: DaemonSet",
    "no Deployment in deploy",
    "`--crds`"
)]
#[case(
    "---\n",
    "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: b}}\n---\n",
    "several Deployments in deploy: cat-operator, b",
    "`--deployment NAME`"
)]
#[case(
    "kube-rbac-proxy",
    "helper",
    "several containers: helper, main",
    "`--deployment cat-operator/CONTAINER`"
)]
#[case(
    "selector: {app: cats}",
    "selector: {app: dogs}",
    "Service cats/hook does not select",
    "`--skip-webhook`"
)]
#[case(
    "$(PORT)",
    "0",
    "name.example.com: the operator does not listen on port 19443",
    "`--skip-webhook`"
)]
#[case(
    "from: cats/hook",
    "from: cats/other",
    "it has no `caBundle`",
    "`--skip-webhook`"
)]
#[case(
    "--config=",
    "--no-such-flag=",
    "unrecognized arguments",
    "`--operator`"
)]
#[case(
    "value: \"19443\"",
    "valueFrom: {secretKeyRef: {name: s, key: k}}",
    "it needs the Secret s",
    "`given`"
)]
#[case(
    "port: 443,",
    "port: 443, protocol: IPX,",
    "the cluster refuses cats/service/hook",
    "operator.yaml:"
)]
#[case(
    "admissionregistration.k8s.io/v1",
    "admissionregistration.k8s.io/v1beta1",
    "no kind MutatingWebhookConfiguration in admissionregistration.k8s.io/v1beta1",
    "operator.yaml:"
)]
#[case(
    "---\n",
    "---\n{apiVersion: example.com/v1, kind: Cat, metadata: {name: B}}\n---\n",
    "the cluster refuses cats/cat/B",
    "operator.yaml:"
)]
#[case(
    "image: proxy}\n        - name: main\n          image: cats\n          command: [python3, /app/podded.py, --certs=/etc/cats/tls]\n          args: [--config=/etc/cats, --port=$(PORT)]\n          ports: [{name: https, containerPort: 19443}]",
    "image: proxy, ports: [{name: https, containerPort: 1}]}\n        - name: main\n          image: cats",
    "leads to the container kube-rbac-proxy",
    "`--skip-webhook`"
)]
fn unusable_manifests_name_the_cause_and_a_way_out(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] cause: &str,
    #[case] way_out: &str,
) {
    let folder = project(&MANIFESTS.replacen(right, wrong, 1), CREATES);
    folder.understudy("run").exits(2).says(cause).says(way_out);
}

#[test]
fn a_webhook_whose_failures_are_ignored_must_answer_once() {
    let manifests = MANIFESTS
        .replace("[hook.cats.svc]", "[SERVICE_NAME.cats.svc]")
        .replace(
            "sideEffects: None",
            "sideEffects: None\n    failurePolicy: Ignore",
        );
    let scenario = CREATES.replace(", to: {metadata: {labels: {name: tom}}}", "");
    project(&manifests, &scenario)
        .understudy("run")
        .exits(2)
        .says("nobody serves the webhook name.example.com: each call failed")
        .says("certificate is valid for");
}

#[test]
fn the_authority_of_a_secret_that_is_written_later_is_injected() {
    let manifests = MANIFESTS.replace(
        "inject-ca-from: cats/hook",
        "inject-ca-from-secret: cats/own",
    );
    let operator = OPERATOR.replace(
        "if flags.port:\n",
        "authority = {'ca.crt': Path(flags.certs, 'ca.crt').read_text()}\n\
         send('/api/v1/namespaces/cats/secrets', {'metadata': {'name': 'own'}, 'stringData': authority})\n\
         if flags.port:\n",
    );
    let folder = project(&manifests, CREATES).with("podded.py", operator);
    folder.understudy("run").exits(0);
}

#[test]
fn a_variable_with_a_dot_and_the_mode_of_a_file_arrive() {
    let manifests = MANIFESTS.replace("{name: POD,", "{name: my.pod,").replace(
        "configMap: {name: names}",
        "configMap: {name: names, defaultMode: 0755}",
    );
    let operator = OPERATOR.replace(
        r#"os.environ["POD"]"#,
        r#"os.access(Path(flags.config, "name"), os.X_OK) and os.environ["my.pod"]"#,
    );
    let folder = project(&manifests, CREATES).with("podded.py", operator);
    folder.understudy("run").exits(0);
}

#[rstest]
#[ignore = "it needs unprivileged user namespaces, so ci/go runs it"]
fn the_pod_keeps_its_tmp_through_a_restart_only_in_a_volume(#[values("/tmp", "/else")] path: &str) {
    let manifests = MANIFESTS
        .replace(
            "volumeMounts:\n",
            &format!("volumeMounts:\n            - {{name: own, mountPath: {path}}}\n"),
        )
        .replace(
            "volumes:\n",
            "volumes:\n        - {name: own, emptyDir: {}}\n",
        );
    let operator = OPERATOR.replace(
        "if flags.port:\n",
        "open('/tmp/cats.lock', 'x')\nif flags.port:\n",
    );
    let scenario = format!("{CREATES}  - restart: operator\n  - expect: cat/a\n");
    let folder = project(&manifests, &scenario).with("podded.py", operator);
    let ran = folder.understudy("run").exits((path == "/tmp").into());
    assert_eq!(ran.text.contains("FileExistsError"), path == "/tmp");
    assert!(!std::fs::exists("/tmp/cats.lock").unwrap());
}

#[rstest]
fn a_conversion_webhook_needs_a_server_only_with_two_versions(#[values(1, 2)] versions: usize) {
    let second = "versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}, ";
    let conversion = "  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: cats, name: gone}}}";
    let crd = CATS.replace("versions: [", ["versions: [", second][versions - 1]) + conversion;
    let folder = project(MANIFESTS, PASSING).with("deploy/crd.yaml", crd);
    let ran = folder.understudy("check");
    if versions == 1 {
        ran.exits(0);
    } else {
        ran.exits(2)
            .says("cats.example.com: its Service cats/gone is not in the manifests");
        folder
            .understudy("check --skip-webhook cats.example.com")
            .exits(0);
    }
}

#[rstest]
fn the_operator_converts_what_it_and_the_steps_read_and_write(
    #[values("virtual", "real")] time: &str,
) {
    let crd = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cats.example.com, annotations: {cert-manager.io/inject-ca-from: cats/hook}}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cat, plural: cats}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: cats, name: hook}}}
  versions:
    - name: v1
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {colour: {type: string}}}}}}
    - name: v2
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {color: {type: string}}}}}}
";
    let scenario = "\
description: The operator reads v1, and v2 is stored.
always: objects('cats.v1.example.com').all(cat, cat.spec.colour != 'pink')
given: {apiVersion: example.com/v1, kind: Cat, metadata: {name: old}, spec: {colour: grey}}
steps:
  - {expect: cat/old, to: {spec: {color: grey}}}
  - {expect: configmap/old, to: {data: {colour: grey}}}
  - apply: {apiVersion: example.com/v2, kind: Cat, metadata: {name: new}, spec: {color: black}}
  - {expect: configmap/new, to: {data: {colour: black}}}
  - stop: operator
  - apply: &white {apiVersion: example.com/v1, kind: Cat, metadata: {name: new}, spec: {colour: white}}
    refused: {code: 500, message: conversion webhook}
  - delete: cat/old
  - absent: configmap/old
  - start: operator
  - apply: *white
  - {expect: cat/new, to: {spec: {color: white}}}
";
    let folder = project(MANIFESTS, scenario).with("deploy/crd.yaml", crd);
    let run = format!("run --time {time}");
    folder.understudy(&run).exits(0);
    folder.write("scenarios/a.yaml", scenario.replace("pink", "grey"));
    folder
        .understudy(&run)
        .exits(1)
        .says("this invariant does not hold");
}

#[test]
fn a_webhook_can_be_skipped_by_a_name_that_exists() {
    let folder = project(MANIFESTS, PASSING);
    folder
        .run("")
        .exits(2)
        .says("nobody serves the webhook name.example.com");
    folder.run("--skip-webhook name.*").exits(0);
    folder
        .run("--skip-webhook name.example.org")
        .exits(2)
        .says("did you mean `name.example.com`?");
}

#[test]
fn the_project_file_builds_masks_and_allows() {
    let keys = "\
build: echo built > log
operator: none
masks: {pattern: 'r[e]d', as: colour}
explore: {allow: {target: configmap/a, reason: it may differ}}
";
    let folder = Folder::new()
        .with("understudy.yaml", keys)
        .with("scenarios/a.yaml", PASSING);
    folder.understudy("run --snapshots update").exits(0);
    assert_eq!(folder.read("log"), "built\n");
    assert!(
        folder
            .read("snapshots/a.snap")
            .contains("colour: <colour-1>")
    );

    folder.write("understudy.yaml", keys.replace("configmap/a", "confgmap/a"));
    folder
        .understudy("check")
        .exits(2)
        .says("understudy.yaml:4:");
    folder.write("understudy.yaml", keys.replace("echo built", "exit 3"));
    folder.understudy("run").exits(2).says("the build failed");
}
