//! The string formats that a schema can ask for. Any other format is ignored.
//!
//! Follows `k8s.io/kube-openapi/pkg/validation/strfmt/default.go`.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use crate::scalars::base64::decode_base64;
use crate::scalars::time;

type Check = fn(&str) -> bool;

macro_rules! pattern {
    ($pattern:expr) => {
        |text| {
            static PATTERN: LazyLock<Regex> =
                LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
            PATTERN.is_match(text)
        }
    };
}

fn check(format: &str) -> Option<Check> {
    if format.is_empty() {
        return None;
    }
    Some(match format.replace('-', "").as_str() {
        "bsonobjectid" => |text| text.len() == 24 && is_hex(text),
        "byte" => {
            |text| !text.is_empty() && !text.contains(['\r', '\n']) && decode_base64(text).is_ok()
        }
        "cidr" => is_cidr,
        "creditcard" => is_card_number,
        "date" => |text| date(text).is_some(),
        "datetime" => is_date_time,
        "duration" => |text| duration(text).is_some(),
        "email" => pattern!(
            r#"^\s*([^<>@]*<)?("[^"]+"|[^\s"(),.:;<>@\[\]\\]+(\.[^\s"(),.:;<>@\[\]\\]+)*)@[^\s"(),.:;<>@\\]+(\.[^\s"(),.:;<>@\\]+)*>?\s*$"#
        ),
        "hexcolor" => |text| {
            Some(text.strip_prefix('#').unwrap_or(text))
                .is_some_and(|hex| matches!(hex.len(), 3 | 6) && is_hex(hex))
        },
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && address_bits(text).is_some(),
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "mac" => is_mac,
        "password" => |_| true,
        "rgbcolor" => {
            pattern!(r"^rgb\((\s*(0|[1-9][0-9]?|1[0-9][0-9]|2[0-4][0-9]|25[0-5])\s*(,|\)$)){3}$")
        }
        "ssn" => pattern!(r"^[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}$"),
        "uri" => pattern!(
            r"^(\*$|/|[A-Za-z][A-Za-z0-9+.-]*:(//[^/?# ]*([/?#]|$)|/[^/]|/$|[^/]|$))[^\x00-\x1f\x7f]*$"
        ),
        "uuid" => |text| is_uuid(text, None),
        "uuid3" => |text| is_uuid(text, Some(b'3')),
        "uuid4" => |text| is_uuid(text, Some(b'4')),
        "uuid5" => |text| is_uuid(text, Some(b'5')),
        _ => return None,
    })
}

/// Whether a format is checked.
pub fn is_known(format: &str) -> bool {
    check(format).is_some()
}

/// Whether a text has a format. Every text has an unknown one.
pub fn accepts(format: &str, text: &str) -> bool {
    check(format).is_none_or(|check| check(text))
}

/// The start of a day that is written as `2001-02-03`, in UTC.
pub fn date(text: &str) -> Option<Timestamp> {
    time::timestamp(&format!("{text}T00:00:00Z")).ok()
}

/// Whether a text is a `date-time`. Any character may precede the fraction, and case does not
/// matter.
fn is_date_time(text: &str) -> bool {
    let is_time: Check =
        pattern!(r"^([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](.[0-9]+)?(z|[+-][0-9]{2}:[0-9]{2})$");
    let text = text.to_lowercase();
    let mut parts = text.split('t');
    parts.next().and_then(date).is_some() && parts.next().is_some_and(is_time)
}

