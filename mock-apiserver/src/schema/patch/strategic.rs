//! Strategic merge patch, with `$patch`, `$retainKeys`, `$setElementOrder` and
//! `$deleteFromPrimitiveList`.
//!
//! Follows `k8s.io/apimachinery/pkg/util/strategicpatch/patch.go`.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use serde_json::{Map, Value};

use super::discard_nulls;
use crate::meta::status::{Result, Status, quote};
use crate::schema::go;
use crate::schema::types::Type;

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM: &str = "$deleteFromPrimitiveList";

type Fields = Map<String, Value>;

/// Merges `patch` into a map.
pub(super) fn merge(original: &mut Value, mut patch: Fields, of: &Type) -> Result<()> {
    let Value::Object(original) = original else {
        return Ok(());
    };
    if let Some(directive) = patch.get(DIRECTIVE) {
        match directive.as_str() {
            Some("replace") => drop(patch.remove(DIRECTIVE)),
            Some("delete") => patch.clear(),
            _ => return Err(unknown_directive(directive, &patch)),
        }
        *original = patch;
        return Ok(());
    }
    retain_keys(original, &mut patch)?;
    let ordered: Vec<String> = patch
        .keys()
        .filter(|key| key.starts_with(SET_ORDER))
        .cloned()
        .collect();
    for key in ordered {
        set_order(original, &mut patch, &key, of)?;
    }
    let mut entries: Vec<_> = patch.into_iter().collect();
    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
    entries
        .into_iter()
        .try_for_each(|(key, value)| merge_entry(original, &key, value, of))
}

fn merge_entry(original: &mut Fields, key: &str, mut value: Value, of: &Type) -> Result<()> {
    let deletes = key.starts_with(DELETE_FROM);
    let key = if deletes {
        target(key, DELETE_FROM, "primitive list")?
    } else {
        key
    };
    match (original.get_mut(key), value) {
        (_, Value::Null) => drop(original.remove(key)),
        (Some(held @ Value::Object(_)), Value::Object(patch)) => match Strategy::of(of, key)? {
            Strategy { replaces: true, .. } => *held = Value::Object(patch),
            strategy => merge(held, patch, strategy.of)?,
        },
        (Some(Value::Array(held)), Value::Array(patch)) => {
            *held = Strategy::of(of, key)?.merge_list(held, patch, deletes)?
        }
        (_, _) if deletes => {}
        (_, replacement) => {
            value = replacement;
            discard_nulls(&mut value);
            if strip_directives(&mut value) {
                original.insert(key.into(), value)
            } else {
                original.remove(key)
            };
        }
    }
    Ok(())
}

/// The field that a directive such as `$setElementOrder/containers` is about.
fn target<'a>(key: &'a str, directive: &str, what: &str) -> Result<&'a str> {
    key[directive.len()..]
        .strip_prefix('/')
        .ok_or_else(|| Status::bad_request(format!("invalid patch format of {what}")))
}

fn unknown_directive(directive: &Value, map: &Fields) -> Status {
    let shown = match directive {
        Value::String(text) => text.clone(),
        Value::Null => "%!s(<nil>)".into(),
        other => format!("%!s({}={})", go::type_name(other), go::plain(other)),
    };
    Status::untyped(format!(
        "unknown patch type: {shown} in map: {}",
        go::plain_map(map)
    ))
}

/// Removes whatever holds a directive from a value that has nothing to merge into. Returns whether
/// `value` stays.
fn strip_directives(value: &mut Value) -> bool {
    match value {
        Value::Object(map) if map.contains_key(DIRECTIVE) => return false,
        Value::Object(map) => map.retain(|_, value| strip_directives(value)),
        Value::Array(items) => items.retain_mut(strip_directives),
        _ => {}
    }
    true
}

fn retain_keys(original: &mut Fields, patch: &mut Fields) -> Result<()> {
    let Some(listed) = patch.remove(RETAIN_KEYS) else {
        return Ok(());
    };
    let malformed = || Status::bad_request("invalid patch format of retainKeys");
    let listed = listed.as_array().ok_or_else(malformed)?;
    check_hashable(listed)?;
    let kept: BTreeSet<&str> = listed.iter().filter_map(Value::as_str).collect();
    let is_exempt = |key: &str, value: &Value| {
        value.is_null() || key.starts_with(DELETE_FROM) || key.starts_with(SET_ORDER)
    };
    if patch
        .iter()
        .any(|(key, value)| !is_exempt(key, value) && !kept.contains(key.as_str()))
    {
        return Err(malformed());
    }
    original.retain(|key, _| kept.contains(key.as_str()));
    Ok(())
}

