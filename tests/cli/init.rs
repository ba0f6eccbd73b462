//! `init`, on small repositories of each layout.

use rstest::rstest;

use crate::{
    folder::{BINARY, CATS, Folder, Ran},
    manifests::{MANIFESTS, OPERATOR},
};

const SAMPLE: &str = "{apiVersion: example.com/v1, kind: Cat, metadata: {name: felix}}";

/// Runs `init` on a repository with this operator and one sample.
fn init_with(operator: String) -> (Folder, Ran) {
    let folder = Folder::new()
        .with("podded.py", operator)
        .with("deploy/operator.yaml", MANIFESTS)
        .with("cat.yaml", CATS)
        .with("felix.yaml", SAMPLE);
    let mut init = folder.command(BINARY);
    init.args(["init", "--operator", "python3 -S podded.py"]);
    let ran = Ran::from(init.output().unwrap()).exits(0);
    (folder, ran)
}

#[test]
fn scenarios_expect_what_the_operator_is_seen_to_do() {
    let folder = Folder::new()
        .with("podded.py", OPERATOR)
        .with("deploy/operator.yaml", MANIFESTS)
        .with("crds/cat.yaml", CATS)
        .with("examples/felix.yaml", SAMPLE)
        .with("examples/thomas.yaml", SAMPLE.replace("felix", "thomas"))
        .with(
            "crds/owl.yaml",
            CATS.replace("Cat", "Owl").replace("cats", "owls"),
        )
        .with("examples/owl.yaml", SAMPLE.replace("Cat", "Owl"))
        .with("examples/dog.yaml", SAMPLE.replace("felix", "dog"));
    let mut init = folder.command(BINARY);
    init.args(["init", "--operator", "python3 -S podded.py"]);
    Ran::from(init.output().unwrap())
        .exits(0)
        .says("do not come back when deleted, so no scenario expects it: secret/felix")
        .says("examples/dog.yaml has no scenario")
        .says("no dogs")
        .says("no scenario for 1 more sample of Cat, such as examples/thomas.yaml")
        .says("does nothing for 1 sample of Owl");
    assert_eq!(
        folder.read("understudy.yaml"),
        "operator: python3 -S podded.py\nmanifests: deploy/operator.yaml\ncrds: crds\n"
    );
    let repair = folder.read("scenarios/felix/repair.yaml");
    assert!(repair.contains("delete: configmap/felix") && !repair.contains("delete: secret"));
    assert!(
        folder
            .read("scenarios/felix/delete.yaml")
            .contains("absent: secret/felix")
    );
    folder
        .understudy("run")
        .exits(0)
        .ends_with("3 passed, 0 failed, 0 skipped");
}

#[test]
fn what_differs_between_runs_is_allowed_and_a_uid_in_a_name_is_a_pattern() {
    let operator = OPERATOR
        .replace(r#"{"pod": "#, r#"{"salt": os.urandom(8).hex(), "pod": "#)
        .replace(
            r#"{"name": owner["name"], "#,
            r#"{"name": "of-" + owner["uid"], "#,
        );
    let (folder, _) = init_with(operator);
    let created = folder.read("scenarios/felix/create.yaml");
    assert!(created.contains("expect: configmap/of-*"), "{created}");
    let (steps, allowed) = created.split_once("explore:").unwrap();
    assert!(
        allowed.contains("path: data.salt, reason: it differs"),
        "{allowed}"
    );
    assert_eq!(allowed.matches("target").count(), 1, "{allowed}");
    folder.understudy("check").exits(0);

    folder.write("scenarios/felix/create.yaml", steps);
    folder
        .understudy("explore scenarios/felix/create.yaml")
        .exits(1)
        .says("two runs without faults end in different states")
        .says("path: data.salt, reason: SAY WHY");
}

#[test]
fn what_is_drawn_from_the_clock_is_allowed() {
    let salt = r#"{"salt": str(int(__import__("time").time()) % 1000), "pod": "#;
    let (folder, _) = init_with(OPERATOR.replace(r#"{"pod": "#, salt));
    let created = folder.read("scenarios/felix/create.yaml");
    assert!(created.contains("path: data.salt"), "{created}");
}

#[rstest]
#[case::kubebuilder(
    &[("go.mod", "module a"), ("cmd/main.go", "package main\nfunc main() {}"), ("cmd/tool/main.go", "package main\nfunc main() {}")],
    "build: go build -o .understudy/operator ./cmd\noperator: .understudy/operator\n"
)]
#[case::several_go_programs(
    &[("go.mod", "module a"), ("cmd/agent/a.go", "package main\nfunc main() {}"), ("cmd/cat-operator/a.go", "package main\nfunc main() {}")],
    "operator ./cmd/cat-operator\n"
)]
#[case::ansible(&[("PROJECT", "layout: [ansible.sdk.operatorframework.io/v1]")], "ansible-operator run")]
#[case::kopf(
    &[("src/my handlers.py", "@kopf.on.create"), ("tests/test_a.py", "@kopf.on.create")],
    "operator: kopf run --standalone --all-namespaces 'src/my handlers.py'\n"
)]
#[case::no_program(&[], "# operator:")]
fn a_layout_gives_its_command(#[case] files: &[(&str, &str)], #[case] expected: &str) {
    let folder = Folder::new()
        .with("config/crd/bases/cat.yaml", CATS)
        .with("config/samples/cat.yaml", SAMPLE);
    files
        .iter()
        .for_each(|(name, text)| folder.write(name, text));
    folder
        .understudy("init --no-run")
        .exits(0)
        .says("found no manifests");
    let project = folder.read("understudy.yaml");
    assert!(project.contains(expected), "{project}");
    folder
        .run("")
        .exits(0)
        .ends_with("2 passed, 0 failed, 0 skipped");
}

