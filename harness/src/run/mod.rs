//! One run of one scenario.
//!
//! [`Run`] holds the whole state. Its methods are grouped by job: `settle` is the main loop, `serve` and `answer`
//! deal with the operator, `steps` and `expect` play the scenario, and `explore` adds a plan's faults.

mod answer;
mod call;
mod cel;
mod expect;
mod history;
mod ignored;
mod invariants;
mod manifests;
mod matching;
mod namespaces;
mod pause;
mod polls;
mod reads;
mod report;
mod rules;
mod serve;
mod settle;
mod site;
mod steps;
mod thread;
mod trace;
mod traffic;
mod watches;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde_json::Value;
use understudy_cel::Val;

pub(crate) use self::{
    history::{Exchange, History},
    site::{Site, is_unasked, path_of},
    thread::execute,
};
use self::{invariants::Invariant, traffic::Traffic, watches::Watches};
use crate::{
    Harness, Random, World,
    explore::Probe,
    gate::{Bell, Gate},
    logs::Logs,
    options::Options,
    outcome::{Actor, EntryKind, Failure, FailureKind, Outcome, Verdict},
    panics::Catcher,
    real,
    rig::{Cluster, Driver, Needs, Operator, Refusal},
    scenario::{Action, Kubelet, Location, Scenario},
    services::Services,
    simulated::{Fake, Past, Pulse, Simulation},
};

/// The error is why a run ends early.
pub(crate) type Flow<T = ()> = Result<T, Verdict>;

impl From<Box<Failure>> for Verdict {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}

/// What to run.
#[derive(Clone)]
pub(crate) struct Job {
    pub harness: Harness,
    pub scenario: Arc<Scenario>,
    pub options: Options,
    /// One for each cluster, if runs of this job may reuse what the fake did in earlier ones.
    pub origins: Vec<Past>,
}

impl Job {
    /// Whether the run is a function of its scenario and its seed.
    pub fn is_virtual(&self) -> bool {
        self.options.cluster.is_none()
            && !self.harness.real_time
            && !matches!(self.harness.operator, Operator::Command(_))
    }

    /// Why the scenario cannot run here, if it cannot. A scenario is skipped before it starts, or not at all.
    fn obstacle(&self) -> Option<String> {
        let (scenario, limit) = (&self.scenario, self.options.wait_limit);
        let waits = scenario.steps.iter().filter_map(|step| match &step.action {
            Action::Advance(duration) => Some(*duration),
            Action::Expect(expect) => expect.lasting,
            _ => None,
        });
        let wait = waits.fold(Duration::ZERO, Duration::saturating_add);
        if scenario.kubelet == Kubelet::Real && self.options.cluster.is_none() {
            Some("it needs a real kubelet".to_owned())
        } else if self.options.cluster.is_some() && !scenario.clusters.is_empty() {
            Some("it needs a second cluster".to_owned())
        } else if matches!(self.harness.operator, Operator::Command(_))
            && scenario.steps.iter().any(|step| matches!(step.action, Action::Call(_)))
        {
            Some("`call` needs an operator in process".to_owned())
        } else if !self.is_virtual() && wait > limit {
            Some(format!("it waits {wait:?} on real time, and the limit is {limit:?}"))
        } else {
            None
        }
    }
}

pub(crate) struct Run<'a> {
    pub job: &'a Job,
    pub scenario: &'a Scenario,
    driver: Box<dyn Driver>,
    bell: Bell,
    pulse: Arc<Pulse>,
    /// The driver's time when the clusters were ready.
    origin: Duration,
    /// Since `origin`, as of the runner's last look at the clock.
    pub now: Duration,
    /// The index of the running step.
    pub step: Option<usize>,
    /// Rises with every change to an object or a stand-in.
    pub version: u64,
    /// How many of those were part of leader election.
    renewals: u64,
    /// The scenario's own cluster, then its further ones.
    pub sites: Vec<Site>,
    /// What `kubeconfig(NAME)` names as the server, for each further cluster.
    server_urls: Vec<String>,
    pub services: Services,
    life: Option<World>,
    lives: u64,
    settings: Arc<Value>,
    logs: Logs,
    pub traffic: Traffic,
    pub watches: Watches,
    /// What `remember` steps kept.
    variables: BTreeMap<String, Val>,
    invariants: Vec<Invariant>,
    pub history: History,
    /// Present while exploring.
    pub probe: Option<Probe>,
    /// Filled as the run goes.
    outcome: Outcome,
}

