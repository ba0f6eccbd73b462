//! Writes the scenarios of a sample from what the operator is seen to do with it.
//!
//! Each scenario has passed once before it is written.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;
use understudy_apiserver::internal::json::{items, meta, text};
use understudy_harness::{
    Harness,
    internal::{
        options::{Options, SnapshotMode},
        outcome::{Actor, FailureKind, Outcome, Verdict},
        report::counted,
        scenario::{Kinds, Problem, Scenario},
        suite,
    },
};

use super::{Account, Setup, interrupt, samples::Sample, scalar};

/// How many samples of one kind get scenarios, unless they are official, and how many are tried.
const MOST_SAMPLES: usize = 2;
const MOST_TRIES: usize = 8;
const MOST_CHILDREN: usize = 12;
/// How long the operator is watched, and how long the scenarios then give it.
const WATCHED: &str = "  - advance: 30s\n";
const WITHIN: &str = "    within: 1m\n";

/// Why the operator cannot be watched, if it does not start.
pub fn obstacle(setup: &Setup) -> Option<String> {
    let writer = Writer::new(setup, true);
    let started = writer.play("  - absent: configmap/no-such-thing\n");
    started.err().map(|why| format!("it did not start: {why}"))
}

pub struct Writer<'a> {
    definitions: &'a [Value],
    harness: Harness,
    options: Options,
    has_operator: bool,
    /// The one namespace that the operator watches, if it does not watch all.
    namespace: Option<String>,
}

/// Objects that the operator made: one by name, or all whose names fit one pattern.
struct Child {
    target: String,
    uids: Vec<String>,
    is_generated: bool,
}

impl<'a> Writer<'a> {
    pub fn new(setup: &'a Setup, has_operator: bool) -> Self {
        let mut options = Options::default();
        options.snapshots = SnapshotMode::Skip;
        options.time = setup.project.time;
        let unconverted = setup.definitions.iter().cloned().map(|mut crd| {
            crd["spec"]["conversion"] = Value::Null;
            crd
        });
        Self {
            harness: if has_operator {
                setup.harness.clone()
            } else {
                Harness::without_operator().crds(unconverted)
            },
            definitions: &setup.definitions,
            options,
            has_operator,
            namespace: setup.watched_namespace.clone(),
        }
    }

    /// Writes the scenarios of the first usable samples of one kind.
    pub fn write(
        &self,
        samples: &[Sample],
        is_the_only_kind: bool,
        folder: &Path,
        account: &mut Account,
    ) -> Result<(), Problem> {
        let mut used = 0;
        let mut known = BTreeSet::new();
        let (mut unused, mut ignored) = (Vec::new(), Vec::new());
        for (index, sample) in samples.iter().enumerate() {
            if (used >= MOST_SAMPLES || index >= MOST_TRIES) && !sample.is_official() {
                unused.push(sample);
                continue;
            }
            let watched = self.watch(sample);
            let work = watched.as_ref().ok().map(work);
            // Exploration plays the operator's start again for each scenario, so each must add work.
            if let Some(work) = work.as_ref().filter(|_| !sample.is_official()) {
                if known.contains(work) {
                    unused.push(sample);
                    continue;
                } else if work.is_empty() && self.has_operator && !is_the_only_kind {
                    ignored.push(sample);
                    continue;
                }
            }
            let stories = match watched.and_then(|watched| self.stories(sample, &watched, account))
            {
                Ok(stories) => stories,
                Err(why) => {
                    account.doubt(format!("{} has no scenario: {why}", sample.path.display()));
                    continue;
                }
            };
            if self.has_operator && work.as_ref().is_some_and(BTreeSet::is_empty) {
                account.doubt(format!(
                    "the operator writes nothing for {}, so its scenarios check little; does it watch that namespace?",
                    sample.path.display()
                ));
            }
            known.extend(work);
            let folder = folder.join(folder_name(sample, &mut account.folders));
            let apply = apply(&way_from(&folder, &sample.path));
            for (file, description, steps) in stories {
                let text = self.scenario(&description, &format!("{apply}{steps}"))
                    + &self.allowances(sample, &steps);
                account.write(&folder.join(file), &text)?;
            }
            // A scaffold's sample is often left empty, and then says little of the operator.
            let spec = sample.resources[0]["spec"].as_object();
            let is_enough = sample.is_official() && spec.is_some_and(|spec| !spec.is_empty());
            used += if is_enough { MOST_SAMPLES } else { 1 };
        }
        if let [next, rest @ ..] = &ignored[..] {
            let kind = text(&next.resources[0]["kind"]);
            let these = counted(rest.len() + 1, "sample");
            account.doubt(format!(
                "the operator does nothing for {these} of {kind}, such as {}, so there is no scenario",
                next.path.display()
            ));
        }
        if let [next, rest @ ..] = &unused[..] {
            let kind = text(&next.resources[0]["kind"]);
            let more = counted(rest.len() + 1, "more sample");
            account.doubt(format!(
                "there is no scenario for {more} of {kind}, such as {}",
                next.path.display()
            ));
        }
        Ok(())
    }

