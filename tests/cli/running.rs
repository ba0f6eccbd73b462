//! Choosing scenarios, exit codes, snapshots and the project file.

use std::fs;

use crate::folder::{BINARY, CATS, Folder, PASSING, Ran, failing};

fn tagged(tags: &str) -> String {
    format!("{PASSING}tags: [{tags}]\n")
}

fn passed(ran: Ran) -> Vec<String> {
    ran.stdout
        .lines()
        .filter_map(|line| Some(line.strip_prefix("PASS ")?.split(' ').next()?.into()))
        .collect()
}

#[test]
fn a_failure_leaves_the_others_to_run() {
    let folder = Folder::new()
        .with("a.yaml", failing())
        .with("b.yaml", PASSING);
    folder.write("c.yaml", format!("{PASSING}kubelet: real\n"));
    folder
        .run(".")
        .exits(1)
        .says("SKIP c.yaml")
        .ends_with("1 passed, 1 failed, 1 skipped");
    folder.run("b.yaml c.yaml").exits(0);
    folder
        .run("c.yaml")
        .exits(2)
        .ends_with("0 passed, 0 failed, 1 skipped");
}

#[test]
fn shared_hidden_and_repeated_files_do_not_count() {
    let folder = Folder::new().with("scenarios/deep/a.yaml", PASSING);
    for name in [
        "_a.yaml",
        "fixtures/a.yaml",
        "deep/fixtures/more/a.yaml",
        ".a.yaml",
        "notes.md",
    ] {
        folder.write(&format!("scenarios/{name}"), "not: a scenario");
    }
    assert_eq!(
        passed(folder.run("scenarios ./scenarios/deep/a.yaml")),
        ["scenarios/deep/a.yaml"]
    );
}

#[test]
fn tags_choose_and_shards_divide() {
    let folder = Folder::new()
        .with("a.yaml", tagged("R1"))
        .with("b.yaml", tagged("R10"))
        .with("c.yaml", tagged("x, R1"));
    assert_eq!(passed(folder.run(". --tag R1")), ["a.yaml", "c.yaml"]);
    assert_eq!(
        passed(folder.run(". --tag x --tag R10")),
        ["b.yaml", "c.yaml"]
    );
    assert_eq!(passed(folder.run(". --shard 1/2")), ["a.yaml", "c.yaml"]);
    assert_eq!(passed(folder.run(". --shard 2/2")), ["b.yaml"]);
    assert_eq!(passed(folder.run(". --tag R1 --shard 2/2")), ["c.yaml"]);
}

#[test]
fn included_parts_open_the_story_and_give_way() {
    let shared = "given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: grey}}]\n\
                  steps: [{patch: cm/a, with: {data: {size: s}}}]\n";
    let scenario =
        format!("{PASSING}    cel: self.data.size == 's'\ninclude: [_a.yaml, _b.yaml]\n");
    let folder = Folder::new()
        .with("a.yaml", scenario)
        .with("_a.yaml", shared)
        .with("_b.yaml", "include: _a.yaml");
    folder.run("a.yaml").exits(0);
}

#[test]
fn an_expression_in_a_step_keeps_its_type() {
    let steps = "  - {remember: cm/a, as: n}\n\
                 \x20 - {patch: 'cm/${n.metadata.name}', with: {immutable: '${1 < 2}', data: {'${n.data.colour}': '$${x}'}}}\n\
                 \x20 - {expect: cm, count: '${size(n.data)}', to: {immutable: true}, cel: \"self.data.red == '$' + '{x}'\"}\n";
    Folder::new()
        .with("a.yaml", format!("{PASSING}{steps}"))
        .run("a.yaml")
        .exits(0);
}

#[test]
fn a_snapshot_is_written_only_on_request_and_then_compared() {
    let folder = Folder::new().with("scenarios/flow/a.yaml", PASSING);
    folder.run("").exits(0);
    assert!(!folder.path("snapshots/flow/a.snap").exists());
    folder.run("--snapshots check").exits(1);
    folder.run("--snapshots update").exits(0);
    assert!(folder.read("snapshots/flow/a.snap").contains("colour: red"));
    folder.run("--snapshots check").exits(0);

    folder.write("scenarios/flow/a.yaml", PASSING.replace("red", "green"));
    folder
        .run("")
        .exits(1)
        .says("colour: red")
        .says("colour: green");
    folder.run("--snapshots skip").exits(0);
}

#[test]
fn scenarios_without_snapshots_share_one_note() {
    let folder = Folder::new()
        .with("a.yaml", PASSING)
        .with("b.yaml", format!("{PASSING}  - snapshot: late\n"));
    folder
        .run(".")
        .exits(0)
        .says("note: 2 scenarios: no snapshot yet")
        .never_says("note: a.yaml");
}

