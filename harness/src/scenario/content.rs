//! The `headers` and the `body` that a rule asks of a request.

use std::collections::BTreeMap;

use http::{HeaderMap, header::CONTENT_TYPE};
use serde_json::{Map, Value, json};

use super::{Parsed, item::Item, matching::matches, name_matches, shape::Shape, traffic};
use crate::model::json::text;

/// A pattern for a request's headers and body. The default matches every request.
#[derive(Clone, Debug, Default)]
pub struct Content {
    /// The headers that must be there. In a value, `*` stands for any text.
    headers: BTreeMap<String, String>,
    /// A partial object or list, or a text in which `*` stands for any text.
    body: Option<Value>,
    /// The shape of the bodies that `body` is applied to.
    shape: Shape,
}

/// The parts of a request that a [`Content`] looks at.
pub(crate) struct Payload<'r> {
    pub method: &'r str,
    pub headers: &'r HeaderMap,
    /// The body as it was sent.
    pub bytes: &'r [u8],
    /// The body as a JSON map or list, as a text, or null for none.
    pub body: &'r Value,
}

impl Content {
    /// Reads the keys `headers` and `body` of a rule.
    pub(super) fn read(rule: Item<'_>, shape: Shape) -> Parsed<Self> {
        let body = |item: Item<'_>| {
            if item.is_map() || item.is_list() {
                Ok(item.json())
            } else {
                item.text().map(Value::from)
            }
        };
        Ok(Self {
            headers: rule
                .optional("headers", traffic::headers)?
                .unwrap_or_default(),
            body: rule.optional("body", body)?,
            shape,
        })
    }

    /// Whether this pattern asks for nothing that `other` does not ask for too.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        (self.body.is_none() || self.body == other.body)
            && (self.headers.iter()).all(|(name, value)| other.headers.get(name) == Some(value))
    }

    pub(crate) fn admits(&self, sent: &Payload<'_>) -> bool {
        let has_headers = self.headers.iter().all(|(name, pattern)| {
            let mut values = sent.headers.get_all(name.as_str()).iter();
            values.any(|value| name_matches(pattern, &String::from_utf8_lossy(value.as_bytes())))
        });
        has_headers
            && self.body.as_ref().is_none_or(|pattern| match pattern {
                Value::String(pattern) => has_text(sent, pattern),
                _ => self.has_parts(sent, pattern),
            })
    }

    fn has_parts(&self, sent: &Payload<'_>, pattern: &Value) -> bool {
        let media = sent.headers.get(CONTENT_TYPE);
        let media = media.and_then(|it| it.to_str().ok()).unwrap_or_default();
        let shape = &self.shape;
        let is_in = |patch: &Value| matches(pattern, patch, shape) && mentions(pattern, patch);
        match sent.body {
            Value::String(form) if media.contains("x-www-form-urlencoded") => {
                matches(pattern, &form_fields(form, pattern), shape)
            }
            // What an apply leaves out, it removes.
            body if sent.method != "PATCH" || media.contains("apply-patch") => {
                matches(pattern, body, shape)
            }
            Value::Array(operations) if pattern.is_object() => is_in(&as_merge_patch(operations)),
            body => is_in(body),
        }
    }
}

fn has_text(sent: &Payload<'_>, pattern: &str) -> bool {
    match sent.body {
        Value::Null => name_matches(pattern, ""),
        Value::String(text) => name_matches(pattern, text),
        json => {
            name_matches(pattern, &String::from_utf8_lossy(sent.bytes))
                || name_matches(pattern, &json.to_string())
                || pattern.parse::<Value>().is_ok_and(|exact| exact == *json)
        }
    }
}

/// A form as a map. It has only text, so a value that spells the pattern's is taken to be that.
fn form_fields(form: &str, pattern: &Value) -> Value {
    let field = |(key, value): (String, String)| {
        let typed = value.parse().ok().filter(|it: &Value| *it == pattern[&key]);
        (key, typed.unwrap_or(value.into()))
    };
    let fields = form_urlencoded::parse(form.as_bytes()).into_owned();
    fields.map(field).collect::<Map<_, _>>().into()
}

/// Whether a patch has each field of a pattern. One that it leaves out stays as it is, and so is not
/// unset.
fn mentions(pattern: &Value, patch: &Value) -> bool {
    match (pattern, patch) {
        (Value::Object(wanted), Value::Object(fields)) => (wanted.iter())
            .all(|(key, wanted)| fields.get(key).is_some_and(|field| mentions(wanted, field))),
        _ => true,
    }
}

