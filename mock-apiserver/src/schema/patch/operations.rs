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
const MISSING: &str = "missing value";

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
    #[error("{0}")]
    Inapplicable(String),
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
        applied.map_err(Error::Inapplicable)?;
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
    /// The error is Go's text, which only a webhook's patch shows.
    fn apply(&self, object: &mut Value, copied: &mut usize) -> Result<(), String> {
        let op = self.op.as_str();
        if !matches!(op, "add" | "remove" | "replace" | "move" | "copy" | "test") {
            let kind = if op.is_empty() { "unknown" } else { op };
            return Err(format!("Unexpected kind: {kind}"));
        }
        let path = self.path.as_deref().ok_or_else(|| match op {
            "add" | "remove" | "copy" => format!("{op} operation failed to decode path: {MISSING}"),
            _ => format!(
                "{op} operation failed to decode path: operation missing path field: {MISSING}"
            ),
        })?;
        let absent = |what: &str, path: &str| {
            format!("{op} operation does not apply: {what}: {path}: {MISSING}")
        };
        let failed = |why: String| format!("error in {op} for path: '{path}': {why}");
        let test = |holds: bool| {
            holds
                .then_some(())
                .ok_or_else(|| format!("testing value {path} failed: test failed"))
        };
        match (op, path) {
            ("replace", "") if self.value.is_object() || self.value.is_array() => {
                object.clone_from(&self.value);
                Ok(())
            }
            ("test", "") => test(*object == self.value),
            ("test", _) => {
                let place =
                    Place::find(object, path).ok_or_else(|| absent("is missing path", path))?;
                test(*place.get().map_err(failed)? == self.value)
            }
            ("replace", _) => {
                let place =
                    Place::find(object, path).ok_or_else(|| absent("doc is missing path", path))?;
                place
                    .get()
                    .map_err(|_| absent("doc is missing key", path))?;
                place.replace(self.value.clone()).map_err(failed)
            }
            ("add" | "remove", _) => {
                let absent = || absent("doc is missing path", &format!("\"{path}\""));
                let mut place = Place::find(object, path).ok_or_else(absent)?;
                match op {
                    "add" => place.add(self.value.clone()).map_err(failed),
                    _ => place.remove().map(drop).map_err(failed),
                }
            }
            _ => {
                let from = self.from.as_deref().ok_or_else(|| {
                    format!("{op} operation failed to decode from: operation, missing from field: {MISSING}")
                })?;
                let mut source = Place::find(object, from)
                    .ok_or_else(|| absent("doc is missing from path", from))?;
                let value = if op == "move" {
                    let taken = source.remove();
                    taken
                        .map_err(|why| format!("error in move for path: '{}': {why}", source.key))?
                } else {
                    let value = source
                        .get()
                        .map_err(|why| format!("error in copy for from: '{from}': {why}"))?;
                    *copied += value.to_string().len();
                    value.clone()
                };
                let place = Place::find(object, path)
                    .ok_or_else(|| absent("doc is missing destination path", path))?;
                place.add(value).map_err(|why| match op {
                    "move" => failed(why),
                    _ => format!("error while adding value during copy: {why}"),
                })
            }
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

    /// That position, or why the key is none.
    fn position(&self, growth: usize) -> Result<usize, String> {
        let key = &self.key;
        self.index(growth).ok_or_else(|| match key.parse::<i64>() {
            Ok(index) => {
                format!("Unable to access invalid index: {index}: invalid index referenced")
            }
            Err(_) => {
                let why = format!("strconv.Atoi: parsing {}: invalid syntax", quote(key));
                match growth {
                    0 => why,
                    _ => format!("value was not a proper array index: '{key}': {why}"),
                }
            }
        })
    }

    /// The value in this place. An absent key reads as null.
    fn get(&self) -> Result<&Value, String> {
        if self.holder.is_object() {
            Ok(&self.holder[&self.key])
        } else {
            Ok(&self.holder[self.position(0)?])
        }
    }

    fn add(self, value: Value) -> Result<(), String> {
        if self.depth + go::height(&value) > MAX_DEPTH {
            return Err("exceeded max depth".into());
        }
        if let Value::Object(map) = self.holder {
            map.insert(self.key, value);
            return Ok(());
        }
        let index = self.position(1)?;
        self.holder
            .as_array_mut()
            .ok_or(MISSING)?
            .insert(index, value);
        Ok(())
    }

    fn remove(&mut self) -> Result<Value, String> {
        if let Value::Object(map) = self.holder {
            let absent = || format!("Unable to remove nonexistent key: {}: {MISSING}", self.key);
            return map.remove(&self.key).ok_or_else(absent);
        }
        let index = self.position(0)?;
        Ok(self.holder.as_array_mut().ok_or(MISSING)?.remove(index))
    }

    fn replace(mut self, value: Value) -> Result<(), String> {
        if self.holder.is_array() {
            self.remove()?;
        }
        self.add(value)
    }
}
