//! A CronJob's schedule and time zone.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/batch/validation/validation.go`,
//! `github.com/robfig/cron/v3/parser.go` and `github.com/robfig/cron/v3/spec.go`.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::status::quote;
use super::time;

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const DAYS: &str = "sun mon tue wed thu fri sat";
/// Each field's least and greatest value, and the names that count from the least.
const FIELDS: [(i64, i64, &str); 5] = [
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, MONTHS),
    (0, 6, DAYS),
];
const DESCRIPTORS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];
/// The bit of a field that was written as `*`.
const STAR: u64 = 1 << 63;
/// A schedule with no time within this many seconds is taken to have none.
const HORIZON: i64 = 6 * 366 * 24 * 3600;

/// The times at which a CronJob runs.
pub(crate) struct Schedule {
    times: Times,
    /// The zone of the fields, which is UTC unless the text names one.
    pub zone: TimeZone,
}

enum Times {
    /// The minutes, hours, days, months and weekdays, each as a set of bits.
    Fields([u64; 5]),
    /// This many seconds after the last run.
    Every(i64),
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, String> {
        let zoned = text.strip_prefix("TZ=").or(text.strip_prefix("CRON_TZ="));
        let (zone, text) = match zoned.and_then(|rest| rest.split_once(' ')) {
            Some((name, rest)) => {
                let unknown = || format!("provided bad location {name}: unknown time zone {name}");
                (time::zone(name).ok_or_else(unknown)?, rest.trim())
            }
            None => (TimeZone::UTC, text),
        };
        let times = Times::parse(text)?;
        Ok(Self { times, zone })
    }

    /// The first time that is later than `after`.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let after = after.as_second();
        let fields = match &self.times {
            Times::Every(seconds) => return Timestamp::from_second(after + seconds).ok(),
            Times::Fields(fields) => fields,
        };
        let has = |field: usize, value: i8| fields[field] >> value & 1 == 1;
        let mut second = (after.div_euclid(60) + 1) * 60;
        while second < after + HORIZON {
            let time = Timestamp::from_second(second).ok()?;
            let civil = self.zone.to_datetime(time);
            let (hour, minute) = (i64::from(civil.hour()), i64::from(civil.minute()));
            let minutes = if !is_the_day(fields, civil) {
                // Stopping short of midnight allows for a day on which the clocks go forward.
                (21 - hour).max(0) * 60 + 60 - minute
            } else if !has(1, civil.hour()) {
                60 - minute
            } else if !has(0, civil.minute()) {
                1
            } else {
                return Some(time);
            };
            second += minutes * 60;
        }
        None
    }

    /// The last time that is later than `after`, and no later than `until`.
    pub fn last_between(&self, after: Timestamp, until: Timestamp) -> Option<Timestamp> {
        let next = |after| self.next_after(after).filter(|time| *time <= until);
        let first = next(after)?;
        if let Times::Every(seconds) = self.times {
            let late = until.duration_since(first).as_secs() % seconds;
            return Timestamp::from_second(until.as_second() - late).ok();
        }
        // Looking back twice as far each time keeps years of missed minutes cheap.
        let starts = (6..40).map_while(|power| {
            let start = until.checked_sub(SignedDuration::from_secs(1 << power));
            start.ok().filter(|start| *start > first)
        });
        let recent = starts.filter_map(next).chain([first]).next();
        std::iter::successors(recent, |time| next(*time)).last()
    }
}

/// Where both the day and the weekday are restricted, either will do.
fn is_the_day([_, _, days, months, weekdays]: &[u64; 5], civil: DateTime) -> bool {
    let day = days >> civil.day() & 1 == 1;
    let weekday = weekdays >> civil.weekday().to_sunday_zero_offset() & 1 == 1;
    let needs_both = (days | weekdays) & STAR != 0;
    months >> civil.month() & 1 == 1
        && if needs_both {
            day && weekday
        } else {
            day || weekday
        }
}

impl Times {
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(interval) = text.strip_prefix("@every ") {
            if let Some(why) = duration_fault(interval) {
                return Err(format!("failed to parse duration {text}: time: {why}"));
            }
            let seconds = time::duration(interval).map_or(HORIZON, |it| it.as_secs());
            return Ok(Self::Every(seconds.max(1)));
        }
        if text.starts_with('@') {
            let known = DESCRIPTORS.iter().find(|(name, _)| *name == text);
            let (_, fields) = known.ok_or_else(|| format!("unrecognized descriptor: {text}"))?;
            return Self::parse(fields);
        }
        let fields: Vec<_> = text.split_whitespace().collect();
        if fields.len() != FIELDS.len() {
            return Err(format!(
                "expected exactly 5 fields, found {}: [{}]",
                fields.len(),
                fields.join(" ")
            ));
        }
        let mut sets = [0; 5];
        for ((set, field), bounds) in sets.iter_mut().zip(fields).zip(FIELDS) {
            for range in field.split(',').filter(|range| !range.is_empty()) {
                *set |= values(range, bounds)?;
            }
        }
        Ok(Self::Fields(sets))
    }
}