impl<'a> Run<'a> {
    fn open(job: &'a Job, pulse: Arc<Pulse>, panics: Catcher) -> Flow<Self> {
        let Job { harness, scenario, options, .. } = job;
        if let Some(reason) = job.obstacle() {
            return Err(Verdict::Skipped(reason));
        }
        let services = Services::start(harness, scenario).map_err(Verdict::Refused)?;
        let bell = Bell::default();
        let simulation = |launch| Box::new(Simulation::new(launch, bell.clone(), pulse.clone(), panics));
        let mut driver: Box<dyn Driver> = match &harness.operator {
            _ if !job.is_virtual() => real::driver(&harness.operator, bell.clone(), options.wait_limit),
            Operator::InProcess(launch) => simulation(Some(launch.clone())),
            _ => simulation(None),
        };
        let sites = (0..=scenario.clusters.len()).map(|index| open_cluster(job, index, &*driver, &bell).map(Site::new));
        Ok(Self {
            job,
            scenario,
            sites: sites.collect::<Flow<_>>()?,
            server_urls: scenario.clusters.iter().map(|name| driver.server_url(name)).collect(),
            origin: driver.elapsed(),
            logs: Logs::new(driver.wall()),
            driver,
            bell,
            pulse,
            now: Duration::ZERO,
            step: None,
            version: 0,
            renewals: 0,
            services,
            life: None,
            lives: 0,
            settings: Arc::new(scenario.settings.clone()),
            traffic: Traffic::new(scenario, options.seed),
            watches: Watches::default(),
            variables: BTreeMap::new(),
            invariants: Vec::new(),
            history: History::new(scenario),
            probe: None,
            outcome: Verdict::Passed.into(),
        })
    }

    fn play(&mut self) -> Flow<Verdict> {
        let _logs = self.logs.capture();
        self.load_given()?;
        self.adopt_invariants();
        if !self.scenario.given.is_empty() {
            self.check_invariants(|| "with the `given` objects".to_owned())?;
        }
        self.start_operator()?;
        self.settle()?;
        self.pause_after(0);
        for (index, step) in self.scenario.steps.iter().enumerate() {
            self.prepare_for_step(index)?;
            self.step = Some(index);
            if self.ends_to_find_fate(step)? {
                return Ok(Verdict::Passed);
            }
            self.note(Actor::Scenario, EntryKind::Step, &step.title);
            self.run_step(step).or_else(|verdict| self.reconsider(step, verdict))?;
            self.pause_after(index + 1);
        }
        if self.probe.is_some() {
            return self.conclude_exploring();
        }
        self.step = None;
        self.check_invariants(|| "at the end".to_owned())?;
        self.traffic.check_all_fired()?;
        self.check_namespaces()?;
        self.services.check_calls()?;
        self.snapshot(None);
        Ok(self.outcome.verdict.clone())
    }

    fn start_operator(&mut self) -> Flow {
        self.lives += 1;
        let seed = self.job.options.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(self.lives);
        // The backoff of kube's watcher draws its jitter from this thread's generator.
        fastrand::seed(seed);
        let world = World {
            gate: Gate::new(self.bell.clone()),
            namespace: self.scenario.namespace.clone(),
            settings: self.settings.clone(),
            clock: self.driver.wall(),
            random: Random::with_seed(!seed),
            clusters: self.scenario.clusters.as_slice().into(),
            services: self.services.names(),
            endpoints: Arc::default(),
            logs: self.logs.clone(),
        };
        self.life = Some(world.clone());
        if !matches!(self.job.harness.operator, Operator::None) {
            self.note(Actor::Operator, EntryKind::Life, "the operator starts");
        }
        let started = self.driver.start(world);
        started.map_err(|why| Verdict::Refused(self.failure(FailureKind::Setup, format!("the operator {why}"))))
    }

    fn stop_operator(&mut self, by_plan: bool) {
        let Some(world) = self.life.take() else { return };
        self.driver.kill();
        world.gate.close();
        world.endpoints.lock().clear();
        self.traffic.forget_operator(by_plan);
        self.watches.open.clear();
    }

    /// Where the run is: at its step, or else at the top of the scenario.
    pub fn place(&self) -> &'a Location {
        self.step.map_or(&self.scenario.at, |index| &self.scenario.steps[index].at)
    }

    pub fn failure(&self, kind: FailureKind, message: impl Into<String>) -> Box<Failure> {
        Failure::new(kind, self.place(), message)
    }

    /// Empty for the scenario's own cluster.
    fn site_name(&self, site: usize) -> &'a str {
        site.checked_sub(1).map_or("", |index| &self.scenario.clusters[index])
    }

    /// The index among `sites` of a step's `in`.
    fn site_index(&self, cluster: Option<&str>) -> usize {
        self.scenario.clusters.iter().position(|name| Some(name.as_str()) == cluster).map_or(0, |index| index + 1)
    }
}

impl Drop for Run<'_> {
    /// The operator goes before its clusters do.
    fn drop(&mut self) {
        self.stop_operator(false);
    }
}

fn open_cluster(job: &Job, index: usize, driver: &dyn Driver, bell: &Bell) -> Flow<Box<dyn Cluster>> {
    let needs = Needs {
        scenario: &job.scenario,
        crds: &job.harness.crds,
        // The operator reaches a further cluster with the rights of that cluster's kubeconfig.
        role: if index == 0 { &job.harness.role } else { &[] },
        seed: job.options.seed.wrapping_add((index as u64) << 32),
        clock: driver.wall(),
        is_virtual: job.is_virtual(),
        bell: bell.clone(),
    };
    let opened = match &job.options.cluster {
        Some(provider) => provider.open(&needs),
        None => Fake::open(&needs, &job.harness.preloaded, job.origins.get(index).copied())
            .map(|fake| Box::new(fake) as _)
            .map_err(Refusal::Unusable),
    };
    opened.map_err(|refusal| match refusal {
        Refusal::Skip(reason) => Verdict::Skipped(reason),
        Refusal::Unusable(why) => Verdict::Refused(Failure::new(FailureKind::Setup, &job.scenario.at, why)),
    })
}
