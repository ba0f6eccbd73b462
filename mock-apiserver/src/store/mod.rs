//! The objects of a cluster under one rising revision. Synchronous, with no I/O; writes are
//! compare-and-swap.

mod collection;
mod feed;
mod labels;
mod object;
pub(crate) mod resource;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::task::Waker;

pub(crate) use collection::Collection;
pub(crate) use feed::Cursor;
pub use feed::Feed;
use jiff::Timestamp;
pub use object::Object;
pub(crate) use object::{Draft, key};

use crate::meta::status::Qualified;
use crate::meta::user::User;
use crate::store::resource::Resource;

/// What a commit does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The object is created.
    Added,
    /// The object is replaced.
    Modified,
    /// The object is removed.
    Deleted,
}

/// One change to the store.
#[derive(Debug)]
pub struct Commit {
    /// What the commit does to the object.
    pub change: Change,
    /// The resource in its storage version.
    pub resource: Arc<Resource>,
    /// The object after the change; for a deletion its last state. Its revision is the commit's.
    pub object: Arc<Object>,
    /// The object before the change.
    pub old: Option<Arc<Object>>,
    /// Who made the change.
    pub user: User,
    /// When the change was made.
    pub time: Timestamp,
}

impl Commit {
    /// The bytes that only the history keeps alive.
    fn weight(&self) -> usize {
        let replaced = self.old.as_ref().map_or(0, |old| old.json.len());
        if self.change == Change::Deleted {
            2 * replaced
        } else {
            replaced
        }
    }
}

