//! Turns watches into reconciles.
//!
//! kube's `Controller` is the work queue: it merges triggers, times requeues, and never runs two
//! reconciles of one key at once. It is not built the usual way, with `Controller::new`, `owns` and
//! `watches`, because controllers need what those do not give:
//!
//! - One undecodable object would fail a typed watcher's whole list. Here objects are decoded one
//!   by one.
//! - A reconcile reads the caches of related kinds, so it waits for every watch's first list, not
//!   only the main one's.
//! - kube's mappers see only the new version of an object. Here a change also triggers the work
//!   items of the old version, and can be ignored by comparing the two.
//! - Work items come from one watch for each chosen namespace, or from no object at all.
//!
//! So the `Controller` gets a store of placeholders, one for each work item, and all triggers
//! through `reconcile_on`. Its error policy is unused: [`Policy`] chooses the wait after a failure
//! and a success alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{ObjectRef, store::Writer};
use kube::runtime::watcher;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;

use super::feed::{self, Change};
use super::{Cache, Context, Error, Key, Next, Object, Policy, Result};

/// A request to reconcile one work item. Two reconciles never run at once for the same key.
#[derive(Clone, Debug)]
pub(crate) struct ReconcileRequest {
    pub key: Key,
    /// How many reconciles in a row have failed since this process started.
    pub failures: u32,
}

/// Which objects of a kind to watch. The default is all of them in the namespaces of the settings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scope<'a> {
    /// The namespace to watch, whatever the settings say; `Some("")` for a cluster-scoped kind.
    pub namespace: Option<&'a str>,
    pub labels: Option<&'a str>,
    pub name: Option<&'a str>,
}

impl<'a> Scope<'a> {
    pub(crate) fn labelled(labels: &'a str) -> Self {
        Self {
            labels: Some(labels),
            ..Self::default()
        }
    }

    /// The scope of one cluster-scoped object.
    pub(crate) fn singleton(name: &'a str) -> Self {
        Self {
            namespace: Some(""),
            labels: None,
            name: Some(name),
        }
    }
}

enum Signal {
    /// A work item now exists, or no longer does.
    Exists(Key, bool),
    Changed(Key),
    Listed,
}

/// A controller's watches. No reconcile starts before every watch has its first list.
pub(crate) struct Watches {
    context: Context,
    controller: &'static str,
    signals: Vec<BoxStream<'static, Vec<Signal>>>,
}

impl Watches {
    pub(crate) fn new(context: &Context, controller: &'static str) -> Self {
        Self {
            context: context.clone(),
            controller,
            signals: Vec::new(),
        }
    }

    /// Makes each `K` in the namespaces of the settings a work item, for as long as it exists.
    pub(crate) fn items<K: Object>(&mut self) -> Cache<K> {
        self.add(
            Scope::default(),
            true,
            Arc::new(|object| vec![Key::of(object)]),
            None,
        )
    }

    /// Makes each `K` a work item, like [`items`](Self::items), but ignores a change whose two
    /// sides are `alike`.
    pub(crate) fn items_unless<K: Object>(&mut self, alike: Alike<K>) -> Cache<K> {
        self.add(
            Scope::default(),
            true,
            Arc::new(|object| vec![Key::of(object)]),
            Some(alike),
        )
    }

    /// Adds a work item that always exists, and is reconciled at the start.
    pub(crate) fn item(&mut self, key: Key) {
        self.signals.push(
            stream::iter([vec![
                Signal::Exists(key.clone(), true),
                Signal::Changed(key),
                Signal::Listed,
            ]])
            .boxed(),
        );
    }

    /// Watches `K`, and reconciles the work items that a changed object concerns, or did concern.
    pub(crate) fn related<K: Object>(
        &mut self,
        scope: Scope<'_>,
        concerns: impl Fn(&K) -> Vec<Key> + Send + Sync + 'static,
    ) -> Cache<K> {
        self.add(scope, false, Arc::new(concerns), None)
    }

    /// Watches `K`, like [`related`](Self::related), but ignores a change whose two sides are
    /// `alike`.
    pub(crate) fn related_unless<K: Object>(
        &mut self,
        scope: Scope<'_>,
        concerns: impl Fn(&K) -> Vec<Key> + Send + Sync + 'static,
        alike: Alike<K>,
    ) -> Cache<K> {
        self.add(scope, false, Arc::new(concerns), Some(alike))
    }

    fn add<K: Object>(
        &mut self,
        scope: Scope<'_>,
        are_items: bool,
        concerns: Concerns<K>,
        alike: Option<Alike<K>>,
    ) -> Cache<K> {
        let cache = Cache::new();
        for changes in self.feeds(&ApiResource::erase::<K>(&()), scope) {
            let cache = cache.clone();
            let concerns = concerns.clone();
            let apply = move |change| apply(&cache, &concerns, alike, are_items, change);
            self.signals.push(
                changes
                    .map(move |batch| batch.into_iter().flat_map(&apply).collect())
                    .boxed(),
            );
        }
        cache
    }