    /// Applies a sample, and lets the operator work.
    fn watch(&self, sample: &Sample) -> Result<Outcome, String> {
        let targets = self.targets(sample);
        let exists = String::from_iter(targets.iter().map(|target| step("expect", target)));
        self.play_on(sample, &format!("{WATCHED}{exists}"))
    }

    fn play_on(&self, sample: &Sample, steps: &str) -> Result<Outcome, String> {
        self.play(&after_applying(sample, steps))
    }

    /// The `explore` key for the fields that differ between two runs of some steps, if any do.
    fn allowances(&self, sample: &Sample, steps: &str) -> String {
        let scenario = self.load(&after_applying(sample, steps)).ok();
        let scenario = scenario.filter(|_| self.has_operator);
        let items = scenario.map(|scenario| self.harness.allowances(&scenario, &self.options));
        end_if_interrupted();
        match items.unwrap_or_default().join("\n    - ") {
            items if items.is_empty() => items,
            items => format!("explore:\n  allow:\n    - {items}\n"),
        }
    }

    fn targets(&self, sample: &Sample) -> Vec<String> {
        let resources = sample.resources.iter();
        resources
            .map(|one| self.target(one, meta(one, "name")))
            .collect()
    }

    /// The file name, the description and the steps after `apply` of each scenario.
    fn stories(
        &self,
        sample: &Sample,
        watched: &Outcome,
        account: &mut Account,
    ) -> Result<Vec<(&str, String, String)>, String> {
        let play = |steps: &str| self.play_on(sample, steps);
        let targets = self.targets(sample);
        let subject = targets.join(" and ");
        let objects = survivors(watched);
        let children = self.children(watched, &objects);

        let mut created: String = children.iter().map(Child::exists).collect();
        for (resource, target) in sample.resources.iter().zip(&targets) {
            let is_it = |one: &&Arc<Value>| self.target(one, meta(one, "name")) == *target;
            let stored = objects.values().find(is_it).map_or(resource, |one| one);
            created += &format!(
                "{}{}{WITHIN}",
                step("expect", target),
                status(&stored["status"])
            );
        }
        play(&created)?;
        let description = format!("The operator sets up {subject}.");
        let mut stories = vec![("create.yaml", description, created.clone())];

        let mut repaired = created.clone();
        let mut lost = Vec::new();
        let repairs = children.iter().zip(1..);
        let all = String::from_iter(repairs.map(|(child, number)| child.comes_back(number)));
        let one_by_one: &[Child] = if children.len() > 1 && play(&format!("{created}{all}")).is_ok()
        {
            repaired += &all;
            &[]
        } else {
            &children[..]
        };
        for (index, child) in one_by_one.iter().enumerate() {
            let longer = format!("{repaired}{}", child.comes_back(index + 1));
            match play(&longer) {
                Ok(_) => repaired = longer,
                Err(_) => lost.push(child.target.as_str()),
            }
        }
        if repaired != created {
            let description =
                format!("What the operator made for {subject} comes back when it is deleted.");
            stories.push(("repair.yaml", description, repaired));
        }
        if !lost.is_empty() {
            let lost = lost.join(", ");
            account.doubt(format!("of {subject}, these do not come back when deleted, so no scenario expects it: {lost}"));
        }

        let mut deleted = created;
        deleted.extend(targets.iter().map(|target| step("delete", target)));
        deleted.extend(targets.iter().map(|target| step("absent", target) + WITHIN));
        match play(&format!("{deleted}{WATCHED}")) {
            Ok(outcome) => {
                let left = survivors(&outcome);
                let gone = children.iter().filter(|child| {
                    let is_of = |one: &Arc<Value>| self.child_target(one).0 == child.target;
                    !left.values().any(is_of)
                });
                deleted.extend(gone.map(Child::is_gone));
                stories.push((
                    "delete.yaml",
                    format!("Deleting {subject} cleans up."),
                    deleted,
                ));
            }
            Err(why) => account.doubt(format!("no scenario deletes {subject}: {why}")),
        }
        Ok(stories)
    }

