//! Gives scalars the types that kubectl gives them: YAML 1.1's booleans and octals, with Go's
//! number syntax.

use base64::Engine;
use serde_json::Number;

use super::Content;

/// The value of a scalar. `tag` is the suffix of a `!!` tag, or empty for a tag of another
/// namespace.
pub(super) fn resolve(text: &str, plain: bool, tag: Option<&str>) -> Result<Content, String> {
    match tag {
        None if plain => untagged(text),
        Some("binary") => binary(text),
        Some(tag @ ("null" | "bool" | "int" | "float")) => match (tag, untagged(text)?) {
            ("null", content @ Content::Null)
            | ("bool", content @ Content::Bool(_))
            | ("int" | "float", content @ Content::Number(_)) => Ok(content),
            _ => Err(format!("the value is not a !!{tag}")),
        },
        _ => Ok(Content::String(text.into())),
    }
}

fn untagged(text: &str) -> Result<Content, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Content::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Content::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Content::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => {
            return Err(format!("`{text}` is a number that JSON cannot hold"));
        }
        _ if matches!(
            text.strip_prefix(['+', '-']).unwrap_or(text),
            ".inf" | ".Inf" | ".INF"
        ) =>
        {
            return Err(format!("`{text}` is a number that JSON cannot hold"));
        }
        _ => number(text).map_or_else(|| Content::String(text.into()), Content::Number),
    })
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "");
    integer(&text).or_else(|| float(&text))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Number::from_i128(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

/// Parses a float. kubectl passes floats through JSON, where a whole one loses its fraction and is
/// read back as an integer.
fn float(text: &str) -> Option<Number> {
    if !text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
    {
        return None;
    }
    let value: f64 = text.parse().ok()?;
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        Some((value as i64).into())
    } else {
        Number::from_f64(value)
    }
}

fn binary(text: &str) -> Result<Content, String> {
    let compact: String = text.split_whitespace().collect();
    let bytes = base64::engine::general_purpose::STANDARD
        .decode(compact)
        .map_err(|_| "a !!binary value is not base64")?;
    Ok(Content::String(
        String::from_utf8_lossy(&bytes).into_owned(),
    ))
}
