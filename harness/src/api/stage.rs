//! The fake API inside a test's own runtime, for tests that are written in Rust alone.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::Notify,
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};
use tower::{ServiceExt, util::BoxCloneService};
use understudy_apiserver::{ApiServer, internal::Feed};
use understudy_supervisor::OwnClusterHidden;

use crate::{
    cluster::change_of,
    engine::{HotLoopDetector, is_implicit},
    model::{
        Body, BoxError, Fault, RequestSummary, WallClock,
        body::{connection_closed, full},
        fault,
        json::meta,
        secrets::Secrets,
    },
    operator::driver::{BURST_LATENCY, EPOCH, Timing},
    snapshot::{Clocks, Document, Drawn, Masker, Purpose, is_bookkeeping},
};

const NAMESPACE: &str = "default";

/// A fresh fake cluster in a `#[tokio::test]`, with faults, virtual time and snapshots, and no
/// YAML.
///
/// ```
/// # use std::time::Duration;
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use understudy_harness::{Fault, Stage};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let stage = Stage::new();
/// stage.fault(Fault::Error, "create", "configmaps");
///
/// // The code under test.
/// let configs = kube::Api::<ConfigMap>::default_namespaced(stage.client());
/// tokio::spawn(async move {
///     let mut config = ConfigMap::default();
///     config.metadata.name = Some("a".into());
///     while configs.create(&Default::default(), &config).await.is_err() {
///         tokio::time::sleep(Duration::from_secs(3600)).await;
///     }
/// });
///
/// stage.advance(Duration::from_secs(3600)).await;
/// assert_eq!(stage.writes(), ["create configmaps/a (fault: error)", "create configmaps/a"]);
/// assert_eq!(stage.snapshot(), "configmap/a: {}\n");
/// # }
/// ```
///
/// Crashes, one order for concurrent requests, and exploration need a
/// [`Harness`](crate::api::Harness).
///
/// # Panics
/// When it is dropped, if a fault never fired.
pub struct Stage {
    shared: Arc<Shared>,
    objects: Mutex<Objects>,
    controllers: JoinHandle<()>,
    /// Hides the developer's own cluster from code under test that looks for a default one.
    _hidden: OwnClusterHidden,
}

struct Shared {
    server: ApiServer,
    clock: WallClock,
    /// Tells the cluster's controllers that their next deadline may have changed.
    written: Notify,
    traffic: Mutex<Traffic>,
}

#[derive(Default)]
struct Traffic {
    /// The faults that have yet to fire, each with its verb and its resource.
    faults: Vec<(Fault, String, String)>,
    writes: Vec<String>,
    detector: HotLoopDetector,
    /// Until when a request belongs to the same burst as the last one.
    burst_ends: Timestamp,
    hot_loop: Option<String>,
}

/// How a request of the code under test is served.
enum Pace {
    AtOnce,
    /// It takes time, since it is part of a loop that a short timer may yet end.
    Slowly,
    /// It is part of a hot loop. Blocking it lets time pass, so that the test can fail.
    Never,
}

/// What has been made since the start.
struct Objects {
    feed: Feed,
    by_uid: BTreeMap<String, Arc<Value>>,
    /// When the stage was set up, on its own clock and on the system's.
    began: [Timestamp; 2],
    drawn: Drawn,
    secrets: Secrets,
}

