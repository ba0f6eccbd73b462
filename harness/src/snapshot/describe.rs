//! One short line for each write.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Drawn, Masker, clean};
use crate::{
    model::{
        Change, Exchange, Fault,
        json::{self, items, meta, text},
        secrets::names_a_secret,
    },
    scenario::Scenario,
};

/// How many characters a line spends on the changed fields, and on one value.
const FIELDS: usize = 80;
const VALUE: usize = 40;

/// A run of lines that repeats is folded if it has no more lines than this.
const LONGEST_CYCLE: usize = 6;

/// Masks the value of a field, given with its key. Other text comes with an empty key.
type Mask<'m> = &'m mut dyn FnMut(&str, &str) -> String;

/// The writes part of a snapshot: the operator's writes under the steps that they followed.
pub(crate) fn writes<'e>(
    scenario: &Scenario,
    writes: impl Iterator<Item = (Option<usize>, &'e Exchange)>,
    drawn: &Drawn,
    masker: &mut Masker<'_>,
) -> String {
    let mut mask = |key: &str, text: &str| masker.line(key, text);
    let lines: Vec<_> = writes
        .map(|(step, write)| (step, exchange(write, scenario, drawn, &mut mask)))
        .collect();
    let mut out = String::new();
    for group in lines.chunk_by(|a, b| a.0 == b.0) {
        let heading = group[0].0.map_or_else(
            || "start".to_owned(),
            |step| mask("", &scenario.steps[step].title),
        );
        out += &format!("{}\n", one_line(&heading));
        fold(
            &group
                .iter()
                .map(|(_, line)| line.as_str())
                .collect::<Vec<_>>(),
            &mut out,
        );
    }
    out
}

fn fold(mut lines: &[&str], out: &mut String) {
    while !lines.is_empty() {
        let repeats = |length| {
            lines
                .chunks_exact(length)
                .take_while(|chunk| *chunk == &lines[..length])
                .count()
        };
        let cycle = (1..=LONGEST_CYCLE)
            .map(|length| (length, repeats(length)))
            .find(|&(_, times)| times > 1);
        let (length, times) = cycle.unwrap_or((1, 1));
        match (length, times) {
            (_, 1) => *out += &format!("  {}\n", lines[0]),
            (1, _) => *out += &format!("  {} ({times} times)\n", lines[0]),
            _ => *out += &format!("  {times} times:\n    {}\n", lines[..length].join("\n    ")),
        }
        lines = &lines[length * times..];
    }
}

/// The line for a request, such as `patch widget/a status: phase=Ready` or
/// `create pod/b -> 500 (fault: error)`.
pub(crate) fn exchange(
    exchange: &Exchange,
    scenario: &Scenario,
    drawn: &Drawn,
    mask: Mask<'_>,
) -> String {
    let Exchange {
        request,
        code,
        fault,
        change,
    } = exchange;
    let home = &scenario.namespace;
    let kind = scenario
        .kinds
        .of_resource(&request.group, &request.resource)
        .filter(|_| request.service.is_none());
    let mut line = match kind {
        _ if request.is_event() && request.writes => {
            let gist = json::event_gist(change.as_ref().map_or(&request.body, Change::object));
            let [kind, reason, object] = ["type", "reason", "object"].map(|key| text(&gist[key]));
            mask("", format!("event {kind} {reason} {object}").trim())
        }
        Some(kind) => {
            let name = match (change, request.name.as_str()) {
                (Some(change), "") => meta(change.object(), "name"),
                (None, "") => meta(&request.body, "generateName"),
                (_, name) => name,
            };
            let object = json::qualified(&kind.kind.to_lowercase(), &request.namespace, name, home);
            let cluster = request
                .cluster
                .checked_sub(1)
                .map(|index| format!(" in {}", scenario.clusters[index]));
            mask(
                "",
                format!(
                    "{} {object}{} {}",
                    request.verb,
                    cluster.unwrap_or_default(),
                    request.subresource
                )
                .trim(),
            )
        }
        None => mask("", &request.words(home)),
    };
    if matches!(request.verb.as_str(), "patch" | "update")
        && kind.is_some()
        && !request.is_event()
        && exchange.succeeded()
    {
        line += &change.as_ref().map_or_else(
            || ": no change".to_owned(),
            |change| fields(change, drawn, mask),
        );
    }
    if request.is_exec() {
        let command: Vec<_> = items(&request.body["command"]).iter().map(text).collect();
        line += &format!(": {}", mask("", &command.join(" ")));
    }
    match (code, fault) {
        (0, Some(Fault::CrashBefore | Fault::Timeout)) | (200..300, _) => {}
        (0, _) => line += " -> no answer",
        _ => line += &format!(" -> {code}"),
    }
    one_line(
        &(line
            + &fault
                .map(|fault| format!(" (fault: {})", fault.word()))
                .unwrap_or_default()),
    )
}

/// The line for a change that the cluster made itself.
pub(crate) fn change(change: &Change, home: &str, drawn: &Drawn, mask: Mask<'_>) -> String {
    let title = mask("", &json::title(change.object(), home));
    one_line(&match (&change.old, &change.new) {
        (None, _) => format!("create {title}"),
        (_, None) => format!("delete {title}"),
        _ => format!("update {title}{}", fields(change, drawn, mask)),
    })
}