#[test]
fn a_snapshot_without_an_owner_is_reported() {
    let folder = Folder::new().with("scenarios/a.yaml", format!("{PASSING}  - snapshot: late\n"));
    folder.write("scenarios/flow/b.yaml", PASSING);
    folder.run("--snapshots update").exits(0).never_says("owns");
    folder.run("--snapshots skip").exits(0).never_says("owns");
    folder.write("scenarios/a.yaml", PASSING);
    fs::remove_dir_all(folder.path("scenarios/flow")).unwrap();
    let ran = folder
        .run("")
        .exits(0)
        .says("no scenario owns the snapshot snapshots/a@late.snap");
    ran.says("no scenario owns the snapshot snapshots/flow/b.snap")
        .never_says("snapshots/a.snap");
}

#[test]
fn the_project_file_stands_for_flags_in_any_folder_below_it() {
    let folder = Folder::new().with(
        "understudy.yaml",
        "operator: none\ncrds: [crds]\nscenarios: [stories]\n",
    );
    folder.write("crds/cat.yaml", CATS);
    folder.write(
        "stories/a.yaml",
        "description: No cats.\nsteps: [{absent: cats}]",
    );
    folder
        .understudy("run")
        .exits(0)
        .says("PASS stories/a.yaml");
    Ran::from(
        folder
            .command(BINARY)
            .arg("run")
            .current_dir(folder.path("crds"))
            .output()
            .unwrap(),
    )
    .exits(0);
    folder.write("understudy.yaml", "operater: none");
    folder
        .understudy("run")
        .exits(2)
        .says("understudy.yaml:1:1")
        .says("did you mean `operator`?");
}

#[test]
fn the_later_of_two_crds_of_one_name_counts() {
    let scenario = "description: A cat has an age.\n\
                    given: [{apiVersion: example.com/v1, kind: Cat, metadata: {name: a}, age: 3}]\n\
                    steps: [{expect: cat/a, to: {age: 3}}]";
    let folder = Folder::new()
        .with("a.yaml", scenario)
        .with("old.yaml", CATS);
    folder.write(
        "new.yaml",
        CATS.replace(
            "type: object",
            "type: object, properties: {age: {type: integer}}",
        ),
    );
    folder
        .run("a.yaml --crds old.yaml --crds new.yaml")
        .exits(0);
    folder
        .run("a.yaml --crds new.yaml --crds old.yaml")
        .exits(2)
        .says("unknown field `age`");
    folder.write("understudy.yaml", "crds: old.yaml");
    folder.run("a.yaml --crds new.yaml").exits(0);
}

#[test]
fn explore_counts_its_plans_before_the_last_line_and_does_not_pass_without_one() {
    let ran = Folder::new()
        .with("a.yaml", PASSING)
        .understudy("explore a.yaml --operator none")
        .exits(2);
    assert!(
        ran.stdout
            .ends_with("\n0 plans\n0 passed, 1 failed, 0 skipped\n"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_failing_plan_is_repeated_by_the_command_that_is_printed() {
    // A fault makes the operator try again, which this scenario wrongly forbids.
    let scenario = "description: Each Service is made with one request.\n\
                    settings: {controllers: [etcd-cluster]}\n\
                    given: [{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: e}, spec: {size: 1}}]\n\
                    never: [{verb: create, resource: services, skip: 2}]";
    let folder = Folder::new().with("a.yaml", scenario);
    folder.understudy("run a.yaml").exits(0);
    let ran = folder
        .understudy("explore a.yaml --github")
        .exits(1)
        .says("how it came about");
    let annotation = ran
        .stdout
        .lines()
        .find(|line| line.starts_with("::error"))
        .unwrap();
    assert!(
        annotation.contains("%0A  "),
        "the story is not in {annotation}"
    );
    let command = ran
        .stdout
        .split_once("repeat with understudy ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    folder
        .understudy(command)
        .exits(1)
        .says("a.yaml:4:")
        .ends_with("0 passed, 1 failed, 0 skipped");

    let plan = command.rsplit(' ').next().unwrap();
    folder.write(
        plan,
        format!("\u{feff}{}", folder.read(plan).replace('\n', "\r\n")),
    );
    folder.understudy(command).exits(1).says("a.yaml:4:");
}

#[test]
fn the_shards_of_one_scenario_merge_into_one_verdict() {
    let scenario = "description: Each Service is made with one request.\n\
                    settings: {controllers: [etcd-cluster]}\n\
                    given: [{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: e}, spec: {size: 1}}]\n\
                    never: [{verb: create, resource: services, skip: 2}]";
    let folder = Folder::new().with("a.yaml", scenario);
    for shard in 1..=2 {
        folder
            .understudy(&format!(
                "explore a.yaml --shard {shard}/2 --json {shard}.json"
            ))
            .says("belong to other shards");
    }
    folder
        .understudy("merge 2.json 1.json --junit all.xml --html all.html")
        .exits(1)
        .says("in a.yaml:4:")
        .says("how it came about")
        .ends_with("0 passed, 1 failed, 0 skipped");
    assert!(folder.read("all.xml").contains("that it never may"));
    assert!(folder.read("all.html").contains("plans by fault"));
    folder.understudy("merge 1.json").exits(2).says("shard 2/2");
    folder
        .understudy("merge 1.json 2.json --json 1.json")
        .exits(2)
        .says("would be overwritten");
}
