//! The drivers of one run, one for each replica of the operator, kept on one time.
//!
//! On virtual time each driver has a clock of its own. The leader's goes first, and the others
//! follow it to wherever it stopped.

use std::{sync::Arc, time::Duration};

use super::{Driver, DriverKind, Ports, Program, Watchdog};
use crate::{
    model::{WallClock, outcome::Death},
    system::{WakeUp, panics::Catcher},
};

/// How far one clock may go ahead of a standby that may be at work, and so how late the standby's
/// request may be served.
const STRETCH: Duration = Duration::from_millis(250);

pub(crate) struct Drivers {
    members: Vec<Box<dyn Driver>>,
    /// Whether there are several clocks, and the harness moves them.
    has_several_clocks: bool,
    leader: usize,
    wake_up: WakeUp,
    watchdog: Arc<Watchdog>,
    /// What came up while a clock followed another, until the engine asks.
    death: Option<(usize, Death)>,
    given_up: Option<String>,
}

impl Drivers {
    /// `panics` must watch the calling thread.
    pub fn open(
        kind: DriverKind,
        replicas: usize,
        program: &Program,
        wake_up: &WakeUp,
        watchdog: &Arc<Watchdog>,
        panics: &Catcher,
    ) -> Result<Self, String> {
        let open = |_| kind.open(program, wake_up.clone(), watchdog.clone(), panics.clone());
        Ok(Self {
            members: (0..replicas).map(open).collect::<Result<_, _>>()?,
            has_several_clocks: replicas > 1 && !matches!(kind, DriverKind::RealTime { .. }),
            leader: 0,
            wake_up: wake_up.clone(),
            watchdog: watchdog.clone(),
            death: None,
            given_up: None,
        })
    }

    /// The driver of one replica.
    pub fn of(&mut self, replica: usize) -> &mut dyn Driver {
        &mut *self.members[replica]
    }

    pub fn elapsed(&self) -> Duration {
        self.members[0].elapsed()
    }

    pub fn wall(&self) -> WallClock {
        self.members[0].wall()
    }

    /// Gives each replica ports of its own, and returns those of the first.
    pub fn open_ports(&mut self, has_pod: bool) -> Ports {
        for other in &mut self.members[1..] {
            other.open_ports(true);
        }
        let are_private = has_pod || self.members.len() > 1;
        self.members[0].open_ports(are_private)
    }

    /// Lets time pass until `elapsed()` is `until`, or a wake-up comes.
    pub fn wait(&mut self, until: Duration) {
        if !self.has_several_clocks {
            return self.members[0].wait(until);
        }
        loop {
            let members = self.members.iter_mut().enumerate();
            let standbys = members.filter(|(replica, _)| *replica != self.leader);
            let idle_until = standbys.map(|(_, standby)| standby.idle_until()).min();
            let leader = &mut self.members[self.leader];
            let free = idle_until.flatten().unwrap_or_default();
            let next = until.min(free.max(leader.elapsed() + STRETCH));
            leader.wait(next);
            let is_early = leader.elapsed() < next;
            if self.align() || is_early || next == until {
                return;
            }
        }
    }

    /// Brings every clock to the latest of them. Returns whether there is work for the engine.
    fn align(&mut self) -> bool {
        let times = self.members.iter().map(|member| member.elapsed());
        let latest = times.max().unwrap_or_default();
        let mut has_work = self.wake_up.wait(Duration::ZERO);
        for (replica, member) in self.members.iter_mut().enumerate() {
            while member.elapsed() < latest {
                if self.death.is_some() || self.given_up.is_some() || self.watchdog.is_interrupted()
                {
                    return true;
                }
                member.wait(latest);
                has_work |= self.wake_up.wait(Duration::ZERO) || member.elapsed() < latest;
                self.death = member.died().map(|death| (replica, death));
                self.given_up = member.given_up();
            }
        }
        has_work || self.death.is_some()
    }

    pub fn run_until_idle(&mut self) {
        for member in &mut self.members {
            member.run_until_idle();
        }
    }

    /// Blocks until every replica is at rest (true) or a wake-up comes (false).
    pub fn at_rest(&mut self) -> bool {
        (0..self.members.len()).all(|replica| {
            let is_at_rest = self.members[replica].at_rest();
            !(self.has_several_clocks && self.align()) && is_at_rest
        })
    }

    pub fn note_activity(&mut self) {
        for member in &mut self.members {
            member.note_activity();
        }
    }

    pub fn note_fault(&mut self) {
        for member in &mut self.members {
            member.note_fault();
        }
    }

    pub fn note_counted(&mut self) {
        for member in &mut self.members {
            member.note_counted();
        }
    }

    /// What about the leader's time may explain a failure.
    pub fn doubts(&self) -> Vec<String> {
        self.members[self.leader].doubts()
    }

    pub fn note_lead(&mut self, replica: usize, lease: Duration) {
        self.members[replica].note_lead(lease);
        if std::mem::replace(&mut self.leader, replica) != replica {
            self.note_activity();
        }
    }

    pub fn is_terminating(&mut self) -> bool {
        let mut members = self.members.iter_mut();
        members.any(|member| member.is_terminating())
    }

    /// Which replica ended by itself, and how.
    pub fn died(&mut self) -> Option<(usize, Death)> {
        let mut members = self.members.iter_mut().enumerate();
        (self.death.take())
            .or_else(|| members.find_map(|(replica, member)| Some((replica, member.died()?))))
    }

    pub fn given_up(&mut self) -> Option<String> {
        let mut members = self.members.iter_mut();
        (self.given_up.take()).or_else(|| members.find_map(|member| member.given_up()))
    }
}
