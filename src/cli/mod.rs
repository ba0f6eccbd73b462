//! The command line: flags in, text, files and an exit code out.

mod args;
mod authoring;
mod console;
mod envtest;
mod files;
mod init;
mod interrupt;
mod merge;
mod run;
mod setup;
mod watch;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use understudy_harness::internal::{
    report,
    scenario::{Location, Problem},
};

/// The exit code for unusable input, or when nothing ran.
const UNUSABLE: u8 = 2;

pub fn main() -> ExitCode {
    if let Some(code) = envtest::stand_in() {
        return code;
    }
    let result = match Cli::parse().command {
        Command::Run(args) => run::main(&args, None),
        Command::Explore { run, search } => run::main(&run, Some(&search)),
        Command::Envtest(args) => envtest::main(args),
        Command::Merge { shards, reports } => merge::main(&shards, &reports),
        Command::Check(input) => authoring::check(&input),
        Command::Init(args) => init::main(&args),
        Command::New { name } => authoring::new(&name),
        Command::Schema => print(&format!(
            "{:#}\n",
            understudy_harness::internal::scenario::json_schema()
        )),
        Command::StandIns => print(&authoring::stand_ins(&understudy::harness())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "understudy", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    };
    ExitCode::from(result.unwrap_or_else(|problem| {
        console::err(&report::problem(&problem));
        UNUSABLE
    }))
}

/// Prints output that is saved or piped, and so must be exact and whole.
fn print(text: &str) -> Result<u8, Problem> {
    let mut stdout = io::stdout();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(refusal(format!("cannot write the output: {error}")))
        }
        _ => Ok(0),
    }
}

/// A problem that has no place in a file.
fn refusal(message: impl Into<String>) -> Problem {
    Problem::new(&Location::file(""), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_and_flag_is_documented() {
        let manual = include_str!("../../docs/cli.md");
        let command = Cli::command();
        command.clone().debug_assert();
        for command in command.get_subcommands() {
            assert!(
                manual.contains(&format!("understudy {}", command.get_name())),
                "{}",
                command.get_name()
            );
            for flag in command
                .get_arguments()
                .filter_map(|argument| argument.get_long())
            {
                assert!(manual.contains(&format!("`--{flag}")), "--{flag}");
            }
        }
    }
}