impl Stage {
    /// A cluster on virtual time. It pauses tokio's clock, so a `sleep` ends as soon as every task
    /// waits.
    ///
    /// # Panics
    /// Outside a single-threaded runtime, which is what `#[tokio::test]` makes.
    #[expect(
        clippy::new_without_default,
        reason = "it changes the runtime that it is called in"
    )]
    #[track_caller]
    pub fn new() -> Self {
        let single = Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread;
        assert!(
            single,
            "virtual time needs a single-threaded runtime: use that, or `Stage::real_time`"
        );
        if !is_paused() {
            tokio::time::pause();
        }
        let start = Instant::now();
        Self::on(WallClock::new(move || EPOCH + start.elapsed()))
    }

    /// A cluster on the system's clock, for code that uses sockets or threads.
    ///
    /// # Panics
    /// Outside a runtime.
    pub fn real_time() -> Self {
        Self::on(WallClock::new(Timestamp::now))
    }

    fn on(clock: WallClock) -> Self {
        let time = clock.clone();
        let server = ApiServer::builder()
            .clock(move || time.now())
            .build()
            .expect("there is no object to refuse");
        let objects = Mutex::new(Objects {
            feed: server.feed(),
            by_uid: BTreeMap::new(),
            began: [clock.now(), Timestamp::now()],
            drawn: Drawn::default(),
            secrets: Secrets::default(),
        });
        let shared = Arc::new(Shared {
            server,
            clock,
            written: Notify::new(),
            traffic: Mutex::default(),
        });
        Self {
            controllers: tokio::spawn(shared.clone().run_controllers()),
            shared,
            objects,
            _hidden: OwnClusterHidden::hide(),
        }
    }

    /// Installs the CRD of a `#[derive(CustomResource)]` type. With another version of kube, pass
    /// `serde_json::json!(K::crd())` to [`given`](Self::given).
    ///
    /// # Panics
    /// If the cluster refuses it.
    #[cfg(feature = "kube")]
    #[must_use]
    #[track_caller]
    pub fn crd<K: kube::CustomResourceExt>(self) -> Self {
        self.given(json!(K::crd()));
        self
    }

    /// Stores an object with its `status`, as a scenario's `given` does. It meets no fault.
    ///
    /// # Panics
    /// If the cluster refuses it.
    #[track_caller]
    pub fn given(&self, object: Value) {
        if let Err(status) = self.shared.server.load(&object) {
            panic!(
                "the cluster refused this object ({}): {}",
                status.code, status.message
            );
        }
        Arc::make_mut(&mut self.objects.lock().drawn.supplied).add(&object);
        self.shared.written.notify_one();
    }

    /// A client for the code under test. Its requests meet the faults, and its writes are recorded.
    #[cfg(feature = "kube")]
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.api(), NAMESPACE)
    }

    /// A client for the test itself, which meets no fault and is not recorded.
    #[cfg(feature = "kube")]
    pub fn user_client(&self) -> kube::Client {
        kube::Client::new(self.user_api(), NAMESPACE)
    }

    /// The cluster as a tower service for the code under test, from which any version of kube makes
    /// a client: `Client::new(stage.api(), "default")`.
    pub fn api<B>(&self) -> BoxCloneService<Request<B>, Response<Body>, BoxError>
    where
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        self.connect(true)
    }

    /// The cluster as a tower service for the test itself, which meets no fault and is not recorded.
    pub fn user_api<B>(&self) -> BoxCloneService<Request<B>, Response<Body>, BoxError>
    where
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        self.connect(false)
    }

    fn connect<B>(&self, under_test: bool) -> BoxCloneService<Request<B>, Response<Body>, BoxError>
    where
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        let shared = self.shared.clone();
        BoxCloneService::new(tower::service_fn(move |request: Request<B>| {
            let shared = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect().await.map_err(Into::<BoxError>::into)?;
                let request = Request::from_parts(head, body.to_bytes());
                shared.answer(request, under_test).await
            }
        }))
    }

    /// The time of day in the cluster, for code that takes its clock from its caller.
    pub fn clock(&self) -> WallClock {
        self.shared.clock.clone()
    }

    /// Makes the next such request meet a fault. `verb` is RBAC's, or `write` for any that changes
    /// something. `resource` is a plural, such as `pods`, or `pods/status` for that subresource
    /// alone.
    ///
    /// # Panics
    /// Unless the fault is `Conflict`, `Error`, `Forbidden`, `Throttle`, `Timeout` or `LostReply`.
    /// The others need a scenario.
    #[track_caller]
    pub fn fault(&self, fault: Fault, verb: &str, resource: &str) {
        assert!(
            fault.replaces_the_answer() && !fault.is_crash(),
            "a stage cannot play the fault {fault:?}"
        );
        self.shared
            .traffic
            .lock()
            .faults
            .push((fault, verb.to_owned(), resource.to_owned()));
    }

    /// Lets `duration` pass, and one more millisecond in which the tasks that are then due run. If
    /// the code under test may be in a hot loop by then, time goes on until that is known.
    ///
    /// # Panics
    /// If the code under test is in a hot loop.
    pub async fn advance(&self, duration: Duration) {
        sleep(duration.saturating_add(Duration::from_millis(1))).await;
        while self.shared.traffic.lock().burst_ends > self.shared.clock.now() {
            sleep(BURST_LATENCY).await;
        }
        if let Some(looping) = self.shared.traffic.lock().hot_loop.take() {
            panic!("the code under test is in a hot loop: {looping} without a rest");
        }
    }

    /// The writes of the code under test so far, such as `create configmaps/a -> 409`.
    pub fn writes(&self) -> Vec<String> {
        self.shared.traffic.lock().writes.clone()
    }

    /// The objects, in the form of a scenario's snapshot. Hand it to `insta::assert_snapshot!`.
    pub fn snapshot(&self) -> String {
        let Objects {
            feed,
            by_uid,
            began,
            drawn,
            secrets,
        } = &mut *self.objects.lock();
        for change in feed.take().iter().map(|commit| change_of(commit)) {
            drawn.learn(change.object());
            if change.kind() == "Secret" {
                secrets.learn(change.object());
            }
            let uid = meta(change.object(), "uid").to_owned();
            match change.new {
                Some(object) => by_uid.insert(uid, object),
                None => by_uid.remove(&uid),
            };
        }
        let shows = |object: &&Arc<Value>| {
            !is_implicit(object)
                && !is_bookkeeping(object)
                && !drawn.is_scheduled(object)
                && object["kind"] != "CustomResourceDefinition"
        };
        let documents = by_uid
            .values()
            .filter(shows)
            .map(|object| Document::of_object("", object, NAMESPACE, drawn));
        let clocks = Clocks::new(
            began[0]..=self.shared.clock.now(),
            began[1]..=Timestamp::now(),
        );
        Masker::new(Purpose::Snapshot(clocks), Vec::new(), drawn, secrets)
            .label(documents.collect())
            .to_yaml()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.controllers.abort();
        let unfired = self.shared.traffic.lock().faults.first().cloned();
        if let Some((fault, verb, resource)) = unfired.filter(|_| !std::thread::panicking()) {
            panic!(
                "the fault `{}` never fired: no request was `{verb} {resource}`",
                fault.word()
            );
        }
    }
}

