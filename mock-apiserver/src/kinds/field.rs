//! A cursor for validation: a value that knows its path, and reports errors under it.
//!
//! Paths are only spelled out when there is an error, so validating a good object allocates next to
//! nothing.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::Deref;

use serde::Serialize;
use serde_json::Value;

use crate::meta::json::{Json, NULL, is_zero, same};
use crate::meta::names::{self, Syntax};
use crate::meta::status::{FieldError, FieldErrorKind};
use crate::schema::Emptied;
use crate::strategy::Context;

pub(crate) const IMMUTABLE: &str = "field is immutable";
pub(crate) const NON_NEGATIVE: &str = "must be greater than or equal to 0";

#[derive(Default)]
struct Findings {
    errors: Vec<FieldError>,
    warnings: Vec<String>,
    /// What the write under validation sent empty.
    emptied: Emptied,
}

#[derive(Clone, Copy)]
enum Subscript<'a> {
    None,
    Index(usize),
    Key(&'a str),
}

/// A value under validation, which knows its path and is null if absent. It dereferences to the
/// value, for reading.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub value: &'a Value,
    parent: Option<&'a Field<'a>>,
    name: &'a str,
    subscript: Subscript<'a>,
    findings: &'a RefCell<Findings>,
}

fn inspect(object: &Value, emptied: Emptied, check: impl FnOnce(Field<'_>)) -> Findings {
    let findings = RefCell::new(Findings {
        emptied,
        ..Findings::default()
    });
    check(Field {
        value: object,
        parent: None,
        name: "",
        subscript: Subscript::None,
        findings: &findings,
    });
    findings.into_inner()
}

/// The errors that `check` finds in `object`.
pub(crate) fn errors(object: &Value, check: impl FnOnce(Field<'_>)) -> Vec<FieldError> {
    inspect(object, Emptied::default(), check).errors
}

/// The errors that `check` finds in the object of a write, knowing what that sent empty.
pub(super) fn errors_of_write(
    cx: &Context<'_>,
    object: &Value,
    check: impl FnOnce(Field<'_>),
) -> Vec<FieldError> {
    inspect(object, cx.emptied.borrow().clone(), check).errors
}

/// The warnings that `check` gives about `object`.
pub(crate) fn warnings(object: &Value, check: impl FnOnce(Field<'_>)) -> Vec<String> {
    inspect(object, Emptied::default(), check).warnings
}

impl<'a> Field<'a> {
    /// The field at a dotted path.
    pub fn child(&'a self, path: &'a str) -> Field<'a> {
        self.named(path, self.value.at(path))
    }

    /// The field at a dotted path, unless it is absent.
    pub fn opt(&'a self, path: &'a str) -> Option<Field<'a>> {
        Some(self.child(path)).filter(|field| !field.is_null())
    }

    /// Checks the field at a dotted path, unless it is absent.
    pub fn if_set(&'a self, path: &'a str, check: impl FnOnce(Field<'a>)) {
        if let Some(field) = self.opt(path) {
            check(field);
        }
    }

    /// Checks the field at a dotted path, unless it is absent or zero.
    pub fn if_filled(&'a self, path: &'a str, check: impl FnOnce(Field<'a>)) {
        if let Some(field) = self.filled(path) {
            check(field);
        }
    }

    /// The field at a dotted path, unless it is absent or zero.
    pub fn filled(&'a self, path: &'a str) -> Option<Field<'a>> {
        Some(self.child(path)).filter(|field| !field.is_zero())
    }

    /// `value` under the child path `name`, for where the real server's path is not the field's.
    pub fn named(&'a self, name: &'a str, value: &'a Value) -> Field<'a> {
        Field {
            value,
            parent: Some(self),
            name,
            subscript: Subscript::None,
            findings: self.findings,
        }
    }

    /// Another value under this path.
    pub fn holding(self, value: &'a Value) -> Field<'a> {
        Field { value, ..self }
    }

    /// This value under a path that starts at the root.
    pub fn rooted(self, name: &'a str) -> Field<'a> {
        Field {
            parent: None,
            name,
            subscript: Subscript::None,
            ..self
        }
    }

    /// The items of the list at `path`.
    pub fn each(&'a self, path: &'a str) -> impl Iterator<Item = Field<'a>> + Clone {
        let items = self.value.list(path).iter().enumerate();
        items.map(move |(index, item)| Field {
            subscript: Subscript::Index(index),
            ..self.named(path, item)
        })
    }

    pub fn item(&'a self, path: &'a str, index: usize) -> Field<'a> {
        let item = self.value.list(path).get(index).unwrap_or(&NULL);
        Field {
            subscript: Subscript::Index(index),
            ..self.named(path, item)
        }
    }

    /// The entry `key` of the map at `path`.
    pub fn key(&'a self, path: &'a str, key: &'a str) -> Field<'a> {
        Field {
            subscript: Subscript::Key(key),
            ..self.named(path, &self.value.at(path)[key])
        }
    }

    /// The entries of the map at `path`, by key.
    pub fn entries(&'a self, path: &'a str) -> impl Iterator<Item = (&'a str, Field<'a>)> {
        let entries = self.value.sorted(path).into_iter();
        entries.map(move |(key, value)| {
            (
                key,
                Field {
                    subscript: Subscript::Key(key),
                    ..self.named(path, value)
                },
            )
        })
    }

    pub fn text(&self) -> &'a str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn number(&self) -> i64 {
        self.value.as_i64().unwrap_or_default()
    }

    pub fn is_zero(&self) -> bool {
        is_zero(self.value)
    }

    /// The `[]` or `{}` that was sent for this list or map, though a default may have replaced it.
    pub fn sent_empty(&self) -> Option<Value> {
        let emptied = &self.findings.borrow().emptied;
        let path = (!emptied.is_empty()).then(|| self.to_string())?;
        emptied.at(&path).cloned()
    }

    /// Whether Go holds anything but nil here, as it does for an empty list or map.
    pub fn is_sent(&self) -> bool {
        !self.is_null() || self.sent_empty().is_some()
    }

    /// The value with the lists and maps that were sent empty.
    pub fn as_sent(&self) -> Value {
        if self.is_null() {
            return self.sent_empty().unwrap_or_default();
        }
        let mut value = self.value.clone();
        let emptied = &self.findings.borrow().emptied;
        emptied.restore(&self.to_string(), &mut value);
        value
    }

    pub fn report(&self, mut error: FieldError) {
        let mut findings = self.findings.borrow_mut();
        if let Some(shown) = error.value.as_mut().filter(|shown| *shown == "null")
            && let Some(empty) = findings.emptied.at(&error.field)
        {
            *shown = empty.to_string();
        }
        findings.errors.push(error);
    }

    /// How many errors the whole object has so far.
    pub fn error_count(&self) -> usize {
        self.findings.borrow().errors.len()
    }

    /// Adds a warning that starts with the field's path.
    pub fn warn(&self, text: impl Display) {
        self.warn_plainly(format_args!("{self}: {text}"));
    }

    pub fn warn_plainly(&self, text: impl Display) {
        self.findings.borrow_mut().warnings.push(text.to_string());
    }

    pub fn required(&self, detail: impl Display) {
        self.report(FieldError::required(self, detail));
    }

    pub fn forbidden(&self, detail: impl Display) {
        self.report(FieldError::forbidden(self, detail));
    }

    /// Reports the field as invalid, showing its value, or `""` if it is absent.
    pub fn invalid(&self, detail: impl Display) {
        if self.is_null() {
            self.invalid_as("", detail)
        } else {
            self.invalid_as(self.value, detail)
        }
    }

    /// Reports the field as invalid, once for each of the faults.
    pub fn invalid_each(&self, faults: impl IntoIterator<Item = String>) {
        faults.into_iter().for_each(|fault| self.invalid(fault));
    }

    pub fn invalid_as(&self, value: impl Serialize, detail: impl Display) {
        self.report(FieldError::invalid(self, value, detail));
    }

    /// Reports the field as invalid, showing `text` verbatim as its value.
    pub fn invalid_text(&self, text: String, detail: impl Display) {
        self.report(FieldError::new(FieldErrorKind::Invalid, self, detail).with_text(text));
    }

    /// Reports the field as invalid, without showing its value.
    pub fn invalid_unshown(&self, detail: impl Display) {
        self.report(FieldError::new(FieldErrorKind::Invalid, self, detail));
    }

    pub fn internal(&self, detail: impl Display) {
        self.report(FieldError::new(FieldErrorKind::Internal, self, detail));
    }

    pub fn duplicate(&self, value: impl Serialize) {
        self.report(FieldError::duplicate(self, value));
    }

    /// Reports the field as a duplicate, showing `text` verbatim as its value.
    pub fn duplicate_text(&self, text: String) {
        self.report(FieldError::new(FieldErrorKind::Duplicate, self, "").with_text(text));
    }

    pub fn not_found(&self) {
        self.report(FieldError::not_found(self, self.text()));
    }

    /// Requires a value that is not zero.
    pub fn require(&self) {
        self.check_present();
    }

    /// Requires a value that is not zero, and tells whether there is one.
    pub fn check_present(&self) -> bool {
        if self.is_zero() {
            self.required("");
        }
        !self.is_zero()
    }

    /// Requires each of these children.
    pub fn require_all(&self, names: &[&str]) {
        names.iter().for_each(|name| self.child(name).require());
    }

    /// Forbids the child, if it is there.
    pub fn forbid(&self, name: &str, detail: impl Display) {
        if let Some(child) = self.opt(name) {
            child.forbidden(detail);
        }
    }

    pub fn syntax(&self, syntax: Syntax) {
        self.syntax_of(self.text(), syntax);
    }

    /// Checks a text other than the value, such as its key.
    pub fn syntax_of(&self, text: &str, syntax: Syntax) {
        syntax(text)
            .into_iter()
            .for_each(|fault| self.invalid_as(text, fault));
    }

    pub fn optional_syntax(&self, syntax: Syntax) {
        if !self.is_zero() {
            self.syntax(syntax);
        }
    }

    pub fn required_syntax(&self, syntax: Syntax) {
        if self.check_present() {
            self.syntax(syntax);
        }
    }

    /// Requires a key such as `example.com/controller`, whose domain is not optional.
    pub fn domain_prefixed_path(&self) {
        let parts = self.text().split_once('/');
        let Some((domain, path)) =
            parts.filter(|(domain, path)| !domain.is_empty() && !path.is_empty())
        else {
            if self.check_present() {
                self.invalid("must be a domain-prefixed path (such as \"acme.io/foo\")");
            }
            return;
        };
        self.syntax_of(domain, names::dns_subdomain);
        let allowed =
            |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
        if !path.bytes().all(allowed) {
            self.invalid_as(
                path,
                r"Invalid path (regex used for validation is '[A-Za-z0-9/\-._~%!$&'()*+,;=:]+')",
            );
        }
    }

    /// Requires one of the `supported` values, which the message lists in this order.
    pub fn one_of(&self, supported: &[&str]) {
        self.check_one_of(supported);
    }

    /// Requires one of the `supported` values, and tells whether the field has one.
    pub fn check_one_of(&self, supported: &[&str]) -> bool {
        let known = supported.contains(&self.text());
        if !known {
            self.report(FieldError::not_supported(self, self.text(), supported));
        }
        known
    }

    /// Requires one of the `supported` values, unless the field is absent.
    pub fn optional_one_of(&self, supported: &[&str]) {
        if !self.is_null() {
            self.one_of(supported);
        }
    }

    pub fn required_one_of(&self, supported: &[&str]) {
        if self.check_present() {
            self.one_of(supported);
        }
    }

    pub fn non_negative(&self) {
        self.at_least(0, NON_NEGATIVE);
    }

    /// Requires a number of at least this size. An absent one counts as zero.
    pub fn at_least(&self, least: i64, detail: &str) {
        if self.number() < least {
            self.invalid_as(self.number(), detail);
        }
    }

    /// Requires a number within these bounds. An absent one counts as zero.
    pub fn between(&self, least: i64, most: i64) {
        if !(least..=most).contains(&self.number()) {
            self.invalid_as(
                self.number(),
                format_args!("must be between {least} and {most}, inclusive"),
            );
        }
    }

    pub fn at_most_bytes(&self, limit: usize) {
        if self.text().len() > limit {
            self.report(FieldError::too_long(self, limit));
        }
    }

    /// Requires a list within the limit, and tells whether it is.
    pub fn at_most_items(&self, limit: usize) -> bool {
        let count = self.list("").len();
        if count > limit {
            self.report(FieldError::too_many(self, count, limit));
        }
        count <= limit
    }

    /// Reports a text that is in `seen`, and adds it.
    pub fn unique(&self, seen: &mut BTreeSet<String>) {
        if !seen.insert(self.text().to_owned()) {
            self.duplicate(self.text());
        }
    }

    /// Requires the child to be what it is in `old`, the earlier value of this field.
    pub fn immutable(&self, name: &str, old: &Value) {
        let child = self.child(name);
        if !same(child.value, old.at(name)) {
            child.invalid_as(child.value, IMMUTABLE);
        }
    }

    /// Requires a number, which is zero when absent, to be what it is in `old`.
    pub fn immutable_number(&self, name: &str, old: &Value) {
        if self.int(name) != old.int(name) {
            self.child(name).invalid_as(self.int(name), IMMUTABLE);
        }
    }

    /// Requires a text, which is empty when absent, to be what it is in `old`.
    pub fn immutable_text(&self, name: &str, old: &Value) {
        if self.str(name) != old.str(name) {
            self.child(name).invalid(IMMUTABLE);
        }
    }
}

impl Deref for Field<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

impl Display for Field<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parent = self.parent.map(ToString::to_string).unwrap_or_default();
        let dot = if parent.is_empty() || self.name.is_empty() {
            ""
        } else {
            "."
        };
        write!(out, "{parent}{dot}{}", self.name)?;
        match self.subscript {
            Subscript::None => Ok(()),
            Subscript::Index(index) => write!(out, "[{index}]"),
            Subscript::Key(key) => write!(out, "[{key}]"),
        }
    }
}