/// A change, with the state that it expects to find.
pub(crate) enum Mutation<'a> {
    Create(Draft),
    Update(&'a Arc<Object>, Draft),
    Delete(&'a Arc<Object>),
}

/// A map by group and plural name that is searched without allocating.
#[derive(Clone, Debug)]
pub(crate) struct ByResource<T>(BTreeMap<Arc<str>, BTreeMap<Arc<str>, T>>);

impl<T> Default for ByResource<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> ByResource<T> {
    pub fn get(&self, resource: Qualified<'_>) -> Option<&T> {
        self.0.get(resource.group)?.get(resource.name)
    }

    pub fn get_mut(&mut self, resource: Qualified<'_>) -> Option<&mut T> {
        self.0.get_mut(resource.group)?.get_mut(resource.name)
    }

    pub fn insert(&mut self, resource: Qualified<'_>, value: T) {
        self.0
            .entry(resource.group.into())
            .or_default()
            .insert(resource.name.into(), value);
    }

    pub fn remove(&mut self, resource: Qualified<'_>) -> Option<T> {
        self.0.get_mut(resource.group)?.remove(resource.name)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().flat_map(BTreeMap::values)
    }

    pub fn in_group(&self, group: &str) -> impl Iterator<Item = &T> {
        self.0.get(group).into_iter().flat_map(BTreeMap::values)
    }
}

#[derive(Default)]
pub(crate) struct Store {
    pub revision: u64,
    /// The first revision at which a watch can start.
    pub opened: u64,
    compacted: u64,
    /// The objects of each resource. Forks share a collection until one of them writes to it.
    collections: ByResource<Arc<Collection>>,
    /// The cursors of each resource, by namespace; the empty one holds the watches of all.
    cursors: ByResource<BTreeMap<String, BTreeMap<u64, Arc<Cursor>>>>,
    cursors_made: u64,
    feeds: Vec<Weak<feed::Queue>>,
}

impl Store {
    /// A store with the same content, and nobody watching.
    pub fn fork(&self) -> Self {
        Self {
            collections: self.collections.clone(),
            cursors: ByResource::default(),
            feeds: Vec::new(),
            ..*self
        }
    }

    pub fn collection(&self, resource: Qualified<'_>) -> Option<&Collection> {
        self.collections.get(resource).map(Arc::as_ref)
    }

    /// Every stored object, with its resource in the storage version.
    pub fn everything(&self) -> Vec<(Arc<Resource>, Arc<Object>)> {
        let mut all = Vec::new();
        for collection in self.collections.values() {
            all.extend(
                collection
                    .range("", "")
                    .map(|object| (collection.resource.clone(), object.clone())),
            );
        }
        all
    }

    pub fn get(
        &self,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
    ) -> Option<&Arc<Object>> {
        self.collection(resource)?.get(&key(namespace, name))
    }

    pub fn range(
        &self,
        resource: Qualified<'_>,
        namespace: &str,
    ) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.collection(resource)
            .map(|collection| collection.range(namespace, ""))
            .into_iter()
            .flatten()
    }

    /// The oldest revision at which `resource` can still be read.
    pub fn compacted(&self, resource: Qualified<'_>) -> u64 {
        self.collection(resource)
            .map_or(self.compacted, |collection| collection.compacted)
    }

    /// Commits `mutation` unless another write came first. The caller wakes `wakers` once it has
    /// let go of the store.
    pub fn commit(
        &mut self,
        resource: &Arc<Resource>,
        mutation: Mutation<'_>,
        (user, time): (&User, Timestamp),
        wakers: &mut Vec<Waker>,
    ) -> Option<Arc<Object>> {
        let (key, old) = match &mutation {
            Mutation::Create(draft) => (draft.key(), None),
            Mutation::Update(old, _) | Mutation::Delete(old) => (old.key(), Some(Arc::clone(old))),
        };
        let stored = self
            .collection(resource.qualified())
            .and_then(|collection| collection.get(&key));
        if stored.map(|stored| stored.revision) != old.as_ref().map(|old| old.revision) {
            return None;
        }
        let revision = self.revision + 1;
        let (change, object) = match mutation {
            Mutation::Create(draft) => (Change::Added, draft.into_object(revision)),
            Mutation::Update(_, draft) => (Change::Modified, draft.into_object(revision)),
            Mutation::Delete(old) => (Change::Deleted, old.at(revision)),
        };
        let object = Arc::new(object);
        let commit = Commit {
            change,
            resource: resource.clone(),
            object: object.clone(),
            old,
            user: user.clone(),
            time,
        };
        self.enter(&key, &Arc::new(commit), wakers);
        Some(object)
    }

    /// Takes in a commit that was made for exactly this state of the store.
    pub fn enter(&mut self, key: &str, commit: &Arc<Commit>, wakers: &mut Vec<Waker>) {
        let resource = &commit.resource;
        let name = commit.resource.qualified();
        if self.collections.get(name).is_none() {
            self.collections.insert(
                name,
                Arc::new(Collection::new(resource.clone(), self.compacted)),
            );
        }
        if let Some(collection) = self.collections.get_mut(name).map(Arc::make_mut) {
            collection.resource = resource.clone();
            collection.apply(key, commit.clone());
        }
        self.revision = commit.object.revision;
        self.announce(commit, wakers);
    }

    fn announce(&mut self, commit: &Arc<Commit>, wakers: &mut Vec<Waker>) {
        if let Some(cursors) = self.cursors.get(commit.resource.qualified()) {
            let scopes = ["", &commit.object.namespace]
                .into_iter()
                .filter_map(|scope| cursors.get(scope));
            for cursor in scopes.flat_map(BTreeMap::values) {
                if cursor.unread().is_none() {
                    cursor.set_unread(Some(commit.object.revision));
                    wakers.extend(cursor.waker.take());
                }
            }
        }
        self.feeds.retain(|feed| {
            let Some(feed) = feed.upgrade() else {
                return false;
            };
            feed.commits.lock().push(commit.clone());
            wakers.extend(feed.waker.take());
            true
        });
    }

    pub fn compact(&mut self) {
        self.compacted = self.revision;
        for collection in self
            .collections
            .0
            .values_mut()
            .flat_map(BTreeMap::values_mut)
        {
            Arc::make_mut(collection).compact(self.revision);
        }
    }

    pub fn feed(&mut self) -> Feed {
        let queue = Arc::default();
        self.feeds.push(Arc::downgrade(&queue));
        Feed(queue)
    }

    /// A cursor at the commits after `revision`.
    pub fn subscribe(
        &mut self,
        resource: Qualified<'_>,
        namespace: &str,
        revision: u64,
    ) -> Arc<Cursor> {
        self.cursors_made += 1;
        let cursor = Arc::new(Cursor::new(self.cursors_made));
        cursor.set_unread((revision < self.revision).then(|| revision + 1));
        if self.cursors.get(resource).is_none() {
            self.cursors.insert(resource, BTreeMap::new());
        }
        if let Some(cursors) = self.cursors.get_mut(resource) {
            cursors
                .entry(namespace.into())
                .or_default()
                .insert(cursor.number, cursor.clone());
        }
        cursor
    }

    pub fn unsubscribe(&mut self, resource: Qualified<'_>, namespace: &str, cursor: &Cursor) {
        let Some(by_namespace) = self.cursors.get_mut(resource) else {
            return;
        };
        let Some(cursors) = by_namespace.get_mut(namespace) else {
            return;
        };
        cursors.remove(&cursor.number);
        if cursors.is_empty() {
            by_namespace.remove(namespace);
        }
    }

    /// Ends the watches of a resource, each once it has read what was committed so far.
    pub fn close_watches(&mut self, resource: Qualified<'_>, wakers: &mut Vec<Waker>) {
        let scopes = self
            .cursors
            .remove(resource)
            .into_iter()
            .flat_map(BTreeMap::into_values);
        for cursor in scopes.flat_map(BTreeMap::into_values) {
            cursor.close();
            wakers.extend(cursor.waker.take());
        }
    }
}