    fn feeds(
        &self,
        resource: &ApiResource,
        scope: Scope<'_>,
    ) -> Vec<BoxStream<'static, Vec<Change>>> {
        let config = watcher::Config {
            label_selector: scope.labels.map(String::from),
            field_selector: scope.name.map(|name| format!("metadata.name={name}")),
            ..Default::default()
        };
        let chosen = &self.context.settings.namespaces;
        let namespaces = match scope.namespace {
            None if !chosen.is_empty() => chosen
                .iter()
                .map(|namespace| Some(namespace.as_str()))
                .collect(),
            fixed => vec![fixed.filter(|namespace| !namespace.is_empty())],
        };
        let feed = |namespace| {
            feed::changes(
                &self.context,
                self.controller,
                resource,
                namespace,
                config.clone(),
            )
        };
        namespaces.into_iter().map(feed).collect()
    }

    /// Runs `reconcile` for every change until the future is dropped.
    pub(crate) async fn run<F>(
        self,
        policy: Policy,
        reconcile: impl Fn(ReconcileRequest) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<Next>> + Send + 'static,
    {
        let worker = Worker {
            context: self.context,
            controller: self.controller,
            policy,
            reconcile: Box::new(move |request| Box::pin(reconcile(request))),
            permits: Semaphore::new(policy.workers.max(1).into()),
            unlisted: watch::Sender::new(self.signals.len()),
            failures: Mutex::default(),
        };
        drive(Arc::new(worker), self.signals).await;
    }
}

type Concerns<K> = Arc<dyn Fn(&K) -> Vec<Key> + Send + Sync>;
type Alike<K> = fn(&K, &K) -> bool;

fn apply<K: Object>(
    cache: &Cache<K>,
    concerns: &Concerns<K>,
    alike: Option<Alike<K>>,
    are_items: bool,
    change: Change,
) -> Vec<Signal> {
    let Change::Set(key, value) = change else {
        return vec![Signal::Listed];
    };
    let decoded = value.map(|raw| raw.decode::<K>()).transpose();
    let object = decoded
        .inspect_err(|error| tracing::warn!(object = %key, %error, "left out of the cache"))
        .ok()
        .flatten();
    let exists = are_items.then(|| Signal::Exists(key.clone(), object.is_some()));
    let is_noise = alike
        .zip(object.as_ref())
        .is_some_and(|(alike, new)| cache.get(&key).is_some_and(|old| alike(&old, new)));
    let entry = object.map(|object| {
        let items = concerns(&object);
        (object, items)
    });
    let concerned = cache.set(key, entry).into_iter().filter(|_| !is_noise);
    exists
        .into_iter()
        .chain(concerned.map(Signal::Changed))
        .collect()
}

struct Worker {
    context: Context,
    controller: &'static str,
    policy: Policy,
    reconcile: Box<dyn Fn(ReconcileRequest) -> BoxFuture<'static, Result<Next>> + Send + Sync>,
    /// Limits how many reconciles run at once. Waiting ones start in the order in which they came.
    permits: Semaphore,
    unlisted: watch::Sender<usize>,
    failures: Mutex<BTreeMap<Key, u32>>,
}

impl Worker {
    async fn work(self: Arc<Self>, key: Key) -> Result<Action, Error> {
        let _permit = self.permits.acquire().await;
        _ = self
            .unlisted
            .subscribe()
            .wait_for(|unlisted| *unlisted == 0)
            .await;
        let failures = self.failures.lock().remove(&key).unwrap_or(0);
        let began = Instant::now();
        let outcome = (self.reconcile)(ReconcileRequest {
            key: key.clone(),
            failures,
        })
        .await;
        self.context
            .metrics
            .record_reconcile(self.controller, outcome.is_ok(), began.elapsed());
        if let Err(error) = &outcome {
            tracing::warn!(controller = self.controller, object = %key, %error, "the reconcile failed");
            self.failures.lock().insert(key, failures.saturating_add(1));
        }
        Ok(self
            .policy
            .wait(&outcome, failures)
            .map_or_else(Action::await_change, Action::requeue))
    }
}

/// Runs kube's `Controller`. It reconciles only objects of its store, so each work item gets a
/// placeholder there.
async fn drive(worker: Arc<Worker>, signals: Vec<BoxStream<'static, Vec<Signal>>>) {
    let kind = ApiResource::from_gvk(&kube::core::GroupVersionKind::gvk(
        "",
        "v1",
        worker.controller,
    ));
    let mut items = Writer::new(kind.clone());
    items.apply_watcher_event(&watcher::Event::InitDone);
    let controller =
        Controller::for_stream_with(stream::pending(), items.as_reader(), kind.clone());

    let state = worker.clone();
    let changed = stream::select_all(signals)
        .flat_map(stream::iter)
        .flat_map(move |signal| {
            let placeholder =
                |key: &Key| DynamicObject::new(&key.name, &kind).within(&key.namespace);
            match signal {
                Signal::Changed(key) => {
                    return stream::iter(Some(ObjectRef::from_obj_with(
                        &placeholder(&key),
                        kind.clone(),
                    )));
                }
                Signal::Exists(key, true) => {
                    items.apply_watcher_event(&watcher::Event::Apply(placeholder(&key)))
                }
                Signal::Exists(key, false) => {
                    items.apply_watcher_event(&watcher::Event::Delete(placeholder(&key)));
                    state.failures.lock().remove(&key);
                }
                Signal::Listed => state.unlisted.send_modify(|unlisted| *unlisted -= 1),
            }
            stream::iter(None)
        });
    let work = |item: Arc<DynamicObject>, worker: Arc<Worker>| worker.work(Key::of(&*item));
    controller
        .reconcile_on(changed)
        .run(work, |_, _, _| Action::await_change(), worker)
        .for_each(|_| async {})
        .await;
}
