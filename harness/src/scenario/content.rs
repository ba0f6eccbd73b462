//! The `headers` and the `body` that a rule asks of a request.

use std::collections::BTreeMap;

use http::HeaderMap;
use serde_json::Value;

use super::{Parsed, item::Item, matching::matches, name_matches, shape::Shape, traffic};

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

    pub(crate) fn admits_headers(&self, headers: &HeaderMap) -> bool {
        self.headers.iter().all(|(name, pattern)| {
            let mut values = headers.get_all(name.as_str()).iter();
            values.any(|value| name_matches(pattern, &String::from_utf8_lossy(value.as_bytes())))
        })
    }

    /// `body` is a JSON map or list, a text, or null for none.
    pub(crate) fn admits_body(&self, body: &Value) -> bool {
        match (&self.body, body) {
            (None, _) => true,
            (Some(Value::String(pattern)), Value::Null) => name_matches(pattern, ""),
            (Some(Value::String(pattern)), Value::String(text)) => name_matches(pattern, text),
            (Some(Value::String(pattern)), json) => {
                name_matches(pattern, &json.to_string())
                    || pattern.parse::<Value>().is_ok_and(|exact| exact == *json)
            }
            (Some(pattern), body) => matches(pattern, body, &self.shape),
        }
    }
}
