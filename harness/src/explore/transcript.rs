//! Writes the faults of a plan as steps, as they fire.
//!
//! A plan names its place by what a request changes, and a step by a rule and a number of requests
//! to skip. The rule is kept loose, so that it also meets the request of a repaired operator.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;
use understudy_yaml as yaml;

use super::{injector::Injector, plan::Injection};
use crate::{
    engine::{
        Engine,
        relay::{Watch, WatchEvent},
    },
    model::{Fault, RequestSummary},
    play::{as_request, may_fit},
    scenario::Action,
};

/// A step to add to a scenario.
#[derive(Clone)]
pub(super) struct Insertion {
    /// The index of the step that it goes before, or the number of steps for the end.
    pub before: usize,
    /// The step, as one line of YAML.
    pub step: String,
}

/// A request that was sent, or an event in the form of one.
struct Seen {
    request: Arc<RequestSummary>,
    /// For an event, its watch's selection and its revision.
    event: Option<(String, u64)>,
    /// The index of the step that was running, or `None` as the operator started.
    step: Option<usize>,
}

#[derive(Default)]
pub(super) struct Transcript {
    seen: Vec<Seen>,
    pub insertions: Vec<Insertion>,
}

/// A transcript at one moment of its run.
pub(super) struct Writer<'w> {
    transcript: &'w mut Transcript,
    engine: &'w Engine<'w>,
    step: Option<usize>,
    /// The last step that changed something, counted from 1.
    since: usize,
}

impl Injector {
    /// Calls `write` if this run keeps a transcript.
    pub(super) fn transcribe(&self, engine: &Engine<'_>, write: impl FnOnce(&mut Writer<'_>)) {
        if let Some(transcript) = &mut *self.transcript.borrow_mut() {
            let end = self
                .is_at_the_end
                .get()
                .then_some(engine.scenario.steps.len());
            write(&mut Writer {
                transcript,
                engine,
                step: engine.position.step.or(end),
                since: self.since(engine),
            });
        }
    }
}

