//! The loop of one run: it lets the operator work, serves its requests one at a time, relays watch
//! events, lets time pass, and keeps the history.
//!
//! The engine knows no step and no plan. Those reach it in two ways: they call its methods, and
//! they register an [`Interceptor`], which is asked about each request and told of each change.

mod answer;
mod authorities;
mod containers;
mod disruptions;
mod documents;
mod event_loop;
mod history;
mod hot_loop;
mod interceptor;
mod leadership;
mod life;
mod losses;
mod objects;
mod outbox;
mod pod;
mod queue;
pub(crate) mod relay;
mod serve;
mod timeline;
mod trace;
mod tracked;
mod watch_body;
mod watches;
mod webhooks;

use std::{collections::BTreeMap, rc::Rc, sync::Arc, time::Duration};

pub(crate) use self::{
    disruptions::LAG,
    event_loop::never_pauses,
    hot_loop::HotLoopDetector,
    interceptor::{Decision, HoldId, Interceptor},
    objects::Written,
    tracked::{is_implicit, path_of},
};
use self::{
    history::History, leadership::Leadership, life::Lives, outbox::Outbox, queue::Queue,
    tracked::TrackedCluster, watches::Watches,
};
use crate::{
    cluster::{Cluster, Fake, Needs, Refusal, webhooks::Webhooks},
    install::Pod,
    job::Job,
    model::{
        Location,
        outcome::{Failure, FailureKind, Verdict},
    },
    operator::driver::{Drivers, Timing, Watchdog},
    scenario::Scenario,
    services::Services,
    system::{WakeUp, panics::Catcher},
};

/// The result of a part of a run. The error is the verdict with which the run ends early.
pub(crate) type Flow<T = ()> = Result<T, Verdict>;

/// Where the engine's caller is in its scenario. The engine only copies it into the history and
/// into failures.
#[derive(Clone, Copy)]
pub(crate) struct Position<'a> {
    pub step: Option<usize>,
    pub at: &'a Location,
}

/// The clusters, the services and the operator of one run.
pub(crate) struct Engine<'a> {
    pub job: &'a Job,
    pub scenario: &'a Scenario,
    pub timing: Timing,
    pub position: Position<'a>,
    pub driver: Drivers,
    pub wake_up: WakeUp,
    watchdog: Arc<Watchdog>,
    /// The driver's time when the clusters were ready.
    origin: Duration,
    /// The time since `origin`, as of the engine's last look at the clock.
    pub now: Duration,
    /// The scenario's own cluster, then its further ones.
    pub clusters: Vec<TrackedCluster>,
    pub services: Services,
    pub lives: Lives,
    leadership: Leadership,
    /// The pod of each replica of a command that has manifests.
    pods: Vec<Pod>,
    webhooks: Arc<Webhooks>,
    /// For each webhook that was called while the operator was up, why its first call failed, or
    /// `None` once one was answered.
    webhook_faults: BTreeMap<String, Option<String>>,
    /// Whether a Secret has changed since authorities were last injected.
    has_new_secrets: bool,
    pub queue: Queue,
    pub watches: Watches,
    /// The logs that the operator follows.
    followers: Vec<containers::Follower>,
    outbox: Outbox,
    pub history: History,
    /// The interceptors, in the order in which they are asked.
    interceptors: Rc<[Rc<dyn Interceptor>]>,
}

