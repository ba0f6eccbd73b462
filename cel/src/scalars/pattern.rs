//! Go's regular expressions, on the `regex` crate.

use regex::{Regex, RegexBuilder};

/// Compiles RE2 syntax. The error reads like Go's.
pub fn compile(source: &str) -> Result<Regex, String> {
    let failed = |what: &str, part: &str| format!("error parsing regexp: {what}: `{part}`");
    if let Some(start) = ["(?=", "(?!"]
        .into_iter()
        .find(|start| has_unescaped(source, start))
    {
        return Err(failed("invalid or unsupported Perl syntax", start));
    }
    RegexBuilder::new(&translate(source))
        .size_limit(1 << 24)
        .octal(source.contains("\\0"))
        .build()
        .map_err(|error| {
            let text = error.to_string();
            match text
                .rsplit_once("error: ")
                .map_or(text.as_str(), |(_, reason)| reason)
            {
                "unclosed group" => failed("missing closing )", source),
                "unopened group" => failed("unexpected )", source),
                "unclosed character class" => failed(
                    "missing closing ]",
                    &source[source.rfind('[').unwrap_or(0)..],
                ),
                "repetition operator missing expression" => failed(
                    "missing argument to repetition operator",
                    source.matches(['*', '+', '?']).next().unwrap_or(source),
                ),
                reason => failed(reason, source),
            }
        })
}

fn has_unescaped(source: &str, part: &str) -> bool {
    source
        .match_indices(part)
        .any(|(at, _)| !source[..at].ends_with('\\'))
}

/// Rewrites RE2 syntax for the `regex` crate. RE2's Perl classes are ASCII, its classes do not
/// nest, and a brace that starts no count is a literal.
fn translate(source: &str) -> String {
    let mut out = String::new();
    let mut in_class = false;
    let mut rest = source;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '\\' => length = escape(rest, &mut out),
            '[' if in_class && rest.starts_with("[:") && rest.contains(":]") => {
                length = rest.find(":]").map_or(length, |end| end + 2);
                out.push_str(&rest[..length]);
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '-' if in_class && out.ends_with('-') && !out.ends_with("\\-") => out.push_str("\\-"),
            '[' => {
                in_class = true;
                length = ["[^]", "[]", "["]
                    .iter()
                    .find(|start| rest.starts_with(**start))
                    .map_or(1, |start| start.len());
                out.push_str(&rest[..length].replace(']', "\\]"));
            }
            '{' if !in_class && !starts_count(rest) => out.push_str("\\{"),
            _ => {
                in_class &= c != ']';
                out.push(c);
            }
        }
        rest = &rest[length..];
    }
    out
}

/// Writes the escape that starts `rest`, and returns its length.
fn escape(rest: &str, out: &mut String) -> usize {
    let Some(escaped) = rest[1..].chars().next() else {
        out.push('\\');
        return 1;
    };
    let mut length = 1 + escaped.len_utf8();
    match escaped {
        'd' => out.push_str("[[:digit:]]"),
        'D' => out.push_str("[[:^digit:]]"),
        'w' => out.push_str("[[:word:]]"),
        'W' => out.push_str("[[:^word:]]"),
        's' => out.push_str("[\\t\\n\\f\\r ]"),
        'S' => out.push_str("[^\\t\\n\\f\\r ]"),
        '<' | '>' => out.push(escaped),
        'Q' => {
            let literal = rest[2..].split("\\E").next().unwrap_or_default();
            out.push_str(&regex::escape(literal));
            length = rest.len().min(literal.len() + 4);
        }
        _ => {
            if matches!(escaped, 'p' | 'P' | 'x') && rest[2..].starts_with('{') {
                length = rest.find('}').map_or(length, |end| end + 1);
            }
            out.push_str(&rest[..length]);
        }
    }
    length
}

fn starts_count(rest: &str) -> bool {
    let after = rest[1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    rest[1..].starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
}
