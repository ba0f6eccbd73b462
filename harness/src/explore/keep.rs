//! Turns a finding into changes to its scenario, after which a plain run fails in the same way.
//!
//! The faults come from the [transcript](super::transcript) of the plan. A plan also has more time
//! than its scenario gives, ignores what retries change, and compares its end with that of the run
//! without faults. So the changed scenario is played, and changed further until it fails alike.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    baseline::survives_faults,
    judge::Signature,
    quiet,
    transcript::{Inline, Insertion, as_pattern},
};
use crate::{
    job::Job,
    model::{
        json::{items, meta, qualified, text},
        outcome::{EntryKind, Failure, FailureKind, Mismatch, Outcome, Verdict},
    },
    play::play,
    scenario::{Action, Scenario, Step},
};

/// How often one set of checks is played before it is given up.
const MOST_TRIES: usize = 8;

/// How many differences of an end state are tried as checks.
const MOST_CHECKS: usize = 3;

/// What is added after the last step, or under `never`, to notice a failure.
#[derive(Clone, Default)]
struct Ending {
    steps: Vec<String>,
    never: Option<String>,
    /// Whether it holds a check of its own, which is what must then fail.
    checks: bool,
}

/// Changes to a scenario.
#[derive(Clone, Default)]
struct Edits {
    faults: Vec<Insertion>,
    ending: Ending,
    /// The indexes of the expectations that get the time to recover.
    patient: BTreeSet<usize>,
    /// The indexes of the expectations that faults make untrue.
    removed: BTreeSet<usize>,
}

/// The lines of YAML to add to the scenario, with comments that say where, and what else to change.
/// `found` is the run of the plan.
pub(super) fn instructions(job: &Job, faults: Vec<Insertion>, found: &Outcome) -> Vec<String> {
    let Some(failure) = found.verdict.failure().filter(|_| !faults.is_empty()) else {
        return Vec::new();
    };
    let keeper = Keeper {
        job: quiet(job, false),
        failure,
    };
    let mut edits = Edits {
        faults,
        ..Edits::default()
    };
    if matches!(failure.kind, FailureKind::Expectation | FailureKind::Cel) {
        let step = failure.step.filter(|&index| keeper.is_hasty(index));
        edits.patient.extend(step);
    }
    let mut doubt = None;
    for ending in keeper.endings(found) {
        let mut tried = Edits {
            ending,
            ..edits.clone()
        };
        match keeper.adjust(&mut tried) {
            Ok(()) => return keeper.words(&tried),
            Err(why) => doubt = doubt.or(why),
        }
    }
    let mut lines = keeper.words(&edits);
    lines.push(match doubt {
        Some(why) => format!("# this is not enough, since a plain run then ends otherwise: {why}"),
        None => "# this is not enough: add a step that notices the failure above".to_owned(),
    });
    lines
}

struct Keeper<'a> {
    job: Arc<Job>,
    failure: &'a Failure,
}

