//! One list-and-watch, as a stream of changes to single objects.

use std::collections::BTreeSet;
use std::mem::take;

use futures::stream::{self, BoxStream, StreamExt};
use kube::Api;
use kube::api::ApiResource;
use kube::runtime::{WatchStreamExt, watcher};

use super::raw::Raw;
use super::{Context, Key};

pub(super) enum Change {
    /// The object's new form, or `None` if it is gone.
    Set(Key, Option<Box<Raw>>),
    /// The first list is complete. Sent once.
    Listed,
}

/// Watches one namespace, or all. A relist is delivered whole, with the deletions that the watch
/// missed.
pub(super) fn changes(
    context: &Context,
    controller: &'static str,
    resource: &ApiResource,
    namespace: Option<&str>,
    config: watcher::Config,
) -> BoxStream<'static, Vec<Change>> {
    let client = context.kube.client.clone();
    let api: Api<Raw> = match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, resource),
        None => Api::all_with(client, resource),
    };
    let metrics = context.metrics.clone();
    let plural = resource.plural.clone();
    let mut seen = Seen::default();
    let events = watcher(api, config).default_backoff().flat_map(move |event| {
        let changes = event.map(|event| seen.follow(event)).inspect_err(|error| {
            metrics.record_watch_error(controller);
            tracing::warn!(controller, resource = plural, %error, "the watch failed and will be retried");
        });
        stream::iter(changes.ok())
    });
    events.boxed()
}

#[derive(Default)]
struct Seen {
    present: BTreeSet<Key>,
    relist: Vec<Raw>,
    listed: bool,
}

impl Seen {
    fn follow(&mut self, event: watcher::Event<Raw>) -> Vec<Change> {
        match event {
            watcher::Event::Apply(object) => {
                return vec![self.set(Key::of(&object), Some(object.into()))];
            }
            watcher::Event::Delete(object) => return vec![self.set(Key::of(&object), None)],
            watcher::Event::InitDone => return self.finish_list(),
            watcher::Event::Init => self.relist.clear(),
            watcher::Event::InitApply(object) => self.relist.push(object),
        }
        Vec::new()
    }

    fn finish_list(&mut self) -> Vec<Change> {
        let before = take(&mut self.present);
        let objects = take(&mut self.relist);
        let mut changes: Vec<_> = objects
            .into_iter()
            .map(|raw| self.set(Key::of(&raw), Some(raw.into())))
            .collect();
        changes.extend(
            before
                .difference(&self.present)
                .map(|key| Change::Set(key.clone(), None)),
        );
        if !std::mem::replace(&mut self.listed, true) {
            changes.push(Change::Listed);
        }
        changes
    }

    fn set(&mut self, key: Key, value: Option<Box<Raw>>) -> Change {
        match value {
            Some(_) => self.present.insert(key.clone()),
            None => self.present.remove(&key),
        };
        Change::Set(key, value)
    }
}
