//! What was made in a real cluster, so that exactly that is removed.

use std::collections::BTreeSet;

use http::Method;
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use understudy_apiserver::Status;

use super::{collection::Collection, connection::Connection};
use crate::{
    model::json::meta,
    system::{io::is_unique_name, leftovers, undo::INTERRUPTED},
};

#[derive(Clone)]
pub(super) struct Created {
    pub collection: Collection,
    namespace: String,
    pub name: String,
    pub path: String,
    /// The object's uid, or empty if the request to create it got no clear answer.
    pub uid: String,
}

pub(super) struct CreatedObjects {
    pub connection: Connection,
    /// Whether clean-up has begun. Writers hold the lock shared, so that closing waits for those
    /// under way.
    closed: RwLock<bool>,
    made: Mutex<Vec<Created>>,
}

impl CreatedObjects {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            closed: RwLock::default(),
            made: Mutex::default(),
        }
    }

    /// Runs a write, with its bookkeeping, unless the clean-up has begun.
    pub fn guard<T>(&self, write: impl FnOnce() -> T) -> Result<T, String> {
        let closed = self.closed.read_recursive();
        if *closed {
            Err(INTERRUPTED.into())
        } else {
            Ok(write())
        }
    }

    pub fn create(&self, collection: &Collection, object: &Value) -> Result<Value, Status> {
        let created = self.guard(|| {
            let created = self.connection.call(
                Method::POST,
                &collection.path(meta(object, "namespace"), ""),
                object,
            );
            match &created {
                Ok(created) => self.note(collection, created),
                Err(status) if status.code >= 500 => self.note(collection, object),
                Err(_) => {}
            }
            created
        });
        created.map_err(Status::internal)?
    }

    /// Records an object as the server returned it on creation, or without a uid if its creation
    /// may have failed.
    pub fn note(&self, collection: &Collection, object: &Value) {
        let [namespace, name, uid] =
            ["namespace", "name", "uid"].map(|field| meta(object, field).to_owned());
        let path = collection.path(&namespace, &name);
        let made = Created {
            collection: collection.clone(),
            namespace,
            name,
            path,
            uid,
        };
        leftovers::add(&made.title());
        let mut all = self.made.lock();
        all.retain(|earlier| earlier.path != made.path || !earlier.uid.is_empty());
        if !made.uid.is_empty() || all.iter().all(|earlier| earlier.path != made.path) {
            all.push(made);
        }
    }

    /// The latest object of this name that was made.
    pub fn find(&self, collection: &Collection, name: &str) -> Option<Created> {
        let same =
            |made: &Collection| made.plural == collection.plural && made.group == collection.group;
        self.made
            .lock()
            .iter()
            .rfind(|made| made.name == name && !made.uid.is_empty() && same(&made.collection))
            .cloned()
    }

    pub fn has_uid(&self, uid: &str) -> bool {
        self.made.lock().iter().any(|made| made.uid == uid)
    }

    /// Refuses further writes, and returns what was made, newest first.
    pub fn close(&self) -> Vec<Created> {
        *self.closed.write() = true;
        let mut paths = BTreeSet::new();
        // An earlier object of a name was gone when the later one was made.
        self.made
            .lock()
            .iter()
            .rev()
            .filter(|made| paths.insert(made.path.clone()))
            .cloned()
            .collect()
    }
}

impl Created {
    /// The object's name in messages, in the form that kubectl takes.
    pub fn title(&self) -> String {
        let resource = self.collection.id();
        let scope = if self.namespace.is_empty() {
            String::new()
        } else {
            format!(" -n {}", self.namespace)
        };
        format!("{}/{}{scope}", resource.trim_end_matches('.'), self.name)
    }

    /// Reads the object, if it still exists. One whose creation got no answer counts only if its
    /// name is of this harness.
    pub fn find(&self, connection: &Connection) -> Result<Option<Value>, Status> {
        match connection.find(&self.path)? {
            Some(_) if self.uid.is_empty() && !is_unique_name(&self.name) => Err(Status::untyped(
                "its creation got no answer, so it may be somebody else's",
            )),
            found => {
                Ok(found.filter(|object| self.uid.is_empty() || meta(object, "uid") == self.uid))
            }
        }
    }
}
