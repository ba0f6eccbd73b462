//! What rides along in a run while exploring: it injects a plan's faults, and notes where further ones could go.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash},
    sync::Arc,
    time::Duration,
};

use http::Method;
use serde_json::{Value, json};

use super::{
    end_state::SecretValues,
    judge::Reference,
    misses::{Fates, Miss},
    plan::{Fault, Kind},
    streams::Streams,
};
use crate::{
    election,
    gate::Summary,
    json::meta,
    outcome::{Actor, EntryKind, Failure},
    run::{Exchange, Flow, Run, path_of},
    scenario::{FaultKind, Target},
};

/// How a plan's faults begin in the timeline.
pub(super) const PLANNED: &str = "plan: ";

/// What a plan does to a request.
pub(crate) enum Interference {
    None,
    Fault(FaultKind),
    /// It waits until everything else is at rest.
    Wait,
}

/// A fault that could follow a plan.
pub(super) struct Candidate {
    pub fault: Fault,
    /// Whether another candidate of the same run is all but sure to have the same effect.
    pub redundant: bool,
}

#[derive(Default)]
pub(crate) struct Probe {
    /// The faults that have yet to fire.
    pub(super) waiting: Vec<Fault>,
    pub(super) fired: Vec<Fault>,
    pub(super) last_fired: Duration,
    /// What the run without faults did; `None` in that run, which fills `seen`.
    pub(super) reference: Option<Arc<Reference>>,
    pub(super) seen: Reference,
    /// Whether to collect `candidates` once the plan has fired in full.
    pub(super) surveys: bool,
    pub(super) candidates: Vec<Candidate>,
    pub streams: Streams,
    /// Equal for two runs that wrote the same at the same times, and crashed at the same points.
    pub(super) fingerprint: DefaultHasher,
    /// Why the plan cannot pass, though nothing shows that it fails.
    pub(super) doubt: Option<Box<Failure>>,
    /// Whether a fault has fired since the last step that waited for the run to recover.
    pub(super) shaken: bool,
    /// Whether the outcome is to have its timeline and logs.
    pub reports: bool,
    /// The first state that the plan missed, though the run without faults only passed through it.
    pub(super) skipped_state: Option<Box<Failure>>,
    pub(super) miss: Option<Miss>,
    pub(super) fates: Fates,
    /// In a run without faults: the step at which it ends, to add that step's fate to `fates`.
    pub(super) seeks_fate_of: Option<usize>,
    pub secret_values: SecretValues,
    requests: usize,
    counts: BTreeMap<String, usize>,
    /// The reads that were surveyed, each with the version of the world and the step.
    surveyed_reads: BTreeSet<(String, u64, Option<usize>)>,
    last_write: Option<(Duration, Option<usize>)>,
    /// Becomes a candidate if the cluster's controllers act on the write just served.
    slow_cluster: Option<Fault>,
}

impl Probe {
    pub(super) fn new(plan: &[Fault], reference: Option<Arc<Reference>>, surveys: bool) -> Self {
        Self { waiting: plan.to_vec(), reference, surveys, ..Self::default() }
    }

    pub(super) fn is_surveying(&self) -> bool {
        self.surveys && self.waiting.is_empty()
    }

    pub(super) fn offer(&mut self, fault: Fault) {
        self.candidates.push(Candidate { fault, redundant: false });
    }

    pub fn served(&mut self, exchange: &Exchange, now: Duration) {
        let Exchange { request, fault, .. } = exchange;
        if (request.writes || fault.is_some()) && *fault != Some(FaultKind::CrashBefore) {
            let name = if request.is_event() { "" } else { &request.name };
            let answered = exchange.succeeded() && *fault != Some(FaultKind::LostReply);
            (&request.verb, &request.resource, name, exchange.succeeded(), answered, now).hash(&mut self.fingerprint);
        }
        if matches!(fault, Some(FaultKind::Crash | FaultKind::CrashBefore)) {
            ("crash", now).hash(&mut self.fingerprint);
        }
    }

    pub fn cluster_acted(&mut self, acted: bool) {
        if let Some(fault) = self.slow_cluster.take().filter(|_| acted) {
            self.offer(fault);
        }
    }
}

