//! Strings and numbers as Go prints them.

use std::fmt::Write;

/// Go's `%q`.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\u{7}' => out.push_str("\\a"),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\u{b}' => out.push_str("\\v"),
            c if c.is_ascii_control() => _ = write!(out, "\\x{:02x}", c as u32),
            c if c.is_control() || (c.is_whitespace() && c != ' ') => {
                _ = write!(out, "\\u{:04x}", c as u32)
            }
            c => out.push(c),
        }
    }
    out.push('"');
    out
}

/// The shortest text of a number, with an exponent once that is below -4 or reaches `limit`.
pub fn float_within(number: f64, limit: i32) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) if power < -4 || power >= limit => format!("{digits}e{power:+03}"),
        Some(_) => number.to_string(),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}
