//! Finds UUIDs, times and the names of stand-in nodes in a text.

use std::{ops::Range, sync::LazyLock};

use jiff::{civil::DateTime, tz::Offset};
use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Uuid,
    Time,
    Node,
}

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let uid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    let time = "[0-9]{4}-[0-9]{2}-[0-9]{2}[T _][0-9]{2}:?[0-9]{2}:?[0-9]{2}(?:[.][0-9]+)?";
    let zone = "(?:Z|[+-][0-9]{2}:[0-9]{2}| [+-][0-9]{4} [A-Z]+)?";
    let node = understudy_apiserver::internal::controllers::NODE_PREFIX;
    Regex::new(&format!("{uid}|{time}{zone}|{node}[a-z0-9-]+")).expect("the pattern is valid")
});

pub(crate) fn find(text: &str) -> impl Iterator<Item = (Range<usize>, Shape)> {
    SHAPES.find_iter(text).map(|found| {
        let shape = match found.as_str().as_bytes() {
            [b'u', ..] => Shape::Node,
            [_, _, _, _, b'-', ..] => Shape::Time,
            _ => Shape::Uuid,
        };
        (found.range(), shape)
    })
}

/// The seconds since 1970 of a [`Shape::Time`], which is in UTC unless it has an offset. `None` if
/// it is no real date.
pub(crate) fn seconds(time: &str) -> Option<i64> {
    let (date, rest) = time.split_at_checked(10)?;
    let (clock, zone) = rest.split_at(rest.find(['+', '-']).unwrap_or(rest.len()));
    let digits = |text: &str| {
        text.chars()
            .filter(char::is_ascii_digit)
            .collect::<String>()
    };
    let civil: DateTime = format!("{date}T{}", digits(clock).get(..6)?).parse().ok()?;
    let hours_and_minutes: i64 = digits(zone).parse().unwrap_or(0);
    let offset = hours_and_minutes / 100 * 3600 + hours_and_minutes % 100 * 60;
    let local = Offset::UTC.to_timestamp(civil).ok()?.as_second();
    Some(if zone.starts_with('-') {
        local + offset
    } else {
        local - offset
    })
}

#[cfg(test)]
mod tests {
    use super::seconds;

    #[test]
    fn each_format_gives_the_same_instant() {
        for time in [
            "1970-01-01T01:00:00.5Z",
            "1970-01-01_010000",
            "1970-01-01T03:30:00+02:30",
            "1970-01-01 00:00:00 -0100 X",
        ] {
            assert_eq!(seconds(time), Some(3600), "{time}");
        }
        assert_eq!(seconds("2026-13-01T00:00:00Z"), None);
    }
}
