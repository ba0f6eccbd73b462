//! Tells which crashes of one run leave the same state, so that one run serves them all.
//!
//! A crash drops all of the operator's memory. Where runs repeat, what follows it depends only on
//! the clusters, the services, the time and the player. So two crashes have the same sequel if
//! nothing lies between them but requests that none of those can notice. The usual pair is a crash
//! after one write and a crash before the next.

use std::time::Duration;

use crate::{
    engine::Engine,
    job::DEFAULT_SEED,
    model::{Exchange, outcome::Actor},
    play::Script,
};

/// Numbers the states that a run goes through, as a restarted operator would find them.
#[derive(Default)]
pub(super) struct States {
    number: usize,
    /// Whether the present request could pass unnoticed.
    is_comparable: bool,
    /// The time, the step and the version of the world when the last request arrived.
    moment: (Duration, Option<usize>),
    version: u64,
}

impl States {
    /// The number of the present state. Crashes with one number have the same sequel.
    pub fn present(&self) -> Option<usize> {
        self.is_comparable.then_some(self.number)
    }

    pub fn on_arrival(&mut self, engine: &Engine<'_>, script: &Script) {
        // Under another seed, each choice among waiting requests draws a random number. A standby
        // keeps its memory through the leader's crash.
        self.is_comparable = engine.job.takes_shortcuts()
            && engine.scenario.replicas == 1
            && engine.job.options.seed == DEFAULT_SEED
            && script.overlooks_requests(engine);
        self.version = engine.history.version;
        let moment = (engine.now, engine.position.step);
        if std::mem::replace(&mut self.moment, moment) != moment || !self.is_comparable {
            self.move_on();
        }
    }

    pub fn on_exchange(&mut self, engine: &Engine<'_>, actor: Actor, exchange: &Exchange) {
        let request = &exchange.request;
        // Even a refused create may use up a generated name, and a list may use up a stale answer.
        let is_unnoticed = actor == Actor::Operator
            && request.service.is_none()
            && matches!(request.verb.as_str(), "get" | "update" | "patch" | "delete")
            && engine.history.version == self.version;
        if !is_unnoticed {
            self.move_on();
        }
    }

    /// Notes that the state may have changed.
    pub fn move_on(&mut self) {
        self.number += 1;
    }
}
