//! Names the places of a run, so that a plan meets the same request or event in another run.
//!
//! A name says what a request or an event is about, which step of the scenario it follows, and what
//! it changes. Only places of one name are counted, so other traffic does not shift them. Nor does
//! a write that the server refuses: if the refusal can be foreseen the write has a name of its own,
//! and otherwise it is taken out of the count afterwards.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{content, plan::Injection};
use crate::{
    engine::Engine,
    model::{Exchange, Fault, RequestSummary},
};

/// The fields that an operator fills at random, by the request or the watch that shows them.
pub(super) type Varying = BTreeMap<String, Arc<[String]>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    at: String,
    since: usize,
    event: Option<String>,
    changes: Arc<[String]>,
    refused: bool,
}

/// One request or event of a run.
#[derive(Clone)]
pub(super) struct Place {
    name: Name,
    varies: Arc<[String]>,
    nth: usize,
    retry: usize,
}

impl Place {
    pub fn injection(&self, fault: Fault) -> Injection {
        Injection {
            since: Some(self.name.since),
            event: self.name.event.clone(),
            changes: self.name.changes.clone(),
            varies: self.varies.clone(),
            refused: self.name.refused,
            retry: self.retry,
            ..Injection::new(fault, &self.name.at, self.nth)
        }
    }
}

impl Injection {
    /// Whether this fault is for the request or event at `at` that is number `total` of the whole
    /// run. `place` is its name, if that was worked out.
    pub(super) fn is_at(&self, at: &str, total: usize, place: Option<&Place>) -> bool {
        let Some(since) = self.since else {
            return self.at == at && self.nth == total;
        };
        place.is_some_and(|place| {
            let name = &place.name;
            (self.nth, self.retry) == (place.nth, place.retry)
                && (&self.at, since, self.refused) == (&name.at, name.since, name.refused)
                && (&self.event, &self.changes) == (&name.event, &name.changes)
        })
    }
}

#[derive(Default)]
struct Count {
    /// How many there were, without the writes that the server refused.
    seen: usize,
    /// How many tries in a row the server has refused.
    refusals: usize,
}

#[derive(Default)]
pub(super) struct Namer {
    varying: Varying,
    counts: BTreeMap<Name, Count>,
    /// The names of the writes that await their answers, by their words.
    unanswered: BTreeMap<String, Name>,
}

impl Namer {
    /// A namer for a run under `plan`. Where the plan says what varies, that counts.
    pub fn new(mut varying: Varying, plan: &[Injection]) -> Self {
        varying.extend(plan.iter().map(|one| (one.at.clone(), one.varies.clone())));
        Self {
            varying,
            ..Self::default()
        }
    }

    /// Names and counts a request whose masked words are `at`.
    pub fn request(
        &mut self,
        engine: &Engine<'_>,
        request: &RequestSummary,
        at: &str,
        since: usize,
    ) -> Place {
        let refused = content::is_out_of_date(engine, request);
        if !request.writes || refused {
            return self.count(at, since, None, BTreeSet::new(), refused);
        }
        let place = self.count(at, since, None, content::of_write(engine, request), false);
        self.unanswered
            .insert(request.words(""), place.name.clone());
        place
    }

    /// Names and counts an event of the watch of `at`.
    pub fn event(
        &mut self,
        at: &str,
        since: usize,
        event: String,
        changes: BTreeSet<String>,
    ) -> Place {
        self.count(at, since, Some(event), changes, false)
    }

    fn count(
        &mut self,
        at: &str,
        since: usize,
        event: Option<String>,
        changes: BTreeSet<String>,
        refused: bool,
    ) -> Place {
        let varies = self.varying.get(at).cloned().unwrap_or_default();
        let name = Name {
            at: at.to_owned(),
            since,
            event,
            changes: content::without(changes, &varies).into(),
            refused,
        };
        let count = self.counts.entry(name.clone()).or_default();
        count.seen += 1;
        Place {
            name,
            varies,
            nth: count.seen,
            retry: count.refusals,
        }
    }

    /// Sees the answer to a request of the operator.
    pub fn answered(&mut self, exchange: &Exchange) {
        if self.unanswered.is_empty() || !exchange.request.writes {
            return;
        }
        let name = self.unanswered.remove(&exchange.request.words(""));
        let Some(count) = name.and_then(|name| self.counts.get_mut(&name)) else {
            return;
        };
        if exchange.code >= 400 && exchange.fault.is_none_or(Fault::is_applied) {
            count.seen -= 1;
            count.refusals += 1;
        } else {
            count.refusals = 0;
        }
    }
}

/// Finds the fields that an operator fills at random: those in which alone a place of one run
/// without faults differs from a place of another.
///
/// Words and small numbers are not random. Where they differ, the runs saw different states.
pub(super) fn varying<'i>(
    one: impl Iterator<Item = &'i Injection>,
    other: impl Iterator<Item = &'i Injection>,
) -> Varying {
    let name = |one: &'i Injection| (&one.at, one.since, &one.event, &one.changes);
    let (one, other): (BTreeSet<_>, BTreeSet<_>) =
        (one.map(name).collect(), other.map(name).collect());
    let mut found = BTreeMap::<&String, BTreeSet<&str>>::new();
    let unmatched: Vec<_> = other.difference(&one).collect();
    for &(at, since, event, changes) in one.difference(&other) {
        let partners = unmatched.iter().filter(|partner| {
            (partner.0, partner.1, partner.2, partner.3.len()) == (at, since, event, changes.len())
        });
        for (.., others) in partners {
            let pairs = changes.iter().zip(others.iter());
            let differing: Vec<_> = pairs.filter(|(one, other)| one != other).collect();
            let is_random = |(one, other): &(&String, &String)| {
                content::path_of(one) == content::path_of(other)
                    && one.contains("=#")
                    && other.contains("=#")
            };
            if differing.iter().all(is_random) {
                let paths = differing.iter().map(|&(one, _)| content::path_of(one));
                found.entry(at).or_default().extend(paths);
            }
        }
    }
    found
        .into_iter()
        .map(|(at, paths)| (at.clone(), paths.into_iter().map(str::to_owned).collect()))
        .collect()
}
