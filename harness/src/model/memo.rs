//! Per-thread caches of parsed objects and requests, since the plans of a scenario mostly meet the
//! same ones.

use std::{cell::RefCell, collections::BTreeMap, sync::Arc, thread::LocalKey};

use bytes::Bytes;
use http::Request;
use serde_json::Value;
use understudy_cel::Val;

use super::{RequestSummary, json};

/// A memo starts afresh when it holds this many entries.
const CAPACITY: usize = 2048;

/// The size in bytes of the largest text that is cached.
const LARGEST: usize = 32 << 10;

type Memo<K, V> = RefCell<BTreeMap<K, V>>;

/// A text as a key. Its length comes first, which tells most texts apart without reading them.
type Text = (usize, Bytes);

thread_local! {
    static PARSED: Memo<Text, Arc<Value>> = RefCell::default();
    static SUMMARIES: Memo<(Text, String), Arc<RequestSummary>> = RefCell::default();
    /// CEL values by the address of their object, which cannot be reused while the object is held
    /// here.
    static FOR_CEL: Memo<*const Value, (Arc<Value>, Val)> = RefCell::default();
}

/// The parsed value of `json`, or null if it is not JSON.
pub(crate) fn parsed(json: &Bytes) -> Arc<Value> {
    let parse = || Arc::new(json::parse(json).unwrap_or_default());
    if json.len() > LARGEST {
        parse()
    } else {
        recall(&PARSED, (json.len(), json.clone()), parse)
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
    let body = request.body();
    let head = format!("{cluster} {name} {} {}", request.method(), request.uri());
    if body.len() > LARGEST {
        return read();
    }
    let known = recall(&SUMMARIES, ((body.len(), body.clone()), head), read);
    if known.headers == *request.headers() {
        known
    } else {
        read()
    }
}

/// An object as CEL sees it.
pub(crate) fn for_cel(object: &Arc<Value>) -> Val {
    recall(&FOR_CEL, Arc::as_ptr(object), || {
        (object.clone(), Val::from(&**object))
    })
    .1
}

fn recall<K: Ord, V: Clone>(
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
