//! Follows who leads among the operator's replicas, waits for a successor, and stalls a leader.
//!
//! A stalled replica is cut off from everything, so that its Lease runs out. The request at which it
//! stalled is on its way all that time. It arrives after a successor has been at work, even if its
//! sender has given up and ended.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Engine, Flow, queue::Pending};
use crate::model::{
    Change,
    json::meta,
    outcome::{Actor, Cause, Death, EntryKind, FailureKind},
};

/// How long a successor works before a stalled request arrives.
const HEAD_START: Duration = Duration::from_secs(5);
/// How long a successor may take, beyond twice the Lease's duration.
const SUCCESSION: Duration = Duration::from_secs(30);
const CHECK_PERIOD: Duration = Duration::from_secs(1);

/// The last renewal of a Lease by one life.
#[derive(Clone, Copy)]
struct Term {
    life: u64,
    renewed: Duration,
    lease: Duration,
    /// Whether a stall or a fault has kept the life from renewing since.
    is_hindered: bool,
}

impl Term {
    /// When a successor is overdue, if the holder has been silent since `since`.
    fn overdue_at(self, since: Duration) -> Duration {
        since + self.lease * 2 + SUCCESSION
    }
}

struct Stall {
    first: Pending,
    /// What the replica has sent since.
    later: Vec<Pending>,
    until: Duration,
}

/// It stays empty while the operator has one replica.
#[derive(Default)]
pub(super) struct Leadership {
    /// The present term of each Lease, by its namespace and name.
    terms: BTreeMap<(String, String), Term>,
    /// The last term of each life that has led.
    last_terms: BTreeMap<u64, Term>,
    /// The lives that have been standbys.
    standbys: BTreeSet<u64>,
    stalls: Vec<Stall>,
}

impl Leadership {
    pub fn leads(&self, life: u64) -> bool {
        self.terms.values().any(|term| term.life == life)
    }

    /// Keeps a request back if its sender is stalled, and returns it otherwise.
    pub fn unless_stalled(&mut self, pending: Pending) -> Option<Pending> {
        let mut stalls = self.stalls.iter_mut();
        let Some(stall) = stalls.find(|stall| stall.first.life == pending.life) else {
            return Some(pending);
        };
        stall.later.push(pending);
        None
    }

    /// Notes that a life could not renew its Lease. It may give up after a deadline of its own.
    pub fn note_hindrance(&mut self, life: u64) {
        if let Some(term) = self.last_terms.get_mut(&life) {
            term.is_hindered = true;
        }
    }

    pub fn forget_stalls(&mut self) {
        self.stalls.clear();
    }
}

impl Engine<'_> {
    /// Whether the request that is being served comes from a leader with a standby.
    pub fn serves_a_leader(&self) -> bool {
        self.leadership.leads(self.lives.sender)
    }

    /// Fails if two replicas ran and neither ever led, so that no failover can have been tested.
    pub fn check_election(&self) -> Flow {
        if self.scenario.replicas == 1 || !self.leadership.last_terms.is_empty() {
            return Ok(());
        }
        let failure = self.failure(FailureKind::Unfired, "neither replica took a Lease");
        let help = "`replicas: 2` needs the operator's leader election; turn that on, as with `--leader-elect`";
        Err(failure.with_help(help).into())
    }

    /// Notes that the request that is being served took or renewed a Lease.
    pub(super) fn note_lead(&mut self, change: &Change, lease: Duration) {
        let life = self.lives.sender;
        let Some(replica) = self.lives.replica_of(life) else {
            return;
        };
        self.driver.note_lead(replica, lease);
        if self.scenario.replicas == 1 {
            return;
        }
        let term = Term {
            life,
            renewed: self.now,
            lease,
            is_hindered: false,
        };
        let [namespace, name] = ["namespace", "name"].map(|key| meta(change.object(), key).into());
        self.leadership.last_terms.insert(life, term);
        let before = self.leadership.terms.insert((namespace, name), term);
        let predecessor = before.map(|term| term.life);
        if predecessor == Some(life) {
            return;
        }
        for stall in &mut self.leadership.stalls {
            if Some(stall.first.life) == predecessor {
                stall.until = self.now + HEAD_START;
            }
        }
        self.note_life(replica, "takes the lead");
    }

    /// Notes that a replica asks for a Lease. It is up as a standby if another replica leads, or is
    /// next to. Its driver would otherwise let its clock run ahead while it waits for the lead.
    pub(super) fn note_candidate(&mut self, replica: usize, life: u64) {
        let leadership = &self.leadership;
        let is_ahead = |other: u64| leadership.leads(other) || leadership.standbys.contains(&other);
        let mut others = self.lives.worlds().filter(|world| world.life != life);
        if !leadership.leads(life) && others.any(|other| is_ahead(other.life)) {
            self.leadership.standbys.insert(life);
            self.driver.of(replica).note_standby();
        }
    }

    /// Whether a replica ended as a leader should once it has lost its Lease, or is about to.
    pub(super) fn has_stepped_down(&self, replica: usize, death: &Death) -> bool {
        let life = self.lives.replicas[replica].as_ref().map(|it| it.life);
        let term = life.and_then(|life| self.leadership.last_terms.get(&life));
        matches!(death.cause, Cause::Error | Cause::Exit(_))
            && term.is_some_and(|term| {
                let is_late = self.now >= term.renewed + term.lease / 2;
                (is_late || term.is_hindered || !self.leadership.leads(term.life))
                    && self.now <= term.overdue_at(term.renewed) + HEAD_START
            })
    }

    /// Stalls the sender of a request, before that request arrives.
    pub(super) fn stall(&mut self, pending: Pending) {
        self.leadership.note_hindrance(pending.life);
        let term = self.leadership.last_terms.get(&pending.life);
        let until = term.map_or(self.now + SUCCESSION, |term| term.overdue_at(self.now));
        if let Some(replica) = self.lives.replica_of(pending.life) {
            let words = pending.request.words(&self.scenario.namespace);
            let text = format!("replica {} stalls before {words}", replica + 1);
            self.note(Actor::Operator, EntryKind::Fault, text);
        }
        self.leadership.stalls.push(Stall {
            first: Pending {
                is_late: true,
                ..pending
            },
            later: Vec::new(),
            until,
        });
    }

    /// Ends a stall that is over, or lets a little time pass while one lasts or a dead leader has no
    /// successor. Returns whether it did either.
    pub(super) fn await_succession(&mut self) -> Flow<bool> {
        let stalls = &mut self.leadership.stalls;
        if let Some(index) = stalls.iter().position(|stall| stall.until <= self.now) {
            let Stall {
                first, mut later, ..
            } = stalls.remove(index);
            later.retain(|pending| !pending.is_abandoned());
            self.queue.admit(later);
            let text = "the stalled request arrives";
            self.note(Actor::Operator, EntryKind::Fault, text);
            self.driver.note_fault();
            self.serve(first)?;
            return self.catch_up().map(|_| true);
        }
        let is_vacant = |term: &Term| {
            self.lives.is_running()
                && self.lives.replica_of(term.life).is_none()
                && self.now < term.overdue_at(self.lives.last_start)
        };
        let must_wait =
            !self.leadership.stalls.is_empty() || self.leadership.terms.values().any(is_vacant);
        if must_wait {
            self.sleep(self.now + CHECK_PERIOD);
        }
        Ok(must_wait)
    }
}
