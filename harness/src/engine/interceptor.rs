//! How a scenario's faults, holds and checks, and the faults of a plan, take part in a run.

use std::{sync::Arc, time::Duration};

use super::{Engine, Flow};
use crate::model::{Change, Exchange, Fault, RequestSummary, outcome::Actor};

/// Names a held request, for [`Engine::release`]. The interceptor that holds the request chooses
/// it.
pub(crate) type HoldId = usize;

/// What becomes of a request that has come to the head of the queue.
pub(crate) enum Decision {
    Pass,
    /// The request meets this fault. Later interceptors are still asked, unless the fault replaces
    /// the answer.
    Fault(Fault),
    /// The request waits unsent, and replaces any request that is held under the same id.
    Hold(HoldId),
}

/// Decides about the requests and watch events of a run, and observes their effects. An error ends
/// the run.
///
/// The engine may call an interceptor again from within a call that the interceptor makes to it, so
/// the methods take `&self`, and must not keep their state borrowed across such a call.
pub(crate) trait Interceptor {
    /// Decides about a request. An interceptor is asked at most once about each request.
    fn on_arrival(&self, _engine: &mut Engine<'_>, _request: &RequestSummary) -> Flow<Decision> {
        Ok(Decision::Pass)
    }

    /// Fails if the operator may not send this request now.
    fn judge(&self, _engine: &Engine<'_>, _request: &Arc<RequestSummary>) -> Flow {
        Ok(())
    }

    /// Sees a request that is about to be sent with `fault`, and returns the fault that it is to be
    /// sent with.
    fn on_send(
        &self,
        _engine: &Engine<'_>,
        _request: &Arc<RequestSummary>,
        fault: Option<Fault>,
    ) -> Flow<Option<Fault>> {
        Ok(fault)
    }

    /// Sees the `fresh` events at the end of the queue of the watch with this index, before they
    /// are delivered.
    fn on_events(&self, _engine: &mut Engine<'_>, _watch: usize, _fresh: usize) {}

    /// Sees a request of the scenario or the operator that has had its answer and its effect.
    fn on_exchange(&self, _engine: &Engine<'_>, _actor: Actor, _exchange: &Exchange) -> Flow {
        Ok(())
    }

    /// Sees each change to an object, in order.
    fn on_change(&self, _engine: &Engine<'_>, _actor: Actor, _change: &Change) -> Flow {
        Ok(())
    }

    /// Acts on a run that would otherwise be at rest. Returns whether it did anything.
    fn on_rest(&self, _engine: &mut Engine<'_>) -> Flow<bool> {
        Ok(false)
    }

    /// When [`on_rest`](Self::on_rest) will next have something to do if only time passes.
    fn next_due(&self) -> Option<Duration> {
        None
    }

    /// Sees whether the clusters' controllers changed anything in the pass that has just ended.
    fn on_controllers_ran(&self, _changed: bool) {}
}