/// A colon and the fields that a write changed, with their new values. Empty if snapshots show none
/// of them.
fn fields(change: &Change, drawn: &Drawn, mask: Mask<'_>) -> String {
    let (Some(old), Some(new)) = (&change.old, &change.new) else {
        return if change.new.is_none() {
            ": gone"
        } else {
            ": created"
        }
        .to_owned();
    };
    let [before, after] = [old, new].map(|object| {
        let mut body = clean::object(object, drawn);
        if let Some(conditions) = body.pointer_mut("/status/conditions") {
            *conditions = by_type(conditions);
        }
        body
    });
    let mut found = Vec::new();
    json::differences("", &before, &after, &mut |path, old, new| {
        let key = key_of(path, &[&after, &before]);
        let path = ["status.conditions.", "status.", "metadata."]
            .iter()
            .find_map(|top| path.strip_prefix(top))
            .unwrap_or(path);
        let [old, new] = [old, new].map(|value| shown(key, value, mask));
        if old != new {
            found.push(if new.is_empty() {
                format!("-{}", mask("", path))
            } else {
                format!("{}={}", mask("", path), short(&new))
            });
        }
    });
    let is_replaced = |(key, value): (&String, &Value)| {
        !text(value).is_empty() && !text(&old["data"][key]).is_empty() && old["data"][key] != *value
    };
    if change.kind() == "Secret"
        && new["data"]
            .as_object()
            .into_iter()
            .flatten()
            .any(is_replaced)
    {
        found.push("data".to_owned());
    }
    if found.is_empty() {
        let earlier = items(&old["status"]["conditions"])
            .iter()
            .map(|was| (text(&was["type"]), &was["message"]));
        let earlier: BTreeMap<_, _> = earlier.collect();
        let is_reworded = |now: &&Value| {
            earlier
                .get(text(&now["type"]))
                .is_some_and(|was| **was != now["message"])
        };
        let reworded = items(&new["status"]["conditions"])
            .iter()
            .filter(is_reworded);
        found.extend(reworded.map(|now| {
            format!(
                "{}.message={}",
                text(&now["type"]),
                short(&mask("message", text(&now["message"])))
            )
        }));
    }
    found.sort_by_key(|field| rank(field));
    let mut length = 0;
    let fits = |field: &&String| {
        length += field.len() + ", ".len();
        length <= FIELDS
    };
    let shown = found.iter().take_while(fits).count().max(1);
    match found.len() {
        0 => String::new(),
        all if all == shown => format!(": {}", found.join(", ")),
        all => format!(": {} (+{})", found[..shown].join(", "), all - shown),
    }
}

/// The sort key of a changed field. Top-level words such as a phase come first, and times and
/// sentences last.
fn rank(field: &str) -> (bool, bool, bool) {
    let (path, value) = field.split_once('=').unwrap_or((field, ""));
    let is_routine = matches!(value, "<time>" | "<current>");
    let is_sentence = value.contains(' ') && !value.ends_with([')', ']', '>']);
    (
        is_routine || is_sentence,
        path.contains('.'),
        !value.starts_with(char::is_uppercase),
    )
}

/// Conditions as a map from type to `Status(Reason)`.
fn by_type(conditions: &Value) -> Value {
    let entry = |condition: &Value| {
        let reason = condition["reason"]
            .as_str()
            .map(|reason| format!("({reason})"))
            .unwrap_or_default();
        (
            text(&condition["type"]).to_owned(),
            format!("{}{reason}", text(&condition["status"])),
        )
    };
    items(conditions).iter().map(entry).collect()
}

/// The last key of a dotted path. For the `value` of a `{name, value}` pair that holds a password,
/// it is that name.
fn key_of<'p>(path: &'p str, objects: &[&'p Value]) -> &'p str {
    let pair = path
        .strip_suffix(".value")
        .map(|pair| format!("/{}", pair.replace(['.', '['], "/").replace(']', "")));
    let name = pair.and_then(|pair| {
        objects
            .iter()
            .find_map(|object| object.pointer(&pair)?["name"].as_str())
    });
    let last = path.rsplit('.').next().unwrap_or(path);
    name.filter(|name| names_a_secret(name.as_bytes()))
        .unwrap_or(last.split('[').next().unwrap_or(last))
}

/// A field's value in a word or two, masked. Empty if there is none.
fn shown(key: &str, value: &Value, mask: Mask<'_>) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if !text.is_empty() => mask(key, text),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| mask(key, text(item)))
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
        Value::Array(items) => format!("[{} listed]", items.len()),
        other => mask(key, &other.to_string()),
    }
}

fn short(text: &str) -> String {
    match text.char_indices().nth(VALUE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::fold;

    #[test]
    fn repeats_are_folded() {
        let mut out = String::new();
        fold(&["a", "a", "b", "c", "b", "c", "b"], &mut out);
        assert_eq!(out, "  a (2 times)\n  2 times:\n    b\n    c\n  b\n");
    }
}