impl Shared {
    async fn run_controllers(self: Arc<Self>) {
        loop {
            match self.server.tick() {
                Some(due) => {
                    let left = self.clock.now().duration_until(due).unsigned_abs();
                    let _ = timeout(left, self.written.notified()).await;
                }
                None => self.written.notified().await,
            }
        }
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Bytes>,
        under_test: bool,
    ) -> Result<Response<Body>, BoxError> {
        let summary = RequestSummary::of_api(0, &request);
        let pace = under_test.then(|| self.traffic.lock().pace(&summary, self.clock.now()));
        match pace {
            None | Some(Pace::AtOnce) => {}
            Some(Pace::Slowly) => sleep(BURST_LATENCY).await,
            Some(Pace::Never) => return std::future::pending().await,
        }
        let fault = under_test
            .then(|| self.traffic.lock().take_fault(&summary))
            .flatten();
        let response = match fault.and_then(|fault| fault::response(fault, &summary)) {
            Some(refusal) => refusal.map(full),
            None => self.send(request).await,
        };
        if under_test && summary.writes {
            let ending = match fault {
                Some(fault) => format!(" (fault: {})", fault.word()),
                None if response.status().is_success() => String::new(),
                None => format!(" -> {}", response.status().as_u16()),
            };
            self.traffic
                .lock()
                .writes
                .push(summary.words(NAMESPACE) + &ending);
        }
        if fault == Some(Fault::LostReply) {
            Err(connection_closed("connection closed"))
        } else {
            Ok(response)
        }
    }

    async fn send(&self, request: Request<Bytes>) -> Response<Body> {
        let Ok(response) = self
            .server
            .clone()
            .oneshot(request.map(http_body_util::Full::new))
            .await;
        self.written.notify_one();
        response.map(|body| body.map_err(BoxError::from).boxed_unsync())
    }
}

impl Traffic {
    fn pace(&mut self, request: &RequestSummary, now: Timestamp) -> Pace {
        if now > self.burst_ends {
            self.detector = HotLoopDetector::default();
            self.burst_ends = now;
        }
        let Some(looping) = self.detector.count(request, NAMESPACE, 0) else {
            return Pace::AtOnce;
        };
        let timing = Timing::SIMULATED;
        self.burst_ends = now + timing.shortest_rest;
        let grace = timing.loop_grace.unwrap_or(0);
        let Some(looping) = self.detector.confirm(looping, grace) else {
            return Pace::Slowly;
        };
        self.hot_loop = Some(looping);
        Pace::Never
    }

    fn take_fault(&mut self, request: &RequestSummary) -> Option<Fault> {
        let fits = |(_, verb, resource): &(Fault, String, String)| {
            let (plural, part) = resource
                .split_once('/')
                .unwrap_or((resource, &request.subresource));
            request.has_verb(verb) && plural == request.resource && part == request.subresource
        };
        Some(self.faults.remove(self.faults.iter().position(fits)?).0)
    }
}

/// Whether tokio's clock is paused. tokio has no way to ask, and pausing twice panics.
fn is_paused() -> bool {
    let before = Instant::now();
    std::thread::sleep(Duration::from_micros(1));
    Instant::now() == before
}
