//! A supervisor with one clock and one file of output.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, UNIX_EPOCH},
};

use understudy_supervisor::{Clock, Outcome, Supervisor, Tree};

/// The time of day at which each clock starts.
pub const START: u64 = 2_000_000_000;
/// Keeps a broken test from hanging.
pub const LIMIT: Duration = Duration::from_secs(120);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// The interpreter itself, and not a version manager's script for it.
static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new("python3")
        .args(["-c", "import sys; print(sys.executable)"])
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
});

pub fn python(program: &str) -> Command {
    let indent = program
        .lines()
        .nth(1)
        .map_or(0, |line| line.len() - line.trim_start().len());
    let lines = program
        .lines()
        .enumerate()
        .map(|(at, line)| line.get(if at == 0 { 0 } else { indent }..).unwrap_or(""));
    let mut command = Command::new(&*PYTHON);
    command.args([
        "-S",
        "-c",
        &[include_str!("prelude.py")]
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .join("\n"),
    ]);
    command
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    command
}

pub struct Run {
    pub clock: Clock,
    pub supervisor: Supervisor,
    /// The working folder of the commands.
    pub folder: PathBuf,
}

impl Run {
    pub fn new() -> Self {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let name = format!(
            "understudy-supervisor-{}-{}",
            std::process::id(),
            RUNS.fetch_add(1, Relaxed)
        );
        let folder = std::env::temp_dir().join(name);
        fs::create_dir_all(&folder).unwrap();
        let clock = Clock::starting_at(UNIX_EPOCH + Duration::from_secs(START)).unwrap();
        Self {
            supervisor: Supervisor::new(&clock).unwrap(),
            clock,
            folder,
        }
    }

    pub fn spawn(&mut self, mut command: Command) -> Tree {
        let output = File::options()
            .create(true)
            .append(true)
            .open(self.folder.join("output"))
            .unwrap();
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stderr(output.try_clone().unwrap())
            .stdout(output);
        self.supervisor.spawn(command).unwrap()
    }

    pub fn output(&self) -> String {
        fs::read_to_string(self.folder.join("output"))
            .unwrap()
            .trim_end()
            .to_owned()
    }

    pub fn rest(&mut self) -> Outcome {
        self.supervisor.run_until_rest(LIMIT)
    }

    pub fn advance_to(&mut self, time: Duration) -> Outcome {
        self.supervisor.advance_to(time, Duration::ZERO, LIMIT)
    }

    /// Lets time pass until the command has ended well, and returns all output.
    #[track_caller]
    pub fn finish(&mut self, tree: Tree) -> String {
        assert_eq!(
            self.advance_to(YEAR),
            Outcome::Exited(tree),
            "{}",
            self.output()
        );
        assert!(
            self.supervisor.exit_status(tree).unwrap().success(),
            "{}",
            self.output()
        );
        self.output()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// What a command prints, run to its end on virtual time.
#[track_caller]
pub fn output_of(command: Command) -> String {
    let mut run = Run::new();
    let tree = run.spawn(command);
    run.finish(tree)
}

/// Defines tests that each run a Python program and compare what it prints.
macro_rules! prints {
    ($($name:ident: $program:literal => $expected:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(super::run::output_of(super::run::python($program)), $expected);
        }
    )*};
}
pub(super) use prints;
