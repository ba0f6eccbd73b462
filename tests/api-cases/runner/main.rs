//! One test for each case in `tests/api-cases`: the server must answer as kube-apiserver did, texts
//! included.
//!
//! | Variable | Effect |
//! |---|---|
//! | none | each case runs on a fresh fake, in process |
//! | `API_CASES=play` | the cases run on the server of `KUBECONFIG` |
//! | `API_CASES=record` | the same, and its answers replace the recorded ones |

mod cases;
mod fuzz;
mod libtest;
mod sequences;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use understudy_apiserver::Controllers;

use crate::cases::{Case, CaseFile, Server, first_difference, play};

const FOLDERS: [(&str, Controllers); 2] = [
    ("api", Controllers::None),
    ("cluster", Controllers::ControlPlane),
];

#[derive(Clone, Copy)]
enum Mode {
    Fake(Controllers),
    Play,
    Record,
}

fn main() -> Result<ExitCode, String> {
    let real = match std::env::var("API_CASES").as_deref() {
        Err(_) | Ok("") => None,
        Ok("play") => Some(Mode::Play),
        Ok("record") => Some(Mode::Record),
        Ok(other) => return Err(format!("API_CASES is {other}, but must be play or record")),
    };
    let mut trials = Vec::new();
    for (folder, controllers) in FOLDERS {
        let mode = real.unwrap_or(Mode::Fake(controllers));
        for file in CaseFile::all_in(&Path::new(cases::ROOT).join(folder))?
            .into_iter()
            .map(Arc::new)
        {
            for (index, case) in file.cases.iter().enumerate() {
                let name = format!("{folder}/{}/{}", file.name(), case.name);
                let file = file.clone();
                trials.push(Trial::test(name, move || {
                    run(mode, &file, &file.cases[index])
                }));
            }
        }
    }
    trials.push(Trial::test(
        "a_changed_answer_is_noticed",
        a_changed_answer_is_noticed,
    ));
    trials.extend(fuzz::trials());
    trials.push(Trial::test(
        "sequences/are_answered",
        sequences::the_fake_answers_every_sequence,
    ));
    // Needs a real server: `ci/sequences` runs it.
    trials.push(
        Trial::test(
            "sequences/agree",
            sequences::sequences_agree_with_a_real_server,
        )
        .with_ignored_flag(true),
    );
    Ok(libtest::CommandLine::parse(std::env::args_os()).run(trials))
}

fn run(mode: Mode, file: &CaseFile, case: &Case) -> Result<(), Failed> {
    let server = match mode {
        Mode::Fake(controllers) => Server::fake(controllers),
        Mode::Play | Mode::Record => Server::from_kubeconfig()?,
    };
    let answers = play(&server, case);
    if let Mode::Record = mode {
        if let Some(index) = answers
            .iter()
            .position(|answer| answer.get("failed").is_some())
        {
            return Err(format!(
                "not recorded, since step {} failed: {}",
                index + 1,
                answers[index]
            )
            .into());
        }
        if let Some(difference) = first_difference(case, &answers, &play(&server, case)) {
            return Err(
                format!("not recorded, since a second play differs at {difference}").into(),
            );
        }
        return Ok(file.record(case, answers)?);
    }
    let recorded = file
        .answers(case)
        .ok_or("no answers are recorded: see tests/api-cases/README.md")?;
    match first_difference(case, &recorded, &answers) {
        None => Ok(()),
        Some(difference) => Err(format!("{}\n{difference}", case.why).into()),
    }
}

/// The masks must not hide so much that different behaviour looks alike.
fn a_changed_answer_is_noticed() -> Result<(), Failed> {
    let patching = |value: &str| {
        let path = "/api/v1/namespaces/$ns/configmaps";
        let steps = vec![
            serde_json::json!({"post": path, "body": {"metadata": {"name": "a"}, "data": {"k": "same"}}}),
            serde_json::json!({"patch": format!("{path}/a"), "body": {"data": {"k": value}}, "pick": ["metadata"]}),
        ];
        Case {
            steps,
            ..Case::default()
        }
    };
    let server = Server::fake(Controllers::None);
    let idle = patching("same");
    let changing = patching("other");
    let expected = play(&server, &idle);
    assert_eq!(
        first_difference(&idle, &expected, &play(&server, &idle)),
        None
    );
    let difference =
        first_difference(&idle, &expected, &play(&server, &changing)).unwrap_or_default();
    assert!(
        difference.starts_with("step 2") && difference.contains("<rv2>"),
        "{difference}"
    );
    Ok(())
}
