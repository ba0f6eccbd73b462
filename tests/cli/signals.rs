//! Runs that last: `--watch`, `--pause`, and interrupts.

use std::{
    fs,
    io::{BufRead, BufReader, PipeReader, Write, pipe},
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::folder::{BINARY, Folder, PASSING, failing};

/// Only a hang reaches this.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Running {
    child: Child,
    lines: Receiver<String>,
}

impl Running {
    pub fn start(folder: &Folder, arguments: &[&str]) -> Self {
        let (reader, writer): (PipeReader, _) = pipe().unwrap();
        let mut command = folder.command(BINARY);
        let child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .spawn();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            BufReader::new(reader)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self {
            child: child.unwrap(),
            lines,
        }
    }

    /// The output up to and including the next line with `part` in it.
    pub fn until(&self, part: &str) -> String {
        let mut text = String::new();
        while !text.contains(part) {
            text += &self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("{part:?} is not in:\n{text}"));
            text.push('\n');
        }
        text
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn end(mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.wait().unwrap().code()
    }

    /// As [`Self::end`], but the command reads no end of its input meanwhile.
    pub fn end_with_input_open(mut self, signal: Signal) -> Option<i32> {
        let _input = self.child.stdin.take();
        self.end(signal)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn watch_runs_what_a_change_concerns() {
    let folder = Folder::new()
        .with("scenarios/a.yaml", PASSING)
        .with("scenarios/b.yaml", PASSING);
    let running = Running::start(&folder, &["run", "--operator", "none", "--watch"]);
    assert!(running.until("waiting for changes").contains("2 passed"));
    folder.write("scenarios/b.yaml", "description: [");
    assert!(
        running
            .until("waiting for changes")
            .contains("invalid YAML")
    );
    folder.write("scenarios/b.yaml", failing());
    assert!(
        running
            .until("waiting for changes")
            .contains("0 passed, 1 failed")
    );
    folder.write("scenarios/c.yaml", PASSING);
    assert!(
        running
            .until("waiting for changes")
            .contains("PASS scenarios/c.yaml")
    );
    assert_eq!(running.end(Signal::INT), Some(130));
}

#[rstest]
fn a_pause_serves_the_cluster_until_enter(#[values("failure", "0")] at: &str) {
    let folder = Folder::new().with("a.yaml", failing());
    let mut running = Running::start(
        &folder,
        &["run", "a.yaml", "--operator", "none", "--pause", at],
    );
    let text = running.until("Press Enter");
    let kubeconfig = text
        .split_once("KUBECONFIG=")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .trim_matches('\'');
    assert!(
        fs::read_to_string(kubeconfig)
            .unwrap()
            .contains("127.0.0.1")
    );
    running
        .child
        .stdin
        .as_ref()
        .unwrap()
        .write_all(b"\n")
        .unwrap();
    running.until("0 passed, 1 failed");
    assert_eq!(running.child.wait().unwrap().code(), Some(1));
}

#[rstest]
fn an_interrupted_update_leaves_every_snapshot_whole(
    #[values(Signal::INT, Signal::TERM)] signal: Signal,
) {
    let folder = Folder::new();
    let names: Vec<_> = (0..300).map(|number| format!("{number:03}")).collect();
    for name in &names {
        folder.write(&format!("scenarios/{name}.yaml"), PASSING);
        folder.write(&format!("snapshots/{name}.snap"), "---\n---\nold\n");
    }
    let running = Running::start(
        &folder,
        &["run", "--operator", "none", "--snapshots", "update"],
    );
    running.until("PASS");
    running.end(signal);

    assert_eq!(
        fs::read_dir(folder.path("snapshots")).unwrap().count(),
        names.len()
    );
    let body = |name: &String| {
        folder
            .read(&format!("snapshots/{name}.snap"))
            .splitn(3, "---\n")
            .nth(2)
            .map(String::from)
    };
    let new = body(&names[0]);
    assert!(new.as_ref().is_some_and(|new| new.contains("colour: red")));
    assert!(
        names
            .iter()
            .map(body)
            .all(|body| body == new || body.as_deref() == Some("old\n"))
    );
}

#[test]
fn an_interrupt_ends_the_operators_processes() {
    let folder = Folder::new().with("a.yaml", PASSING);
    let running = Running::start(
        &folder,
        &[
            "run",
            "a.yaml",
            "--operator",
            "mkfifo pipe; cat pipe & echo $! > new; mv new pid; wait",
        ],
    );
    eventually(|| folder.path("pid").exists());
    assert_eq!(running.end(Signal::INT), Some(130));
    eventually(|| has_ended(&folder.read("pid")));
}

pub fn has_ended(pid: &str) -> bool {
    let is_zombie = || {
        fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .is_ok_and(|stat| stat.contains(") Z"))
    };
    test_kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap()).is_err() || is_zombie()
}

#[track_caller]
pub fn eventually(is_so: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE, "it never came to be");
        thread::sleep(Duration::from_millis(10));
    }
}
