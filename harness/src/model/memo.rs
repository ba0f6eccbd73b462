//! Per-thread caches of parsed objects and requests, since the plans of a scenario mostly meet the
//! same ones.

use std::{
    cell::RefCell,
    hash::{BuildHasher, DefaultHasher, Hash, Hasher},
    rc::Rc,
    sync::Arc,
    thread::LocalKey,
};

use bytes::Bytes;
use http::{Request, Uri};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;
use understudy_cel::Val;

use super::{RequestSummary, json};

/// A memo starts afresh when it holds this many entries.
const CAPACITY: usize = 2048;

/// The size in bytes of the largest text that is cached.
const LARGEST: usize = 32 << 10;

type Memo<K, V> = RefCell<FxHashMap<K, V>>;

/// Values by the address of their object, which cannot be reused while the object is held here.
type ByObject<V> = Memo<*const Value, (Arc<Value>, V)>;

/// A summary, with the URI of its request.
type Summarized = Rc<(Uri, Arc<RequestSummary>)>;

thread_local! {
    static PARSED: Memo<Bytes, Arc<Value>> = RefCell::default();
    static SUMMARIES: Memo<u64, Summarized> = RefCell::default();
    static FOR_CEL: ByObject<Val> = RefCell::default();
    static DIGESTS: ByObject<u64> = RefCell::default();
}

/// The parsed value of `json`, or null if it is not JSON.
pub(crate) fn parsed(json: &Bytes) -> Arc<Value> {
    let parse = || Arc::new(json::parse(json).unwrap_or_default());
    if json.len() > LARGEST {
        parse()
    } else {
        recall(&PARSED, json.clone(), parse)
    }
}

/// The summary of a request to the cluster with this index and name.
pub(crate) fn summary(cluster: usize, name: &str, request: &Request<Bytes>) -> Arc<RequestSummary> {
    let read = || {
        Arc::new(RequestSummary {
            cluster_name: name.to_owned(),
            ..RequestSummary::of_api(cluster, request)
        })
    };
    let (method, uri, body) = (request.method().as_str(), request.uri(), request.body());
    if body.len() > LARGEST {
        return read();
    }
    let hash = FxBuildHasher.hash_one((cluster, name, method, uri.path(), uri.query(), body));
    let known = recall(&SUMMARIES, hash, || Rc::new((uri.clone(), read())));
    let summary = &known.1;
    let is_the_same = (&known.0, &summary.bytes) == (uri, body)
        && (summary.cluster, &*summary.cluster_name) == (cluster, name)
        && (&*summary.method, &summary.headers) == (method, request.headers());
    if is_the_same { summary.clone() } else { read() }
}

/// An object as CEL sees it.
pub(crate) fn for_cel(object: &Arc<Value>) -> Val {
    recall(&FOR_CEL, Arc::as_ptr(object), || {
        (object.clone(), Val::from(&**object))
    })
    .1
}

/// A hash of an object without its resourceVersion.
pub(crate) fn digest(object: &Arc<Value>) -> u64 {
    let work_out = || {
        let mut hasher = DefaultHasher::new();
        for (part, left_out) in [
            (&**object, "metadata"),
            (&object["metadata"], "resourceVersion"),
        ] {
            let fields = part.as_object().into_iter().flatten();
            let fields: Vec<_> = fields.filter(|(key, _)| *key != left_out).collect();
            fields.hash(&mut hasher);
        }
        (object.clone(), hasher.finish())
    };
    recall(&DIGESTS, Arc::as_ptr(object), work_out).1
}

fn recall<K: Eq + Hash, V: Clone>(
    memo: &'static LocalKey<Memo<K, V>>,
    key: K,
    work_out: impl FnOnce() -> V,
) -> V {
    memo.with_borrow_mut(|memo| {
        if memo.len() >= CAPACITY {
            memo.clear();
        }
        memo.entry(key).or_insert_with(work_out).clone()
    })
}
