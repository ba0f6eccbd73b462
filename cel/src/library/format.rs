//! `format`: a few of printf's clauses, with fractions written for an English reader.
//!
//! Follows `github.com/google/cel-go/ext/formatting.go`.

use crate::failure::{Failure, Outcome, fail};
use crate::scalars::go::quote;
use crate::value::Val;

const DEFAULT_PRECISION: usize = 6;
/// The largest precision of a clause. No `f64` has more digits after its point.
const MAX_PRECISION: usize = 1074;

/// Fills the clauses of `template` with `values`, in order. Values that are left over are ignored.
pub(super) fn format(template: &str, values: &[Val]) -> Outcome<String> {
    fill(template, values.len(), |verb, precision, index| {
        format_one(verb, precision, &values[index])
    })
}

/// Replaces each clause with what `text_of` makes of its verb, its precision and the index of its
/// value, of which there are `count`.
pub(crate) fn fill(
    template: &str,
    count: usize,
    mut text_of: impl FnMut(char, usize, usize) -> Outcome<String>,
) -> Outcome<String> {
    let mut text = String::new();
    let mut rest = template;
    let mut used = 0;
    while let Some((literal, clause)) = rest.split_once('%') {
        text.push_str(literal);
        if let Some(after) = clause.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        if used == count {
            return fail(format!("index {used} out of range"));
        }
        let (precision, clause) = split_precision(clause)?;
        let mut chars = clause.chars();
        let Some(verb) = chars.next() else {
            return fail("unexpected end of string");
        };
        text.push_str(&text_of(verb, precision, used)?);
        rest = chars.as_str();
        used += 1;
    }
    Ok(text + rest)
}

fn split_precision(clause: &str) -> Outcome<(usize, &str)> {
    let Some(after) = clause.strip_prefix('.') else {
        return Ok((DEFAULT_PRECISION, clause));
    };
    let malformed = |why: &str| {
        fail(format!(
            "could not parse formatting clause: error while parsing precision: {why}"
        ))
    };
    match after.find(|c: char| !c.is_ascii_digit()) {
        None => malformed("could not find end of precision specifier"),
        Some(0) => malformed(
            r#"error while converting precision to integer: strconv.Atoi: parsing "": invalid syntax"#,
        ),
        Some(end) => match after[..end].parse::<usize>() {
            Ok(precision @ ..=MAX_PRECISION) => Ok((precision, &after[end..])),
            _ => malformed(&format!("the precision is more than {MAX_PRECISION}")),
        },
    }
}

pub(crate) fn format_one(verb: char, precision: usize, value: &Val) -> Outcome<String> {
    let (text, rule) = match verb {
        's' => return plain(value),
        'd' => (
            value.integer().map(|number| number.to_string()),
            "decimal clause can only be used on integers",
        ),
        'f' => (
            double(value).map(|number| fixed(number, precision)),
            "fixed-point clause can only be used on doubles",
        ),
        'e' => (
            double(value).map(scientific),
            "scientific clause can only be used on doubles",
        ),
        'b' => (
            signed(
                value.integer().or(value.as_bool().map(i128::from)),
                |number| format!("{number:b}"),
            ),
            "only integers and bools can be formatted as binary",
        ),
        'o' => (
            signed(value.integer(), |number| format!("{number:o}")),
            "octal clause can only be used on integers",
        ),
        'x' | 'X' => (
            hexadecimal(value).map(|text| {
                if verb == 'X' {
                    text.to_uppercase()
                } else {
                    text
                }
            }),
            "only integers, byte buffers, and strings can be formatted as hex",
        ),
        _ => {
            return fail(format!(
                "could not parse formatting clause: unrecognized formatting clause \"{verb}\""
            ));
        }
    };
    text.ok_or_else(|| wrong_type(rule, value))
}

fn wrong_type(rule: &str, value: &Val) -> Failure {
    Failure::Error(format!(
        "error during formatting: {rule}, was given {}",
        value.type_name()
    ))
}

/// The text of `%s`.
fn plain(value: &Val) -> Outcome<String> {
    match value {
        Val::List(list) => {
            let items = list
                .items
                .iter()
                .map(literal)
                .collect::<Outcome<Vec<_>>>()?;
            Ok(format!("[{}]", items.join(", ")))
        }
        Val::Map(map) => {
            let entries = map
                .entries
                .iter()
                .map(|(key, value)| Ok((literal(key)?, literal(value)?)));
            let mut entries = entries.collect::<Outcome<Vec<_>>>()?;
            entries.sort();
            let entries: Vec<_> = entries
                .iter()
                .map(|(key, value)| format!("{key}:{value}"))
                .collect();
            Ok(format!("{{{}}}", entries.join(", ")))
        }
        Val::Optional(_) | Val::Opaque(_) => Err(wrong_type(
            "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, \
             and timestamps",
            value,
        )),
        _ => Ok(value.to_string()),
    }
}

/// The text of a value inside a list or map, which reads as CEL.
fn literal(value: &Val) -> Outcome<String> {
    Ok(match value {
        Val::String(text) => quote(text),
        Val::Bytes(_) => format!("b{}", quote(&value.to_string())),
        Val::Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Val::Double(_) => quote(&value.to_string()),
        Val::Timestamp(_) => format!("timestamp(\"{value}\")"),
        Val::Duration(_) => format!("duration(\"{value}\")"),
        _ => plain(value)?,
    })
}

fn double(value: &Val) -> Option<f64> {
    match value {
        Val::Double(number) => Some(*number),
        Val::String(text) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => {
            text.parse().ok()
        }
        _ => None,
    }
}

/// A number such as `1,234.50`.
fn fixed(number: f64, precision: usize) -> String {
    let mut text = format!("{number:.precision$}").replace("inf", "∞");
    let first_digit = usize::from(text.starts_with('-'));
    let mut end = if number.is_finite() {
        text.find('.').unwrap_or(text.len())
    } else {
        0
    };
    while end > first_digit + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}

/// A number such as `1.230000×10⁻⁰³`. cel-go passes the clause's precision as a width, so it does
/// not count.
fn scientific(number: f64) -> String {
    let text = format!("{number:.DEFAULT_PRECISION$e}");
    let Some((mantissa, exponent)) = text.split_once('e') else {
        return fixed(number, 0);
    };
    let sign = if exponent.starts_with('-') { "⁻" } else { "" };
    let digits = format!("{:0>2}", exponent.trim_start_matches('-'));
    let raised: String = digits
        .bytes()
        .filter_map(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth((digit - b'0').into()))
        .collect();
    format!("{mantissa}×10{sign}{raised}")
}

/// Writes a negative number with a sign, as Go does in every base.
fn signed(number: Option<i128>, digits: fn(u128) -> String) -> Option<String> {
    number.map(|number| {
        format!(
            "{}{}",
            if number < 0 { "-" } else { "" },
            digits(number.unsigned_abs())
        )
    })
}

fn hexadecimal(value: &Val) -> Option<String> {
    let bytes = match value {
        Val::String(text) => text.as_bytes(),
        Val::Bytes(bytes) => bytes,
        _ => return signed(value.integer(), |number| format!("{number:x}")),
    };
    Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
