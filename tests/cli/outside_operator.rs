//! `--operator COMMAND`, with `copier.py` as the operator.

use std::fs;

use rstest::rstest;
use rustix::process::Signal;

use crate::{
    folder::{BINARY, Folder, Ran},
    signals::{Running, eventually, has_ended},
};

const COPIER: &str = "python3 -S copier.py";

const COPIES: &str = "\
description: A config map is copied once.
always: size(objects('secrets')) <= 1
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: red}}
  - {expect: secrets, count: 1}
";

fn with_copier(scenario: &str) -> Folder {
    Folder::new()
        .with("copier.py", include_str!("copier.py"))
        .with("scenarios/a.yaml", scenario)
}

fn understudy(folder: &Folder, arguments: &str, operator: &str) -> Ran {
    folder
        .command(BINARY)
        .args(arguments.split(' '))
        .args(["--operator", operator])
        .output()
        .unwrap()
        .into()
}

fn before_the_steps(step: &str) -> String {
    COPIES.replace("steps:\n", &format!("steps:\n  - {step}\n"))
}

#[test]
fn it_gets_its_namespace_settings_and_mocks() {
    let keys = "namespace: shop\nsettings: {notify: true}\n\
                mocks: {audit-log: [{when: {method: POST, path: /entries}, reply: {status: 201}, calls: 1}]}\n";
    understudy(&with_copier(&format!("{keys}{COPIES}")), "run", COPIER).exits(0);
}

#[rstest]
fn one_that_polls_comes_to_rest(
    #[values(false, true)] lease: bool,
    #[values("run", "run --time real")] run: &str,
) {
    understudy(
        &with_copier(&format!(
            "settings: {{poll: true, lease: {lease}}}\n{COPIES}"
        )),
        run,
        COPIER,
    )
    .exits(0);
}

#[rstest]
fn its_requests_meet_faults(#[values("error", "lost-reply", "crash-before")] fault: &str) {
    let scenario = before_the_steps(&format!("{{fault: {fault}, when: {{verb: create}}}}"));
    let twice = "  - {expect: requests, when: {verb: create, resource: secrets}, count: 2}\n";
    understudy(&with_copier(&(scenario + twice)), "run", COPIER).exits(0);
}

#[test]
fn what_it_writes_in_protobuf_is_matched_like_json() {
    let operator = r#"
import json, os, urllib.request
field = lambda number, data: bytes([number << 3 | 2, len(data)]) + data
secret = field(1, field(1, b"s") + field(2, b"") + field(11, field(1, b"app") + field(2, b"x")))
body = b"k8s\0" + field(1, field(1, b"v1") + field(2, b"Secret")) + field(2, secret)
url = json.load(open(os.environ["KUBECONFIG"]))["clusters"][0]["cluster"]["server"] + "/api/v1/namespaces/default/secrets"
urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/vnd.kubernetes.protobuf"}))
urllib.request.urlopen(url + "?watch=true").read()
"#;
    let scenario = "\
description: A request in protobuf has a name and a body.
steps:
  - {expect: secret/s, to: {metadata: {labels: {app: x}}}}
  - expect: requests
    when:
      verb: create
      name: s
      cel: request.body.metadata.labels.app == 'x' && !has(request.body.metadata.generateName)
    within: 1ms
";
    let folder = Folder::new()
        .with("scenarios/a.yaml", scenario)
        .with("writer.py", operator);
    understudy(&folder, "run", "python3 -S writer.py").exits(0);
}

#[test]
fn a_crash_kills_its_whole_group_and_starts_it_again() {
    let folder = with_copier(&before_the_steps("{fault: crash, when: {verb: create}}"));
    // Each life refuses to start beside a child of the one before, which would still hold the lock.
    let lock = "import fcntl, os, time\n\
                fcntl.flock(file := open('lock', 'w'), fcntl.LOCK_EX)\n\
                child = os.fork()\n\
                print(child, file=open('children', 'a')) if child else time.sleep(600)\n";
    folder.write("child.py", lock);
    understudy(&folder, "run", &format!("python3 -S child.py && {COPIER}")).exits(0);
    let children = folder.read("children");
    assert_eq!(children.lines().count(), 2);
    eventually(|| children.lines().all(has_ended));
}

#[cfg(target_os = "linux")]
#[rstest]
fn it_does_not_outlive_a_harness_that_is_killed(#[values("real", "virtual")] time: &str) {
    let folder = with_copier(COPIES);
    let running = Running::start(
        &folder,
        &[
            "run",
            &format!("--time={time}"),
            "--operator",
            // Nobody ever opens the pipe for writing, and until then no clock hurries.
            "mkfifo pipe; echo $$ > new; mv new pid; exec cat pipe",
        ],
    );
    eventually(|| folder.path("pid").exists());
    running.end(Signal::KILL);
    eventually(|| has_ended(&folder.read("pid")));
}

