//! One short line for each write.

use serde_json::Value;

use super::{Masker, clean};
use crate::{
    Change,
    json::{self, items, meta, text},
    run::Exchange,
    scenario::{FaultKind, Scenario},
};

/// How many characters a line spends on the changed fields, and on one value.
const FIELDS: usize = 80;
const VALUE: usize = 40;

/// A run of lines that repeats is folded if it has no more lines than this.
const LONGEST_CYCLE: usize = 6;

type Mask<'m> = &'m mut dyn FnMut(&str) -> String;

/// The writes part of a snapshot: the operator's writes under the steps that they followed.
pub(crate) fn writes<'e>(
    scenario: &Scenario,
    writes: impl Iterator<Item = (Option<usize>, &'e Exchange)>,
    masker: &mut Masker<'_>,
) -> String {
    let mut mask = |text: &str| masker.line(text);
    let lines: Vec<_> = writes.map(|(step, write)| (step, exchange(write, scenario, &mut mask))).collect();
    let mut out = String::new();
    for group in lines.chunk_by(|a, b| a.0 == b.0) {
        let heading = group[0].0.map_or_else(|| "start".to_owned(), |step| mask(&scenario.steps[step].title));
        out += &format!("{}\n", one_line(&heading));
        fold(&group.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>(), &mut out);
    }
    out
}

fn fold(mut lines: &[&str], out: &mut String) {
    while !lines.is_empty() {
        let repeats = |length| lines.chunks_exact(length).take_while(|chunk| *chunk == &lines[..length]).count();
        let cycle = (1..=LONGEST_CYCLE).map(|length| (length, repeats(length))).find(|&(_, times)| times > 1);
        let (length, times) = cycle.unwrap_or((1, 1));
        match (length, times) {
            (_, 1) => *out += &format!("  {}\n", lines[0]),
            (1, _) => *out += &format!("  {} ({times} times)\n", lines[0]),
            _ => *out += &format!("  {times} times:\n    {}\n", lines[..length].join("\n    ")),
        }
        lines = &lines[length * times..];
    }
}

/// Such as `patch widget/a status: phase=Ready`, or `create pod/b -> 500 (fault: error)`.
pub(crate) fn exchange(exchange: &Exchange, scenario: &Scenario, mask: Mask<'_>) -> String {
    let Exchange { request, code, fault, change } = exchange;
    let home = &scenario.namespace;
    let kind = scenario.kinds.of_resource(&request.group, &request.resource).filter(|_| request.service.is_none());
    let mut line = match kind {
        _ if request.is_event() && request.writes => {
            let gist = json::event_gist(change.as_ref().map_or(&request.body, Change::object));
            let [kind, reason, object] = ["type", "reason", "object"].map(|key| text(&gist[key]));
            mask(format!("event {kind} {reason} {object}").trim())
        }
        Some(kind) => {
            let name = match (change, request.name.as_str()) {
                (Some(change), "") => meta(change.object(), "name"),
                (None, "") => meta(&request.body, "generateName"),
                (_, name) => name,
            };
            let object = json::qualified(&kind.kind.to_lowercase(), &request.namespace, name, home);
            let cluster = request.cluster.checked_sub(1).map(|index| format!(" in {}", scenario.clusters[index]));
            mask(format!("{} {object}{} {}", request.verb, cluster.unwrap_or_default(), request.subresource).trim())
        }
        None => mask(&request.words(home)),
    };
    if matches!(request.verb.as_str(), "patch" | "update")
        && kind.is_some()
        && !request.is_event()
        && exchange.succeeded()
    {
        line += &change.as_ref().map_or_else(|| ": no change".to_owned(), |change| fields(change, mask));
    }
    match (code, fault) {
        (0, Some(FaultKind::CrashBefore | FaultKind::Timeout)) | (200..300, _) => {}
        (0, _) => line += " -> no answer",
        _ => line += &format!(" -> {code}"),
    }
    one_line(&(line + &fault.map(|fault| format!(" (fault: {})", fault.word())).unwrap_or_default()))
}

/// A change that the cluster made itself.
pub(crate) fn change(change: &Change, home: &str, mask: Mask<'_>) -> String {
    let title = mask(&json::title(change.object(), home));
    one_line(&match (&change.old, &change.new) {
        (None, _) => format!("create {title}"),
        (_, None) => format!("delete {title}"),
        _ => format!("update {title}{}", fields(change, mask)),
    })
}

/// A colon and the fields that a write changed, with their new values. Empty if snapshots show none of them.
fn fields(change: &Change, mask: Mask<'_>) -> String {
    let (Some(old), Some(new)) = (&change.old, &change.new) else {
        return if change.new.is_none() { ": gone" } else { ": created" }.to_owned();
    };
    let [before, after] = [old, new].map(|object| {
        let mut body = clean::object(object);
        if let Some(conditions) = body.pointer_mut("/status/conditions") {
            *conditions = by_type(conditions);
        }
        body
    });
    let mut found = Vec::new();
    json::differences("", &before, &after, &mut |path, old, new| {
        let path = ["status.conditions.", "status.", "metadata."]
            .iter()
            .find_map(|top| path.strip_prefix(top))
            .unwrap_or(path);
        let [old, new] = [old, new].map(|value| mask(&plain(value)));
        if old != new {
            found.push(if new.is_empty() {
                format!("-{}", mask(path))
            } else {
                format!("{}={}", mask(path), short(&new))
            });
        }
    });
    if change.kind() == "Secret" && old["data"] != new["data"] && found.is_empty() {
        found.push("data".to_owned());
    }
    if found.is_empty() {
        let earlier = items(&old["status"]["conditions"]);
        let is_reworded =
            |now: &&Value| earlier.iter().any(|was| was["type"] == now["type"] && was["message"] != now["message"]);
        let reworded = items(&new["status"]["conditions"]).iter().filter(is_reworded);
        found.extend(
            reworded.map(|now| format!("{}.message={}", text(&now["type"]), short(&mask(text(&now["message"]))))),
        );
    }
    found.sort_by_key(|field| dullness(field));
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

/// Words near the top, such as a phase, say the most. Times and sentences say the least.
fn dullness(field: &str) -> (bool, bool, bool) {
    let (path, value) = field.split_once('=').unwrap_or((field, ""));
    let is_routine = matches!(value, "<time>" | "<current>");
    let is_sentence = value.contains(' ') && !value.ends_with([')', ']', '>']);
    (is_routine || is_sentence, path.contains('.'), !value.starts_with(char::is_uppercase))
}

/// Conditions as a map from type to `Status(Reason)`.
fn by_type(conditions: &Value) -> Value {
    let entry = |condition: &Value| {
        let reason = condition["reason"].as_str().map(|reason| format!("({reason})")).unwrap_or_default();
        (text(&condition["type"]).to_owned(), format!("{}{reason}", text(&condition["status"])))
    };
    items(conditions).iter().map(entry).collect()
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            format!("[{}]", items.iter().map(text).collect::<Vec<_>>().join(" "))
        }
        Value::Array(items) => format!("[{} listed]", items.len()),
        other => other.to_string(),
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
