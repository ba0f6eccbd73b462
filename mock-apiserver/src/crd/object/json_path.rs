//! kubectl's JSONPath, for printer columns: fields, wildcards, recursion, indexes, slices and
//! filters.
//!
//! Follows `k8s.io/client-go/util/jsonpath/jsonpath.go`.

use std::cmp::Ordering;

use serde_json::Value;

/// What `path` finds in `root`; `None` if it is malformed or cannot be followed.
pub(super) fn find<'a>(path: &str, root: &'a Value) -> Option<Vec<&'a Value>> {
    let mut found = vec![root];
    let mut rest = path.trim().trim_start_matches(['@', '$']);
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("..") {
            // Finding the descendants of descendants again would only multiply them.
            let mut all = Vec::new();
            found
                .first()
                .into_iter()
                .for_each(|value| descendants(value, &mut all));
            found = all;
            rest = if after.starts_with('[') {
                after
            } else {
                &rest[1..]
            };
        } else if let Some(after) = rest.strip_prefix('.') {
            let length = name_length(after);
            found = field(found, &after[..length].replace('\\', ""));
            rest = &after[length..];
        } else if let Some(after) = rest.strip_prefix("[?(") {
            let (condition, after) = after.split_once(")]")?;
            let lists = found
                .into_iter()
                .map(Value::as_array)
                .collect::<Option<Vec<_>>>()?;
            found = lists
                .into_iter()
                .flatten()
                .filter(|item| holds(condition, item))
                .collect();
            rest = after;
        } else {
            let (inside, after) = rest.strip_prefix('[')?.split_once(']')?;
            found = match unquoted(inside) {
                Some(name) => field(found, &name.replace('\\', "")),
                None => found
                    .into_iter()
                    .map(|list| slice(list, inside))
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .flatten()
                    .collect(),
            };
            rest = after;
        }
    }
    Some(found)
}

fn name_length(text: &str) -> usize {
    let ends = |&(at, c): &(usize, char)| ".[], $@{}".contains(c) && !text[..at].ends_with('\\');
    text.char_indices()
        .find(ends)
        .map_or(text.len(), |(at, _)| at)
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(
        value
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values()),
    )
}

fn descendants<'a>(value: &'a Value, all: &mut Vec<&'a Value>) {
    all.push(value);
    children(value).for_each(|child| descendants(child, all));
}

fn field<'a>(values: Vec<&'a Value>, name: &str) -> Vec<&'a Value> {
    match name {
        "" => values,
        "*" => values.into_iter().flat_map(children).collect(),
        _ => values
            .into_iter()
            .filter_map(|value| value.get(name))
            .collect(),
    }
}

/// Applies a subscript such as `*`, `1`, `-1` or `1:3`. Of a union such as `0,1`, a column shows
/// only the first.
fn slice<'a>(list: &'a Value, range: &str) -> Option<&'a [Value]> {
    let items = list.as_array()?;
    let index = |text: &str, otherwise: usize| match text.trim() {
        "" | "*" => Some(otherwise),
        text => text.parse::<isize>().ok().and_then(|index| {
            usize::try_from(index)
                .ok()
                .or(items.len().checked_add_signed(index))
        }),
    };
    let mut bounds = range.split(',').next()?.split(':');
    let start = index(bounds.next()?, 0)?;
    let end = match bounds.next() {
        None if range != "*" => start + 1,
        end => index(end.unwrap_or_default(), items.len())?,
    };
    items.get(start..end)
}

/// Whether a filter holds. It is `@.a`, or `@.a` compared with a literal.
fn holds(condition: &str, item: &Value) -> bool {
    let is_operator = |c: char| "!<>=".contains(c);
    let (left, rest) = condition.split_at(condition.find(is_operator).unwrap_or(condition.len()));
    let right = rest.trim_start_matches(is_operator);
    let operator = &rest[..rest.len() - right.len()];
    let Some(&left) = find(left, item).unwrap_or_default().first() else {
        return false;
    };
    let right = unquoted(right.trim())
        .map(Value::from)
        .or_else(|| serde_json::from_str(right).ok());
    let order = match (left, &right) {
        (Value::String(a), Some(Value::String(b))) => Some(a.cmp(b)),
        (Value::Bool(a), Some(Value::Bool(b))) => Some(a.cmp(b)),
        (Value::Number(a), Some(Value::Number(b))) => a.as_f64().partial_cmp(&b.as_f64()),
        _ => None,
    };
    matches!(
        (operator, order),
        ("", _)
            | ("==" | "<=" | ">=", Some(Ordering::Equal))
            | ("!=" | "<" | "<=", Some(Ordering::Less))
            | ("!=" | ">" | ">=", Some(Ordering::Greater))
    )
}