#[test]
fn the_steps_wait_until_it_is_up() {
    let scenario =
        "description: It watches.\nsteps: [{expect: requests, when: {verb: watch}, within: 1ms}]";
    understudy(&with_copier(scenario), "run", &format!("sleep 1; {COPIER}")).exits(0);
}

#[test]
fn a_failure_shows_its_output() {
    let scenario = format!("{COPIES}  - {{absent: secret/a, within: 1ms}}\n");
    understudy(&with_copier(&scenario), "run", COPIER)
        .exits(1)
        .says("copied a");
}

#[test]
fn a_project_file_holds_the_command_and_the_role() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: reader}, \
                rules: [{apiGroups: [''], resources: [configmaps], verbs: [watch]}]}";
    let folder = with_copier(COPIES).with("role.yaml", role);
    folder.write("understudy.yaml", format!("operator: {COPIER}\n"));
    let below = || {
        Ran::from(
            folder
                .command(BINARY)
                .current_dir(folder.path("scenarios"))
                .arg("run")
                .output()
                .unwrap(),
        )
    };
    below().exits(0);
    folder.write(
        "understudy.yaml",
        format!("operator: {COPIER}\nrole: role.yaml\n"),
    );
    below().exits(1).says("403");
}

#[rstest]
#[case::missing("no-such-operator", "status 127", "not found")]
#[case::exits(
    "echo no licence key >&2; exit 3",
    "exited with status 3",
    "no licence key"
)]
#[case::ends_well("echo all done", "exited with status 0", "all done")]
#[case::is_killed("echo going; kill -s KILL $$", "killed by signal 9", "going")]
#[case::never_connects("echo asleep; sleep 600", "never connected", "asleep")]
fn a_useless_command_gives_its_status_and_output(
    #[case] command: &str,
    #[case] status: &str,
    #[case] output: &str,
) {
    let folder = with_copier(COPIES).with("operator.sh", command);
    let mut run = folder.command(BINARY);
    run.args(["run", "--operator", "exec sh operator.sh"])
        .env("UNDERSTUDY_CONNECT_SECONDS", "1");
    Ran::from(run.output().unwrap())
        .exits(2)
        .says(status)
        .says(output);
}

#[test]
fn a_wait_past_the_limit_is_skipped() {
    let folder = with_copier(&before_the_steps("advance: 2m"));
    understudy(&folder, "run --time real", COPIER)
        .exits(2)
        .says("the limit is")
        .ends_with("0 passed, 0 failed, 1 skipped");
}

