//! Scenarios on a real cluster.
//!
//! A run gets something shaped like the fake: a cluster that starts empty, has its CRDs and the
//! operator's role, and reports its commits in order. Underneath, it shares the real one with other
//! runs and perhaps with other people.

mod clean_up;
mod collection;
mod connection;
mod created;
mod install;
mod locks;
mod mirror;
mod names;
mod pending_work;
mod policy;
mod session;
mod tenant;
mod view;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use kube::config::Kubeconfig;
use parking_lot::Mutex;
use serde_json::Value;
use understudy_apiserver::internal::controllers::{self, Controllers, Roles, STAND_IN_LABEL};

use self::{
    clean_up::CleanUp,
    collection::Collection,
    connection::Connection,
    created::CreatedObjects,
    install::{CRDS, Installed},
    locks::{NameLocks, Wants},
    mirror::Mirror,
    names::Names,
    policy::Policy,
    session::{Manager, Session},
    tenant::{Tenant, lock_name},
    view::View,
};
use super::{Cluster, Needs, Provider, Refusal, scripted};
use crate::{
    model::json::{items, meta},
    scenario::{Action, Kubelet, Manifest, Scenario},
    system::{
        io::{Task, unique_name},
        undo::{INTERRUPTED, Undo},
    },
};

pub(super) struct RealCluster {
    /// The prefix of every name that this process makes.
    suite: String,
    runs: AtomicU64,
    shared: bool,
    capabilities: Capabilities,
    created: Arc<CreatedObjects>,
    mirror: Arc<Mirror>,
    locks: Arc<NameLocks>,
    installed: Mutex<Installed>,
    clean_up: Arc<CleanUp>,
    // Dropped in this order: the Lease is renewed until the clean-up is over.
    _undo: Undo,
    _lease: Task,
}

/// What the cluster does by itself.
#[derive(Clone, Copy)]
struct Capabilities {
    has_manager: bool,
    has_kubelet: bool,
    makes_accounts: bool,
    /// Whether a scheduler and a node controller run, as in a whole control plane and not in a bare one.
    has_node_managers: bool,
}

impl Capabilities {
    fn of(created: &CreatedObjects, suite: &str) -> Result<Self, String> {
        let nodes = created
            .connection
            .get("/api/v1/nodes")
            .map_err(|status| status.message)?;
        let runs_pods = |node: &Value| {
            let status = &node["status"];
            let ready = items(&status["conditions"])
                .iter()
                .any(|it| it["type"] == "Ready" && it["status"] == "True");
            ready
                && node["metadata"]["labels"][STAND_IN_LABEL].is_null()
                && status["nodeInfo"]["kubeletVersion"]
                    .as_str()
                    .is_some_and(|version| !version.is_empty())
        };
        let makes_accounts = created
            .connection
            .find("/api/v1/namespaces/default/serviceaccounts/default");
        let makes_accounts = makes_accounts.map_err(|status| status.message)?.is_some();
        let lease = created
            .connection
            .find(&locks::LEASES.path("kube-system", "kube-controller-manager"));
        let elects_manager = lease.map_err(|status| status.message)?.is_some();
        let has_kubelet = items(&nodes["items"]).iter().any(runs_pods);
        Ok(Self {
            has_manager: makes_accounts || install::has_manager(created, suite)?,
            has_kubelet,
            has_node_managers: has_kubelet || elects_manager,
            makes_accounts,
        })
    }
}

impl RealCluster {
    /// Connects to a cluster, and waits for its Lease. With `disposal`, the cluster is thrown away
    /// instead of cleaned up.
    pub fn connect(
        kubeconfig: Kubeconfig,
        shared: bool,
        disposal: Option<Undo>,
    ) -> Result<Self, String> {
        let connection = Connection::open(kubeconfig)?;
        connection
            .get("/version")
            .map_err(|status| status.message)?;
        let suite = unique_name();
        let created = Arc::new(CreatedObjects::new(connection.clone()));
        let clean_up = Arc::new(CleanUp::new(connection.clone()));
        let undo = Undo::new({
            let created = created.clone();
            let clean_up = clean_up.clone();
            move || match disposal {
                Some(_) => clean_up.write_off(&created),
                None => clean_up.after_suite(&created),
            }
        })?;
        let lease = locks::take_the_cluster(&created, &suite)?;
        let capabilities = Capabilities::of(&created, &suite)?;
        let mirror = Arc::new(Mirror::new(connection));
        for collection in collection::workloads()
            .into_iter()
            .chain([Collection::core("namespaces")])
        {
            if !mirror.follow(&collection)? {
                return Err(format!("{} cannot be listed", collection.plural));
            }
        }
        let runs = AtomicU64::new(1);
        let locks = Arc::default();
        let installed = Mutex::new(Installed::new());
        Ok(Self {
            suite,
            runs,
            shared,
            capabilities,
            created,
            mirror,
            locks,
            installed,
            clean_up,
            _undo: undo,
            _lease: lease,
        })
    }

    fn names(&self, prefix: String, scenario: &Scenario) -> Result<Names, String> {
        if scenario.kubelet != Kubelet::Real {
            return Ok(Names::new(prefix, None));
        }
        let namespaces = self
            .created
            .connection
            .get("/api/v1/namespaces")
            .map_err(|status| status.message)?;
        let taken: BTreeSet<_> = items(&namespaces["items"])
            .iter()
            .map(|it| meta(it, "name").to_owned())
            .collect();
        Ok(Names::new(prefix, Some(taken)))
    }

