//! What the controllers have yet to do, now and later.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::object::Key;

const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(5);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(1000);

/// The controllers, in order of precedence. Those that change single objects come before those that
/// sum them up, so that an owner's status is written once for a burst of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Worker {
    Collector,
    Node,
    Volume,
    Claim,
    Scheduler,
    Kubelet,
    Protection,
    JobPod,
    /// It comes before the workloads, whose next pod may need the room of one that has gone.
    Quota,
    ReplicaSet,
    Deployment,
    StatefulSet,
    DaemonNode,
    DaemonSet,
    Job,
    CronJob,
    JobTtl,
    Budget,
    Aggregation,
    Account,
    RootCa,
    /// As `RootCa`, for a ConfigMap that has changed. It is never paused.
    RootCaRepair,
    StrayEndpoints,
    Endpoints,
    Slices,
    Mirror,
    DeletedOwner,
    Namespace,
}

type Task = (Worker, Key);

#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    ready: BTreeSet<Task>,
    timers: BTreeSet<(Timestamp, Task)>,
    due: BTreeMap<Task, Timestamp>,
    failures: BTreeMap<Task, u32>,
    /// The workers that are given no tasks.
    pub paused: BTreeSet<Worker>,
}

impl Queue {
    pub fn add(&mut self, worker: Worker, key: &Key) {
        if !self.paused.contains(&worker) {
            self.ready.insert((worker, key.clone()));
        }
    }

    /// Schedules a task. Of several times for one task, the earliest is kept.
    pub fn add_at(&mut self, worker: Worker, key: &Key, time: Timestamp) {
        let task = (worker, key.clone());
        if self.due.get(&task).is_none_or(|due| time < *due) {
            self.cancel(&task);
            self.due.insert(task.clone(), time);
            self.timers.insert((time, task));
        }
    }

    fn cancel(&mut self, task: &Task) {
        if let Some(due) = self.due.remove(task) {
            self.timers.remove(&(due, task.clone()));
        }
    }

    /// Takes the next task and drops its timer: a worker that still needs one sets it again.
    pub fn pop(&mut self) -> Option<Task> {
        let task = self.ready.pop_first()?;
        self.cancel(&task);
        Some(task)
    }

    pub fn wake(&mut self, now: Timestamp) {
        let due = self.timers.iter().take_while(|(time, _)| *time <= now);
        self.ready.extend(due.map(|(_, task)| task.clone()));
    }

    pub fn put_off(&mut self, until: Timestamp) {
        while let Some((worker, key)) = self.pop() {
            self.add_at(worker, &key, until);
        }
    }

    pub fn has_work(&self, now: Timestamp) -> bool {
        !self.ready.is_empty() || self.deadline().is_some_and(|deadline| deadline <= now)
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub fn succeeded(&mut self, worker: Worker, key: &Key) {
        self.failures.remove(&(worker, key.clone()));
    }

    /// Counts a failure, and returns how long to wait before the next try.
    pub fn failed(&mut self, worker: Worker, key: &Key) -> SignedDuration {
        let failures = self.failures.entry((worker, key.clone())).or_default();
        let delay = FIRST_RETRY * (1 << (*failures).min(20));
        *failures += 1;
        delay.min(LONGEST_RETRY)
    }
}
