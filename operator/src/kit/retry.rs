//! When to reconcile again. This is the only place that chooses a back-off.

use std::time::Duration;

use jiff::Timestamp;

use super::Result;

/// kube's timer wheel cannot hold much longer waits; an early reconcile finds nothing due and waits
/// again.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

/// What a reconcile that did not fail asks for. Any watched change brings a reconcile sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Next {
    Idle,
    After(Duration),
}

impl Next {
    /// A reconcile at `deadline`, or at once if that has passed.
    pub(crate) fn at(deadline: Timestamp, now: Timestamp) -> Self {
        Self::After(deadline.duration_since(now).try_into().unwrap_or_default())
    }

    /// The sooner of two requeues.
    pub(crate) fn sooner(self, other: Self) -> Self {
        match (self, other) {
            (Self::After(one), Self::After(other)) => Self::After(one.min(other)),
            (Self::Idle, next) | (next, Self::Idle) => next,
        }
    }
}

/// How often a controller retries and resyncs, and how many reconciles it runs at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// The wait after one failed reconcile. It doubles with each further one, up to
    /// `longest_retry`.
    pub first_retry: Duration,
    pub longest_retry: Duration,
    /// Every work item gets a reconcile at least this often, failing or not.
    pub resync: Option<Duration>,
    pub workers: u16,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            first_retry: Duration::from_millis(5),
            longest_retry: Duration::from_secs(1000),
            resync: None,
            workers: 20,
        }
    }
}

impl Policy {
    /// The wait after a failure, given the number of `failures` in a row before it.
    pub(crate) fn backoff(&self, failures: u32) -> Duration {
        self.first_retry
            .saturating_mul(2u32.saturating_pow(failures))
            .min(self.longest_retry)
    }

    /// The wait after a reconcile, given the number of `failures` in a row before it.
    pub(super) fn wait(&self, outcome: &Result<Next>, failures: u32) -> Option<Duration> {
        let backoff = self.backoff(failures);
        let wanted = outcome
            .as_ref()
            .map_or_else(|error| error.due.sooner(Next::After(backoff)), |next| *next);
        match wanted.sooner(self.resync.map_or(Next::Idle, Next::After)) {
            Next::After(wait) => Some(wait.min(LONGEST_WAIT)),
            Next::Idle => None,
        }
    }
}

/// Repeats a read-and-write after each of `waits` (milliseconds) for as long as it meets a
/// conflict.
pub(crate) async fn retry_conflicts<T, F>(
    waits: &[u64],
    mut attempt: impl FnMut() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    for wait in waits {
        match attempt().await {
            Err(error) if error.is_conflict() => {
                tokio::time::sleep(Duration::from_millis(*wait)).await
            }
            done => return done,
        }
    }
    attempt().await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kit::Error;

    #[test]
    fn retries_double_up_to_the_limit() {
        let wait = |failures| {
            Policy::default()
                .wait(&Err(Error::new("no")), failures)
                .unwrap()
                .as_millis()
        };
        assert_eq!(
            [0, 1, 14, 18, u32::MAX].map(wait),
            [5, 10, 81_920, 1_000_000, 1_000_000]
        );
    }

    #[test]
    fn a_resync_caps_every_wait() {
        let second = Duration::from_secs(1);
        let minute = Duration::from_secs(60);
        let policy = Policy {
            resync: Some(minute),
            ..Policy::default()
        };
        assert_eq!(policy.wait(&Ok(Next::Idle), 0), Some(minute));
        assert_eq!(policy.wait(&Ok(Next::After(second)), 0), Some(second));
        assert_eq!(policy.wait(&Err(Error::new("no")), 30), Some(minute));
        assert_eq!(Policy::default().wait(&Ok(Next::Idle), 0), None);
    }
}
