//! A scratch folder in which to write files and run the command.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_understudy");

/// A scenario that passes without an operator.
pub const PASSING: &str = "\
description: A config map is there.
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: red}}
steps:
  - expect: configmap/a
    to: {data: {colour: red}}
";

/// The CRD of `Cat`, which has no fields.
pub const CATS: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cats.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cat, plural: cats}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

/// [`PASSING`], but for the value that it expects on line 6.
pub fn failing() -> String {
    PASSING.replace("to: {data: {colour: red}}", "to: {data: {colour: blue}}")
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("understudy é ").unwrap())
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A program that starts here, with none of the variables that change what the command prints
    /// or writes.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
        command
    }

    /// Runs `understudy` with arguments that are separated by spaces.
    pub fn understudy(&self, arguments: &str) -> Ran {
        self.command(BINARY)
            .args(arguments.split(' '))
            .output()
            .unwrap()
            .into()
    }

    /// Runs the scenarios without an operator.
    pub fn run(&self, arguments: &str) -> Ran {
        self.understudy(format!("run --operator none {arguments}").trim_end())
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let stdout = String::from_utf8(output.stdout).unwrap();
        Self {
            code: output.status.code(),
            text: stdout.clone() + &String::from_utf8(output.stderr).unwrap(),
            stdout,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(
            self.text.contains(part),
            "{part:?} is not in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(!self.text.contains(part), "{part:?} is in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn ends_with(self, line: &str) -> Self {
        assert_eq!(self.stdout.lines().last(), Some(line), "{}", self.text);
        self
    }
}
