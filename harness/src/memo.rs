//! The forms of an object that are worth keeping between runs. The plans of a scenario mostly meet the same objects.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use serde_json::Value;
use understudy_apiserver::{cel::Val, internal::Object};

use crate::json;

/// A memo starts afresh when it holds this many objects.
const CAPACITY: usize = 1024;

/// A larger object, in bytes of JSON, is not kept.
const LARGEST: usize = 32 << 10;

/// An object's revision and length, which tell most objects apart more cheaply than a hash.
type Stamp = (u64, usize);

thread_local! {
    static PARSED: RefCell<BTreeMap<Stamp, (Bytes, Arc<Value>)>> = RefCell::default();
    /// By address, which stays taken for as long as the object is held here.
    static FOR_CEL: RefCell<BTreeMap<*const Value, (Arc<Value>, Val)>> = RefCell::default();
}

/// A stored object, parsed.
pub(crate) fn parsed(object: &Object) -> Option<Arc<Value>> {
    let key = (object.revision, object.json.len());
    PARSED.with_borrow_mut(|memo| {
        if let Some((_, value)) = memo.get(&key).filter(|(json, _)| *json == object.json) {
            return Some(value.clone());
        }
        let value = Arc::new(json::parse(&object.json)?);
        if object.json.len() <= LARGEST {
            keep(memo, key, (object.json.clone(), value.clone()));
        }
        Some(value)
    })
}

/// An object as CEL sees it.
pub(crate) fn for_cel(object: &Arc<Value>) -> Val {
    FOR_CEL.with_borrow_mut(|memo| {
        if let Some((_, value)) = memo.get(&Arc::as_ptr(object)) {
            return value.clone();
        }
        let value = Val::from(&**object);
        keep(memo, Arc::as_ptr(object), (object.clone(), value.clone()));
        value
    })
}

fn keep<K: Ord, V>(memo: &mut BTreeMap<K, V>, key: K, value: V) {
    if memo.len() >= CAPACITY {
        memo.clear();
    }
    memo.insert(key, value);
}
