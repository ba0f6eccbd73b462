//! The form in which exploration compares the world of one run with that of another.
//!
//! Objects and stand-ins are compared as a snapshot shows them, with keyed lists in one order. A
//! snapshot hides the values of Secrets, and an operator may draw those at random, so they are
//! compared by where they came from.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    engine::Engine,
    model::{
        Change,
        json::{self, meta, text},
        outcome::Mismatch,
    },
    snapshot::{self, State},
};

/// The world at one moment, without what the scenario's `allow` covers.
#[derive(PartialEq)]
pub(super) struct EndState {
    objects: State,
    /// `objects`, in the form that decides whether two states differ.
    compared: State,
    /// The values of Secrets, by title and key. Secrets with generated names share a title.
    secrets: BTreeMap<(String, String), Vec<SecretValue>>,
}

/// One value of a Secret. It is compared, and never printed.
#[derive(PartialEq)]
struct SecretValue {
    encoded: String,
    origin: Origin,
    /// The first value that its key was given.
    first: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Empty,
    /// The scenario wrote the value. The number tells the scenario's values apart.
    Supplied(usize),
    /// The value is the first that its key was given.
    First,
    /// The value replaced another.
    Changed,
}

impl Origin {
    fn words(self) -> String {
        match self {
            Self::Empty => "empty".into(),
            Self::Supplied(number) => format!("secret value {number} of the scenario"),
            Self::First => "the value that it was given".into(),
            Self::Changed => "changed from the value that it was given".into(),
        }
    }
}

impl SecretValue {
    /// Whether a plan may end with `other` where the baseline ends with this value.
    fn admits(&self, other: &Self) -> bool {
        self.encoded == other.encoded
            || self.origin == other.origin
            // A plan may skip a value on the way, but may not stop at the one that was replaced.
            || ((self.origin, other.origin) == (Origin::Changed, Origin::First) && self.first != other.first)
    }
}

/// Where the values of a run's Secrets came from.
#[derive(Default, Hash)]
pub(super) struct SecretValues {
    /// The values that the scenario wrote, each with its number.
    supplied: BTreeMap<String, usize>,
    /// The first value of each key, by the Secret's uid and the key.
    first: BTreeMap<(String, String), String>,
}

impl SecretValues {
    pub fn observe(&mut self, change: &Change, is_by_scenario: bool) {
        let Some(secret) = change.new.as_deref().filter(|object| is_secret(object)) else {
            return;
        };
        for (key, value) in entries(secret).filter(|(_, value)| !value.is_empty()) {
            let is_new = change
                .old
                .as_ref()
                .is_none_or(|old| old["data"][key] != value);
            if is_new && is_by_scenario {
                let number = self.supplied.len() + 1;
                self.supplied.entry(value.to_owned()).or_insert(number);
            }
            self.first
                .entry((meta(secret, "uid").to_owned(), key.to_owned()))
                .or_insert_with(|| value.to_owned());
        }
    }

    fn value(&self, uid: &str, key: &str, value: &str) -> SecretValue {
        let first = self.first.get(&(uid.to_owned(), key.to_owned())).cloned();
        let origin = match self.supplied.get(value) {
            _ if value.is_empty() => Origin::Empty,
            Some(&number) => Origin::Supplied(number),
            None if first.as_deref() == Some(value) => Origin::First,
            None => Origin::Changed,
        };
        SecretValue {
            encoded: value.to_owned(),
            origin,
            first,
        }
    }
}

fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && json::group(object).is_empty()
}

fn entries(secret: &Value) -> impl Iterator<Item = (&str, &str)> {
    secret["data"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), text(value)))
}

/// The comparisons that the plans of a scenario have made. Most plans end with the very same objects,
/// and masking them costs far more than recognising them.
#[derive(Default)]
pub(super) struct Comparisons(Mutex<BTreeMap<u64, bool>>);

impl Comparisons {
    const CAPACITY: usize = 1 << 16;