fn is_compound(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

/// Go panics when a list or a map is made the key of a map.
fn check_hashable(keys: &[Value]) -> Result<()> {
    if keys.iter().any(is_compound) {
        return Err(Status::panic());
    }
    Ok(())
}

fn wrong_type(wanted: &str, found: &Value) -> Status {
    let found = if found.is_null() {
        "%!s(<nil>)"
    } else {
        go::type_name(found)
    };
    Status::untyped(format!("expected a {wanted}, but received a {found}"))
}

fn into_list(value: Value) -> Result<Vec<Value>> {
    match value {
        Value::Array(items) => Ok(items),
        other => Err(wrong_type("[]interface {}", &other)),
    }
}

fn set_order(original: &mut Fields, patch: &mut Fields, directive: &str, of: &Type) -> Result<()> {
    let order = into_list(patch.remove(directive).unwrap_or_default())?;
    let key = target(directive, SET_ORDER, "setElementOrder list")?;
    let held = original.remove(key).map(into_list).transpose()?;
    let patched = patch.remove(key).map(into_list).transpose()?;
    let strategy = Strategy::of(of, key)?;
    strategy.check_order(patched.as_deref().unwrap_or_default(), &order)?;
    let mut merged = match (&held, patched.clone()) {
        (Some(held), Some(patched)) => strategy.merge_list(held, patched, false)?,
        (Some(held), None) => held.clone(),
        (None, Some(patched)) => patched,
        (None, None) => return Ok(()),
    };
    if held.is_none() {
        merged.retain_mut(strip_directives);
    }
    let held = held.unwrap_or_default();
    holds_maps(&held, &patched.unwrap_or_default())?;
    original.insert(key.into(), strategy.arrange(merged, &order, &held)?.into());
    Ok(())
}

/// Whether the lists hold maps rather than scalars. They may hold nothing else, and no mixture.
fn holds_maps(original: &[Value], patch: &[Value]) -> Result<bool> {
    let mut items = original.iter().chain(patch);
    let first = items
        .next()
        .ok_or_else(|| Status::untyped("no elements in any of the given lists"))?;
    if first.is_array() {
        return Err(Status::new(
            422,
            "Invalid",
            "lists of lists are not supported",
        ));
    }
    if items.any(|item| go::type_name(item) != go::type_name(first)) {
        let both = Value::from(vec![original.to_vec(), patch.to_vec()]);
        return Err(Status::untyped(format!(
            "list element types are not identical: {}",
            go::plain(&both)
        )));
    }
    Ok(first.is_object())
}

/// How one field merges.
struct Strategy<'a> {
    /// The field's type, or for a list that of its items.
    of: &'a Type,
    merges: bool,
    replaces: bool,
    key: &'static str,
}