impl Keeper<'_> {
    /// Whether a step is an expectation that leaves less time than a plan does.
    fn is_hasty(&self, index: usize) -> bool {
        let action = &self.job.scenario.steps[index].action;
        matches!(action, Action::Expect(expect) if expect.within < self.job.timing().recovery)
    }

    /// Plays and extends `edits` until they fail as the plan did. The error says how the run ended
    /// instead, unless it passed.
    fn adjust(&self, edits: &mut Edits) -> Result<(), Option<String>> {
        let steps = &self.job.scenario.steps;
        let mut ended = String::new();
        for _ in 0..MOST_TRIES {
            let failure = match self.play(edits)?.verdict {
                Verdict::Passed => return Err(None),
                Verdict::Skipped(why) => return Err(Some(why)),
                Verdict::Failed(failure) | Verdict::Refused(failure) => failure,
            };
            if edits.ending.checks && self.is_of_the_ending(edits, &failure) {
                // A check that fails without the faults as well says nothing about them.
                let sound = Edits {
                    ending: edits.ending.clone(),
                    ..Edits::default()
                };
                return matches!(self.play(&sound)?.verdict, Verdict::Passed)
                    .then_some(())
                    .ok_or(None);
            } else if Signature::of(&failure) == Signature::of(self.failure) {
                return Ok(());
            }
            ended = failure.message;
            let is_miss = matches!(failure.kind, FailureKind::Expectation | FailureKind::Cel);
            let index = failure.step.filter(|_| is_miss);
            let Some(index) = index.and_then(|index| self.origins(edits)[index]) else {
                break;
            };
            let is_changed = match &steps[index].action {
                Action::Expect(expect) if !survives_faults(&expect.condition) => {
                    edits.removed.insert(index)
                }
                _ => self.is_hasty(index) && edits.patient.insert(index),
            };
            if !is_changed {
                break;
            }
        }
        Err(Some(ended))
    }

    fn is_of_the_ending(&self, edits: &Edits, failure: &Failure) -> bool {
        let Ending { steps, never, .. } = &edits.ending;
        steps
            .iter()
            .chain(never)
            .any(|it| it == failure.at.file_text())
    }

    /// For each step of the changed scenario, its index in the original, if it has one.
    fn origins(&self, edits: &Edits) -> Vec<Option<usize>> {
        let layout = self.layout(edits);
        layout.into_iter().map(Result::ok).collect()
    }

    /// The steps of the changed scenario: the index of an original one, or the text of a new one.
    fn layout<'e>(&self, edits: &'e Edits) -> Vec<Result<usize, &'e str>> {
        let count = self.job.scenario.steps.len();
        let mut layout = Vec::new();
        for index in 0..=count {
            layout.extend(edits.added_before(index, count).map(Err));
            if index < count && !edits.removed.contains(&index) {
                layout.push(Ok(index));
            }
        }
        layout
    }

    fn play(&self, edits: &Edits) -> Result<Outcome, Option<String>> {
        let original = &self.job.scenario;
        let step = |place: Result<usize, &str>| match place {
            Ok(index) => {
                let mut step = original.steps[index].clone();
                if edits.patient.contains(&index) {
                    step.set_within(self.job.timing().recovery);
                }
                Ok(step)
            }
            Err(text) => original.read_step(text),
        };
        let unreadable = |problem: crate::scenario::Problem| Some(problem.message);
        let mut scenario = Scenario::clone(original);
        let steps: Result<_, _> = self.layout(edits).into_iter().map(step).collect();
        scenario.steps = steps.map_err(unreadable)?;
        if let Some(rule) = &edits.ending.never {
            scenario
                .never
                .push(original.read_rule(rule).map_err(unreadable)?);
        }
        let job = Job {
            scenario: Arc::new(scenario),
            ..self.job.without_shortcuts()
        };
        Ok(play(&Arc::new(job)))
    }

    /// The endings that may notice the failure, the simplest first.
    fn endings(&self, found: &Outcome) -> Vec<Ending> {
        let timing = self.job.timing();
        let last_step = found.timeline.iter().rfind(|it| it.kind == EntryKind::Step);
        let sequel = found
            .elapsed
            .saturating_sub(last_step.map_or(Duration::ZERO, |it| it.at));
        let sequel = words_for(sequel.max(timing.aftermath) + Duration::from_secs(1));
        let advance = |time: &str| Inline::default().raw("advance", time).to_string();
        let ending = |steps, never, checks| Ending {
            steps,
            never,
            checks,
        };
        let title = self.failure.object.as_deref().unwrap_or_default();
        let mismatches = self.failure.mismatches.iter().take(MOST_CHECKS);
        match self.failure.kind {
            FailureKind::Deletion => {
                let mut rule = deletion_of(title);
                let mut step = Inline::default();
                step.raw("expect", "requests").raw("when", &rule);
                step.raw("count", 0).raw("for", &sequel);
                rule.text("cel", "old != null && !has(old.metadata.deletionTimestamp)");
                for usual in mismatches.filter(|it| it.expected != "0") {
                    rule.raw("skip", &usual.expected);
                }
                vec![
                    ending(vec![step.to_string()], None, true),
                    ending(vec![advance(&sequel)], Some(rule.to_string()), true),
                ]
            }
            FailureKind::EndState => {
                let Ok(sound) = self.play(&Edits::default()) else {
                    return Vec::new();
                };
                let keys = dotted_keys([&sound, found]);
                let checked = |mut step: Inline| {
                    let step = step.raw("within", words_for(timing.recovery)).to_string();
                    ending(
                        vec![advance(&words_for(timing.aftermath)), step],
                        None,
                        true,
                    )
                };
                mismatches
                    .filter_map(|mismatch| expectation_for(title, mismatch, &keys))
                    .chain(self.counts_that_differ(&sound, found))
                    .map(checked)
                    .collect()
            }
            _ => vec![
                Ending::default(),
                ending(vec![advance(&sequel)], None, false),
            ],
        }
    }

    /// Steps that expect as many objects as a run without faults ends with, where `found` ends with
    /// another number. They notice objects whose names are drawn at random.
    fn counts_that_differ(&self, sound: &Outcome, found: &Outcome) -> Vec<Inline> {
        let [sound, found] = [sound, found].map(|run| census(run, &self.job.scenario.namespace));
        let kinds: BTreeSet<_> = sound.keys().chain(found.keys()).collect();
        let step = |kind: &String| {
            let mut step = Inline::default();
            step.text("expect", kind)
                .raw("count", sound.get(kind).unwrap_or(&0));
            step
        };
        let differing = kinds
            .into_iter()
            .filter(|kind| sound.get(*kind) != found.get(*kind));
        differing.take(MOST_CHECKS).map(step).collect()
    }

    fn words(&self, edits: &Edits) -> Vec<String> {
        let steps = &self.job.scenario.steps;
        let place = |step: &Step| {
            format!(
                "the step at {}:{}",
                step.at.path().display(),
                step.at.line()
            )
        };
        let case = self.job.scenario.case.iter();
        let only = |name| format!("# in a copy that keeps only the case `{name}`:");
        let mut lines: Vec<_> = case.map(|case| only(&case.name)).collect();
        for index in 0..=steps.len() {
            let step = steps.get(index);
            let mut added = edits.added_before(index, steps.len()).peekable();
            if added.peek().is_some() {
                lines.push(step.map_or_else(
                    || "# after the last step, add".to_owned(),
                    |step| format!("# before {}, add", place(step)),
                ));
                lines.extend(added.map(|step| format!("- {step}")));
            }
            match step.map(place) {
                Some(place) if edits.removed.contains(&index) => {
                    lines.push(format!(
                        "# remove {place}, since faults change what it counts"
                    ));
                }
                Some(place) if edits.patient.contains(&index) => {
                    let within = words_for(self.job.timing().recovery);
                    lines.push(format!(
                        "# give {place} time to recover: `within: {within}`"
                    ));
                }
                _ => {}
            }
        }
        if let Some(rule) = &edits.ending.never {
            lines.extend(["# under `never`, add".to_owned(), format!("- {rule}")]);
        }
        lines
    }
}

