//! Plays a scenario's `reactions`.
//!
//! Every change is observed, so an object that stops matching and matches again is met anew. A
//! reaction acts when the run is otherwise at rest, as a step does, and on one object at a time.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    Inspector, Script,
    cel::{Env, Source},
    writes::ObjectWrite,
};
use crate::{
    engine::{Engine, Flow},
    model::{
        json::{self, meta},
        memo,
        outcome::{Actor, Cause, EntryKind, Failure, FailureKind},
    },
    scenario::{Reaction, Scenario},
};

/// How often a reaction may act on one name within one step without time passing.
const LONGEST_BURST: usize = 200;

/// An object's namespace, name and uid.
type Key = [String; 3];

/// How far each of the scenario's reactions has come.
#[derive(Clone, Default)]
pub(super) struct Reactions {
    progress: Vec<Progress>,
    /// The time and the step of the last act.
    moment: (Duration, Option<usize>),
    /// How often each reaction has acted at that moment, by the object's title.
    burst: BTreeMap<(usize, String), usize>,
}

#[derive(Clone, Default)]
struct Progress {
    /// The objects that the reaction's target selects.
    objects: BTreeMap<Key, (Arc<Value>, State)>,
    /// The version of the target's kind at the last look.
    version: u64,
    /// What the reaction's CEL has read beside `self`, and the version of that.
    read: (Vec<Source>, u128),
    has_acted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unmatched,
    Due(Duration),
    /// The reaction has acted, and the object has matched ever since.
    Done,
}

impl Reactions {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            progress: vec![Progress::default(); scenario.reactions.len()],
            ..Self::default()
        }
    }

    /// Each act that is to come: its time, the reaction's index and the object's key.
    fn waiting(&self) -> impl Iterator<Item = (Duration, usize, &Key)> {
        self.progress
            .iter()
            .enumerate()
            .flat_map(|(index, progress)| {
                let objects = progress.objects.iter();
                objects.filter_map(move |(key, (_, state))| match state {
                    State::Due(due) => Some((*due, index, key)),
                    _ => None,
                })
            })
    }

    pub fn next_due(&self) -> Option<Duration> {
        self.waiting().map(|(due, ..)| due).min()
    }

    /// Marks the earliest act that is due as done, and returns its reaction's index and its object.
    fn take_due(&mut self, now: Duration) -> Option<(usize, Arc<Value>)> {
        let (_, index, key) = self.waiting().filter(|(due, ..)| *due <= now).min()?;
        let key = key.clone();
        let progress = &mut self.progress[index];
        progress.has_acted = true;
        let (object, state) = progress.objects.get_mut(&key)?;
        *state = State::Done;
        Some((index, object.clone()))
    }

    /// Counts an act, and returns how many like it there have been at this moment.
    fn count(&mut self, engine: &Engine<'_>, index: usize, title: &str) -> usize {
        let moment = (engine.now, engine.position.step);
        if std::mem::replace(&mut self.moment, moment) != moment {
            self.burst.clear();
        }
        let count = self.burst.entry((index, title.to_owned())).or_default();
        *count += 1;
        *count
    }
}

