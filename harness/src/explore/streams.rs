//! A plan's faults on watches. Watches that select the same objects count as one stream, across
//! restarts too.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use bytes::Bytes;

use super::{content, injector::Injector, naming::Place, plan::Injection};
use crate::{
    engine::{
        Engine, Flow, LAG,
        relay::{Watch, WatchEvent},
    },
    model::{Fault, election, memo},
};

/// An event that a stream has shown.
struct SeenEvent {
    revision: u64,
    /// The namespace and the name of the event's object.
    object: String,
    /// The event's name, if a survey or the plan needs it.
    place: Option<Place>,
    /// Whether the event was the first of those that arrived together.
    leads: bool,
    /// When the event came, and after how many steps that changed something.
    moment: (Duration, usize),
    surveyed: bool,
}

#[derive(Default)]
struct Stream {
    events: Vec<SeenEvent>,
    /// The last event for each object, as it was sent.
    latest: BTreeMap<String, Bytes>,
}

#[derive(Default)]
pub(super) struct Streams {
    by_selection: BTreeMap<String, Stream>,
    /// How many steps that change something have begun.
    changes: usize,
}

impl Streams {
    fn events(&self, selection: &str) -> &[SeenEvent] {
        self.by_selection
            .get(selection)
            .map_or(&[], |it| &it.events)
    }

    /// The older revision that a rewind goes back to, or `Some(None)` if it only lists again.
    /// `None` if the run has not had the rewind's event.
    fn target_of(&self, rewind: &Injection) -> Option<Option<u64>> {
        let events = self.events(&rewind.at);
        // Version 1 of the replay format names the present state as the event that is yet to come.
        if rewind.since.is_none() && (rewind.nth == 0 || rewind.nth == events.len() + 1) {
            return Some(None);
        }
        let mut numbered = events.iter().zip(1..);
        let (event, _) = numbered
            .find(|(event, total)| rewind.is_at(&rewind.at, *total, event.place.as_ref()))?;
        Some(Some(event.revision.saturating_sub(1)))
    }
}