/// What the operations of a JSON patch set and remove. A list holds the items that they write.
fn as_merge_patch(operations: &[Value]) -> Value {
    fn merge(into: &mut Value, part: Value) {
        match (into, part) {
            (Value::Object(fields), Value::Object(more)) => (more.into_iter())
                .for_each(|(key, part)| merge(fields.entry(key).or_insert(Value::Null), part)),
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (into, part) => *into = part,
        }
    }
    let mut patch = json!({});
    for operation in operations {
        let value = match text(&operation["op"]) {
            "add" | "replace" => operation["value"].clone(),
            "remove" => Value::Null,
            _ => continue,
        };
        let path = text(&operation["path"]);
        let steps = path
            .strip_prefix('/')
            .into_iter()
            .flat_map(|it| it.rsplit('/'));
        let part = steps.fold(value, |inner, step| {
            if step == "-" || step.parse::<usize>().is_ok() {
                Some(inner).into_iter().filter(|it| !it.is_null()).collect()
            } else {
                json!({ step.replace("~1", "/").replace("~0", "~"): inner })
            }
        });
        merge(&mut patch, part);
    }
    patch
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::model::json::body_value;

    const NO_FINALIZERS: &str = r#"{"metadata": {"finalizers": []}}"#;

    #[rstest]
    #[case(
        "PATCH merge-patch",
        r#"{"metadata": {"labels": {"a": "b"}}}"#,
        NO_FINALIZERS,
        false
    )]
    #[case(
        "PATCH merge-patch",
        r#"{"metadata": {"finalizers": null}}"#,
        NO_FINALIZERS,
        true
    )]
    #[case(
        "PATCH merge-patch",
        r#"{"spec": {}}"#,
        r#"{"data": {"k": null}}"#,
        false
    )]
    #[case(
        "PATCH merge-patch",
        r#"{"data": null}"#,
        r#"{"data": {"k": null}}"#,
        true
    )]
    #[case(
        "PATCH apply-patch",
        r#"{"metadata": {"name": "a"}}"#,
        NO_FINALIZERS,
        true
    )]
    #[case("PUT json", r#"{"metadata": {"name": "a"}}"#, NO_FINALIZERS, true)]
    #[case(
        "PATCH json-patch",
        r#"[{"op": "remove", "path": "/metadata/finalizers/0"}]"#,
        NO_FINALIZERS,
        true
    )]
    #[case(
        "PATCH json-patch",
        r#"[{"op": "add", "path": "/metadata/finalizers/-", "value": "a"}]"#,
        NO_FINALIZERS,
        false
    )]
    #[case(
        "PATCH json-patch",
        r#"[{"op": "add", "path": "/data/a~1b", "value": "c"}]"#,
        r#"{"data": {"a/b": "c"}}"#,
        true
    )]
    #[case(
        "PATCH json-patch",
        r#"[{"op": "test", "path": "/data/a", "value": "c"}]"#,
        r#"{"data": {"a": "c"}}"#,
        false
    )]
    #[case(
        "PATCH json-patch",
        r#"[{"op": "test", "path": "/a"}]"#,
        r#"[{"op": "test"}]"#,
        true
    )]
    #[case(
        "POST x-www-form-urlencoded",
        "amount=0&to=a+b",
        r#"{"amount": 0, "to": "a b"}"#,
        true
    )]
    #[case("POST x-www-form-urlencoded", "amount=1", r#"{"amount": 0}"#, false)]
    #[case("POST json", r#"{"amount": 1.50}"#, r#""*: 1.50*""#, true)]
    #[case("POST json", r#"{"amount": 1.51}"#, r#""*: 1.50*""#, false)]
    fn a_body_is_read_as_its_request_means_it(
        #[case] request: &str,
        #[case] sent: &str,
        #[case] pattern: &str,
        #[case] expected: bool,
    ) {
        let (method, media) = request.split_once(' ').unwrap();
        let media = format!("application/{media}").parse().unwrap();
        let content = Content {
            body: Some(pattern.parse().unwrap()),
            ..Content::default()
        };
        let payload = Payload {
            method,
            headers: &HeaderMap::from_iter([(CONTENT_TYPE, media)]),
            bytes: sent.as_bytes(),
            body: &body_value(sent.as_bytes()),
        };
        assert_eq!(content.admits(&payload), expected);
    }
}
