//! Starts and kills the operator.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use regex::Regex;
use serde_json::Value;

use super::{Engine, Flow};
use crate::{
    model::outcome::{Actor, EntryKind, FailureKind, Verdict},
    operator::{
        Random, World,
        driver::{Driver, Program},
        gate::Gate,
        logs::Logs,
        world,
    },
    scenario::{Mask, Scenario},
};

/// How long an operator may take to end after SIGTERM, as by default in a pod.
const GRACE_PERIOD: Duration = Duration::from_secs(30);
const EXIT_CHECK_PERIOD: Duration = Duration::from_millis(100);

/// The operator's present lives, and what lasts from one life to the next.
pub(crate) struct Lives {
    /// The world of each replica's present life, or `None` while that is stopped.
    pub(super) replicas: Vec<Option<World>>,
    /// The life whose request is being served.
    pub(super) sender: u64,
    /// When a life last began.
    pub(super) last_start: Duration,
    /// How many lives have begun.
    pub(super) count: u64,
    /// How many of those only admitted the `given` objects.
    pub(super) admitting: u64,
    /// Whether the present life has come to serve its webhooks, and since when that is waited for.
    pub(super) serves_webhooks: bool,
    pub(super) awaited_since: Option<Duration>,
    /// What the next life gets as its settings.
    pub settings: Arc<Value>,
    /// The command that the next life runs in place of the operator's own.
    pub command: Option<Arc<str>>,
    pub logs: Logs,
    /// The URL at which the operator reaches each further cluster.
    pub server_urls: Vec<String>,
    /// The URL at which the operator reaches each mock and stand-in.
    pub service_urls: BTreeMap<String, String>,
    /// Masks for those of them that differ from run to run.
    pub(super) address_masks: Vec<Mask>,
}

impl Lives {
    pub(super) fn new(scenario: &Scenario, services: &[String], driver: &mut dyn Driver) -> Self {
        let url = |name: &String| (name.clone(), driver.service_url(name));
        let service_urls: BTreeMap<_, _> = services.iter().map(url).collect();
        let mask = |(name, url): (&String, &String)| {
            let address = url.strip_prefix("http://")?;
            Some(Mask {
                pattern: Regex::new(&format!(r"{}\b", regex::escape(address))).ok()?,
                label: name.clone(),
            })
        };
        let drawn = service_urls
            .iter()
            .filter(|(name, url)| **url != world::service_url(name));
        Self {
            address_masks: drawn.filter_map(mask).collect(),
            service_urls,
            replicas: vec![None; scenario.replicas],
            sender: 0,
            last_start: Duration::ZERO,
            count: 0,
            admitting: 0,
            serves_webhooks: false,
            awaited_since: None,
            settings: Arc::new(scenario.settings.clone()),
            command: None,
            logs: Logs::new(driver.wall()),
            server_urls: scenario
                .clusters
                .iter()
                .map(|name| driver.server_url(name))
                .collect(),
        }
    }

    pub(super) fn worlds(&self) -> impl Iterator<Item = &World> {
        self.replicas.iter().flatten()
    }

    pub fn is_running(&self) -> bool {
        self.worlds().next().is_some()
    }

    /// Whether no replica has been started twice for its work.
    pub(super) fn are_the_first(&self) -> bool {
        self.count - self.admitting <= self.replicas.len() as u64
    }

    /// The replica that a life belongs to, unless it has ended.
    pub(super) fn replica_of(&self, life: u64) -> Option<usize> {
        let mut replicas = self.replicas.iter();
        replicas.position(|world| world.as_ref().is_some_and(|world| world.life == life))
    }
}

