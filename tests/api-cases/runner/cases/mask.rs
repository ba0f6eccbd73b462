//! Hides what differs from one play to the next.
//!
//! Uids, versions, allocated addresses and generated names are numbered in order of appearance, so
//! that "changed" and "unchanged" are still compared.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::values::{dig, one_line};

static UID: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
static SERVICE_IP: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u)\b10\.96\.\d+\.\d+\b"));
static TIME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"));
static VERSION_IN_TEXT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?-u)(ResourceVersion[\w ]*[:(] ?|resourceVersion\\":\\")\d+"#));

/// Node ports up to here are only given on request.
const LAST_STATIC_PORT: u64 = 30085;
/// Of a `generateName`, the part that a name keeps, and the characters that it gains.
const PREFIX_LENGTH: usize = 58;
const SUFFIX_LENGTH: usize = 5;
const LONG_TEXT: usize = 2000;

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// The masks of one play.
pub struct Masks {
    namespace: String,
    keeps_managed_fields: bool,
    /// By sort, the values met so far.
    seen: BTreeMap<&'static str, Vec<String>>,
}

impl Masks {
    pub fn new(namespace: &str, keeps_managed_fields: bool) -> Self {
        Self {
            namespace: namespace.to_owned(),
            keeps_managed_fields,
            seen: BTreeMap::new(),
        }
    }

    pub fn apply(&mut self, answer: &Value) -> Value {
        self.value(answer, "")
    }

    fn label(&mut self, sort: &'static str, value: &str) -> String {
        let seen = self.seen.entry(sort).or_default();
        let index = seen
            .iter()
            .position(|known| known == value)
            .unwrap_or_else(|| {
                seen.push(value.to_owned());
                seen.len() - 1
            });
        format!("<{sort}{}>", index + 1)
    }

    /// `path` is the key that holds the value, or the path that picked it.
    fn value(&mut self, value: &Value, path: &str) -> Value {
        let key = path.rsplit('.').next().unwrap_or(path);
        match value {
            Value::Array(items) => {
                let mut items: Vec<_> = items.iter().map(|item| self.value(item, key)).collect();
                if matches!(key, "causes" | "managedFields") {
                    items.sort_by_cached_key(one_line);
                }
                items.into()
            }
            Value::Object(_) => self.object(value.clone()).into(),
            Value::Number(port)
                if matches!(key, "nodePort" | "healthCheckNodePort")
                    && port.as_u64() > Some(LAST_STATIC_PORT) =>
            {
                self.label("port", &port.to_string()).into()
            }
            Value::String(text) => self.text(text, key).into(),
            _ => value.clone(),
        }
    }

    fn object(&mut self, mut object: Value) -> Map<String, Value> {
        if let (Some(prefix), Some(name)) =
            (object["generateName"].as_str(), object["name"].as_str())
            && name.chars().count() == prefix.chars().count().min(PREFIX_LENGTH) + SUFFIX_LENGTH
        {
            self.label("name", name);
        }
        let is_list = object.get("items").is_some() || object.get("rows").is_some();
        if is_list && let Some(version) = object.pointer_mut("/metadata/resourceVersion") {
            *version = "<list>".into();
        }
        if object.get("rows").is_some() && object["metadata"].is_null() {
            object["metadata"] = json!({});
        }
        if object["type"] == "BOOKMARK" {
            object = json!({"type": "BOOKMARK", "annotations": dig(&object, "object.metadata.annotations")});
        }
        let mut masked = Map::new();
        for (key, value) in object.as_object().into_iter().flatten() {
            if self.keeps_managed_fields || key != "managedFields" {
                masked.insert(self.text(key, ""), self.value(value, key));
            }
        }
        masked
    }

    fn text(&mut self, text: &str, key: &str) -> String {
        match key {
            _ if matches!(text, "" | "<list>") => text.to_owned(),
            "resourceVersion" if text.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.label("rv", text)
            }
            "resourceVersion" => text.to_owned(),
            "creationTimestamp" | "deletionTimestamp" if text.contains('.') => {
                "<time with a fraction>".to_owned()
            }
            "continue" => "<continue>".to_owned(),
            _ => self.prose(text),
        }
    }

    fn prose(&mut self, text: &str) -> String {
        let mut text = text.to_owned();
        for (index, name) in self.seen.get("name").into_iter().flatten().enumerate() {
            text = text.replace(name, &format!("<name{}>", index + 1));
        }
        let text = UID.replace_all(&text, |found: &Captures| self.label("uid", &found[0]));
        let text = SERVICE_IP.replace_all(&text, |found: &Captures| self.label("ip", &found[0]));
        let text = TIME.replace_all(&text, |found: &Captures| {
            if &found[0] < "2020" {
                &found[0]
            } else {
                "<time>"
            }
            .to_owned()
        });
        let text = VERSION_IN_TEXT.replace_all(&text, "${1}<rv>");
        let text = text
            .replace(&format!("{}.example.com", self.namespace), "$group")
            .replace(&self.namespace, "$ns");
        match text.chars().count() {
            ..LONG_TEXT => text,
            length => format!("{text:.40}... ({length} characters)"),
        }
    }
}
