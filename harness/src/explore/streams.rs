//! A plan's faults on watches. Watches that select the same objects count as one stream, across restarts too.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Probe,
    plan::{Fault, Kind},
};
use crate::{
    election,
    gate::{
        Summary,
        watch::{Event, Hindrance},
    },
    run::{Flow, Run},
};

/// How long a watch lags. That outlasts an operator's quick retries, and none of its usual timers.
const LAG: Duration = Duration::from_secs(1);

/// How long an operator may take to open a watch again.
const RECONNECT: Duration = Duration::from_secs(60);

struct Seen {
    revision: u64,
    /// The namespace and the name.
    object: String,
    /// Whether it was the first of the events that arrived together.
    leads: bool,
    /// When it came, and after how many steps that changed something.
    moment: (Duration, usize),
    surveyed: bool,
}

#[derive(Default)]
struct Stream {
    events: Vec<Seen>,
    /// The query of the last list.
    listed: Option<String>,
    /// The query of the list that the watch follows, which tells a relist from the operator's other lists.
    relist: Option<String>,
    /// How many watches were cut and are not open again.
    reconnecting: usize,
    /// The revision that their relists get, and how many are still to come.
    stale: Option<(u64, usize)>,
}

#[derive(Default)]
pub(crate) struct Streams {
    by_selection: BTreeMap<String, Stream>,
    /// How many steps that change something have begun.
    changes: usize,
}

impl Streams {
    /// Returns what the new watch starts under.
    pub fn watch_opened(&mut self, selection: &str, now: Duration) -> Option<Hindrance> {
        let stream = self.by_selection.entry(selection.to_owned()).or_default();
        if stream.relist.is_none() {
            stream.relist = stream.listed.clone();
        }
        stream.reconnecting = stream.reconnecting.checked_sub(1)?;
        let stale = if stream.reconnecting == 0 { stream.stale.take() } else { stream.stale };
        stale.map(|_| Hindrance::Lag { from: 0, until: now + LAG, merge: None })
    }
}

