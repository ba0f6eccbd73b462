//! What a scenario writes out itself: in `given`, fixtures, steps, settings, mocks and the states
//! of stand-ins.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Weak},
};

use serde_json::{Value, json};

use crate::{
    model::{
        json::{meta, text},
        secrets::{self, Secrets},
        shapes::{self, Shape},
    },
    scenario::{Action, Mock, Scenario},
};

/// What the loader puts in place of a `${CEL}`, whose value the scenario does not write out.
const PLACEHOLDER: char = '\u{e000}';

#[derive(Clone, Default)]
pub(crate) struct Supplied {
    /// Each string outside a Secret's values, with the keys that it stands under.
    strings: BTreeMap<String, BTreeSet<String>>,
    /// The UUIDs, node names and credentials within those strings.
    parts: BTreeSet<String>,
    /// The times within those strings, in seconds since 1970.
    times: BTreeSet<i64>,
    /// The statuses and annotations that the scenario writes by hand, by kind and name. A step's
    /// are under the empty name.
    written: BTreeMap<(String, String), Vec<Value>>,
    pub secrets: Secrets,
}

impl Supplied {
    /// Reads the scenario, unless it is the one that this thread read last, as it is for each plan
    /// of a search.
    pub fn shared(scenario: &Arc<Scenario>) -> Arc<Self> {
        thread_local! {
            static LAST: RefCell<(Weak<Scenario>, Arc<Supplied>)> = RefCell::default();
        }
        LAST.with_borrow_mut(|last| {
            if last.0.as_ptr() != Arc::as_ptr(scenario) {
                *last = (Arc::downgrade(scenario), Arc::new(Self::of(scenario)));
            }
            last.1.clone()
        })
    }

    pub fn of(scenario: &Scenario) -> Self {
        let replies = |mocks: &'_ [Mock]| {
            mocks
                .iter()
                .filter_map(|mock| mock.reply.body.clone())
                .collect::<Vec<_>>()
        };
        let mut values = vec![scenario.settings.clone()];
        values.extend(
            scenario
                .given
                .iter()
                .map(|given| given.manifest.object.clone()),
        );
        values.extend(scenario.services.values().map(|state| state.value.clone()));
        let printed = scenario.containers.iter().flat_map(|rule| rule.texts());
        values.extend(printed.map(Value::from));
        values.extend(scenario.mocks.values().flat_map(|mocks| replies(mocks)));
        for action in scenario.actions() {
            match action {
                Action::Apply(manifests) => {
                    values.extend(manifests.iter().map(|manifest| manifest.object.clone()))
                }
                Action::Patch { target, with } => {
                    let fields = with
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(key, field)| (&**key, field.clone()));
                    values.push(
                        fields
                            .chain([("kind", target.kind.kind.as_str().into())])
                            .collect(),
                    );
                }
                Action::Status { with, .. } => values.push(with.clone()),
                Action::Start { settings, .. } => values.extend(settings.clone()),
                Action::SetState { with, .. } => values.push(with.value.clone()),
                Action::SetMocks { mocks, .. } => values.extend(replies(mocks)),
                Action::Call(call) => values.extend(call.body.clone()),
                _ => {}
            }
        }
        let mut supplied = Self::default();
        supplied.add_values(&values.into());
        supplied.note_writes(scenario);
        supplied
    }

    pub fn add(&mut self, object: &Value) {
        self.add_values(object);
        self.note_write(text(&object["kind"]), meta(object, "name"), object);
    }

    fn note_writes(&mut self, scenario: &Scenario) {
        let mut manifests: Vec<_> = scenario.given.iter().map(|given| &given.manifest).collect();
        for action in scenario.actions() {
            match action {
                Action::Apply(applied) => manifests.extend(applied),
                Action::Patch { target, with } => self.note_write(&target.kind.kind, "", with),
                Action::Status { target, with } => {
                    self.note_write(&target.kind.kind, "", &json!({ "status": with }))
                }
                _ => {}
            }
        }
        // A file saved from a cluster holds what that cluster wrote.
        for manifest in manifests
            .into_iter()
            .filter(|manifest| manifest.former_uid.is_none())
        {
            self.note_write(
                &manifest.kind.kind,
                meta(&manifest.object, "name"),
                &manifest.object,
            );
        }
    }

    fn note_write(&mut self, kind: &str, name: &str, object: &Value) {
        let parts =
            json!({"annotations": object["metadata"]["annotations"], "status": object["status"]});
        self.written
            .entry((kind.to_owned(), name.to_owned()))
            .or_default()
            .push(parts);
    }

    /// What the scenario writes by hand under `key` in an object's `part`, `annotations` or
    /// `status`, the latest first.
    pub fn written_to<'s>(
        &'s self,
        object: &Value,
        part: &str,
        key: &str,
    ) -> impl Iterator<Item = &'s Value> {
        let writes = ["", meta(object, "name")].map(|name| {
            self.written
                .get(&(text(&object["kind"]).into(), name.into()))
        });
        writes
            .into_iter()
            .flatten()
            .flat_map(|writes| writes.iter().rev())
            .filter_map(move |write| write[part].get(key))
    }

    fn add_values(&mut self, value: &Value) {
        let mut secrets = Vec::new();
        self.visit("", value, &mut secrets);
        // Secrets are learnt last, because that needs the words outside them.
        secrets.iter().for_each(|secret| self.secrets.learn(secret));
    }

    fn visit(&mut self, key: &str, value: &Value, secrets: &mut Vec<Value>) {
        match value {
            Value::String(text) => self.add_string(key, text),
            Value::Array(items) => items.iter().for_each(|item| self.visit(key, item, secrets)),
            Value::Object(map) => {
                for (key, field) in map {
                    self.add_string("", key);
                    if key == "stringData" || (key == "data" && value["kind"] == "Secret") {
                        let mut entries = field.as_object().cloned().unwrap_or_default();
                        entries.retain(|_, entry| {
                            !entry
                                .as_str()
                                .is_some_and(|text| text.contains(PLACEHOLDER))
                        });
                        secrets.push(Value::from_iter([(key.as_str(), entries)]));
                    } else {
                        self.visit(key, field, secrets);
                    }
                }
            }
            _ => {}
        }
    }

    fn add_string(&mut self, key: &str, text: &str) {
        let keys = self.strings.entry(text.to_owned()).or_default();
        let is_new = keys.is_empty();
        keys.insert(key.to_owned());
        if !is_new {
            return;
        }
        self.secrets.learn_open_words(text);
        self.parts.extend(
            secrets::credentials(text)
                .into_iter()
                .map(|range| text[range].to_owned()),
        );
        for (range, shape) in shapes::find(text) {
            match shape {
                Shape::Time => self.times.extend(shapes::seconds(&text[range])),
                Shape::Uuid | Shape::Node => self.parts.extend([text[range].to_owned()]),
            }
        }
    }

    /// Whether the scenario gives some field `key` this value. The key of a map's key is empty.
    pub fn has_field(&self, key: &str, text: &str) -> bool {
        self.strings
            .get(text)
            .is_some_and(|keys| keys.contains(key))
    }

    /// Whether the scenario holds this UUID, node name or credential.
    pub fn has_part(&self, part: &str) -> bool {
        self.parts.contains(part)
    }

    /// Whether the scenario holds this time, in whatever format.
    pub fn has_time(&self, seconds: i64) -> bool {
        self.times.contains(&seconds)
    }
}
