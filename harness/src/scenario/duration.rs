//! Durations as scenarios and flags write them.

use std::time::Duration;

const UNITS: [(&str, f64); 5] = [
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
    ("d", 86_400.0),
];
const LONGEST_DAYS: f64 = 3650.0;

/// Reads `500ms`, `30s`, `1.5m`, `1h30m` or `2d`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let invalid = || {
        format!(
            "`{text}` is not a duration; write a number and a unit, as in `500ms`, `30s`, `5m`, `1h30m` or `2d`"
        )
    };
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.trim();
    let mut seconds = 0.0;
    if rest == "0" {
        return Ok(Duration::ZERO);
    }
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c)).ok_or_else(invalid)?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, scale) = UNITS
            .iter()
            .find(|(name, _)| *name == unit.trim())
            .ok_or_else(invalid)?;
        seconds += number.parse::<f64>().map_err(|_| invalid())? * scale;
        rest = tail;
        if seconds > LONGEST_DAYS * 86_400.0 {
            return Err(format!(
                "`{text}` is longer than the limit of {LONGEST_DAYS}d"
            ));
        } else if rest.is_empty() {
            return Ok(Duration::from_micros((seconds * 1e6).round() as u64));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_add_up() {
        for (text, millis) in [
            ("0", 0),
            ("5ms", 5),
            ("81.92s", 81_920),
            ("1h 30m", 5_400_000),
            ("2d", 172_800_000),
        ] {
            assert_eq!(
                parse_duration(text),
                Ok(Duration::from_millis(millis)),
                "{text}"
            );
        }
        for text in [
            "",
            "30",
            "s",
            "-1s",
            "1h30",
            "5 minutes",
            "1.2.3s",
            "99999999999999999999d",
        ] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