impl Run<'_> {
    /// Looks at the `fresh` events at the end of a watch's queue.
    pub fn probe_events(&mut self, index: usize, fresh: usize) {
        let watch = &self.watches.open[index];
        let cares = |probe: &Probe| probe.surveys || probe.waiting.iter().any(|fault| fault.at == watch.selection);
        if !self.probe.as_ref().is_some_and(cares) || election::is_for_leases(&watch.request) {
            return;
        }
        let selection = watch.selection.clone();
        let events: Vec<_> =
            watch.queue.range(watch.queue.len() - fresh..).filter_map(|line| Event::parse(line)).collect();
        for (place, event) in events.iter().enumerate() {
            let Some(nth) = self.note_event(&selection, event, place == 0) else { continue };
            let is_at_an_event = |kind| matches!(kind, Kind::Delay | Kind::Cut | Kind::Merge);
            let Some(fault) =
                self.fire(|fault| fault.at == selection && fault.nth == nth && is_at_an_event(fault.kind))
            else {
                continue;
            };
            let (from, merge) = (event.revision(), fault.step.map(|step| (event.key(), step)));
            let hindrance = match fault.kind {
                Kind::Cut => Hindrance::Cut { from },
                _ => Hindrance::Lag { from, until: self.now + LAG, merge },
            };
            self.hinder(&selection, &hindrance, None);
        }
    }

    /// Returns the event's number in its stream, unless another watch or an earlier life has had it.
    fn note_event(&mut self, selection: &str, event: &Event, leads: bool) -> Option<usize> {
        let probe = self.probe.as_mut()?;
        let (surveyed, moment) = (probe.is_surveying(), (self.now, probe.streams.changes));
        let events = &mut probe.streams.by_selection.get_mut(selection)?.events;
        let seen = Seen { revision: event.revision(), object: event.key(), leads, moment, surveyed };
        if events.last().is_some_and(|last| last.revision >= seen.revision) {
            return None;
        }
        let can_wait =
            |earlier: &Seen| earlier.surveyed && self.now < earlier.moment.0 + LAG && moment.1 <= earlier.moment.1 + 1;
        let mergeable =
            events.iter().rposition(|earlier| earlier.object == seen.object).filter(|&at| can_wait(&events[at]));
        events.push(seen);
        let nth = events.len();
        if surveyed && leads {
            [Kind::Delay, Kind::Cut].into_iter().for_each(|kind| probe.offer(Fault::new(kind, selection, nth)));
            if let Some(earlier) = mergeable {
                let step = Some(self.step.map_or(0, |step| step + 1));
                probe.offer(Fault { step, ..Fault::new(Kind::Merge, selection, earlier + 1) });
            }
        }
        Some(nth)
    }

    fn hinder(&mut self, selection: &str, hindrance: &Hindrance, stale: Option<u64>) {
        let watches = self.watches.open.iter_mut().filter(|watch| watch.selection == selection);
        let count = watches.map(|watch| watch.hindrance = Some(hindrance.clone())).count();
        let stream = self.probe.as_mut().and_then(|probe| probe.streams.by_selection.get_mut(selection));
        if let (Some(stream), Hindrance::Cut { .. }) = (stream, hindrance) {
            (stream.reconnecting, stream.stale) = (count, stale.map(|revision| (revision, count)));
        }
    }

    pub(super) fn end_lags(&mut self) {
        for watch in &mut self.watches.open {
            watch.hindrance.take_if(|hindrance| matches!(hindrance, Hindrance::Lag { .. }));
        }
    }

    /// The older revision that this request is to see, if it is the relist of a watch that a plan rewinds.
    pub fn older_list(&mut self, request: &Summary) -> Option<u64> {
        let streams = &mut self.probe.as_mut().filter(|_| request.verb == "list")?.streams;
        let stream = streams.by_selection.entry(request.selection(&self.scenario.namespace)).or_default();
        stream.listed = Some(request.query.clone());
        let (revision, left) = stream.stale.as_mut().filter(|_| stream.listed == stream.relist)?;
        *left = left.checked_sub(1)?;
        Some(*revision)
    }

    /// Called before each step that changes something and at the end, with the number of steps that have run.
    ///
    /// A scenario is written for an operator that has seen its earlier steps, so a watch catches up first. Only a
    /// merge lasts through a step: the one that makes the event that it waits for.
    pub(super) fn between_changes(&mut self, done: usize) -> Flow {
        let mut released = false;
        for watch in &mut self.watches.open {
            let ends = |hindrance: &mut Hindrance| !matches!(hindrance, Hindrance::Lag { merge: Some((_, step)), .. } if *step == done + 1);
            released |= watch.hindrance.take_if(ends).is_some();
        }
        if released {
            self.settle()?;
        }
        self.await_watches()?;
        self.survey_rewinds(done);
        if let Some(fault) = self.fire(|fault| fault.kind == Kind::Rewind && fault.step == Some(done)) {
            let stream = self.probe.as_ref().and_then(|probe| probe.streams.by_selection.get(&fault.at));
            let event = stream.and_then(|stream| stream.events.get(fault.nth.wrapping_sub(1)));
            self.hinder(&fault.at, &Hindrance::Cut { from: 0 }, event.map(|event| event.revision.saturating_sub(1)));
            self.await_watches()?;
        }
        self.probe.iter_mut().for_each(|probe| probe.streams.changes += 1);
        Ok(())
    }

    /// Waits until the watches that were cut are open again and have caught up.
    fn await_watches(&mut self) -> Flow {
        let reconnects = |run: &Self| {
            run.probe.iter().flat_map(|probe| probe.streams.by_selection.values()).any(|stream| stream.reconnecting > 0)
        };
        let lags = |run: &Self| {
            let rewound =
                |hindrance: &Hindrance| matches!(hindrance, Hindrance::Lag { from: 0, until, .. } if *until > run.now);
            run.watches.open.iter().filter_map(|watch| watch.hindrance.as_ref()).any(rewound)
        };
        if reconnects(self) || lags(self) {
            self.wait_for(RECONNECT.min(self.grace()), &mut |run| Ok(!reconnects(run) && !lags(run)))?;
        }
        for stream in self.probe.iter_mut().flat_map(|probe| probe.streams.by_selection.values_mut()) {
            (stream.reconnecting, stream.stale) = (0, None);
        }
        Ok(())
    }

    /// At the end, a watch can go back to any state that it has shown, or just list again. Before a step, it can go
    /// back to where the previous change began.
    fn survey_rewinds(&mut self, done: usize) {
        let Some(probe) = self.probe.as_mut().filter(|probe| probe.is_surveying()) else { return };
        let at_end = done == self.scenario.steps.len();
        let mut faults = Vec::new();
        for (selection, stream) in &probe.streams.by_selection {
            let mut watches = self.watches.open.iter().filter(|watch| watch.selection == *selection);
            if !watches.any(|watch| !self.watches.is_frozen(&watch.request) && !election::is_for_leases(&watch.request))
            {
                continue;
            }
            let numbered = stream.events.iter().zip(1..).filter(|(event, _)| event.leads && stream.relist.is_some());
            let targets = numbered.filter(|(event, _)| at_end || event.moment.1 == probe.streams.changes);
            let targets = targets.map(|(_, nth)| nth).chain(at_end.then_some(stream.events.len() + 1));
            let fault = |nth| Fault { step: Some(done), ..Fault::new(Kind::Rewind, selection, nth) };
            faults.extend(targets.take(if at_end { usize::MAX } else { 1 }).map(fault));
        }
        faults.into_iter().for_each(|fault| probe.offer(fault));
    }
}