    /// What `compare` returns for the present state. `wanted` is known by its address, so it must
    /// last as long as `self`.
    pub fn recall(
        &self,
        engine: &Engine<'_>,
        secret_values: &SecretValues,
        wanted: &[EndState],
        compare: impl FnOnce() -> bool,
    ) -> bool {
        let mut hasher = DefaultHasher::new();
        (
            wanted.as_ptr_range(),
            secret_values,
            engine.digest_of_documents(),
        )
            .hash(&mut hasher);
        let key = hasher.finish();
        if let Some(&known) = self.0.lock().get(&key) {
            return known;
        }
        let result = compare();
        let known = &mut *self.0.lock();
        if known.len() >= Self::CAPACITY {
            known.clear();
        }
        known.insert(key, result);
        result
    }
}

impl EndState {
    pub fn of(engine: &Engine<'_>, secret_values: &SecretValues) -> Self {
        let allow = &engine.scenario.explore.allow;
        let documents = engine.documents(allow, &|object, document| {
            let kinds = &engine.scenario.kinds;
            let kind = kinds.find(text(&object["apiVersion"]), text(&object["kind"]));
            kind.and_then(|kind| kinds.schema(kind))
                .inspect(|schema| document.sort_keyed_lists(schema));
        });
        let mut secrets = BTreeMap::<_, Vec<_>>::new();
        for secret in engine
            .clusters
            .iter()
            .flat_map(|cluster| cluster.objects())
            .filter(|object| is_secret(object))
        {
            let mut compared = json!({"data": secret["data"]});
            for allow in allow.iter().filter(|allow| engine.covers(allow, secret)) {
                snapshot::remove_path(&mut compared, allow.path.as_deref().unwrap_or("data"));
            }
            let title = engine
                .masker()
                .blank(&json::title(secret, &engine.scenario.namespace));
            for (key, value) in entries(&compared) {
                let value = secret_values.value(meta(secret, "uid"), key, value);
                secrets
                    .entry((title.clone(), key.to_owned()))
                    .or_default()
                    .push(value);
            }
        }
        let objects = engine.masker().label(documents);
        Self {
            compared: objects.with_sorted_conditions(),
            objects,
            secrets,
        }
    }

    /// Whether a plan may end in `other` where the baseline ends in this state.
    pub fn admits(&self, other: &Self) -> bool {
        self.compared == other.compared && self.secret_differences(other).next().is_none()
    }

    /// Each field of `other` that this state does not admit, with the title of its object.
    pub fn differences(&self, other: &Self) -> Vec<(String, Mismatch)> {
        let decisive = self.compared.differences(&other.compared);
        let decisive: BTreeSet<_> = decisive.iter().map(|it| (&it.0, &it.1)).collect();
        let all = (self.objects.differences(&other.objects).into_iter())
            .filter(|(title, path, ..)| decisive.contains(&(title, path)))
            .chain(self.secret_differences(other));
        let mismatch = |(title, path, expected, actual): (String, String, String, String)| {
            let path = format!("{title} {path}").trim_end().to_owned();
            (
                title,
                Mismatch {
                    path,
                    expected,
                    actual,
                    at: None,
                },
            )
        };
        all.map(mismatch).collect()
    }

    /// A unified diff of the objects, unless they read the same.
    pub fn diff(&self, other: &Self) -> Option<String> {
        (self.objects != other.objects)
            .then(|| snapshot::diff(&self.objects.to_yaml(), &other.objects.to_yaml()))
    }

    /// The values of Secrets that differ. A key that only one side has shows as a difference of the
    /// objects instead.
    fn secret_differences(
        &self,
        other: &Self,
    ) -> impl Iterator<Item = (String, String, String, String)> {
        other.secrets.iter().filter_map(|(place, values)| {
            let wanted = self.secrets.get(place)?;
            let odd = values
                .iter()
                .find(|value| !wanted.iter().any(|wanted| wanted.admits(value)))?;
            Some((
                place.0.clone(),
                format!("data.{}", place.1),
                wanted[0].origin.words(),
                odd.origin.words(),
            ))
        })
    }
}
