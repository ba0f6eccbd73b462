//! The command line of this test program, which has its own `main`.
//!
//! `cargo test` hands the same arguments to every program, so it must take what Rust's own runner
//! takes. libtest-mimic alone refuses a second filter, and `--no-capture`.

use std::{ffi::OsString, process::ExitCode};

use clap::{ArgAction, CommandFactory, FromArgMatches};
use libtest_mimic::{Arguments, Failed, Trial};

pub struct CommandLine {
    pub arguments: Arguments,
    filters: Vec<String>,
}

impl CommandLine {
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Self {
        let matches = Arguments::command()
            .mut_arg("filter", |filter| filter.action(ArgAction::Append))
            .mut_arg("nocapture", |flag| flag.alias("no-capture"))
            .get_matches_from(words);
        let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let filters = matches
            .get_many("filter")
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        Self {
            arguments: Arguments {
                filter: None,
                ..arguments
            },
            filters,
        }
    }

    pub fn run(&self, mut trials: Vec<Trial>) -> ExitCode {
        trials.push(Trial::test(
            "any_of_several_filters_selects",
            any_of_several_filters_selects,
        ));
        trials.retain(|trial| self.selects(trial.name()));
        libtest_mimic::run(&self.arguments, trials).exit_code()
    }

    fn selects(&self, name: &str) -> bool {
        let matches = |filter: &String| {
            if self.arguments.exact {
                name == filter
            } else {
                name.contains(filter)
            }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}

fn any_of_several_filters_selects() -> Result<(), Failed> {
    let selected = |line: &str| {
        ["one", "two", "three"].map(|name| CommandLine::parse(line.split(' ')).selects(name))
    };
    assert_eq!(selected("test"), [true, true, true]);
    assert_eq!(selected("test on --no-capture thr"), [true, false, true]);
    assert_eq!(selected("test --exact on two"), [false, true, false]);
    Ok(())
}
