//! Random request sequences, played on the fake and on a real server.
//!
//! | Variable | Effect |
//! |---|---|
//! | `SEQUENCES` | the seeds to play: `500` for the first 500, or `500..600` |
//! | `SEQUENCES_FAKE` | the kubeconfig of a running `mock-apiserver --controllers=none`, in place of one in process |
//! | `SEQUENCES_TEXTS=1` | messages and warnings must be equal too, not only codes, reasons, causes and objects |
//!
//! Each disagreement is shrunk and recorded as a case, in a file that can be moved into
//! `tests/api-cases/api`.

mod compare;
mod generate;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::ops::Range;
use std::path::Path;

use kube::config::Kubeconfig;
use libtest_mimic::Failed;
use parking_lot::Mutex;
use regex::Regex;
use serde_json::json;
use understudy_apiserver::Controllers;
use understudy_yaml as yaml;

use self::compare::{Pair, case};
use self::generate::{Vocabulary, sequence};
use crate::cases::{CaseFile, ROOT, Server, play};

/// Serving a definition takes the real server far longer than a sequence, so all sequences share
/// one.
const GROUP: &str = "sequences.example.com";
const WORKERS: usize = 4;
const SEEDS_WITHOUT_A_SERVER: u64 = 60;

fn vocabulary() -> Result<Vocabulary, Failed> {
    let text = fs::read_to_string(Path::new(ROOT).join("runner/sequences/subjects.yaml"))?;
    Ok(serde_json::from_value(
        yaml::parse(&text)?
            .first()
            .ok_or("subjects.yaml is empty")?
            .to_json(),
    )?)
}

fn with_definition(server: Server, vocabulary: &Vocabulary) -> Result<Server, Failed> {
    let crd = &vocabulary.crd;
    let version = json!({
        "name": "v1", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": crd["schema"]}, "subresources": crd["subresources"],
    });
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "spec": {"group": GROUP, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]},
    });
    let url = format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.{GROUP}?fieldManager=sequences"
    );
    let mut steps = [
        json!({"patch": url, "type": "apply", "body": definition}),
        json!({"get": format!("/apis/{GROUP}/v1/widgets")}),
    ];
    steps[0]["body"]["metadata"]["name"] = format!("widgets.{GROUP}").into();
    steps[1]["until"]["code"] = 200.into();
    match play(&server, &case(&steps)) {
        answers
            if answers
                .iter()
                .all(|answer| matches!(answer["code"].as_u64(), Some(200 | 201))) =>
        {
            Ok(server)
        }
        answers => {
            Err(format!("the definition of the sequences is not served: {answers:?}").into())
        }
    }
}

/// Needs no real server: every request is answered, and most sequences get far enough to mean
/// something.
pub fn the_fake_answers_every_sequence() -> Result<(), Failed> {
    let vocabulary = vocabulary()?;
    let fake = with_definition(Server::fake(Controllers::None), &vocabulary)?;
    let mut accepted = 0;
    let mut all = 0;
    for seed in 0..SEEDS_WITHOUT_A_SERVER {
        for answer in play(&fake, &case(&sequence(&vocabulary, seed))) {
            let code = answer["code"]
                .as_u64()
                .ok_or_else(|| format!("seed {seed}: {answer}"))?;
            accepted += usize::from(code < 300);
            all += 1;
        }
    }
    assert!(
        accepted * 3 > all && accepted < all,
        "{accepted} of {all} requests were accepted"
    );
    Ok(())
}

#[derive(Default)]
struct Findings {
    requests: usize,
    disagreeing: usize,
    /// Differed once and then agreed, as when the clock's second changes between two writes.
    unsteady: usize,
    /// How often each documented difference was met.
    known: BTreeMap<String, usize>,
    signatures: BTreeSet<String>,
    cases: String,
}

