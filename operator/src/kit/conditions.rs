//! Edits one entry of a condition list and leaves everyone else's as they are.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::stamp;

/// One aspect of an object's state.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    pub r#type: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

impl Condition {
    /// Makes a condition. An empty reason or message is left out.
    pub(crate) fn new(kind: &str, status: &str, reason: &str, message: &str) -> Self {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self {
            r#type: kind.into(),
            status: status.into(),
            reason: text(reason),
            message: text(message),
            ..Self::default()
        }
    }
}

pub(crate) fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.r#type == kind)
}

/// Makes `wanted` the only entry of its type, and tells whether anything changed.
///
/// `lastTransitionTime` moves only with `status`. `lastUpdateTime` is taken from `wanted`, only when something changed.
pub(crate) fn set(conditions: &mut Vec<Condition>, mut wanted: Condition, now: Timestamp) -> bool {
    let count = conditions.len();
    let mut seen = false;
    conditions.retain(|entry| entry.r#type != wanted.r#type || !std::mem::replace(&mut seen, true));
    let had_repeats = conditions.len() < count;

    wanted.last_transition_time = Some(stamp(now));
    match conditions
        .iter_mut()
        .find(|entry| entry.r#type == wanted.r#type)
    {
        None => conditions.push(wanted),
        Some(old) if old.status != wanted.status => *old = wanted,
        Some(old) if (&old.reason, &old.message) == (&wanted.reason, &wanted.message) => {
            return had_repeats;
        }
        Some(old) => {
            *old = Condition {
                last_transition_time: old.last_transition_time.take(),
                ..wanted
            }
        }
    }
    true
}

pub(crate) fn remove(conditions: &mut Vec<Condition>, kind: &str) {
    conditions.retain(|condition| condition.r#type != kind);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transition_time_moves_only_with_the_status() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut list = Vec::new();
        let mut put = |status, reason, second| {
            let changed = set(
                &mut list,
                Condition::new("Ready", status, reason, ""),
                at(second),
            );
            (changed, list[0].last_transition_time.clone().unwrap())
        };
        assert_eq!(put("False", "A", 1), (true, stamp(at(1))));
        assert_eq!(put("False", "A", 2), (false, stamp(at(1))));
        assert_eq!(put("False", "B", 3), (true, stamp(at(1))));
        assert_eq!(put("True", "B", 4), (true, stamp(at(4))));
    }

    #[test]
    fn repeats_of_our_type_are_dropped_and_other_types_stay() {
        let ours = Condition::new("A", "True", "", "");
        let theirs = Condition::new("B", "True", "", "");
        let mut list = vec![ours.clone(), theirs.clone(), ours.clone()];
        assert!(set(&mut list, ours.clone(), Timestamp::UNIX_EPOCH));
        assert_eq!(list, [ours, theirs]);
    }
}