    /// What the operator made during the steps, and that is still there.
    fn children(&self, outcome: &Outcome, alive: &BTreeMap<&str, Arc<Value>>) -> Vec<Child> {
        let made = outcome.timeline.iter().filter(|entry| {
            self.has_operator
                && entry.actor == Actor::Operator
                && entry.step.is_some()
                && entry.old.is_none()
        });
        let mut children = BTreeMap::new();
        for object in made.filter_map(|entry| alive.get(meta(entry.new.as_ref()?, "uid"))) {
            if !["Event", "Lease", "Namespace"].contains(&text(&object["kind"])) {
                let (target, is_generated) = self.child_target(object);
                let child = children.entry(target.clone()).or_insert(Child {
                    target,
                    uids: Vec::new(),
                    is_generated,
                });
                child.uids.push(meta(object, "uid").to_owned());
            }
        }
        of_each_kind_in_turn(children.into_values().collect())
    }

    /// The target of a child in any run, and whether that is a pattern.
    fn child_target(&self, object: &Value) -> (String, bool) {
        let name = meta(object, "name");
        let pattern = match meta(object, "generateName") {
            "" => without_uid(name),
            start => Some(format!("{start}*")),
        };
        let target = self.target(object, pattern.as_deref().unwrap_or(name));
        (target, pattern.is_some())
    }

    fn target(&self, object: &Value, name: &str) -> String {
        let mut kind = text(&object["kind"]).to_lowercase();
        let group = text(&object["apiVersion"])
            .split('/')
            .next()
            .unwrap_or_default();
        let namesakes = self.definitions.iter().map(|crd| &crd["spec"]);
        let namesakes: Vec<_> = namesakes
            .filter(|crd| crd["names"]["kind"] == object["kind"])
            .collect();
        let own = namesakes.iter().find(|crd| crd["group"] == group);
        if own.is_some() && (namesakes.len() > 1 || Kinds::default().resolve(&kind).is_some()) {
            kind = format!("{kind}.{group}");
        }
        let home = self.namespace.as_deref().unwrap_or("default");
        match meta(object, "namespace") {
            _ if own.is_some_and(|crd| crd["scope"] == "Cluster") => format!("{kind}/{name}"),
            namespace if namespace.is_empty() || namespace == home => format!("{kind}/{name}"),
            namespace => format!("{namespace}/{kind}/{name}"),
        }
    }

    fn scenario(&self, description: &str, steps: &str) -> String {
        let namespace = self.namespace.as_deref().map(scalar);
        let namespace = namespace.map_or(String::new(), |name| format!("namespace: {name}\n"));
        format!(
            "description: {}\n{namespace}steps:\n{steps}",
            scalar(description)
        )
    }

    fn load(&self, steps: &str) -> Result<Arc<Scenario>, String> {
        let file = tempfile::Builder::new().suffix(".yaml").tempfile();
        let file = file.map_err(|error| error.to_string())?;
        std::fs::write(&file, self.scenario("A trial.", steps))
            .map_err(|error| error.to_string())?;
        let scenario = self.harness.loader().load(file.path());
        scenario.map_err(|problems| {
            let first = problems.0.into_iter().next();
            first.map(|problem| problem.message).unwrap_or_default()
        })
    }

