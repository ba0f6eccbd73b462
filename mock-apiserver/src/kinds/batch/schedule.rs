//! The syntax of a CronJob's schedule and time zone.
//!
//! Follows
//! `k8s.io/kubernetes/pkg/apis/batch/validation/validation.go` and `github.com/robfig/cron/v3/parser.go`.

use crate::meta::status::quote;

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
const DESCRIPTORS: [&str; 7] = [
    "@yearly",
    "@annually",
    "@monthly",
    "@weekly",
    "@daily",
    "@midnight",
    "@hourly",
];
pub(super) fn fault(schedule: &str) -> Option<String> {
    let zoned = schedule
        .strip_prefix("TZ=")
        .or(schedule.strip_prefix("CRON_TZ="));
    let schedule = match zoned.and_then(|rest| rest.split_once(' ')) {
        Some((zone, _)) if !is_zone(zone) => {
            return Some(format!(
                "provided bad location {zone}: unknown time zone {zone}"
            ));
        }
        Some((_, rest)) => rest.trim(),
        None => schedule,
    };
    if let Some(interval) = schedule.strip_prefix("@every ") {
        return duration_fault(interval)
            .map(|why| format!("failed to parse duration {schedule}: time: {why}"));
    }
    if schedule.starts_with('@') {
        return (!DESCRIPTORS.contains(&schedule))
            .then(|| format!("unrecognized descriptor: {schedule}"));
    }
    let fields: Vec<_> = schedule.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return Some(format!(
            "expected exactly 5 fields, found {}: [{}]",
            fields.len(),
            fields.join(" ")
        ));
    }
    let mut ranges = fields
        .iter()
        .zip(FIELDS)
        .flat_map(|(field, bounds)| field.split(',').map(move |range| (range, bounds)));
    ranges.find_map(|(range, bounds)| {
        check_range(range, bounds)
            .err()
            .filter(|_| !range.is_empty())
    })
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

fn check_range(range: &str, (least, most, names): (i64, i64, &str)) -> Result<(), String> {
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
        () => return Ok(()),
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

fn is_zone(name: &str) -> bool {
    crate::meta::time::zone(name).is_some()
}

pub(super) fn zone_fault(zone: &str) -> Option<String> {
    match zone {
        _ if is_zone(zone) => None,
        "" => Some("timeZone must be nil or non-empty string".into()),
        _ if zone.eq_ignore_ascii_case("local") => Some(
            "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"
                .into(),
        ),
        _ => Some(format!("unknown time zone {zone}")),
    }
}