impl Injector {
    /// Surveys the `fresh` events at the end of a watch's queue, and fires the faults that are due
    /// at them.
    pub(super) fn handle_events(&self, engine: &mut Engine<'_>, index: usize, fresh: usize) {
        let watch = &engine.watches.open[index];
        let cares = self.surveys.get()
            || self
                .waiting
                .borrow()
                .iter()
                .any(|injection| injection.at == watch.selection);
        if !cares || election::is_for_leases(&watch.request) {
            return;
        }
        let selection = watch.selection.clone();
        let lines = watch.queue.range(watch.queue.len() - fresh..);
        let events: Vec<_> = lines
            .filter_map(|line| Some((WatchEvent::parse(line)?, line.clone())))
            .collect();
        for (number, (event, line)) in events.iter().enumerate() {
            let Some((total, place)) =
                self.note_event(engine, &selection, event, line, number == 0)
            else {
                continue;
            };
            let is_due = |_: &Engine<'_>, one: &Injection| {
                one.fault.is_at_an_event() && one.is_at(&selection, total, place.as_ref())
            };
            let injection = self.fire(engine, is_due);
            self.transcribe(engine, |it| it.event(index, event, injection.as_ref()));
            if let Some(Injection { fault, step, .. }) = injection {
                engine.disrupt_at(&selection, event, fault, step.unwrap_or_default());
            }
        }
    }

    /// Returns the event's number in its stream and its name, unless another watch or an earlier
    /// life has had it.
    fn note_event(
        &self,
        engine: &Engine<'_>,
        selection: &str,
        event: &WatchEvent,
        line: &Bytes,
        leads: bool,
    ) -> Option<(usize, Option<Place>)> {
        let streams = &mut *self.streams.borrow_mut();
        let surveyed = self.is_surveying();
        let moment = (engine.now, streams.changes);
        let Stream { events, latest, .. } = streams
            .by_selection
            .entry(selection.to_owned())
            .or_default();
        if events
            .last()
            .is_some_and(|last| last.revision >= event.revision())
        {
            return None;
        }
        let before = latest.insert(event.key(), line.clone());
        let place = self.name_event(engine, selection, event, before.as_ref(), line);
        let seen = SeenEvent {
            revision: event.revision(),
            object: event.key(),
            place: place.clone(),
            leads,
            moment,
            surveyed,
        };
        let can_wait = |earlier: &SeenEvent| {
            earlier.surveyed
                && engine.now < earlier.moment.0 + LAG
                && moment.1 <= earlier.moment.1 + 1
        };
        let mergeable = events
            .iter()
            .rposition(|earlier| earlier.object == seen.object)
            .filter(|&at| can_wait(&events[at]));
        events.push(seen);
        if let Some(place) = place.as_ref().filter(|_| surveyed && leads) {
            self.offer(place.injection(Fault::Delay));
            self.offer(place.injection(Fault::Cut));
            if let Some(earlier) = mergeable.and_then(|at| events[at].place.as_ref()) {
                let step = Some(engine.position.step.map_or(0, |step| step + 1));
                self.offer(Injection {
                    step,
                    ..earlier.injection(Fault::Merge)
                });
            }
        }
        Some((events.len(), place))
    }

    /// Names an event, if that is needed. `before` is the previous event for its object.
    fn name_event(
        &self,
        engine: &Engine<'_>,
        selection: &str,
        event: &WatchEvent,
        before: Option<&Bytes>,
        line: &Bytes,
    ) -> Option<Place> {
        let since = self.since(engine);
        if !self.needs_names(selection, since) {
            return None;
        }
        let changes = before.filter(|_| event.kind == "MODIFIED").map(|before| {
            let [old, new] = [before, line].map(memo::parsed);
            content::of_change(engine, &old["object"], &new["object"])
        });
        let key = event.key();
        let object = key
            .strip_prefix(engine.scenario.namespace.as_str())
            .unwrap_or(&key);
        let object = engine
            .masker()
            .blank(object.strip_prefix('/').unwrap_or(&key));
        let words = format!("{} {object}", event.kind);
        let namer = &mut *self.namer.borrow_mut();
        Some(namer.event(selection, since, words, changes.unwrap_or_default()))
    }

    /// Ends the disruptions of watches, and fires or surveys rewinds. Call it before each step that
    /// changes something and at the end; `done` is the number of steps that have run.
    pub(super) fn between_changes(&self, engine: &mut Engine<'_>, done: usize) -> Flow {
        self.is_at_the_end.set(done == engine.scenario.steps.len());
        engine.end_disruptions(done)?;
        if self.is_surveying() {
            self.survey_rewinds(engine, done);
        }
        let is_due = |engine: &Engine<'_>, one: &Injection| {
            one.fault == Fault::Rewind
                && one.step == Some(done)
                && engine
                    .watches
                    .open
                    .iter()
                    .any(|watch| watch.selection == one.at)
                && self.streams.borrow().target_of(one).is_some()
        };
        if let Some(rewind) = self.fire(engine, is_due) {
            let stale = self.streams.borrow().target_of(&rewind).flatten();
            self.transcribe(engine, |it| it.rewind(&rewind.at, stale, done));
            engine.watches.rewind(&rewind.at, stale);
            engine.await_watches()?;
        }
        self.streams.borrow_mut().changes += 1;
        Ok(())
    }

    /// Offers the rewinds that could follow the plan. At the end of the scenario, a watch can go
    /// back to any state that it has shown, or just list again. Before a step, it can go back to
    /// where the previous change began.
    fn survey_rewinds(&self, engine: &Engine<'_>, done: usize) {
        let streams = self.streams.borrow();
        let at_end = done == engine.scenario.steps.len();
        let is_live = |watch: &Watch| {
            !engine.watches.is_frozen(&watch.request) && !election::is_for_leases(&watch.request)
        };
        let live = engine.watches.open.iter().filter(|watch| is_live(watch));
        for selection in live.map(|watch| &watch.selection).collect::<BTreeSet<_>>() {
            let targets = streams
                .events(selection)
                .iter()
                .filter(|event| event.leads && engine.watches.follows_a_list(selection))
                .filter(|event| at_end || event.moment.1 == streams.changes)
                .filter_map(|event| Some(event.place.as_ref()?.injection(Fault::Rewind)))
                .chain(at_end.then(|| Injection::new(Fault::Rewind, selection, 0)));
            for target in targets.take(if at_end { usize::MAX } else { 1 }) {
                self.offer(Injection {
                    step: Some(done),
                    ..target
                });
            }
        }
    }
}
