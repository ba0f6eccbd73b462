//! The paths by which a rule's `fieldPath` and a selectable field point into a schema.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/validation.go`.

use crate::schema::structural::Node;

const NO_FIELD: &str = "does not refer to a valid field";
const CUT_SHORT: &str = "unexpected end of JSON path";

/// Follows `.a.b` or `.a['b.c']` from `node`. Returns the path as errors print it, and the schema
/// that it ends at.
pub(super) fn resolve<'a>(
    mut node: &'a Node,
    path: &str,
    brackets: bool,
) -> Result<(String, &'a Node), String> {
    let mut printed = String::new();
    let mut rest = path;
    while let Some(opening) = token(&mut rest) {
        let name = match opening {
            "." => token(&mut rest).ok_or(CUT_SHORT)?.to_owned(),
            "[" if brackets => bracketed(&mut rest)?,
            "[" => return Err("array notation is not allowed".into()),
            other => return Err(format!("expected [ or . but got: {other}")),
        };
        if node.properties.is_empty() {
            node = node.values.as_deref().ok_or(NO_FIELD)?;
            printed += &format!("[{name}]");
        } else {
            node = node.properties.get(&name).ok_or(NO_FIELD)?;
            printed += &if printed.is_empty() {
                name
            } else {
                format!(".{name}")
            };
        }
    }
    Ok((printed, node))
}

fn bracketed(rest: &mut &str) -> Result<String, String> {
    let quoted = token(rest).ok_or(CUT_SHORT)?;
    let name = quoted
        .strip_prefix('\'')
        .and_then(|inner| inner.strip_suffix('\''));
    let name = name.ok_or_else(|| format!("expected single quoted string but got {quoted}"))?;
    match token(rest).ok_or(CUT_SHORT)? {
        "]" => Ok(name.replace("\\'", "'").replace("\\\\", "\\")),
        other => Err(format!("expected ] but got {other}")),
    }
}

/// Takes a delimiter, a quoted string or a name.
fn token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let bytes = rest.as_bytes();
    let length = match bytes.first()? {
        b'.' | b'[' | b']' => Some(1),
        b'\'' => (1..bytes.len())
            .find(|&at| bytes[at] == b'\'' && bytes[at - 1] != b'\\')
            .map(|at| at + 1),
        _ => rest.find(['.', '[', ']']),
    };
    let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
    *rest = after;
    Some(token)
}
