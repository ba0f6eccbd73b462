//! What a watch has seen. It may lag, so confirm live before anything that cannot be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::RwLock;

use super::Key;

/// Watched objects, indexed by the work items that they concern. Answers are in key order.
pub(crate) struct Cache<K>(Arc<RwLock<Index<K>>>);

struct Index<K> {
    objects: BTreeMap<Key, (Arc<K>, Vec<Key>)>,
    by_item: BTreeMap<Key, BTreeSet<Key>>,
}

impl<K> Clone for Cache<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K> Cache<K> {
    pub(super) fn new() -> Self {
        Self(Arc::new(RwLock::new(Index {
            objects: BTreeMap::new(),
            by_item: BTreeMap::new(),
        })))
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Arc<K>> {
        self.0
            .read()
            .objects
            .get(key)
            .map(|(object, _)| object.clone())
    }

    /// The objects that the watch maps to this work item.
    pub(crate) fn related(&self, item: &Key) -> Vec<Arc<K>> {
        let index = self.0.read();
        index
            .by_item
            .get(item)
            .into_iter()
            .flatten()
            .map(|key| index.objects[key].0.clone())
            .collect()
    }

    /// Stores or removes an object, and returns the work items that its old and new form concern.
    pub(super) fn set(&self, key: Key, entry: Option<(K, Vec<Key>)>) -> BTreeSet<Key> {
        let index = &mut *self.0.write();
        let mut concerned: BTreeSet<_> = index
            .objects
            .remove(&key)
            .into_iter()
            .flat_map(|(_, items)| items)
            .collect();
        for item in &concerned {
            if index
                .by_item
                .get_mut(item)
                .is_some_and(|keys| keys.remove(&key) && keys.is_empty())
            {
                index.by_item.remove(item);
            }
        }
        if let Some((object, items)) = entry {
            for item in &items {
                index
                    .by_item
                    .entry(item.clone())
                    .or_default()
                    .insert(key.clone());
            }
            concerned.extend(items.iter().cloned());
            index.objects.insert(key, (Arc::new(object), items));
        }
        concerned
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_that_changes_hands_concerns_both_owners_and_belongs_to_the_new() {
        let cache = Cache::new();
        let pod = Key::new("n", "pod");
        let old = Key::new("n", "a");
        let new = Key::new("n", "b");
        cache.set(pod.clone(), Some((1, vec![old.clone()])));
        assert_eq!(
            cache.set(pod.clone(), Some((2, vec![new.clone()]))),
            [old.clone(), new.clone()].into()
        );
        assert_eq!(
            (cache.related(&old), cache.related(&new)),
            (vec![], vec![Arc::new(2)])
        );
        assert_eq!(cache.set(pod.clone(), None), [new.clone()].into());
        assert_eq!((cache.get(&pod), cache.related(&new)), (None, vec![]));
    }
}
