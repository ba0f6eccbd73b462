//! Where two plays of a case part.

use serde_json::Value;
use similar::TextDiff;

use super::Case;

const SHOWN_LINES: usize = 60;

/// The first step whose answers differ, with a diff of them.
pub fn first_difference(case: &Case, expected: &[Value], actual: &[Value]) -> Option<String> {
    let index = (0..expected.len().max(actual.len())).find(|&index| {
        expected.get(index).map(with_faults_sorted) != actual.get(index).map(with_faults_sorted)
    })?;
    let [expected, actual] =
        [expected, actual].map(|side| format!("{:#}\n", side.get(index).unwrap_or(&Value::Null)));
    let diff = TextDiff::from_lines(&expected, &actual)
        .unified_diff()
        .header("expected", "actual")
        .to_string();
    let lines: Vec<_> = diff.lines().take(SHOWN_LINES).collect();
    let step = case
        .steps
        .get(index)
        .map(Value::to_string)
        .unwrap_or_default();
    Some(format!(
        "step {}: {step:.400}\n{}",
        index + 1,
        lines.join("\n")
    ))
}

/// The real server walks maps in a random order, and so lists the faults of a refusal in one.
fn with_faults_sorted(answer: &Value) -> Value {
    let mut answer = answer.clone();
    let message = answer["body"]["message"].as_str().unwrap_or_default();
    if let Some((start, list)) = message
        .strip_suffix(']')
        .and_then(|text| text.split_once(" is invalid: ["))
    {
        let mut parts: Vec<&str> = list.split(", ").chain([start]).collect();
        parts.sort_unstable();
        answer["body"]["message"] = Value::from(parts);
    }
    answer
}
