//! Tells the times that were worked out from a clock from those that are constants.

use std::ops::RangeInclusive;

use jiff::Timestamp;

const DAY: i64 = 24 * 3600;

/// A time within this many seconds of a clock counts as derived from it, as deadlines and monthly
/// schedules are.
const NEAR: i64 = 35 * DAY;

/// No time further in the past than this counts as derived from a clock.
const FURTHEST_BACK: i64 = 400 * DAY;

/// The tolerance in seconds for times that are rounded, or read just before the run.
const SLACK: i64 = 5;

/// What the run's clock and the system's have read during a run, in seconds since 1970. An operator
/// may read either.
#[derive(Clone)]
pub(crate) struct Clocks([RangeInclusive<i64>; 2]);

impl Clocks {
    /// Takes the readings of both clocks, each from the start of the run to now.
    pub fn new(run: RangeInclusive<Timestamp>, system: RangeInclusive<Timestamp>) -> Self {
        Self(
            [run, system]
                .map(|span| span.start().as_second() - SLACK..=span.end().as_second() + SLACK),
        )
    }

    /// Whether a clock has read this time.
    pub(super) fn have_read(&self, time: i64) -> bool {
        self.0.iter().any(|span| span.contains(&time))
    }

    /// Whether a time is near a clock's reading, or whole days away from one, as the end of a
    /// certificate is.
    pub(super) fn explain(&self, time: i64) -> bool {
        self.0.iter().any(|span| {
            let since_start = time - span.start();
            let days = since_start.div_euclid(DAY);
            let is_whole_days_away = since_start.rem_euclid(DAY) <= span.end() - span.start();
            // Virtual time starts at midnight, as most constants do. Such a time needs a usual
            // lifetime to count.
            let is_usual = time % DAY != 0 || days % 365 == 0 || (days % 30 == 0 && days < 365);
            (span.start() - NEAR..=span.end() + NEAR).contains(&time)
                || (since_start >= -FURTHEST_BACK && is_whole_days_away && is_usual)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_that_follow_a_clock_are_told_from_constants() {
        let at = |time: &str| time.parse::<Timestamp>().unwrap();
        let run = at("2026-01-01T00:00:00Z")..=at("2026-01-01T00:01:00Z");
        let clocks = Clocks::new(run, at("2028-05-05T10:20:30Z")..=at("2028-05-05T10:20:31Z"));
        for time in [
            "2026-01-08T02:00:00Z",
            "2026-04-01T00:00:00Z",
            "2027-01-01T00:00:00Z",
            "2038-05-05T10:20:30Z",
        ] {
            assert!(clocks.explain(at(time).as_second()), "{time}");
        }
        for time in [
            "1970-01-01T00:00:00Z",
            "2020-01-01T00:00:00Z",
            "2030-01-01T00:00:00Z",
            "2031-06-01T12:00:00Z",
        ] {
            assert!(!clocks.explain(at(time).as_second()), "{time}");
        }
    }
}
