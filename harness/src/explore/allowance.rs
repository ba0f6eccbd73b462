//! Words the `allow` that would accept a difference from the run without faults.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// The advice for differences, each of which is a document's title and a field's path. An empty path
/// stands for the whole object.
pub(super) fn advice<'a>(differences: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut lines = Vec::new();
    for line in differences.map(|(title, path)| format!("    - {}", entry(title, path, "SAY WHY")))
    {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    format!(
        "if the difference is legitimate, put this in the scenario or the project file:\nexplore:\n  allow:\n{}",
        lines.join("\n")
    )
}

/// One item of `allow`.
pub(super) fn entry(title: &str, path: &str, reason: &str) -> String {
    static MASKED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(<[^<>]*>-?)*<[^<>]*>").expect("the pattern is valid"));
    static INDEX: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[\d+\]").expect("the pattern is valid"));
    // A title may go on with its cluster, or with a number that tells equal titles apart.
    let target = MASKED.replace_all(title.trim_start_matches("stand-in "), "*");
    let target = target.split(' ').next().unwrap_or_default();
    let path = INDEX.replace_all(path, "");
    let keys = path.split('.');
    let keys = keys.map(|key| if key.contains('<') { "*" } else { key });
    let path = match Vec::from_iter(keys).join(".") {
        path if path.is_empty() => path,
        path => format!("path: {}, ", quoted(&path)),
    };
    format!("{{target: {}, {path}reason: {reason}}}", quoted(target))
}

fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./".contains(c);
    if text.contains(['/', '.']) && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masked_text_becomes_a_star_and_a_list_loses_its_index() {
        let differences = [
            ("widget/a", "status.conditions[0].reason"),
            ("widget/a", "status.conditions[1].reason"),
            ("other/pod/web-<hash-1>-<name-2> in east", ""),
            ("stand-in s3", "buckets.<name-1>.size"),
        ];
        let advice = advice(differences.into_iter());
        assert_eq!(
            advice.lines().skip(3).map(str::trim).collect::<Vec<_>>(),
            [
                "- {target: widget/a, path: status.conditions.reason, reason: SAY WHY}",
                r#"- {target: "other/pod/web-*", reason: SAY WHY}"#,
                r#"- {target: "s3", path: "buckets.*.size", reason: SAY WHY}"#,
            ]
        );
    }
}
