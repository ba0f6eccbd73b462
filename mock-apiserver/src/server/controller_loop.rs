//! Running the cluster's own controllers on top of the API.

#[cfg(feature = "internal")]
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, Uri};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::ApiServer;
use crate::cluster::Cluster;
use crate::controllers::{Api, Change, Controllers, Deferred, Kubelet, Roles};
use crate::endpoints::router;
use crate::meta::status::Qualified;
use crate::meta::user::User;
use crate::store::resource::Resource;
use crate::store::{self, Feed, Object, Store};

const NEVER: i64 = i64::MAX;

pub(super) struct ControllerLoop {
    /// The controllers, with the objects that they have yet to be shown.
    controllers: Mutex<(Controllers, Vec<Change>)>,
    feed: Feed,
    /// When the controllers next have work, in milliseconds since the epoch.
    deadline: AtomicI64,
    rescheduled: Notify,
}

impl ControllerLoop {
    pub fn new(roles: Roles, store: &mut Store) -> Self {
        let mut controllers = Controllers::new(roles);
        if roles.kubelet == Kubelet::Off {
            controllers.defer(&Deferred::RootCa(String::new()));
        }
        Self::with((controllers, existing(store)), NEVER, store)
    }

    /// The same controllers for a fork of their store, which must be at rest.
    pub fn fork(&self, store: &mut Store) -> Self {
        Self::with(
            self.controllers.lock().clone(),
            self.deadline.load(Ordering::SeqCst),
            store,
        )
    }

    fn with(controllers: (Controllers, Vec<Change>), deadline: i64, store: &mut Store) -> Self {
        let controllers = Mutex::new(controllers);
        let feed = store.feed();
        Self {
            controllers,
            feed,
            deadline: deadline.into(),
            rescheduled: Notify::new(),
        }
    }

    /// Runs the controllers until they are at rest. Whoever finds the controllers busy leaves the
    /// work to that thread, which looks again when it is done. Waiting would deadlock with a
    /// webhook that a controller's request is calling.
    fn run(&self, cluster: &Cluster) {
        while let Some(mut guard) = self.controllers.try_lock() {
            let (controllers, backlog) = &mut *guard;
            let cluster = Cluster {
                shared: cluster.shared.clone(),
                user: User::admin(),
                as_of: None,
                commit_delay: None,
                deadline: None,
            };
            controllers.run(
                &mut InProcessApi {
                    cluster: &cluster,
                    feed: &self.feed,
                    backlog: std::mem::take(backlog),
                },
                cluster.now(),
            );
            let deadline = controllers
                .deadline()
                .map_or(NEVER, |deadline| deadline.as_millisecond() + 1);
            if self.deadline.swap(deadline, Ordering::SeqCst) > deadline {
                self.rescheduled.notify_one();
            }
            drop(guard);
            if self.feed.is_empty() {
                return;
            }
        }
    }

    fn deadline(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.deadline.load(Ordering::SeqCst)).ok()
    }
}

impl ApiServer {
    /// Lets the controllers do what is due, and returns when they next have work.
    ///
    /// Every request does this too, so call it only after moving the clock while nothing but
    /// watches is open.
    pub fn tick(&self) -> Option<Timestamp> {
        let driver = self.driver.as_ref()?;
        driver.run(&self.cluster);
        driver.deadline()
    }

    /// Calls [`tick`](Self::tick) whenever the controllers have timed work. Never completes.
    pub(crate) async fn keep_ticking(&self) {
        let Some(driver) = &self.driver else {
            return std::future::pending().await;
        };
        loop {
            let wait = driver
                .deadline()
                .map_or(Duration::from_secs(3600), |deadline| {
                    Duration::try_from(deadline.duration_since(self.cluster.now()))
                        .unwrap_or(Duration::from_millis(1))
                });
            let rescheduled = std::pin::pin!(driver.rescheduled.notified());
            futures::future::select(self.cluster.shared.clock.sleep(wait), rescheduled).await;
            let server = self.clone();
            super::service::off_thread(move || server.catch_up()).await;
        }
    }

    pub(super) fn catch_up(&self) {
        if let Some(driver) = &self.driver
            && driver
                .deadline()
                .is_some_and(|deadline| deadline <= self.cluster.now())
        {
            driver.run(&self.cluster);
        }
    }

    pub(super) fn drive(&self) {
        if let Some(driver) = self
            .driver
            .as_ref()
            .filter(|driver| !driver.feed.is_empty())
        {
            driver.run(&self.cluster);
        }
    }

