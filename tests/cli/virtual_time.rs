//! `--operator COMMAND` on virtual time, with `alarm.py` as the operator. These need a machine that
//! allows tracing.

use std::{
    io::{Read, Write},
    net::TcpListener,
    process::Stdio,
    thread,
    time::Duration,
};

use rstest::rstest;

use crate::folder::{BINARY, Folder, Ran};

const ALARM: &str = "python3 -S alarm.py";

/// A scenario that sets an alarm for `after` seconds, and then takes these steps.
fn alarm(settings: &str, after: u32, steps: &str) -> Folder {
    let scenario = format!(
        "description: An alarm rings.\nsettings: {settings}\nsteps:\n\
         - apply: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{after: '{after}'}}}}\n{steps}"
    );
    Folder::new()
        .with("alarm.py", include_str!("alarm.py"))
        .with("scenarios/a.yaml", scenario)
}

fn run(folder: &Folder, flags: &str, operator: &str) -> Ran {
    let mut command = folder.command(BINARY);
    command
        .args(["run", "--operator", operator])
        .args(flags.split_whitespace());
    command.output().unwrap().into()
}

#[rstest]
fn it_acts_at_a_deadline_and_not_before_on_the_one_clock(
    #[values("{}", "{tick: 0.05}")] settings: &str,
) {
    let steps = "\
- {absent: secret/a, for: 47h59m}
- advance: 1m
- expect: secret/a
  within: 1s
  cel: >
    [now(), timestamp(self.metadata.creationTimestamp)].all(time,
      time - timestamp(self.metadata.annotations.at) < duration('2s') &&
      time - timestamp(self.metadata.annotations.at) > duration('-2s'))
";
    run(&alarm(settings, 48 * 3600, steps), "", ALARM)
        .exits(0)
        .never_says("time is real");
}

#[test]
fn a_deadline_that_is_missed_fails() {
    let folder = alarm("{tick: 1}", 3700, "- {expect: secret/a, within: 1h}");
    run(&folder, "", ALARM).exits(1).says("does not exist");
}

#[test]
fn a_loop_that_counts_seconds_is_exact() {
    let steps = "- {absent: secret/a, for: 9m59s}\n- {expect: secret/a, within: 2s}\n";
    run(&alarm("{count: silently}", 600, steps), "", ALARM).exits(0);
}

#[rstest]
#[case(
    "{expect: requests, when: {verb: get}, count: {min: 199}, within: 200s}",
    0
)]
#[case("{expect: secret/a, within: 301s}", 1)]
fn past_the_reserve_only_polls_that_are_counted_stay_exact(#[case] step: &str, #[case] code: i32) {
    let folder = alarm("{count: polling}", 300, &format!("- {step}\n"));
    let mut command = folder.command(BINARY);
    command
        .args(["run", "--operator", ALARM])
        .env("UNDERSTUDY_EXACT_WAKEUPS", "0");
    let ran = Ran::from(command.output().unwrap()).exits(code);
    assert_eq!(ran.text.contains("UNDERSTUDY_EXACT_WAKEUPS"), code == 1);
}

#[test]
fn the_steps_go_on_during_a_fault_that_lasts() {
    let steps = "\
- {fault: error, when: {verb: create, resource: secrets}, for: 20s}
- advance: 2s
- {absent: secret/a, for: 15s}
- {expect: secret/a, within: 5s}
";
    run(&alarm("{}", 1, steps), "", ALARM).exits(0);
}

#[test]
fn a_rate_limiter_is_not_rest() {
    let folder = alarm(
        "{pause: 0.2}",
        0,
        "- {expect: secrets, count: 6, within: 1ms}",
    );
    run(&folder, "", ALARM).exits(0);
}

#[test]
fn a_watch_ends_at_its_timeout() {
    let steps =
        "- advance: 10m30s\n- {expect: requests, when: {verb: watch}, count: 10, within: 1ms}\n";
    run(&alarm("{timeout: 60}", 3600, steps), "", ALARM).exits(0);
}

