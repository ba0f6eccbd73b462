//! The main loop: let the operator run, serve what it sent, and let time pass only when nothing
//! else can happen.

use std::time::Duration;

use super::{Engine, Flow, history::Event};
use crate::{
    model::{
        Change, Location, election,
        outcome::{Actor, Cause, Failure, FailureKind, Verdict},
    },
    operator::driver::Watchdog,
};

/// A run fails if the cluster's controllers make this many writes at once and the history has
/// reached [`LONGEST_HISTORY`].
const LONGEST_WRITE_BURST: u64 = 5_000;
const LONGEST_HISTORY: usize = 50_000;

/// A condition that the engine evaluates while it waits. `true` ends the wait.
pub(crate) type Check<'c> = &'c mut dyn FnMut(&Engine<'_>) -> Flow<bool>;

impl Engine<'_> {
    /// Serves the operator until the run is at rest.
    pub fn settle(&mut self) -> Flow {
        self.settle_unless(&mut |_| Ok(false)).map(drop)
    }

    /// Serves the operator until the run is at rest or `interrupt` holds. Returns whether it was
    /// interrupted.
    fn settle_unless(&mut self, interrupt: Check<'_>) -> Flow<bool> {
        let mut began = self.driver.elapsed();
        loop {
            self.driver.run_until_idle();
            if self.work()? {
                if interrupt(self)? {
                    return Ok(true);
                }
            } else if self.driver.at_rest() && !self.release_deferred() {
                if self.inject_authorities()? || self.await_webhooks()? {
                    began = self.driver.elapsed();
                } else if !self.offer_rest()? {
                    if !self.await_succession()? {
                        return Ok(false);
                    }
                    began = self.driver.elapsed();
                }
            }
            if let Some(limit) = self
                .timing
                .longest_busy
                .filter(|&limit| self.driver.elapsed() - began > limit)
            {
                let message =
                    format!("the operator never comes to rest: it was still busy after {limit:?}");
                return Err(self.failure(FailureKind::Restless, message).into());
            }
        }
    }

    /// Lets the interceptors act on a run at rest. Returns whether one did.
    fn offer_rest(&mut self) -> Flow<bool> {
        self.now = self.driver.elapsed().saturating_sub(self.origin);
        self.history.losses.on_rest();
        for interceptor in self.interceptors.clone().iter() {
            if interceptor.on_rest(self)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lets up to `limit` pass until `done` holds with the run at rest. Returns whether `done` came
    /// to hold.
    pub fn wait_for(&mut self, limit: Duration, done: Check<'_>) -> Flow<bool> {
        let until = self.now.saturating_add(limit);
        loop {
            self.settle()?;
            if done(self)? {
                return Ok(true);
            }
            if !self.sleep(until) {
                return Ok(false);
            }
        }
    }

    /// Lets `duration` pass, unless `interrupt` holds after some piece of work. Returns whether it
    /// was interrupted.
    pub fn pass_time_unless(&mut self, duration: Duration, interrupt: Check<'_>) -> Flow<bool> {
        let until = self.now.saturating_add(duration);
        loop {
            if self.settle_unless(interrupt)? || interrupt(self)? {
                return Ok(true);
            }
            if !self.sleep(until) {
                return Ok(false);
            }
        }
    }

    pub fn pass_time(&mut self, duration: Duration) -> Flow {
        self.pass_time_unless(duration, &mut |_| Ok(false))
            .map(drop)
    }

    /// Waits for the next thing to happen. Returns false if `until` has come.
    pub(super) fn sleep(&mut self, until: Duration) -> bool {
        if self.now >= until {
            return false;
        }
        let wall = self.driver.wall().now();
        let controllers = self
            .clusters
            .iter()
            .filter_map(|cluster| cluster.backend().run_controllers());
        let controllers = controllers.map(|due| {
            self.now
                + wall
                    .duration_until(due)
                    .try_into()
                    .unwrap_or(Duration::ZERO)
        });
        let answers = self.queue.delayed.iter().map(|(due, _)| *due);
        let stalls = self
            .watches
            .open
            .iter()
            .flat_map(|watch| watch.due())
            .filter(|due| *due > self.now);
        let next = controllers
            .chain(answers)
            .chain(stalls)
            .chain(self.interceptors.iter().filter_map(|one| one.next_due()))
            .fold(until, Duration::min);
        self.driver.wait(
            self.origin
                .saturating_add(next.max(self.now + Duration::from_millis(1))),
        );
        true
    }

    /// Does one piece of work, and returns whether there was any.
    pub(super) fn work(&mut self) -> Flow<bool> {
        self.wake_up.clear();
        self.now = self.driver.elapsed().saturating_sub(self.origin);
        if self.check_operator()? || self.outbox.deliver_next() {
            return Ok(true);
        }
        self.note_webhook_calls();
        let now = self.now;
        let answers = self
            .queue
            .delayed
            .extract_if(.., |(due, _)| *due <= now)
            .map(|(_, send)| self.outbox.answer(send))
            .count();
        // A delivered answer or event may make the operator send more, which must be queued before
        // a request is chosen.
        if self.catch_up()? || answers > 0 {
            return Ok(true);
        }
        let served = self.serve_next()?;
        if served {
            self.catch_up()?;
        }
        Ok(served)
    }

    /// Fails if the operator has died. Returns whether it restarted a leader that had stepped down.
    fn check_operator(&mut self) -> Flow<bool> {
        if self.watchdog.is_interrupted() {
            return Err(never_pauses(self.position.at).into());
        }
        let Some((replica, death)) = self.driver.died() else {
            return self
                .driver
                .given_up()
                .map_or(Ok(false), |why| Err(Verdict::Skipped(why)));
        };
        if self.has_stepped_down(replica, &death) {
            self.note_life(replica, "ends, having lost the lead");
            return self.restart_replica(replica).map(|()| true);
        }
        let mut failure = death.into_failure("the operator", self.position.at);
        if matches!(failure.cause, Cause::Exit(..126 | 255))
            && self.position.step.is_none()
            && self
                .history
                .entries
                .iter()
                .all(|entry| entry.step.is_none())
            && self.lives.are_the_first()
        {
            failure.help = failure.help.take().or_else(|| self.advice_on_starting());
        }
        Err(if self.driver.of(replica).is_unusable() {
            Verdict::Refused(failure)
        } else {
            Verdict::Failed(failure)
        })
    }

    /// Runs the clusters' controllers and brings the watches up to date. Returns whether anything
    /// happened.
    pub fn catch_up(&mut self) -> Flow<bool> {
        let changed = self.run_cluster_controllers()?;
        self.interceptors
            .iter()
            .for_each(|interceptor| interceptor.on_controllers_ran(changed));
        Ok(self.pump_watches() || changed)
    }

    pub fn run_cluster_controllers(&mut self) -> Flow<bool> {
        let version = self.history.version;
        for index in 0..self.clusters.len() {
            if !self.queue.cluster_is_slow && !self.queue.only_admits {
                self.step_controllers(index)?;
            }
            self.absorb_changes(index, Actor::Cluster, &mut |_| false)?;
        }
        if self.history.version - version >= LONGEST_WRITE_BURST
            && self.history.entries.len() >= LONGEST_HISTORY
        {
            let message = format!(
                "the cluster's controllers never come to rest: they are still writing after {LONGEST_HISTORY} writes"
            );
            return Err(self
                .failure(FailureKind::Restless, message)
                .with_help("look for a huge number of replicas")
                .into());
        }
        Ok(self.history.version != version)
    }

    /// Applies a cluster's changes one by one, and tells the interceptors of each.
    ///
    /// A change for which `claim` returns true is attributed to `actor`, and the caller records it.
    /// The others are recorded here as the cluster's own.
    pub(super) fn absorb_changes(
        &mut self,
        cluster: usize,
        actor: Actor,
        claim: &mut dyn FnMut(&Change) -> bool,
    ) -> Flow {
        let changes = self.clusters[cluster].backend().changes();
        if let Some(why) = self.clusters[cluster].backend().lost_track() {
            return Err(self
                .failure(
                    FailureKind::Setup,
                    format!("the run lost track of the cluster: {why}"),
                )
                .into());
        }
        for mut change in changes {
            self.clusters[cluster].apply(&mut change);
            self.followers.retain(|log| log.outlasts(&change));
            let claimed = claim(&change);
            let author = if claimed { actor } else { Actor::Cluster };
            self.history.learn(&change, author);
            if cluster == 0 {
                self.services.observe(&change);
                self.follow(&change)?;
            }
            if election::is_renewal(&change) && author != Actor::Scenario {
                self.history.renewals += 1;
                if let (Actor::Operator, Some(lease)) = (author, election::term(&change)) {
                    self.note_lead(&change, lease);
                }
            } else {
                self.driver.note_activity();
            }
            self.history.version += 1;
            let broken = self
                .interceptors
                .iter()
                .try_for_each(|interceptor| interceptor.on_change(self, author, &change));
            if !claimed {
                self.history
                    .entries
                    .push(self.entry(Actor::Cluster, Event::Change(change)));
            }
            broken?;
        }
        Ok(())
    }

    /// Releases the requests and controllers that a fault deferred until rest. Returns whether
    /// there were any.
    pub(super) fn release_deferred(&mut self) -> bool {
        let overtaken = std::mem::take(&mut self.queue.overtaken);
        let any = std::mem::take(&mut self.queue.cluster_is_slow) || !overtaken.is_empty();
        self.queue.admit(overtaken);
        any
    }
}

/// The failure for an operator that runs on the engine's thread without ever waiting.
pub(crate) fn never_pauses(at: &Location) -> Box<Failure> {
    let message = format!(
        "the operator never comes to rest: it ran for {}s without waiting for anything",
        Watchdog::PATIENCE
    );
    Failure::new(FailureKind::Restless, at, message)
        .with_help("look for a loop that awaits nothing, or for a blocking call")
}