impl Run<'_> {
    /// Whether a fault of a plan has fired.
    pub fn is_disturbed(&self) -> bool {
        self.probe.as_ref().is_some_and(|probe| !probe.fired.is_empty())
    }

    /// Whether the run is so far the very one that passed without faults.
    pub fn retraces_the_baseline(&self) -> bool {
        self.probe.as_ref().is_some_and(|probe| probe.reference.is_some() && probe.fired.is_empty())
            && self.job.is_virtual()
    }

    /// Lets go what a plan holds back, once the operator has sent many requests without a rest.
    ///
    /// Requests take no virtual time, so a loop that only lasts while a plan holds something back would never end.
    pub fn relieve_streak(&mut self) {
        if self.is_disturbed() && self.traffic.streak.is_long() {
            self.release_laggards();
            self.end_lags();
        }
    }

    /// Takes the first waiting fault that `is_due`, and writes it into the history.
    pub(super) fn fire(&mut self, is_due: impl Fn(&Fault) -> bool) -> Option<Fault> {
        let probe = self.probe.as_mut()?;
        let fault = probe.waiting.remove(probe.waiting.iter().position(is_due)?);
        if request_fault(fault.kind).is_none() {
            fault.hash(&mut probe.fingerprint);
        }
        probe.fired.push(fault.clone());
        (probe.last_fired, probe.shaken) = (self.now, true);
        self.note(Actor::Scenario, EntryKind::Fault, format!("{PLANNED}{fault}"));
        Some(fault)
    }

    /// Called once for each request, when it first comes to the head of the queue.
    pub fn probe_request(&mut self, request: &Summary) -> Flow<Interference> {
        let has_work = |probe: &Probe| probe.surveys || probe.fired.is_empty() || !probe.waiting.is_empty();
        if election::is_request(request) || !self.probe.as_ref().is_some_and(has_work) {
            return Ok(Interference::None);
        }
        let (at, nth) = self.place_of(request)?;
        // A plan that applied what the scenario holds back would tell another story.
        if self.probe.as_ref().is_some_and(Probe::is_surveying) && !self.is_to_be_held(request)? {
            self.survey_request(request, &at, nth);
        }
        let is_at_a_request = |kind| !matches!(kind, Kind::Delay | Kind::Cut | Kind::Merge | Kind::Rewind);
        let Some(fault) = self.fire(|fault| fault.at == at && fault.nth == nth && is_at_a_request(fault.kind)) else {
            return Ok(Interference::None);
        };
        match fault.kind {
            Kind::Overtaken => return Ok(Interference::Wait),
            Kind::SlowCluster => self.traffic.cluster_is_slow = true,
            Kind::ConcurrentWrite => self.write_concurrently(request)?,
            Kind::Recreate => {
                let mut targets = self.scenario.explore.recreate.iter();
                let target = targets.find(|target| Some(target.to_string()) == fault.object);
                target.map_or(Ok(()), |target| self.recreate(target))?;
            }
            _ => {}
        }
        Ok(request_fault(fault.kind).map_or(Interference::None, Interference::Fault))
    }

    /// What plans call a request, and which such request it is. Also checks that, until a fault fires, the operator
    /// sends what it sent without faults.
    fn place_of(&mut self, request: &Summary) -> Flow<(String, usize)> {
        let words = request.words(&self.scenario.namespace);
        let probe = self.probe.as_ref().filter(|_| self.retraces_the_baseline());
        let at = match probe.and_then(|probe| probe.reference.as_ref()?.requests.get(probe.requests)) {
            Some((before, at)) if *before == words => at.clone(),
            before => {
                let at = self.masker().blank(&words);
                if let Some((_, before)) = before.filter(|(_, before)| *before != at) {
                    let difference = format!("it sent `{before}` in one run where it sent `{at}` in another");
                    return Err(super::own_randomness(self.scenario, &difference).into());
                }
                at
            }
        };
        let Some(probe) = &mut self.probe else { return Ok((at, 0)) };
        probe.requests += 1;
        if probe.reference.is_none() {
            probe.seen.requests.push((words, at.clone()));
        }
        let count = probe.counts.entry(at.clone()).or_default();
        *count += 1;
        Ok((at, *count))
    }

    fn survey_request(&mut self, request: &Summary, at: &str, nth: usize) {
        let can_conflict = request.carries_resource_version() && self.stored_for(request).is_some();
        let exists = |target: &&Target| self.select(target, 0).is_ok_and(|objects| !objects.is_empty());
        let targets = self.scenario.explore.recreate.iter().filter(|_| request.writes && !request.is_event());
        let recreatable: Vec<_> = targets.filter(exists).map(Target::to_string).collect();
        let (others_wait, news, moment) = (self.traffic.others_wait(), self.news(), Some((self.now, self.step)));
        let Some(probe) = &mut self.probe else { return };
        let fault = |kind| Fault::new(kind, at, nth);
        if request.writes {
            let follows_a_write = std::mem::replace(&mut probe.last_write, moment) == moment;
            probe.candidates.push(Candidate { fault: fault(Kind::CrashBefore), redundant: follows_a_write });
            probe.candidates.push(Candidate { fault: fault(Kind::Throttle), redundant: true });
            [Kind::Crash, Kind::Error, Kind::LostReply].into_iter().for_each(|kind| probe.offer(fault(kind)));
            probe.slow_cluster = Some(fault(Kind::SlowCluster));
        } else if !probe.surveyed_reads.insert((at.to_owned(), news, self.step)) {
            // Polling reads the same world again and again.
            return;
        } else if request.service.is_some() {
            probe.offer(fault(Kind::Error));
        }
        let extras = [
            (Kind::Timeout, request.service.is_some()),
            (Kind::ConcurrentWrite, can_conflict),
            (Kind::Overtaken, others_wait),
        ];
        extras.into_iter().filter(|(_, applies)| *applies).for_each(|(kind, _)| probe.offer(fault(kind)));
        for object in recreatable {
            probe.offer(Fault { object: Some(object), ..fault(Kind::Recreate) });
        }
    }

    /// Sets an annotation and takes it off again: the object gets a new resourceVersion, and ends up as it was.
    fn write_concurrently(&mut self, request: &Summary) -> Flow {
        let Some(kind) = self.kind_of(request) else { return Ok(()) };
        let path = path_of(kind, &request.namespace, &request.name);
        for value in [json!("true"), Value::Null] {
            let patch = json!({"metadata": {"annotations": {"understudy.dev/concurrent-write": value}}});
            self.write(request.cluster, Method::PATCH, &path, &patch)?.map_err(|status| self.refused(&status))?;
        }
        Ok(())
    }

    /// Removes the objects whatever their finalizers say, and makes them again from their manifests.
    fn recreate(&mut self, target: &Target) -> Flow {
        for object in self.select(target, 0)? {
            let (namespace, name) = (meta(&object, "namespace"), meta(&object, "name"));
            let path = path_of(&target.kind, namespace, name);
            let manifest = self.history.manifests.get(&(0, path.clone())).cloned().unwrap_or_else(|| {
                let metadata =
                    ["name", "labels", "annotations"].map(|field| (field, object["metadata"][field].clone()));
                let mut fresh = Value::clone(&object);
                (fresh["metadata"], fresh["status"]) = (metadata.into_iter().collect(), Value::Null);
                fresh
            });
            let now = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
            self.write(0, Method::DELETE, &path, &now)?.map_err(|status| self.refused(&status))?;
            if self.sites[0].stored(&target.kind, namespace, name).is_some() {
                let patch = json!({"metadata": {"finalizers": null}});
                self.write(0, Method::PATCH, &path, &patch)?.map_err(|status| self.refused(&status))?;
            }
            self.let_clusters_act()?;
            let collection = path_of(&target.kind, namespace, "");
            self.write(0, Method::POST, &collection, &manifest)?.map_err(|status| self.refused(&status))?;
        }
        Ok(())
    }
}

/// The scenario's fault that does the same, if there is one.
fn request_fault(kind: Kind) -> Option<FaultKind> {
    Some(match kind {
        Kind::CrashBefore => FaultKind::CrashBefore,
        Kind::Crash => FaultKind::Crash,
        Kind::Error => FaultKind::Error,
        Kind::Throttle => FaultKind::Throttle,
        Kind::LostReply => FaultKind::LostReply,
        Kind::Timeout => FaultKind::Timeout,
        _ => return None,
    })
}
