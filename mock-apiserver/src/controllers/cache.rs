//! Every object of the cluster, indexed so that no controller has to look at unrelated ones.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use serde_json::Value;

use super::object::{
    BUDGET, CLAIM, CLUSTER_ROLE, DAEMON_SET, DEPLOYMENT, JOB, Key, Kind, Object, POD, QUOTA,
    REPLICA_SET, REVISION, SERVICE, SERVICE_NAME, SLICE, STATEFUL_SET, VOLUME,
};
use super::selector::{has_all, selects};
use crate::meta::json::Json;
use crate::meta::status::Qualified;

/// A way to look objects up.
#[derive(Clone, Copy)]
pub(super) enum Index<'a> {
    Uid(&'a str),
    /// The objects with an owner reference to this uid.
    OwnedBy(&'a str),
    /// The pods that mount this claim, by namespace and name.
    Mounting(&'a str, &'a str),
    OnNode(&'a str),
    PodIp(&'a str),
    /// Pods that found no node, and claims that have no volume.
    Waiting,
    /// The volumes that name this claim, by namespace and name; with both empty, those that name
    /// none.
    ReservedFor(&'a str, &'a str),
    /// The selectable objects of a namespace that carry this label.
    Labelled(&'a str, &'a str, &'a str),
    /// Some of the objects of a namespace whose selector requires this label. Each is filed under
    /// one label only.
    Requiring(&'a str, &'a str, &'a str),
    /// The EndpointSlices of a Service, by its namespace and name.
    SliceOf(&'a str, &'a str),
    DaemonSets,
    Quotas,
    /// The Services whose hints follow the capacity of the zones.
    Balanced,
    /// The ClusterRoles that may have an aggregation rule.
    Aggregating,
}

impl Index<'_> {
    fn term(self) -> String {
        match self {
            Self::Uid(uid) => ["u", uid].concat(),
            Self::OwnedBy(uid) => ["o", uid].concat(),
            Self::Mounting(namespace, claim) => ["m", namespace, "/", claim].concat(),
            Self::OnNode(node) => ["n", node].concat(),
            Self::PodIp(ip) => ["i", ip].concat(),
            Self::Waiting => "w".to_owned(),
            Self::DaemonSets => "d".to_owned(),
            Self::Quotas => "q".to_owned(),
            Self::Balanced => "b".to_owned(),
            Self::Aggregating => "a".to_owned(),
            Self::SliceOf(namespace, service) => ["s", namespace, "/", service].concat(),
            Self::ReservedFor(namespace, claim) => ["v", namespace, "/", claim].concat(),
            Self::Labelled(namespace, key, value) => {
                ["l", namespace, "/", key, "=", value].concat()
            }
            Self::Requiring(namespace, key, value) => {
                ["r", namespace, "/", key, "=", value].concat()
            }
        }
    }
}

/// An object, and the terms that it is filed under.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    object: Arc<Object>,
    /// The terms, sorted.
    terms: Arc<[Arc<str>]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cache {
    entries: BTreeMap<Key, Entry>,
    index: BTreeMap<Arc<str>, BTreeSet<Key>>,
    /// The `OwnedBy` terms of owners that were seen to go, for as long as they have dependents.
    removed_owners: BTreeSet<Arc<str>>,
}

pub(super) fn is_selectable(object: &Object) -> bool {
    [&POD, &REPLICA_SET, &REVISION]
        .iter()
        .any(|kind| object.is(kind))
}

fn has_selector(object: &Object) -> bool {
    [
        &STATEFUL_SET,
        &DEPLOYMENT,
        &REPLICA_SET,
        &DAEMON_SET,
        &JOB,
        &BUDGET,
        &SERVICE,
    ]
    .iter()
    .any(|kind| object.is(kind))
}

/// The labels that an object's selector asks for by value.
fn required_labels(object: &Object) -> &Value {
    let selector = &object.spec()["selector"];
    if object.is(&SERVICE) {
        selector
    } else {
        &selector["matchLabels"]
    }
}

impl Cache {
    /// Stores an object, and returns the state that it replaces.
    pub fn insert(&mut self, object: Arc<Object>) -> Option<Arc<Object>> {
        let wanted = self.terms_of(&object);
        if let Some(entry) = self.entries.get_mut(&object.key)
            && entry
                .terms
                .iter()
                .map(AsRef::as_ref)
                .eq(wanted.iter().map(String::as_str))
        {
            return Some(std::mem::replace(&mut entry.object, object));
        }
        let old = self.unfile(&object.key);
        let terms = wanted
            .iter()
            .map(|term| self.file(term, &object.key))
            .collect();
        self.entries
            .insert(object.key.clone(), Entry { object, terms });
        old
    }

    pub fn entry(&self, key: &str) -> Option<Entry> {
        self.entries.get(key).cloned()
    }

    /// Stores an object as a cache with the same history did.
    pub fn enter(&mut self, entry: &Entry) {
        let key = &entry.object.key;
        if let Some(old) = self
            .entries
            .get_mut(key)
            .filter(|old| old.terms == entry.terms)
        {
            return old.clone_from(entry);
        }
        self.unfile(key);
        for term in entry.terms.iter() {
            self.index
                .entry(term.clone())
                .or_default()
                .insert(key.clone());
        }
        self.entries.insert(key.clone(), entry.clone());
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.entries.values().map(|entry| &entry.object)
    }

    pub fn remove(&mut self, object: &Object) {
        self.unfile(&object.key);
        if let Some((term, _)) = self
            .index
            .get_key_value(Index::OwnedBy(&object.meta.uid).term().as_str())
        {
            self.removed_owners.insert(term.clone());
        }
    }

    /// Whether an owner that still has dependents was once here.
    pub fn saw_removal(&self, uid: &str) -> bool {
        self.removed_owners
            .contains(Index::OwnedBy(uid).term().as_str())
    }

    fn unfile(&mut self, key: &str) -> Option<Arc<Object>> {
        let entry = self.entries.remove(key)?;
        for term in entry.terms.iter() {
            if self
                .index
                .get_mut(term)
                .is_some_and(|keys| keys.remove(key) && keys.is_empty())
            {
                self.index.remove(term);
                self.removed_owners.remove(term);
            }
        }
        Some(entry.object)
    }

    fn file(&mut self, term: &str, key: &Key) -> Arc<str> {
        let term = self
            .index
            .get_key_value(term)
            .map_or_else(|| term.into(), |(shared, _)| shared.clone());
        self.index
            .entry(term.clone())
            .or_default()
            .insert(key.clone());
        term
    }

    fn terms_of(&self, object: &Object) -> Vec<String> {
        let meta = &object.meta;
        let pod = &object.pod;
        let namespace = meta.namespace.as_str();
        let mut indexes = vec![Index::Uid(&meta.uid)];
        indexes.extend(
            meta.owner_references
                .iter()
                .map(|owner| Index::OwnedBy(&owner.uid)),
        );
        indexes.extend(
            pod.claims
                .iter()
                .map(|claim| Index::Mounting(namespace, claim)),
        );
        indexes.extend((!pod.node.is_empty()).then_some(Index::OnNode(&pod.node)));
        indexes.extend((!pod.ip.is_empty()).then_some(Index::PodIp(&pod.ip)));
        if pod.unschedulable || object.is(&CLAIM) && object.spec()["volumeName"].is_null() {
            indexes.push(Index::Waiting);
        }
        if object.is(&VOLUME) {
            let claim = &object.spec()["claimRef"];
            indexes.push(Index::ReservedFor(
                claim.str("namespace"),
                claim.str("name"),
            ));
        }
        if is_selectable(object) {
            indexes.extend(
                meta.labels
                    .iter()
                    .map(|(key, value)| Index::Labelled(namespace, key, value)),
            );
        }
        if object.is(&DAEMON_SET) {
            indexes.push(Index::DaemonSets);
        } else if object.is(&QUOTA) {
            indexes.push(Index::Quotas);
        } else if object.is(&SERVICE) && object.wants_balanced_zones() {
            indexes.push(Index::Balanced);
        } else if object.is(&SLICE) {
            indexes.extend(
                object
                    .label(SERVICE_NAME)
                    .map(|it| Index::SliceOf(namespace, it)),
            );
        } else if object.is(&CLUSTER_ROLE) && object.mentions("\"aggregationRule\"") {
            indexes.push(Index::Aggregating);
        }
        if has_selector(object) && object.spec().has("selector") {
            let required = required_labels(object).map("").iter();
            let rarest = self.rarest(
                required.map(|(key, value)| Index::Requiring(namespace, key, value.str(""))),
            );
            indexes.push(rarest.unwrap_or(Index::Requiring(namespace, "", "")));
        }
        let mut terms: Vec<String> = indexes.into_iter().map(Index::term).collect();
        terms.sort();
        terms.dedup();
        terms
    }

    fn rarest<'a>(&self, indexes: impl Iterator<Item = Index<'a>>) -> Option<Index<'a>> {
        indexes.min_by_key(|index| {
            (
                self.index
                    .get(index.term().as_str())
                    .map_or(0, BTreeSet::len),
                index.term(),
            )
        })
    }

    pub fn at(&self, key: &str) -> Option<Arc<Object>> {
        self.entries.get(key).map(|entry| entry.object.clone())
    }

    pub fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.at(&kind.key(namespace, name))
    }

    pub fn by_uid(&self, uid: &str) -> Option<Arc<Object>> {
        self.find(Index::Uid(uid)).next().cloned()
    }

    /// The objects that an index lists, in the order of their keys.
    pub fn find(&self, index: Index) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        let keys = self.index.get(index.term().as_str()).into_iter().flatten();
        keys.filter_map(|key| self.entries.get(key))
            .map(|entry| &entry.object)
    }

    fn under(&self, prefix: String) -> impl Iterator<Item = &Arc<Object>> {
        let from = self
            .entries
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |(key, _)| key.starts_with(&prefix))
            .map(|(_, entry)| &entry.object)
    }

    pub fn list(&self, kind: &Kind, namespace: &str) -> Vec<Arc<Object>> {
        self.under(kind.key(namespace, "")).cloned().collect()
    }

    /// The objects of a resource that is known only by its group and plural name.
    pub fn list_resource(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        let Qualified { group, name } = resource;
        self.under(format!("{namespace}/{name}.{group}/"))
            .cloned()
            .collect()
    }

    pub fn contents(&self, namespace: &str) -> Vec<Arc<Object>> {
        self.under(format!("{namespace}/")).cloned().collect()
    }

    /// The objects of a selectable kind that a `LabelSelector` selects.
    pub fn select(&self, kind: &Kind, namespace: &str, selector: &Value) -> Vec<Arc<Object>> {
        let required = selector.map("matchLabels").iter();
        let mut found = match self
            .rarest(required.map(|(key, value)| Index::Labelled(namespace, key, value.str(""))))
        {
            Some(index) => self
                .find(index)
                .filter(|object| object.is(kind))
                .cloned()
                .collect(),
            None => self.list(kind, namespace),
        };
        found.retain(|object| selects(selector, &object.meta.labels));
        found
    }

    /// The workloads, Services and disruption budgets whose selector selects an object.
    pub fn selecting<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Arc<Object>> {
        let labels = object
            .meta
            .labels
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
            .chain([("", "")]);
        labels
            .flat_map(|(key, value)| {
                self.find(Index::Requiring(&object.meta.namespace, key, value))
            })
            .filter(|selecting| {
                if selecting.is(&SERVICE) {
                    has_all(required_labels(selecting), &object.meta.labels)
                } else {
                    selects(&selecting.spec()["selector"], &object.meta.labels)
                }
            })
    }

    /// The object that controls this one.
    pub fn controller_of(&self, object: &Object) -> Option<Arc<Object>> {
        let reference = object.controller()?;
        self.by_uid(&reference.uid).filter(|owner| {
            reference.is(&owner.kind) && owner.meta.namespace == object.meta.namespace
        })
    }
}