pub fn sequences_agree_with_a_real_server() -> Result<(), Failed> {
    let vocabulary = vocabulary()?;
    let seeds = seeds()?;
    let pending = Mutex::new(seeds.clone());
    let findings = Mutex::new(Findings::default());
    let pair = || -> Result<Pair, Failed> {
        let real = with_definition(Server::from_kubeconfig()?, &vocabulary)?;
        let fake = match std::env::var_os("SEQUENCES_FAKE") {
            Some(file) => Server::connect(Kubeconfig::read_from(file)?)?,
            None => Server::fake(Controllers::None),
        };
        let fake = with_definition(fake, &vocabulary)?;
        Ok(Pair {
            real,
            fake,
            texts: std::env::var_os("SEQUENCES_TEXTS").is_some_and(|value| value == "1"),
        })
    };
    let pairs: Vec<Pair> = (0..WORKERS).map(|_| pair()).collect::<Result<_, _>>()?;
    std::thread::scope(|scope| {
        for pair in &pairs {
            let seeds = std::iter::from_fn(|| pending.lock().next());
            scope.spawn(|| seeds.for_each(|seed| examine(pair, &vocabulary, seed, &findings)));
        }
    });
    let Findings {
        requests,
        disagreeing,
        unsteady,
        known,
        cases,
        ..
    } = findings.into_inner();
    println!(
        "{} sequences of {requests} requests: {disagreeing} disagree, {unsteady} agreed on a second play",
        seeds.count()
    );
    known
        .iter()
        .for_each(|(name, count)| println!("{count} met a documented difference: {name}"));
    if disagreeing == 0 {
        return Ok(());
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sequences");
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("generated.yaml"), cases)?;
    for file in CaseFile::all_in(&folder)? {
        file.cases
            .iter()
            .try_for_each(|case| file.record(case, play(&pairs[0].real, case)))?;
    }
    Err(format!(
        "the disagreements are recorded as cases in {}",
        folder.display()
    )
    .into())
}

fn seeds() -> Result<Range<u64>, Failed> {
    let given = std::env::var("SEQUENCES").unwrap_or_else(|_| "200".into());
    let (start, end) = given.split_once("..").unwrap_or(("0", &given));
    let seeds = start
        .parse()
        .ok()
        .zip(end.parse().ok())
        .map(|(start, end)| start..end);
    Ok(seeds.filter(|seeds| !seeds.is_empty()).ok_or(format!(
        "SEQUENCES is {given}, but must be a count or FROM..TO"
    ))?)
}

fn examine(pair: &Pair, vocabulary: &Vocabulary, seed: u64, findings: &Mutex<Findings>) {
    let steps = sequence(vocabulary, seed);
    findings.lock().requests += steps.len();
    if pair.disagreement(&steps).is_none() {
        return;
    }
    let Some(found) = pair.disagreement(&steps) else {
        findings.lock().unsteady += 1;
        return;
    };
    let signature = format!("{} {:?}", steps[0]["body"]["kind"], found.signature());
    if findings.lock().signatures.contains(&signature) {
        findings.lock().disagreeing += 1;
        return println!("seed {seed} is like an earlier one: {signature:.200}");
    }
    let (steps, found) = pair.shrink(steps, found);
    let mut text = format!(
        "- name: seed-{seed}\n  why: A generated sequence.\n  managedFields: true\n  steps:\n"
    );
    steps
        .iter()
        .for_each(|step| _ = writeln!(text, "    - {}", step.to_string().replace(GROUP, "$group")));
    found
        .places
        .iter()
        .for_each(|(place, values)| _ = writeln!(text, "  # {place}: {values}"));
    let matches =
        |pattern: &String| Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(&text));
    let mut findings = findings.lock();
    if let Some(known) = vocabulary
        .known
        .iter()
        .find(|known| known.patterns.iter().all(matches))
    {
        *findings.known.entry(known.name.clone()).or_default() += 1;
        return;
    }
    println!("{text}");
    if text.contains("$group") {
        text = text.replacen(
            "steps:\n",
            &format!("steps:\n    - {}\n", json!({"crd": vocabulary.crd})),
            1,
        );
    }
    findings.disagreeing += 1;
    findings.signatures.insert(signature);
    findings.cases += &text;
}
