//! What conversion webhooks made of stored objects, kept for as long as those are.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::registry::Target;
use crate::store::Object;

/// The address of a stored object, the `apiVersion` that it was converted to, and the revision of
/// the definition that said how.
type Key = (usize, Arc<str>, u64);

#[derive(Default)]
pub(crate) struct Converted(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// The weak reference keeps the address in the key from being used again.
    objects: HashMap<Key, (Weak<Object>, Arc<Object>)>,
    /// How many were left when those of dropped objects were last removed.
    swept: usize,
}

impl Converted {
    pub fn find(&self, stored: &Arc<Object>, target: &Target) -> Option<Arc<Object>> {
        let entries = self.0.lock();
        Some(entries.objects.get(&key(stored, target))?.1.clone())
    }

    pub fn keep(&self, stored: &Arc<Object>, target: &Target, converted: &Arc<Object>) {
        let Entries { objects, swept } = &mut *self.0.lock();
        if objects.len() > 2 * *swept {
            objects.retain(|_, (stored, _)| stored.strong_count() > 0);
            *swept = objects.len();
        }
        let entry = (Arc::downgrade(stored), converted.clone());
        objects.entry(key(stored, target)).or_insert(entry);
    }
}

fn key(stored: &Arc<Object>, target: &Target) -> Key {
    let address = Arc::as_ptr(stored).addr();
    (address, target.api_version.clone(), target.defined)
}