impl Engine<'_> {
    /// The world of the leader, or else of the first replica that runs.
    pub fn world(&self) -> Option<&World> {
        let worlds = self.lives.worlds();
        worlds.min_by_key(|world| !self.leadership.leads(world.life))
    }

    /// Whether the replicas reach the same cluster or service at different URLs.
    pub fn has_addresses_per_replica(&self) -> bool {
        self.scenario.replicas > 1 && matches!(self.job.wiring.program, Program::Command(_))
    }

    pub(super) fn note_life(&mut self, replica: usize, what: &str) {
        let text = match self.scenario.replicas {
            1 => format!("the operator {what}"),
            _ => format!("replica {} {what}", replica + 1),
        };
        self.note(Actor::Operator, EntryKind::Life, text);
    }

    /// Starts a new life of each replica.
    pub fn start_operator(&mut self) -> Flow {
        (0..self.scenario.replicas).try_for_each(|replica| self.start_replica(replica))
    }

    /// Starts a new life, with no memory of an earlier one.
    fn start_replica(&mut self, replica: usize) -> Flow {
        self.lives.count += 1;
        self.lives.last_start = self.now;
        self.lives.serves_webhooks = false;
        self.lives.awaited_since = None;
        let seed = self
            .job
            .options
            .seed
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add(self.lives.count);
        // The backoff of kube's watcher draws its jitter from this thread's generator.
        fastrand::seed(seed);
        let world = World {
            gate: Gate::new(self.wake_up.clone()),
            life: self.lives.count,
            replica: (self.scenario.replicas > 1).then_some(replica + 1),
            namespace: self.scenario.namespace.clone(),
            container: self.container(replica)?,
            settings: self.lives.settings.clone(),
            clock: self.driver.of(replica).wall(),
            random: Random::with_seed(!seed),
            clusters: self.scenario.clusters.as_slice().into(),
            services: self.services.names(),
            endpoints: Arc::default(),
            logs: self.lives.logs.clone(),
            command: self.lives.command.clone(),
            termination: Default::default(),
        };
        self.lives.replicas[replica] = Some(world.clone());
        if !matches!(self.job.wiring.program, Program::None) {
            self.note_life(replica, "starts");
        }
        let started = self.driver.of(replica).start(world);
        started.map_err(|why| {
            Verdict::Refused(self.failure(FailureKind::Setup, format!("the operator {why}")))
        })
    }

    /// Tells the operator to end, and serves it until it has or its grace period is over. Returns
    /// false in that case. The caller then kills what is left.
    pub fn terminate_operator(&mut self) -> Flow<bool> {
        for (replica, world) in self.lives.replicas.iter().enumerate() {
            self.driver.of(replica).terminate();
            if let Some(world) = world {
                world.termination.signal();
            }
        }
        self.driver.note_activity();
        let life = self.lives.count;
        let deadline = self.now + GRACE_PERIOD.min(self.timing.wait_limit.unwrap_or(Duration::MAX));
        // A fault may crash the operator meanwhile, and then another life has begun.
        while self.lives.count == life && self.is_terminating() {
            if self.now >= deadline {
                return Ok(false);
            }
            self.settle()?;
            if self.is_terminating() {
                self.pass_time(EXIT_CHECK_PERIOD)?;
            }
        }
        Ok(true)
    }

    /// Whether the operator runs in process and has not asked for the signal to end.
    pub fn misses_termination(&self) -> bool {
        matches!(self.job.wiring.program, Program::InProcess(_))
            && !(self.lives.worlds()).any(|world| world.termination.is_handled())
    }

    fn is_terminating(&mut self) -> bool {
        let is_under_way = |world: &World| world.termination.is_under_way();
        self.lives.worlds().any(is_under_way) || self.driver.is_terminating()
    }

    /// Ends the life of each replica.
    pub fn kill_operator(&mut self) {
        (0..self.scenario.replicas).for_each(|replica| self.kill_replica(replica));
        self.leadership.forget_stalls();
    }

    /// Ends one replica's life and starts its next, as the kubelet would.
    pub(super) fn restart_replica(&mut self, replica: usize) -> Flow {
        self.kill_replica(replica);
        self.start_replica(replica)
    }

    /// Ends a life, with the requests and watches that it had open.
    fn kill_replica(&mut self, replica: usize) {
        let Some(world) = self.lives.replicas[replica].take() else {
            return;
        };
        self.driver.of(replica).kill();
        world.gate.close();
        world.endpoints.lock().clear();
        self.queue.forget_requests(world.life);
        // Beside another replica, answers and watches end when they find nobody to take them.
        if !self.lives.is_running() {
            self.queue.forget_answers();
            self.watches.open.clear();
            self.outbox.clear();
        }
    }
}
