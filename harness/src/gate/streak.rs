//! Tells a hot loop from hard work.

use std::collections::BTreeMap;

use super::Summary;
use crate::json::event_gist;

/// This many requests for one object without a rest are a hot loop.
const HOT_LOOP: usize = 1000;

/// So are this many of any kind, for a loop that keeps inventing names.
const FLOOD: usize = 20_000;

/// Each object that the test made allows for this many more requests that name no object.
const PER_OBJECT: usize = 200;

/// This many for one object take a real cluster longer than a plan may hold anything back.
const LONG: usize = 50;

/// The requests since the last rest.
#[derive(Default)]
pub(crate) struct Streak {
    by_object: BTreeMap<String, usize>,
    total: usize,
    longest: usize,
}

impl Streak {
    pub fn is_long(&self) -> bool {
        self.longest >= LONG
    }

    /// Whether it is well on its way to a hot loop.
    pub fn is_suspect(&self) -> bool {
        self.longest >= 2 * LONG
    }

    /// Counts a request, and says what loops once something does. `objects` is how many the test has made.
    pub fn count(&mut self, request: &Summary, home: &str, objects: usize) -> Option<String> {
        let object = || match request.service {
            Some(_) => request.words(home),
            None if request.is_event() => format!("events about {}", event_gist(&request.body)["object"]),
            None => request.selection(home).trim_end_matches("/status").to_owned(),
        };
        let count = self.by_object.entry(object()).or_default();
        *count += 1;
        (self.total, self.longest) = (self.total + 1, self.longest.max(*count));
        let allowance = objects * PER_OBJECT;
        if *count >= HOT_LOOP + if request.name.is_empty() { allowance } else { 0 } {
            Some(format!("{count} requests for {}", object()))
        } else {
            (self.total >= FLOOD + allowance).then(|| format!("{} requests", self.total))
        }
    }
}
