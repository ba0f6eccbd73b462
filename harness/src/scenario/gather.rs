//! Gathers the names that a scenario may use, before any of its parts is read.
//!
//! What cannot be read here is passed over, and is reported when its key is read.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use base64::prelude::*;
use serde_json::Value;
use understudy_yaml::Node;

use super::{
    Kinds, Loader, Problems, Scenario,
    context::Context,
    crds::{crds, is_crd},
    files::File,
    item::Item,
    kinds::Known,
    sections::{label, overlay},
};

/// The manifests that one file of a scenario names or holds.
struct Manifests {
    given: Vec<Arc<File>>,
    applied: Vec<Arc<File>>,
}

impl Manifests {
    fn all(&self) -> impl Iterator<Item = Item<'_>> {
        let files = self.given.iter().chain(&self.applied);
        files.flat_map(|file| file.items())
    }
}

impl Loader {
    /// Fills in the scenario's CRDs, clusters and kinds, and returns what its parts may refer to.
    pub(super) fn context(
        &self,
        parts: &[Item<'_>],
        scenario: &mut Scenario,
        problems: &mut Problems,
    ) -> Context {
        for &part in parts {
            for item in part.list("crds") {
                let files = self.files.objects(item);
                let found = problems.keep(files.and_then(|files| crds(&files, &item.at())));
                scenario.crds.extend(found.into_iter().flatten());
            }
            for item in part.list("clusters") {
                let name = problems.keep(label(item));
                let name = name.filter(|name| !scenario.clusters.contains(name));
                scenario.clusters.extend(name);
            }
        }
        let manifests: Vec<_> = parts.iter().map(|&part| self.manifests(part)).collect();
        scenario.kinds = Arc::new(self.kinds(parts, &manifests, scenario));

        let mut written = BTreeSet::new();
        let mut secret_values = BTreeSet::new();
        let objects = manifests.iter().flat_map(Manifests::all);
        let objects = objects.filter(|item| !is_crd(*item));
        for item in objects.chain(parts.iter().flat_map(|&part| changes(part))) {
            gather_words(item.node, &mut written);
            secret_values.extend(values_of_secret(item.node));
        }
        let entries = |key: &'static str| {
            let maps = parts.iter().filter_map(move |part| part.get(key));
            maps.flat_map(|map| map.node.entries())
        };
        let mut states = BTreeMap::<String, Value>::new();
        for entry in entries("services") {
            let state = states.entry(entry.key.clone()).or_default();
            overlay(state, entry.value.to_json());
        }
        Context {
            kinds: scenario.kinds.clone(),
            stand_ins: self.stand_ins.clone(),
            check_settings: Some(self.check_settings),
            mocks: entries("mocks").map(|entry| entry.key.clone()).collect(),
            clusters: scenario.clusters.clone(),
            files: self.files.clone(),
            written,
            secret_values,
            states: self
                .stand_ins
                .keys()
                .map(|name| (name.clone(), (states.remove(name), OnceLock::new())))
                .collect(),
        }
    }

    fn manifests(&self, part: Item<'_>) -> Manifests {
        let files = |item: Item<'_>| self.files.objects(item).unwrap_or_default();
        let given = part
            .list("given")
            .flat_map(|item| item.list("given").chain([item]));
        let applied = part.list("steps").flat_map(|step| step.list("apply"));
        Manifests {
            given: given.flat_map(files).collect(),
            applied: applied.flat_map(files).collect(),
        }
    }

    /// The kinds that the scenario can name. A later file's definition comes before an earlier
    /// one's, and the operator's come last.
    fn kinds(&self, parts: &[Item<'_>], manifests: &[Manifests], scenario: &Scenario) -> Kinds {
        let in_manifests = manifests.iter().rev().flat_map(Manifests::all);
        let definitions = in_manifests
            .filter(|item| is_crd(*item))
            .map(Item::json)
            .chain(scenario.crds.iter().map(|crd| crd.value.clone()));
        let applied = manifests.iter().flat_map(|manifests| &manifests.applied);
        let mut kinds = Kinds {
            custom: definitions
                .flat_map(Known::of_crd)
                .chain(self.kinds.iter().cloned())
                .collect(),
            used: manifests
                .iter()
                .flat_map(Manifests::all)
                .filter_map(|item| item.get("apiVersion")?.text().ok())
                .collect(),
            applied: applied
                .flat_map(|file| file.items())
                .filter(|item| is_crd(*item))
                .filter_map(|crd| crd.get("metadata")?.get("name")?.text().ok())
                .collect(),
            is_patched: false,
        };
        let mut patched = parts
            .iter()
            .flat_map(|part| part.list("steps"))
            .filter_map(|step| step.get("patch")?.text().ok());
        kinds.is_patched = patched.any(|target| {
            let kind = kinds.resolve(target.split('/').next().unwrap_or_default());
            kind.is_some_and(|kind| kind.kind == "CustomResourceDefinition")
        });
        kinds
    }
}

/// What a file writes beside whole objects.
fn changes(part: Item<'_>) -> impl Iterator<Item = Item<'_>> {
    let of_steps = part.list("steps").filter_map(|step| step.get("with"));
    let of_reactions = part
        .list("reactions")
        .flat_map(|reaction| [reaction.get("patch"), reaction.get("status")]);
    of_steps
        .chain(of_reactions.flatten())
        .chain(part.get("settings"))
        .chain(part.get("services"))
}

/// Adds the keys and the strings that are short enough to name a field or a namespace.
fn gather_words(node: &Node, words: &mut BTreeSet<String>) {
    let keys = node.entries().iter().map(|entry| entry.key.as_str());
    for word in keys.chain(node.as_str()).filter(|word| word.len() <= 63) {
        if !words.contains(word) {
            words.insert(word.to_owned());
        }
    }
    let values = node.entries().iter().map(|entry| &entry.value);
    values
        .chain(node.items())
        .for_each(|child| gather_words(child, words));
}

/// The decoded values of a Secret, or of a patch that has `stringData`.
fn values_of_secret(object: &Node) -> impl Iterator<Item = Vec<u8>> {
    let texts = |field| {
        object
            .get(field)
            .into_iter()
            .flat_map(Node::entries)
            .filter_map(|entry| entry.value.as_str())
    };
    let is_secret = object.get("kind").and_then(Node::as_str) == Some("Secret");
    let decoded = texts("data")
        .filter(move |_| is_secret)
        .filter_map(|text| BASE64_STANDARD.decode(text).ok());
    texts("stringData").map(Vec::from).chain(decoded)
}
