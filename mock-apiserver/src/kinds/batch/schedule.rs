//! The syntax of a CronJob's schedule and time zone.

use crate::error::quote;

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const DAYS: &str = "sun mon tue wed thu fri sat";
/// Each field's least and greatest value, and the names that count from the least.
const FIELDS: [(i64, i64, &str); 5] = [(0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, MONTHS), (0, 6, DAYS)];
const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const AREAS: &str =
    "Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile Etc Europe Indian Mexico Pacific US";
const PLAIN_ZONES: &str = "CET CST6CDT Cuba EET EST EST5EDT Egypt Eire GB GB-Eire GMT GMT+0 GMT-0 GMT0 Greenwich HST \
    Hongkong Iceland Iran Israel Jamaica Japan Kwajalein Libya MET MST MST7MDT NZ NZ-CHAT Navajo PRC PST8PDT Poland \
    Portugal ROC ROK Singapore Turkey UCT UTC Universal W-SU WET Zulu";

pub(super) fn fault(schedule: &str) -> Option<String> {
    let zoned = schedule.starts_with("TZ=") || schedule.starts_with("CRON_TZ=");
    let schedule = schedule.split_once(' ').filter(|_| zoned).map_or(schedule, |(_, rest)| rest.trim());
    if let Some(interval) = schedule.strip_prefix("@every ") {
        return duration_fault(interval).map(|why| format!("failed to parse duration {schedule}: time: {why}"));
    }
    if schedule.starts_with('@') {
        return (!DESCRIPTORS.contains(&schedule)).then(|| format!("unrecognized descriptor: {schedule}"));
    }
    let fields: Vec<_> = schedule.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return Some(format!("expected exactly 5 fields, found {}: [{}]", fields.len(), fields.join(" ")));
    }
    let mut ranges =
        fields.iter().zip(FIELDS).flat_map(|(field, bounds)| field.split(',').map(move |range| (range, bounds)));
    ranges.find_map(|(range, bounds)| check_range(range, bounds).err().filter(|_| !range.is_empty()))
}

fn number(text: &str) -> Result<i64, String> {
    match text.parse() {
        Err(_) => {
            Err(format!("failed to parse int from {text}: strconv.Atoi: parsing {}: invalid syntax", quote(text)))
        }
        Ok(number @ ..0) => Err(format!("negative number ({number}) not allowed: {text}")),
        Ok(number) => Ok(number),
    }
}

fn check_range(range: &str, (least, most, names): (i64, i64, &str)) -> Result<(), String> {
    let value = |text: &str| {
        let named = (least..).zip(names.split_whitespace()).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(value, _)| Ok(value))
    };
    let parts: Vec<_> = range.split('/').collect();
    let (start, end) = match parts[0].split('-').collect::<Vec<_>>()[..] {
        ["*" | "?", ..] => (least, most),
        [only] => (value(only)?, if parts.len() == 2 { most } else { value(only)? }),
        [start, end] => (value(start)?, value(end)?),
        _ => return Err(format!("too many hyphens: {range}")),
    };
    let step = match parts[1..] {
        [] => 1,
        [step] => number(step)?,
        _ => return Err(format!("too many slashes: {range}")),
    };
    Err(match () {
        () if start < least => format!("beginning of range ({start}) below minimum ({least}): {range}"),
        () if end > most => format!("end of range ({end}) above maximum ({most}): {range}"),
        () if start > end => format!("beginning of range ({start}) beyond end of range ({end}): {range}"),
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
        Some(format!("unknown unit {} in duration {}", quote(unit), quote(text)))
    } else {
        (unsigned.ends_with(numeric) && unsigned != "0").then(|| format!("missing unit in duration {}", quote(text)))
    }
}

/// Any capitalized place in a known area passes: the fake has no time zone database, so that it answers alike everywhere.
pub(super) fn zone_fault(zone: &str) -> Option<String> {
    let place = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_uppercase())
            && part.len() <= 14
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "_+-".contains(c))
    };
    let known = match zone.split_once('/') {
        Some((area, rest)) => AREAS.split(' ').any(|known| known == area) && rest.split('/').all(place),
        None => PLAIN_ZONES.split(' ').any(|known| known == zone),
    };
    match zone {
        _ if known => None,
        "" => Some("timeZone must be nil or non-empty string".into()),
        _ if zone.eq_ignore_ascii_case("local") => {
            Some("timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones".into())
        }
        _ => Some(format!("unknown time zone {zone}")),
    }
}
