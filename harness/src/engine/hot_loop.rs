//! Detects hot loops: an operator that sends requests without end while no time passes.

use std::{collections::BTreeMap, hash::BuildHasher};

use rustc_hash::FxBuildHasher;

use crate::model::{
    RequestSummary,
    json::{event_gist, qualified, text},
};

/// This many requests for one object without a rest are a hot loop.
const OBJECT_LIMIT: usize = 1000;

/// This many requests in all without a rest are a hot loop too, which catches a loop that keeps
/// inventing names.
const TOTAL_LIMIT: usize = 20_000;

/// Each object that the test made allows for this many more requests that name no object, and calls
/// to a service.
const PER_OBJECT: usize = 200;

/// A burst of this many requests for one object would outlast, on a real cluster, any delay that a
/// plan injects.
const LONG_BURST: usize = 50;

/// Counts the operator's requests since the last rest.
#[derive(Default)]
pub(crate) struct HotLoopDetector {
    by_object: BTreeMap<u64, usize>,
    total: usize,
    longest: usize,
    /// The first hot loop that was described, and how many requests have looked like one.
    suspicion: Option<(String, usize)>,
}

impl HotLoopDetector {
    pub fn is_long(&self) -> bool {
        self.longest >= LONG_BURST
    }

    /// Notes a hot loop, and gives the first one back once `grace` more requests have followed it.
    pub fn confirm(&mut self, looping: String, grace: usize) -> Option<String> {
        let (first, requests) = self.suspicion.get_or_insert((looping, 0));
        *requests += 1;
        (*requests > grace).then(|| first.clone())
    }

    /// Counts a request, and describes the hot loop if there is one. `objects` is how many objects
    /// the test has made.
    pub fn count(
        &mut self,
        request: &RequestSummary,
        home: &str,
        objects: usize,
    ) -> Option<String> {
        let object = |home| match request.service {
            Some(_) => request.words(home),
            // Only a whole Event names the object that it is about. A read or a patch has just the
            // Event's name.
            None if request.is_event() => match text(&event_gist(&request.body)["object"]) {
                "" => qualified("events", &request.namespace, &request.name, home),
                about => format!(
                    "events about {}",
                    qualified(about, &request.namespace, "", home)
                ),
            },
            None => request
                .selection(home)
                .trim_end_matches("/status")
                .to_owned(),
        };
        let subject = (request.derived.subject).get_or_init(|| FxBuildHasher.hash_one(object("")));
        let count = self.by_object.entry(*subject).or_default();
        *count += 1;
        self.total += 1;
        self.longest = self.longest.max(*count);
        let allowance = objects * PER_OBJECT;
        // Calls to different servers of one service share a key, so they get the allowance too.
        let is_for_one = !request.name.is_empty() && request.service.is_none();
        if *count >= OBJECT_LIMIT + if is_for_one { 0 } else { allowance } {
            Some(format!("{count} requests for {}", object(home)))
        } else {
            (self.total >= TOTAL_LIMIT + allowance).then(|| format!("{} requests", self.total))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads the Event with each of these numbers, and returns the hot loop that is detected, if
    /// any.
    fn read_events(mut numbers: impl Iterator<Item = usize>) -> Option<String> {
        let mut detector = HotLoopDetector::default();
        numbers.find_map(|number| {
            let request =
                http::Request::get(format!("/api/v1/namespaces/default/events/e{number}"));
            detector.count(
                &RequestSummary::of_api(0, &request.body(Default::default()).unwrap()),
                "default",
                0,
            )
        })
    }

    #[test]
    fn the_same_call_for_each_of_many_objects_is_no_loop() {
        let call = RequestSummary {
            service: Some("sql".into()),
            name: "app".into(),
            ..RequestSummary::default()
        };
        let calls_until_a_loop = |objects| {
            let mut detector = HotLoopDetector::default();
            (1..).find(|_| detector.count(&call, "default", objects).is_some())
        };
        assert_eq!(calls_until_a_loop(0), Some(OBJECT_LIMIT));
        assert!(calls_until_a_loop(OBJECT_LIMIT) > Some(10 * OBJECT_LIMIT));
    }

    #[test]
    fn the_events_of_many_objects_are_no_loop() {
        assert_eq!(read_events(0..2 * OBJECT_LIMIT), None);
        assert_eq!(
            read_events(std::iter::repeat_n(7, OBJECT_LIMIT)).unwrap(),
            "1000 requests for events/e7"
        );
    }
}
