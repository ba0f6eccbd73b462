//! Faults of watches, and the operator's way back from them.
//!
//! Watches that select the same objects are disrupted together. A watch that is cut makes the
//! operator list again, and a rewind serves that list from an older revision.

use std::{collections::BTreeMap, time::Duration};

use super::{
    Engine, Flow,
    relay::{Disruption, Watch, WatchEvent},
    watches::Watches,
};
use crate::model::Fault;

/// How long a delayed watch lags: longer than an operator's quick retries, and shorter than its
/// usual timers.
pub(crate) const LAG: Duration = Duration::from_secs(1);

/// How long an operator may take to open a watch again.
const RECONNECT: Duration = Duration::from_secs(60);

/// How the operator lists and watches each selection.
#[derive(Clone, Default)]
pub(super) struct Relists(BTreeMap<String, Relist>);

#[derive(Clone, Default)]
struct Relist {
    /// The query of the last list.
    listed: Option<String>,
    /// The query of the list that the watch follows, which tells a relist from the operator's other
    /// lists.
    query: Option<String>,
    /// How many watches were cut and are not open again.
    reconnecting: usize,
    /// The older revision that the relists of a rewound watch get, and how many relists are still
    /// to come.
    stale: Option<(u64, usize)>,
}

impl Relists {
    /// Notes a new watch, and returns the disruption that it starts under.
    pub fn watch_opened(&mut self, selection: &str, now: Duration) -> Option<Disruption> {
        let relist = self.0.entry(selection.to_owned()).or_default();
        if relist.query.is_none() {
            relist.query = relist.listed.clone();
        }
        relist.reconnecting = relist.reconnecting.checked_sub(1)?;
        let stale = if relist.reconnecting == 0 {
            relist.stale.take()
        } else {
            relist.stale
        };
        stale.map(|_| Disruption::Lag {
            from: 0,
            until: now + LAG,
            merge: None,
        })
    }

    /// Notes a list, and returns the older revision that it is to see if it is the relist of a
    /// rewound watch.
    pub fn listed(&mut self, selection: String, query: &str) -> Option<u64> {
        let relist = self.0.entry(selection).or_default();
        relist.listed = Some(query.to_owned());
        let (revision, left) = relist
            .stale
            .as_mut()
            .filter(|_| relist.listed == relist.query)?;
        *left = left.checked_sub(1)?;
        Some(*revision)
    }
}

impl Watches {
    /// Whether the watches of a selection follow a list, which a rewind can make stale.
    pub fn follows_a_list(&self, selection: &str) -> bool {
        let relist = self.relists.0.get(selection);
        relist.is_some_and(|relist| relist.query.is_some())
    }

    fn disrupt(&mut self, selection: &str, disruption: &Disruption, stale: Option<u64>) {
        let watches = self.open.iter_mut().filter(|it| it.selection == selection);
        let count = watches
            .map(|watch| watch.disruption = Some(disruption.clone()))
            .count();
        if let (Disruption::Cut { .. }, Some(relist)) =
            (disruption, self.relists.0.get_mut(selection))
        {
            relist.reconnecting = count;
            relist.stale = stale.map(|revision| (revision, count));
        }
    }

    /// Cuts the watches of a selection. Their relists see `revision`, or else the present state.
    pub fn rewind(&mut self, selection: &str, revision: Option<u64>) {
        self.disrupt(selection, &Disruption::Cut { from: 0 }, revision);
    }
}

impl Engine<'_> {
    /// Makes an event that is still queued meet `delay`, `cut` or `merge`. A merge may last through
    /// the step with the number `through`.
    pub fn disrupt_at(
        &mut self,
        selection: &str,
        event: &WatchEvent,
        fault: Fault,
        through: usize,
    ) {
        let from = event.revision();
        let disruption = match fault {
            Fault::Cut => Disruption::Cut { from },
            _ => Disruption::Lag {
                from,
                until: self.now + LAG,
                merge: (fault == Fault::Merge).then(|| (event.key(), through)),
            },
        };
        self.watches.disrupt(selection, &disruption, None);
    }

    /// Ends the disruptions of watches, once `done` steps have run.
    ///
    /// A step is written for an operator that has seen the earlier ones, so a watch catches up
    /// first. Only a merge lasts through a step: the one that makes the event that it waits for.
    pub fn end_disruptions(&mut self, done: usize) -> Flow {
        let mut released = false;
        for watch in &mut self.watches.open {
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
            self.settle()?;
        }
        self.await_watches()
    }

    /// Waits until the watches that were cut are open again and have caught up.
    pub fn await_watches(&mut self) -> Flow {
        let are_current = |engine: &Engine<'_>| {
            let lags = |watch: &Watch| matches!(watch.disruption, Some(Disruption::Lag { from: 0, until, .. }) if until > engine.now);
            let Watches { open, relists, .. } = &engine.watches;
            relists.0.values().all(|it| it.reconnecting == 0) && !open.iter().any(lags)
        };
        if !are_current(self) {
            let limit = RECONNECT.min(self.timing.recovery);
            self.wait_for(limit, &mut |engine| Ok(are_current(engine)))?;
        }
        for relist in self.watches.relists.0.values_mut() {
            relist.reconnecting = 0;
            relist.stale = None;
        }
        Ok(())
    }
}