impl Writer<'_> {
    pub fn sent(&mut self, request: &Arc<RequestSummary>) {
        self.transcript.seen.push(Seen {
            request: request.clone(),
            event: None,
            step: self.step,
        });
    }

    pub fn fault_at_request(&mut self, injection: &Injection, request: &RequestSummary) {
        let mut when = Inline::default();
        if let Some(service) = &request.service {
            when.text("service", service);
        }
        when.text("verb", &request.verb);
        let is_known = self.name_resource(request, &mut when);
        let mut others = self.transcript.seen.iter().map(|seen| &seen.request);
        let has_parts =
            others.any(|other| other.resource == request.resource && !other.subresource.is_empty());
        if is_known && (!request.subresource.is_empty() || (has_parts && request.verb != "create"))
        {
            when.text("subresource", &request.subresource);
        }
        // An Event's name holds the time.
        if !request.is_event() {
            self.name_object(request, &mut when);
        }
        let is_by_path = !is_known && request.service.is_none();
        if is_by_path {
            when.text("cel", &equals("request.path", &request.path));
        }
        self.insert(injection, request, when, |seen| {
            seen.event.is_none() && (!is_by_path || seen.request.path == request.path)
        });
    }

    /// Notes a new event of the watch with this index, and the fault that it met, if any.
    pub fn event(&mut self, watch: usize, event: &WatchEvent, injection: Option<&Injection>) {
        let watch = &self.engine.watches.open[watch];
        let request = as_request(&watch.request, event);
        if let Some(injection) = injection {
            let mut when = Inline::default();
            self.name_resource(&request, &mut when);
            self.name_object(&request, &mut when);
            self.tell_apart(watch, &mut when);
            self.insert(injection, &request, when, |seen| {
                seen.event
                    .as_ref()
                    .is_some_and(|(of, _)| *of == watch.selection)
            });
        }
        self.transcript.seen.push(Seen {
            request: request.into(),
            event: Some((watch.selection.clone(), event.revision())),
            step: self.step,
        });
    }

    /// Notes that a selection goes back to the revision `stale`, once `done` steps have run.
    pub fn rewind(&mut self, selection: &str, stale: Option<u64>, done: usize) {
        let mut open = self.engine.watches.open.iter();
        let Some(watch) = open.find(|watch| watch.selection == selection) else {
            return;
        };
        let mut when = Inline::default();
        self.name_resource(&watch.request, &mut when);
        self.tell_apart(watch, &mut when);
        let events = self.transcript.seen.iter().flat_map(|seen| &seen.event);
        let undone = events
            .filter(|(of, revision)| of == selection && stale.is_some_and(|it| *revision > it));
        let mut step = self.step_for(Fault::Rewind, &watch.request, &when);
        step.raw("back", undone.count());
        self.transcript.insertions.push(Insertion {
            before: done,
            step: step.to_string(),
        });
    }

    /// Adds the step for a fault. It skips the earlier requests that fit `when` and that `counts`.
    fn insert(
        &mut self,
        injection: &Injection,
        request: &RequestSummary,
        mut when: Inline,
        counts: impl Fn(&Seen) -> bool,
    ) {
        let scenario = self.engine.scenario;
        let steps = &scenario.steps;
        // A plan's fault comes before the scenario's own.
        let is_fault = |index: &usize| matches!(steps[*index].action, Action::Fault { .. });
        let change = self.since.saturating_sub(1);
        let before = (0..change).rev().take_while(is_fault).last();
        let before = before.unwrap_or(change);
        // A step of an included file is shared with other scenarios.
        let own = steps.iter().position(|it| it.at.path() == scenario.path);
        let own = own.unwrap_or(steps.len());
        let from_start = self.step.is_none() || before < own;
        let skip = scenario.read_rule(&when.to_string()).map_or(0, |rule| {
            let earlier = self.transcript.seen.iter().filter(|seen| {
                (from_start || seen.step >= Some(before))
                    && (request.cluster == 0 || seen.request.cluster == request.cluster)
                    && counts(seen)
                    && may_fit(&rule, &seen.request)
            });
            earlier.count()
        });
        if skip > 0 {
            when.raw("skip", skip);
        }
        let mut step = self.step_for(injection.fault, request, &when);
        let mut targets = scenario.explore.recreate.iter();
        if let Some(target) = targets.find(|it| Some(it.to_string()) == injection.object) {
            step.text("target", target.at.text().trim_matches(['"', '\'']));
        }
        if from_start {
            step.raw("fromStart", true);
        }
        self.transcript.insertions.push(Insertion {
            before: if from_start { own } else { before },
            step: step.to_string(),
        });
    }

    fn step_for(&self, fault: Fault, request: &RequestSummary, when: &Inline) -> Inline {
        let mut step = Inline::default();
        step.text("fault", fault.word());
        step.raw("when", when);
        if request.cluster > 0 {
            step.text("in", self.engine.cluster_name(request.cluster));
        }
        step
    }

    /// Adds the request's resource, and returns whether it has one that the scenario knows.
    fn name_resource(&self, request: &RequestSummary, when: &mut Inline) -> bool {
        let Some(kind) = self.engine.kind_of(request) else {
            return false;
        };
        let meant = self.engine.scenario.kinds.resolve(&kind.plural);
        if kind.group.is_empty() || meant.is_some_and(|meant| meant.group == kind.group) {
            when.text("resource", &kind.plural);
        } else {
            when.text("resource", &format!("{}.{}", kind.plural, kind.group));
        }
        true
    }

    fn name_object(&self, request: &RequestSummary, when: &mut Inline) {
        let is_away = request.namespace != self.engine.scenario.namespace;
        for (key, text) in [("namespace", &request.namespace), ("name", &request.name)] {
            if !text.is_empty() && (key == "name" || is_away) {
                when.text(key, &as_pattern(&self.engine.masker().blank(text)));
            }
        }
    }

    /// Adds what tells a watch from the operator's other watches of its resource.
    fn tell_apart(&self, watch: &Watch, when: &mut Inline) {
        let own = &watch.request;
        let rivals = || {
            let requests = self.engine.watches.open.iter().map(|other| &other.request);
            requests.filter(|other| (&other.group, &other.resource) == (&own.group, &own.resource))
        };
        let mut terms = Vec::new();
        for key in ["labelSelector", "fieldSelector"] {
            let value = |request: &RequestSummary| request.parameter(key).unwrap_or_default();
            if rivals().any(|rival| value(rival) != value(own)) {
                let field = format!("request.query.?{key}.orValue('')");
                terms.push(equals(&field, &value(own)));
            }
        }
        if rivals().any(|rival| rival.namespace != own.namespace) {
            terms.push(equals("request.path", &own.path));
        }
        if !terms.is_empty() {
            let cel = terms.join(" && ");
            when.text("cel", &self.engine.history.secrets.scrub(&cel));
        }
    }
}

/// CEL that compares a field with a text.
fn equals(field: &str, text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('\'', "\\'");
    format!("{field} == '{text}'")
}

/// A masked name, with `*` for each part that was masked.
pub(super) fn as_pattern(masked: &str) -> String {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("<[^<>]*>").expect("the pattern is valid"));
    LABEL.replace_all(masked, "*").into_owned()
}

/// A YAML map on one line, whose keys keep their order.
#[derive(Clone, Default)]
pub(super) struct Inline(Vec<String>);

impl Inline {
    /// Adds a value that is YAML already.
    pub fn raw(&mut self, key: &str, value: impl std::fmt::Display) -> &mut Self {
        self.0.push(format!("{key}: {value}"));
        self
    }

    /// Adds a text, in quotes if it needs them.
    pub fn text(&mut self, key: &str, text: &str) -> &mut Self {
        let text = text.replace("${", "$${");
        let is_simple = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        let is_plain = text.chars().all(is_simple)
            && yaml::parse(&text)
                .is_ok_and(|read| read.first().and_then(|it| it.as_str()) == Some(&text));
        if is_plain {
            self.raw(key, text)
        } else {
            self.raw(key, Value::from(text))
        }
    }
}

impl std::fmt::Display for Inline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{{{}}}", self.0.join(", "))
    }
}