    /// Has the controllers make the root CA that a request asks for, if they have put it off.
    pub(super) fn provide_for(&self, uri: &Uri) {
        let Some(driver) = &self.driver else { return };
        // The wait is bounded, as the request may come from a webhook that the controllers wait for.
        if let Some(what @ Deferred::RootCa(_)) = Deferred::asked_by(uri)
            && let Some(mut guard) = driver.controllers.try_lock_for(Duration::from_secs(1))
        {
            let cluster = self.cluster.as_user(User::admin());
            let mut api = InProcessApi {
                cluster: &cluster,
                feed: &driver.feed,
                backlog: Vec::new(),
            };
            if guard.0.lack(&what) {
                guard.0.provide(&mut api, cluster.now(), &what);
            }
            drop(guard);
            driver.run(&self.cluster);
        }
    }

    /// Has the controllers put this PEM into every namespace's `kube-root-ca.crt`.
    pub(super) fn publish_root_ca(&self, pem: &str) {
        if let Some(driver) = &self.driver {
            driver.controllers.lock().0.set_root_ca(pem);
            driver.run(&self.cluster);
        }
    }

    pub(super) fn set_time_zone(&self, zone: TimeZone) {
        if let Some(driver) = &self.driver {
            driver.controllers.lock().0.set_time_zone(zone);
            driver.run(&self.cluster);
        }
    }

    /// Takes the controllers out of a server that has just been built, for the caller to step. They
    /// keep what they did and learnt for its template. `None` if it has none, or has been cloned.
    #[cfg(feature = "internal")]
    #[doc(hidden)]
    pub fn take_controllers(&mut self) -> Option<(Controllers, ControllerApi)> {
        let driver = Arc::into_inner(self.driver.take()?)?;
        let (controllers, _) = driver.controllers.into_inner();
        let api = ControllerApi {
            cluster: self.cluster.clone(),
            feed: driver.feed,
        };
        Some((controllers, api))
    }
}

/// An [`Api`] over the fake, under the identity of the handle that made it.
#[doc(hidden)]
pub struct ControllerApi {
    cluster: Cluster,
    feed: Feed,
}

impl ControllerApi {
    /// Whether the controllers have changes to look at.
    pub fn has_changes(&self) -> bool {
        !self.feed.is_empty()
    }

    /// Drops the changes, for controllers that have been given them in another way.
    pub fn skip_changes(&mut self) {
        self.feed.take();
    }

    fn api(&mut self) -> InProcessApi<'_> {
        InProcessApi {
            cluster: &self.cluster,
            feed: &self.feed,
            backlog: Vec::new(),
        }
    }
}

impl Api for ControllerApi {
    fn send(&mut self, request: Request<Bytes>) -> Response<Bytes> {
        self.api().send(request)
    }

    fn changes(&mut self) -> Vec<Change> {
        self.api().changes()
    }

    fn preferred_version(&self, group: &str, plural: &str) -> Option<String> {
        preferred_version(&self.cluster, group, plural)
    }
}

struct InProcessApi<'a> {
    cluster: &'a Cluster,
    feed: &'a Feed,
    backlog: Vec<Change>,
}

impl Api for InProcessApi<'_> {
    fn send(&mut self, request: Request<Bytes>) -> Response<Bytes> {
        router::answer(self.cluster, &request).map(|body| body.bytes().cloned().unwrap_or_default())
    }

    fn changes(&mut self) -> Vec<Change> {
        let mut changes = std::mem::take(&mut self.backlog);
        for commit in self.feed.take() {
            changes.push(change(
                &commit.resource,
                &commit.object,
                commit.change == store::Change::Deleted,
            ));
        }
        changes
    }

    fn preferred_version(&self, group: &str, plural: &str) -> Option<String> {
        preferred_version(self.cluster, group, plural)
    }
}

fn preferred_version(cluster: &Cluster, group: &str, plural: &str) -> Option<String> {
    let state = cluster.state();
    let definition = state.registry.custom.get(Qualified::new(group, plural))?;
    Some(definition.served.first()?.api_version.to_string())
}

fn existing(store: &Store) -> Vec<Change> {
    store
        .everything()
        .iter()
        .map(|(resource, object)| change(resource, object, false))
        .collect()
}

fn change(resource: &Resource, object: &Object, deleted: bool) -> Change {
    Change {
        plural: resource.plural.clone(),
        json: object.json.clone(),
        deleted,
    }
}