impl Inspector<'_> {
    /// Notes which objects have come to match a reaction, and which no longer do.
    pub(super) fn observe_for_reactions(&self) -> Flow {
        // Until the invariants are adopted, the `given` objects are still arriving.
        if self.script.invariants.get().is_none() {
            return Ok(());
        }
        let progress = &mut self.script.reactions.borrow_mut().progress;
        let mut all = self.engine.scenario.reactions.iter().zip(progress);
        all.try_for_each(|(reaction, progress)| self.observe(reaction, progress))
    }

    fn observe(&self, reaction: &Reaction, progress: &mut Progress) -> Flow {
        let engine = self.engine;
        let cluster = &engine.clusters[engine.cluster_index(reaction.cluster.as_deref())];
        let version = cluster.version(&reaction.target.kind);
        let (sources, seen) = &mut progress.read;
        let is_stale = self.version_of(sources) != *seen;
        if std::mem::replace(&mut progress.version, version) == version && !is_stale {
            return Ok(());
        }
        let mut before = std::mem::take(&mut progress.objects);
        let home = &engine.scenario.namespace;
        for object in cluster
            .objects()
            .filter(|it| reaction.target.selects(it, home))
        {
            let key = ["namespace", "name", "uid"].map(|field| meta(object, field).to_owned());
            let state = match before.remove(&key) {
                Some((known, state)) if !is_stale && Arc::ptr_eq(&known, object) => state,
                _ if !self.meets(reaction, object, sources)? => State::Unmatched,
                None | Some((_, State::Unmatched)) => {
                    State::Due(engine.now.saturating_add(reaction.after))
                }
                Some((_, state)) => state,
            };
            progress.objects.insert(key, (object.clone(), state));
        }
        *seen = self.version_of(sources);
        Ok(())
    }

    /// Whether an object meets a reaction's CEL. One that lacks a field which the CEL reads does
    /// not, since the field may be set later.
    fn meets(
        &self,
        reaction: &Reaction,
        object: &Arc<Value>,
        sources: &mut Vec<Source>,
    ) -> Flow<bool> {
        if reaction.cel.is_empty() {
            return Ok(true);
        }
        let env = self.env_for(reaction, &self.in_its_version(reaction, object));
        env.sources.replace(std::mem::take(sources));
        let unmet = reaction
            .cel
            .iter()
            .map(|cel| env.test(cel))
            .find(|result| !matches!(result, Ok(true)));
        *sources = env.sources.take();
        match unmet {
            Some(Err(failure)) if !matches!(failure.cause, Cause::MissingKey(_)) => {
                Err(failure.into())
            }
            unmet => Ok(unmet.is_none()),
        }
    }

    fn env_for(&self, reaction: &Reaction, object: &Arc<Value>) -> Env<'_> {
        let cluster = self.engine.cluster_index(reaction.cluster.as_deref());
        Env::new(*self, cluster).with("self", memo::for_cel(object))
    }

    /// An object in the version that the reaction names, in which its fields may have other paths.
    fn in_its_version(&self, reaction: &Reaction, object: &Arc<Value>) -> Arc<Value> {
        let kind = &reaction.target.kind;
        if object["apiVersion"] == kind.api_version() {
            return object.clone();
        }
        let cluster = &self.engine.clusters[self.engine.cluster_index(reaction.cluster.as_deref())];
        let converted = cluster.get(kind, meta(object, "namespace"), meta(object, "name"));
        converted.ok().flatten().unwrap_or_else(|| object.clone())
    }

    /// A note for each reaction in the scenario's own file that never acted. One in a shared file
    /// is not meant for every scenario.
    pub(super) fn idle_reactions(&self) -> Vec<String> {
        let scenario = self.engine.scenario;
        let reactions = self.script.reactions.borrow();
        let all = scenario.reactions.iter().zip(&reactions.progress);
        all.filter(|(reaction, progress)| {
            !progress.has_acted && reaction.at.path() == scenario.path
        })
        .map(|(reaction, _)| format!("{} never acted", name_of(reaction)))
        .collect()
    }
}

fn name_of(reaction: &Reaction) -> String {
    let file = reaction.at.path().file_name().unwrap_or_default();
    format!("the reaction at {}:{}", file.display(), reaction.at.line())
}

impl Script {
    /// Lets the reaction that is due first act on its object. Returns whether one was due.
    pub(super) fn react(&self, engine: &mut Engine<'_>) -> Flow<bool> {
        let inspector = Inspector {
            engine,
            script: self,
        };
        inspector.observe_for_reactions()?;
        let Some((index, object)) = self.reactions.borrow_mut().take_due(engine.now) else {
            return Ok(false);
        };
        let scenario = engine.scenario;
        let reaction = &scenario.reactions[index];
        let title = json::title(&object, &scenario.namespace);
        if self.reactions.borrow_mut().count(engine, index, &title) > LONGEST_BURST {
            let message = format!(
                "this reaction never comes to rest: it acted on {title} {LONGEST_BURST} times without time passing"
            );
            return Err(Failure::new(FailureKind::Restless, &reaction.at, message)
                .with_help("something undoes its write at once; `after` lets time pass in between")
                .into());
        }
        let mut object = inspector.in_its_version(reaction, &object);
        let writes = inspector
            .env_for(reaction, &object)
            .fill(|evaluate| reaction.resolve(evaluate))?;
        let note = format!("{} acts on {title}", name_of(reaction));
        engine.note(Actor::Scenario, EntryKind::Call, note);
        for action in writes.iter() {
            let write = ObjectWrite {
                action,
                target: &reaction.target,
                cluster: engine.cluster_index(reaction.cluster.as_deref()),
                object: &object,
            };
            let stored = match write.send(engine)? {
                Ok(stored) => stored,
                // The object is gone, as it is once a patch has removed its last finalizer.
                Err(status) if status.code == 404 => break,
                Err(status) => {
                    let message = format!(
                        "the cluster refused this reaction's write to {title} ({}): {}",
                        status.code, status.message
                    );
                    return Err(Failure::new(FailureKind::Step, &reaction.at, message).into());
                }
            };
            write.check_effect(engine, &stored, &reaction.at)?;
            object = stored;
        }
        Ok(true)
    }
}
