//! What was made in a real cluster, so that exactly that is removed.

use std::{collections::BTreeSet, time::Duration};

use http::Method;
use parking_lot::{Mutex, RwLock};
use serde_json::{Value, json};
use understudy_apiserver::Status;

use super::{collection::Collection, link::Link};
use crate::{
    json::{items, meta},
    real::{io::poll, undo::INTERRUPTED},
};

const REMOVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Made {
    pub collection: Collection,
    pub name: String,
    pub path: String,
    uid: String,
}

pub(super) struct Ledger {
    pub link: Link,
    /// Writers hold it shared, so that closing waits for those under way.
    closed: RwLock<bool>,
    made: Mutex<Vec<Made>>,
}

impl Ledger {
    pub fn new(link: Link) -> Self {
        Self { link, closed: RwLock::default(), made: Mutex::default() }
    }

    /// Runs a write, with its bookkeeping, unless the clean-up has begun.
    pub fn guard<T>(&self, write: impl FnOnce() -> T) -> Result<T, String> {
        let closed = self.closed.read_recursive();
        if *closed { Err(INTERRUPTED.into()) } else { Ok(write()) }
    }

    pub fn create(&self, collection: &Collection, object: &Value) -> Result<Value, Status> {
        let created = self.guard(|| {
            let created = self.link.call(Method::POST, &collection.path(meta(object, "namespace"), ""), object)?;
            self.note(collection, &created);
            Ok(created)
        });
        created.map_err(Status::internal)?
    }

    /// Records an object as the server returned it on creation.
    pub fn note(&self, collection: &Collection, object: &Value) {
        let (name, uid) = (meta(object, "name").to_owned(), meta(object, "uid").to_owned());
        let path = collection.path(meta(object, "namespace"), &name);
        self.made.lock().push(Made { collection: collection.clone(), name, path, uid });
    }

    /// The latest object of this name that was made.
    pub fn find(&self, collection: &Collection, name: &str) -> Option<Made> {
        let same = |made: &Collection| made.plural == collection.plural && made.group == collection.group;
        self.made.lock().iter().rfind(|made| made.name == name && same(&made.collection)).cloned()
    }

    pub fn has_uid(&self, uid: &str) -> bool {
        self.made.lock().iter().any(|made| made.uid == uid)
    }

    /// Refuses further writes, and returns what was made, newest first.
    pub fn close(&self) -> Vec<Made> {
        *self.closed.write() = true;
        self.made.lock().iter().rev().cloned().collect()
    }
}

impl Made {
    /// Asks for the deletion of this very object, never another of its name.
    pub fn delete(&self, link: &Link) {
        let _ = link.call(Method::DELETE, &self.path, &json!({"preconditions": {"uid": self.uid}}));
    }

    /// The object, while it lasts. Not knowing counts as its being there.
    fn remains(&self, link: &Link) -> Option<Value> {
        match link.get(&self.path) {
            Ok(object) => (meta(&object, "uid") == self.uid).then_some(object),
            Err(status) if status.code == 404 || status.code == 503 => None,
            Err(_) => Some(Value::Null),
        }
    }

    /// Waits for the object to go, calling `nudge` while it has not, and tells the user if it stays.
    pub fn see_off(&self, link: &Link, mut nudge: impl FnMut(&Value)) {
        if !poll(REMOVAL, || self.remains(link).inspect(&mut nudge).is_none()) {
            eprintln!("warning: {} is still in the cluster", self.path);
        }
    }

    /// Deletes the object, whatever finalizers it has.
    pub fn remove(&self, link: &Link) {
        self.see_off(link, |object| destroy(link, &self.path, object));
    }
}

fn destroy(link: &Link, path: &str, object: &Value) {
    let uid = meta(object, "uid");
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background", "preconditions": {"uid": uid}});
    let _ = link.call(Method::DELETE, path, &options);
    if !items(&object["metadata"]["finalizers"]).is_empty() {
        let _ = link.call(Method::PATCH, path, &json!({"metadata": {"uid": uid, "finalizers": null}}));
    }
}

/// Removes from a deleted namespace what could hold it up: pods that no kubelet will stop, and finalizers that no
/// operator will lift. With `all`, it removes the rest too.
pub(super) fn empty(link: &Link, namespace: &str, collections: &BTreeSet<Collection>, all: bool) {
    for collection in collections {
        let Ok(list) = link.get(&collection.path(namespace, "")) else { continue };
        for object in items(&list["items"]).iter().filter(|object| meta(object, "namespace") == namespace) {
            if all || collection.is_core("pods") || !items(&object["metadata"]["finalizers"]).is_empty() {
                destroy(link, &collection.path(namespace, meta(object, "name")), object);
            }
        }
    }
}
