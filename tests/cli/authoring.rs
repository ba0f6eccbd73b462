//! `new`, `schema`, `stand-ins` and `completions`.

use serde_json::Value;

use crate::folder::Folder;

#[test]
fn a_new_scenario_passes_with_any_operator_and_overwrites_nothing() {
    let folder = Folder::new();
    folder
        .understudy("run")
        .exits(2)
        .says("understudy new NAME");
    folder
        .understudy("new first")
        .exits(0)
        .says("scenarios/first.yaml");
    folder
        .understudy("run")
        .exits(0)
        .ends_with("1 passed, 0 failed, 0 skipped");
    folder.run("").exits(0);
    folder.write("scenarios/first.yaml", "mine");
    folder
        .understudy("new first")
        .exits(2)
        .says("exists already");
    assert_eq!(folder.read("scenarios/first.yaml"), "mine");
}

#[test]
fn new_takes_names_and_paths() {
    for (name, path) in [
        ("flow/v1.2", "scenarios/flow/v1.2.yaml"),
        ("scenarios/a", "scenarios/a.yaml"),
        ("a.yml", "a.yml"),
    ] {
        let folder = Folder::new();
        folder.understudy(&format!("new {name}")).exits(0);
        assert!(folder.path(path).is_file(), "{path}");
    }
    Folder::new()
        .understudy("new _shared")
        .exits(2)
        .says("would not be a scenario");
    Folder::new()
        .understudy("new .a")
        .exits(2)
        .says("would be hidden");
}

#[test]
fn the_listings_are_printed() {
    let folder = Folder::new();
    let schema: Value = serde_json::from_str(&folder.understudy("schema").exits(0).stdout).unwrap();
    assert_eq!(schema["required"][0], "description");
    folder
        .understudy("stand-ins")
        .exits(0)
        .says("etcd: ")
        .says("s3: ")
        .says("sql: ")
        .says("add-member");
    folder
        .understudy("completions zsh")
        .exits(0)
        .says("--snapshots");
}
