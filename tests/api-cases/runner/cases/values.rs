//! The dotted paths of cases, and the text form of recorded answers.

use serde_json::Value;

/// Follows a dotted path. In a list, a number indexes, `*` maps and `key=value` selects.
pub fn dig(value: &Value, path: &str) -> Value {
    if path.is_empty() {
        return value.clone();
    }
    let (head, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Object(entries) => entries
            .get(path)
            .cloned()
            .unwrap_or_else(|| dig(&value[head], rest)),
        Value::Array(items) if head == "*" => items.iter().map(|item| dig(item, rest)).collect(),
        Value::Array(items) => {
            let item = match head.split_once('=') {
                Some((key, wanted)) => items.iter().find(|item| item[key] == wanted),
                None => head.parse().ok().and_then(|index: usize| items.get(index)),
            };
            item.map_or(Value::Null, |item| dig(item, rest))
        }
        _ => Value::Null,
    }
}

/// Sets the value at a dotted path, making maps on the way. `None` if the path leads through
/// anything else.
pub fn set(holder: &mut Value, path: &str, value: Value) -> Option<()> {
    let Some((head, rest)) = path.split_once('.') else {
        holder.as_object_mut()?.insert(path.to_owned(), value);
        return Some(());
    };
    let inner = match holder {
        Value::Array(items) => items.get_mut(head.parse::<usize>().ok()?)?,
        _ => holder
            .as_object_mut()?
            .entry(head)
            .or_insert_with(|| serde_json::json!({})),
    };
    set(inner, rest, value)
}

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// JSON in ASCII, with sorted keys and a space after each comma and colon.
pub fn one_line(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(one_line).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(entries) => {
            let entry = |(key, item): (&String, _)| {
                format!("{}: {}", one_line(&key.as_str().into()), one_line(item))
            };
            format!(
                "{{{}}}",
                entries.iter().map(entry).collect::<Vec<_>>().join(", ")
            )
        }
        _ => {
            let mut text = String::new();
            for unit in value.to_string().encode_utf16() {
                match u8::try_from(unit) {
                    Ok(byte @ ..0x7f) => text.push(byte.into()),
                    _ => text.push_str(&format!("\\u{unit:04x}")),
                }
            }
            text
        }
    }
}
