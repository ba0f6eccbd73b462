//! Walks of an object by its schema: the fields that it sets, what changed in it, and removal of
//! fields.
//!
//! Follows `sigs.k8s.io/structured-merge-diff/v6/typed/compare.go` and
//! `sigs.k8s.io/structured-merge-diff/v6/typed/tofieldset.go`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use understudy_cel::ListType;

use super::set::{Set, field};
use crate::schema::go;
use crate::schema::types::{List, Object, Type};

/// The parts of a value that can be owned separately.
pub(super) enum Parts<'a> {
    /// The fields of a struct or map. There is no [`Object`] where the schema leaves the value
    /// open.
    Fields(Option<&'a Object>, &'a Map<String, Value>),
    Items(&'a List, &'a [Value]),
    None,
}

pub(super) fn is_atomic(of: &Type) -> bool {
    of.object().is_some_and(|object| object.atomic)
        || of
            .list()
            .is_some_and(|list| list.list_type == ListType::Atomic)
}

pub(super) fn parts<'a>(of: &'a Type, value: &'a Value) -> Parts<'a> {
    match (of, value) {
        _ if is_atomic(of) => Parts::None,
        (Type::Deduced | Type::Object(_) | Type::Named(_), Value::Object(map)) => {
            Parts::Fields(of.object(), map)
        }
        (Type::List(list), Value::Array(items)) => Parts::Items(list, items),
        _ => Parts::None,
    }
}

pub(super) fn type_of<'a>(object: Option<&'a Object>, name: &str) -> &'a Type {
    object
        .and_then(|object| object.child(name))
        .unwrap_or(&Type::Deduced)
}

/// The path element of a list's item. The error says why it has none.
pub(super) fn identify(list: &List, item: &Value) -> Result<String, String> {
    let ListType::Keyed(keys) = &list.list_type else {
        return match item {
            Value::Object(_) if !is_atomic(&list.item) => {
                Err("associative list without keys has an element that's a map type".into())
            }
            Value::Null => {
                Err("associative list without keys has an element that's an explicit null".into())
            }
            _ => Ok(format!("v:{}", go::marshal(item))),
        };
    };
    match item {
        Value::Null => return Err("associative list with keys may not have a null element".into()),
        Value::Object(_) => {}
        _ => return Err("associative list with keys may not have non-map elements".into()),
    }
    let default = |key: &str| list.item.object()?.field(key)?.default.as_ref();
    let mut present: Vec<_> = keys
        .iter()
        .filter_map(|key| Some((key.as_str(), item.get(key).or_else(|| default(key))?)))
        .collect();
    if present.is_empty() {
        let keys = keys
            .iter()
            .map(|key| crate::meta::status::quote(key))
            .collect::<Vec<_>>()
            .join(" ");
        return Err(format!(
            "associative list with keys has an element that omits all key fields [{keys}] (and doesn't have default values for any key fields)"
        ));
    }
    present.sort_by_key(|(key, _)| *key);
    Ok(format!(
        "k:{}",
        go::marshal_entries(
            present
                .into_iter()
                .map(|(key, value)| (key, go::marshal(value)))
        )
    ))
}

/// A list's items by path element. Stored lists may repeat one.
fn grouped<'a>(list: &List, items: &'a [Value]) -> BTreeMap<String, Vec<&'a Value>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for item in items {
        if let Ok(element) = identify(list, item) {
            groups.entry(element).or_default().push(item);
        }
    }
    groups
}

/// What applying `value` would own: its leaves, list items and map keys, but not the structs that
/// hold them.
pub(super) fn owned(of: &Type, value: &Value) -> Set {
    let mut set = Set::default();
    match parts(of, value) {
        Parts::Fields(object, map) => {
            for (name, value) in map {
                let mut child = owned(type_of(object, name), value);
                let is_field = object.is_some_and(|object| object.field(name).is_some());
                child.member |= !is_field || value.as_object().is_some_and(Map::is_empty);
                set.put(|| field(name), child);
            }
        }
        Parts::Items(list, items) => {
            for (element, group) in grouped(list, items) {
                let mut child = if let [only] = group[..] {
                    owned(&list.item, only)
                } else {
                    Set::LEAF
                };
                child.member = true;
                set.put(|| element, child);
            }
        }
        Parts::None => set.member = true,
    }
    set
}