#[test]
fn a_cargo_project_gives_its_binary() {
    let folder = Folder::new()
        .with(
            "Cargo.toml",
            "[package]\nname = 'cats'\nedition = '2021'\n[workspace]",
        )
        .with("src/main.rs", "")
        .with("src/bin/crdgen.rs", "");
    let mut init = folder.command(BINARY);
    init.args(["init", "--no-run"]);
    init.envs(std::env::vars().filter(|(name, _)| name == "HOME" || name.starts_with("RUSTUP_")));
    Ran::from(init.output().unwrap())
        .exits(0)
        .says("found no CustomResourceDefinition");
    assert_eq!(
        folder.read("understudy.yaml"),
        "build: cargo build --bin cats\noperator: target/debug/cats\n"
    );
}

#[test]
fn a_sample_is_found_although_its_kind_has_a_built_in_name_and_no_namespace() {
    let rename = |text: &str| text.replace("Cat", "CronJob").replace("cats", "cronjobs");
    let folder = Folder::new()
        .with("crd.yaml", rename(CATS).replace("Namespaced", "Cluster"))
        .with(
            "a.yaml",
            rename(SAMPLE).replace("felix", "felix, namespace: other"),
        );
    folder
        .understudy("init")
        .exits(0)
        .never_says("has no scenario");
    assert!(
        folder
            .read("scenarios/a/create.yaml")
            .contains("expect: cronjob.example.com/felix")
    );
}

#[test]
fn the_crds_of_others_that_the_role_covers_are_pointed_to() {
    let of = |group: &str| CATS.replace("example.com", group);
    let role = "{apiGroups: [example.com, zoo.io], resources";
    let manifests = MANIFESTS.replace("{apiGroups: [example.com], resources", role);
    Folder::new()
        .with("deploy/operator.yaml", format!("{manifests}\n---\n{CATS}"))
        .with("examples/zoo.yaml", of("zoo.io"))
        .with("examples/farm.yaml", of("farm.io"))
        .understudy("init --no-run")
        .exits(0)
        .says("covers kinds that examples/zoo.yaml defines")
        .never_says("farm.yaml")
        .never_says("deploy/operator.yaml defines");
}

#[test]
fn the_webhooks_beside_a_file_are_taken_and_the_samples_in_a_folder_are_not() {
    let (webhooks, rest): (Vec<_>, Vec<_>) = MANIFESTS
        .split("---\n")
        .partition(|text| text.contains("name: hook}"));
    let init = |folder: Folder| {
        folder.understudy("init --no-run").exits(0);
        folder.read("understudy.yaml")
    };
    let project = init(
        Folder::new()
            .with("deploy/operator.yaml", rest.join("---\n"))
            .with("deploy/webhook.yaml", webhooks.join("---\n")),
    );
    assert!(project.contains("- deploy/webhook.yaml"), "{project}");

    let (deployment, rest) = MANIFESTS.split_once("---\n").unwrap();
    let (rights, others): (Vec<_>, Vec<_>) =
        rest.split("---\n").partition(|text| text.contains("rbac"));
    let project = init(
        Folder::new()
            .with("deploy/operator.yaml", deployment)
            .with("deploy/role.yaml", rights.join("---\n"))
            .with("deploy/rest.yaml", others.join("---\n"))
            .with("deploy/crds/cat_crd.yaml", CATS)
            .with("deploy/crds/cat_cr.yaml", SAMPLE),
    );
    assert!(
        project.contains("cat_crd.yaml") && !project.contains("cat_cr.yaml"),
        "{project}"
    );
}

#[test]
fn the_container_and_the_watched_namespace_are_worked_out() {
    let manifests = MANIFESTS
        .replace("kube-rbac-proxy", "reloader")
        .replace("name: main", "name: cat-controller")
        .replace(
            "env:\n",
            "env:\n            - {name: WATCH_NAMESPACE, value: prod}\n",
        );
    let folder = Folder::new()
        .with("deploy/operator.yaml", manifests)
        .with("handlers.py", "@kopf.on.create('cats')");
    folder.understudy("init --no-run").exits(0);
    let project = folder.read("understudy.yaml");
    assert!(
        project.contains("deployment: cat-operator/cat-controller"),
        "{project}"
    );
    assert!(
        project.contains("--namespace prod handlers.py"),
        "{project}"
    );
}

#[test]
fn an_operator_that_ignores_the_only_sample_is_told_of() {
    let idle = OPERATOR.replace(r#"== "ADDED""#, r#"== "NEVER""#);
    init_with(idle)
        .1
        .says("the operator writes nothing for felix.yaml");
}

#[test]
fn nothing_is_overwritten() {
    let project = "crds: cat.yaml # mine\n";
    let folder = Folder::new()
        .with("understudy.yaml", project)
        .with("cat.yaml", CATS)
        .with("felix.yaml", SAMPLE)
        .with("scenarios/felix/create.yaml", "mine");
    folder
        .understudy("init")
        .exits(0)
        .says("kept scenarios/felix/create.yaml")
        .says("wrote scenarios/felix/delete.yaml");
    assert_eq!(folder.read("understudy.yaml"), project);
    assert_eq!(folder.read("scenarios/felix/create.yaml"), "mine");
}

#[test]
fn a_folder_without_an_operator_is_left_alone() {
    let folder = Folder::new().with("README.md", "");
    folder.understudy("init").exits(2).says("found no operator");
    assert!(!folder.path("understudy.yaml").exists());
}
