//! A plan's faults on watches. Watches that select the same objects count as one stream, across
//! restarts too.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;

use super::{content, injector::Injector, naming::Place, plan::Injection};
use crate::{
    engine::{
        Engine, Flow,
        relay::{Disruption, Watch, WatchEvent},
    },
    model::{Fault, election, memo},
};

/// How long a delayed watch lags: longer than an operator's quick retries, and shorter than its
/// usual timers.
const LAG: Duration = Duration::from_secs(1);

/// How long an operator may take to open a watch again.
const RECONNECT: Duration = Duration::from_secs(60);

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
    /// The query of the last list.
    listed: Option<String>,
    /// The query of the list that the watch follows, which tells a relist from the operator's other
    /// lists.
    relist: Option<String>,
    /// How many watches were cut and are not open again.
    reconnecting: usize,
    /// The older revision that the relists of a rewound watch get, and how many relists are still
    /// to come.
    stale: Option<(u64, usize)>,
}

#[derive(Default)]
pub(super) struct Streams {
    by_selection: BTreeMap<String, Stream>,
    /// How many steps that change something have begun.
    changes: usize,
}

impl Streams {
    /// Notes a new watch, and returns the disruption that it starts under.
    pub fn watch_opened(&mut self, selection: &str, now: Duration) -> Option<Disruption> {
        let stream = self.by_selection.entry(selection.to_owned()).or_default();
        if stream.relist.is_none() {
            stream.relist = stream.listed.clone();
        }
        stream.reconnecting = stream.reconnecting.checked_sub(1)?;
        let stale = if stream.reconnecting == 0 {
            stream.stale.take()
        } else {
            stream.stale
        };
        stale.map(|_| Disruption::Lag {
            from: 0,
            until: now + LAG,
            merge: None,
        })
    }

    /// The older revision that a rewind goes back to, or `Some(None)` if it only lists again.
    /// `None` if the run has not had the rewind's event.
    fn target_of(&self, rewind: &Injection) -> Option<Option<u64>> {
        let events = &self.by_selection.get(&rewind.at)?.events;
        // Version 1 of the replay format names the present state as the event that is yet to come.
        if rewind.since.is_none() && (rewind.nth == 0 || rewind.nth == events.len() + 1) {
            return Some(None);
        }
        let mut numbered = events.iter().zip(1..);
        let (event, _) = numbered
            .find(|(event, total)| rewind.is_at(&rewind.at, *total, event.place.as_ref()))?;
        Some(Some(event.revision.saturating_sub(1)))
    }

    /// Notes a list, and returns the older revision that it is to see if it is the relist of a
    /// rewound watch.
    pub fn listed(&mut self, selection: String, query: &str) -> Option<u64> {
        let stream = self.by_selection.entry(selection).or_default();
        stream.listed = Some(query.to_owned());
        let (revision, left) = stream
            .stale
            .as_mut()
            .filter(|_| stream.listed == stream.relist)?;
        *left = left.checked_sub(1)?;
        Some(*revision)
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
        for (index, (event, line)) in events.iter().enumerate() {
            let Some((total, place)) = self.note_event(engine, &selection, event, line, index == 0)
            else {
                continue;
            };
            let is_due = |_: &Engine<'_>, one: &Injection| {
                one.fault.is_at_an_event() && one.is_at(&selection, total, place.as_ref())
            };
            let Some(injection) = self.fire(engine, is_due) else {
                continue;
            };
            let from = event.revision();
            let merge = injection.step.map(|step| (event.key(), step));
            let disruption = match injection.fault {
                Fault::Cut => Disruption::Cut { from },
                _ => Disruption::Lag {
                    from,
                    until: engine.now + LAG,
                    merge,
                },
            };
            self.disrupt(engine, &selection, &disruption, None);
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
        let Stream { events, latest, .. } = streams.by_selection.get_mut(selection)?;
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

    /// Disrupts every watch of `selection`. With `stale`, the relists after a cut see that
    /// revision.
    fn disrupt(
        &self,
        engine: &mut Engine<'_>,
        selection: &str,
        disruption: &Disruption,
        stale: Option<u64>,
    ) {
        let count = engine.watches.disrupt(selection, disruption);
        if let Disruption::Cut { .. } = disruption
            && let Some(stream) = self.streams.borrow_mut().by_selection.get_mut(selection)
        {
            stream.reconnecting = count;
            stream.stale = stale.map(|revision| (revision, count));
        }
    }

    /// Ends the disruptions of watches, and fires or surveys rewinds. Call it before each step that
    /// changes something and at the end; `done` is the number of steps that have run.
    ///
    /// A scenario is written for an operator that has seen its earlier steps, so a watch catches up
    /// first. Only a merge lasts through a step: the one that makes the event that it waits for.
    pub(super) fn between_changes(&self, engine: &mut Engine<'_>, done: usize) -> Flow {
        self.is_at_the_end.set(done == engine.scenario.steps.len());
        let mut released = false;
        for watch in &mut engine.watches.open {
            let ends = |disruption: &mut Disruption| match disruption {
                Disruption::Lag {
                    merge: Some((_, step)),
                    ..
                } => *step != done + 1,
                _ => true,
            };
            released |= watch.disruption.take_if(ends).is_some();
        }
        if released {
            engine.settle()?;
        }
        self.await_watches(engine)?;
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
            self.disrupt(engine, &rewind.at, &Disruption::Cut { from: 0 }, stale);
            self.await_watches(engine)?;
        }
        self.streams.borrow_mut().changes += 1;
        Ok(())
    }

    /// Waits until the watches that were cut are open again and have caught up.
    fn await_watches(&self, engine: &mut Engine<'_>) -> Flow {
        let are_current = |engine: &Engine<'_>| {
            let lags = |watch: &Watch| matches!(watch.disruption, Some(Disruption::Lag { from: 0, until, .. }) if until > engine.now);
            let reconnects = self
                .streams
                .borrow()
                .by_selection
                .values()
                .any(|stream| stream.reconnecting > 0);
            !reconnects && !engine.watches.open.iter().any(lags)
        };
        if !are_current(engine) {
            engine.wait_for(RECONNECT.min(engine.timing.recovery), &mut |engine| {
                Ok(are_current(engine))
            })?;
        }
        for stream in self.streams.borrow_mut().by_selection.values_mut() {
            stream.reconnecting = 0;
            stream.stale = None;
        }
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
        for (selection, stream) in &streams.by_selection {
            if !engine
                .watches
                .open
                .iter()
                .any(|watch| watch.selection == *selection && is_live(watch))
            {
                continue;
            }
            let targets = stream
                .events
                .iter()
                .filter(|event| event.leads && stream.relist.is_some())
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
