//! A run's objects as far as the watches have brought them, and writes that wait until they show
//! there.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, Response};
use jiff::Timestamp;
use serde_json::Value;
use understudy_apiserver::Status;
use understudy_apiserver::internal::controllers;

use super::{
    collection::Collection,
    mirror::{Event, Inbox, Mirror, version_of},
    tenant::{STANDARD_NAMESPACES, Tenant},
};
use crate::{
    model::{
        Change, RequestSummary, election,
        json::{self, items, meta},
    },
    system::{io::poll, undo},
};

/// How long a watch may take to bring a write, or to open again.
const WATCH_TIMEOUT: Duration = Duration::from_secs(20);

/// The resource, namespace and name.
type Key = (String, String, String);

struct Known {
    object: Arc<Value>,
    commit: controllers::Change,
}

pub(super) struct View {
    pub tenant: Arc<Tenant>,
    mirror: Arc<Mirror>,
    pub inbox: Arc<Inbox>,
    objects: BTreeMap<Key, Known>,
    /// By resource, the latest commit to one of the run's objects.
    seen: BTreeMap<String, u64>,
    pub for_engine: Vec<Change>,
    for_controllers: Vec<controllers::Change>,
    /// The number of commits so far, without Events and leader election.
    pub revision: u64,
}

impl View {
    pub fn new(tenant: Arc<Tenant>, mirror: Arc<Mirror>, inbox: Arc<Inbox>) -> Self {
        Self {
            tenant,
            mirror,
            inbox,
            objects: BTreeMap::new(),
            seen: BTreeMap::new(),
            for_engine: Vec::new(),
            for_controllers: Vec::new(),
            revision: 0,
        }
    }

    /// Every object, as the controllers take it.
    pub fn everything(&self) -> Vec<controllers::Change> {
        self.objects
            .values()
            .map(|known| known.commit.clone())
            .collect()
    }

    /// Waits for the watches that have failed, since their silence is no sign that nothing
    /// happened. One that stays down leaves a gap.
    pub fn await_watches(&self) {
        let mut outage = None;
        poll(WATCH_TIMEOUT, || {
            outage = self.mirror.outage();
            outage.is_none() || self.inbox.gap.get().is_some() || undo::is_stopping()
        });
        if let Some(why) = outage {
            self.inbox.gap.get_or_init(|| why);
        }
    }

    pub fn catch_up(&mut self) {
        for event in self.inbox.take() {
            if self.tenant.owns(&event.object) {
                self.record(&event);
            }
        }
    }

    fn record(&mut self, event: &Event) {
        let json = self.tenant.names.restore(event.object.to_string().into());
        let mut object = json::parse(&json).unwrap_or_default();
        self.remove_foreign_default_class(&mut object);
        let id = event.collection.id();
        let plural = event.collection.plural.clone();
        self.revision +=
            u64::from(!event.collection.is_core("events") && !election::is_lock(&object));
        self.seen.insert(id.clone(), event.version);
        let name = meta(&object, "name").to_owned();
        let key = (id, meta(&object, "namespace").to_owned(), name.clone());
        let object = Arc::new(object);
        let commit = controllers::Change {
            plural,
            json,
            deleted: event.deleted,
        };
        self.for_controllers.push(commit.clone());
        let new = (!event.deleted).then(|| object.clone());
        let old = if event.deleted {
            self.objects.remove(&key)
        } else {
            self.objects.insert(key, Known { object, commit })
        };
        // As on the fake, the standard namespaces are there from the start.
        let is_standard =
            event.collection.is_core("namespaces") && STANDARD_NAMESPACES.contains(&name.as_str());
        if old.is_some() || new.is_some() && !is_standard {
            self.for_engine.push(Change::new(
                old.map(|old| old.object),
                new,
                Timestamp::now(),
            ));
        }
    }

