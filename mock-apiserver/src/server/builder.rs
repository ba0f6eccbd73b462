//! Setting up a cluster.
//!
//! A cluster starts as a fork of a template that already holds the bootstrap objects and the
//! definitions. Templates are kept for the life of the process, so only the first cluster of a test
//! suite pays for them.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::ApiServer;
use super::controller_loop::ControllerLoop;
use crate::cluster::webhooks::{ServiceMap, WebhookNetwork};
use crate::cluster::{Cluster, State, Tokens};
use crate::controllers::{Kubelet, Roles};
use crate::meta::cidr::Cidr;
use crate::meta::clock::{self, Clock};
use crate::meta::random::Random;
use crate::meta::settings::Settings;
use crate::meta::status::{Result, Status};
use crate::meta::time;
use crate::meta::user::User;

const TEMPLATES_KEPT: usize = 32;

static TEMPLATES: Mutex<VecDeque<(TemplateKey, ApiServer)>> = Mutex::new(VecDeque::new());

/// Which of a cluster's own controllers run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Controllers {
    /// The control plane's controllers, and stand-ins for the scheduler, kubelet and volume
    /// provisioner.
    #[default]
    All,
    /// What kube-controller-manager does.
    ControlPlane,
    /// The API server alone.
    None,
}

impl Controllers {
    fn roles(self) -> Option<Roles> {
        match self {
            Self::All => Some(Roles {
                control_plane: true,
                kubelet: Kubelet::Auto,
            }),
            Self::ControlPlane => Some(Roles {
                control_plane: true,
                kubelet: Kubelet::Off,
            }),
            Self::None => None,
        }
    }
}

/// Sets up an [`ApiServer`].
///
/// ```
/// use serde_json::json;
/// use understudy_apiserver::{ApiServer, Controllers, Method};
///
/// let widgets = json!({
///     "apiVersion": "apiextensions.k8s.io/v1",
///     "kind": "CustomResourceDefinition",
///     "metadata": {"name": "widgets.example.com"},
///     "spec": {
///         "group": "example.com",
///         "scope": "Namespaced",
///         "names": {"kind": "Widget", "plural": "widgets"},
///         "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
///     },
/// });
/// let server = ApiServer::builder().seed(7).controllers(Controllers::None).crd(widgets).build()?;
/// assert_eq!(server.send(Method::GET, "/apis/example.com/v1/widgets", None)?["kind"], "WidgetList");
/// # Ok::<(), understudy_apiserver::Status>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    seed: u64,
    clock: Option<Arc<dyn Clock>>,
    controllers: Controllers,
    time_zone: Option<String>,
    objects: Vec<Arc<Value>>,
    settings: Settings,
    tokens: Tokens,
    services: ServiceMap,
    network: Option<Arc<dyn WebhookNetwork>>,
}

/// All that a template depends on.
#[derive(PartialEq, Eq)]
struct TemplateKey {
    /// The time at which the cluster starts. `None` on the system's clock, where a template made
    /// earlier will do.
    second: Option<i64>,
    controllers: Controllers,
    service_range: Cidr,
    identity: u64,
    objects: Vec<Arc<Value>>,
}

