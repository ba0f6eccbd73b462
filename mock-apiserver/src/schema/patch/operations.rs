//! JSON patch.
//!
//! Follows `gopkg.in/evanphx/json-patch.v4/patch.go`.

use serde_json::{Map, Value};

use crate::meta::status::{Result, Status, quote};
use crate::schema::{MAX_DEPTH, go};

const MAX_OPERATIONS: usize = 10_000;
/// The most bytes that one patch may copy. Without a limit, a few copies of the object into itself
/// would fill the memory.
const MAX_COPIED_BYTES: usize = 3 << 20;

pub(crate) struct Operation {
    op: String,
    path: Option<String>,
    from: Option<String>,
    value: Value,
}

/// Reads the operations, and adds their unknown keys to `strict`.
pub(crate) fn read(patch: Value, strict: &mut Vec<String>) -> Result<Vec<Operation>, String> {
    let mismatch = |found: &Value, wanted: &str| {
        format!(
            "json: cannot unmarshal {} into Go {wanted}",
            go::json_name(found)
        )
    };
    let items = match patch {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        other => return Err(mismatch(&other, "value of type []handlers.jsonPatchOp")),
    };
    let read_one = |(index, item): (usize, Value)| {
        let mut fields = match item {
            Value::Object(fields) => fields,
            Value::Null => Map::new(),
            other => return Err(mismatch(&other, "value of type handlers.jsonPatchOp")),
        };
        let mut text = |key: &str| match fields.remove(key) {
            Some(Value::String(text)) => Ok(Some(text)),
            None | Some(Value::Null) => Ok(None),
            Some(other) => Err(mismatch(
                &other,
                &format!("struct field jsonPatchOp.{key} of type string"),
            )),
        };
        let op = text("op")?.unwrap_or_default();
        let path = text("path")?;
        let from = text("from")?;
        let value = fields.remove("value").unwrap_or_default();
        strict.extend(
            go::sorted(&fields)
                .iter()
                .map(|(key, _)| format!("unknown field {}", quote(&format!("[{index}].{key}")))),
        );
        Ok(Operation {
            op,
            path,
            from,
            value,
        })
    };
    items.into_iter().enumerate().map(read_one).collect()
}

/// Why a JSON patch cannot be applied.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, got {0}")]
    TooManyOperations(usize),
    #[error("the copies of a JSON patch add more than the limit of {MAX_COPIED_BYTES} bytes")]
    TooMuchCopied,
    #[error("the {op} operation does not apply at {path:?}")]
    Inapplicable { op: String, path: String },
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::TooManyOperations(_) => Status::too_large(error),
            _ => Status::generic(422),
        }
    }
}

pub(crate) fn apply(operations: &[Operation], object: &mut Value) -> Result<(), Error> {
    if operations.len() > MAX_OPERATIONS {
        return Err(Error::TooManyOperations(operations.len()));
    }
    let mut copied = 0;
    for operation in operations {
        let applied = operation.apply(object, &mut copied);
        if copied > MAX_COPIED_BYTES {
            return Err(Error::TooMuchCopied);
        }
        if applied.is_none() {
            let path = operation.path.clone().unwrap_or_default();
            return Err(Error::Inapplicable {
                op: operation.op.clone(),
                path,
            });
        }
    }
    Ok(())
}

/// The maps that the operations reach into, as a tree.
pub(super) fn opened(operations: &[Operation]) -> Value {
    let mut tree = Value::Object(Map::new());
    for path in operations
        .iter()
        .flat_map(|operation| operation.path.iter().chain(&operation.from))
    {
        let keys: Vec<String> = keys(path).take(MAX_DEPTH).collect();
        keys[..keys.len().saturating_sub(1)]
            .iter()
            .fold(&mut tree, |node, key| {
                if node[key].is_null() {
                    node[key] = Value::Object(Map::new());
                }
                &mut node[key]
            });
    }
    tree
}

impl Operation {
    fn apply(&self, object: &mut Value, copied: &mut usize) -> Option<()> {
        let path = self.path.as_deref()?;
        match (self.op.as_str(), path) {
            ("replace", "") => (self.value.is_object() || self.value.is_array())
                .then(|| object.clone_from(&self.value)),
            ("test", "") => (*object == self.value).then_some(()),
            ("test", _) => (*Place::find(object, path)?.get()? == self.value).then_some(()),
            ("add", _) => Place::find(object, path)?.add(self.value.clone()),
            ("remove", _) => Place::find(object, path)?.remove().map(drop),
            ("replace", _) => Place::find(object, path)?.replace(self.value.clone()),
            ("move", _) => {
                let value = Place::find(object, self.from.as_deref()?)?.remove()?;
                Place::find(object, path)?.add(value)
            }
            ("copy", _) => {
                let value = Place::find(object, self.from.as_deref()?)?.get()?.clone();
                *copied += value.to_string().len();
                Place::find(object, path)?.add(value)
            }
            _ => None,
        }
    }
}

/// The keys of a JSON pointer. Whatever comes before its first slash is ignored.
fn keys(path: &str) -> impl Iterator<Item = String> {
    path.split('/')
        .skip(1)
        .map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// A key or index in a map or list that exists.
struct Place<'a> {
    holder: &'a mut Value,
    key: String,
    depth: usize,
}

impl<'a> Place<'a> {
    fn find(object: &'a mut Value, path: &str) -> Option<Place<'a>> {
        let mut keys = keys(path);
        let mut place = Place {
            holder: object,
            key: keys.next()?,
            depth: 1,
        };
        for key in keys {
            let holder = match place.index(0) {
                Some(index) => place.holder.get_mut(index),
                None => place.holder.get_mut(&place.key),
            };
            place = Place {
                holder: holder.filter(|holder| holder.is_object() || holder.is_array())?,
                key,
                depth: place.depth + 1,
            };
        }
        Some(place)
    }

    /// The position in a list that is about to grow by `growth`.
    fn index(&self, growth: usize) -> Option<usize> {
        let length = self.holder.as_array()?.len() + growth;
        let index: isize = if self.key == "-" && growth > 0 {
            -1
        } else {
            self.key.parse().ok()?
        };
        let index = if index < 0 {
            length.checked_add_signed(index)?
        } else {
            index.unsigned_abs()
        };
        (index < length).then_some(index)
    }

    /// The value in this place. An absent key reads as null.
    fn get(&self) -> Option<&Value> {
        if self.holder.is_object() {
            Some(&self.holder[&self.key])
        } else {
            self.holder.get(self.index(0)?)
        }
    }

    fn add(self, value: Value) -> Option<()> {
        if self.depth + go::height(&value) > MAX_DEPTH {
            return None;
        }
        let index = self.index(1);
        match self.holder {
            Value::Object(map) => drop(map.insert(self.key, value)),
            other => other.as_array_mut()?.insert(index?, value),
        }
        Some(())
    }

    fn remove(&mut self) -> Option<Value> {
        let index = self.index(0);
        match self.holder {
            Value::Object(map) => map.remove(&self.key),
            _ => Some(self.holder.as_array_mut()?.remove(index?)),
        }
    }

    fn replace(mut self, value: Value) -> Option<()> {
        if self.holder.is_array() {
            self.remove()?;
        }
        self.add(value)
    }
}