    fn prepare(&self, needs: &Needs<'_>) -> Result<Session, String> {
        let scenario = needs.scenario;
        let Capabilities {
            has_manager,
            has_node_managers,
            makes_accounts,
            ..
        } = self.capabilities;
        let prefix = format!("{}{}-", self.suite, self.runs.fetch_add(1, Relaxed));
        let crds = needs
            .crds
            .iter()
            .chain(scenario.crds.iter().map(|crd| &crd.value));
        let crds: Vec<_> = crds
            .map(|crd| (meta(crd, "name"), crd))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect();
        let turn = self
            .locks
            .take(wants(scenario, &crds, &prefix), Duration::MAX)
            .ok_or(INTERRUPTED)?;
        let (operator, discovered) = {
            let mut installed = self.installed.lock();
            installed.crds(
                &self.created,
                &self.mirror,
                &self.clean_up,
                &crds,
                self.shared,
            )?;
            (
                installed.user(&self.created, &self.suite, needs.role)?,
                installed.discovered,
            )
        };

        let tenant = Arc::new(Tenant {
            names: self.names(prefix, scenario)?,
            created: CreatedObjects::new(self.created.connection.clone()),
            touched: Mutex::default(),
            held: Mutex::new(vec![turn]),
            locks: self.locks.clone(),
            makes_accounts,
        });
        let undo = Undo::new({
            let tenant = tenant.clone();
            let clean_up = self.clean_up.clone();
            move || clean_up.after_run(&tenant, has_manager)
        })?;
        let owner = tenant.clone();
        let inbox = self.mirror.subscribe(needs.wake_up.clone(), move |it| {
            it.is_empty() || owner.owns_namespace(it)
        });
        let mut view = View::new(tenant.clone(), self.mirror.clone(), inbox);
        tenant.provide("default")?;
        view.await_present_state(&Collection::core("namespaces"), "", "default")?;

        let kubelet = match scenario.kubelet {
            Kubelet::Auto => Some(controllers::Kubelet::Auto),
            Kubelet::Manual => Some(controllers::Kubelet::Manual),
            Kubelet::Real => None,
        };
        let has_node_managers = has_node_managers && kubelet.is_some();
        Ok(Session {
            view,
            operator,
            controllers: kubelet.map(|kubelet| {
                let mut controllers = Controllers::new(Roles {
                    control_plane: !has_manager,
                    kubelet,
                });
                let mut setup = scripted::setup(scenario);
                setup.has_real_scheduler = has_node_managers;
                controllers.configure(kubelet, setup);
                controllers
            }),
            manager: has_manager.then(|| Manager::new(discovered)),
            heartbeats: has_node_managers.then(BTreeMap::new),
            _node_policy: has_node_managers
                .then(|| Policy::hold_node_managers(&tenant))
                .transpose()?,
            setting_up: (has_manager && races_manager(scenario))
                .then(|| Policy::hold_controllers(&tenant))
                .transpose()?,
            _undo: undo,
        })
    }
}

impl Provider for RealCluster {
    fn open(&self, needs: &Needs<'_>) -> Result<Box<dyn Cluster>, Refusal> {
        if !needs.scenario.clusters.is_empty() {
            return Err(Refusal::Skip("it needs a second cluster".into()));
        }
        if needs.scenario.kubelet == Kubelet::Real && !self.capabilities.has_kubelet {
            return Err(Refusal::Skip(
                "it needs a real kubelet, and the cluster has none".into(),
            ));
        }
        Ok(Box::new(self.prepare(needs).map_err(Refusal::Unusable)?))
    }
}

/// Whether the scenario gives both a workload and what kube-controller-manager would hurry to make
/// for it.
fn races_manager(scenario: &Scenario) -> bool {
    let given = |plurals: &[&str]| {
        scenario
            .given
            .iter()
            .any(|it| plurals.contains(&it.manifest.kind.plural.as_str()))
    };
    given(&[
        "statefulsets",
        "deployments",
        "replicasets",
        "daemonsets",
        "jobs",
    ]) && given(&[
        "pods",
        "persistentvolumeclaims",
        "replicasets",
        "controllerrevisions",
    ])
}

/// The cluster-wide things that a run needs. `own` is a form that no other run wants.
fn wants(scenario: &Scenario, crds: &[&Value], own: &str) -> Wants {
    let applied = scenario.actions().flat_map(|action| match action {
        Action::Apply(manifests) => manifests.as_slice(),
        _ => &[],
    });
    let manifests = scenario
        .given
        .iter()
        .map(|given| &given.manifest)
        .chain(applied);
    let mut wants = Wants::new();
    let mut alone = scenario.kubelet == Kubelet::Real;
    wants.extend(
        crds.iter()
            .map(|crd| (lock_name(&CRDS, meta(crd, "name")), crd["spec"].to_string())),
    );
    for manifest in manifests.filter(|manifest| !manifest.kind.namespaced) {
        let collection = Collection::new(&manifest.kind.api_version(), &manifest.kind.plural);
        if !collection.is_core("namespaces") && !collection.is_core("nodes") {
            wants.insert(
                lock_name(&collection, meta(&manifest.object, "name")),
                own.to_owned(),
            );
        }
        alone |= affects_everyone(manifest);
    }
    wants.insert(
        "the cluster".into(),
        if alone { own } else { "shared" }.to_owned(),
    );
    wants
}

fn affects_everyone(manifest: &Manifest) -> bool {
    let mut annotations = manifest.object["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten();
    manifest.kind.group == "admissionregistration.k8s.io"
        || manifest.object["globalDefault"] == true
        || annotations.any(|(name, value)| name.ends_with("/is-default-class") && value == "true")
}
