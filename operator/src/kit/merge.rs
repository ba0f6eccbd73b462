//! Builds JSON merge patches that touch only our own fields.

use kube::api::ObjectMeta;
use serde::Serialize;
use serde_json::{Map, Value, json};

/// The patch that turns `old` into `new`, or `None` if they are equal. A null and an absent field
/// are the same.
pub(crate) fn diff(old: &Value, new: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (old, new) else {
        return (old != new).then(|| new.clone());
    };
    fn field<'a>(map: &'a Map<String, Value>, key: &str) -> &'a Value {
        map.get(key).unwrap_or(&Value::Null)
    }
    let keys = new
        .keys()
        .chain(old.keys().filter(|key| !new.contains_key(*key)));
    let patch: Map<_, _> = keys
        .filter_map(|key| Some((key.clone(), diff(field(old, key), field(new, key))?)))
        .collect();
    (!patch.is_empty()).then_some(Value::Object(patch))
}

/// The patch that does to `object` what `change` does to a copy of it, or `None` if that is
/// nothing.
pub(crate) fn edit<K: Clone + PartialEq + Serialize>(
    object: &K,
    change: impl FnOnce(&mut K),
) -> Option<Value> {
    let mut changed = object.clone();
    change(&mut changed);
    if changed == *object {
        None
    } else {
        diff(&json!(object), &json!(changed))
    }
}

/// Whether `stored` is `wanted` as the API server might keep it: with defaults added, and empty
/// values dropped.
pub(crate) fn covers(stored: &Value, wanted: &Value) -> bool {
    match (stored, wanted) {
        (_, Value::Object(fields)) => fields
            .iter()
            .all(|(key, wanted)| covers(&stored[key], wanted)),
        (Value::Array(stored), Value::Array(wanted)) => {
            stored.len() == wanted.len()
                && stored
                    .iter()
                    .zip(wanted)
                    .all(|(stored, wanted)| covers(stored, wanted))
        }
        (Value::Null, _) => [json!(null), json!(false), json!(""), json!([])].contains(wanted),
        _ => stored == wanted,
    }
}

/// Sets `field` to `wanted` unless they are alike. It suits a field in which the API server fills
/// in nothing, but drops empty values.
pub(crate) fn replace_unless_alike<T: Serialize>(field: &mut T, wanted: T) {
    let one = json!(field);
    let other = json!(wanted);
    if !(covers(&one, &other) && covers(&other, &one)) {
        *field = wanted;
    }
}

/// The patch that appends `finalizer`, or `None` if it is there.
pub(crate) fn add_finalizer(meta: &ObjectMeta, finalizer: &str) -> Option<Value> {
    let mut finalizers = meta.finalizers.clone().unwrap_or_default();
    if finalizers.iter().any(|present| present == finalizer) {
        return None;
    }
    finalizers.push(finalizer.into());
    Some(json!({"metadata": {"finalizers": finalizers}}))
}

/// The patch that removes `finalizer` alone and keeps the order of the rest, or `None` if it is not
/// there.
pub(crate) fn remove_finalizer(meta: &ObjectMeta, finalizer: &str) -> Option<Value> {
    let finalizers = meta.finalizers.as_ref()?;
    let rest: Vec<_> = finalizers
        .iter()
        .filter(|other| *other != finalizer)
        .collect();
    (rest.len() < finalizers.len()).then(|| json!({"metadata": {"finalizers": rest}}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_names_only_what_changed() {
        let old = json!({"same": 1, "gone": 2, "deep": {"a": 1, "b": 2}, "list": [1]});
        let new = json!({"same": 1, "deep": {"a": 1, "b": 3}, "list": [1, 2], "unset": null});
        assert_eq!(
            diff(&old, &new),
            Some(json!({"gone": null, "deep": {"b": 3}, "list": [1, 2]}))
        );
        assert_eq!(diff(&new, &new), None);
    }

    #[test]
    fn defaults_and_dropped_empty_values_still_cover() {
        let wanted = json!([{"name": "a", "readOnly": false, "secret": {"items": []}}]);
        assert!(covers(
            &json!([{"name": "a", "secret": {"defaultMode": 420}}]),
            &wanted
        ));
        for stored in [
            json!(null),
            json!([{"name": "b"}]),
            json!([{"name": "a", "readOnly": true}]),
            json!([{"name": "a"}, {}]),
        ] {
            assert!(!covers(&stored, &wanted), "{stored}");
        }
    }

    #[test]
    fn a_finalizer_is_appended_once() {
        let meta = ObjectMeta {
            finalizers: Some(vec!["a".into()]),
            ..Default::default()
        };
        assert_eq!(
            add_finalizer(&meta, "b"),
            Some(json!({"metadata": {"finalizers": ["a", "b"]}}))
        );
        assert_eq!(add_finalizer(&meta, "a"), None);
    }
}