impl<'a> Engine<'a> {
    /// Makes the clusters and services of a job. The operator does not start yet.
    pub fn open(job: &'a Job, watchdog: Arc<Watchdog>, panics: &Catcher) -> Flow<Self> {
        let scenario = &*job.scenario;
        let services =
            Services::start(&job.wiring.catalogue, scenario).map_err(Verdict::Refused)?;
        let wake_up = WakeUp::default();
        let mut driver = job
            .driver()
            .and_then(|kind| {
                let (replicas, program) = (scenario.replicas, &job.wiring.program);
                Drivers::open(kind, replicas, program, &wake_up, &watchdog, panics)
            })
            .map_err(|why| {
                let message = format!("the run cannot have virtual time: {why}");
                let failure = Failure::new(FailureKind::Setup, &scenario.at, message);
                Verdict::Refused(failure.with_help("`--time real` runs it on the system's clock"))
            })?;
        let installation = &job.wiring.installation;
        let ports = driver.open_ports(installation.is_some());
        let webhooks = Arc::new(Webhooks::new(ports, installation.clone(), wake_up.clone()));
        let open = |index| {
            let cluster = open_cluster(job, index, &driver, &wake_up, &webhooks)?;
            Ok(TrackedCluster::new(
                cluster,
                installation.clone().filter(|_| index == 0),
            ))
        };
        let clusters = (0..=scenario.clusters.len())
            .map(open)
            .collect::<Flow<_>>()?;
        let mut engine = Self {
            job,
            scenario,
            timing: job.timing(),
            position: Position {
                step: None,
                at: &scenario.at,
            },
            lives: Lives::new(scenario, &services.names(), driver.of(0)),
            origin: driver.elapsed(),
            driver,
            wake_up,
            watchdog,
            now: Duration::ZERO,
            clusters,
            services,
            queue: Queue::new(job.options.seed),
            watches: Watches::default(),
            followers: Vec::new(),
            outbox: Outbox::new(job.timing().delivers_singly),
            history: History::new(&job.scenario),
            interceptors: Rc::new([]),
            leadership: Leadership::default(),
            pods: Vec::new(),
            webhooks,
            webhook_faults: BTreeMap::new(),
            has_new_secrets: false,
        };
        engine.open_pods()?;
        Ok(engine)
    }

    /// Registers an interceptor, which is asked before those that were registered earlier.
    pub fn intercept(&mut self, interceptor: Rc<dyn Interceptor>) {
        self.interceptors = [interceptor]
            .into_iter()
            .chain(self.interceptors.iter().cloned())
            .collect();
    }

    /// A failure at the present position.
    pub fn failure(&self, kind: FailureKind, message: impl Into<String>) -> Box<Failure> {
        Failure::new(kind, self.position.at, message)
    }

    /// The name of the cluster with this index. It is empty for the scenario's own.
    pub fn cluster_name(&self, cluster: usize) -> &'a str {
        cluster
            .checked_sub(1)
            .map_or("", |index| &self.scenario.clusters[index])
    }

    /// The index of the cluster with this name. `None` is the scenario's own.
    pub fn cluster_index(&self, name: Option<&str>) -> usize {
        self.scenario
            .clusters
            .iter()
            .position(|known| Some(known.as_str()) == name)
            .map_or(0, |index| index + 1)
    }
}

impl Drop for Engine<'_> {
    /// Kills the operator before its clusters are dropped.
    fn drop(&mut self) {
        self.kill_operator();
    }
}

fn open_cluster(
    job: &Job,
    index: usize,
    driver: &Drivers,
    wake_up: &WakeUp,
    webhooks: &Arc<Webhooks>,
) -> Flow<Box<dyn Cluster>> {
    let needs = Needs {
        scenario: &job.scenario,
        crds: &job.wiring.catalogue.crds,
        // The operator reaches a further cluster with the rights of that cluster's kubeconfig.
        role: if index == 0 { &job.wiring.role } else { &[] },
        index,
        seed: job.options.seed.wrapping_add((index as u64) << 32),
        clock: driver.wall(),
        tick: job.timing().cluster_tick,
        wake_up: wake_up.clone(),
        installation: job.wiring.installation.as_deref().filter(|_| index == 0),
        webhooks: Some(webhooks.clone()),
    };
    let opened = match &job.options.cluster {
        Some(provider) => provider.open(&needs),
        None => Fake::open(
            &needs,
            &job.wiring.preloaded,
            job.histories.get(index).copied(),
        )
        .map(|fake| Box::new(fake) as _)
        .map_err(Refusal::Unusable),
    };
    opened.map_err(|refusal| match refusal {
        Refusal::Skip(reason) => Verdict::Skipped(reason),
        Refusal::Unusable(why) => {
            Verdict::Refused(Failure::new(FailureKind::Setup, &job.scenario.at, why))
        }
    })
}
