//! The objects of one resource, and its recent history.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use super::labels::LabelIndex;
use super::{Change, Commit, Object, key};
use crate::store::resource::{Allocated, Resource};

/// How many commits a resource remembers.
const HISTORY_COMMITS: usize = 10_000;
/// How many bytes of replaced objects those commits may keep alive.
const HISTORY_BYTES: usize = 16 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Collection {
    /// The resource, in its storage version.
    pub resource: Arc<Resource>,
    objects: BTreeMap<Arc<str>, Arc<Object>>,
    /// The addresses and ports that the objects hold.
    allocated: BTreeSet<String>,
    labels: LabelIndex,
    history: VecDeque<Arc<Commit>>,
    history_bytes: usize,
    /// The revision after which every commit is in the history.
    pub compacted: u64,
}

impl Collection {
    pub fn new(resource: Arc<Resource>, compacted: u64) -> Self {
        let (objects, labels, allocated) = Default::default();
        Self {
            resource,
            objects,
            labels,
            allocated,
            history: VecDeque::new(),
            history_bytes: 0,
            compacted,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Arc<Object>> {
        self.objects.get(key)
    }

    pub fn holds(&self, value: &str) -> bool {
        self.allocated.contains(value)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// The objects of a namespace (all, if it is empty) whose keys are not before `start`.
    pub fn range<'a>(
        &'a self,
        namespace: &str,
        start: &str,
    ) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
        within(&self.objects, namespace, start).map(|(_, object)| object)
    }

    /// Some of a namespace's objects, among them all that had every one of `labels` at `revision`.
    /// `None` if the index cannot tell.
    pub fn labelled(
        &self,
        revision: u64,
        namespace: &str,
        labels: &[(&str, &str)],
    ) -> Option<Vec<Arc<Object>>> {
        if self.since(revision).next().is_some() {
            return None;
        }
        Some(
            self.labels
                .rarest(&key(namespace, ""), labels)?
                .filter_map(|key| self.get(key))
                .cloned()
                .collect(),
        )
    }

    /// Shows `visit` what [`Self::range`] held at `revision`, until it returns false.
    pub fn visit_at(
        &self,
        revision: u64,
        namespace: &str,
        start: &str,
        visit: &mut dyn FnMut(&Arc<Object>) -> bool,
    ) {
        let mut undone: BTreeMap<Arc<str>, Option<&Arc<Object>>> = BTreeMap::new();
        for commit in self.since(revision).rev() {
            if namespace.is_empty() || *commit.object.namespace == *namespace {
                undone.insert(commit.object.key().into(), commit.old.as_ref());
            }
        }
        let mut past = within(&undone, namespace, start).peekable();
        let mut present = within(&self.objects, namespace, start).peekable();
        loop {
            let next = present.peek().map(|(key, _)| *key);
            let object = match past.next_if(|(key, _)| next.is_none_or(|next| *key <= next)) {
                Some((key, old)) => {
                    present.next_if(|(next, _)| *next == key);
                    *old
                }
                None => match present.next() {
                    Some((_, object)) => Some(object),
                    None => return,
                },
            };
            if object.is_some_and(|object| !visit(object)) {
                return;
            }
        }
    }

    pub fn get_at(&self, revision: u64, key: &str) -> Option<&Arc<Object>> {
        match self
            .since(revision)
            .find(|commit| commit.object.key() == key)
        {
            Some(commit) => commit.old.as_ref(),
            None => self.get(key),
        }
    }

    /// The remembered commits after `revision`, oldest first.
    pub fn since(&self, revision: u64) -> impl DoubleEndedIterator<Item = &Arc<Commit>> {
        self.history.range(
            self.history
                .partition_point(|commit| commit.object.revision <= revision)..,
        )
    }

    pub fn apply(&mut self, key: &str, commit: Arc<Commit>) {
        let remaining = Some(&*commit.object).filter(|_| commit.change != Change::Deleted);
        self.labels.update(key, commit.old.as_deref(), remaining);
        match (commit.change, self.objects.get_mut(key)) {
            (Change::Deleted, _) => _ = self.objects.remove(key),
            (_, Some(stored)) => *stored = commit.object.clone(),
            (_, None) => _ = self.objects.insert(key.into(), commit.object.clone()),
        }
        if let Some(allocated) = self.resource.allocated {
            self.reallocate(&commit, allocated);
        }
        self.history_bytes += commit.weight();
        self.history.push_back(commit);
        while (self.history.len() > HISTORY_COMMITS || self.history_bytes > HISTORY_BYTES)
            && let Some(oldest) = self.history.pop_front()
        {
            self.history_bytes -= oldest.weight();
            self.compacted = oldest.object.revision;
        }
    }

    fn reallocate(&mut self, commit: &Commit, allocated: Allocated) {
        let held = |object: &Arc<Object>| allocated(&object.value());
        for value in commit.old.iter().flat_map(held) {
            self.allocated.remove(&value);
        }
        if commit.change != Change::Deleted {
            self.allocated.extend(held(&commit.object));
        }
    }

    pub fn compact(&mut self, revision: u64) {
        self.history = VecDeque::new();
        self.history_bytes = 0;
        self.compacted = revision;
    }
}

fn within<'a, T>(
    map: &'a BTreeMap<Arc<str>, T>,
    namespace: &str,
    start: &str,
) -> std::collections::btree_map::Range<'a, Arc<str>, T> {
    if namespace.is_empty() {
        return map.range::<str, _>((Bound::Included(start), Bound::Unbounded));
    }
    // '0' is the character after '/'.
    let first = [namespace, "/"].concat();
    let end = [namespace, "0"].concat();
    map.range::<str, _>((
        Bound::Included(start.clamp(&first, &end)),
        Bound::Excluded(end.as_str()),
    ))
}