/// Go's durations, or any text with a number and a unit in it, such as `3 days`.
pub fn duration(text: &str) -> Option<SignedDuration> {
    const SECOND: i64 = 1_000_000_000;
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    static TERM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([0-9]+)\s*([A-Za-zµ]+)").expect("the pattern is valid"));
    time::duration(text).or_else(|| {
        let terms = TERM.captures_iter(text).filter_map(|term| {
            let unit = term[2].to_lowercase();
            let (.., length) = UNITS
                .iter()
                .find(|(short, long, _)| short.contains(&&*unit) || unit.starts_with(long))?;
            Some(term[1].parse::<i64>().ok()?.wrapping_mul(*length))
        });
        terms
            .reduce(i64::wrapping_add)
            .map(SignedDuration::from_nanos)
    })
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The width of an address. Kubernetes lets the parts of an IPv4 address start with zeros.
fn address_bits(text: &str) -> Option<u8> {
    let is_octet =
        |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()) && part.parse::<u8>().is_ok();
    if text.split('.').count() == Ipv4Addr::LOCALHOST.octets().len()
        && text.split('.').all(is_octet)
    {
        return Some(32);
    }
    text.parse::<Ipv6Addr>().ok().map(|_| 128)
}

fn is_cidr(text: &str) -> bool {
    let Some((address, prefix)) = text
        .split_once('/')
        .filter(|(_, prefix)| !prefix.starts_with('+'))
    else {
        return false;
    };
    address_bits(address)
        .zip(prefix.parse::<u8>().ok())
        .is_some_and(|(bits, prefix)| prefix <= bits)
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)]
        .into_iter()
        .any(|(separator, width)| {
            text.split(separator)
                .all(|group| group.len() == width && is_hex(group))
                && matches!(text.split(separator).count() * width / 2, 6 | 8 | 20)
        })
}

/// Whether a text is a `hostname`. A single label may have a dash only in second place; a longer
/// name must end in letters.
fn is_hostname(text: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || "$+<=>^`|~".contains(c);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.chars().all(|c| is_plain(c) || c == '-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    match text.rsplit_once('.') {
        None => {
            (1..=63).contains(&text.len())
                && text
                    .chars()
                    .enumerate()
                    .all(|(at, c)| is_plain(c) || (at, c) == (1, '-'))
        }
        Some((rest, last)) => {
            let is_top_level =
                (2..=63).contains(&last.len()) && last.chars().all(char::is_alphabetic);
            text.len() <= 255 && is_top_level && rest.split('.').all(is_label)
        }
    }
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let is_shaped: Check = pattern!(r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$");
    let digits = text.replace('-', "").to_lowercase().into_bytes();
    let has_version =
        |version| digits[12] == version && (version == b'3' || b"89ab".contains(&digits[16]));
    is_shaped(text) && version.is_none_or(has_version)
}

/// The digits of a number that spaces and dashes may group. `X` is ten.
fn grouped_digits(text: &str) -> Option<Vec<u32>> {
    let digits = text.chars().filter(|&c| c != '-' && !c.is_whitespace());
    digits
        .map(|c| if c == 'X' { Some(10) } else { c.to_digit(10) })
        .collect()
}

fn is_isbn10(text: &str) -> bool {
    let digits =
        grouped_digits(text).filter(|digits| digits.len() == 10 && !digits[..9].contains(&10));
    digits.is_some_and(|digits| {
        (1..)
            .zip(digits)
            .map(|(weight, digit)| weight * digit)
            .sum::<u32>()
            % 11
            == 0
    })
}

fn is_isbn13(text: &str) -> bool {
    let digits = grouped_digits(text).filter(|digits| digits.len() == 13 && !digits.contains(&10));
    digits.is_some_and(|digits| {
        [1, 3]
            .iter()
            .cycle()
            .zip(digits)
            .map(|(weight, digit)| weight * digit)
            .sum::<u32>()
            % 10
            == 0
    })
}

fn is_card_number(text: &str) -> bool {
    let is_issued: Check = pattern!(
        r"^(4.{12}(.{3})?|5[1-5].{14}|6(011|5..).{12}|3[47].{13}|3(0[0-5]|[68].).{11}|(2131|1800|35...).{11})$"
    );
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    let luhn = |(place, digit): (usize, u8)| {
        let weighted = usize::from(digit - b'0') * (1 + place % 2);
        weighted / 10 + weighted % 10
    };
    is_issued(&digits) && digits.bytes().rev().enumerate().map(luhn).sum::<usize>() % 10 == 0
}
