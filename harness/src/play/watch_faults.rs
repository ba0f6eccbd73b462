//! A scenario's faults on watches: `delay`, `cut`, `merge` and `rewind`.
//!
//! Watches that select the same objects count as one stream, across restarts too.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use super::{Inspector, Player, Script, script::Trigger};
use crate::{
    engine::{Engine, Flow, relay::WatchEvent},
    model::{
        RequestSummary,
        outcome::{Actor, EntryKind, FailureKind, Verdict},
    },
    scenario::{Action, Scenario},
};

#[derive(Default)]
pub(super) struct Streams {
    /// Whether the scenario has such a fault. If not, no event is looked at.
    pub is_needed: bool,
    /// The revisions of the events that each selection has shown.
    revisions: RefCell<BTreeMap<String, Vec<u64>>>,
    /// The failure of a `when` that could not be evaluated for an event.
    failure: RefCell<Option<Verdict>>,
}

impl Streams {
    pub fn new(scenario: &Scenario) -> Self {
        // A step with `${CEL}` may turn out to be any fault.
        let is_needed = scenario.steps.iter().any(|step| match &step.action {
            Action::Fault { kind, .. } => kind.is_of_a_watch() || step.has_expressions(),
            action => matches!(action, Action::Rewind { .. }),
        });
        Self {
            is_needed,
            ..Self::default()
        }
    }

    pub fn check(&self) -> Flow {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Notes an event. Returns false if another watch or an earlier life has had it.
    fn note(&self, selection: &str, revision: u64) -> bool {
        let streams = &mut *self.revisions.borrow_mut();
        let seen = streams.entry(selection.to_owned()).or_default();
        let is_new = seen.last().is_none_or(|last| *last < revision);
        seen.extend(is_new.then_some(revision));
        is_new
    }
}

/// An event as a `when` sees it: the request for its watch, with the name of its object.
pub(crate) fn as_request(watch: &RequestSummary, event: &WatchEvent) -> RequestSummary {
    RequestSummary {
        namespace: event.object.metadata.namespace.clone(),
        name: event.object.metadata.name.clone(),
        ..watch.clone()
    }
}

impl Script {
    /// Fires the faults that are due at the `fresh` events at the end of a watch's queue.
    pub(super) fn see_events(&self, engine: &mut Engine<'_>, index: usize, fresh: usize) {
        if !self.streams.is_needed {
            return;
        }
        let watch = &engine.watches.open[index];
        let selection = watch.selection.clone();
        let lines = watch.queue.range(watch.queue.len() - fresh..);
        let events: Vec<_> = lines.filter_map(|line| WatchEvent::parse(line)).collect();
        for event in events {
            if self.streams.note(&selection, event.revision())
                && let Err(verdict) = self.see_event(engine, index, &selection, &event)
            {
                self.streams.failure.borrow_mut().get_or_insert(verdict);
            }
        }
    }

    fn see_event(
        &self,
        engine: &mut Engine<'_>,
        index: usize,
        selection: &str,
        event: &WatchEvent,
    ) -> Flow {
        let request = as_request(&engine.watches.open[index].request, event);
        let inspector = Inspector {
            engine,
            script: self,
        };
        let faults = self.faults.borrow();
        let mut due = None;
        for armed in faults.iter().filter(|it| it.fault.is_at_an_event()) {
            if armed.is_armed(engine.now)
                && inspector.matches(&armed.trigger, &request)?
                && armed.trigger.count()
            {
                due = due.or(Some(armed));
            }
        }
        let Some(armed) = due else { return Ok(()) };
        let begun = engine.position.step.map_or(0, |index| index + 1);
        let mut later = engine.scenario.steps[begun..].iter();
        let next_change = later.position(|step| step.action.changes_something());
        let through = next_change.map_or(0, |distance| begun + distance + 1);
        let place = format!(
            "{} {} in the watch of {selection}",
            event.kind, request.name
        );
        armed.fire(engine, &place);
        engine.disrupt_at(selection, event, armed.fault, through);
        Ok(())
    }
}

impl Player<'_> {
    /// Lets the watches that a fault has met catch up, if the next step changes something or the
    /// last has run.
    pub(super) fn end_disruptions(&mut self, done: usize) -> Flow {
        let next = self.engine.scenario.steps.get(done);
        if self.script.streams.is_needed && next.is_none_or(|it| it.action.changes_something()) {
            self.engine.end_disruptions(done)?;
        }
        Ok(())
    }

    /// Makes the watches that `trigger` names list the state from before their last `back` events,
    /// and waits until they have caught up again.
    pub(super) fn rewind(&mut self, trigger: &Trigger, back: usize) -> Flow {
        let mut selections = BTreeSet::new();
        self.wait_for_step(&mut |inspector| {
            for watch in &inspector.engine.watches.open {
                if inspector.matches(trigger, &watch.request)? {
                    selections.insert(watch.selection.clone());
                }
            }
            Ok(!selections.is_empty())
        })?;
        let revisions = self.script.streams.revisions.borrow().clone();
        let mut why = Some("the operator has no such watch");
        for selection in &selections {
            let seen = revisions.get(selection).map_or(&[][..], Vec::as_slice);
            let first_undone = seen.get(seen.len().saturating_sub(back));
            if back > 0 && first_undone.is_none() {
                why = why.and(Some("the watch has had no event to go back from"));
            } else if back > 0 && !self.engine.watches.follows_a_list(selection) {
                why = why.and(Some("the watch does not begin with a list"));
            } else {
                why = None;
                let note = format!("rewind: the watch of {selection}");
                self.engine.note(Actor::Operator, EntryKind::Fault, note);
                let revision = first_undone.map(|revision| revision.saturating_sub(1));
                self.engine.watches.rewind(selection, revision);
            }
        }
        if let Some(why) = why {
            let message = format!("this fault never fired: {why}");
            return Err(self.engine.failure(FailureKind::Unfired, message).into());
        }
        self.engine.await_watches()
    }
}