impl Edits {
    /// The new steps before the one with this index, in a scenario of `count` steps.
    fn added_before(&self, index: usize, count: usize) -> impl Iterator<Item = &str> {
        let faults = self.faults.iter().filter(move |it| it.before == index);
        let ending = self.ending.steps.iter().filter(move |_| index == count);
        faults.map(|it| &it.step).chain(ending).map(String::as_str)
    }
}

/// How many objects a run ends with, by `kind` or `namespace/kind`. Events do not count.
fn census(run: &Outcome, home: &str) -> BTreeMap<String, usize> {
    let mut living = BTreeMap::new();
    for entry in &run.timeline {
        match (&entry.old, &entry.new) {
            (_, Some(new)) if new["kind"] != "Event" => living.insert(meta(new, "uid"), new),
            (Some(old), None) => living.remove(meta(old, "uid")),
            _ => None,
        };
    }
    let mut counts = BTreeMap::new();
    for object in living.into_values() {
        let kind = text(&object["kind"]).to_lowercase();
        let target = qualified(&kind, meta(object, "namespace"), "", home);
        *counts.entry(target).or_default() += 1;
    }
    counts
}

/// A duration in whole seconds or minutes.
fn words_for(duration: Duration) -> String {
    match duration.as_secs().max(1) {
        seconds if seconds % 60 == 0 => format!("{}m", seconds / 60),
        seconds => format!("{seconds}s"),
    }
}

