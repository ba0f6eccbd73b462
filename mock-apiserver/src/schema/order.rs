//! One order for the lists whose order means nothing.

use serde_json::Value;
use understudy_cel::ListType;

use super::Schema;
use super::types::Type;

impl Schema {
    /// Sorts sets, and lists with merge keys by those keys. A list called `conditions` is sorted by
    /// `type`, since many CRDs do not declare that key.
    pub fn sort_keyed_lists(&self, object: &mut Value) {
        sort("", Some(self.root()), object);
    }
}

fn sort(field: &str, of: Option<&Type>, value: &mut Value) {
    match value {
        Value::Object(map) => {
            let object = of.and_then(Type::object);
            for (name, child) in map {
                sort(name, object.and_then(|object| object.child(name)), child);
            }
        }
        Value::Array(items) => {
            let list = of.and_then(Type::list);
            items
                .iter_mut()
                .for_each(|item| sort("", list.map(|list| &list.item), item));
            match list.map(|list| &list.list_type) {
                _ if items.len() < 2 => {}
                Some(ListType::Set) => items.sort_by_cached_key(Value::to_string),
                Some(ListType::Keyed(keys)) => {
                    items.sort_by_cached_key(|item| {
                        keys.iter()
                            .map(|key| item[key].to_string())
                            .collect::<Vec<_>>()
                    });
                }
                _ if field == "conditions" => {
                    items.sort_by(|a, b| a["type"].as_str().cmp(&b["type"].as_str()))
                }
                _ => {}
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keyed_lists_are_sorted_and_others_keep_their_order() {
        let pod = |first: &str, second: &str| {
            let container = json!({"name": "c", "args": ["z", "a"], "env": [{"name": first}, {"name": second}]});
            json!({"spec": {"containers": [container]}})
        };
        let mut object = pod("B", "A");
        Schema::builtin("v1", "Pod")
            .unwrap()
            .sort_keyed_lists(&mut object);
        assert_eq!(object, pod("A", "B"));
    }

    #[test]
    fn conditions_are_sorted_without_a_declared_key() {
        let mut object =
            json!({"status": {"conditions": [{"type": "B"}, {"type": "A"}], "steps": ["b", "a"]}});
        Schema::open().sort_keyed_lists(&mut object);
        assert_eq!(
            object,
            json!({"status": {"conditions": [{"type": "A"}, {"type": "B"}], "steps": ["b", "a"]}})
        );
    }
}
