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

/// The operator's present life, and what lasts from one life to the next.
pub(crate) struct Lives {
    /// The world of the present life, or `None` while the operator is stopped.
    pub world: Option<World>,
    /// How many lives have begun.
    pub(super) count: u64,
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
            world: None,
            count: 0,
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
}

impl Engine<'_> {
    /// Starts a new life of the operator, with no memory of an earlier one.
    pub fn start_operator(&mut self) -> Flow {
        self.lives.count += 1;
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
            namespace: self.scenario.namespace.clone(),
            container: self.container()?,
            settings: self.lives.settings.clone(),
            clock: self.driver.wall(),
            random: Random::with_seed(!seed),
            clusters: self.scenario.clusters.as_slice().into(),
            services: self.services.names(),
            endpoints: Arc::default(),
            logs: self.lives.logs.clone(),
            command: self.lives.command.clone(),
            termination: Default::default(),
        };
        self.lives.world = Some(world.clone());
        if !matches!(self.job.wiring.program, Program::None) {
            self.note(Actor::Operator, EntryKind::Life, "the operator starts");
        }
        let started = self.driver.start(world);
        started.map_err(|why| {
            Verdict::Refused(self.failure(FailureKind::Setup, format!("the operator {why}")))
        })
    }

    /// Tells the operator to end, and serves it until it has or its grace period is over. Returns
    /// false in that case. The caller then kills what is left.
    pub fn terminate_operator(&mut self) -> Flow<bool> {
        let Some(world) = self.lives.world.clone() else {
            return Ok(true);
        };
        self.driver.terminate();
        world.termination.signal();
        self.driver.note_activity();
        let life = self.lives.count;
        let deadline = self.now + GRACE_PERIOD.min(self.timing.wait_limit.unwrap_or(Duration::MAX));
        // A fault may crash the operator meanwhile, and then another life has begun.
        while self.lives.count == life
            && (world.termination.is_under_way() || self.driver.is_terminating())
        {
            if self.now >= deadline {
                return Ok(false);
            }
            self.settle()?;
            if world.termination.is_under_way() || self.driver.is_terminating() {
                self.pass_time(EXIT_CHECK_PERIOD)?;
            }
        }
        Ok(true)
    }

    /// Ends the operator's life, with the requests and watches that it had open.
    pub fn kill_operator(&mut self) {
        let Some(world) = self.lives.world.take() else {
            return;
        };
        self.driver.kill();
        world.gate.close();
        world.endpoints.lock().clear();
        self.queue.forget_operator();
        self.watches.open.clear();
        self.outbox.clear();
    }
}
