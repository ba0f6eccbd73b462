//! Writes YAML for snapshots. It uses no library, so that no upgrade changes users' files.

use serde_json::Value;

use crate::model::json::sorted;

/// A list of scalars, or a map of scalars in a list, goes on one line if that is no longer than
/// this.
const ONE_LINE: usize = 90;

pub(super) fn document(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0, false);
    out.trim_start().to_owned() + "\n"
}

/// A map with one key.
pub(super) fn entry(key: &str, value: &Value) -> String {
    let mut out = format!("{}:", quoted(key));
    write(&mut out, value, 1, false);
    out + "\n"
}

/// Writes a value after its `key:` or its `-`.
fn write(out: &mut String, value: &Value, depth: usize, in_list: bool) {
    let new_line = |out: &mut String, index: usize| match (in_list, index) {
        (true, 0) => out.push(' '),
        _ => out.extend(["\n"].into_iter().chain(std::iter::repeat_n("  ", depth))),
    };
    match (value, one_line(value, in_list)) {
        (Value::String(text), _) if is_block(text) => {
            out.push_str(if text.ends_with('\n') { " |" } else { " |-" });
            text.lines().for_each(|line| {
                if line.is_empty() {
                    out.push('\n')
                } else {
                    new_line(out, 1)
                }
                out.push_str(line);
            });
        }
        (Value::Object(map), None) => {
            for (index, (key, field)) in sorted(map).into_iter().enumerate() {
                new_line(out, index);
                out.extend([&quoted(key), ":"]);
                write(out, field, depth + 1, false);
            }
        }
        (Value::Array(items), None) => {
            for (index, item) in items.iter().enumerate() {
                new_line(out, index);
                out.push('-');
                write(out, item, depth + 1, true);
            }
        }
        (_, line) => out.extend([" ", &line.unwrap_or_default()]),
    }
}

fn one_line(value: &Value, in_list: bool) -> Option<String> {
    let line = match value {
        Value::Array(items) => format!(
            "[{}]",
            items
                .iter()
                .map(scalar)
                .collect::<Option<Vec<_>>>()?
                .join(", ")
        ),
        Value::Object(map) if in_list || map.is_empty() => {
            let fields = sorted(map)
                .into_iter()
                .map(|(key, field)| Some(format!("{}: {}", quoted(key), scalar(field)?)));
            format!("{{{}}}", fields.collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => return scalar(value),
    };
    (line.len() <= ONE_LINE).then_some(line)
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Array(_) | Value::Object(_) => None,
        Value::String(text) => (!is_block(text)).then(|| quoted(text)),
        other => Some(other.to_string()),
    }
}

/// Whether text has several lines that a literal block keeps exactly, and that no editor would
/// trim.
fn is_block(text: &str) -> bool {
    text.trim_end_matches('\n').contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c: char| c.is_control() && c != '\n')
        && text.lines().all(|line| !line.ends_with(' '))
}

/// The string bare, if YAML would read that as the same string.
fn quoted(text: &str) -> String {
    const WORDS: &[&str] = &["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_safe = |c: char| c.is_alphanumeric() || " -_./:=<>()+@$;'".contains(c);
    let is_number = text.starts_with(|c: char| c.is_ascii_digit())
        && (text.parse::<f64>().is_ok()
            || text
                .chars()
                .all(|c| c.is_ascii_hexdigit() || "xo_:-".contains(c)));
    let bare = (text.starts_with(|c: char| c.is_alphanumeric() || "</_".contains(c))
        || text.starts_with("--"))
        && text.chars().all(is_safe)
        && !(text.ends_with([' ', ':']) || text.contains(": ") || text.starts_with("---"))
        && !is_number
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if bare {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_written_reads_back_the_same() {
        let value = json!({
            "scalars": ["on", "1e3", "0644", "", "a: b", "# no", "x,y", "--flag=1", "3.2.13", "é", 1, true, null, "~"],
            "text": {"block": "one\n\n  two\n", "bare": "one\ntwo", "padded": " one\ntwo \n", "bell": "\u{7}"},
            "lists": [[], {}, [[1], {"a": {"b": 1}, "c": "x\ny"}], {"name": "a", "value": "b"}],
        });
        let text = document(&value);
        assert_eq!(
            understudy_yaml::parse_body(text.as_bytes()).unwrap().value,
            value,
            "{text}"
        );
    }
}