    /// Runs some steps. The error says why they did not pass.
    fn play(&self, steps: &str) -> Result<Outcome, String> {
        let outcome = self.harness.run(&self.load(steps)?, &self.options);
        end_if_interrupted();
        match &outcome.verdict {
            Verdict::Passed => Ok(outcome),
            Verdict::Skipped(why) => Err(why.clone()),
            Verdict::Failed(failure) | Verdict::Refused(failure) => {
                let has_died = failure.kind == FailureKind::Died;
                let last = outcome.logs.iter().rev().take(if has_died { 3 } else { 0 });
                let last: Vec<_> = last.rev().map(|(_, line)| format!("\n| {line}")).collect();
                let help = failure.help.iter().filter(|_| failure.step.is_none());
                let help: String = help.map(|help| format!("; {help}")).collect();
                Err(format!("{}{help}{}", failure.message, last.concat()))
            }
        }
    }
}

impl Child {
    fn exists(&self) -> String {
        format!(
            "{}{}{WITHIN}",
            step("expect", &self.target),
            self.count(self.uids.len())
        )
    }

    fn is_gone(&self) -> String {
        let key = if self.is_generated {
            "expect"
        } else {
            "absent"
        };
        format!("{}{}{WITHIN}", step(key, &self.target), self.count(0))
    }

    /// The steps that delete the child, and expect another in its place.
    fn comes_back(&self, number: usize) -> String {
        let is_new = if self.is_generated {
            format!("lost{number}.all(lost, lost.metadata.uid != self.metadata.uid)")
        } else {
            format!("self.metadata.uid != lost{number}.metadata.uid")
        };
        let [remember, delete, expect] =
            ["remember", "delete", "expect"].map(|key| step(key, &self.target));
        let count = self.count(self.uids.len());
        format!(
            "{remember}    as: lost{number}\n{delete}{expect}{count}    cel: {is_new}\n{WITHIN}"
        )
    }

    fn count(&self, count: usize) -> String {
        if self.is_generated {
            format!("    count: {count}\n")
        } else {
            String::new()
        }
    }
}

fn end_if_interrupted() {
    if interrupt::exit_code().is_some() {
        suite::shut_down();
        interrupt::exit();
    }
}

/// The pattern for a name that holds a uid, since the object of that uid may be made again.
fn without_uid(name: &str) -> Option<String> {
    const LENGTH: usize = 36;
    let is_uid = |window: &[u8]| {
        window.iter().enumerate().all(|(index, byte)| match index {
            8 | 13 | 18 | 23 => *byte == b'-',
            _ => byte.is_ascii_hexdigit(),
        })
    };
    let start = name.as_bytes().windows(LENGTH).position(is_uid)?;
    Some(format!("{}*{}", &name[..start], &name[start + LENGTH..]))
}

/// A name for a sample's folder that is not yet `taken`, and that does not hide its scenarios.
fn folder_name(sample: &Sample, taken: &mut BTreeSet<String>) -> String {
    let stem = sample
        .path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let kind = text(&sample.resources[0]["kind"]).to_lowercase();
    let numbered = (2..).map(|number| format!("{kind}-{stem}-{number}"));
    let mut names = [stem.to_string(), format!("{kind}-{stem}")]
        .into_iter()
        .chain(numbered);
    let is_free = |name: &String| {
        let is_special =
            name.starts_with('_') || ["fixtures", "snapshots", "replays"].contains(&name.as_str());
        !is_special && taken.insert(name.clone())
    };
    names.find(is_free).unwrap_or(kind.clone())
}

fn step(key: &str, value: &str) -> String {
    format!("  - {key}: {}\n", scalar(&value.replace("${", "$${")))
}

fn apply(path: &Path) -> String {
    step("apply", &path.to_string_lossy())
}

/// The steps of a trial, which lies in another folder than the sample.
fn after_applying(sample: &Sample, steps: &str) -> String {
    let path = std::path::absolute(&sample.path).unwrap_or(sample.path.clone());
    apply(&path) + steps
}