/// The rule for the deletion of an object with this title.
fn deletion_of(title: &str) -> Inline {
    let title = as_pattern(title);
    let mut rule = Inline::default();
    rule.raw("verb", "delete");
    let parts: Vec<_> = title.split('/').collect();
    let keys = &["namespace", "resource", "name"][3 - parts.len().min(3)..];
    for (key, part) in keys.iter().zip(parts) {
        rule.text(key, part);
    }
    rule
}

/// The step that expects what the run without faults has, where a plan's end differs from it.
fn expectation_for(title: &str, mismatch: &Mismatch, keys: &BTreeSet<&str>) -> Option<Inline> {
    let path = mismatch.path.strip_prefix(title)?.trim_start();
    let (subject, cluster) = title.split_once(" in ").unzip();
    let subject = as_pattern(subject.unwrap_or(title).trim_start_matches("stand-in "));
    let mut step = Inline::default();
    match (path, mismatch.expected.as_str()) {
        ("", "absent") => step.text("absent", &subject),
        ("", _) => step.text("expect", &subject),
        (_, expected) => {
            let value = if expected == "unset" {
                Value::Null
            } else {
                without_masks(expected.parse().ok()?)?
            };
            let to = nested(path, value, keys).to_string().replace("${", "$${");
            step.text("expect", &subject).raw("to", to)
        }
    };
    if let Some(cluster) = cluster {
        step.text("in", cluster);
    }
    Some(step)
}

/// A value without its masked texts, such as `<time>`, which no object has.
fn without_masks(value: Value) -> Option<Value> {
    let field = |(key, value)| Some((key, without_masks(value)?));
    Some(match value {
        Value::String(text) if as_pattern(&text) != text => return None,
        Value::Array(items) => items.into_iter().filter_map(without_masks).collect(),
        Value::Object(fields) => Value::Object(fields.into_iter().filter_map(field).collect()),
        other => other,
    })
}

/// The keys with a dot in any object of some runs.
fn dotted_keys(runs: [&Outcome; 2]) -> BTreeSet<&str> {
    let entries = runs.into_iter().flat_map(|run| &run.timeline);
    let mut values: Vec<_> = entries.filter_map(|entry| entry.new.as_deref()).collect();
    let mut keys = BTreeSet::new();
    while let Some(value) = values.pop() {
        values.extend(items(value));
        for (key, field) in value.as_object().into_iter().flatten() {
            keys.extend(key.contains('.').then_some(key.as_str()));
            values.push(field);
        }
    }
    keys
}

/// The partial object that has `value` at a dotted path, in which each of `keys` is one part.
fn nested(path: &str, value: Value, keys: &BTreeSet<&str>) -> Value {
    let mut ends = path
        .match_indices(['.', '['])
        .map(|(at, _)| at)
        .chain([path.len()]);
    let first = ends.next().unwrap_or_default();
    let end = ends.rfind(|&end| keys.contains(&path[..end]));
    let (key, rest) = path.split_at(end.unwrap_or(first));
    let (indexes, inner) = match rest.split_once('.') {
        Some((indexes, rest)) => (indexes, nested(rest, value, keys)),
        None => (rest, value),
    };
    json!({ key: indexes.matches(']').fold(inner, |item, _| json!([item])) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masked_texts_are_not_expected() {
        let conditions = json!([{"lastTransitionTime": "<time>", "status": "True"}, "on <node>"]);
        assert_eq!(without_masks(conditions), Some(json!([{"status": "True"}])));
    }

    #[test]
    fn a_key_with_dots_stays_whole() {
        let keys = ["nvidia.com/gpu", "a.b"].into();
        assert_eq!(
            nested("a.b[0][1].limits.nvidia.com/gpu", 1.into(), &keys),
            json!({"a.b": [[{"limits": {"nvidia.com/gpu": 1}}]]})
        );
    }
}
