//! The state of one cluster: its store, the resources that it serves, its clock and its secrets.

mod bootstrap;
mod converted;
mod deadline;
pub(crate) mod registry;
pub(crate) mod webhooks;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, ReentrantMutex, RwLock, RwLockReadGuard};

use self::converted::Converted;
pub(crate) use self::deadline::Deadline;
use self::registry::Registry;
use self::webhooks::WebhookNetwork;
use crate::meta::cidr::Cidr;
use crate::meta::clock::Clock;
use crate::meta::random::Random;
use crate::meta::settings::Settings;
use crate::meta::status::Qualified;
use crate::meta::user::User;
use crate::meta::version::split_api_version;
use crate::store::resource::Resource;
use crate::store::{Object, Store};

/// The user of each fixed bearer token.
pub(crate) type Tokens = BTreeMap<String, User>;

/// A handle of a cluster. Clones are cheap and share its state.
#[derive(Clone)]
pub(crate) struct Cluster {
    pub shared: Arc<Shared>,
    /// Who sends the requests that bring no token.
    pub user: User,
    /// The revision that reads see, if it is not the latest.
    pub as_of: Option<u64>,
    /// For how long each commit blocks its thread first.
    pub commit_delay: Option<Duration>,
    /// When the request that this handle serves has to end.
    pub deadline: Option<Arc<Deadline>>,
}

/// What all the handles of a cluster share.
pub(crate) struct Shared {
    state: RwLock<State>,
    pub clock: Arc<dyn Clock>,
    pub random: Random,
    pub settings: Settings,
    pub tokens: RwLock<Tokens>,
    /// Part of the key that signs service account tokens, once the server is open to other
    /// processes.
    pub secret: OnceLock<String>,
    pub webhooks: Arc<dyn WebhookNetwork>,
    /// How often a webhook has been called.
    pub webhook_calls: AtomicU64,
    pub converted: Converted,
    /// The lock that a kind which allocates holds from allocation to commit.
    pub allocating: ReentrantMutex<()>,
    /// The lock that is held while the registry is brought in line with the stored definitions.
    pub defining: Mutex<()>,
}

/// The part of a cluster that requests change.
#[derive(Default)]
pub(crate) struct State {
    pub store: Store,
    pub registry: Registry,
}

impl State {
    /// The state of a new cluster, with the objects that an API server makes for itself.
    pub fn bootstrapped(now: Timestamp, service_range: Cidr, seed: u64) -> Self {
        let mut state = Self::default();
        bootstrap::fill(&mut state, now, service_range, seed);
        state
    }

    /// A state with the same content, and nobody watching.
    pub fn fork(&self) -> Self {
        Self {
            store: self.store.fork(),
            registry: self.registry.clone(),
        }
    }
}

impl Cluster {
    /// The administrator's handle of a new cluster.
    pub fn new(
        state: State,
        clock: Arc<dyn Clock>,
        random: Random,
        settings: Settings,
        tokens: Tokens,
        webhooks: Arc<dyn WebhookNetwork>,
    ) -> Self {
        let shared = Shared {
            state: RwLock::new(state),
            clock,
            random,
            settings,
            tokens: RwLock::new(tokens),
            secret: OnceLock::new(),
            webhooks,
            webhook_calls: AtomicU64::new(0),
            converted: Converted::default(),
            allocating: ReentrantMutex::new(()),
            defining: Mutex::new(()),
        };
        Self {
            shared: Arc::new(shared),
            user: User::admin(),
            as_of: None,
            commit_delay: None,
            deadline: None,
        }
    }

    pub fn as_user(&self, user: User) -> Self {
        Self {
            user,
            ..self.clone()
        }
    }

    /// A handle for work that may take this long, or any time.
    pub fn within(&self, allowed: Option<Duration>) -> Self {
        Self {
            deadline: allowed.map(|allowed| Arc::new(Deadline::after(allowed))),
            ..self.clone()
        }
    }

    pub fn is_late(&self) -> bool {
        self.deadline.as_deref().is_some_and(Deadline::has_passed)
    }

    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.shared.state.read()
    }

    /// Changes the state, and wakes the collected watchers once the lock is free for them.
    pub fn change<T>(&self, change: impl FnOnce(&mut State, &mut Vec<Waker>) -> T) -> T {
        let mut wakers = Vec::new();
        let result = change(&mut self.shared.state.write(), &mut wakers);
        wakers.into_iter().for_each(Waker::wake);
        result
    }

    /// The served resource whose objects have this `apiVersion` and `kind`.
    pub fn resource_of(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        let (group, version) = split_api_version(api_version);
        let state = self.state();
        let mut resources = state
            .registry
            .in_group(group)
            .map(|target| &target.resource);
        resources
            .find(|resource| resource.version == version && resource.kind == kind)
            .cloned()
    }

    /// A stored object. The namespace is empty for a cluster-scoped one.
    pub fn object(
        &self,
        resource: Qualified<'_>,
        namespace: &str,
        name: &str,
    ) -> Option<Arc<Object>> {
        self.state()
            .store
            .get(stored_as(resource), namespace, name)
            .cloned()
    }

    /// The stored objects of a resource, by namespace and name. An empty namespace means all.
    pub fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        self.state()
            .store
            .range(stored_as(resource), namespace)
            .cloned()
            .collect()
    }
}

/// The resource whose collection holds the objects of `resource`. The Events of both groups share
/// one.
fn stored_as(resource: Qualified<'_>) -> Qualified<'_> {
    if resource.group == "events.k8s.io" {
        Qualified::new("", resource.name)
    } else {
        resource
    }
}