#[test]
fn a_leader_keeps_its_lease_and_the_steps_wait_for_its_successor() {
    let steps = "\
- advance: 10m
- remember: lease/leader
  as: first
- restart: operator
- expect: lease/leader
  within: 1ms
  cel: >
    self.spec.holderIdentity != first.spec.holderIdentity &&
    now() - timestamp(first.spec.renewTime) > duration('15s')
";
    run(&alarm("{elect: true}", 3600, steps), "", ALARM).exits(0);
}

/// The URL of a server outside the run, which answers after `delay` of real time.
fn slow_server(delay: Duration) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        assert!(stream.read(&mut [0; 1024]).unwrap() > 0);
        thread::sleep(delay);
        let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n");
    });
    url
}

#[test]
fn the_clock_waits_for_a_server_outside_the_run() {
    let settings = format!("{{ask: '{}'}}", slow_server(Duration::from_millis(500)));
    let folder = alarm(&settings, 3600, "- advance: 2h\n- expect: secret/a\n");
    run(&folder, "", ALARM).exits(0);
}

#[test]
fn a_wait_that_an_outside_server_keeps_on_real_time_is_skipped_at_the_limit() {
    let settings = format!("{{ask: '{}'}}", slow_server(Duration::from_secs(600)));
    let folder = alarm(&settings, 60, "- advance: 2h\n- expect: secret/a\n");
    run(&folder, "--wait-limit 1s", ALARM)
        .exits(2)
        .says("which is outside the run")
        .ends_with("0 passed, 0 failed, 1 skipped");
}

#[test]
fn a_command_that_hands_over_to_a_daemon_runs_on_real_time() {
    let folder = alarm("{}", 0, "- expect: secret/a\n");
    let daemon = format!(
        "mkfifo jobs; echo; while read -r KUBECONFIG; do \
         export KUBECONFIG UNDERSTUDY_SETTINGS='{{}}'; {ALARM} & done <>jobs"
    );
    let mut command = folder.command("sh");
    command
        .args(["-c", &daemon])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut daemon = command.spawn().unwrap();
    daemon
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0])
        .unwrap();
    let client = r#"echo "$KUBECONFIG" >jobs; sleep 60"#;
    let by_default = run(&folder, "", client);
    let on_demand = run(&folder, "--time virtual", client);
    daemon.kill().unwrap();
    daemon.wait().unwrap();
    by_default.exits(0).says("time is real, because");
    on_demand.exits(2);
}

#[test]
fn the_successor_of_a_crashed_leader_finishes_the_step() {
    let folder = alarm("{elect: true}", 0, "- expect: secret/a\n");
    let crash = "- {fault: crash-before, when: {verb: create, resource: secrets}}\n- apply";
    folder.write(
        "scenarios/a.yaml",
        folder.read("scenarios/a.yaml").replace("- apply", crash),
    );
    run(&folder, "", ALARM).exits(0);
}

#[test]
fn the_project_file_and_the_flag_choose_the_time() {
    let folder = alarm("{}", 3600, "- advance: 1h\n- expect: secret/a\n")
        .with("understudy.yaml", "time: real\n");
    run(&folder, "", ALARM).exits(2).says("on real time");
    run(&folder, "--time virtual", ALARM).exits(0);
    folder.write("understudy.yaml", "crds: []\ntime: fast\n");
    run(&folder, "", ALARM)
        .exits(2)
        .says("understudy.yaml:2")
        .says("expected `virtual` or `real`");
}

#[rstest]
#[case(0.5, 0)]
#[case(3600.0, 1)]
fn a_loop_is_hot_unless_a_short_timer_ends_it(#[case] seconds: f64, #[case] code: i32) {
    let operator = format!(
        r#"
import json, os, time, urllib.request
server = json.load(open(os.environ["KUBECONFIG"]))["clusters"][0]["cluster"]["server"]
end = time.monotonic() + {seconds}
while time.monotonic() < end:
    urllib.request.urlopen(server + "/api/v1/namespaces/default").read()
urllib.request.urlopen(server + "/api/v1/secrets?watch=true").read()
"#
    );
    let folder = alarm("{}", 1, "- expect: configmap/a").with("loop.py", operator);
    let ran = run(&folder, "", "python3 -S loop.py").exits(code);
    assert_eq!(ran.text.contains("hot loop"), code == 1, "{}", ran.text);
}