fn number(text: &str) -> Result<i64, String> {
    match text.parse() {
        Err(_) => Err(format!(
            "failed to parse int from {text}: strconv.Atoi: parsing {}: invalid syntax",
            quote(text)
        )),
        Ok(number @ ..0) => Err(format!("negative number ({number}) not allowed: {text}")),
        Ok(number) => Ok(number),
    }
}

/// The values of a range, as a set of bits.
fn values(range: &str, (least, most, names): (i64, i64, &str)) -> Result<u64, String> {
    let value = |text: &str| {
        let named = (least..)
            .zip(names.split_whitespace())
            .find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(value, _)| Ok(value))
    };
    let parts: Vec<_> = range.split('/').collect();
    let (start, end) = match parts[0].split('-').collect::<Vec<_>>()[..] {
        ["*" | "?", ..] => (least, most),
        [only] => (
            value(only)?,
            if parts.len() == 2 { most } else { value(only)? },
        ),
        [start, end] => (value(start)?, value(end)?),
        _ => return Err(format!("too many hyphens: {range}")),
    };
    let step = match parts[1..] {
        [] => 1,
        [step] => number(step)?,
        _ => return Err(format!("too many slashes: {range}")),
    };
    Err(match () {
        () if start < least => {
            format!("beginning of range ({start}) below minimum ({least}): {range}")
        }
        () if end > most => format!("end of range ({end}) above maximum ({most}): {range}"),
        () if start > end => {
            format!("beginning of range ({start}) beyond end of range ({end}): {range}")
        }
        () if step == 0 => format!("step of range should be a positive number: {range}"),
        () => {
            let is_star = range.starts_with(['*', '?']) && step == 1;
            let values = (start..=end).filter(|value| (value - start) % step == 0);
            return Ok(values.fold(u64::from(is_star) * STAR, |set, value| set | 1 << value));
        }
    })
}

fn duration_fault(text: &str) -> Option<String> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let known = |unit: &&str| ["", "ns", "us", "µs", "ms", "s", "m", "h"].contains(unit);
    if !unsigned.starts_with(numeric) {
        Some(format!("invalid duration {}", quote(text)))
    } else if let Some(unit) = unsigned.split(numeric).find(|unit| !known(unit)) {
        Some(format!(
            "unknown unit {} in duration {}",
            quote(unit),
            quote(text)
        ))
    } else {
        (unsigned.ends_with(numeric) && unsigned != "0")
            .then(|| format!("missing unit in duration {}", quote(text)))
    }
}

pub(crate) fn zone_fault(zone: &str) -> Option<String> {
    match zone {
        _ if time::zone(zone).is_some() => None,
        "" => Some("timeZone must be nil or non-empty string".into()),
        _ if zone.eq_ignore_ascii_case("local") => Some(
            "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"
                .into(),
        ),
        _ => Some(format!("unknown time zone {zone}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Timestamp {
        format!("{text}:00Z").parse().unwrap()
    }

    #[test]
    fn the_next_time_follows_fields_zones_and_changes_of_the_clocks() {
        for (schedule, after, next) in [
            ("*/15 * * * *", "2026-01-01T00:15", Some("2026-01-01T00:30")),
            ("@weekly", "2026-01-01T00:00", Some("2026-01-04T00:00")),
            ("0 0 13 * fri", "2026-01-01T00:00", Some("2026-01-02T00:00")),
            ("0 0 29 feb *", "2026-01-01T00:00", Some("2028-02-29T00:00")),
            ("0 0 30 2 *", "2026-01-01T00:00", None),
            ("@every 90m", "2026-01-01T00:07", Some("2026-01-01T01:37")),
            (
                "TZ=Asia/Kolkata @daily",
                "2026-01-01T00:00",
                Some("2026-01-01T18:30"),
            ),
            (
                "TZ=Europe/Berlin 30 2 * * *",
                "2026-03-28T12:00",
                Some("2026-03-30T00:30"),
            ),
            (
                "TZ=Europe/Berlin 0 0 30 3 *",
                "2026-03-28T12:00",
                Some("2026-03-29T22:00"),
            ),
        ] {
            let found = Schedule::parse(schedule).unwrap().next_after(time(after));
            assert_eq!(found, next.map(time), "{schedule}");
        }
    }

    #[test]
    fn of_many_missed_times_the_last_is_found() {
        for (schedule, last) in [
            ("* * * * *", "2026-06-01T10:20"),
            ("5 9-17 * 1 *", "2026-01-31T17:05"),
            ("@every 1h", "2026-06-01T10:00"),
        ] {
            let schedule = Schedule::parse(schedule).unwrap();
            let found = schedule.last_between(time("2001-01-01T00:00"), time("2026-06-01T10:20"));
            assert_eq!(found, Some(time(last)));
        }
    }
}
