//! A column of a table, and the ways in which its cells are read from an object.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::age;
use crate::kinds::metadata::selector_text;
use crate::meta::json::Json;

pub(super) const NONE: &str = "<none>";
pub(super) const NAME: Column = Column {
    format: "name",
    ..text("Name", "metadata.name")
};
pub(super) const AGE: Column = timed("Age", |object, now| {
    age(object.str("metadata.creationTimestamp"), now)
});

#[derive(Clone, Copy)]
enum Cell {
    /// The value at a path, or a text where that is absent or empty.
    Or(&'static str, &'static str),
    Number(&'static str),
    Flag(&'static str),
    Computed(fn(&Value) -> Value),
    Timed(fn(&Value, Timestamp) -> String),
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    name: &'static str,
    /// The type that the column declares. It is often `string`, whatever the cells hold.
    declared_type: &'static str,
    format: &'static str,
    /// The column's priority. Above zero, kubectl shows the column only with `-o wide`.
    priority: u8,
    cell: Cell,
}

const fn column(name: &'static str, declared_type: &'static str, cell: Cell) -> Column {
    Column {
        name,
        declared_type,
        format: "",
        priority: 0,
        cell,
    }
}

pub(super) const fn text(name: &'static str, path: &'static str) -> Column {
    or(name, path, "")
}

pub(super) const fn or(name: &'static str, path: &'static str, absent: &'static str) -> Column {
    column(name, "string", Cell::Or(path, absent))
}

pub(super) const fn number(name: &'static str, path: &'static str) -> Column {
    column(name, "integer", Cell::Number(path))
}

pub(super) const fn flag(name: &'static str, path: &'static str) -> Column {
    column(name, "boolean", Cell::Flag(path))
}

pub(super) const fn computed(name: &'static str, cell: fn(&Value) -> Value) -> Column {
    column(name, "string", Cell::Computed(cell))
}

pub(super) const fn timed(name: &'static str, cell: fn(&Value, Timestamp) -> String) -> Column {
    column(name, "string", Cell::Timed(cell))
}

impl Column {
    pub const fn wide(self) -> Self {
        Self {
            priority: 1,
            ..self
        }
    }

    pub const fn declared(self, declared_type: &'static str) -> Self {
        Self {
            declared_type,
            ..self
        }
    }

    pub const fn format(self, format: &'static str) -> Self {
        Self { format, ..self }
    }

    pub fn definition(&self) -> Value {
        let Self {
            name,
            declared_type,
            format,
            priority,
            ..
        } = self;
        json!({"name": name, "type": declared_type, "format": format, "description": name, "priority": priority})
    }

    pub fn cell(&self, object: &Value, now: Timestamp) -> Value {
        match self.cell {
            Cell::Or(path, absent) if !object.has(path) || object.at(path) == "" => absent.into(),
            Cell::Or(path, _) => object.at(path).clone(),
            Cell::Number(path) => object.int(path).into(),
            Cell::Flag(path) => object.flag(path).into(),
            Cell::Computed(cell) => cell(object),
            Cell::Timed(cell) => cell(object, now).into(),
        }
    }
}

/// A string as it is, and anything else as JSON.
pub(super) fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The texts with commas between them, or `empty` if there are none.
pub(super) fn joined<T: Into<String>>(texts: impl IntoIterator<Item = T>, empty: &str) -> Value {
    let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
    if texts.is_empty() {
        empty.into()
    } else {
        texts.join(",").into()
    }
}

/// At most three texts with commas between them and a count of the rest, or `empty` if there are
/// none.
pub(super) fn abridged(mut texts: Vec<String>, empty: &str) -> Value {
    match texts.split_off(texts.len().min(3)).len() {
        0 => joined(texts, empty),
        more => format!("{} + {more} more...", texts.join(",")).into(),
    }
}

/// A map of labels as `a=b,c=d`.
pub(super) fn labels(labels: &Value) -> Value {
    joined(
        labels
            .sorted("")
            .into_iter()
            .map(|(key, value)| format!("{key}={}", value.str(""))),
        NONE,
    )
}

pub(super) fn selector(selector: &Value) -> Value {
    let text = selector_text(selector);
    if text.is_empty() {
        NONE.into()
    } else {
        text.into()
    }
}

/// Whether the object has this condition, and it is true.
pub(super) fn holds(object: &Value, condition: &str) -> bool {
    object.find("status.conditions", "type", condition)["status"] == "True"
}
