//! The commit cache: what the fake did in earlier runs of a scenario.
//!
//! The fake is a function of what it is asked and when, and the plans of a scenario mostly ask the
//! same. So each history gets an id, and the result of an input after a given history is computed
//! once.

use std::{
    cell::RefCell,
    rc::Rc,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use bytes::Bytes;
use http::{Request, Response};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use understudy_apiserver::internal::Effects;
use understudy_apiserver::internal::controllers::ControllerDelta;

use super::Caller;
use crate::model::Change;

/// A thread's cache is emptied when it holds about this many bytes of requests, answers and
/// objects.
const CAPACITY: usize = 32 << 20;

/// The bytes that an entry is taken to cost beside its request, answer and objects.
const OVERHEAD: usize = 512;

/// Identifies a cluster's whole history: how it started, and each input that changed it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HistoryId(u64);

impl HistoryId {
    /// An id that equals no other.
    pub fn unique() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(MADE.fetch_add(1, Relaxed))
    }
}

/// Something that is asked of the fake.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Input {
    RunControllers,
    MovePod(String),
    Provide(String),
    Send { head: Vec<u8>, body: Bytes },
}

impl Input {
    pub fn send(caller: Caller, request: &Request<Bytes>) -> Self {
        let mut head = Vec::with_capacity(256);
        head.push(caller as u8);
        let target = request
            .uri()
            .path_and_query()
            .map_or("", |target| target.as_str());
        let headers = request
            .headers()
            .iter()
            .flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        for part in [request.method().as_str().as_bytes(), target.as_bytes()]
            .into_iter()
            .chain(headers)
        {
            head.extend_from_slice(part);
            head.push(b'\n');
        }
        Self::Send {
            head,
            body: request.body().clone(),
        }
    }
}

/// What the fake returns for an [`Input`], beside its effects on the store.
pub(super) enum Output {
    Answer(Response<Bytes>),
    Controllers(ControllerDelta, Result<(), String>),
}

/// The output and the effects of one [`Input`].
pub(super) struct CacheEntry {
    pub output: Output,
    pub effects: Effects,
    /// The commits, as the engine takes them.
    pub changes: Vec<Change>,
    pub leads_to: HistoryId,
}

pub(super) type CacheKey = (HistoryId, Timestamp, Input);

#[derive(Default)]
struct Cache {
    steps: FxHashMap<CacheKey, Rc<CacheEntry>>,
    bytes: usize,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

pub(super) fn find(key: &CacheKey) -> Option<Rc<CacheEntry>> {
    CACHE.with_borrow(|cache| cache.steps.get(key).cloned())
}

pub(super) fn keep(key: CacheKey, step: Rc<CacheEntry>) {
    let asked = if let Input::Send { body, .. } = &key.2 {
        body.len()
    } else {
        0
    };
    let answered = if let Output::Answer(answer) = &step.output {
        answer.body().len()
    } else {
        0
    };
    let stored: usize = step
        .effects
        .commits
        .iter()
        .map(|commit| commit.object.json.len())
        .sum();
    CACHE.with_borrow_mut(|cache| {
        if cache.bytes > CAPACITY {
            *cache = Cache::default();
        }
        cache.bytes += OVERHEAD + asked + answered + stored;
        cache.steps.insert(key, step);
    });
}

#[cfg(test)]
pub(super) fn len() -> usize {
    CACHE.with_borrow(|cache| cache.steps.len())
}
