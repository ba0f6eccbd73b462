//! How late the timers of a traced command may fire.
//!
//! Runtimes wake several times a second with nothing to do, and each wake-up costs real time. But
//! that cannot be told from a loop that counts seconds. So each stretch without work begins with
//! many exact wake-ups, and only then are timers fired together, ever more coarsely. The end of a
//! step's wait is never late.

use std::time::Duration;

/// Every stretch without work has this many exact wake-ups, beside its share of the run's reserve.
const FREE_TICKS: u32 = 32;

/// A request that is no work costs as much as this many wake-ups.
const TICKS_PER_REQUEST: u32 = 4;

/// A timer may be late by this fraction of the time since the last work, up to [`USUAL_LIMIT`].
const SHARE: u32 = 64;
const USUAL_LIMIT: Duration = Duration::from_secs(30);

/// A timer may always be late by this fraction, which keeps a wait of months short.
const LEAST_SHARE: u32 = 500;

pub(super) struct Slack {
    /// The run's remaining exact wake-ups. A stretch may use half of them.
    reserve: u32,
    last_work: Duration,
    /// The exact wake-ups of this stretch.
    ticks: u32,
    /// The most that a timer may have been late.
    pub greatest: Duration,
}

impl Slack {
    pub fn new(reserve: u32) -> Self {
        Self {
            reserve,
            last_work: Duration::ZERO,
            ticks: 0,
            greatest: Duration::ZERO,
        }
    }

    pub fn note_work(&mut self, now: Duration) {
        self.reserve -= self.ticks.saturating_sub(FREE_TICKS);
        self.last_work = now;
        self.ticks = 0;
    }

    /// Counts polling or leader election.
    pub fn note_idle_request(&mut self) {
        self.ticks = self.allowance().min(self.ticks + TICKS_PER_REQUEST);
    }

    /// Counts a step of the clock, and returns its slack, which is at most `limit`.
    pub fn for_next_step(&mut self, now: Duration, limit: Duration) -> Duration {
        if self.ticks < self.allowance() {
            self.ticks += 1;
            return Duration::ZERO;
        }
        let idle = now.saturating_sub(self.last_work);
        let slack = (idle / SHARE).min(USUAL_LIMIT).max(idle / LEAST_SHARE);
        self.greatest = self.greatest.max(slack.min(limit));
        slack.min(limit)
    }

    fn allowance(&self) -> u32 {
        FREE_TICKS + self.reserve / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lets a program tick from `now` for `span`, and returns how many steps that took.
    fn tick(slack: &mut Slack, now: Duration, period: Duration, span: Duration) -> u32 {
        slack.note_work(now);
        let mut passed = Duration::ZERO;
        let mut steps = 0;
        while passed < span {
            passed += period + slack.for_next_step(now + passed, Duration::MAX);
            steps += 1;
        }
        steps
    }

    #[test]
    fn an_hour_of_seconds_is_exact_and_a_year_is_cheap() {
        let second = Duration::from_secs(1);
        let year = Duration::from_hours(24 * 365);
        let mut slack = Slack::new(8000);
        assert_eq!(
            tick(&mut slack, Duration::ZERO, second, second * 3600),
            3600
        );
        assert_eq!(slack.greatest, Duration::ZERO);
        let steps = tick(&mut slack, second * 3600, second / 20, year);
        assert!(steps < 10_000, "{steps}");
        assert!(slack.greatest < year / LEAST_SHARE);
    }

    #[test]
    fn many_stretches_share_one_reserve() {
        let hour = Duration::from_hours(1);
        let mut slack = Slack::new(8000);
        let hours = (0..100).map(|count| tick(&mut slack, hour * count, hour / 36_000, hour));
        assert!(hours.sum::<u32>() < 8000 + 100 * 500);
    }
}