#[test]
fn lease_renewals_neither_prevent_rest_nor_yield_plans() {
    let explore = |settings: &str| {
        let folder = with_copier(&format!("settings: {settings}\n{COPIES}"));
        let ran = understudy(&folder, "explore --jobs 4", COPIER).exits(0);
        ran.stdout
            .lines()
            .rfind(|line| line.contains(" plans"))
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    let (with, without) = std::thread::scope(|scope| {
        let without = scope.spawn(|| explore("{}"));
        (explore("{lease: true}"), without.join().unwrap())
    });
    assert_eq!(with, without);
}

#[test]
fn explore_finds_a_crash_bug_and_saves_its_plan() {
    let folder = with_copier(&format!("settings: {{flawed: true}}\n{COPIES}"));
    understudy(&folder, "run", COPIER).exits(0);
    understudy(&folder, "explore --jobs 4 --replays plans", COPIER)
        .exits(1)
        .says("crash");
    let plan = fs::read_dir(folder.path("plans"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name();
    understudy(
        &folder,
        &format!("run --replay plans/{}", plan.display()),
        COPIER,
    )
    .exits(1)
    .says("size(objects");
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    let (folder, operator) = (
        with_copier(COPIES),
        format!("kill -s HUP $PPID; exec {COPIER}"),
    );
    Ran::from(
        folder
            .command("nohup")
            .args([BINARY, "run", "--operator", operator.as_str()])
            .output()
            .unwrap(),
    )
    .exits(0);
}

#[test]
fn a_setting_that_is_no_number_is_refused() {
    let folder = with_copier(COPIES);
    let mut run = folder.command(BINARY);
    run.args(["run", "--operator", COPIER])
        .env("UNDERSTUDY_QUIET_MS", "1s");
    Ran::from(run.output().unwrap())
        .exits(2)
        .says("UNDERSTUDY_QUIET_MS=1s");
}

#[test]
fn an_expectation_that_outlasts_the_wait_limit_fails() {
    let folder = with_copier("{description: Never., steps: [{expect: cm/never-made, within: 2m}]}");
    understudy(&folder, "run --time real --wait-limit 1s", COPIER)
        .exits(1)
        .says("does not exist")
        .says("--wait-limit");
}

#[test]
fn a_call_step_is_skipped_before_the_command_starts() {
    let folder = with_copier(&format!("{COPIES}  - call: echo\n"));
    understudy(&folder, "run", "touch started")
        .exits(2)
        .says("needs an operator in process");
    assert!(!folder.path("started").exists());
}

#[test]
fn a_panic_that_the_framework_recovers_from_fails_the_scenario() {
    let operator = format!("echo 'ERROR Observed a panic: nil map'; exec {COPIER}");
    let ran = understudy(&with_copier(COPIES), "run", &operator)
        .says("logged a panic: Observed a panic: nil map");
    ran.exits(1);
}

#[test]
fn an_exit_tells_of_the_panic_before_it() {
    let operator = "echo 'Observed a panic: nil map'; seq 100; exit 2";
    understudy(&with_copier(COPIES), "run", operator)
        .says("logged a panic: Observed a panic: nil map")
        .exits(1);
}

#[test]
fn only_an_exit_before_the_first_step_gets_advice_on_starting() {
    // Only a plan ends its watch, and that plan's fault comes after the last step.
    let ends_with_its_watch = include_str!("copier.py").replace(
        "    except OSError",
        "        sys.exit(3)\n    except OSError",
    );
    let folder = with_copier(COPIES).with("copier.py", ends_with_its_watch);
    understudy(&folder, "explore", COPIER)
        .says("exited with status 3")
        .never_says("--manifests")
        .exits(1);
}

#[rstest]
fn a_step_stops_it_gracefully_and_runs_another_command(#[values("virtual", "real")] time: &str) {
    // The `; true` keeps a shell above the program, which the signal ends first.
    let scenario = r#"
description: Each command runs in the project's folder, and ends in its own way.
mocks: {audit-log: []}
steps:
  - {restart: operator, command: python3 -S copier.py new; true, signal: term}
  - {expect: secret/old, within: 0s}
  - restart: operator
  - {absent: secret/new, within: 0s}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {url: "${mock('audit-log')}"}}, data: {colour: red}}
  - {expect: logs, contains: copied a, count: 1}
  - {restart: operator, command: default, signal: term}
  - {expect: secret/new, within: 0s}
  - delete: secret/old
  - {stop: operator, signal: term}
  - {expect: secret/old, within: 0s}
"#;
    let folder = Folder::new()
        .with("project/copier.py", include_str!("copier.py"))
        .with("project/understudy.yaml", format!("operator: {COPIER} old"))
        .with("project/scenarios/a.yaml", scenario);
    let flags = format!("run --project project/understudy.yaml --snapshots update --time {time}");
    let ran: Ran = folder
        .command(BINARY)
        .args(flags.split(' '))
        .output()
        .unwrap()
        .into();
    ran.exits(0).never_says("grace period");
    let snapshot = fs::read_to_string(folder.path("project/snapshots/a.snap")).unwrap();
    assert!(snapshot.contains("http://<audit-log-1>"), "{snapshot}");
}

#[test]
fn colours_and_length_hide_no_line_of_its_output() {
    let scenario =
        "{description: Quiet., steps: [{expect: logs, contains: [ERROR boom, widget], count: 0}]}";
    let operator = format!(r"printf '\033[31mERROR\033[0m boom %9000s\n' widget; exec {COPIER}");
    understudy(&with_copier(scenario), "run", &operator).exits(1);
}

#[test]
fn a_line_counts_before_it_ends_and_only_once() {
    let scenario = "\
description: A line comes in two parts, and never ends.
steps:
  - {expect: logs, contains: waiting, count: 1}
  - {expect: logs, contains: waiting... done, within: 2m}
  - {expect: logs, contains: waiting, count: 1}
";
    let operator = format!("(printf waiting...; sleep 60; printf ' done') & exec {COPIER}");
    understudy(&with_copier(scenario), "run", &operator).exits(0);
}

#[test]
#[ignore = "it needs unprivileged user namespaces, so ci/go runs it"]
fn a_fixed_path_in_tmp_is_the_runs_own_and_a_given_one_is_the_machines() {
    let given = tempfile::tempdir_in("/tmp").unwrap();
    let given = given.path().display();
    let scenario = before_the_steps("restart: operator");
    let script = format!(
        "echo life >>{given}.fixed; wc -l <{given}.fixed | tee -a lives >>{given}/lives; exec {COPIER}"
    );
    let folder =
        (with_copier(&scenario).with("scenarios/b.yaml", &scenario)).with("operator.sh", script);
    understudy(&folder, "run -j1", "sh operator.sh").exits(0);
    assert!(!fs::exists(format!("{given}.fixed")).unwrap());
    assert_eq!(folder.read("lives"), "1\n2\n1\n2\n");
    let lives = fs::read_to_string(format!("{given}/lives")).unwrap();
    assert_eq!(lives, folder.read("lives"));

    let named = format!("touch {given}.named; exec {COPIER}");
    understudy(&folder, "run scenarios/a.yaml", &named).exits(0);
    fs::remove_file(format!("{given}.named")).unwrap();
}