/// The path of `file` from `folder`, both of which are given from the current folder.
fn way_from(folder: &Path, file: &Path) -> PathBuf {
    let is_below = |part: Component<'_>| matches!(part, Component::Normal(_));
    if folder.components().all(is_below) {
        let up: PathBuf = folder.components().map(|_| "..").collect();
        up.join(file)
    } else {
        std::path::absolute(file).unwrap_or(file.to_owned())
    }
}

/// The kinds that the operator wrote during the steps of a run.
fn work(outcome: &Outcome) -> BTreeSet<String> {
    let entries = outcome.timeline.iter();
    let own = entries.filter(|entry| entry.actor == Actor::Operator && entry.step.is_some());
    let written = own.filter_map(|entry| entry.new.as_ref().or(entry.old.as_ref()));
    let kinds = written.map(|object| text(&object["kind"]).to_owned());
    kinds.filter(|kind| kind != "Lease").collect()
}

/// The objects that were written during a run and are there at its end, by uid.
fn survivors(outcome: &Outcome) -> BTreeMap<&str, Arc<Value>> {
    let mut objects = BTreeMap::new();
    for entry in &outcome.timeline {
        match (&entry.old, &entry.new) {
            (_, Some(new)) => objects.insert(meta(new, "uid"), new.clone()),
            (Some(old), None) => objects.remove(meta(old, "uid")),
            (None, None) => None,
        };
    }
    objects
}

/// The `to` for the parts of a status that say how its object is doing.
fn status(status: &Value) -> String {
    let is_word = |value: &Value| {
        let word = text(value);
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || " ./_-".contains(c))
    };
    let fields = status.as_object().into_iter().flatten();
    let mut lines: String = fields
        .filter(|(key, value)| {
            let says_how = ["phase", "state", "status"].contains(&key.as_str()) && is_word(value);
            says_how || (value.is_boolean() && key.chars().all(char::is_alphanumeric))
        })
        .map(|(key, value)| {
            let value = value.as_str().map_or(value.to_string(), scalar);
            format!("        {}: {value}\n", scalar(key))
        })
        .collect();
    let conditions = items(&status["conditions"]).iter();
    let conditions: String = conditions
        .filter(|condition| is_word(&condition["type"]) && condition["status"] == "True")
        .map(|condition| {
            let name = scalar(text(&condition["type"]));
            format!("          - {{type: {name}, status: \"True\"}}\n")
        })
        .collect();
    if !conditions.is_empty() {
        lines += &format!("        conditions:\n{conditions}");
    }
    if lines.is_empty() {
        lines
    } else {
        format!("    to:\n      status:\n{lines}")
    }
}

/// At most [`MOST_CHILDREN`] of `children`, which are sorted by target, so that many of one kind do
/// not crowd out the other kinds.
fn of_each_kind_in_turn(children: Vec<Child>) -> Vec<Child> {
    let mut counts = BTreeMap::<String, usize>::new();
    let rank = |child: Child| {
        let kind = child.target.rsplit('/').nth(1).unwrap_or(&child.target);
        let count = counts.entry(kind.to_owned()).or_default();
        *count += 1;
        (*count, child)
    };
    let mut ranked: Vec<_> = children.into_iter().map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.truncate(MOST_CHILDREN);
    ranked.sort_by(|(_, one), (_, other)| one.target.cmp(&other.target));
    ranked.into_iter().map(|(_, child)| child).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_children_of_one_kind_leave_room_for_the_others() {
        let maps = (10..30).map(|number| format!("configmap/c{number}"));
        let targets = maps.chain(["other/service/s".into(), "statefulset/s".into()]);
        let child = |target| Child {
            target,
            uids: Vec::new(),
            is_generated: false,
        };
        let chosen = of_each_kind_in_turn(targets.map(child).collect());
        let targets: Vec<_> = chosen.iter().map(|child| child.target.as_str()).collect();
        assert_eq!(
            targets[MOST_CHILDREN - 3..],
            ["configmap/c19", "other/service/s", "statefulset/s"]
        );
    }
}
