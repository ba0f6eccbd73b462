//! The string extension, in the version that Kubernetes enables. Indexes count characters, not
//! bytes.
//!
//! Follows `github.com/google/cel-go/ext/strings.go`.

use super::format::format;
use crate::failure::{Outcome, fail};
use crate::value::Val;

/// Calls a function of strings. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    use Val::{Int, List, String as Text};
    Some(match (name, arguments) {
        ("charAt", [Text(text), Int(index)]) => byte_offset(text, *index)
            .map(|start| text[start..].chars().take(1).collect::<String>().into()),
        ("substring", [Text(text), Int(start)]) => {
            byte_offset(text, *start).map(|start| text[start..].into())
        }
        ("substring", [Text(text), Int(start), Int(end)]) => substring(text, *start, *end),
        ("indexOf", [Text(text), Text(part)]) => Ok(position(text, text.find(&**part))),
        ("lastIndexOf", [Text(text), Text(part)]) => Ok(position(text, text.rfind(&**part))),
        ("indexOf" | "lastIndexOf", [Text(text), Text(part), Int(from)]) => {
            search(text, part, *from, name == "indexOf")
        }
        ("lowerAscii", [Text(text)]) => Ok(text.to_ascii_lowercase().into()),
        ("upperAscii", [Text(text)]) => Ok(text.to_ascii_uppercase().into()),
        ("trim", [Text(text)]) => Ok(text.trim().into()),
        ("replace", [Text(text), Text(old), Text(new), rest @ ..]) => {
            Ok(text.replacen(&**old, new, limit(rest)).into())
        }
        ("split", [Text(text), Text(separator), rest @ ..]) => {
            Ok(split(text, separator, limit(rest)))
        }
        ("join", [List(list)]) => join(&list.items, ""),
        ("join", [List(list), Text(separator)]) => join(&list.items, separator),
        ("strings.quote", [Text(text)]) => Ok(quote(text).into()),
        ("format", [Text(template), List(values)]) => {
            format(template, &values.items).map(Val::from)
        }
        _ => return None,
    })
}

/// Where a character starts. The index just past the last character is in range.
fn byte_offset(text: &str, index: i64) -> Outcome<usize> {
    let mut starts = text
        .char_indices()
        .map(|(start, _)| start)
        .chain([text.len()]);
    let start = usize::try_from(index)
        .ok()
        .and_then(|index| starts.nth(index));
    start.map_or_else(|| fail(format!("index out of range: {index}")), Ok)
}

/// The index of the character at a byte offset, or -1.
fn position(text: &str, offset: Option<usize>) -> Val {
    Val::Int(offset.map_or(-1, |offset| text[..offset].chars().count() as i64))
}

fn substring(text: &str, start: i64, end: i64) -> Outcome {
    if start > end {
        return fail(format!(
            "invalid substring range. start: {start}, end: {end}"
        ));
    }
    Ok(text[byte_offset(text, start)?..byte_offset(text, end)?].into())
}

/// Finds the nearest `part` that starts at the index `from`, or after it if `forward` and else
/// before it.
fn search(text: &str, part: &str, from: i64, forward: bool) -> Outcome {
    if part.is_empty() {
        return Ok(Val::Int(from));
    }
    if from >= text.chars().count() as i64 {
        return Ok(Val::Int(-1));
    }
    let start = byte_offset(text, from)?;
    let found = if forward {
        text[start..].find(part).map(|offset| start + offset)
    } else {
        text[..text.floor_char_boundary(start + part.len())].rfind(part)
    };
    Ok(position(text, found))
}

/// The optional last argument of `replace` and `split`. A negative one means no limit.
fn limit(rest: &[Val]) -> usize {
    rest.first()
        .and_then(Val::integer)
        .and_then(|limit| limit.try_into().ok())
        .unwrap_or(usize::MAX)
}

fn split(text: &str, separator: &str, limit: usize) -> Val {
    if !separator.is_empty() {
        return Val::list(text.splitn(limit, separator).map(Val::from));
    }
    let starts: Vec<usize> = text
        .char_indices()
        .map(|(start, _)| start)
        .take(limit)
        .collect();
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    Val::list(
        starts
            .iter()
            .zip(ends)
            .map(|(&start, end)| text[start..end].into()),
    )
}

fn join(items: &[Val], separator: &str) -> Outcome {
    let texts = items.iter().map(|item| {
        item.as_str()
            .map_or_else(|| fail(format!("join: invalid input: {item}")), Ok)
    });
    Ok(texts.collect::<Outcome<Vec<_>>>()?.join(separator).into())
}

/// A CEL string literal. Unlike Go's `%q`, it escapes only the characters that have a letter of
/// their own.
fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\u{7}\u{8}\u{c}\n\r\t\u{b}\\\"".find(c) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
