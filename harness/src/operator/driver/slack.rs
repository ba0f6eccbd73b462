//! How late the timers of a traced command may fire.
//!
//! Runtimes wake several times a second with nothing to do, and each wake-up costs real time. So
//! timers are exact while the operator works or sleeps, and are fired together, ever more coarsely,
//! while it only ticks. The end of a step's wait is never late.

use std::time::Duration;

/// An operator only ticks once it has woken this often without work.
const FREE_TICKS: u32 = 32;

/// A request that only polls earns this many exact wake-ups, so that an operator that sleeps between
/// its polls keeps their period.
const TICKS_PER_POLL: u32 = 4;

/// After this many polls in a row, polling is ticking too.
const FREE_POLLS: u32 = 200;

/// A timer may be late by this fraction of the time since the last work, up to [`USUAL_LIMIT`].
const SHARE: u32 = 64;
const USUAL_LIMIT: Duration = Duration::from_secs(30);

/// A timer may always be late by this fraction, which keeps a wait of months short.
const LEAST_SHARE: u32 = 500;

#[derive(Default)]
pub(super) struct Slack {
    last_work: Duration,
    ticks: u32,
    polls: u32,
}

impl Slack {
    pub fn note_work(&mut self, now: Duration) {
        *self = Self {
            last_work: now,
            ..Self::default()
        };
    }

    pub fn note_poll(&mut self) {
        if self.polls < FREE_POLLS {
            self.polls += 1;
            self.ticks = self.ticks.min(FREE_TICKS - TICKS_PER_POLL);
        }
    }

    /// Counts a step of the clock, and returns its slack.
    pub fn for_next_step(&mut self, now: Duration) -> Duration {
        if self.ticks < FREE_TICKS {
            self.ticks += 1;
            return Duration::ZERO;
        }
        let idle = now.saturating_sub(self.last_work);
        (idle / SHARE).min(USUAL_LIMIT).max(idle / LEAST_SHARE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steps that a program with this period needs for `span`, and the last one's slack.
    fn tick(period: Duration, span: Duration) -> (u32, Duration) {
        let mut slack = Slack::default();
        let mut now = Duration::ZERO;
        let mut steps = 0;
        loop {
            let late = slack.for_next_step(now);
            now += period + late;
            steps += 1;
            if now >= span {
                return (steps, late);
            }
        }
    }

    #[test]
    fn a_program_that_sleeps_is_exact_and_one_that_ticks_is_cheap() {
        let day = Duration::from_hours(24);
        assert_eq!(tick(Duration::from_hours(1), day), (24, Duration::ZERO));
        let (steps, late) = tick(Duration::from_millis(50), day * 365);
        assert!(steps < 10_000, "{steps}");
        assert!(late < day * 365 / 500);
    }

    #[test]
    fn endless_polling_is_ticking() {
        let mut slack = Slack::default();
        let late = |second| {
            let now = Duration::from_secs(second);
            slack.note_poll();
            slack.for_next_step(now)
        };
        let exact = (0..1000).map(late).take_while(Duration::is_zero).count();
        assert_eq!(exact as u32, FREE_POLLS + TICKS_PER_POLL - 1);
    }
}
