//! Turns a run into its [`Outcome`], and takes its snapshots.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;
use understudy_apiserver::internal::LabelSelector;

use super::{
    Run,
    history::{Happening, What},
};
use crate::{
    Change, election,
    json::{self, meta, text},
    options::{DEFAULT_SEED, SnapshotMode},
    outcome::{Actor, Entry, EntryKind, Failure, Mismatch, Outcome, Verdict},
    scenario::{Allow, Subject},
    snapshot::{self, Clocks, Document, Masker, Purpose, describe},
};

impl Run<'_> {
    /// The objects and stand-ins, without what `allow` covers. Each object's document passes through `prepare` first.
    pub fn documents(&self, allow: &[Allow], prepare: &dyn Fn(&Value, &mut Document)) -> Vec<Document> {
        let mut documents = Vec::new();
        for (index, site) in self.sites.iter().enumerate() {
            let cluster = self.site_name(index);
            for object in site.objects().filter(|object| self.shows(object)) {
                let about = allow.iter().filter(|allow| self.covers(allow, object));
                let mut document = Document::of_object(cluster, object, &self.scenario.namespace, &self.history.drawn);
                prepare(object, &mut document);
                documents.extend(document.without(about.map(|allow| allow.path.as_deref())));
            }
        }
        for (name, state) in self.services.snapshots() {
            let about = allow.iter().filter(|allow| matches!(&allow.target, Subject::Service(named) if *named == name));
            documents.extend(Document::of_service(&name, state).without(about.map(|allow| allow.path.as_deref())));
        }
        documents
    }

    /// A masker for what is compared between runs.
    pub fn masker(&self) -> Masker<'_> {
        self.masker_for(Purpose::Comparison)
    }

    fn masker_for(&self, purpose: Purpose) -> Masker<'_> {
        let masks = self.job.harness.masks.iter().chain(&self.scenario.masks).collect();
        Masker::new(purpose, masks, &self.history.drawn, &self.history.secrets)
    }

    /// Whether an `allow` is about this object, which need no longer exist.
    pub fn covers(&self, allow: &Allow, object: &Value) -> bool {
        let Subject::Objects(target) = &allow.target else { return false };
        let labels = &object["metadata"]["labels"];
        let selects = |selector: &str| {
            LabelSelector::parse(selector).is_ok_and(|selector| selector.matches(&|key| labels[key].as_str()))
        };
        object["kind"] == target.kind.kind
            && target.names(meta(object, "namespace"), meta(object, "name"), &self.scenario.namespace)
            && target.selector.as_deref().is_none_or(selects)
    }

    fn shows(&self, object: &Value) -> bool {
        let uid = meta(object, "uid");
        let incidental = snapshot::is_bookkeeping(object) || self.history.scaffolding.contains(uid);
        !incidental || (self.history.made.contains(uid) && object["kind"] != "Event")
    }

    /// A snapshot that differs fails the run at its end, so that one run brings up all of them.
    pub(super) fn snapshot(&mut self, name: Option<&str>) {
        let options = &self.job.options;
        if self.probe.is_some() || options.snapshots == SnapshotMode::Skip {
            return;
        }
        let clocks = Clocks::new(self.start_time()..=self.driver.wall().now(), self.history.began..=Timestamp::now());
        let mut masker = self.masker_for(Purpose::Snapshot(clocks));
        let state = masker.label(self.documents(&[], &|_, _| {}));
        let exact = self.job.is_virtual() && options.seed == DEFAULT_SEED;
        let writes = exact
            .then(|| describe::writes(self.scenario, self.history.operator_writes(), &self.history.drawn, &mut masker));
        let taken = snapshot::Taken { writes, objects: state.to_yaml() };
        let path = snapshot::path(&self.scenario.path, name);
        match taken.settle(&path, self.scenario, options.snapshots, self.place()) {
            Ok(note) => self.outcome.notes.extend(note),
            Err(mut failure) if matches!(self.outcome.verdict, Verdict::Passed) => {
                failure.step = self.step;
                self.outcome.verdict = Verdict::Failed(failure);
            }
            Err(failure) => self.outcome.notes.push(failure.message),
        }
        self.outcome.snapshots.push(path);
    }

    /// When the run began, on its own clock.
    fn start_time(&self) -> Timestamp {
        self.driver.wall().now() - self.driver.elapsed().saturating_sub(self.origin)
    }

    pub(super) fn finish(&mut self, mut verdict: Verdict) -> Outcome {
        if let Verdict::Skipped(reason) = &mut verdict {
            *reason = self.history.secrets.scrub(reason).into_owned();
        }
        if let Verdict::Failed(failure) | Verdict::Refused(failure) = &mut verdict {
            failure.step = failure.step.or(self.step);
            self.hide_secrets(failure);
            self.pause_at_failure(failure);
        }
        let mut outcome = std::mem::replace(&mut self.outcome, Verdict::Passed.into());
        (outcome.verdict, outcome.elapsed) = (verdict, self.now);
        if self.probe.as_ref().is_some_and(|probe| !probe.reports) {
            return outcome;
        }
        let secrets = &self.history.secrets;
        let start = self.start_time();
        let since_start = |at| Duration::try_from(start.duration_until(at)).unwrap_or_default();
        outcome.logs =
            self.logs.lines().iter().map(|(at, line)| (since_start(*at), secrets.scrub(line).into())).collect();
        outcome.timeline = self.history.happenings.iter().filter_map(|happening| self.entry(happening)).collect();
        outcome.events = self.events();
        outcome.trace = self.written_trace();
        outcome.notes.iter_mut().for_each(|note| *note = secrets.scrub(note).into_owned());
        outcome
    }

    fn hide_secrets(&self, failure: &mut Failure) {
        let secrets = &self.history.secrets;
        for Mismatch { path, expected, actual, .. } in &mut failure.mismatches {
            for value in [expected, actual] {
                *value = secrets.scrub_field(path, value).into_owned();
            }
            *path = secrets.scrub(path).into_owned();
        }
        let optional = [&mut failure.object, &mut failure.help, &mut failure.diff].into_iter().flatten();
        for text in optional.chain([&mut failure.message]) {
            *text = secrets.scrub(text).into_owned();
        }
        if let Some(actual) = &mut failure.actual {
            *actual = self.presentable(actual);
        }
    }

    fn presentable(&self, object: &Value) -> Value {
        let mut object = object.clone();
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("managedFields");
        }
        self.history.secrets.redact(&mut object);
        object
    }

    fn entry(&self, happening: &Happening) -> Option<Entry> {
        let home = &self.scenario.namespace;
        let drawn = &self.history.drawn;
        let mut scrub = |key: &str, text: &str| self.history.secrets.scrub_field(key, text).into_owned();
        let (kind, text, change) = match &happening.what {
            What::Note(kind, text) => (*kind, scrub("", text), None),
            What::Change(change) if super::is_unasked(change.object()) || election::is_renewal(change) => return None,
            What::Change(change) => (EntryKind::Write, describe::change(change, home, drawn, &mut scrub), Some(change)),
            What::Exchange(exchange) => {
                let kind = match (exchange.fault, &exchange.request.service) {
                    (Some(_), _) => EntryKind::Fault,
                    (_, Some(_)) => EntryKind::Call,
                    _ => EntryKind::Write,
                };
                (kind, describe::exchange(exchange, self.scenario, drawn, &mut scrub), exchange.change.as_ref())
            }
        };
        let side = |pick: fn(&Change) -> &Option<Arc<Value>>| Some(Arc::new(self.presentable(pick(change?).as_ref()?)));
        let (old, new) = (side(|change| &change.old), side(|change| &change.new));
        Some(Entry { at: happening.at, step: happening.step, actor: happening.actor, kind, text, old, new })
    }

    fn events(&self) -> Vec<String> {
        let made = self.history.happenings.iter().filter_map(|happening| match &happening.what {
            What::Exchange(exchange) if happening.actor == Actor::Operator => exchange.change.as_ref(),
            What::Change(change) => Some(change),
            _ => None,
        });
        let line = |change: &Change| {
            let gist = json::event_gist(change.object());
            let [kind, reason, object, message] = ["type", "reason", "object", "message"].map(|key| text(&gist[key]));
            self.history.secrets.scrub(&format!("{kind} {reason} {object}: {message}")).into_owned()
        };
        made.filter(|change| change.kind() == "Event" && change.new.is_some()).map(line).collect()
    }
}
