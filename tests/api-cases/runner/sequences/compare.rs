//! Playing a sequence on two servers, and cutting one on which they disagree down to its cause.

use std::collections::BTreeSet;

use serde_json::Value;

use super::generate::pointers;
use crate::cases::{Case, Server, play};

pub struct Pair {
    pub real: Server,
    pub fake: Server,
    /// Whether the texts of messages and warnings must be equal too.
    pub texts: bool,
}

/// The first step whose answers differ.
pub struct Disagreement {
    pub step: usize,
    /// Each differing place in the answer, with the real value and the fake's.
    pub places: Vec<(String, String)>,
}

impl Disagreement {
    /// Equal for disagreements that probably have one cause.
    pub fn signature(&self) -> Vec<&str> {
        self.places
            .iter()
            .map(|(place, _)| place.as_str())
            .collect()
    }
}

pub fn case(steps: &[Value]) -> Case {
    Case {
        steps: steps.to_vec(),
        managed_fields: true,
        ..Case::default()
    }
}

impl Pair {
    pub fn disagreement(&self, steps: &[Value]) -> Option<Disagreement> {
        let case = case(steps);
        let real = play(&self.real, &case);
        let fake = play(&self.fake, &case);
        real.iter()
            .zip(&fake)
            .enumerate()
            .find_map(|(step, (real, fake))| {
                let mut places = Vec::new();
                if real["code"] == fake["code"] {
                    self.differences("", real, fake, &mut places);
                } else {
                    let texts = format!(
                        "real {:.300}, fake {:.300}",
                        real["body"]["message"].to_string(),
                        fake["body"]["message"].to_string()
                    );
                    places.push((format!("code {} for {}", fake["code"], real["code"]), texts));
                }
                (!places.is_empty()).then_some(Disagreement { step, places })
            })
    }

    fn differences(
        &self,
        path: &str,
        real: &Value,
        fake: &Value,
        places: &mut Vec<(String, String)>,
    ) {
        let is_text = path == ".body.message"
            || path.starts_with(".warnings.")
            || path.contains(".causes.") && path.ends_with(".message");
        match (real, fake) {
            _ if real == fake || (is_text && !self.texts) => {}
            // The real server walks maps in a random order, and so lists several faults in one.
            (Value::String(one), Value::String(other))
                if is_text && letters(one) == letters(other) => {}
            (Value::Object(one), Value::Object(other)) => {
                for key in one.keys().chain(other.keys()).collect::<BTreeSet<_>>() {
                    self.differences(&format!("{path}.{key}"), &real[key], &fake[key], places);
                }
            }
            (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
                for (real, fake) in in_order(path, one).into_iter().zip(in_order(path, other)) {
                    self.differences(&format!("{path}.*"), real, fake, places);
                }
            }
            _ => places.push((
                path.into(),
                format!(
                    "real {:.500}, fake {:.500}",
                    real.to_string(),
                    fake.to_string()
                ),
            )),
        }
    }

    /// Drops the steps, and then the parts of their bodies, that the disagreement does not need.
    pub fn shrink(
        &self,
        mut steps: Vec<Value>,
        mut found: Disagreement,
    ) -> (Vec<Value>, Disagreement) {
        steps.truncate(found.step + 1);
        let mut pending: Vec<String> = (0..found.step).map(|index| format!("/{index}")).collect();
        let mut sequence = Value::from(steps);
        for bodies in [false, true] {
            if bodies {
                pending = removable(&sequence);
            }
            // From the end, so that removing an item moves none that is still to be tried.
            while let Some(pointer) = pending.pop() {
                let Some(smaller) = without(&sequence, &pointer) else {
                    continue;
                };
                let again = self.disagreement(smaller.as_array().map_or(&[], Vec::as_slice));
                if let Some(again) = again.filter(|again| again.signature() == found.signature()) {
                    sequence = smaller;
                    found = again;
                    pending.retain(|other| !other.starts_with(&format!("{pointer}/")));
                }
            }
        }
        (sequence.as_array().cloned().unwrap_or_default(), found)
    }
}

fn letters(text: &str) -> Vec<char> {
    let mut letters: Vec<char> = text.chars().collect();
    letters.sort_unstable();
    letters
}

/// Masking sorts causes and field owners by their whole text, which sets like ones apart if that
/// differs.
fn in_order<'a>(path: &str, items: &'a [Value]) -> Vec<&'a Value> {
    let mut items: Vec<&Value> = items.iter().collect();
    if path.ends_with(".causes") || path.ends_with(".managedFields") {
        items.sort_by_key(|item| {
            ["field", "reason", "manager", "operation", "subresource"].map(|key| item[key].as_str())
        });
    }
    items
}

/// The pointers of the fields of bodies, three levels deep, with the outer ones last.
fn removable(sequence: &Value) -> Vec<String> {
    let depth = |pointer: &String| pointer.matches('/').count();
    let mut all = pointers(sequence);
    all.retain(|pointer| pointer.contains("/body/") && depth(pointer) <= 5);
    all.retain(|pointer| {
        !["/apiVersion", "/kind", "/name", "/metadata"]
            .iter()
            .any(|end| pointer.ends_with(end))
    });
    all.sort_by_key(|pointer| std::cmp::Reverse(depth(pointer)));
    all
}

fn without(sequence: &Value, pointer: &str) -> Option<Value> {
    let mut smaller = sequence.clone();
    let (parent, key) = pointer.rsplit_once('/')?;
    match smaller.pointer_mut(parent)? {
        Value::Object(fields) => drop(fields.remove(&key.replace("~1", "/"))?),
        Value::Array(items) => {
            drop(items.remove(key.parse().ok().filter(|index| *index < items.len())?))
        }
        _ => return None,
    }
    Some(smaller)
}