impl Builder {
    /// The seed of uids and generated names; 0 unless set.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The source of time; the system's unless set.
    pub fn clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Some(Arc::new(clock)),
            ..self
        }
    }

    /// Which controllers run. They act before the request that gives them work is answered.
    pub fn controllers(self, controllers: Controllers) -> Self {
        Self {
            controllers,
            ..self
        }
    }

    /// The local zone of kube-controller-manager, such as `Asia/Kolkata`; UTC unless set. A CronJob
    /// without a `timeZone` runs in it.
    pub fn time_zone(mut self, name: &str) -> Self {
        self.time_zone = Some(name.to_owned());
        self
    }

    /// Installs a CustomResourceDefinition.
    pub fn crd(self, definition: impl Into<Arc<Value>>) -> Self {
        self.object(definition)
    }

    /// Starts the cluster with an object, as [`ApiServer::load`] stores it. Objects and definitions
    /// are stored in the order given, and once for all clusters that start alike, so their uids do
    /// not depend on the seed.
    pub fn object(mut self, object: impl Into<Arc<Value>>) -> Self {
        self.objects.push(object.into());
        self
    }

    /// Accepts a bearer token as `user`.
    pub fn token(mut self, token: &str, user: User) -> Self {
        self.tokens.insert(token.into(), user);
        self
    }

    /// Calls the webhooks that name this Service at `address`, which must be on loopback.
    pub fn webhook_service(mut self, namespace: &str, name: &str, address: SocketAddr) -> Self {
        self.services
            .insert((namespace.into(), name.into()), address);
        self
    }

    /// Reaches Services through `network`, in place of the addresses of
    /// [`webhook_service`](Self::webhook_service), and shows it every call of a webhook.
    #[cfg(feature = "internal")]
    #[doc(hidden)]
    pub fn webhook_network(mut self, network: Arc<dyn WebhookNetwork>) -> Self {
        self.network = Some(network);
        self
    }

    /// Changes what a real server's flags would.
    #[cfg(feature = "internal")]
    #[doc(hidden)]
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Starts the server with the objects that [`ApiServer::save`] gave, and no others.
    #[cfg(feature = "internal")]
    #[doc(hidden)]
    pub fn restore(self, saved: &str) -> Result<ApiServer> {
        let cluster = Cluster::new(
            State::default(),
            self.clock.unwrap_or_else(|| Arc::new(clock::system_time)),
            Random::new(self.seed),
            self.settings,
            self.tokens,
            self.network.unwrap_or_else(|| Arc::new(self.services)),
        );
        super::saved::restore(&cluster, saved)?;
        let driver = self.controllers.roles().map(|roles| {
            Arc::new(cluster.change(|state, _| ControllerLoop::new(roles, &mut state.store)))
        });
        let server = ApiServer { cluster, driver };
        server.tick();
        Ok(server)
    }

    /// Starts the server. Fails if a definition or an object is refused, or the time zone is unknown.
    pub fn build(self) -> Result<ApiServer> {
        let now = self
            .clock
            .as_ref()
            .map_or_else(clock::system_time, |clock| clock.now());
        let second = self.clock.is_some().then(|| now.as_second());
        let template = template(
            TemplateKey {
                second,
                controllers: self.controllers,
                service_range: self.settings.service_range,
                identity: self.settings.identity,
                objects: self.objects,
            },
            now,
        )?;
        let mut state = template.cluster.state().fork();
        let driver = template
            .driver
            .as_ref()
            .map(|driver| Arc::new(driver.fork(&mut state.store)));
        let clock = self.clock.unwrap_or_else(|| Arc::new(clock::system_time));
        let random = template.cluster.shared.random.fork(self.seed);
        let network = self.network.unwrap_or_else(|| Arc::new(self.services));
        let server = ApiServer {
            cluster: Cluster::new(state, clock, random, self.settings, self.tokens, network),
            driver,
        };
        if let Some(name) = &self.time_zone {
            let unknown = || Status::bad_request(format!("unknown time zone {name:?}"));
            server.set_time_zone(time::zone(name).ok_or_else(unknown)?);
        }
        Ok(server)
    }
}

fn template(key: TemplateKey, now: Timestamp) -> Result<ApiServer> {
    if let Some((_, template)) = TEMPLATES.lock().iter().find(|(known, _)| *known == key) {
        return Ok(template.clone());
    }
    let mut state = State::bootstrapped(now, key.service_range, key.identity);
    let driver = key
        .controllers
        .roles()
        .map(|roles| Arc::new(ControllerLoop::new(roles, &mut state.store)));
    let cluster = Cluster::new(
        state,
        Arc::new(move || now),
        Random::new(key.identity),
        Settings {
            service_range: key.service_range,
            ..Settings::default()
        },
        Tokens::new(),
        Arc::new(ServiceMap::new()),
    );
    let template = ApiServer { cluster, driver };
    template.tick();
    for object in &key.objects {
        template.load(object)?;
    }
    template.tick();
    let mut templates = TEMPLATES.lock();
    templates.truncate(TEMPLATES_KEPT - 1);
    templates.push_front((key, template.clone()));
    Ok(template)
}