/// How an object differs from its earlier state.
#[derive(Default)]
pub(super) struct Difference {
    /// The fields that were added or modified.
    pub changed: Set,
    pub removed: Set,
    /// Whether a changed list has an item without its keys, which no path can name.
    pub unkeyed: bool,
}

impl Difference {
    fn put(&mut self, element: impl Fn() -> String, child: Difference) {
        self.changed.put(&element, child.changed);
        self.removed.put(&element, child.removed);
        self.unkeyed |= child.unkeyed;
    }
}

pub(super) fn compare(of: &Type, old: Option<&Value>, new: Option<&Value>) -> Difference {
    let mut difference = Difference::default();
    if old == new {
        return difference;
    }
    let [before, after] =
        [old, new].map(|value| value.map_or(Parts::None, |value| parts(of, value)));
    let mut has_parts = false;
    let [old_map, new_map] = [&before, &after].map(|parts| {
        if let Parts::Fields(_, map) = parts {
            Some(*map)
        } else {
            None
        }
    });
    let only_old = old_map
        .into_iter()
        .flatten()
        .filter(|(name, _)| !new_map.is_some_and(|map| map.contains_key(*name)));
    for (name, _) in new_map.into_iter().flatten().chain(only_old) {
        let [old, new] = [old_map, new_map].map(|map| map?.get(name));
        difference.put(
            || field(name),
            compare(type_of(of.object(), name), old, new),
        );
        has_parts = true;
    }
    if let Some(list) = of.list() {
        let [old, new] = [&before, &after].map(|parts| {
            if let Parts::Items(_, items) = parts {
                *items
            } else {
                &[]
            }
        });
        has_parts = !old.is_empty() || !new.is_empty();
        compare_items(list, old, new, &mut difference);
    }
    let is_leaf = |value: Option<&Value>, parts: &Parts| {
        matches!(parts, Parts::None) && value.is_some_and(|value| !value.is_null())
    };
    let modified = !has_parts || is_leaf(old, &before) || is_leaf(new, &after);
    difference.removed.member = new.is_none();
    difference.changed.member = new.is_some() && (old.is_none() || modified);
    difference
}

fn compare_items(list: &List, old: &[Value], new: &[Value], difference: &mut Difference) {
    let count = new.len();
    let old = grouped(list, old);
    let new = grouped(list, new);
    difference.unkeyed = new.values().map(Vec::len).sum::<usize>() < count;
    for element in new
        .keys()
        .chain(old.keys().filter(|element| !new.contains_key(*element)))
    {
        let [old, new] =
            [&old, &new].map(|groups| groups.get(element).map_or(&[][..], Vec::as_slice));
        // Repeated items count as one value without parts.
        let [single_old, single_new] =
            [old, new].map(|group| group.first().copied().filter(|_| group.len() == 1));
        let mut child = compare(&list.item, single_old, single_new);
        child.changed.member |= new.len() > 1 && old != new;
        child.removed.member |= old.len() > 1 && new.len() <= 1;
        difference.put(|| element.clone(), child);
    }
}

/// `value` without the members of `set`. A map or list that loses all its parts becomes null.
pub(super) fn without(of: &Type, value: &Value, set: &Set) -> Value {
    let keep = |of: &Type, value: &Value, set: Option<&Set>| match set {
        Some(set) => (!set.member).then(|| without(of, value, set)),
        None => Some(value.clone()),
    };
    match parts(of, value) {
        Parts::Fields(object, map) => {
            let kept = map.iter().filter_map(|(name, value)| {
                Some((
                    name.clone(),
                    keep(type_of(object, name), value, set.child(&field(name)))?,
                ))
            });
            Some(kept.collect::<Map<_, _>>())
                .filter(|kept| !kept.is_empty())
                .into()
        }
        Parts::Items(list, items) => {
            let kept = items.iter().filter_map(|item| {
                keep(
                    &list.item,
                    item,
                    set.child(&identify(list, item).unwrap_or_default()),
                )
            });
            Some(kept.collect::<Vec<_>>())
                .filter(|kept| !kept.is_empty())
                .into()
        }
        Parts::None => value.clone(),
    }
}