    /// Takes out of a claim the cluster's own default class, which no manager has asked for.
    fn remove_foreign_default_class(&self, claim: &mut Value) {
        let Some(class) = claim["spec"]["storageClassName"].as_str() else {
            return;
        };
        let asks_for_it =
            |manager: &Value| !manager["fieldsV1"]["f:spec"]["f:storageClassName"].is_null();
        if claim["kind"] == "PersistentVolumeClaim"
            && !items(&claim["metadata"]["managedFields"])
                .iter()
                .any(asks_for_it)
            && self
                .tenant
                .created
                .find(
                    &Collection::new("storage.k8s.io/v1", "storageclasses"),
                    class,
                )
                .is_none()
        {
            claim["spec"]
                .as_object_mut()
                .map(|spec| spec.remove("storageClassName"));
        }
    }

    pub fn wait_until(&mut self, done: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        self.catch_up();
        while !done(self) && start.elapsed() < WATCH_TIMEOUT {
            self.inbox
                .wait(WATCH_TIMEOUT.saturating_sub(start.elapsed()));
            self.catch_up();
        }
    }

    pub fn request(
        &mut self,
        request: Request<Bytes>,
        user: Option<&str>,
    ) -> Result<Response<Bytes>, String> {
        let asked = RequestSummary::of_api(0, &request);
        let collection = if asked.is_event() {
            Collection::core("events")
        } else {
            Collection::of(&asked)
        };
        let followed =
            asked.writes && !asked.resource.is_empty() && self.mirror.follow(&collection)?;
        let response = self.tenant.send(&asked, request, user)?;
        if followed && response.status().is_success() && asked.parameter("dryRun").is_none() {
            let answer = json::parse(response.body()).unwrap_or_default();
            match asked.verb.as_str() {
                "deletecollection" => {
                    for deleted in items(&answer["items"]) {
                        self.await_present_state(
                            &collection,
                            &asked.namespace,
                            meta(deleted, "name"),
                        )?;
                    }
                }
                // The answer to a deletion, or to the removal of a last finalizer, does not tell
                // its commit.
                verb if verb == "delete" || version_of(&answer) == 0 || is_terminating(&answer) => {
                    self.await_present_state(&collection, &asked.namespace, &asked.name)?;
                }
                _ => self.await_version(&collection, version_of(&answer)),
            }
        }
        Ok(response)
    }

    fn await_version(&mut self, collection: &Collection, version: u64) {
        let id = collection.id();
        self.wait_until(|view| view.seen.get(&id).is_some_and(|seen| *seen >= version));
    }

    pub fn await_present_state(
        &mut self,
        collection: &Collection,
        namespace: &str,
        name: &str,
    ) -> Result<(), String> {
        let key = (collection.id(), namespace.to_owned(), name.to_owned());
        let uid = |view: &Self| {
            view.objects
                .get(&key)
                .map(|known| meta(&known.object, "uid").to_owned())
        };
        let names = &self.tenant.names;
        let before = uid(self);
        match self
            .tenant
            .created
            .connection
            .get(&collection.path(&names.namespace(namespace), &names.object(collection, name)))
        {
            Ok(object) if self.tenant.owns(&object) => {
                self.await_version(collection, version_of(&object))
            }
            Err(status) if status.code == 404 && before.is_some() => {
                self.wait_until(|view| uid(view) != before)
            }
            Err(status) if !matches!(status.code, 404 | 405) => return Err(status.message),
            _ => {}
        }
        Ok(())
    }
}

fn is_terminating(object: &Value) -> bool {
    !meta(object, "deletionTimestamp").is_empty()
}

impl controllers::Api for View {
    fn send(&mut self, request: Request<Bytes>) -> Response<Bytes> {
        self.request(request, None)
            .unwrap_or_else(|cause| crate::model::body::of_status(&Status::internal(cause)))
    }

    fn changes(&mut self) -> Vec<controllers::Change> {
        self.catch_up();
        std::mem::take(&mut self.for_controllers)
    }
}