impl<'a> Strategy<'a> {
    fn of(holder: &'a Type, name: &str) -> Result<Strategy<'a>> {
        let object = holder.object();
        let Some(of) = object.and_then(|object| object.child(name)) else {
            return Err(Status::untyped(format!(
                "unable to find api field in struct {} for the json field {}",
                object.map_or("RawExtension", |object| object
                    .go_name
                    .rsplit('.')
                    .next()
                    .unwrap_or_default()),
                quote(name)
            )));
        };
        let has = object
            .and_then(|object| object.field(name))
            .map(|field| field.attributes)
            .unwrap_or_default();
        let uses = |strategy: &str| has.list("strategy").any(|listed| listed == strategy);
        let of = of.list().map_or(of, |list| &list.item);
        Ok(Strategy {
            of,
            merges: uses("merge"),
            replaces: uses("replace"),
            key: has.text("mergekey"),
        })
    }

    /// A value that is equal for the items that merge with each other.
    fn identity(&self, item: &Value) -> Result<String> {
        match item {
            _ if self.key.is_empty() => Ok(item.to_string()),
            Value::Object(map) => map.get(self.key).map(Value::to_string).ok_or_else(|| {
                Status::untyped(format!(
                    "map: {} does not contain declared merge key: {}",
                    go::plain_map(map),
                    self.key
                ))
            }),
            other => Err(wrong_type("map[string]interface {}", other)),
        }
    }

    /// Go panics when it compares two lists or two maps, as it does here if they are merge keys.
    fn check_comparable(&self, items: &[Value], others: &[Value]) -> Result<()> {
        let holds =
            |items: &[Value], is: fn(&Value) -> bool| items.iter().any(|item| is(&item[self.key]));
        let sorts = [Value::is_array, Value::is_object];
        if sorts
            .into_iter()
            .any(|is| holds(items, is) && holds(others, is))
        {
            return Err(Status::panic());
        }
        Ok(())
    }

    /// Where each identity first appears.
    fn positions(&self, items: &[Value]) -> Result<BTreeMap<String, usize>> {
        let mut positions = BTreeMap::new();
        for (position, item) in items.iter().enumerate() {
            positions.entry(self.identity(item)?).or_insert(position);
        }
        Ok(positions)
    }

    fn merge_list(
        &self,
        original: &[Value],
        patch: Vec<Value>,
        deletes: bool,
    ) -> Result<Vec<Value>> {
        if !(self.merges || deletes) || (original.is_empty() && patch.is_empty()) {
            return Ok(patch);
        }
        if holds_maps(original, &patch)? {
            return self.merge_maps(original.to_vec(), patch);
        }
        let mut seen: BTreeSet<String> = patch
            .iter()
            .filter(|_| deletes)
            .map(Value::to_string)
            .collect();
        if deletes {
            return Ok(original
                .iter()
                .filter(|item| !seen.contains(&item.to_string()))
                .cloned()
                .collect());
        }
        let merged = original
            .iter()
            .chain(&patch)
            .filter(|item| seen.insert(item.to_string()))
            .cloned()
            .collect();
        self.arrange(merged, &patch, original)
    }

    fn merge_maps(&self, mut original: Vec<Value>, patch: Vec<Value>) -> Result<Vec<Value>> {
        if self.key.is_empty() {
            return Err(Status::untyped(
                "cannot merge lists without merge key for struct",
            ));
        }
        let (directives, patch): (Vec<_>, Vec<_>) = patch
            .into_iter()
            .partition(|item| item.get(DIRECTIVE).is_some());
        let mut replaces = false;
        let mut deleted = BTreeSet::new();
        for item in &directives {
            match item[DIRECTIVE].as_str() {
                Some("delete") => drop(deleted.insert(self.identity(item)?)),
                Some("replace") => replaces = true,
                Some("merge") => {
                    return Err(Status::untyped(
                        "merging lists cannot yet be specified in the patch",
                    ));
                }
                _ => {
                    return Err(unknown_directive(
                        &item[DIRECTIVE],
                        item.as_object().unwrap_or(&Map::new()),
                    ));
                }
            }
        }
        if replaces {
            return self.arrange(patch.clone(), &[], &patch);
        }
        original.retain(|item| {
            !self
                .identity(item)
                .is_ok_and(|identity| deleted.contains(&identity))
        });
        let mut positions = self.positions(&original)?;
        let mut merged = original.clone();
        for item in &patch {
            let position = *positions
                .entry(self.identity(item)?)
                .or_insert(merged.len());
            match merged.get_mut(position) {
                Some(held) => merge(held, item.as_object().cloned().unwrap_or_default(), self.of)?,
                None => merged.push(item.clone()),
            }
        }
        self.arrange(merged, &patch, &original)
    }

    /// Puts the items that `order` names in its order, and fits the others between them as
    /// `original` had them.
    fn arrange(
        &self,
        items: Vec<Value>,
        order: &[Value],
        original: &[Value],
    ) -> Result<Vec<Value>> {
        if self.key.is_empty() && items.iter().all(|item| !item.is_object()) {
            check_hashable(order)?;
        }
        self.check_comparable(&items, order)?;
        if items.len() > 1 {
            self.check_comparable(&items, original)?;
        }
        let order = self.positions(order)?;
        let original = self.positions(original)?;
        let mut named = Vec::new();
        let mut others = Vec::new();
        for item in items {
            let identity = self.identity(&item)?;
            let before = original.get(&identity).copied();
            match order.get(&identity) {
                Some(&position) => named.push((position, before, item)),
                None => others.push((before, item)),
            }
        }
        named.sort_by_key(|(position, ..)| *position);
        others.sort_by_key(|(before, _)| *before);
        let mut others = others.into_iter().peekable();
        let mut arranged = Vec::new();
        for (_, before, item) in named {
            while let Some((_, other)) =
                others.next_if(|(other, _)| other.is_some() && *other < before)
            {
                arranged.push(other);
            }
            arranged.push(item);
        }
        arranged.extend(others.map(|(_, item)| item));
        Ok(arranged)
    }

    /// Checks that the patch's items appear in `order`, and in that order.
    fn check_order(&self, patch: &[Value], order: &[Value]) -> Result<()> {
        let mut wanted = patch
            .iter()
            .filter(|item| item.get(DIRECTIVE).is_none())
            .peekable();
        for listed in order {
            let Some(item) = wanted.peek() else { break };
            self.check_comparable(slice::from_ref(*item), slice::from_ref(listed))?;
            if self.identity(item)? == self.identity(listed)? {
                wanted.next();
            }
        }
        if order.is_empty() || wanted.peek().is_none() {
            return Ok(());
        }
        let patch = go::plain(&patch.into());
        let order = go::plain(&order.into());
        Err(Status::untyped(format!(
            "The order in patch list:\n{patch}\n doesn't match {SET_ORDER} list:\n{order}\n"
        )))
    }
}
