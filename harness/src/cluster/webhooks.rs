//! Leads a fake's webhook calls to the operator, and keeps a line about each for the timeline.
//!
//! A handler may ask the API before it answers. So the engine does a write on another thread, under
//! [`reporting_calls`], and serves the operator for as long as that thread is in a call.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    net::{SocketAddr, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::Value;
use understudy_apiserver::internal::{WebhookCall, WebhookNetwork, WebhookPhase, WebhookService};

use crate::{
    install::{self, Installation},
    model::{
        Change,
        json::{self, items, meta, text},
    },
    operator::driver::Ports,
    system::WakeUp,
};

/// A call that takes longer may be waiting for the operator's clock, which then moves in steps of
/// [`CLOCK_STEP`], no faster than the real one.
pub(crate) const PROMPT_ANSWER: Duration = Duration::from_millis(25);
pub(crate) const CLOCK_STEP: Duration = Duration::from_millis(2);

thread_local! {
    static CALLS: RefCell<Option<Sender<Call>>> = const { RefCell::new(None) };
}

/// A call that is under way. Its thread goes on only when this is dropped, so it never writes to the
/// cluster while the engine does.
pub(crate) struct Call {
    answered: Receiver<()>,
    _resume: Sender<()>,
}

impl Call {
    pub fn is_answered(&self) -> bool {
        self.answered.try_recv() == Err(TryRecvError::Disconnected)
    }
}

pub(crate) struct EndedCall {
    pub webhook: String,
    /// The call's line in the timeline.
    pub line: String,
    /// Why there was no answer, if there was none.
    pub fault: Option<String>,
}

/// Does `work`, and sends each webhook call that it makes to `calls`.
pub(crate) fn reporting_calls<T>(calls: Sender<Call>, work: impl FnOnce() -> T) -> T {
    CALLS.set(Some(calls));
    let result = work();
    CALLS.take();
    result
}

pub(crate) struct Webhooks {
    pub ports: Ports,
    installation: Option<Arc<Installation>>,
    /// The Services by namespace and name.
    services: Mutex<BTreeMap<(String, String), Arc<Value>>>,
    is_configured: AtomicBool,
    ended: Mutex<Vec<EndedCall>>,
    wake_up: WakeUp,
}

impl Webhooks {
    pub fn new(ports: Ports, installation: Option<Arc<Installation>>, wake_up: WakeUp) -> Self {
        let objects = installation.iter().flat_map(|one| &one.objects);
        let services = objects.filter(|object| is_service(object));
        let services = services.map(|service| (key(service), service.clone()));
        let has_any =
            |one: &Installation| !one.webhooks.is_empty() || !one.configurations.is_empty();
        Self {
            ports,
            services: Mutex::new(services.collect()),
            is_configured: installation.as_deref().is_some_and(has_any).into(),
            installation,
            ended: Mutex::default(),
            wake_up,
        }
    }

    /// Follows the Services and the webhooks that are made during the run.
    pub fn observe(&self, change: &Change) {
        let object = change.object();
        if self.installation.is_some() && is_service(object) {
            let mut services = self.services.lock();
            match &change.new {
                Some(new) => services.insert(key(object), new.clone()),
                None => services.remove(&key(object)),
            };
        } else if change.kind().ends_with("WebhookConfiguration")
            || object["spec"]["conversion"]["strategy"] == "Webhook"
        {
            self.is_configured.store(true, Relaxed);
        }
    }

    /// Whether the cluster has, or has had, a webhook.
    pub fn is_configured(&self) -> bool {
        self.is_configured.load(Relaxed)
    }

    /// The calls since the last time.
    pub fn take_calls(&self) -> Vec<EndedCall> {
        std::mem::take(&mut self.ended.lock())
    }

    /// Waits for `send` where the engine cannot serve the operator, as within a check.
    fn block_on<T: Send>(&self, send: &(dyn Fn() -> T + Sync)) -> T {
        let (done, waiting) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut pause = PROMPT_ANSWER;
                while waiting.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    pause = CLOCK_STEP;
                    self.ports.let_time_pass(pause);
                }
            });
            let _done = done;
            send()
        })
    }
}

impl WebhookNetwork for Webhooks {
    fn connect(&self, service: &WebhookService) -> Result<TcpStream, String> {
        let WebhookService {
            namespace,
            name,
            port,
        } = service;
        let Some(installation) = &self.installation else {
            return Err(format!(
                "this fake API server has no pod behind the Service {namespace}/{name}: give the operator's Deployment with `--manifests`"
            ));
        };
        let found = self
            .services
            .lock()
            .get(&(namespace.clone(), name.clone()))
            .cloned();
        let found = found.ok_or_else(|| format!("service {name:?} not found"))?;
        let no_endpoints = format!("no endpoints available for service {name:?}");
        let port = install::target_port(&found, (*port).into(), &installation.workload)
            .map_err(|why| format!("{no_endpoints}, which {why}"))?;
        self.ports.connect(port).ok_or(no_endpoints)
    }

    fn locate(&self, address: SocketAddr) -> SocketAddr {
        self.ports.listener(address.port()).unwrap_or(address)
    }

    fn call(
        &self,
        call: &WebhookCall<'_>,
        send: &(dyn Fn() -> Result<Value, String> + Sync),
    ) -> Result<Value, String> {
        let (answer, answered) = mpsc::channel();
        let (resume, resumed) = mpsc::channel();
        let report = |calls: &Sender<Call>| {
            let call = Call {
                answered,
                _resume: resume,
            };
            calls.send(call).is_ok()
        };
        let result = if CALLS.with_borrow(|calls| calls.as_ref().is_some_and(report)) {
            let result = send();
            drop(answer);
            self.wake_up.signal();
            let _ = resumed.recv();
            result
        } else {
            self.block_on(send)
        };
        self.ended.lock().push(EndedCall {
            webhook: call.name.to_owned(),
            line: describe(call, &result),
            fault: result.as_ref().err().cloned(),
        });
        result
    }
}

fn is_service(object: &Value) -> bool {
    object["kind"] == "Service" && json::group(object).is_empty()
}

fn key(object: &Value) -> (String, String) {
    let [namespace, name] = ["namespace", "name"].map(|key| meta(object, key).to_owned());
    (namespace, name)
}

/// Such as `webhook a.example.com: create widget/a: patched`.
fn describe(call: &WebhookCall<'_>, result: &Result<Value, String>) -> String {
    let request = &call.review["request"];
    let asked = if call.phase == WebhookPhase::Conversion {
        let what = match items(&request["objects"]) {
            [only] => json::title(only, "default"),
            all => format!("{} objects", all.len()),
        };
        format!("convert {what} to {}", text(&request["desiredAPIVersion"]))
    } else {
        let kind = text(&request["kind"]["kind"]);
        let [namespace, name] = ["namespace", "name"].map(|key| text(&request[key]));
        let what = json::qualified(&kind.to_lowercase(), namespace, name, "default");
        format!("{} {what}", text(&request["operation"]).to_lowercase())
    };
    let outcome = match result.as_ref().map(|review| &review["response"]) {
        Err(why) => format!("failed: {why}"),
        Ok(response) if response["result"]["status"] == "Success" => "converted".into(),
        Ok(response) if response["allowed"] != true => {
            let status = response.get("result").unwrap_or(&response["status"]);
            format!("refused: {}", text(&status["message"]))
        }
        // The second is an empty list in base64.
        Ok(response) if ["", "W10="].contains(&text(&response["patch"])) => "allowed".into(),
        Ok(_) => "patched".into(),
    };
    format!("webhook {}: {asked}: {outcome}", call.name)
}
