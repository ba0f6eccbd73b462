//! The main loop: let the operator run, serve what it sent, and let time pass only when nothing else can happen.

use std::time::Duration;

use super::{Flow, Run, history::What, thread::never_pauses};
use crate::{
    Change, election, json,
    outcome::{Actor, FailureKind, Verdict},
};

/// On real time, an operator may be busy for this long, or for the wait limit if that is longer.
const RESTLESS: Duration = Duration::from_secs(60);

/// The cluster's controllers may make this many writes at a stretch only while a run's history is shorter than that.
const FLOOD: u64 = 5_000;
const LONGEST_HISTORY: usize = 50_000;

/// Something to look at between two pieces of work, or at a rest. `true` ends the wait.
pub(crate) type Check<'c, 'a> = &'c mut dyn FnMut(&mut Run<'a>) -> Flow<bool>;

impl<'a> Run<'a> {
    /// Works until nothing can run without time passing.
    pub fn settle(&mut self) -> Flow {
        self.settle_unless(&mut |_| Ok(false)).map(drop)
    }

    /// As [`settle`](Self::settle), but stops as soon as `interrupt` holds, and tells whether it did.
    fn settle_unless(&mut self, interrupt: Check<'_, 'a>) -> Flow<bool> {
        let began = self.driver.elapsed();
        loop {
            self.driver.run_until_idle();
            if self.work()? {
                if interrupt(self)? {
                    return Ok(true);
                }
            } else if self.driver.at_rest() && !self.release_laggards() {
                return Ok(false);
            }
            if let Some(limit) =
                self.driver.wait_limit().filter(|&limit| self.driver.elapsed() - began > limit.max(RESTLESS))
            {
                let message =
                    format!("the operator never comes to rest: it was still busy after {:?}", limit.max(RESTLESS));
                return Err(self.failure(FailureKind::Restless, message).into());
            }
        }
    }

    /// Lets up to `limit` pass until `done` holds at a rest, and tells whether it came to.
    pub fn wait_for(&mut self, limit: Duration, done: Check<'_, 'a>) -> Flow<bool> {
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

    /// Lets `duration` pass, unless `interrupt` holds after some piece of work. Tells whether it did.
    pub fn pass_time_unless(&mut self, duration: Duration, interrupt: Check<'_, 'a>) -> Flow<bool> {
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
        self.pass_time_unless(duration, &mut |_| Ok(false)).map(drop)
    }

    /// Waits for the next thing to happen. Returns false if `until` has come.
    fn sleep(&mut self, until: Duration) -> bool {
        if self.now >= until {
            return false;
        }
        let wall = self.driver.wall().now();
        let controllers = self.sites.iter().filter_map(|site| site.cluster().run_controllers());
        let controllers =
            controllers.map(|due| self.now + wall.duration_until(due).try_into().unwrap_or(Duration::ZERO));
        let answers = self.traffic.delayed.iter().map(|(due, _)| *due);
        let stalls = self.watches.open.iter().filter_map(|watch| watch.due()).filter(|due| *due > self.now);
        let next = controllers.chain(answers).chain(stalls).fold(until, Duration::min);
        self.driver.wait(self.origin.saturating_add(next.max(self.now + Duration::from_millis(1))));
        true
    }

    /// Does one piece of work, and tells whether there was any.
    fn work(&mut self) -> Flow<bool> {
        self.bell.silence();
        self.now = self.driver.elapsed().saturating_sub(self.origin);
        self.check_operator()?;
        let now = self.now;
        let answers = self.traffic.delayed.extract_if(.., |(due, _)| *due <= now).map(|(_, send)| send()).count();
        // What reached the operator may make it send more, which has to be in the queue before one is chosen.
        if self.catch_up()? || answers > 0 {
            return Ok(true);
        }
        let served = self.serve_next()?;
        if served {
            self.catch_up()?;
        }
        Ok(served)
    }

    fn check_operator(&mut self) -> Flow {
        if self.pulse.is_interrupted() {
            return Err(never_pauses(self.place()).into());
        }
        let Some(why) = self.driver.died() else { return Ok(()) };
        let mut failure = self.failure(FailureKind::Died, format!("the operator {why}"));
        if self.driver.is_unusable() {
            return Err(Verdict::Refused(failure));
        }
        if why.contains("IO is disabled") {
            failure = failure.with_help("an operator that opens sockets needs `Harness::real_time`");
        }
        Err(Verdict::Failed(failure))
    }

    /// Lets the clusters' controllers act, and brings the watches up to date. Tells whether anything happened.
    pub fn catch_up(&mut self) -> Flow<bool> {
        let changed = self.let_clusters_act()?;
        if let Some(probe) = &mut self.probe {
            probe.cluster_acted(changed);
        }
        Ok(self.pump_watches() || changed)
    }

    pub fn let_clusters_act(&mut self) -> Flow<bool> {
        let version = self.version;
        for index in 0..self.sites.len() {
            if !self.traffic.cluster_is_slow {
                self.sites[index].cluster().run_controllers();
            }
            self.absorb_changes(index, Actor::Cluster, &mut |_| false)?;
        }
        if self.version - version >= FLOOD && self.history.happenings.len() >= LONGEST_HISTORY {
            let message = format!(
                "the cluster's controllers never come to rest: they are still writing after {LONGEST_HISTORY} writes"
            );
            return Err(self
                .failure(FailureKind::Restless, message)
                .with_help("look for a huge number of replicas")
                .into());
        }
        Ok(self.version != version)
    }

    /// Takes in a cluster's changes one by one, checking the invariants after each. Those that `claim` takes are
    /// by `actor`, and are its to record; the others are the cluster's own.
    pub(super) fn absorb_changes(&mut self, site: usize, actor: Actor, claim: &mut dyn FnMut(&Change) -> bool) -> Flow {
        let (changes, home) = (self.sites[site].cluster().changes(), &self.scenario.namespace);
        if let Some(why) = self.sites[site].cluster().lost_track() {
            return Err(self.failure(FailureKind::Setup, format!("the run lost track of the cluster: {why}")).into());
        }
        for mut change in changes {
            self.sites[site].apply(&mut change);
            let claimed = claim(&change);
            self.history.learn(&change, if claimed { actor } else { Actor::Cluster });
            if let Some(probe) = &mut self.probe {
                probe.secret_values.observe(&change, claimed && actor == Actor::Scenario);
            }
            if site == 0 {
                self.services.observe(&change);
            }
            if election::is_renewal(&change) && !(claimed && actor == Actor::Scenario) {
                self.renewals += 1;
            } else {
                self.driver.stirred();
            }
            self.version += 1;
            let broken = self.check_invariants(|| format!("after a write to {}", json::title(change.object(), home)));
            if !claimed {
                self.history.happenings.push(self.happening(Actor::Cluster, What::Change(change)));
            }
            broken?;
        }
        Ok(())
    }

    /// Rises with every change but those of leader election, which give an operator no reason to read again.
    pub fn news(&self) -> u64 {
        self.version - self.renewals
    }

    /// Lets go what a plan kept back until the world was at rest. Tells whether there was anything.
    pub fn release_laggards(&mut self) -> bool {
        let overtaken = std::mem::take(&mut self.traffic.overtaken);
        let any = std::mem::take(&mut self.traffic.cluster_is_slow) || !overtaken.is_empty();
        self.traffic.admit(overtaken);
        any
    }
}
